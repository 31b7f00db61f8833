"""From one pass's logits, which stay on their device, to the next tokens. Shapes: B rows, T positions, V tokens."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grammarc import Matcher
from grammarc_runtime.decoders.cursor import finite
from grammarc_runtime.decoders.row import Choice, Choose, Row
from grammarc_runtime.decoders.sampling import drawn, tempered

FIRST_TOKENS = 32
"""The best tokens of a row are tried one by one. Only after so many does the mask list all that it allows."""


class Choices:
    """`rows` has each row of `logits` [B, T, V], with the position of its first column."""

    def __init__(self, logits: Tensor, rows: Sequence[tuple[Row, int]]) -> None:
        self._scores, self._rows = finite(logits).log_softmax(-1), rows
        self._sampling = rows[0][0].example.request.sampling
        if self._sampling:
            count = logits.shape[1]
            chances = [[row.chances(first + column)[0] for column in range(count)] for row, first in rows]
            tokens = drawn(tempered(self._scores, self._sampling), self._scores.new_tensor(chances))
        else:
            tokens = self._scores.argmax(-1)
        self._tokens, self._own_scores = tokens.tolist(), self._scores.gather(-1, tokens[..., None])[..., 0].tolist()

    def of(self, row: int) -> Choose:
        return partial(self._choice, row)

    def _choice(self, index: int, column: int, mask: Matcher | None) -> Choice | None:
        if mask is None:
            return self._tokens[index][column], self._own_scores[index][column]
        scores, (row, first) = self._scores[index, column], self._rows[index]
        best = [] if self._sampling else scores.topk(min(FIRST_TOKENS, len(scores))).indices.tolist()
        token = next((token for token in best if mask.fork().advance(token)), None)
        if token is None:
            allowed = torch.from_numpy(allowed_tokens(mask, len(scores))).to(scores.device)
            if not len(allowed):
                return None
            place = scores[allowed].argmax()
            if self._sampling:
                chance = scores.new_tensor(row.chances(first + column)[1])
                place = drawn(tempered(scores[allowed], self._sampling), chance)
            token = int(allowed[place])
        return token, float(scores[token])


def allowed_tokens(matcher: Matcher, size: int, but: Sequence[int] = ()) -> NDArray[np.intp]:
    bitmask = np.empty(-(-size // 32), np.int32)
    matcher.fill(bitmask)
    allowed = np.unpackbits(bitmask.view(np.uint8), bitorder="little").view(np.bool_)
    allowed[list(but)] = False
    return allowed.nonzero()[0]
