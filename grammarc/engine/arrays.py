"""NumPy arrays on their way into the engine, and out of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[Any]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def as_int32(array: Any) -> Ints:
    """The array itself if it is contiguous and of 32 bits, as most are, and else such a copy."""
    return np.ascontiguousarray(array, np.int32)


def ints_in(memory: bytearray, columns: int = 0) -> Ints:
    """What `copied` gave, as an array of `int32`; with two axes if the rows were records of so many fields."""
    numbers = np.frombuffer(memory, np.int32)
    return numbers.reshape(-1, columns) if columns else numbers


def flags_in(memory: bytearray) -> Flags:
    return np.frombuffer(memory, np.bool_)
