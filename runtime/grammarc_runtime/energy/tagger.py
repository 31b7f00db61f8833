"""A trained tagger: a model for `enforce`, and an energy for `soft=`."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime import storage
from grammarc_runtime.backends.devices import usable_device
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.energy.batches import Batch, Sentence, by_length, words_of
from grammarc_runtime.energy.encoder import EncoderFeatures
from grammarc_runtime.energy.features import Features, LearnedFeatures
from grammarc_runtime.energy.networks import Energy, Form, InferenceNetworks
from grammarc_runtime.energy.search import descend, viterbi
from grammarc_runtime.energy.vectors import VectorFeatures

Inference = Literal["network", "viterbi", "gradient"]

KIND = "tagger"
_FEATURES: dict[str, type[Features]] = {kind.kind: kind for kind in (LearnedFeatures, VectorFeatures, EncoderFeatures)}
_BATCH = 64  # sentences tagged at once; twice training's, as no gradient is kept


class Parts(nn.Module):
    """All that is stored: the word features, the inference networks and the energy."""

    def __init__(self, tags: Sequence[str], features: Features, form: Form, units: int) -> None:
        super().__init__()
        check_choice("form", form, Form)
        self.tags, self.form, self.units = list(tags), form, units
        self.features = features
        self.networks = InferenceNetworks(form, features, units, len(tags))
        self.energy = None if form == "blstm" else Energy(features, units, len(tags))

    def config(self) -> dict[str, Any]:
        features = {"kind": self.features.kind, **self.features.config()}
        return {"tags": self.tags, "form": self.form, "units": self.units, "features": features}

    @classmethod
    def restore(cls, config: dict[str, Any]) -> Parts:
        kind, tags = config["features"]["kind"], config["tags"]
        if kind not in _FEATURES:
            raise InputError(f"its features are of an unknown kind, {kind!r}")
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise InputError("its tags are not a list of texts")
        return cls(tags, _FEATURES[kind].restore(config["features"]), config["form"], config["units"])


class EnergyTagger(Tagger):
    """Made by `train` or `load`. A sentence is a list of words, or text that is split at whitespace.

    As a model it is the test-time inference network; called with an input and an output, it is the energy."""

    def __init__(self, parts: Parts, device: torch.device) -> None:
        super().__init__(parts.networks.to(device).test_time, parts.tags)
        if parts.energy:
            parts.energy.to(device)
        self.parts = parts
        self._numbers = {tag: number for number, tag in enumerate(parts.tags)}
        self._recent: tuple[list[str], Tensor] | None = None

    def tag(self, sentences: Sequence[str | Sentence], inference: Inference = "network") -> list[list[str]]:
        """Return a tag for each word. They come from the inference network, or else from minimising the energy, exactly
        by "viterbi" or roughly by "gradient". Raises `InputError` for those two if the tagger has no energy."""
        check_choice("inference", inference, Inference)
        if isinstance(sentences, str):
            raise InputError("tag takes a list of sentences; for one, write tag([sentence])")
        return self.tag_encoded(self.parts.features.encode([words_of(sentence) for sentence in sentences]), inference)

    @torch.no_grad()
    def tag_encoded(self, encoded: Sequence[Tensor], inference: Inference = "network") -> list[list[str]]:
        tagged: list[list[str]] = [[] for _ in encoded]
        for group in by_length([len(sentence) for sentence in encoded], _BATCH):
            batch = Batch.of([encoded[index] for index in group], self.device)
            if inference == "network":
                numbers = self.module(batch).argmax(-1)
            else:
                numbers = (viterbi if inference == "viterbi" else descend)(self._energy()(batch))
            for index, row in zip(group, numbers.tolist(), strict=True):
                tagged[index] = [self.tags[number] for number in row[: len(encoded[index])]]
        return tagged

    @torch.no_grad()
    def __call__(self, input: str | Sentence, output: str | Sentence) -> float:
        """The energy of the tags `output`; lower is better. Infinite unless there is one known tag for each word."""
        energy, words, tags = self._energy(), words_of(input), words_of(output)
        if len(words) != len(tags) or not set(tags) <= self._numbers.keys():
            return math.inf
        if not words:
            return 0.0
        # Many outputs are scored for one input, and an encoder costs far more than the energy.
        recent = self._recent
        if recent is None or recent[0] != words:
            recent = self._recent = (words, self.parts.features.encode([words])[0])
        return float(energy(Batch.of([recent[1]], self.device)).energy(self.one_hot([tags])))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tagger to `folder`, for `load`. Raises `InputError` if the folder cannot take it."""
        storage.save(folder, KIND, self.parts.config(), self.parts)

    def one_hot(self, tags: Sequence[Sentence]) -> Tensor:
        """[B, T, L], zero at the padding."""
        rows = [torch.tensor([self._numbers[tag] for tag in row]) for row in tags]
        padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=len(self.tags))
        return nn.functional.one_hot(padded, len(self.tags) + 1)[..., :-1].float().to(self.device)

    def _energy(self) -> Energy:
        if self.parts.energy is None:
            raise InputError("this tagger is a plain BLSTM and has no energy; train one of another form")
        return self.parts.energy

    def encode(self, text: str, unit: str) -> Tensor:
        if unit != "words":
            raise InputError("this tagger reads words, but the spec says `%input chars`")
        return self.parts.features.encode([text.split()])[0]

    def tag_logits(self, sources: Sequence[Tensor]) -> Tensor:
        logits: Tensor = self.module(Batch.of(sources, self.device))
        return logits

    def groups(self) -> Mapping[str, Sequence[str]]:
        return {"encoder": ["blstm.*"], "output": ["head.*"]}

    def batched_layers(self) -> Sequence[nn.Module]:
        return [layer for layer in self.module.modules() if isinstance(layer, nn.Linear)]


def load(folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> EnergyTagger:
    """Return the tagger that was saved in `folder`, on `device`. Raises `InputError` if the folder holds none."""
    device, parts = usable_device(device), storage.load(folder, KIND, Parts.restore)
    parts.features.open(device)
    return EnergyTagger(parts, device)


def check_choice(name: str, value: str, choices: Any) -> None:
    """`choices` is a Literal type."""
    if value not in get_args(choices):
        raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
