"""The spec of a list of items, and the items in a model's answer under it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import grammarc
from grammarc import Constraint, GrammarcError, InputError, Language, RecoveryError
from grammarc_runtime.json_places import item_texts
from grammarc_runtime.result import Result

_AT_THE_ROOT = ("$schema", "x-grammarc-ignore")
_POINTER_FROM_ROOT = re.compile(r'("\$ref": "#)(?=[/"])')


def list_of(constraint: Constraint) -> Constraint:
    """A JSON array, in which each item is valid under `constraint`."""
    item = constraint.json_schema if isinstance(constraint, Constraint) else None
    if not isinstance(item, dict) or constraint.tools:
        raise InputError("extract takes the schema of one item: grammarc.from_json_schema of a model or of a dict")
    root = {key: item.pop(key) for key in _AT_THE_ROOT if key in item}
    if '"$id":' in (text := json.dumps(item)):
        item = {"$id": "urn:grammarc:item"} | item
    else:
        item = json.loads(_POINTER_FROM_ROOT.sub(r"\1/items", text))
    listed = grammarc.from_json_schema(root | {"type": "array", "items": item}, limits=constraint.limits)
    listed.thinking = constraint.thinking
    return listed if all(it.is_implied for it in constraint.checks) else listed.where(partial(_each_passes, constraint))


def items_in(result: Result, language: Language) -> Iterator[tuple[int, str]]:
    """The index and the JSON of each item that is valid under `language`, even in a list that is not valid as a
    whole."""
    if result.valid:
        yield from enumerate(item_texts(result.output))
        return
    for index, text in enumerate(_attempted(result, language)):
        with suppress(RecoveryError):
            yield index, language.recover(text).output


def is_looping(result: Result, language: Language) -> bool:
    """Whether the model has listed its items twice over, or more."""
    texts = _attempted(result, language)
    return 0 < 2 * len(set(texts)) <= len(texts)


def _attempted(result: Result, language: Language) -> list[str]:
    """The last item of an answer that was cut off may be incomplete."""
    if result.status == "no_answer":
        return []
    with suppress(GrammarcError):
        found = _any_json().recover(language.constraint.thinking.after(result.output))
        texts = item_texts(found.output) if isinstance(found.value, list) else []
        return texts[:-1] if found.truncated or result.truncated else texts
    return []


@cache
def _any_json() -> Language:
    return grammarc.load("json").bind()


def _each_passes(constraint: Constraint, text: str, record: Mapping[str, Any]) -> bool | str:
    language = constraint.bind_example(record)
    problems = (
        f"/{index}: {it.message}" for index, item in enumerate(item_texts(text)) for it in language.explain(item)
    )
    return "; ".join(problems) or True
