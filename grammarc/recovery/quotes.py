"""Which specs quote a passage, and the stretches of it that a writer's text may stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from grammarc.automata.passages import BOUNDARIES
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.recovery.pointing import pointed_to
from grammarc.spec import tree

LOST_LETTER = "\ufffd"
"""Stands for some characters that the writer could not write."""


def quoted_texts(nodes: Iterable[tree.Node], scope: Scope) -> Iterator[tuple[str, str]]:
    """Each built-in among `nodes` that takes stretches of one of the example's texts, and that text's name."""
    for node in nodes:
        match node:
            case tree.FromText(function, tree.Variable(name)) if function in BOUNDARIES and name in scope:
                yield function, name


def passages_of(forms: Forms, scope: Scope) -> list[str]:
    return list(dict.fromkeys(str(scope[name]) for _, name in quoted_texts(forms.program.rules.nodes, scope)))


def is_quote(spec: tree.Spec) -> bool:
    """Whether an output may be a quote as a whole, as under `require span(input) | "none"`."""
    waiting, seen = [line.body for line in spec.requires], set[str]()
    while waiting:
        match waiting.pop():
            case tree.FromText(function) if function in BOUNDARIES:
                return True
            case tree.Alt(items) | tree.And(items) | tree.Seq([_] as items):
                waiting += items
            case tree.Ref(name) if name not in seen:
                seen.add(name)
                waiting += (rule.body for rule in spec.rules if rule.head == name)
    return False


def stretches_meant(written: str, forms: Forms, scope: Scope, question: str | None) -> Iterator[str]:
    """What `written` may stand for in the texts that `forms` quotes, best first. It points to a stretch only if the
    `question` that it answers is given."""
    passages = passages_of(forms, scope)
    for passage in passages:
        yield from _respaced(written, passage)
    if question is None:
        return
    for passage in passages:
        is_whole = LOST_LETTER not in written
        yield from pointed_to(written, passage, question) if is_whole else _with_lost_letters(written, passage)


def _respaced(written: str, passage: str) -> Iterator[str]:
    """The stretches that differ from `written` only in their whitespace, as where the passage breaks its line."""
    if words := written.split():
        yield from dict.fromkeys(re.findall(r"\s+".join(map(re.escape, words)), passage))


def _with_lost_letters(written: str, passage: str) -> Iterator[str]:
    """The one stretch, if there is just one, that has a few characters in each gap and cuts no word."""
    may_start, may_end = BOUNDARIES["span"](passage)
    pattern = r"\s?\S{1,3}?".join(re.escape(part.strip(" ")) for part in re.split(f"{LOST_LETTER}+", written.strip()))
    places = (found.span(1) for found in re.finditer(f"(?=({pattern}))", passage))
    stretches = {passage[start:end] for start, end in places if may_start[start] and may_end[end - 1]}
    yield from stretches if len(stretches) == 1 else ()
