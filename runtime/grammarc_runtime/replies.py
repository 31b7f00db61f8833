"""What comes of one request to a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from grammarc import GrammarcError

_ABOUT_THE_REQUEST = (400, 413, 422)  # HTTP statuses
_CRASHED = (500, 501)


class Reply(NamedTuple):
    """What came of one request to a server. `Result.replies` lists them."""

    output: str
    cut_off: bool = False
    """Whether it ended at the limit on its length."""
    under: str | None = None
    """What the server was to enforce: "gbnf", "lark", "schema" or "spec"."""
    retry: bool = False
    """Whether the model had been told what was wrong with its last answer."""
    error: str | None = None
    """Why there is no output."""
    declined: str | None = None
    """Why it is no answer, where the server says that the model refused or was filtered."""


class Piece(NamedTuple):
    """A token that a model wrote, and its score with no mask."""

    data: bytes
    log_probability: float


class Usage(NamedTuple):
    """What an answer has cost. The tokens are None where the back end does not count them."""

    prompt_tokens: int | None = 0
    completion_tokens: int | None = 0
    requests: int = 0
    """The requests to a server, or the outputs that a local model decoded."""


def total_usage(usages: Iterable[Usage]) -> Usage:
    prompts, completions, requests = zip(Usage(), *usages, strict=True)
    read, written = (None if None in tokens else sum(tokens) for tokens in (prompts, completions))
    return Usage(read, written, sum(requests))


class Asides(NamedTuple):
    """What a model's turn holds besides its answer."""

    reasoning: str = ""
    call_ids: tuple[str, ...] = ()
    remark: str = ""
    """What it said beside its calls."""


class Answer(NamedTuple):
    """A reply, with all else that the server sent."""

    reply: Reply
    pieces: tuple[Piece, ...] = ()
    """Empty if the server gives no scores."""
    asides: Asides = Asides()
    usage: Usage = Usage(requests=1)


class ServerError(GrammarcError):
    """A request got no answer, even after the client's retries. `status` is HTTP's, if the server gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.usage = Usage()
        """What the failed request had cost."""

    @property
    def may_pass(self) -> bool:
        """Whether the fault is not the request's own, so that it is worth sending again later."""
        return self.status not in _ABOUT_THE_REQUEST

    @property
    def is_rejection(self) -> bool:
        """Whether a grammar or tools in the request may be the cause. Some servers crash on those that they do not
        take."""
        return not self.may_pass or self.status in _CRASHED
