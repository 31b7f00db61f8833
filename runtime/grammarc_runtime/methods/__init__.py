"""The methods of `enforce`. Each is one file, which defines `METHOD`, and one entry in `registry.json`.

An entry is the file's name, and the word that summaries use for an output that the method made valid: null if it
makes none under its own name. The entries are data so that the commands can read them without importing torch.
"""

from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path

from grammarc import InputError
from grammarc_runtime.backends.capabilities import Backend
from grammarc_runtime.methods.method import Method

_ENTRIES = json.loads(Path(__file__).with_name("registry.json").read_bytes())
REGISTRY: dict[str, Method] = {name: import_module(f"{__name__}.{name}").METHOD for name in _ENTRIES}


def find_method(name: str, backend: Backend) -> Method:
    """The method of this name, if `backend` can serve it."""
    if not isinstance(name, str) or name not in REGISTRY:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(REGISTRY)}")
    if lacking := REGISTRY[name].lacking_in(backend):
        served = [method.name for method in REGISTRY.values() if not method.lacking_in(backend)]
        raise InputError(
            f"the method {name!r} needs a model that can {' and '.join(lacking)}, which {type(backend).__name__} "
            f"cannot; choose from {', '.join(served)}"
        )
    return REGISTRY[name]
