"""The options of teaching that decide its result."""

from __future__ import annotations

from dataclasses import dataclass

from grammarc_runtime.options import real_number, whole_number

LORA_RATE, WHOLE_MODEL_RATE = 1e-3, 3e-4
"""The default rates. An adapter starts from nothing, but at its rate a whole model would soon forget what it knew."""
_MOST_RATE = 1e30  # not far above, Adam's own arithmetic overflows


@dataclass(frozen=True, kw_only=True)
class Settings:
    method: str
    epochs: int
    rate: float
    rank: int
    batch_size: int
    hold_out: float
    seed: int

    def __post_init__(self) -> None:
        for name in ("epochs", "rank", "batch_size"):
            whole_number(name, getattr(self, name), least=1)
        whole_number("seed", self.seed, least=0)
        real_number("rate", self.rate, f"above 0, and at most {_MOST_RATE:g}", lambda it: 0 < it <= _MOST_RATE)
        real_number("hold_out", self.hold_out, "a share of the inputs, at least 0 and below 1", lambda it: 0 <= it < 1)
