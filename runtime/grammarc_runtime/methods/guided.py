"""`guided`: masked beam search that also weighs how far each prefix still is from a valid output."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.backends.capabilities import StepsTokens
from grammarc_runtime.decoders.search import Beam
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import answer_by_search

WIDTH = 10
"""A beam of 5 is about a point less accurate, and little faster."""
SPREAD = 8.0
"""In nats. Where the model is sure, as in most of a JSON answer, this leaves few rows, and costs no accuracy."""
USUAL_NATS_PER_BYTE, USUAL_BYTES = 0.2, 16
"""A very short output says little about the model, so it is averaged with this much of a typical one."""


def decode_guided(context: Context, examples: Sequence[Example]) -> None:
    answer_by_search(context, examples, guided_beam(context), "guided")


def guided_beam(context: Context) -> Beam:
    return Beam(max(WIDTH, context.beams, context.wanted), context.wanted, nats_per_byte, SPREAD)


def nats_per_byte(example: Example) -> float:
    """The guide's rate: what the model paid for each byte of its own output on this example.

    A model that is sure of itself gets a light guide, which leaves it free to write more than the spec demands.
    """
    plain = example.initial
    cost, size = -(plain.log_probability or 0.0), len(plain.text.encode(errors="replace"))
    return (cost + USUAL_NATS_PER_BYTE * USUAL_BYTES) / (size + USUAL_BYTES)


METHOD = Method("guided", decode_guided, needs=(StepsTokens,), always_valid=True)
