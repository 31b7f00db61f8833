"""What speaks for a value that the model has not written as an answer: one that a mask drew out, or that recovery took
from a sentence. The evidence is the record, and the prose that the model wrote freely."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from grammarc.chat import is_chat
from grammarc_runtime.meaning.spellings import NUMBER, Scalar, is_written_in, numbers_in, words_in
from grammarc_runtime.request import Request

_WORDS_OF_A_NAME = 2
_ECHOED_WORDS = 2
_TELLING_LETTERS = 5  # two texts on any subjects share shorter words
_NEXT_WORD = re.compile(r"[ \t°-]*([^\W\d_]+)")


@dataclass
class Support:
    request: str
    record: str
    """The part of the request that is this record's. A prompt's own words, such as a worked example, support
    nothing."""
    prose: str = ""

    @staticmethod
    def of(request: Request, prose: str = "") -> Support:
        """A spec's list offers choices, so it supports none of them."""
        said = "\n".join(it["content"] for it in request.messages if it["role"] != "system")
        lists = [name for name, it in request.language.constraint.params.items() if it.kind in ("list", "map")]
        fields = (str(request.record.get(name, "")) for name in request.shown_fields if name not in lists)
        return Support(said, said if is_chat(request.record) else "\n".join(fields), prose)

    def has(self, value: Scalar) -> bool:
        """Whether the record or the prose has this number or text. Of a longer text, the record need only have a
        word; the prose does not count there, since the text may be a refusal that the model has put in a string."""
        words = words_in(value) if isinstance(value, str) else []
        if len(words) <= _WORDS_OF_A_NAME:
            return is_written_in(value, self.record) or self.has_in_prose(value)
        telling = {word for word in words if len(word) >= _TELLING_LETTERS}
        return is_written_in(value, self.record) or not telling.isdisjoint(words_in(self.record))

    def has_amount(self, number: Decimal, labels: Collection[str]) -> bool:
        """Whether the number stands somewhere with no word after it but one of `labels`. Any other may be its unit."""
        text = f"{self.record}\n{self.prose}" if self.has_in_prose(number) else self.record
        after = (_NEXT_WORD.match(text, it.end()) for it in NUMBER.finditer(text) if numbers_in(it[0]) == [number])
        return any(word is None or word[1].casefold() in labels for word in after)

    def has_in_prose(self, value: Scalar) -> bool:
        """Whether the prose has the value, other than by copying the request."""
        return is_written_in(value, self.prose) and (self.is_own(value) or not is_written_in(value, self.request))

    def is_the_example(self, answer: str) -> bool:
        """Whether the prose has the answer where it echoes the prompt's own words. A short answer may equal an example
        by chance, and a label or a code fence before it is no echo."""
        wanted, words = words_in(answer), words_in(self.prose)
        starts = (at for at in range(_ECHOED_WORDS, len(words)) if words[at : at + len(wanted)] == wanted)
        echoes = (" ".join(words[at - _ECHOED_WORDS : at + len(wanted)]) for at in starts)
        is_long = len(wanted) > _WORDS_OF_A_NAME and not is_written_in(answer, self.record)
        return is_long and any(is_written_in(echo, self.request) for echo in echoes)

    def is_own(self, value: Scalar) -> bool:
        """Whether the prose has the value in words of its own, and does not only repeat the request there."""
        return bool(_words_before(value, self.prose) - _words_before(value, self.request))


def is_in_a_sentence(answer: str, reply: str) -> bool:
    """Whether `answer` is a lone value that words lead up to in `reply`, with no colon between. They may negate it."""
    value, gap = re.escape(answer.strip('"')), r"[ \t]+" if answer.isascii() else r"[ \t]*"  # as Chinese has no spaces
    return answer[:1] not in "{[" and bool(re.search(rf"""[^\W\d_]{gap}["'“*`]*{value}""", reply, re.I))


def _words_before(value: Scalar, text: str) -> set[str]:
    """The word before each place where `text` has the value; "" at its start."""
    wanted, words = words_in(str(value)), ["", *words_in(text)]
    return {word for index, word in enumerate(words) if words[index + 1 : index + 1 + len(wanted)] == wanted}
