"""The questions that a dialogue puts to a model, and the capability of a server, which answers them one by one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from grammarc import Language
from grammarc_runtime.capabilities import GeneratesText
from grammarc_runtime.replies import Answer
from grammarc_runtime.request import Request


class ExportedSpec(NamedTuple):
    """A spec as a text that a server can enforce. `form` is "gbnf", "lark" or "schema"."""

    form: str
    text: str


class Mask(NamedTuple):
    """The reply must be a text of `language`, or else the text `way_out`, which says that there is no answer."""

    language: Language
    way_out: str | None = None


class Question(NamedTuple):
    """A request for one reply. A local model is held to the `mask`, if there is one, and a server to the `grammar`."""

    request: Request
    mask: Mask | None = None
    grammar: ExportedSpec | None = None
    seconds: float | None = None
    """The most time to wait for the reply."""


class AnswersQuestions(GeneratesText):
    """A back end that shows no tokens, but takes many questions at once and may enforce a grammar itself."""

    concurrency = 1
    """How many questions it takes at once, each from a thread of its own."""
    forms: Sequence[str] = ()
    """The forms of grammar that it takes, in the order to try them."""

    @abstractmethod
    def answer(self, question: Question) -> Answer:
        """Return the model's reply, or raise `ServerError` if there is none."""

    def generate_text(self, requests: Sequence[Request]) -> Sequence[str]:
        return [self.answer(Question(request)).reply.output for request in requests]
