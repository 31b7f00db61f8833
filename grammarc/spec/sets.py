"""A kind of tree node for JSON's sets: the keys of an object, and the items of an array that must differ."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias

from grammarc.spec.tree import Members

Name: TypeAlias = tuple[str, str | Decimal | bool | None]
"""A JSON type and a value, since in Python `True == 1`. A key is a string."""

SCALAR_TYPES = {type(None): "null", bool: "boolean", Decimal: "number", str: "string"}


@dataclass(frozen=True, eq=False)
class NamedMembers(Members):
    """`names` has the key or the value of each of `once`, where it has just one. By these, the order in which a text
    has its members can be read off its JSON."""

    names: tuple[Name | None, ...] = ()
