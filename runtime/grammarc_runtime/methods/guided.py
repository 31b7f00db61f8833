"""`guided`: masked beam search that also weighs how far each prefix still is from a valid output."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.capabilities import StepsTokens
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import answer_by_search, guided_beam


def decode_guided(context: Context, examples: Sequence[Example]) -> None:
    answer_by_search(context, examples, guided_beam(context), "guided")


METHOD = Method("guided", decode_guided, needs=(StepsTokens,), always_valid=True)
