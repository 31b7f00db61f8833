"""Models that label every input word at once. Shapes: B rows, S words, T output positions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from grammarc import Constraint
from grammarc_runtime.backends.model import Model
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.options import Record


def with_own_types(spec: Constraint, record: Record, tags: Sequence[str]) -> Record:
    """The record, with a tagger's entity types added to the spec's default `types`, which would have them replaced."""
    known = spec.params["types"].default if "types" in spec.params else None
    fields = {"input": record} if isinstance(record, str) else record
    if not (isinstance(known, tuple) and isinstance(fields, Mapping)) or fields.get("types") is not None:
        return record
    types = dict.fromkeys([*known, *(tag[2:] for tag in tags if tag.startswith(("B-", "I-", "L-", "U-")))])
    return {**fields, "types": list(types)} if len(types) > len(known) else record


class Tagger(Model):
    """Subclass this for a model with one row of logits for each input word; write `encode` and `tag_logits`.

    `module` holds the weights, and `tags` names the columns of the logits.
    To the decoders it is a model that ignores what it has written, and ends exactly after the last word.
    """

    def __init__(self, module: nn.Module, tags: Sequence[str]) -> None:
        super().__init__(module)
        self.tags = list(tags)

    @abstractmethod
    def tag_logits(self, sources: Sequence[Any]) -> Tensor:
        """Logits [B, S, len(tags)], right-padded with anything."""

    def completed(self, record: Record, constraint: Constraint) -> Record:
        return with_own_types(constraint, record, self.tags)

    def length(self, source: Any) -> int:
        """The number of words in a source."""
        return len(source)

    def vocabulary(self, unit: str) -> Vocabulary:
        return Vocabulary([*self.tags, ""], unit, bos=len(self.tags), eos=len(self.tags))

    def room(self, source: Any, max_length: int) -> int:
        return self.length(source)

    def start(self, sources: Sequence[Any]) -> tuple[Tensor, int]:
        lengths = [self.length(source) for source in sources]
        if max(lengths):
            logits = self.tag_logits(sources).float()
        else:
            logits = torch.zeros(len(sources), 0, len(self.tags), device=self.device)
        logits = nn.functional.pad(logits, (0, 1, 0, 1), value=-torch.inf)
        only_end = torch.full_like(logits[0, 0], -torch.inf)
        only_end[-1] = 0
        ended = torch.arange(logits.shape[1]) >= torch.tensor(lengths)[:, None]
        return torch.where(ended[..., None].to(logits.device), only_end, logits), 0

    def advance(self, state: tuple[Tensor, int], tokens: Tensor) -> tuple[Tensor, tuple[Tensor, int]]:
        logits, position = state
        end = position + tokens.shape[1]
        positions = torch.arange(position, end, device=logits.device).clamp(max=logits.shape[1] - 1)
        return logits[:, positions], (logits, end)

    def _output_layers(self) -> list[str]:
        layers = self.module.named_modules()
        return [name for name, layer in layers if getattr(layer, "out_features", None) == len(self.tags)]
