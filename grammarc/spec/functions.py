"""The functions from values to values. The parser, the checks and the compiler all read this one table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from grammarc.errors import InputError, did_you_mean
from grammarc.spec.tree import Data, Item, Kind, Map

Kinds: TypeAlias = tuple[Kind, ...]
"""What a value may be. Where there are several, only the example tells."""

ITEM: Kinds = ("text", "int")
ENTRY: Kinds = ("text", "int", "list", "map")
INDEX = "[...]"


class Function(NamedTuple):
    """`arguments` has the kinds of each; the last `optional` may be left out. `result` None is that of the first."""

    apply: Callable[..., Data | range]
    arguments: tuple[Kinds, ...]
    result: Kinds | None
    optional: int = 0


def kind_of(data: Data) -> Kind:
    if isinstance(data, str | int):
        return "text" if isinstance(data, str) else "int"
    return "map" if isinstance(data, Map) else "list"


def _index(subject: Map | tuple[Item, ...], key: Item) -> Data:
    if isinstance(subject, Map):
        if str(key) not in subject:
            advice = did_you_mean(str(key), subject) or "; get(map, key, default) allows that"
            raise InputError(f"the map has no key {str(key)!r:.60}{advice}")
        return subject[str(key)]
    if not (isinstance(key, int) and 0 <= key < len(subject)):
        raise InputError(f"a list of {len(subject):,} has no item at {key!r:.60}; the first is at 0")
    return subject[key]


def _values(entry: Data) -> tuple[Item, ...]:
    """The items at every depth."""
    if isinstance(entry, Map):
        return tuple(item for inner in entry.values() for item in _values(inner))
    return entry if isinstance(entry, tuple) else (entry,)


def _recased(change: Callable[[str], str]) -> Function:
    def apply(data: Any) -> Data:
        return tuple(change(str(item)) for item in data) if isinstance(data, tuple) else change(str(data))

    return Function(apply, (("text", "list"),), None)


FUNCTIONS = {
    INDEX: Function(_index, (("map", "list"), ITEM), ENTRY),
    "get": Function(lambda subject, key, default: subject.get(str(key), default), (("map",), ITEM, ENTRY), ENTRY),
    "keys": Function(tuple, (("map",),), ("list",)),
    "values": Function(_values, (("map",),), ("list",)),
    "range": Function(range, (("int",), ("int",)), ("list",), optional=1),
    "str": Function(str, (ITEM,), ("text",)),
    "lower": _recased(str.lower),
    "upper": _recased(str.upper),
}
