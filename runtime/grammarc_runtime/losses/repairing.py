"""Self-training toward the valid output that the model itself comes nearest to writing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from grammarc import InputError
from grammarc.per_record import Constraints
from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.losses.base import ConstraintLoss, Reduction
from grammarc_runtime.losses.policy import Policy
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.options import Record, as_inputs, whole_number
from grammarc_runtime.result import Result


class RepairLoss(ConstraintLoss):
    """−log Ψ(y*), summed over the tokens of y* and its end, where y* is what `enforce` gives with `method`.

    A row that has no valid result has a loss of 0. An output that was valid at once is its own target, or with
    `only_invalid=True` has a loss of 0 too. `reduction` is as in `SemanticLoss`, and the other arguments are as in
    `enforce`. Raises `InputError` for a method that need not find a valid output.
    """

    def __init__(
        self,
        constraint: Constraints,
        *,
        method: str = "guided",
        prompt: str | None = None,
        max_length: int = 256,
        only_invalid: bool = False,
        reduction: Reduction = "mean",
        system: str | None = None,
        template_options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(constraint, reduction)
        usable = [name for name, known in REGISTRY.items() if known.always_valid or name == "auto"]
        if method not in usable:
            raise InputError(
                f"RepairLoss needs a method that finds a valid output ({', '.join(usable)}), not {method!r}"
            )
        self.method = method
        self.prompt = prompt
        self.max_length = whole_number("max_length", max_length, least=1)
        self.only_invalid = only_invalid
        self._chat: dict[str, Any] = {"system": system, "template_options": template_options or {}}

    def forward(self, model: GivesGradients, inputs: Iterable[Record]) -> Tensor:
        """Return the loss on `inputs`. `model` decodes in evaluation mode, and scores in the mode that it is in."""
        options: dict[str, Any] = {"prompt": self.prompt, "max_length": self.max_length, **self._chat}
        policy, records = Policy(model, self.constraint, **options), as_inputs(inputs)
        found = enforce(model, self.constraint, records, self.method, progress=False, errors="return", **options)
        failed = [record for record, it in zip(records, found, strict=True) if not isinstance(it, Result)]
        repaired = iter(enforce(model, self.constraint, failed, "repair", progress=False, **options))  # it always fits
        results = [it if isinstance(it, Result) else next(repaired) for it in found]
        skipped = [self.only_invalid and result.output == result.initial_output for result in results]
        rows = [row for row, result in enumerate(results) if result.valid and not skipped[row]]
        scores = policy.log_probs([records[row] for row in rows], [results[row].output for row in rows])
        index = torch.tensor(rows, dtype=torch.long, device=scores.device)
        weights = (weight for weight in model.module.parameters() if weight.is_floating_point())
        return self._reduce(scores.new_zeros(len(records)).index_add(0, index, -scores), next(weights, scores))
