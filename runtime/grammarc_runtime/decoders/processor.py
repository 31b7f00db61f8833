"""The mask, as a logits processor for Hugging Face's `generate`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from grammarc import InputError, Matcher
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.capabilities import StepsTokens
from grammarc_runtime.decoders.bitmasks import allowed_by
from grammarc_runtime.options import as_inputs, whole_number

_LEAST_SCORE = torch.finfo(torch.float16).min


class _Node:
    """Where some generated tokens lead. `matcher` is None once the output has ended, or has gone wrong."""

    def __init__(self, matcher: Matcher | None, forced: int | None = None) -> None:
        self.matcher = matcher
        self.forced = forced  # how many tokens have come, if all were forced
        self.children: dict[int, _Node] = {}


class MaskProcessor:
    """A logits processor for Hugging Face's `generate`, which bars the tokens that lead to no valid output.

    Args:
        model: The model that generates, from `from_pretrained` or `from_transformers`.
        constraint: A compiled spec, or a function from a record to one.
        inputs: What the spec reads: a text or a record for each prompt in the batch.
        max_length: The tokens within which an output must be finished. Give `generate` as many `max_new_tokens`.
        whitespace: Under a schema, the longest run of whitespace to allow.

    Raises `InputError` if no valid output fits in `max_length`. A processor serves one call of `generate` at a time.
    It keeps every prefix of that call, so beams may be reordered and drafts taken back.
    """

    def __init__(
        self,
        model: StepsTokens,
        constraint: Constraints,
        inputs: Iterable[str | Mapping[str, Any]],
        max_length: int = 256,
        *,
        whitespace: int | None = None,
    ) -> None:
        self._max_length, self._whitespace = whole_number("max_length", max_length, least=1), whitespace
        check_constraints(constraint)
        self._languages = [constraint_for(constraint, record).bind_example(record) for record in as_inputs(inputs)]
        units = {language.constraint.output_unit for language in self._languages}
        if len(units) > 1:
            raise InputError("the specs of one batch must have the same %output")
        self._vocabulary = model.vocabulary(min(units, default=getattr(constraint, "output_unit", "chars")))
        if self._languages:
            self._vocabulary = self._vocabulary.for_spec(self._languages[0].constraint)
        self._forced_last = int(model.forces_stop)
        self._starts = [self._start(index, 0) for index in range(len(self._languages))]
        self._roots: list[_Node] = []
        self._prompt = torch.empty(0, 0)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """`input_ids` is [B, T] and `scores` is [B, V]; each input owns an equal, consecutive share of the rows."""
        if not self._starts or len(input_ids) % len(self._starts):
            raise InputError(f"generate has {len(input_ids)} rows, but the processor has {len(self._starts)} inputs")
        nodes = self._nodes(input_ids)
        if nodes is None:
            self._prompt, self._roots = input_ids.clone(), [_Node(start, forced=0) for start in self._starts]
            nodes = [self._roots[row * len(self._roots) // len(input_ids)] for row in range(len(input_ids))]
        allowed = allowed_by([[node.matcher] if node.matcher else [] for node in nodes], self._vocabulary, scores)
        masked = scores.where(allowed, -torch.inf)
        for row in (masked.amax(1) == -torch.inf).nonzero()[:, 0].tolist():
            masked[row] = self._overruled(scores[row], allowed[row])
        return masked

    def _start(self, index: int, forced_first: int) -> Matcher:
        """Forced tokens count towards `max_length`, as they do for `generate`, unless nothing would fit then."""
        language, room = self._languages[index], self._max_length - forced_first - self._forced_last
        try:
            return self._vocabulary.matcher(language, max(room, 0), self._whitespace)
        except InputError:
            return self._vocabulary.matcher(language, self._max_length, self._whitespace)

    def _nodes(self, input_ids: Tensor) -> list[_Node] | None:
        """Each row's node; None if a row is not one token past a prefix of this call, so that another has begun."""
        width = self._prompt.shape[1]
        if input_ids.shape[1] <= width or not torch.equal(input_ids[:, :width], self._prompt.to(input_ids)):
            return None
        nodes = []
        for row, (*earlier, token) in enumerate(input_ids[:, width:].tolist()):
            index = row * len(self._roots) // len(input_ids)
            node = self._roots[index]
            for known in earlier:
                if known not in node.children:
                    return None
                node = node.children[known]
            if token not in node.children:
                node.children[token] = self._child(index, node, token)
            nodes.append(node.children[token])
        return nodes

    def _child(self, index: int, node: _Node, token: int) -> _Node:
        if node.matcher is None or token in self._vocabulary.stops:
            return _Node(None)
        if self._is_special(token):
            forced = None if node.forced is None else node.forced + 1
            return _Node(node.matcher if forced is None else self._start(index, forced), forced)
        matcher = node.matcher.fork()
        return _Node(matcher if matcher.advance(token) else None)

    def _is_special(self, token: int) -> bool:
        return token >= len(self._vocabulary.pieces) or not self._vocabulary.pieces[token]

    def _overruled(self, scores: Tensor, allowed: Tensor) -> Tensor:
        """Scores for a row in which other processors bar all that the spec allows. The spec wins, unless they force a
        special token."""
        possible = (scores > -torch.inf).nonzero()[:, 0]
        if len(possible) == 1 and self._is_special(int(possible)):
            return scores
        return torch.full_like(scores, -torch.inf).masked_fill(allowed, _LEAST_SCORE)
