"""What callers, records and `--param` give for a spec's params, as values."""

from __future__ import annotations

import copy
import json
import numbers
import reprlib
from collections import deque
from collections.abc import Mapping, Sized
from contextlib import suppress
from typing import Any

import numpy as np

from grammarc.errors import InputError
from grammarc.spec import tree
from grammarc.spec.functions import kind_of
from grammarc.spec.lists import LONG, LongList, as_list

_WANTED = {
    "text": "a text",
    "int": "an integer",
    "list": "a list of texts or integers",
    "map": "a map from texts to texts, integers, lists of those, or further maps",
}
AS_JSON = {"list": '["a", "b"]', "map": '{"a": ["b", "c"]}'}
_SHOWN = 60  # characters of a wrong value
_recent = deque[tuple[bool, object, tree.Data]](maxlen=8)  # enough for the long params of a few specs


def given(param: tree.Param, value: object) -> tree.Data:
    """`value` as the param's declared kind."""
    wanted, read = _WANTED[param.kind], value
    if isinstance(value, str) and param.kind != "text":
        try:
            read = json.loads(value)
        except (ValueError, RecursionError):
            wanted += f", written as JSON, such as {AS_JSON[param.kind]}" if param.kind in AS_JSON else ""
    with suppress(TypeError, ValueError, RecursionError):
        data = _data(read, is_map=param.kind == "map")
        if kind_of(data) == param.kind:
            return data
    shown = reprlib.repr(value) if isinstance(value, Sized) and len(value) > LONG else repr(value)
    shown = shown if len(shown) < _SHOWN else f"{shown[: _SHOWN - 1]}…"
    raise InputError(f"{param.name!r} must be {wanted}, not {shown}")


def _item(value: Any) -> tree.Item:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TypeError
    return int(value)  # type: ignore[call-overload,no-any-return]


def _data(value: Any, *, is_map: bool = False) -> tree.Data:
    """A long list or map that equals a recent one gives the same object, with all that has been derived from it."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, LongList | tree.Map):
        return value
    if type(value) not in (list, tuple, set, frozenset, dict) or len(value) < LONG:
        return _converted(value, is_map)
    for was_map, seen, data in list(_recent):
        with suppress(ValueError):  # it holds arrays, which cannot be compared
            if was_map == is_map and (seen is value or (seen == value and _has_same_order(seen, value))):
                return data
    data = _converted(value, is_map)
    _recent.appendleft((is_map, _snapshot(value), data))
    return data


def _has_same_order(seen: Any, value: Any) -> bool:
    return not isinstance(value, dict) or list(seen) == list(value)


def _snapshot(value: Any) -> Any:
    """A copy, since the caller may change what it gave. A tuple of items is its own."""
    if isinstance(value, dict):
        return {key: _snapshot(entry) for key, entry in value.items()}
    return copy.copy(value)


def _converted(value: Any, is_map: bool) -> tree.Data:
    """Arrow gives a map as a list of pairs, and a struct with None for the keys that only other records have."""
    are_pairs = isinstance(value, list) and (is_map or value) and all(type(pair) is tuple for pair in value)
    if isinstance(value, Mapping) or are_pairs:
        return tree.Map({str(_item(key)): _data(entry) for key, entry in dict(value).items() if entry is not None})
    if isinstance(value, set | frozenset):
        return as_list(sorted(map(_item, value), key=str))
    return as_list(tuple(map(_item, value))) if isinstance(value, list | tuple | range) else _item(value)
