"""The methods of `enforce`. Each is one file, and one entry in `REGISTRY`."""

from __future__ import annotations

from grammarc import InputError
from grammarc_runtime.backends.capabilities import Backend
from grammarc_runtime.methods.auto import AUTO
from grammarc_runtime.methods.mask import MASK
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.none import NONE
from grammarc_runtime.methods.nudge import NUDGE
from grammarc_runtime.methods.paper import PAPER
from grammarc_runtime.methods.recover import RECOVER
from grammarc_runtime.methods.repair import REPAIR

REGISTRY = {method.name: method for method in (NONE, PAPER, NUDGE, REPAIR, MASK, AUTO, RECOVER)}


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
