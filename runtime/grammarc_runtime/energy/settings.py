"""The options of training."""

from __future__ import annotations

import math
from dataclasses import dataclass

from grammarc import InputError
from grammarc_runtime.energy.networks import Form
from grammarc_runtime.energy.tagger import check_choice


@dataclass(frozen=True, kw_only=True)
class Settings:
    form: Form = "stacked"
    epochs: int = 20
    seed: int = 0
    units: int = 100  # in each direction of each BLSTM
    batch_size: int = 32
    rate: float = 0.003
    inner_steps: int = 1  # steps of the inference networks for each step of the energy
    truncate: bool = False  # keep the hinges in the inference networks' objective
    cross_entropy: float = 1.0  # the weight of the local cross-entropy term
    energy_cross_entropy: float = 1.0  # the same for the energy's word scores; 0 in the published method
    perceptron: float = 1.0  # λ
    spec_weight: float = 10.0  # the weight of the spec's loss in the energy

    def __post_init__(self) -> None:
        check_choice("form", self.form, Form)
        for name in ("epochs", "units", "batch_size", "inner_steps"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}")
        for name in ("cross_entropy", "energy_cross_entropy", "perceptron", "spec_weight"):
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise InputError(f"{name} must be 0 or more, and finite, not {value!r}")
        if not 0 < self.rate < math.inf:
            raise InputError(f"rate must be above 0, and finite, not {self.rate!r}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed must be between 0 and 2**63 - 1, not {self.seed!r}")
        if self.form == "blstm" and not self.cross_entropy:
            raise InputError("a plain BLSTM learns from the cross-entropy alone, so its weight cannot be 0")

    @property
    def total_epochs(self) -> int:
        """With the baseline's second stage, which is a fifth as long as its first."""
        return self.epochs + (math.ceil(self.epochs / 5) if self.form == "baseline" else 0)
