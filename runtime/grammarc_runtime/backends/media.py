"""Adapters for Hugging Face's encoder-decoder models of speech and images. Shapes: B rows, T positions, V tokens.

Their encoders do most of the work, so each source is read once, and by default a nudge moves only the decoder.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from grammarc import InputError
from grammarc_runtime.backends.encoder_decoder import EncoderDecoder
from grammarc_runtime.backends.media_files import read_audio, read_image
from grammarc_runtime.request import Request

UNSTATED_SECONDS = 300
"""The longest clip for a model that states no limit. Its attention grows with the square of the length."""
_PROBE_SECONDS = (0.5, 0.75)
_PROBE_PIXELS = (32, 32, 3)


@dataclass
class _Source:
    values: Any  # samples, or an image
    language: int | None = None  # its token, as given or as first detected


class _Media(EncoderDecoder):
    nudges_start = False

    def __init__(self, model: Any, tokenizer: Any, preprocessor: Any) -> None:
        super().__init__(model, tokenizer)
        self._preprocessor = preprocessor

    def groups(self) -> Mapping[str, Sequence[str]]:
        return {**super().groups(), "encoder": ["encoder.*", "*.encoder.*"]}

    def _on_device(self, features: Any) -> Mapping[str, Tensor]:
        return dict(features.to(self.device, self._net.dtype))

    def _whole_inputs(self, source: Any) -> tuple[Mapping[str, Any], Tensor]:
        state = self.start([source])
        return self._decoder_inputs(state), state.openings


class Images(_Media):
    input_field = "image"

    def encode_request(self, request: Request) -> _Source:
        return self._source(read_image(request.record))

    def probe_sources(self) -> Sequence[_Source]:
        noise = np.random.default_rng(0).integers(256, size=_PROBE_PIXELS, dtype=np.uint8)
        return [self._source(read_image({"image": noise}))]

    def _source(self, image: Any) -> _Source:
        """Resized at once, as a photograph may be far larger than what the model sees."""
        return _Source(self._preprocessor(image, return_tensors="pt"))

    def _encoder_inputs(self, sources: Sequence[_Source]) -> Mapping[str, Tensor]:
        first = sources[0].values
        return self._on_device(type(first)({name: torch.cat([one.values[name] for one in sources]) for name in first}))


class Speech(_Media):
    input_field = "audio"
    _padding = "longest"

    def encode_request(self, request: Request) -> _Source:
        seconds = getattr(self._preprocessor, "chunk_length", UNSTATED_SECONDS)
        return _Source(read_audio(request.record, self._preprocessor.sampling_rate, seconds), self._language(request))

    def _language(self, request: Request) -> int | None:
        return None

    def probe_sources(self) -> Sequence[_Source]:
        counts = [math.ceil(seconds * self._preprocessor.sampling_rate) for seconds in _PROBE_SECONDS]
        return [_Source(np.random.default_rng(0).uniform(-0.5, 0.5, count).astype(np.float32)) for count in counts]

    def _encoder_inputs(self, sources: Sequence[_Source]) -> Mapping[str, Tensor]:
        options = {"sampling_rate": self._preprocessor.sampling_rate, "padding": self._padding}
        options["return_attention_mask"] = self._padding == "longest"
        return self._on_device(self._preprocessor([one.values for one in sources], return_tensors="pt", **options))


class Whisper(Speech):
    """Its clips are padded to one length. Its opening names a language and a task, and some tokens are suppressed."""

    _padding = "max_length"

    def __init__(self, model: Any, tokenizer: Any, preprocessor: Any) -> None:
        super().__init__(model, tokenizer, preprocessor)
        settings = self._settings = model.generation_config
        self._languages: Mapping[str, int] = getattr(settings, "lang_to_id", {})
        if self._languages:  # the second token is replaced for each clip
            task = getattr(settings, "task", None) or "transcribe"
            self._opening += [min(self._languages.values()), settings.task_to_id[task]]
        if hasattr(settings, "no_timestamps_token_id"):
            self._opening.append(settings.no_timestamps_token_id)

    def probe_sources(self) -> Sequence[_Source]:
        return [_Source(super().probe_sources()[0].values, min(self._languages.values(), default=None))]

    def _language(self, request: Request) -> int | None:
        name = request.record.get("language") or getattr(self._settings, "language", None)
        if not (name and self._languages):
            return None
        code = str(name).strip("<|> ").lower().partition("-")[0]
        if (token := self._languages.get(f"<|{TO_LANGUAGE_CODE.get(code, code)}|>")) is None:
            raise InputError(f"the model knows no language {name!r:.40}; give a name or a code, such as 'en'")
        return token

    def _openings(self, sources: Sequence[_Source], encoder_output: Any) -> Tensor:
        openings = super()._openings(sources, encoder_output)
        if self._languages:
            self._detect_languages(sources, encoder_output)
            openings[:, 1] = openings.new_tensor([source.language for source in sources])
        return openings

    def _detect_languages(self, sources: Sequence[_Source], encoder_output: Any) -> None:
        """Once for each source, so that no nudge changes it."""
        if any(source.language is None for source in sources):
            heard = self._net.detect_language(encoder_outputs=encoder_output).tolist()
            for source, language in zip(sources, heard, strict=True):
                source.language = source.language or language

    def _suppressed(self, logits: Tensor, at_start: bool) -> Tensor:
        barred = logits.new_zeros(logits.shape[1:])
        barred[:, self._settings.suppress_tokens or []] = -torch.inf
        if at_start:
            barred[0, self._settings.begin_suppress_tokens or []] = -torch.inf
        return logits + barred
