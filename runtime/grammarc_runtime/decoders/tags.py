"""A tagger's likeliest valid output. Its positions are independent, so this is exact and needs no beam."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from grammarc import EmptyLanguageError, LimitError
from grammarc_runtime.decoders.cursor import finite
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, Output


def likeliest_tags(runner: Runner, examples: Sequence[Example], tags: Sequence[str]) -> list[Output | None]:
    """None where no valid output has one of `tags` for each word, or the spec is too large to search exactly."""
    lengths = [runner.room(example) for example in examples]
    reads = torch.zeros(len(examples), 1 + max(lengths), dtype=torch.long, device=runner.device)
    scores = finite(runner.open(examples).advance(reads)).log_softmax(-1)[..., : len(tags)].cpu().numpy()
    outputs: list[Output | None] = []
    for example, length, rows in zip(examples, lengths, scores, strict=True):
        try:
            best = example.request.language.lattice(tags, length).best(rows[:length])
            outputs.append(runner.output([*best, *runner.vocabulary.stops], "mask"))
        except (EmptyLanguageError, LimitError):
            outputs.append(None)
    return outputs
