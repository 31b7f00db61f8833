"""What `extract` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Generic

from grammarc import Citation, GrammarcError
from grammarc.constraint import Value
from grammarc_runtime.failure import Status
from grammarc_runtime.replies import Usage


@dataclass(frozen=True)
class Item(Generic[Value]):
    """One valid item of a document."""

    value: Value
    """An instance of the Pydantic model, or else parsed JSON."""
    citations: tuple[Citation, ...]
    """Where each of its quotes stands, by offsets into the whole document."""
    confidence: dict[str, float] | None
    """As in `Result`, by JSON Pointer into the item."""
    output: str = field(repr=False)
    """Its JSON, as the model wrote it."""


@dataclass(frozen=True)
class FailedStretch:
    """The characters `document[start:end]` gave no valid answer, so some of their items may be missing."""

    start: int
    end: int
    status: Status
    """As in `Result`, and "invalid" where there is an `error`."""
    refusal: str
    """Why."""
    output: str = ""
    """The model's nearest attempt."""
    error: GrammarcError | None = None
    """What kept the model from answering, such as a `ServerError`."""


@dataclass(frozen=True)
class Extraction(Generic[Value]):
    """What `extract` found in one document."""

    items: list[Item[Value]]
    """In the order of the document."""
    failures: list[FailedStretch]
    usage: Usage
