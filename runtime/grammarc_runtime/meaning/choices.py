"""The one of a spec's choices, such as a label, that a sentence gives. No word is known, so any may be a negation."""

from __future__ import annotations

import re

from grammarc import Fix, Language, Recovery
from grammarc_runtime.meaning.spellings import LETTERS, words_in
from grammarc_runtime.request import Request

_OPENING_WORD = re.compile(r"[\s*\"]*([^\W\d_]+)[*\"]*(?:[,.!;:]|\s+[-–—]\s|\s*\n|\s*\Z)")
_FIRST_SENTENCE = re.compile(r"\s*([^.!?\n]+?)[*\"'”]*(?:[.!]|\n|\Z)")
_SENTENCE = re.compile(r"[^.!?\n]+")
_END_OF_CLAUSE = re.compile(r"[*\"'”]*(?:[.,!;:)\n]|\Z)")
_MOST_WORDS = 3  # of a choice
_LEAD_IN = 3  # words before a question's first choice, as in "Is the review". Earlier ones may be "whether or not"
_SUBJECT_LETTERS = 4  # a shorter word may be the verb that a negation follows


def is_label(language: Language, text: str) -> bool:
    """Whether `text` is one of a list of names. A pattern, such as `[ab]{3}`, mostly allows it backwards too."""
    is_name = text[:1].isalpha() and len(words_in(text)) <= _MOST_WORDS and not language.accepts(text[::-1])
    return (is_name or len(text) == 1) and not language.constraint.reads_input and _is_choice(language, text)


def opening_choice(request: Request, text: str) -> Recovery | None:
    """A choice with which the text opens, in any case, before it goes on to explain: "Yes, Paris is in France."."""
    found = _OPENING_WORD.match(text)
    choice = found and _as_choice(request.language, found[1])
    if not found or not choice or _has_rival(request.language, text[found.end(1) :], choice):
        return None
    start, end = found.span(1)
    fixes = (
        Fix("surroundings", 0, text[:start], ""),
        Fix("respell", start, found[1], choice),
        Fix("surroundings", end, text[end:], ""),
    )
    return Recovery(choice, None, tuple(fix for fix in fixes if fix.old != fix.new), False, text)


def closing_choice(request: Request, text: str) -> str | None:
    """A choice that ends the first sentence, which else takes up the question: "The review is negative.".

    One word of its own may follow the subject, since that is mostly a verb."""
    language, sentence = request.language, _FIRST_SENTENCE.match(text)
    found = _choices_in(language, sentence[1]) if sentence else []
    if not sentence or not found or any(end != len(sentence[1]) for _, end, _ in found):
        return None
    start, end, choice = found[0]
    words, asked = words_in(sentence[1][:start]), _lead_in(request, sentence[1][start:end])
    own = [at for at, word in enumerate(words) if word not in asked]
    has_only_a_verb = own == [len(words) - 1] and len(words) > 1 and len(words[-2]) >= _SUBJECT_LETTERS
    is_plain = len(words) > 1 and (not own or has_only_a_verb)
    return choice if is_plain and not _has_rival(language, text[sentence.end(1) :], choice) else None


def _lead_in(request: Request, label: str) -> list[str]:
    """The words that lead up to the choices, in the last sentence of the request that offers `label` among others."""
    for sentence in reversed(_SENTENCE.findall(request.question)):
        found = _choices_in(request.language, sentence) if label.casefold() in sentence.casefold() else []
        if len({choice for _, _, choice in found}) > 1:
            return words_in(sentence[: found[0][0]])[-_LEAD_IN:]
    return []


def _has_rival(language: Language, rest: str, choice: str) -> bool:
    """Whether another choice ends a clause, as in "Wait, it is negative." and unlike in "There is no doubt."."""
    last_words = {word[0] for word in LETTERS.finditer(rest) if _END_OF_CLAUSE.match(rest, word.end())}
    return any(_as_choice(language, word) not in (None, choice) for word in last_words - set(words_in(choice)))


def _choices_in(language: Language, text: str) -> list[tuple[int, int, str]]:
    """Each stretch of whole words that spells a choice: its start, its end and that choice."""
    words = list(LETTERS.finditer(text))
    places = ((it.start(), last.end()) for at, it in enumerate(words) for last in words[at : at + _MOST_WORDS])
    return [(*place, choice) for place in places if (choice := _as_choice(language, text[slice(*place)]))]


def _as_choice(language: Language, written: str) -> str | None:
    if language.constraint.is_quote:
        return None
    cases = written, written.lower(), written.upper(), written.title()
    return next((it for case in cases for it in (case, f'"{case}"') if _is_choice(language, it)), None)


def _is_choice(language: Language, text: str) -> bool:
    """Whether `text` is a valid output that cannot go on, where not just any word would do."""
    prefix = language.prefix().extend(text) if language.accepts(text) else None
    nonsense = "".join(("Q" if char.isupper() else "q") if char.isalpha() else char for char in text)
    return prefix is not None and (nonsense == text or not language.accepts(nonsense)) and not prefix.extend(text)
