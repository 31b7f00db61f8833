"""The capability of a model that shows nothing of its insides, but can be asked again, and in other ways."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from grammarc import Language
from grammarc_runtime.backends.capabilities import GeneratesText
from grammarc_runtime.replies import Answer
from grammarc_runtime.request import Request


class Grammar(NamedTuple):
    """For the back end to enforce. `form` is "gbnf", "lark" or "schema"."""

    form: str
    text: str


class Mask(NamedTuple):
    """The reply is to be a text of `language`, or else the `way_out`."""

    language: Language
    way_out: str | None = None


class Question(NamedTuple):
    """A model that steps token by token takes a `mask`, and one that answers questions a `grammar`."""

    request: Request
    mask: Mask | None = None
    grammar: Grammar | None = None
    seconds: float | None = None
    """The most time to wait for the reply."""


class AnswersQuestions(GeneratesText):
    concurrency = 1
    """How many questions it takes at once, each from a thread of its own."""
    forms: Sequence[str] = ()
    """The forms of grammar that it takes, in the order to try them."""

    @abstractmethod
    def answer(self, question: Question) -> Answer:
        """Raises `ServerError` where there is no reply."""

    def generate_text(self, requests: Sequence[Request]) -> Sequence[str]:
        return [self.answer(Question(request)).reply.output for request in requests]
