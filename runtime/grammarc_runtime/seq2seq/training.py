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
from grammarc_runtime.seq2seq.config import BOUNDARY, KIND, UNKNOWN, Config
from grammarc_runtime.seq2seq.network import Seq2Seq
from grammarc_runtime.training.batches import length_batches, rate_schedule

Encoded = tuple[list[int], list[int]]  # source ids, and target ids up to the closing boundary
_UNSCORED = -100


@dataclass(frozen=True, kw_only=True)
class Settings:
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
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}")
        if not 0 < self.rate < math.inf:
            raise InputError(f"the learning rate must be a positive number, not {self.rate}")
        if not 0 <= self.dropout < 1:
            raise InputError(f"dropout must be at least 0 and below 1, not {self.dropout}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"the seed must be at least 0 and below 2**63, not {self.seed}")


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
    """Train on (input, target) texts, save the model in `folder`, and return the last epoch's loss per symbol.

    `progress(steps done, steps in all, the epoch's loss so far)` is called after every step.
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
    # Symbols seen once stand in for unknown ones half of the time, so that the unknown id is trained too.
    hiding = torch.tensor([0.0, 0.0, *(0.5 * (counts[symbol] == 1) for symbol in config.source_symbols)])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        net = config.network(settings.dropout).to(device)
        loss = _fit(net, examples, hiding, settings, progress)
    storage.save(folder, KIND, asdict(config), net)
    return loss


def _fit(
    net: Seq2Seq,
    examples: list[Encoded],
    hiding: Tensor,
    settings: Settings,
    progress: Callable[[int, int, float], None] | None,
) -> float:
    rng = random.Random(settings.seed)
    device = net.output.weight.device
    groups = defaultdict(list)  # a batch has sources of one length, so the encoder never reads padding
    for example in examples:
        groups[len(example[0])].append(example)
    steps = settings.epochs * sum(math.ceil(len(group) / settings.batch_size) for group in groups.values())
    typical_batch = settings.batch_size * sum(len(target) for _, target in examples) / len(examples)
    optimizer = torch.optim.Adam(net.parameters(), lr=settings.rate, fused=device.type in ("cpu", "cuda"))
    schedule = rate_schedule(optimizer, steps)
    done = 0
    for _ in range(settings.epochs):
        batches = [
            [group[index] for index in batch]
            for group in groups.values()
            for batch in length_batches([len(target) for _, target in group], settings.batch_size, rng)
        ]
        rng.shuffle(batches)
        total, symbols = 0.0, 0
        for batch in batches:
            source = torch.tensor([source for source, _ in batch])
            source = source.masked_fill(torch.rand(source.shape) < hiding[source], UNKNOWN).to(device)
            prefix = pad_rows([[BOUNDARY, *target[:-1]] for _, target in batch], BOUNDARY, device)
            gold = pad_rows([target for _, target in batch], _UNSCORED, device)
            memory, state = net.encode(source)
            logits, _ = net.decode(memory, prefix, state)
            loss = functional.cross_entropy(logits.flatten(0, 1), gold.flatten(), reduction="sum")
            total += loss.item()
            if not math.isfinite(total):
                raise InputError(f"training diverged at step {done + 1}; try a learning rate below {settings.rate}")
            (loss / typical_batch).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            done += 1
            symbols += sum(len(target) for _, target in batch)
            if progress is not None:
                progress(done, steps, total / symbols)
    return total / symbols
