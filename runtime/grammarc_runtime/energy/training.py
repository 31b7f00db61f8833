"""Training a tagger: the epochs, and keeping the best of them."""

from __future__ import annotations

import copy
import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from grammarc_runtime.backends.devices import usable_device
from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.features import Features, LearnedFeatures
from grammarc_runtime.energy.scores import metric_for, score
from grammarc_runtime.energy.sentences import Sentences, TaggedSentence
from grammarc_runtime.energy.settings import Settings
from grammarc_runtime.energy.steps import Alternating, Labelled, Local, Tuning
from grammarc_runtime.energy.tagger import EnergyTagger, Parts
from grammarc_runtime.losses import SemanticLoss
from grammarc_runtime.training.batches import length_batches
from grammarc_runtime.training.loop import fit

if TYPE_CHECKING:
    from grammarc import Constraint


@dataclass(frozen=True)
class Epoch:
    """What `train` reports after each epoch."""

    number: int  # from 1 to `Settings.total_epochs`
    metric: str  # "accuracy" or "F1"
    score: float  # on the development sentences, in percent
    best: bool  # whether this is the epoch to keep, so far
    tagger: EnergyTagger  # as it is now


def train(
    examples: Iterable[TaggedSentence],
    dev: Iterable[TaggedSentence],
    settings: Settings | None = None,
    *,
    features: Features | None = None,
    spec: Constraint | None = None,
    device: str | torch.device = "cpu",
    on_epoch: Callable[[Epoch], None] | None = None,
) -> EnergyTagger:
    """Train a tagger on `examples`, and return it as it was after the epoch that scores best on `dev`.

    Args:
        examples, dev: Pairs of words and tags, or records with `input`, `target` and the spec's params.
        settings: The form of training and its sizes. The default is `Settings()`.
        features: What the tagger knows of a word. The default is learned embeddings. This object is not changed.
        spec: A constraint whose semantic loss becomes a term of the energy.
        device: Where training runs. The caller's random state is left as it was.
        on_epoch: Called with an `Epoch` after each one.

    Raises `InputError` for a malformed sentence, a spec that contradicts the tags, or if training diverges.
    """
    settings, device = settings or Settings(), usable_device(device)
    training, development = Sentences(examples, "training"), Sentences(dev, "development")
    if spec is not None:
        training.check_against(spec)
    features = LearnedFeatures() if features is None else copy.deepcopy(features)
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), torch.enable_grad():
        features.open(device)
        encoded = features.fit(training.words)
        torch.manual_seed(settings.seed)
        parts = Parts(sorted({tag for tags in training.tags for tag in tags}), features, settings.form, settings.units)
        tagger = EnergyTagger(parts, device)
        data = _TrainingSet(tagger, training, encoded, settings, spec)
        _train_stages(parts, settings, data, _BestEpoch(tagger, development, on_epoch))
    return tagger


def _train_stages(parts: Parts, settings: Settings, data: _TrainingSet, best: _BestEpoch) -> None:
    def run(kind: type[Local | Alternating | Tuning], epochs: int, after_epoch: Callable[[], None]) -> None:
        stage = kind(parts, settings, epochs * data.batches_per_epoch)
        fit(parts, stage.updater, data.batches, stage.loss, epochs=epochs, after_epoch=after_epoch)
        best.restore()

    def copy_f_and_score() -> None:
        parts.networks.test_time.load_state_dict(parts.networks.augmented.state_dict())
        best.score_epoch()

    if settings.form == "baseline":
        run(Alternating, settings.epochs, copy_f_and_score)
        run(Tuning, settings.total_epochs - settings.epochs, best.score_epoch)
    else:
        run(Local if settings.form == "blstm" else Alternating, settings.epochs, best.score_epoch)


class _TrainingSet:
    """The training sentences, batch by batch."""

    def __init__(
        self,
        tagger: EnergyTagger,
        sentences: Sentences,
        encoded: list[Tensor],
        settings: Settings,
        spec: Constraint | None,
    ) -> None:
        self.tagger, self.sentences, self.encoded, self.settings = tagger, sentences, encoded, settings
        self.non_empty = [index for index, words in enumerate(sentences.words) if words]
        self.batches_per_epoch = math.ceil(len(self.non_empty) / settings.batch_size)
        self.shuffle = random.Random(settings.seed)
        self.spec_loss = None if spec is None else SemanticLoss(spec, tagger.tags, reduction="none")

    def batches(self) -> Iterator[Labelled]:
        lengths = [len(self.encoded[index]) for index in self.non_empty]
        for group in length_batches(lengths, self.settings.batch_size, self.shuffle):
            indices = [self.non_empty[position] for position in group]
            batch = Batch.of([self.encoded[index] for index in indices], self.tagger.device)
            gold = self.tagger.one_hot([self.sentences.tags[index] for index in indices])
            yield Labelled(batch, gold, self._penalty(indices, batch))

    def _penalty(self, indices: list[int], batch: Batch) -> Callable[[Tensor], Tensor]:
        """A sentence whose own tags break the spec gets no spec term."""
        loss, records = self.spec_loss, self.sentences.records
        rows = [row for row, index in enumerate(indices) if index not in self.sentences.rejected]

        def penalty(logits: Tensor) -> Tensor:
            terms = logits.new_zeros(len(indices))
            if loss is not None and rows:
                terms[rows] = loss(logits[rows], [records[indices[row]] for row in rows], batch.lengths[rows])
            return self.settings.spec_weight * terms

        return penalty


class _BestEpoch:
    """Scores each epoch on the development sentences, and remembers the best one's weights."""

    def __init__(self, tagger: EnergyTagger, dev: Sentences, on_epoch: Callable[[Epoch], None] | None) -> None:
        self.tagger, self.on_epoch = tagger, on_epoch
        self.encoded, self.gold = tagger.parts.features.encode(dev.words), dev.tags
        self.metric = metric_for(tagger.tags)
        self.scores: list[float] = []
        self.best: dict[str, Tensor] = {}

    def score_epoch(self) -> None:
        value = score(self.metric, self.tagger.tag_encoded(self.encoded), self.gold)
        self.scores.append(value)
        if best := value == max(self.scores):
            self.best = {name: weight.detach().clone() for name, weight in self.tagger.parts.named_parameters()}
        if self.on_epoch:
            self.on_epoch(Epoch(len(self.scores), self.metric, value, best, self.tagger))

    def restore(self) -> None:
        self.tagger.parts.load_state_dict(self.best, strict=False)
