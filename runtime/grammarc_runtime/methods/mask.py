"""`mask`: decode again, with only the tokens from which a valid output can still be finished."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.backends.capabilities import StepsTokens
from grammarc_runtime.decoders.search import Beam
from grammarc_runtime.example import Example
from grammarc_runtime.methods import ask_again
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import answer_by_search


def decode_masked(context: Context, examples: Sequence[Example]) -> None:
    answer_by_search(context, examples, Beam(max(context.beams, context.wanted), context.wanted), "mask")


METHOD = Method("mask", decode_masked, needs=(StepsTokens,), always_valid=True, asks=ask_again.mask)
