"""What a model has stated under a spec that declares `%data`, and what a later answer does to that."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import grammarc
from grammarc_runtime.meaning.spellings import is_written_in, numbers_in
from grammarc_runtime.meaning.statements import Objection, Statements

_TOKEN = re.compile(r"""'[^'\n]*'|\d+(?:\.\d+)?|\w+|\S""")
_LETTERS = re.compile(r"[^\W\d_]+")
_FENCED = re.compile(r"```\w*\n(.*?)(?:```|\Z)", re.S)


class TextStatements(Statements):
    """Under a spec that declares `%data`. Its data is that, any number or quoted string, and the request's words."""

    _stated: Counter[str] | None = None
    _attempt = ""

    def __bool__(self) -> bool:
        return self._stated is not None

    def add(self, reply: str) -> None:
        """An attempt is a block of code; or else a paragraph from its first data on, if that is nearly valid."""
        text = self.request.after_thinking(reply)
        self._support.prose += f"\n{text}"
        first = next((it for it in _TOKEN.finditer(text) if self._holds_data(it[0])), None)
        paragraph = text[first.start() :].partition("\n\n")[0] if first else ""
        attempts = _FENCED.findall(text) or [paragraph] * bool(paragraph and self.request.is_nearly_valid(paragraph))
        if attempts and self._stated is None:
            self._stated, self._attempt = self._data(attempts[-1]), attempts[-1]

    def objections(self, answer: str, told: str) -> Iterator[Objection]:
        """A name that the model was told of may be respelt, as `air_date` by `original_air_date`; but not dropped."""
        now, names = self._data(answer), list(map(_stem, _names_in(answer)))
        at_fault = _names_in(self._attempt) & _names_in(told)
        respelt = {word for word in at_fault if any(_stem(word) in name for name in names)}
        for token in dict.fromkeys([*((self._stated or Counter()) - now), *sorted(at_fault)]):
            is_a_repeat = token in now and self._is_requested(token)
            if token not in respelt and not is_a_repeat:
                is_given = _is_literal(token) or self._is_requested(token)
                yield Objection(f"leaves out {token}", None if is_given else answer)
        yield from self._new_numbers(answer)
        if not (self and self.request.language.unchecked.may_dead_end):  # mending a name may take keywords
            yield from self._new_words(answer)

    def _new_numbers(self, answer: str) -> Iterator[Objection]:
        """One of the record's numbers may be added, but not in place of another that the model's prose has."""
        support = self._support
        stated, said, given, now = map(_magnitudes, (self._attempt, support.prose, support.record, answer))
        left_out = [] if self else sorted(said & given - now)
        for number in sorted(now - stated - (said & given)):
            if support.has_in_prose(number) or support.has_in_prose(-number):
                continue
            if left_out:
                yield Objection(f"changes {left_out[0]} to {number}")
            elif number not in given:
                yield Objection(f"adds {number}, which the request does not give", answer)

    def _new_words(self, answer: str) -> Iterator[Objection]:
        """A word is a value if the spec would take another in its place."""
        start, given = self.request.language.prefix(), f"{self._support.record}\n{self._attempt}".casefold()
        for word in _LETTERS.finditer(answer):
            is_given = re.search(rf"(?<![a-z]){re.escape(word[0].casefold())}(?![a-z])", given)
            is_chosen = (_has_other_letter(start.extend(answer[:at]), answer[at]) for at in range(*word.span()))
            if not is_given and not self._support.has_in_prose(word[0]) and any(is_chosen):
                yield Objection(f"adds {word[0]}, which the request does not give", answer)

    def _data(self, text: str) -> Counter[str]:
        tokens = Counter(_TOKEN.findall(text.replace('"', "'")))
        data = Counter({it: count for it, count in tokens.items() if _is_literal(it) or self._holds_data(it)})
        return data + Counter(it.casefold() for it in tokens if it not in data and self._is_requested(it.casefold()))

    def _holds_data(self, token: str) -> bool:
        return self.request.language.holds_data(f"{token} ")

    def _is_requested(self, token: str) -> bool:
        return token.islower() and token.isidentifier() and len(token) > 2 and is_written_in(token, self._given)


def _magnitudes(text: str) -> set[Decimal]:
    return set(map(abs, numbers_in(text)))


def _has_other_letter(prefix: grammarc.Prefix | None, letter: str) -> bool:
    others = (it for it in map(chr, prefix.intervals()[0].tolist() if prefix else ()) if it.isalpha() and it != letter)
    return prefix is not None and any(map(prefix.extend, others))


def _names_in(text: str) -> set[str]:
    return {token.casefold() for token in _TOKEN.findall(text) if token.isidentifier()}


def _stem(name: str) -> str:
    return name.replace("_", "").removesuffix("s")


def _is_literal(token: str) -> bool:
    return token[0].isdecimal() or (token[0] == "'" and len(token) > 1)
