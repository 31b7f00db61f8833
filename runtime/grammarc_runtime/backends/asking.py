"""The capability of a model that shows nothing of its insides, but can be asked again, and in other ways."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from grammarc.chat import Message
from grammarc_runtime.backends.capabilities import GeneratesText
from grammarc_runtime.replies import Reply
from grammarc_runtime.request import Request


class Grammar(NamedTuple):
    """For the back end to enforce. `form` is "gbnf", "lark" or "schema"."""

    form: str
    text: str


class Question(NamedTuple):
    request: Request
    grammar: Grammar | None = None
    turns: Sequence[Message] = ()
    """What has been said since the request's own messages."""
    seconds: float | None = None
    """The most time to wait for the reply."""


class AnswersQuestions(GeneratesText):
    concurrency = 1
    """How many questions it takes at once, each from a thread of its own."""
    forms: Sequence[str] = ()
    """The forms of grammar that it takes, in the order to try them."""

    @abstractmethod
    def answer(self, question: Question) -> Reply:
        """Raises `ServerError` where there is no reply."""

    def generate_text(self, requests: Sequence[Request]) -> Sequence[str]:
        return [self.answer(Question(request)).output for request in requests]
