"""Where the shipped specs are."""

from __future__ import annotations

from pathlib import Path


def shipped() -> dict[str, Path]:
    """The library's specs, by name. A wheel has them inside the package, a checkout beside it."""
    package = Path(__file__).parents[1]
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.cfg"))}
