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
SPREAD = 8.0


def decode_guided(context: Context, examples: Sequence[Example]) -> None:
    answer_by_search(context, examples, guided_beam(context), "guided")


def guided_beam(context: Context) -> Beam:
    return Beam(max(WIDTH, context.beams, context.wanted), context.wanted, nats_per_byte, SPREAD)


def nats_per_byte(example: Example) -> float:
    """What the model's own output for this example cost it."""
    plain = example.initial
    return -(plain.log_probability or 0.0) / (1 + len(plain.text.encode(errors="replace")))


METHOD = Method("guided", decode_guided, needs=(StepsTokens,), always_valid=True)
