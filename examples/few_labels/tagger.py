"""A small tagger over frozen vectors, and its training."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from examples.few_labels.corpora import Sentence
from grammarc_runtime.training.loop import Updater, fit

LABELLED_BATCH, UNLABELLED_BATCH = 16, 32
INPUT_DROPOUT = 0.5  # a student that sees less than its teacher did must learn more than the teacher knew
IGNORED = -100  # the label that torch's cross-entropy skips


class Tagger(nn.Module):
    """Scores each word's tags from the vectors of the word and its two neighbours."""

    def __init__(self, width: int, tags: int, hidden: int = 64) -> None:
        super().__init__()
        self.word = nn.Sequential(nn.Dropout(INPUT_DROPOUT), nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(0.3))
        self.window = nn.Conv1d(hidden, tags, kernel_size=3, padding=1)

    def forward(self, batch: Sequence[Sentence]) -> Tensor:
        """Logits [B, T, tags], right-padded."""
        hidden = self.word(torch.cat([sentence.vectors for sentence in batch]))
        padded = pad_sequence(list(hidden.split(lengths(batch))), batch_first=True)
        return self.window(padded.transpose(1, 2)).transpose(1, 2)


def lengths(batch: Sequence[Sentence]) -> list[int]:
    return [len(sentence.vectors) for sentence in batch]


def train(
    labelled: list[Sentence],
    tags: list[str],
    steps: int,
    seed: int,
    self_labelled: Sequence[Sentence] = (),
    penalty: Callable[[Tagger], Tensor] | None = None,
) -> Tagger:
    """Cross-entropy on a batch of both kinds of sentence. `penalty` is added, and weighs more as the steps go by."""
    torch.manual_seed(seed)
    net, order = Tagger(labelled[0].vectors.shape[1], len(tags)), random.Random(seed)
    optimiser = torch.optim.AdamW(net.parameters(), lr=2e-3, weight_decay=0.1)

    def loss_at(step: int) -> Tensor:
        batch = order.choices(labelled, k=LABELLED_BATCH)
        batch += order.choices(self_labelled, k=UNLABELLED_BATCH) if self_labelled else []
        gold = [torch.tensor([tags.index(tag) for tag in sentence.tags]) for sentence in batch]
        loss = nn.functional.cross_entropy(net(batch).transpose(1, 2), pad_sequence(gold, True, IGNORED))
        return loss + step / steps * penalty(net) if penalty else loss

    fit(
        net,
        Updater(optimiser, torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)),
        lambda: range(steps),
        loss_at,
    )
    return net
