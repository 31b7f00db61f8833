"""The options of teaching that decide its result."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

from grammarc import InputError
from grammarc_runtime.options import whole_number

LORA_RATE, WHOLE_MODEL_RATE = 1e-3, 3e-4
"""LoRA starts from nothing, while a whole model soon forgets what it knew."""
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
        if not (isinstance(self.rate, Real) and 0 < self.rate <= _MOST_RATE):
            raise InputError(f"rate must be above 0, and at most {_MOST_RATE:g}, not {self.rate!r}")
        if not (isinstance(self.hold_out, Real) and 0 <= self.hold_out < 1):
            raise InputError(f"hold_out must be a share of the inputs, at least 0 and below 1, not {self.hold_out!r}")
