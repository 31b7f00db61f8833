"""A schema's violations, in its user's terms."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from jsonschema import ValidationError

from grammarc.errors import did_you_mean
from grammarc.json.schemas.document import MATCHING
from grammarc.json.spans import Path, pointer
from grammarc.json.violations import branches, choices, is_of_wrong_type, wanted_types
from grammarc.recovery.result import either, shortened

_MOST_LISTED = 12
_NOUNS = {"null": "null", "integer": "an integer", "array": "an array", "object": "an object"}
_SENTENCES = {  # for each keyword, what is wrong and what is expected
    "maximum": ("{value} is above the maximum, {limit}", "at most {limit}"),
    "minimum": ("{value} is below the minimum, {limit}", "at least {limit}"),
    "exclusiveMaximum": ("{value} is not below {limit}", "less than {limit}"),
    "exclusiveMinimum": ("{value} is not above {limit}", "more than {limit}"),
    "multipleOf": ("{value} is not a multiple of {limit}", "a multiple of {limit}"),
    "maxLength": ("{value} has {size} characters, and the maximum is {limit}", "at most {limit} characters"),
    "minLength": ("{value} has {size} characters, and the minimum is {limit}", "at least {limit} characters"),
    "maxItems": ("there are {size} items, and the maximum is {limit}", "at most {limit} items"),
    "minItems": ("there are {size} items, and the minimum is {limit}", "at least {limit} items"),
    "maxProperties": ("there are {size} keys, and the maximum is {limit}", "at most {limit} keys"),
    "minProperties": ("there are {size} keys, and the minimum is {limit}", "at least {limit} keys"),
    "pattern": ("{value} does not match the pattern {limit}", "a string that matches {limit}"),
    "format": ("{value} is not in the format {limit}", "a string in the format {limit}"),
    MATCHING: ("{value} is not allowed by {limit}", "a string from {limit}"),
    "required": ("the required key {limit} is missing", "the key {limit}"),
    "uniqueItems": ("an item comes twice", "items that all differ"),
    "not": ("{value} is ruled out by {limit}", "another value"),
    "oneOf": ("{value} fits more than one of the alternatives", "a value that fits exactly one"),
}


class Complaint(NamedTuple):
    path: Path
    what: str
    expected: tuple[str, ...]

    def __str__(self) -> str:
        return f"{pointer(self.path)}: {self.what}" if self.path else self.what


def complaints(violations: Iterable[ValidationError]) -> list[Complaint]:
    """Each fault once. A value of the wrong type has no other."""
    nearest = (it for violation in violations for it in _nearest(violation))
    found = [(it.validator, complaint) for it in nearest for complaint in _unlisted_keys(it) or [_complaint(it)]]
    mistyped = {complaint.path for keyword, complaint in found if keyword == "type"}
    return list(dict.fromkeys(it for keyword, it in found if keyword == "type" or it.path not in mistyped))


def listing(options: Iterable[str]) -> str:
    names = list(options)
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED:] = [f"one of {len(names) - _MOST_LISTED} more"]
    return either(names)


def _nearest(violation: ValidationError) -> Iterator[ValidationError]:
    """Of alternatives, the faults of the one that was most likely meant: its tags are right, and it has the fewest."""
    fitting = [branch for branch in branches(violation) if not any(map(is_of_wrong_type, branch))]
    if not fitting or (len(fitting) > 1 and all(choices(it) and not it.path for branch in fitting for it in branch)):
        yield violation
        return
    if unknown := _unknown_tag(fitting):
        yield unknown
        return
    for inner in min(fitting, key=lambda branch: (any(len(choices(it)) == 1 for it in branch), len(branch))):
        yield from _nearest(inner)


def _unknown_tag(alternatives: Sequence[Sequence[ValidationError]]) -> ValidationError | None:
    """If one value, such as a tool's name, rules out every alternative: a violation that lists all that it could be."""
    tags = [tag for branch in alternatives if (tag := next((it for it in branch if len(choices(it)) == 1), None))]
    if not 1 < len(tags) == len(alternatives) or any(tag.path != tags[0].path for tag in tags):
        return None
    known = [choices(tag)[0] for tag in tags]
    return ValidationError(
        "", validator="enum", validator_value=known, instance=tags[0].instance, path=tags[0].absolute_path
    )


def _unlisted_keys(violation: ValidationError) -> list[Complaint]:
    if violation.validator != "additionalProperties":
        return []
    schema: Any = violation.schema
    names: Any = violation.validator_value
    unused = [name for name in schema.get("properties", ()) if name not in violation.instance]
    whats = (f"the key {_shown(name)} is not allowed{did_you_mean(name, unused)}" for name in names)
    expected = tuple(map(_shown, unused))
    return [
        Complaint((*violation.absolute_path, name), what, expected) for name, what in zip(names, whats, strict=True)
    ]


def _complaint(violation: ValidationError) -> Complaint:
    path, keyword, value = tuple(violation.absolute_path), str(violation.validator), violation.instance
    argument: Any = violation.validator_value
    if options := tuple(dict.fromkeys(_options(violation))):
        return Complaint(path, f"found {_shown(value)}, expected {listing(options)}", options)
    if keyword == MATCHING and argument == "span(input)":
        return Complaint(path, f"{_shown(value)} is not a quote from the input", ("a quote from the input",))
    if keyword not in _SENTENCES:
        return Complaint(path, violation.message[:200], ())
    size = len(value) if isinstance(value, str | list | dict) else 0
    limit = json.dumps(argument, ensure_ascii=False) if isinstance(argument, str) else _shown(argument)
    what, expected = (text.format(value=_shown(value), limit=limit, size=size) for text in _SENTENCES[keyword])
    return Complaint(path, what, (expected,))


def _options(violation: ValidationError) -> Iterator[str]:
    """The types or the values that it asks for."""
    if violation.validator == "type":
        schema: Any = violation.schema
        kinds = wanted_types(violation)
        yield from map(_shown, schema["enum"]) if "enum" in schema else (_NOUNS.get(it, f"a {it}") for it in kinds)
    yield from map(_shown, choices(violation))
    for inner in violation.context:
        yield from () if inner.path else _options(inner)


def _shown(value: Any) -> str:
    return shortened(str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=float))
