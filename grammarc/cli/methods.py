"""The runtime's methods, read from its registry without importing it, as that would import torch."""

from __future__ import annotations

import importlib.util
import json
from pathlib import Path


def _registry() -> dict[str, str | None]:
    runtime = importlib.util.find_spec("grammarc_runtime")
    assert runtime and runtime.origin, "the two packages are installed together"
    entries: dict[str, str | None] = json.loads(
        Path(runtime.origin).with_name("methods").joinpath("registry.json").read_bytes()
    )
    return entries


METHODS = _registry()
"""Each method's name, and the word for an output that it made valid."""
