"""What a model has stated under a spec that declares `%data`, and what a later answer does to that."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import grammarc
from grammarc_runtime.meaning.spellings import LETTERS, is_written_in, numbers_in
from grammarc_runtime.meaning.statements import Objection, Statements

_TOKEN = re.compile(r"""'[^'\n]*'|\d+(?:\.\d+)?|\w+|\S""")
_FENCED = re.compile(r"```\w*\n(.*?)(?:```|\Z)", re.S)


class TextStatements(Statements):
    """Under a spec that declares `%data`. Its data is that, any number or quoted string, and the request's words."""

    _stated: Counter[str] | None = None
    _attempt = ""

    def __bool__(self) -> bool:
        return self._stated is not None

    def add(self, reply: str) -> None:
        """The first attempt is the one that counts. It is a block of code, or else a paragraph."""
        text = self.request.after_thinking(reply)
        self._support.prose += f"\n{text}"
        if self._stated is None and (attempts := _FENCED.findall(text) or self._paragraphs(text)):
            self._stated, self._attempt = self._data(attempts[-1]), attempts[-1]

    @property
    def _has_names(self) -> bool:
        return self.request.language.unchecked.may_dead_end

    def _paragraphs(self, text: str) -> list[str]:
        """The nearly valid ones of two: from the first data on, and from the start of its clause. A program starts with
        its data, a keyword or a tag, so what stands before that is prose."""
        first = next((it.start() for it in _TOKEN.finditer(text) if self._holds_data(it[0])), None)
        if first is None:
            return []
        clause = 1 + max(text.rfind(mark, 0, first) for mark in ("\n", ":", ". "))
        paragraphs = (text[start:].partition("\n\n")[0] for start in ([first] if self._has_names else [first, clause]))
        return list(filter(self.request.is_nearly_valid, paragraphs))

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
        if self._stated is None or not self._has_names:  # mending a name may take keywords
            yield from self._new_words(answer)

    def _new_numbers(self, answer: str) -> Iterator[Objection]:
        """One of the record's numbers may be added, but not in place of another that the model's prose has."""
        support, attempt = self._support, self._attempt
        if attempt.count("-") != answer.count("-"):
            flipped = (it for it in numbers_in(answer) if it not in numbers_in(attempt) and -it in numbers_in(attempt))
            yield from (Objection(f"changes {-number} to {number}") for number in flipped)
        repeated = _magnitudes(support.prose) & _magnitudes(support.record)
        left_out = sorted(repeated - _magnitudes(answer)) if self._stated is None else []
        for number in sorted(_magnitudes(answer) - _magnitudes(attempt) - repeated):
            if support.has_in_prose(number) or support.has_in_prose(-number):
                continue
            if left_out:
                yield Objection(f"changes {left_out[0]} to {number}")
            elif not self._is_in_record(number, answer):
                yield Objection(f"adds {number}, which the request does not give", answer)

    def _is_in_record(self, number: Decimal, answer: str) -> bool:
        """Outside a program, the word after it there may be its unit, which the answer must then have too."""
        if self._has_names:
            return number in _magnitudes(self._support.record)
        return any(self._support.has_amount(it, LETTERS.findall(answer.casefold())) for it in (number, -number))

    def _new_words(self, answer: str) -> Iterator[Objection]:
        """A word is a value if the spec would take another in its place."""
        start, given = self.request.language.prefix(), f"{self._support.record}\n{self._attempt}".casefold()
        for word in LETTERS.finditer(answer):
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
