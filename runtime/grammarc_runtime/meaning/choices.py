"""The one of a spec's choices, such as a label, that a sentence gives. No word is known, so any may be a negation."""

from __future__ import annotations

import re
from typing import NamedTuple

from grammarc import Fix, Language, Recovery
from grammarc_runtime.meaning.spellings import words_in
from grammarc_runtime.request import Request

_WORD = re.compile(r"[^\W\d_]+")
_OPENING_WORD = re.compile(r"[\s*\"]*([^\W\d_]+)[*\"]*(?:[,.!;:]|\s+[-–—]\s|\s*\n|\s*\Z)")
_FIRST_SENTENCE = re.compile(r"\s*([^.!?\n]+?)[*\"'”]*(?:[.!]|\n|\Z)")
_SENTENCE = re.compile(r"[^.!?\n]+\??")
_MOST_WORDS = 3  # of a choice
_SUBJECT_LETTERS = 4  # a shorter word may be the verb that a negation follows


class Named(NamedTuple):
    recovery: Recovery
    is_sure: bool
    """False if the sentence has a word of its own, which is mostly a verb."""


def is_choice(language: Language, text: str) -> bool:
    """Whether `text` is a valid output that nothing can follow, where not just any word would do."""
    prefix = language.prefix().extend(text) if language.accepts(text) else None
    if prefix is None or language.accepts(_WORD.sub(lambda word: "q" * len(word[0]), text)):
        return False
    return not any(map(prefix.extend, _WORD.findall(text)))


def opening_choice(request: Request, text: str) -> Recovery | None:
    """A choice with which the text opens, in any case, before it goes on to explain: "Yes, Paris is in France."."""
    found = _OPENING_WORD.match(text)
    choice = found and _as_choice(request.language, found[1])
    return _as_recovery(text, *found.span(1), choice) if found and choice else None


def closing_choice(request: Request, text: str) -> Named | None:
    """A choice that ends the first sentence, which else only takes up the question: "The review is negative."."""
    sentence = _FIRST_SENTENCE.match(text)
    found = _choices_in(request.language, text, *sentence.span(1)) if sentence else []
    if not sentence or not found or any(end != sentence.end(1) for _, end, _ in found):
        return None
    start, end, choice = found[0]
    words, asked = words_in(text[:start]), _asked_words(request)
    own = [at for at, word in enumerate(words) if word not in asked]
    if len(own) > 1 or (own and (own[0] == 0 or len(words[own[0] - 1]) < _SUBJECT_LETTERS)):
        return None
    return Named(_as_recovery(text, start, end, choice), is_sure=not own)


def _asked_words(request: Request) -> set[str]:
    """Those of the prompt's question that lead up to its first choice. Later ones may negate, as in "good or not?"."""
    prompt, asked = request.question.replace(request.input, "\n"), list[str]()
    for sentence in _SENTENCE.finditer(prompt):
        if found := _choices_in(request.language, prompt, *sentence.span()):
            return {*asked, *words_in(prompt[sentence.start() : found[0][0]])}
        asked = words_in(sentence[0]) if sentence[0].endswith("?") else asked
    return set(asked)


def _choices_in(language: Language, text: str, start: int, end: int) -> list[tuple[int, int, str]]:
    """Each stretch of whole words between two offsets that spells a choice, with that choice."""
    words = list(_WORD.finditer(text, start, end))
    places = ((it.start(), last.end()) for at, it in enumerate(words) for last in words[at : at + _MOST_WORDS])
    return [(*place, choice) for place in places if (choice := _as_choice(language, text[slice(*place)]))]


def _as_choice(language: Language, written: str) -> str | None:
    if language.constraint.is_quote:
        return None
    cases = written, written.lower(), written.upper(), written.title()
    return next((it for case in cases for it in (case, f'"{case}"') if is_choice(language, it)), None)


def _as_recovery(text: str, start: int, end: int, choice: str) -> Recovery:
    fixes = (
        Fix("surroundings", 0, text[:start], ""),
        Fix("respell", start, text[start:end], choice),
        Fix("surroundings", end, text[end:], ""),
    )
    return Recovery(choice, None, tuple(fix for fix in fixes if fix.old != fix.new), False, text)
