"""The questions that a dialogue puts to a model, and the capability of a server, which answers them one by one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

from grammarc import Language
from grammarc_runtime.capabilities import GeneratesText
from grammarc_runtime.replies import Answer
from grammarc_runtime.request import Request


class ExportedSpec(NamedTuple):
    """A spec as a text that a server can enforce. `form` is "gbnf", "lark", "schema" or "spec"."""

    form: str
    text: str


class Mask(NamedTuple):
    """The reply must be a text of `language`, or else the text `way_out`, which says that there is no answer."""

    language: Language
    way_out: str | None = None
    must_end: bool = False
    """Whether a server that can is to steer the reply to an end within its length. If not, a cut is seen as one."""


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
    """How many questions it works on at once."""
    forms: Sequence[str] = ()
    """The forms of grammar that it takes, in the order to try them."""
    masks_thinking = False
    """Whether its grammars must leave room for the model's thinking, even where that is no part of a reply's text."""

    @abstractmethod
    def ask(self, question: Question) -> Future[Answer]:
        """Send the question. The future has the model's reply, or a `ServerError`; cancelling it ends the request."""

    def generate_text(self, requests: Sequence[Request]) -> Sequence[str]:
        return [self.ask(Question(request)).result().reply.output for request in requests]
