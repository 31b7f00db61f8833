"""Hash tables for kernels, in which equal keys get one row number.

A table is one array [rows, columns]. A row starts with a key of five integers, and its owner's data follow from column
`DATA` on. Row 0 is never given out, so 0 can stand for nothing: the empty list, the root context, the dead state.
"""

from __future__ import annotations

import numpy as np

from grammarc.jit import Ints, OutOfSpace, lean_kernel, step

# Row i also holds the first row of bucket i, and the next row in its own bucket. Row 0 is in none, and keeps the size.
_BUCKET, _CHAIN, DATA = 5, 6, 7
_FIRST_ROWS = 256
GROWTH = 4


def new_table(columns: int = DATA, rows: int = _FIRST_ROWS) -> Ints:
    """`rows` is a power of two."""
    table = np.zeros((rows, columns), np.int32)
    table[0, _CHAIN] = 1
    return table


def rows_in(table: Ints) -> int:
    """`size`, for Python."""
    return int(table[0, _CHAIN])


def with_room(table: Ints) -> Ints:
    """The table or, if it is full, a larger copy."""
    if rows_in(table) < len(table):
        return table
    larger = extended(table, GROWTH * len(table))
    _rehash(larger)
    return larger


def extended(array: Ints, rows: int) -> Ints:
    """The array, with zeros added up to `rows` rows."""
    if len(array) >= rows:
        return array
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@step
def size(table: Ints) -> int:
    """The row that the next new key will get."""
    return int(table[0, _CHAIN])


@step
def find(table: Ints, a: int, b: int, c: int, d: int, e: int) -> int:
    """The key's row, or 0."""
    row: int = table[_bucket(table, a, b, c, d, e), _BUCKET]
    while row and (table[row, 0] ^ a) | (table[row, 1] ^ b) | (table[row, 2] ^ c) | (table[row, 3] ^ d) | (
        table[row, 4] ^ e
    ):
        row = table[row, _CHAIN]
    return row


@step
def intern(table: Ints, a: int, b: int, c: int, d: int, e: int) -> int:
    """The key's row, which is added if there is none."""
    row = find(table, a, b, c, d, e)
    if not row:
        row = size(table)
        if row == len(table):
            raise OutOfSpace
        table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4] = a, b, c, d, e
        table[0, _CHAIN] = row + 1
        _link(table, row)
    return row


@step
def empty(table: Ints) -> None:
    """Takes time only for the rows in use. Their data stay behind."""
    for row in range(1, size(table)):
        table[_bucket_of(table, row), _BUCKET] = 0
    table[0, _CHAIN] = 1


@step
def _bucket(table: Ints, a: int, b: int, c: int, d: int, e: int) -> int:
    """Any large odd factors would do."""
    mixed = a * 0x1E3779B1 + b * 0x05EBCA77 + c * 0x42B2AE3D + d * 0x27D4EB2F + e * 0x165667B1
    return (mixed ^ mixed >> 17) & (len(table) - 1)


@step
def _bucket_of(table: Ints, row: int) -> int:
    return _bucket(table, table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4])


@step
def _link(table: Ints, row: int) -> None:
    bucket = _bucket_of(table, row)
    table[row, _CHAIN], table[bucket, _BUCKET] = table[bucket, _BUCKET], row


@lean_kernel
def _rehash(table: Ints) -> None:
    for row in range(size(table)):
        table[row, _BUCKET] = 0
    for row in range(1, size(table)):
        _link(table, row)
