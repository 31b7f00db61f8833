"""Word features from a frozen Hugging Face encoder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from grammarc import InputError
from grammarc_runtime.energy.batches import Sentence, by_length
from grammarc_runtime.energy.features import FrozenFeatures

_WINDOW = 512  # subwords; a longer sentence is read in pieces
_BATCH = 32  # windows read at once; every layer's states are held for each


class EncoderFeatures(FrozenFeatures):
    """A word is the mean of the encoder's hidden states, over its layers and the word's subwords.

    `name` is a hub name or a folder. A saved tagger holds this name, not the encoder's weights."""

    kind = "encoder"
    _encoder: _Encoder

    def __init__(self, name: str | Path) -> None:
        super().__init__(width=0)  # known after `fit`
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else str(name)

    def open(self, device: torch.device) -> None:
        self._encoder = _Encoder(self.name, device)
        if len(self.mean) not in (0, self._encoder.width):
            raise InputError(
                f"the tagger was trained on vectors of {len(self.mean)} numbers, "
                f"but the encoder {self.name!r} now gives {self._encoder.width}"
            )

    def vectors(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        return self._encoder.vectors(sentences)

    def config(self) -> dict[str, Any]:
        return {"name": self.name, "width": len(self.mean)}

    @classmethod
    def restore(cls, config: Mapping[str, Any]) -> Self:
        features = cls(config["name"])
        features.mean, features.scale = torch.zeros(config["width"]), torch.ones(config["width"])
        return features


class _Encoder:
    """Not a module, which keeps the encoder's weights out of the tagger's."""

    def __init__(self, name: str, device: torch.device) -> None:
        try:
            import transformers
        except ImportError:
            raise InputError(f"the encoder {name!r} needs transformers: pip install 'grammarc[hf]'") from None
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                name, add_prefix_space=True, split_special_tokens=True, trust_remote_code=False
            )
            model = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the encoder {name!r}: {error}") from error
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device).eval()
        positions = getattr(model.config, "max_position_embeddings", _WINDOW)
        self.window = min(_WINDOW, positions, self.tokenizer.model_max_length)
        self.width: int = model.config.hidden_size

    @torch.no_grad()
    def vectors(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        sums = [torch.zeros(len(sentence), self.width) for sentence in sentences]
        counts = [torch.zeros(len(sentence), 1) for sentence in sentences]
        if not any(sentences):
            return sums
        windows = self.tokenizer(
            # A tokenizer refuses lone surrogates, which JSON can carry.
            [[word.encode(errors="replace").decode() for word in sentence] for sentence in sentences],
            is_split_into_words=True,
            truncation=True,
            max_length=self.window,
            return_overflowing_tokens=True,
        )
        ids = windows["input_ids"]
        for group in by_length([len(window) for window in ids], _BATCH):
            for index, states in zip(group, self._states([ids[index] for index in group]), strict=True):
                sentence = windows["overflow_to_sample_mapping"][index]
                owners = torch.tensor([-1 if word is None else word for word in windows.word_ids(index)])
                inside = owners >= 0
                sums[sentence].index_add_(0, owners[inside], states[: len(owners)][inside])
                counts[sentence].index_add_(0, owners[inside], torch.ones(int(inside.sum()), 1))
        # A tokenizer may drop a whole word, such as a lone control character; its vector is zero.
        return [total / count.clamp(min=1) for total, count in zip(sums, counts, strict=True)]

    def _states(self, windows: list[list[int]]) -> Tensor:
        """[windows, subwords, width]"""
        width, padding = max(map(len, windows)), self.tokenizer.pad_token_id or 0
        ids = [window + [padding] * (width - len(window)) for window in windows]
        mask = [[1] * len(window) + [0] * (width - len(window)) for window in windows]
        layers = self.model(
            input_ids=torch.tensor(ids, device=self.model.device),
            attention_mask=torch.tensor(mask, device=self.model.device),
            output_hidden_states=True,
        ).hidden_states
        return torch.stack(layers).float().mean(0).cpu()
