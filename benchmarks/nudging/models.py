"""Small models of five architectures. Each is trained on its first use, in about a minute, and kept under runs/."""

from __future__ import annotations

import random
from typing import NamedTuple

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

import grammarc
import grammarc_runtime as rt
from benchmarks.nudging.tasks import TASKS, Pair
from examples.common.task import RUNS
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.seq2seq import Settings, train
from grammarc_runtime.training.batches import length_batches

SYMBOLS = ["<pad>", "<s>", "</s>", *"abczfghxysr!"]
PAIRS, EPOCHS, BATCH, RATE = 2_000, 160, 32, 0.01


class Gru(nn.Module):
    """As a user would write it, for `from_module`: it has no cache, and is nudged one example at a time."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.embedding, self.head = nn.Embedding(len(SYMBOLS), width), nn.Linear(width, len(SYMBOLS))
        self.encoder, self.decoder = nn.GRU(width, width, batch_first=True), nn.GRU(width, width, batch_first=True)

    def forward(self, source: Tensor, prefix: Tensor) -> Tensor:
        last = self.encoder(self.embedding(source))[0][torch.arange(len(source)), (source != 0).sum(1) - 1]
        return self.head(self.decoder(self.embedding(prefix), last[None])[0])


class AttentiveGru(Gru):
    """Its output also reads the source, through dot-product attention."""

    def __init__(self, width: int = 32) -> None:
        super().__init__(width)
        self.merge = nn.Linear(2 * width, width)

    def forward(self, source: Tensor, prefix: Tensor) -> Tensor:
        states = self.encoder(self.embedding(source))[0]
        last = states[torch.arange(len(source)), (source != 0).sum(1) - 1]
        hidden = self.decoder(self.embedding(prefix), last[None])[0]
        weights = (hidden @ states.mT).masked_fill(source[:, None] == 0, -torch.inf).softmax(-1)
        return self.head(self.merge(torch.cat([hidden, weights @ states], -1)).tanh())


class RemindedGru(Gru):
    """Its decoder reads the encoder's last state again at every step."""

    def __init__(self, width: int = 32) -> None:
        super().__init__(width)
        self.decoder = nn.GRU(2 * width, width, batch_first=True)

    def forward(self, source: Tensor, prefix: Tensor) -> Tensor:
        last = self.encoder(self.embedding(source))[0][torch.arange(len(source)), (source != 0).sum(1) - 1]
        words = self.embedding(prefix)
        return self.head(self.decoder(torch.cat([words, last[:, None].expand_as(words)], -1), last[None])[0])


_MODULES = {"GRU with a reminder": RemindedGru, "GRU": Gru, "GRU with attention": AttentiveGru}
_LSTMS = {"LSTM": {"units": 32}, "two LSTM layers": {"units": 32, "layers": 2}}


class Small(NamedTuple):
    task: str
    architecture: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.task}, {self.architecture}"

    def load(self) -> rt.Model:
        task, folder = TASKS[self.task], RUNS / "nudging" / f"{self.task}-{self.architecture}-{self.seed}"
        pairs, weights = task.pairs(task.trained, PAIRS, self.seed), folder / "model.safetensors"
        if self.architecture in _LSTMS:
            if not weights.exists():
                settings = Settings(epochs=EPOCHS, rate=RATE, seed=self.seed, **_LSTMS[self.architecture])
                train(pairs, folder, settings, input_unit=task.spec.input_unit, output_unit="chars")
            return rt.from_pretrained(folder)
        torch.manual_seed(self.seed)
        net = _MODULES[self.architecture]()
        if not weights.exists():
            _fit(net, pairs, task.spec.input_unit, random.Random(self.seed))
            folder.mkdir(parents=True, exist_ok=True)
            save_model(net, str(weights))
        load_model(net, weights)
        return rt.from_module(net, SYMBOLS, SYMBOLS)


def _fit(net: nn.Module, pairs: list[Pair], unit: str, rng: random.Random) -> None:
    sources = [list(map(SYMBOLS.index, grammarc.split(source, unit))) for source, _ in pairs]
    targets = [[1, *map(SYMBOLS.index, target), 2] for _, target in pairs]
    batches = [it for _ in range(EPOCHS // 2) for it in length_batches(list(map(len, targets)), BATCH, rng)]
    optimizer = torch.optim.Adam(net.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=len(batches))
    for batch in batches:
        source, target = (pad_rows([side[index] for index in batch], 0, "cpu") for side in (sources, targets))
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(source, target[:, :-1]).mT, target[:, 1:], ignore_index=0).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimizer.step()
        schedule.step()


MODELS = {
    "dev": [
        Small("azbz", "LSTM", 1),
        Small("azbz", "GRU", 2),
        Small("reversal", "LSTM", 3),
        Small("reversal", "GRU", 4),
        Small("parsing", "LSTM", 5),
        Small("parsing", "GRU with attention", 6),
        Small("azbz", "GRU with a reminder", 7),
        Small("azbz", "GRU with a reminder", 8),
        Small("azbz", "GRU", 9),
        Small("azbz", "GRU with attention", 10),
    ],
    "test": [
        Small("azbz", "GRU with a reminder", 11),
        Small("azbz", "two LSTM layers", 12),
        Small("azbz", "GRU with attention", 13),
        Small("reversal", "two LSTM layers", 14),
        Small("reversal", "GRU with attention", 15),
        Small("parsing", "GRU with a reminder", 16),
        Small("parsing", "LSTM", 17),
    ],
}
"""`auto`'s rule was chosen on the first, and is judged on the second."""
