"""Names the folder of a saved result after all that produced it, so that no figure comes from other code."""

from __future__ import annotations

import hashlib
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
_CODE_FOLDERS = ("grammarc", "runtime", "specs", "examples", "benchmarks")
_CODE_SUFFIXES = (".py", ".cfg", ".lark")


def digest(*inputs: Path, root: Path = ROOT) -> str:
    """Covers our source, the installed libraries' versions, and `inputs`: the files or folders of data and models."""
    code = [path for folder in _CODE_FOLDERS for path in _files(root / folder) if path.suffix in _CODE_SUFFIXES]
    total = hashlib.sha256(repr(sorted(f"{it.name} {it.version}" for it in distributions())).encode())
    for path in [*code, *(path for given in inputs for path in _files(given))]:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:12]


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(inner for inner in path.rglob("*") if inner.is_file())
