"""The reference LSTM behind the model protocol, with cached decoding."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict

import torch
from torch import Tensor, nn

from grammarc import InputError, split
from grammarc_runtime import storage
from grammarc_runtime.backends.model import Model, pad_rows
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.seq2seq.config import BOUNDARY, KIND, Config
from grammarc_runtime.seq2seq.network import Memory, Seq2Seq, State

Cache = tuple[Memory, list[State]]


class LstmModel(Model):
    def __init__(self, net: Seq2Seq, config: Config) -> None:
        super().__init__(net)
        self._net = net
        self._config = config
        self._vocabulary = Vocabulary(["", *config.target_symbols], config.output_unit, bos=BOUNDARY, eos=BOUNDARY)

    def encode(self, text: str, unit: str) -> list[int]:
        """The model cuts its input as it did in training, whatever the spec counts in."""
        return self._config.source(split(text, self._config.input_unit))

    def vocabulary(self, unit: str) -> Vocabulary:
        if unit != self._config.output_unit:
            raise InputError(
                f"the model was trained to write {self._config.output_unit}, but the spec's %output is {unit}; "
                "train it with --spec, or change the spec"
            )
        return self._vocabulary

    def start(self, sources: Sequence[list[int]]) -> Cache:
        source = pad_rows(sources, BOUNDARY, self.device)
        lengths = torch.tensor([len(ids) for ids in sources], device=self.device)
        memory, state = self._net.encode(source, torch.arange(source.shape[1], device=self.device) < lengths[:, None])
        if self._net.attention is None:  # only the summary is read, so spare each step the copying of the rest
            memory = Memory(memory.states[:, :0], memory.present[:, :0], memory.summary)
        return memory, state

    def advance(self, state: Cache, tokens: Tensor) -> tuple[Tensor, Cache]:
        memory, before = state
        logits, after = self._net.decode(memory, tokens, before)
        return logits, (memory, after)

    def save(self, folder: str | os.PathLike[str]) -> None:
        storage.save(folder, KIND, asdict(self._config), self._net)

    def groups(self) -> dict[str, list[str]]:
        groups = {name: [f"{name}.*"] for name, _ in self._net.named_children()}
        return {**groups, "decoder_top": [f"decoder.layers.{self._config.layers - 1}.*"]}

    def batched_layers(self) -> list[nn.Module]:
        return [layer for layer in self._net.modules() if isinstance(layer, nn.Linear | nn.Embedding)]


def load(folder: str | os.PathLike[str], device: torch.device | str = "cpu") -> Model:
    """Return the model that `train` saved in `folder`, on `device`. Raises `InputError` if the folder holds none."""
    net = storage.load(folder, KIND, lambda saved: Config(**saved).network())
    return LstmModel(net.to(device), Config(**storage.config_of(folder)))
