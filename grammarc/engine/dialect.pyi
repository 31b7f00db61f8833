"""The Python in which the engine is written. `building.py` turns it into Cython's, and these names exist only there.

- `int` is 64 bits, and `//` and `%` are only for numbers that are not negative. A variable that is read from an `int32`
  field has 32 bits, so a sum that may not fit in those goes through a variable that is annotated `int`.
- A record is a C struct. A variable holds a *copy* of one: to change a row, assign to `rows[index].field`.
- An argument is a copy too, so rows that a step makes longer are an attribute of a compiled class.
- A name in capitals is a constant, and is written into the code that uses it.
- All the files become one module, so no two may have a top-level name in common.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeAlias, TypeVar, dataclass_transform

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

int16: TypeAlias = int
int32: TypeAlias = int
byte: TypeAlias = int

@dataclass_transform()
def record(fields: type[T]) -> type[T]:
    """A struct. A field that has a default may be left out when one is made."""

def compiled(attributes: type[T]) -> type[T]:
    """A class whose attributes are those that it annotates. Python can read the public ones that are numbers."""

def step(function: F) -> F:
    """A C++ function, which touches no Python object and so needs no GIL. Python cannot call it directly."""

def interrupt() -> None:
    """Leaves every step at once. Python then sees `InterruptedError`."""

nogil: AbstractContextManager[None]
"""Lets other threads run meanwhile."""

class View(Generic[T]):
    """Values in memory that something else owns. A view of `Rows` is good only until those grow."""

    size: int
    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...
    def __iter__(self) -> Iterator[T]: ...
    def part(self, first: int, end: int) -> View[T]: ...
    def whole(self) -> View[T]:
        """A view of `Rows`, to keep in a variable or a field. Assigning the rows themselves would copy them."""
    def fill(self, value: T) -> None: ...

class Grid(Generic[T]):
    """A view with two axes, read as `grid[row][column]`."""

    cells: View[T]
    rows: int
    columns: int
    def __getitem__(self, row: int) -> View[T]: ...

class Rows(View[T]):
    """A list that owns its memory. New rows are all zeros. When memory runs out, Python sees `MemoryError`."""

    def __init__(self, size: int = 0) -> None: ...
    def add(self, row: T) -> int:
        """Appends the row, and returns its index."""
    def pop(self) -> T: ...
    def resize(self, size: int) -> None: ...
    def push_heap(self, key: T) -> None: ...
    def pop_heap(self) -> T:
        """Takes the least key out of rows that `push_heap` has put in."""
    def sort(self) -> None:
        """Sorts records of `int32` fields by those, in order."""
    def nbytes(self) -> int: ...

class Numbering(Rows[T]):
    """Gives equal records one number, from 1 on. Row 0 is all zeros and is never given out, so 0 can mean "none"."""

    def find(self, key: T) -> int:
        """The key's number, or 0."""
    def number(self, key: T) -> int:
        """The key's number. A new key gets the next one, which was the `size` before."""
    def clear(self) -> None:
        """Forgets every key, in constant time."""
    def shrink(self) -> None:
        """Forgets every key, and makes the table small again."""

class view(View[T]):
    """The memory of a contiguous NumPy array, which the caller must keep alive. A record is a row of the array."""

    def __init__(self, array: object) -> None: ...

class grid(Grid[T]):
    """As `view`, with the array's first axis for the rows."""

    def __init__(self, array: object) -> None: ...

def copied(rows: View[T]) -> bytearray: ...
def exp(power: float) -> float: ...
def log(number: float) -> float: ...

INFINITY: float
