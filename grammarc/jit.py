"""How hot loops are compiled: by Numba, once per installation.

| Decorator     | For                                          | May allocate |
| ------------- | -------------------------------------------- | ------------ |
| `kernel`      | a loop that Python calls                     | yes          |
| `lean_kernel` | the same, over arrays that its caller made   | no           |
| `subroutine`  | a large part of a kernel, which it calls     | no           |
| `step`        | a small part of a kernel, written into it    | no           |

Code that allocates nothing is compiled without reference counts. That is what makes it free to hand a `NamedTuple` of
arrays from step to step.
"""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = "grammarc."
_modules_with_kernels: set[str] = set()


class OutOfSpace(Exception):
    """A lean kernel has filled one of its arrays. Its caller makes them larger, and calls it again."""


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause. Numba raises this event only when its cache has nothing to offer."""

    message = "grammarc: compiling the engine (some seconds, once: the result is cached)"

    def on_start(self, started: Any) -> None:
        if self.message and started.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            print(self.message, file=sys.stderr)
            self.message = ""

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that Numba needs to compile one, SciPy included."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: F) -> F:
    return _cached(function)


def lean_kernel(function: F) -> F:
    return _cached(function, _nrt=False)


def subroutine(function: F) -> F:
    return _internal(function, inline=False)


def step(function: F) -> F:
    return _internal(function, inline=True)


def _internal(function: F, *, inline: bool) -> F:
    _modules_with_kernels.add(function.__module__)
    compiled = numba.njit(function, _nrt=False, forceinline=inline, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    # Left alone, Numba would compile it again for each constant argument, and for each mix of integer widths.
    template = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: template(tuple(map(_widened, arguments)), keywords)
    return cast(F, compiled)


def _widened(of_type: Any) -> Any:
    return numba.int64 if isinstance(of_type, numba.types.Integer) else numba.types.unliteral(of_type)


def _cached(function: F, **options: bool) -> F:
    """Numba caches beside the source or, where that is read-only, in the user's cache folder."""
    _modules_with_kernels.add(function.__module__)
    # Numba watches only the kernel's own file, but names the cache after the function.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **options)
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        _announcer.message = "grammarc: compiling the engine; set NUMBA_CACHE_DIR to a writable folder to keep it"
    return cast(F, compiled)


@cache
def _digest(module_name: str) -> str:
    """Stands for all that a module's kernels are made from: its text, and the constants and kernels that it imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(inspect.getfile(module)).read_bytes())
    for value in vars(module).values():
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if isinstance(value, int):
            digest.update(b"%d," % value)
        elif home != module_name and home in _modules_with_kernels:
            digest.update(_digest(home).encode())
    return digest.hexdigest()[:12]


@step
def claim(counts: Ints, entry: int, capacity: int) -> int:
    """The next free row of an array whose rows in use are `counts[entry]`."""
    row: int = counts[entry]
    if row == capacity:
        raise OutOfSpace
    counts[entry] = row + 1
    return row


def unchecked(function: F) -> F:
    """A kernel that has just been called, for further calls with arguments of the very same types. Numba's check of
    those takes twice as long as the rest of a call."""
    versions = list(function.overloads.values())  # type: ignore[attr-defined]
    return cast(F, versions[0].entry_point) if len(versions) == 1 else function


def bytes_of(arrays: object) -> int:
    """The memory of an array, or of all those in nested tuples."""
    return sum(map(bytes_of, arrays)) if isinstance(arrays, tuple) else getattr(arrays, "nbytes", 0)
