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
    may_be_foreign = item.get("properties") and not item.get("required")
    needs_check = may_be_foreign or not all(it.is_implied for it in constraint.checks)
    return listed.where(partial(_each_passes, constraint)) if needs_check else listed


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
    """The items that the model has written out to their end: in an array, in one under a key, or one on each line."""
    was_closed = result.truncated and result.method == "recover"  # which hides where its last item ended
    answer = language.constraint.thinking.after(result.initial_output if was_closed else result.output)
    lines = [line.strip().removesuffix(",") for line in answer.splitlines() if line.strip() and "```" not in line]
    if len(lines) > 1 and all(line.startswith("{") for line in lines):
        answer = f"[{', '.join(lines)}" + "]" * lines[-1].endswith("}")
    elif result.status == "no_answer":
        return []
    with suppress(GrammarcError):
        found = _any_json().recover(answer)
        texts = _unwrapped(found.output, language.constraint)
        is_whole = texts and texts[-1][-1] in '}]"' and answer.count(texts[-1]) >= texts.count(texts[-1])
        return texts[:-1] if (found.truncated or result.truncated) and not is_whole else texts
    return []


def _unwrapped(text: str, constraint: Constraint) -> list[str]:
    """The items of an array, where an object with none of the schema's keys gives way to the arrays in it."""
    if not (text.startswith("[") or _is_foreign(text, constraint)):
        return []
    members = item_texts(text)
    if text.startswith("{"):
        return [it for member in members if member.startswith("[") for it in _unwrapped(member, constraint)]
    return [
        it for each in members for it in (_unwrapped(each, constraint) if _is_foreign(each, constraint) else [each])
    ]


def _is_foreign(text: str, constraint: Constraint) -> bool:
    """A schema that requires nothing allows such an object, but it is no item."""
    keys, value = constraint.json_schema.get("properties"), json.loads(text)
    return bool(keys and isinstance(value, dict) and value and keys.keys().isdisjoint(value))


@cache
def _any_json() -> Language:
    return grammarc.load("json").bind()


def _each_passes(constraint: Constraint, text: str, record: Mapping[str, Any]) -> bool | str:
    language = constraint.bind_example(record)
    problems = []
    for index, item in enumerate(item_texts(text)):
        problems += [f"/{index}: it has none of the schema's keys"] * _is_foreign(item, constraint)
        problems += (f"/{index}: {it.message}" for it in language.explain(item))
    return "; ".join(problems) or True
