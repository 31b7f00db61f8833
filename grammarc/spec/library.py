"""Where the shipped specs are, and the fingerprints by which stored files know a spec."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from grammarc.spec.tree import Origin

EARLIER_JSON = (
    "b213264d0d07c71c0a648995d37bb70fd64ac130cf970e2445d1c8466caa0a1f",
    "f131a5744770e7a160dc4689f35161898157f98cde7cafabcddc4ed6d9f83b85",
)
"""The fingerprints of `json.cfg` as it was released before. It accepted the same texts as it does now."""


def shipped() -> dict[str, Path]:
    """The library's specs, by name. A wheel has them inside the package, a checkout beside it."""
    package = Path(__file__).parents[1]
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.cfg"))}


def shipped_json() -> Origin:
    return Origin("json.cfg", "cfg", shipped()["json"].read_text(encoding="utf-8"))


def content(origin: Origin) -> str:
    """A spec's text and imports, wherever they were read from."""

    def parts(origin: Origin) -> list[Any]:
        return [origin.syntax, origin.text, {name: parts(it) for name, it in origin.imports.items()}]

    return json.dumps(parts(origin), sort_keys=True)


def fingerprint(origin: Origin) -> str:
    """A digest of `content`. `json.cfg` keeps its last one, so that the jobs and checkpoints that hold it resume."""
    if origin.name == "json.cfg" and origin == shipped_json():
        return EARLIER_JSON[-1]
    return hashlib.sha256(content(origin).encode()).hexdigest()


def is_shipped(origin: Origin) -> bool:
    path = shipped().get(Path(origin.name).stem)
    return path is not None and path.read_text(encoding="utf-8") == origin.text
