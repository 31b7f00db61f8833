"""What callers, records and `--param` give for a spec's params, as values."""

from __future__ import annotations

import json
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from grammarc.errors import InputError
from grammarc.spec import tree
from grammarc.spec.functions import kind_of

_WANTED = {
    "text": "a text",
    "int": "an integer",
    "list": "a list of texts or integers",
    "map": "a map from texts to texts, integers or lists of them",
}
AS_JSON = {"list": '["a", "b"]', "map": '{"a": ["b", "c"]}'}
_SHOWN = 60  # characters of a wrong value


def given(param: tree.Param, value: object) -> tree.Data:
    """`value` as the param's declared kind."""
    wanted, read = _WANTED[param.kind], value
    if isinstance(value, str) and param.kind != "text":
        try:
            read = json.loads(value)
        except (ValueError, RecursionError):
            wanted += f", written as JSON, such as {AS_JSON[param.kind]}" if param.kind in AS_JSON else ""
    try:
        data = _map(read) if param.kind == "map" else _entry(read)
        if kind_of(data) == param.kind:
            return data
    except (TypeError, ValueError):
        pass
    shown = repr(value)
    shown = shown if len(shown) < _SHOWN else f"{shown[: _SHOWN - 1]}…"
    raise InputError(f"{param.name!r} must be {wanted}, not {shown}")


def _item(value: Any) -> tree.Item:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TypeError
    return int(value)  # type: ignore[call-overload,no-any-return]


def _entry(value: Any) -> tree.Item | tuple[tree.Item, ...]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, set | frozenset):
        return tuple(sorted(map(_item, value), key=str))
    return tuple(map(_item, value)) if isinstance(value, list | tuple | range) else _item(value)


def _map(value: Any) -> tree.Map:
    """Arrow gives a map as a list of tuples, and a struct with None for the keys that only other records have."""
    if not isinstance(value, Mapping | list) or (isinstance(value, list) and set(map(type, value)) - {tuple}):
        raise TypeError
    return tree.Map({str(_item(key)): _entry(entry) for key, entry in dict(value).items() if entry is not None})
