"""What a model has stated in its invalid replies, and what a later answer does to it.

A model that is told of a fault, or masked, tends to write whatever will pass. So a later answer is held to the first.

| The later answer | Stands |
| --- | --- |
| keeps or respells each stated value | yes |
| adds a value that the request or the model's prose has | yes |
| drops a value; changes one that the request has; writes a bound of the spec, or a guess for a null | no |
| comes from a mask, and has no number or text that the request or that prose has | no |
| comes from a mask, and has only choices that the prose does not name | if the model confirms it |
| changes or adds any other value | if the model confirms it, and no mask chose it |
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import grammarc
from grammarc_runtime.meaning.schemas import Listed, folded
from grammarc_runtime.meaning.spellings import NUMBER, Scalar, is_respelling, is_written_in, numbers_in, words_in
from grammarc_runtime.meaning.support import Support, is_in_a_sentence
from grammarc_runtime.request import Request

_LOOSE_MEMBER = re.compile(r"""(\w+)["'*]*\s*[:=][\s*]*(-?\d+(?:\.\d+)?(?![\w.,/:-]\d)|null\b)""")
_WORDS_OF_A_VALUE = 6  # a longer reply is a sentence


class Objection(NamedTuple):
    """Something that an answer does to what was stated. `what` ends the sentence "a later answer …"."""

    what: str
    claim: str | None = None
    """What the model could confirm, to lift the objection. None if nothing can."""


class Value(NamedTuple):
    key: str
    """The innermost key above it; "" at the top. Models misplace values often, and misname them seldom."""
    value: Scalar
    has_unit: bool = False
    """Whether it is a number joined with a word that the model wrote under a key of its own."""

    def __str__(self) -> str:
        written = str(self.value) if isinstance(self.value, Decimal) else json.dumps(self.value, ensure_ascii=False)
        return f"{self.key} = {written}" if self.key else written


