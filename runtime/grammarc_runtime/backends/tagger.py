"""Models that label every input word at once. Shapes: B rows, S words, T output positions."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from grammarc import Constraint
from grammarc_runtime.backends.model import Model
from grammarc_runtime.backends.vocabulary import Vocabulary


def warn_of_other_types(spec: Constraint, record: object, tags: Sequence[str]) -> None:
    """Warn if a tagger has entity types that the spec's default `types` lack, since those tags would be replaced."""
    known = spec.params["types"].default if "types" in spec.params else None
    if not isinstance(known, tuple) or (isinstance(record, Mapping) and record.get("types") is not None):
        return
    if others := [tag for tag in tags if tag.startswith("B-") and tag[2:] not in known]:
        found = f"{spec.name} knows the types {', '.join(map(str, known))}, so the model's {others[0]} is never valid"
        warnings.warn(f"{found}; give the model's own as the param `types`", stacklevel=2)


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
