"""Where the quotes of a valid output stand in their passages."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import TYPE_CHECKING, Any

from grammarc.automata.passages import BOUNDARIES, places
from grammarc.compiler.forms import Forms
from grammarc.json.recovering import JsonRecoverer, is_grounded
from grammarc.json.schemas.document import MATCHING
from grammarc.json.spans import Path, pointer, spans
from grammarc.recovery.quotes import quoted_texts
from grammarc.recovery.recovering import Subject

if TYPE_CHECKING:
    from grammarc.json.violations import Schema


@dataclass(frozen=True)
class Citation:
    """The value at the JSON Pointer `path` is `text`, which is `passage[start:end]`. `source` names the passage:
    "input", or a param."""

    path: str
    text: str
    start: int
    end: int
    source: str = "input"


def citations(subject: Subject, output: str) -> list[Citation]:
    """Under a schema, one for each quoted string; under another spec, one if the whole output is a quote.

    A text that comes again in the same field of a list is at its next place in the passage, while there is one.
    """
    boundaries = cache(lambda function, source: BOUNDARIES[function](str(subject.scope[source])))

    @cache
    def unused_places(field: Path, text: str, function: str, source: str) -> Iterator[int]:
        return cycle(places(text, str(subject.scope[source]), boundaries(function, source)))

    found: dict[Path, Citation] = {}
    for path, text, forms in _values(subject, output):
        field = tuple(name for name in path if isinstance(name, str))
        for function, source in quoted_texts(forms, subject.scope):
            if path not in found and (start := next(unused_places(field, text, function, source), None)) is not None:
                found[path] = Citation(pointer(path), text, start, start + len(text), source)
    return list(found.values())


def _values(subject: Subject, output: str) -> Iterator[tuple[Path, str, Forms]]:
    """Each value that may be a quote, in order, with the language that it is in."""
    if not is_grounded(subject.forms):
        yield from [((), output, subject.forms)] if subject.forms.spec.output_unit == "chars" else []
        return
    from grammarc.json.violations import exact, string_forms  # slow to import

    root, schema = spans(output)[0], JsonRecoverer(subject, output).schema
    quotes = [(root.find(path), path, expression) for path, expression in _expressions(schema, exact(output))]
    for span, path, expression in sorted(quotes, key=lambda quote: quote[0].start):
        if forms := string_forms(MATCHING, expression, subject.forms.limits):
            yield path, json.loads(output[span.start : span.end]), forms


def _expressions(schema: Schema, document: Any) -> Iterator[tuple[Path, str]]:
    """The expressions that hold for the strings of a valid document. `jsonschema` reports each as if it were a fault,
    and is led into only those alternatives that the document fits."""
    from jsonschema import ValidationError

    def fits(branch: Any, value: Any) -> bool:
        return bool(schema.validator.evolve(schema=branch).is_valid(value))

    def report(validator: Any, expression: str, value: Any, _: Any) -> Iterator[ValidationError]:
        yield from [ValidationError(expression)] if isinstance(value, str) else []

    def alternatives(validator: Any, branches: Any, value: Any, _: Any) -> Iterator[ValidationError]:
        for branch in branches:
            yield from validator.descend(value, branch) if fits(branch, value) else ()

    def condition(validator: Any, premise: Any, value: Any, owner: Any) -> Iterator[ValidationError]:
        yield from validator.descend(value, owner.get("then" if fits(premise, value) else "else", True))

    def contained(validator: Any, wanted: Any, items: Any, _: Any) -> Iterator[ValidationError]:
        for index, item in enumerate(items if isinstance(items, list) else ()):
            yield from validator.descend(item, wanted, path=index) if fits(wanted, item) else ()

    keywords = {MATCHING: report, "anyOf": alternatives, "oneOf": alternatives, "if": condition, "contains": contained}
    for found in schema.validator_with(keywords | {"not": None, "propertyNames": None}).iter_errors(document):
        if found.validator == MATCHING:
            yield tuple(found.absolute_path), found.validator_value
