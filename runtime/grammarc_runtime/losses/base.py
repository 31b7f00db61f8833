"""What the losses share: their arguments' checks, and the reduction over a batch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from grammarc import Constraint, InputError
from grammarc.per_record import Constraints, check_constraints, name_of
from grammarc_runtime.options import Record, as_inputs

Reduction = Literal["mean", "sum", "none"]


class ConstraintLoss(nn.Module):
    def __init__(self, constraint: Constraints, reduction: Reduction) -> None:
        super().__init__()
        check_constraints(constraint)
        if reduction not in get_args(Reduction):
            raise InputError(f"unknown reduction {reduction!r}; choose from {', '.join(get_args(Reduction))}")
        self.constraint = constraint
        self.reduction = reduction

    def extra_repr(self) -> str:
        return f"{name_of(self.constraint)}, reduction={self.reduction!r}"

    def _reduce(self, values: Tensor, like: Tensor) -> Tensor:
        """`values` [B], reduced, in the dtype and on the device of `like`. The mean of an empty batch is 0."""
        if self.reduction != "none":
            values = values.sum() / (max(len(values), 1) if self.reduction == "mean" else 1)
        return values.to(like.dtype).to(like.device)


def check_tensor(name: str, value: object, axes: str) -> None:
    """`axes` has a letter for each axis."""
    if not isinstance(value, Tensor) or not value.is_floating_point() or value.dim() != len(axes):
        found = f"{value.dtype} {list(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
        raise InputError(f"{name} must be a floating-point tensor [{', '.join(axes)}], not {found}")


def check_list(name: str, items: object, count: int) -> None:
    if not isinstance(items, list | tuple) or len(items) != count:
        found = len(items) if isinstance(items, list | tuple) else f"a {type(items).__name__}"
        raise InputError(f"{name} must be a list with an item for each of the {count} rows, not {found}")


def batch_inputs(inputs: Iterable[Record] | None, constraint: Constraints, count: int) -> list[Record]:
    """One text or record for each of `count` rows. A spec that reads no example needs none."""
    if inputs is None and not isinstance(constraint, Constraint):
        raise InputError("a constraint for each record needs inputs: a record for each row of the batch")
    if inputs is None and isinstance(constraint, Constraint) and not constraint.reads_input:
        return [""] * count
    if inputs is None:
        raise InputError("the spec reads `input`, so it needs inputs: a text or a record for each row of the batch")
    records = as_inputs(inputs)
    if len(records) != count:
        raise InputError(f"the batch has {count} rows, but there are {len(records)} inputs")
    return records


def widened(values: Tensor) -> Tensor:
    """`values` in at least float32."""
    return values.to(torch.promote_types(values.dtype, torch.float32))
