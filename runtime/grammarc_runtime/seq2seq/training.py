"""Teacher-forced training of the reference LSTM. It uses Adam with a falling rate, where the paper used RMSProp."""

from __future__ import annotations

import math
import os
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn import functional

from grammarc import InputError, split
from grammarc_runtime import storage
from grammarc_runtime.backends.devices import usable_device
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.options import real_number, whole_number
from grammarc_runtime.seq2seq.config import BOUNDARY, KIND, UNKNOWN, Config
from grammarc_runtime.seq2seq.network import Seq2Seq
from grammarc_runtime.training.batches import length_batches
from grammarc_runtime.training.loop import Updater, fit

Encoded = tuple[list[int], list[int]]  # source ids, and target ids up to the closing boundary
_UNSCORED = -100  # the label that torch's cross-entropy skips
_MAX_NORM = 1.0  # the usual clipping for a loss per symbol
_HIDDEN_SHARE = 0.5  # how often a symbol seen once is read as the unknown one, so that the unknown id is trained too


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The sizes of the LSTM, and how it is trained. `rate` is Adam's highest. A bad value raises `InputError`."""

    units: int = 64
    layers: int = 1
    attention: bool = False
    epochs: int = 100
    batch_size: int = 32
    rate: float = 0.005
    dropout: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            whole_number(name, getattr(self, name), least=1)
        real_number("the learning rate", self.rate, "a positive number", lambda it: 0 < it < math.inf)
        real_number("dropout", self.dropout, "at least 0 and below 1", lambda it: 0 <= it < 1)
        real_number("the seed", self.seed, "at least 0 and below 2**63", lambda _: 0 <= self.seed < 2**63)


def train(
    pairs: Sequence[tuple[str, str]],
    folder: str | os.PathLike[str],
    settings: Settings,
    *,
    input_unit: str = "words",
    output_unit: str = "words",
    device: torch.device | str = "cpu",
    progress: Callable[[int, int, float], None] | None = None,
) -> float:
    """Train the reference LSTM on `pairs` of an input and a target text, and save it in `folder`.

    `input_unit` and `output_unit` say whether the symbols are "chars" or "words". Training runs on `device`, and after
    every step it calls `progress(steps done, steps in all, the epoch's loss so far)`.

    Returns the last epoch's loss per symbol. Raises `InputError` if there are no pairs, the folder or the device cannot
    be used, or training diverges.
    """
    if not pairs:
        raise InputError("there are no examples to train on")
    sources = [split(source, input_unit) for source, _ in pairs]
    targets = [split(target, output_unit) for _, target in pairs]
    counts = Counter(symbol for source in sources for symbol in source)
    config = Config(
        input_unit=input_unit,
        output_unit=output_unit,
        units=settings.units,
        layers=settings.layers,
        attention=settings.attention,
        source_symbols=sorted(counts),
        target_symbols=sorted({symbol for target in targets for symbol in target}),
    )
    device = usable_device(device)
    storage.prepare(folder)
    examples = [
        (config.source(source), [*(config.target_ids[symbol] for symbol in target), BOUNDARY])
        for source, target in zip(sources, targets, strict=True)
    ]
    hiding = torch.zeros(config.source_size)  # for each source id, the chance that it is read as UNKNOWN
    hiding[[config.source_ids[symbol] for symbol, count in counts.items() if count == 1]] = _HIDDEN_SHARE
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        net = config.network(settings.dropout).to(device)
        loss = _train_network(net, _TrainingSet(examples, settings), hiding, settings, progress)
    storage.save(folder, KIND, asdict(config), net)
    return loss


class _TrainingSet:
    """A batch has sources of one length, so the encoder never reads padding."""

    def __init__(self, examples: list[Encoded], settings: Settings) -> None:
        self._size, self._rng = settings.batch_size, random.Random(settings.seed)
        self._by_length = defaultdict(list)
        for example in examples:
            self._by_length[len(example[0])].append(example)
        self.batches_per_epoch = sum(math.ceil(len(group) / self._size) for group in self._by_length.values())
        self.symbols_per_batch = self._size * _symbols(examples) / len(examples)  # in a full batch, on average

    def batches(self) -> list[list[Encoded]]:
        batches = [
            [group[index] for index in batch]
            for group in self._by_length.values()
            for batch in length_batches([len(target) for _, target in group], self._size, self._rng)
        ]
        self._rng.shuffle(batches)
        return batches


def _train_network(
    net: Seq2Seq,
    data: _TrainingSet,
    hiding: Tensor,
    settings: Settings,
    progress: Callable[[int, int, float], None] | None,
) -> float:
    steps = settings.epochs * data.batches_per_epoch
    optimizer = torch.optim.Adam(
        net.parameters(), settings.rate, fused=net.output.weight.device.type in ("cpu", "cuda")
    )
    updater = Updater.for_steps(optimizer, steps, _MAX_NORM)
    total, symbols = 0.0, 0  # of the epoch so far

    def start_epoch() -> list[list[Encoded]]:
        nonlocal total, symbols
        total, symbols = 0.0, 0
        return data.batches()

    def loss_of(batch: list[Encoded]) -> Tensor:
        """Divided by a constant, so that a symbol weighs the same in a small batch as in a full one."""
        return _cross_entropy(net, batch, hiding) / data.symbols_per_batch

    def after_step(batch: list[Encoded], loss: float) -> None:
        nonlocal total, symbols
        total += loss * data.symbols_per_batch
        symbols += _symbols(batch)
        if progress is not None:
            progress(updater.steps, steps, total / symbols)

    fit(net, updater, start_epoch, loss_of, epochs=settings.epochs, after_step=after_step)
    return total / symbols


def _cross_entropy(net: Seq2Seq, batch: list[Encoded], hiding: Tensor) -> Tensor:
    """Summed over the batch's target symbols."""
    device = net.output.weight.device
    source = torch.tensor([source for source, _ in batch])
    source = source.masked_fill(torch.rand(source.shape) < hiding[source], UNKNOWN).to(device)
    prefix = pad_rows([[BOUNDARY, *target[:-1]] for _, target in batch], BOUNDARY, device)
    gold = pad_rows([target for _, target in batch], _UNSCORED, device)
    memory, state = net.encode(source)
    logits, _ = net.decode(memory, prefix, state)
    return functional.cross_entropy(logits.flatten(0, 1), gold.flatten(), reduction="sum")


def _symbols(examples: list[Encoded]) -> int:
    return sum(len(target) for _, target in examples)
