"""The options of training."""

from __future__ import annotations

import math
from dataclasses import dataclass

from grammarc import InputError
from grammarc_runtime.energy.networks import Form
from grammarc_runtime.energy.tagger import check_choice
from grammarc_runtime.options import real_number


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How `train` trains a tagger; docs/energy.md describes each form. A bad value raises `InputError`."""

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
            real_number(name, getattr(self, name), "0 or more, and finite", lambda it: 0 <= it < math.inf)
        real_number("rate", self.rate, "above 0, and finite", lambda it: 0 < it < math.inf)
        real_number("seed", self.seed, "between 0 and 2**63 - 1", lambda _: 0 <= self.seed < 2**63)
        if self.form == "blstm" and not self.cross_entropy:
            raise InputError("a plain BLSTM learns from the cross-entropy alone, so its weight cannot be 0")

    @property
    def total_epochs(self) -> int:
        """The epochs in all. The baseline has a second stage, which is a fifth as long as its first."""
        return self.epochs + (math.ceil(self.epochs / 5) if self.form == "baseline" else 0)
