"""The methods of `enforce`. Each is one file, which defines `METHOD`, and one entry in `REGISTRY`."""

from __future__ import annotations

from grammarc import InputError
from grammarc_runtime.capabilities import Backend, GivesGradients
from grammarc_runtime.methods import auto, guided, mask, none, nudge, paper, recover, repair
from grammarc_runtime.methods.method import Method

REGISTRY: dict[str, Method] = {
    file.METHOD.name: file.METHOD for file in (none, paper, nudge, repair, mask, auto, recover, guided)
}


def find_method(name: str, backend: Backend) -> Method:
    """The method of this name, if `backend` can serve it."""
    if not isinstance(name, str) or name not in REGISTRY:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(REGISTRY)}")
    if lacking := REGISTRY[name].lacking_in(backend):
        served = [method.name for method in REGISTRY.values() if not method.lacking_in(backend)]
        kind = "one quantised by torch.ao" if isinstance(backend, GivesGradients) else type(backend).__name__
        raise InputError(
            f"the method {name!r} needs a model that can {' and '.join(lacking)}, which {kind} "
            f"cannot; choose from {', '.join(served)}"
        )
    return REGISTRY[name]
