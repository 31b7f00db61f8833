"""How kernels are compiled: by Numba, without the GIL, once per installation."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause. Numba raises this event only when its cache has nothing to offer."""

    message = "grammarc: compiling the engine (some seconds, once: the result is cached)"

    def on_start(self, started: Any) -> None:
        if self.message and started.data["dispatcher"].py_func.__module__.startswith("grammarc."):
            print(self.message, file=sys.stderr)
            self.message = ""

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


def kernel(function: F) -> F:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:
        _announcer.message = "grammarc: compiling the engine; set NUMBA_CACHE_DIR to a writable folder to keep it"
        return cast(F, numba.njit(function, nogil=True))
