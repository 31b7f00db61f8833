"""Annotations that tie a model's string fields to the example. Pydantic treats such a field as a `str`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from grammarc.errors import InputError
from grammarc.json.schemas.document import MATCHING


@dataclass(frozen=True)
class Matching:
    """`Annotated[str, Matching("one_of(teams)")]` is a string that must match `expression`, in the spec language.

    Raises `InputError` if `expression` is not a text."""

    expression: str

    def __post_init__(self) -> None:
        if not isinstance(self.expression, str):
            raise InputError(f"Matching takes a text, such as 'span(input)', not {self.expression!r:.60}")

    def __get_pydantic_json_schema__(self, core: Any, handler: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        schema, mine = handler(core), {MATCHING: self.expression}
        return schema | ({"allOf": [*schema.get("allOf", ()), mine]} if MATCHING in schema else mine)


Quote: TypeAlias = Annotated[str, Matching("span(input)")]
"""A string that is copied from the input, and neither starts nor ends inside a word."""
