"""A mask as it travels in a request, from a client to the logits processor inside vLLM."""

from __future__ import annotations

import json
from typing import NamedTuple

from grammarc import Constraint, InputError, Language, Limits
from grammarc.per_record import constraint_for
from grammarc.sending import packed, unpacked
from grammarc_runtime.options import Record, whole_number
from grammarc_runtime.request import MASKED_WHITESPACE

ARGUMENT = "grammarc"
"""Its key in `vllm_xargs`, which holds only scalars."""
_VERSION = 1

SERVER_LIMITS = Limits(spec_size=100_000, states=100_000, productions=20_000, work=2_000_000)
"""Other users' requests wait while a spec is compiled, so these keep that to a second or two."""
_MOST_CHARACTERS = 1_000_000  # of a spec with its example, for the same reason
_LONGEST_TAG = 100


class SentMask(NamedTuple):
    language: Language
    whitespace: int
    must_end: bool
    """Whether the output is steered to an end within the request's `max_tokens`."""
    way_out: str | None = None
    """A text that is allowed besides."""
    after: str | None = None
    """The tag that ends the model's thinking, before which nothing is masked."""

    def as_text(self) -> str:
        settings = {name: value for name, value in self._asdict().items() if name != "language"}
        return json.dumps({"version": _VERSION, **packed(self.language), **settings}, ensure_ascii=False)

    @staticmethod
    def from_text(text: object) -> SentMask:
        """Raises a `GrammarcError` for whatever is wrong with `text`, which anyone may have sent."""
        if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
            raise InputError(f"{ARGUMENT} must be a text from vllm_xargs(), of at most {_MOST_CHARACTERS:,} characters")
        try:
            sent = json.loads(text)
        except (ValueError, RecursionError):
            sent = None
        if not isinstance(sent, dict) or sent.get("version") != _VERSION:
            raise InputError(f"{ARGUMENT} must be a text from vllm_xargs(), of the version that this server has")
        tags = sent.get("way_out"), sent.get("after")
        if not all(tag is None or (isinstance(tag, str) and 0 < len(tag) <= _LONGEST_TAG) for tag in tags):
            raise InputError(f"way_out and after must be texts of at most {_LONGEST_TAG} characters")
        whitespace = whole_number("whitespace", sent.get("whitespace"), least=0)
        return SentMask(unpacked(sent, SERVER_LIMITS), whitespace, bool(sent.get("must_end")), *tags)


def vllm_xargs(
    constraint: Constraint, record: Record = "", *, whitespace: int = MASKED_WHITESPACE, after: str | None = None
) -> dict[str, str]:
    """Return what a request needs for grammarc's logits processor in vLLM to mask it, and end it within `max_tokens`.

    Args:
        constraint: A compiled spec. Its checks are not sent, so test the output with `accepts`.
        record: The input, or a record with the input and the spec's params.
        whitespace: Under a schema, the longest run of whitespace to allow.
        after: For a model that thinks first, the tag at which the mask starts, such as "</think>".

    Give it to a server as `extra_body={"vllm_xargs": ...}`, or to `SamplingParams` as `extra_args`.
    """
    language = constraint_for(constraint, record).bind_example(record)
    return {ARGUMENT: SentMask(language, whole_number("whitespace", whitespace, least=0), True, None, after).as_text()}
