"""`extract`: ask for the list of items in each stretch of a document, and put the lists together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from grammarc import Constraint, GrammarcError, InputError
from grammarc.constraint import Value
from grammarc_runtime.capabilities import Backend
from grammarc_runtime.documents.items import Extraction, FailedStretch, Item
from grammarc_runtime.documents.lists import is_looping, items_in, list_of
from grammarc_runtime.documents.merging import merged
from grammarc_runtime.documents.placing import Sighting, placed
from grammarc_runtime.documents.stretches import LEAST_OVERLAPS, Cutter, Stretch
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.options import Record, fill_prompt, whole_number
from grammarc_runtime.outcomes import Outcome
from grammarc_runtime.replies import ServerError, total_usage
from grammarc_runtime.result import Result

SIZE = 2_000
"""Characters, or about 500 tokens. The longer a text is, the more of its items a model passes over."""
_LEAST_OVERLAP = 20  # characters; with fewer, words would be cut
_OVERLAP = 200  # by default, which is more than most sentences have
_PROMPT = "Text:\n{input}\n\nExtract each {kind_of_item} from this text, as a JSON array."
"""It does not mention the empty list, as a small model that is offered one gives it for any text."""
_ABOUT_LENGTH = re.compile(r"context|tokens|too (long|large)|HTTP 413")  # servers share no code for such an error
_NOT_FOR_LISTS = ("errors", "on_result", "n", "g", "soft")


def extract(
    model: Backend,
    constraint: Constraint[Value],
    document: Record,
    prompt: str | None = None,
    *,
    size: int = SIZE,
    overlap: int | None = None,
    **options: Any,
) -> Extraction[Value]:
    """Find every item of one kind in a document of any length.

    Args:
        model: As for `enforce`.
        constraint: The schema of one item, from `from_json_schema`. Its `Quote` fields say where an item stands.
        document: The text; or a record with the text as `input`, and the spec's params and the fields of `prompt`.
        prompt: What the model reads, with `{input}` for a stretch of the document. The default asks for every item.
        size: The most characters in a stretch. One that the model's context or `max_length` cannot hold is cut again.
        overlap: The least that neighbouring stretches share, and so the longest item that no border can cut. The
            default is 200, or a third of `size` if that is less.
        options: Those of `enforce`, such as `system` and `max_length`.

    Returns the valid items, and the stretches that gave no valid answer; a server's failure is one of those. Raises
    `InputError` for a bad argument.

    Example:
        found = extract(model, grammarc.from_json_schema(Drug), Path("notes.txt").read_text())
    """
    listed, size = list_of(constraint), whole_number("size", size, least=LEAST_OVERLAPS * _LEAST_OVERLAP)
    overlap = min(_OVERLAP, size // LEAST_OVERLAPS) if overlap is None else overlap
    if LEAST_OVERLAPS * whole_number("overlap", overlap, least=_LEAST_OVERLAP) > size:
        raise InputError(f"size must be at least {LEAST_OVERLAPS} times overlap; they are {size:,} and {overlap:,}")
    if refused := [name for name in _NOT_FOR_LISTS if name in options]:
        raise InputError(f"extract takes no {refused[0]}=; to check each item, use constraint.where")
    text, _ = fill_prompt(prompt, document)
    fields = {"kind_of_item": constraint.json_schema.get("title") or "item"}
    fields |= {} if isinstance(document, str) else {name: it for name, it in document.items() if name != "messages"}
    for name in constraint.params:
        if fields.get(name) is None:
            raise InputError(f"the schema needs {name!r}; give the document as a record with `input` and that field")

    cutter, usages = Cutter(text, overlap), []
    found: dict[Stretch, list[Sighting]] = {}
    failures: list[FailedStretch] = []
    waiting = cutter.cut(Stretch(0, len(text)), size)
    while True:  # at least once, so that a bad option is refused for an empty document too
        records = [fields | {"input": text[start:end]} for start, end in waiting]
        outcomes = enforce(model, listed, records, prompt=prompt or _PROMPT, errors="return", **options)
        usages += [outcome.usage for outcome in outcomes if isinstance(outcome, Result | ServerError)]
        asked, waiting = waiting, []
        for stretch, record, outcome in zip(asked, records, outcomes, strict=True):
            if _may_be_too_long(constraint, record, outcome) and (halves := cutter.halves(stretch)):
                waiting += halves
                continue
            try:
                items = list(_items(constraint, record, outcome)) if isinstance(outcome, Result) else []
            except GrammarcError as error:  # a check has raised it
                items, outcome = [], error
            found[stretch] = list(placed(items, record["input"], stretch))
            failures += _failure(stretch, outcome)
        if not waiting:
            break
    sightings = (found[stretch] for stretch in sorted(found))
    return Extraction(merged(sightings, len(text)), sorted(failures, key=lambda it: it.start), total_usage(usages))


def _items(constraint: Constraint, record: Mapping[str, Any], result: Result) -> Iterator[Item]:
    """Each cites every place of its quotes in the stretch."""
    if result.valid and not result.value:
        return
    language, scores = constraint.bind_example(record), result.confidence or {}
    for index, output in items_in(result, language):
        own = f"/{index}"
        confidence = {key.removeprefix(own): it for key, it in scores.items() if f"{key}/".startswith(f"{own}/")}
        citations = tuple(language.citations(output, everywhere=True))
        yield Item(language.recover(output).value, citations, confidence or None, output)


def _may_be_too_long(constraint: Constraint, record: Mapping[str, Any], outcome: Outcome) -> bool:
    """A model that was cut off as it repeated itself would do no better with less text."""
    if isinstance(outcome, GrammarcError):
        return not (isinstance(outcome, ServerError) and outcome.may_pass) and bool(_ABOUT_LENGTH.search(str(outcome)))
    return outcome.truncated and not is_looping(outcome, constraint.bind_example(record))


def _failure(stretch: Stretch, outcome: Outcome) -> list[FailedStretch]:
    if isinstance(outcome, GrammarcError):
        return [FailedStretch(*stretch, "invalid", str(outcome), error=outcome)]
    if outcome.valid and outcome.truncated:  # as a method that forces a valid output leaves it
        return [FailedStretch(*stretch, "cut_off", "the list was cut off before its end", outcome.output)]
    return [] if outcome.valid else [FailedStretch(*stretch, outcome.status, outcome.refusal or "", outcome.output)]
