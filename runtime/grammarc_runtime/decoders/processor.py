"""The mask, as a logits processor for Hugging Face's `generate`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from grammarc import Constraint, InputError
from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.mask import Mask, MaskState
from grammarc_runtime.options import as_inputs, whole_number


class MaskProcessor:
    """Bars the tokens after which no valid output can be finished within `max_length` tokens.

    `inputs` are what the spec reads, one for each prompt in the batch. Give `generate` a `max_new_tokens` of at least
    `max_length`. It serves greedy, beam and sampled decoding, and one `generate` call at a time.
    """

    def __init__(
        self, model: Model, constraint: Constraint, inputs: Iterable[str | Mapping[str, Any]], max_length: int = 256
    ) -> None:
        self._vocabulary = model.vocabulary(constraint.output_unit)
        room = whole_number("max_length", max_length, least=1)
        self._masks = [Mask(constraint.bind_example(record), self._vocabulary, room) for record in as_inputs(inputs)]
        self._prompt = torch.empty(0, 0)
        self._width = -1
        self._states: dict[tuple[int, tuple[int, ...]], MaskState | None] = {}

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """`input_ids` is [B, T] and `scores` is [B, V]; each input owns an equal, consecutive share of the rows."""
        if not self._masks or len(input_ids) % len(self._masks):
            raise InputError(f"generate has {len(input_ids)} rows, but the processor has {len(self._masks)} inputs")
        goes_on = input_ids.shape[1] == self._width + 1
        if not (goes_on and torch.equal(input_ids[:, : self._prompt.shape[1]], self._prompt)):
            self._prompt = input_ids.clone()
        self._width = input_ids.shape[1]
        earlier, self._states = self._states, {}
        allowed = torch.zeros_like(scores, dtype=torch.bool)
        for row, tokens in enumerate(input_ids[:, self._prompt.shape[1] :].tolist()):
            index = row * len(self._masks) // len(input_ids)
            mask = self._masks[index]
            state = self._after(mask, earlier[index, tuple(tokens[:-1])], tokens[-1]) if tokens else mask.start
            self._states[index, tuple(tokens)] = state
            possible = scores[row].isfinite().nonzero()[:, 0]
            if len(possible) == 1 and not self._vocabulary.pieces[int(possible)]:  # a forced first or last token
                allowed[row, possible] = True
            else:
                allowed[row, list(self._vocabulary.stops) if state is None else mask.allowed(state)] = True
        floor = torch.finfo(torch.float16).min  # the spec outranks processors that bar all that it allows
        hopeless = ~(allowed & scores.isfinite()).any(1, keepdim=True)
        return scores.masked_fill(hopeless, floor).masked_fill(~allowed, -torch.inf)

    def _after(self, mask: Mask, state: MaskState | None, token: int) -> MaskState | None:
        if state is None or token in self._vocabulary.stops:
            return None
        return mask.step(state, token) if self._vocabulary.pieces[token] else state
