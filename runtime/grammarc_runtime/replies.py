"""What comes of one request to a served model."""

from __future__ import annotations

from typing import NamedTuple

from grammarc import GrammarcError

_ABOUT_THE_REQUEST = (400, 413, 422)  # HTTP statuses


class Reply(NamedTuple):
    """What came of one request to a server. `Result.replies` lists them."""

    output: str
    cut_off: bool = False
    """Whether it ended at the limit on its length."""
    under: str | None = None
    """What the server was to enforce: "gbnf", "lark" or "schema"."""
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


class Answer(NamedTuple):
    """A reply, with the scores of its tokens."""

    reply: Reply
    pieces: tuple[Piece, ...] = ()
    """Empty if the server gives no scores."""


class ServerError(GrammarcError):
    """A request got no answer, even after the client's retries. `status` is HTTP's, if the server gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        """Whether the fault is not the request's own, so that it is worth sending again later."""
        return self.status not in _ABOUT_THE_REQUEST
