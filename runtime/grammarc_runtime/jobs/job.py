"""What a worker needs to know, and the chunks that it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from grammarc import Constraint
from grammarc.per_record import FromField

T = TypeVar("T")

Fields = Mapping[str, Any]
ResultFields = dict[str, Any]
"""A result's fields, or else `error`. `unanswered` marks a server's failure that is worth another try."""
Chunk = list[tuple[T, Fields | None]]
"""Records, each with a tag that comes back beside its outcome. None holds the place of an unreadable record."""
Emit = Callable[[T, ResultFields | None], None]

_CHUNK_SIZE = 64  # a few batches of a large model, and little work to lose if a worker dies
_ROUNDS = 8  # of a server's requests in a chunk, since it idles while the last of them end


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a run needs besides its data. It names the model without holding it, so it can be sent to a worker."""

    constraint: Constraint | FromField
    model: str
    options: Mapping[str, Any]  # for `enforce`; `g` names a function, and `soft` a function or a model
    device: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    server: Mapping[str, Any] | None = None  # for `from_server`, where `model` is a URL; never the key

    @property
    def chunk_size(self) -> int:
        """Rounding depends on which examples share a batch, so chunks are cut alike however the job is run."""
        return self.batch_size or max(_CHUNK_SIZE, _ROUNDS * (self.server or {}).get("concurrency", 0))


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield `items` in lists of `size`, of which the last may be shorter."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
