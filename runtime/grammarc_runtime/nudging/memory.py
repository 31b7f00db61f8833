"""How much nudging takes on at once, so that its memory stays in proportion to the model's own."""

from __future__ import annotations

from typing import NamedTuple

from torch import nn

from grammarc_runtime.nudging.weights import Slot

DELTAS_SHARE = 0.12
"""Of the weights' bytes, for the deltas of the examples that are being nudged. Decoding makes two more copies."""
BACKWARD_SHARE = 0.2
"""Of the weights' bytes, for what one backward pass keeps."""
LEAST_BYTES = 2**27
"""Each of the two may take this much whatever the model's size. A pass takes little longer for several examples than
for one, so less would cost much time to save little memory."""
KEPT_PER_OUTPUT = 2
"""A backward pass keeps about this many numbers for each that a layer writes."""
FLOAT_BYTES = 4


class Budget(NamedTuple):
    examples: int
    """That have deltas at one time."""
    tokens: int
    """In one backward pass. An example with more has a pass to itself."""


def budget_for(module: nn.Module, delta_size: int, batch_size: int) -> Budget:
    weights = sum(weight.nbytes for weight in module.parameters())
    slots = (Slot(layer, name) for layer in module.modules() for name, _ in layer.named_parameters(recurse=False))
    matrices = (it.shape for it in slots if len(it.shape) == 2 and not isinstance(it.layer, nn.Embedding))
    written = sum(rows for rows, _ in matrices)  # for each token
    examples = max(LEAST_BYTES, DELTAS_SHARE * weights) / (FLOAT_BYTES * max(1, delta_size))
    tokens = max(LEAST_BYTES, BACKWARD_SHARE * weights) / (FLOAT_BYTES * KEPT_PER_OUTPUT * max(1, written))
    return Budget(max(1, min(batch_size, int(examples))), int(tokens))