class Statements(ABC):
    """Of one example. It is true once a reply has made an attempt at the format."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._support = Support.of(request)
        self._given = self._support.request

    @abstractmethod
    def __bool__(self) -> bool: ...

    @abstractmethod
    def add(self, reply: str) -> None:
        """Takes note of a reply whose values no mask chose."""

    @abstractmethod
    def objections(self, answer: str, told: str) -> Iterator[Objection]:
        """`told` is what the model has been told of its faults."""


class JsonStatements(Statements):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._listed = Listed(request)
        self._stated: dict[str, list[Value]] = {}
        self._mentioned: dict[str, list[Value]] = {}  # in prose, as in "dose: 1500"

    def __bool__(self) -> bool:
        return bool(self._stated)

    def add(self, reply: str) -> None:
        """Under each key, the first statement is the one that counts."""
        text, values = self.request.after_thinking(reply), self._values(reply) or self._as_bare_value(reply)
        is_prose = all(not it.key and is_in_a_sentence(str(it), text) for its in values.values() for it in its)
        if values and not (is_prose and "[" not in text):
            self._stated = values | self._stated
        else:
            self._support.prose += f"\n{text}"
            self._mentioned = (values or self._values(reply, _mentions)) | self._mentioned

    def _as_bare_value(self, reply: str) -> dict[str, list[Value]]:
        """A few words of the request are a value that lacks its quotes. Under a schema of one key, an amount such as
        "500 g" is one that lacks its key too."""
        text, keys = self.request.after_thinking(reply).strip().removesuffix(".").strip('"'), self._listed.keys
        is_amount = len(keys) == 1 and NUMBER.match(text) and len(words_in(NUMBER.sub("", text))) == 1
        may_be_meant = numbers_in(text) or any(map(self.request.language.prefix().extend, '"['))
        is_quoted = (
            not keys and may_be_meant and len(words_in(text)) <= _WORDS_OF_A_VALUE and is_written_in(text, self._given)
        )
        key = next(iter(keys.values()), "")
        return {folded(key): [Value(key, text)]} if is_amount or is_quoted else {}

    def is_all_null(self) -> bool:
        return bool(self) and all(it.value is None for values in self._stated.values() for it in values)

    def may_be_clamped(self, answer: str) -> bool:
        """Whether a number of the answer is a bound of the spec, where the request has a number past that bound."""
        given = numbers_in(self._given)
        passed = [
            bound
            for keyword, bound in self._listed.bounds
            if bound not in given and any(it > bound if "ax" in keyword else it < bound for it in given)
        ]
        return any(number in passed for number in numbers_in(answer))

    def objections(self, answer: str, told: str) -> Iterator[Objection]:
        now = self._values(answer)
        for key in self._stated | now:
            olds, news = [], list(now.get(key, ()))
            for old in self._stated.get(key, ()):
                if (kept := next((new for new in news if self._is_kept(old, new)), None)) is not None:
                    news.remove(kept)
                elif not (self._listed.bars_repeats and old in now.get(key, ())):
                    olds.append(old)
            mentioned = [] if key in self._stated else self._mentioned.get(key, [])
            if news and mentioned and not any(self._is_kept(old, new) for old in mentioned for new in news):
                olds = mentioned[:1]
            for before, after in zip_longest(olds, news):
                if objection := self._objection(before, after, told):
                    yield objection

    def guesses(self, answer: str) -> list[Objection]:
        """The objections to a masked answer from a model that has stated nothing. One supported value lifts them."""
        values = [it for values in self._values(answer).values() for it in values]
        free = [it for it in values if isinstance(it.value, str | Decimal) and it.value not in self._listed.choices]
        if not free:
            is_named = any(isinstance(it.value, str) and self._support.is_own(it.value) for it in values)
            claims = [] if is_named else list(map(str, values)) or [answer]
            return [Objection(f"gives {claim}, which its own words do not", claim) for claim in claims]
        first = free[0]
        if len(values) == 1 and isinstance(first.value, Decimal):
            is_supported = self._support.has_amount(first.value, self._labels(first.key))
        else:
            is_supported = any(self._support.has(it.value) for it in free)
        return [] if is_supported else [Objection(f"gives {first}, which the request does not")]

    def is_repeated(self, answer: str, reply: str) -> bool:
        """Whether `answer` is a lone value, which `reply` has only where it repeats the request."""
        support = Support.of(self.request, self.request.after_thinking(reply))
        return answer[:1] not in "{[" and support.has(answer) and not support.is_own(answer)

    def loses_unit(self, answer: str, reply: str) -> bool:
        """Whether `answer` has a number without the unit that `reply` gives it under another key."""
        now = self._values(answer)
        return any(
            not any(self._is_kept(old, new) for new in now.get(key, ()))
            for key, olds in self._values(reply).items()
            for old in olds
            if old.has_unit
        )

    def changed_facts(self, answer: str) -> list[Objection]:
        """The objections to changing a figure that the request has."""
        now = self._values(answer)
        return [
            Objection(f"changes {old}")
            for key, olds in self._stated.items()
            for old in olds
            if self._is_fact(old) and key in now and not any(self._is_kept(old, new) for new in now[key])
        ]

    def _is_fact(self, old: Value, new: Value | None = None) -> bool:
        """Whether it is from the request. A text without figures may give way to another from there."""
        has_figure = isinstance(old.value, Decimal) or (isinstance(old.value, str) and bool(numbers_in(old.value)))
        is_replaceable = not has_figure and (new is None or is_written_in(new.value, self._given))
        return is_written_in(old.value, self._given) and not (is_replaceable and not _are_alike(old, new))

    def _objection(self, old: Value | None, new: Value | None, told: str) -> Objection | None:
        if new is None:
            assert old is not None
            return None if old.value in (None, "") else Objection(f"leaves out {old}")
        is_given = is_written_in(new.value, self._support.record)
        is_bound = isinstance(new.value, Decimal) and new.value in [
            *(it for _, it in self._listed.bounds),
            *numbers_in(told),
        ]
        if old is None:
            is_first_attempt = not self._stated and not is_bound
            is_no_data = new.value is None or new.value in self._listed.constants
            if is_no_data or is_given or is_first_attempt or self._support.has_in_prose(new.value):
                return None
            return Objection(f"adds {new}, which the request does not give", None if is_bound else str(new))
        is_guess = not is_given and (is_bound or old.value is None)
        return Objection(
            f"changes {old} to {new._replace(key='')}", None if is_guess or self._is_fact(old, new) else str(new)
        )

    def _is_kept(self, old: Value, new: Value) -> bool:
        return is_respelling(old.value, new.value, self._labels(old.key), self._listed.choices)

    def _labels(self, key: str) -> set[str]:
        """The words that say nothing beside a value of this key."""
        return {*words_in(key), *self._listed.units(key)}

    def _values(self, reply: str, read: Callable[[str], list[Value]] | None = None) -> dict[str, list[Value]]:
        """By folded key, the values under the schema's keys. Among mostly other keys, only a number counts."""
        text, listed, found = self.request.after_thinking(reply), self._listed, defaultdict(list)
        is_valid = self.request.language.unchecked.accepts(text)
        is_foreign = listed.is_foreign(text) and not is_valid
        values = (read or _read)(text)
        unlisted = [it.value for it in values if isinstance(it.value, str) and not listed.takes(it.key)]
        for value in values:
            if listed.takes(value.key) and not (is_foreign and not isinstance(value.value, Decimal)):
                value = value if is_valid else self._with_unit(value, unlisted)
                found[folded(value.key)].append(value._replace(key=listed.keys.get(folded(value.key), value.key)))
        return dict(found)

    def _with_unit(self, value: Value, words: list[str]) -> Value:
        """A word that follows the number in the request is its unit, as in `{"minutes": 2, "unit": "hours"}`."""
        amounts = (f"{value.value} {word}" for word in words if isinstance(value.value, Decimal) and word.isalpha())
        amount = next((it for it in amounts if is_written_in(it, self._given)), None)
        return value if amount is None else Value(value.key, amount, has_unit=True)


def _are_alike(old: Value, new: Value | None) -> bool:
    """Whether they differ only in their signs, so that the request seems to have both."""
    return new is not None and words_in(str(old.value)) == words_in(str(new.value))


@cache
def _any_json() -> grammarc.Language:
    return grammarc.load("json").bind()


def _read(text: str) -> list[Value]:
    """The values of the JSON in a text, but for one that was cut. Where that is too broken, its mentions."""
    try:
        found = _any_json().recover(text)
        document = json.loads(found.output, parse_int=Decimal, parse_float=Decimal, object_pairs_hook=tuple)
    except (grammarc.GrammarcError, ArithmeticError):
        values = []
    else:
        values = list(_leaves("", document))
        is_cut = found.truncated and not re.search(r"""[\]}"]\s*\Z""", text)
        values = values[:-1] if is_cut else values
    return values if any(it.key for it in values) or "{" not in text else values + _mentions(text)


def _mentions(text: str) -> list[Value]:
    """Each number or null that follows a word and a colon or an equals sign."""
    return [Value(key, None if it == "null" else Decimal(it)) for key, it in _LOOSE_MEMBER.findall(text)]


def _leaves(key: str, value: Any) -> Iterator[Value]:
    """An object is a tuple of pairs, so that a key which comes twice keeps both of its values."""
    if isinstance(value, tuple | list):
        for member in value:
            yield from _leaves(*member) if isinstance(value, tuple) else _leaves(key, member)
    else:
        yield Value(key, value)
