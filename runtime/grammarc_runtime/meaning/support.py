"""What speaks for a value that the model has not written as an answer: one that a mask drew out, or that recovery took
from a sentence. The evidence is the request, and the prose that the model wrote freely."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from grammarc_runtime.meaning.spellings import NUMBER, Scalar, is_written_in, numbers_in, words_in

_WORDS_OF_A_NAME = 2
_TELLING_LETTERS = 5  # two texts on any subjects share shorter words
_NEXT_WORD = re.compile(r"[ \t°-]*([^\W\d_]+)")


@dataclass
class Support:
    request: str
    prose: str = ""

    def has(self, value: Scalar) -> bool:
        """Whether the request or the prose has this number or text. Of a longer text, the request need only have a
        word; the prose does not count there, since the text may be a refusal that the model has put in a string."""
        words = words_in(value) if isinstance(value, str) else []
        if len(words) <= _WORDS_OF_A_NAME:
            return is_written_in(value, f"{self.request}\n{self.prose}")
        telling = {word for word in words if len(word) >= _TELLING_LETTERS}
        return is_written_in(value, self.request) or not telling.isdisjoint(words_in(self.request))

    def has_amount(self, number: Decimal, labels: Collection[str]) -> bool:
        """Whether the number stands somewhere with no word after it but one of `labels`. Any other may be its unit."""
        text = f"{self.request}\n{self.prose}"
        after = (_NEXT_WORD.match(text, it.end()) for it in NUMBER.finditer(text) if numbers_in(it[0]) == [number])
        return any(word is None or word[1].casefold() in labels for word in after)

    def is_own(self, value: Scalar) -> bool:
        """Whether the prose has the value in words of its own, and does not only repeat the request there."""
        return bool(_words_before(value, self.prose) - _words_before(value, self.request))


def is_in_a_sentence(answer: str, reply: str) -> bool:
    """Whether `answer` is a lone value that words lead up to in `reply`, with no colon between. They may negate it."""
    value = re.escape(answer.strip('"'))
    return answer[:1] not in "{[" and bool(re.search(rf"""[^\W\d_][ \t]+["'“*`]*{value}""", reply, re.I))


def _words_before(value: Scalar, text: str) -> set[str]:
    """The word before each place where `text` has the value; "" at its start."""
    wanted, words = words_in(str(value)), ["", *words_in(text)]
    return {word for index, word in enumerate(words) if words[index + 1 : index + 1 + len(wanted)] == wanted}
