"""The adapter for Hugging Face's encoder-decoder models. Shapes: B rows, S source positions, T output positions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from grammarc import InputError
from grammarc_runtime.backends import caches
from grammarc_runtime.backends.huggingface import Transformer, stated_positions

_PROBE_LENGTHS = (4, 7)


@dataclass
class _Encoded:
    output: Any  # the encoder's, in the class that the model expects, with states [B, S, D]
    mask: Tensor | None  # [B, S]
    openings: Tensor  # [B, tokens that the decoder is given before it writes]
    owners: Tensor  # [B]: which source each row reads
    cache: Any = None


class EncoderDecoder(Transformer):
    """Reads text. For another kind of source, override `encode_request`, `_encoder_inputs` and `probe_sources`."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        settings, config = model.generation_config, model.config
        first = [settings.decoder_start_token_id, getattr(config, "decoder_start_token_id", None)]
        first += [settings.bos_token_id, tokenizer.pad_token_id]
        self._opening = [token for token in first if token is not None][:1]
        if not self._opening:
            raise InputError("the model names no token to start decoding from (decoder_start_token_id)")
        if settings.forced_bos_token_id is not None:
            self._opening.append(settings.forced_bos_token_id)
        encoder, decoder = getattr(config, "encoder", config), getattr(config, "decoder", config)
        self._source_positions = stated_positions(encoder, "max_encoder_position_embeddings")
        self._positions = stated_positions(decoder, "max_decoder_position_embeddings", "max_target_positions")

    def probe_sources(self) -> Sequence[Any]:
        return [self.probe_tokens(length) for length in _PROBE_LENGTHS]

    def encode(self, text: str, unit: str) -> list[int]:
        return self._tokenize(text, self._source_positions, special=True)

    def room(self, source: Any, max_length: int) -> int:
        return max_length if self._positions is None else min(max_length, self._positions - len(self._opening))

    def logits(self, sources: Sequence[Any], prefix: Tensor) -> Tensor:
        rows = []
        for source, row in zip(sources, prefix, strict=True):
            arguments, openings = self._whole_inputs(source)
            tokens = torch.cat([openings, row[None, 1:]], dim=1)
            rows.append(self._net(**arguments, decoder_input_ids=tokens, use_cache=False).logits[:, -len(row) :])
        return self._suppressed(torch.cat(rows), at_start=True)

    def _whole_inputs(self, source: Any) -> tuple[Mapping[str, Any], Tensor]:
        """The arguments of a pass through the encoder too, where PEFT puts its prompts; and the opening tokens."""
        return self._encoder_inputs([source]), torch.tensor([self._opening], device=self.device)

    def start(self, sources: Sequence[Any]) -> _Encoded:
        inputs = self._encoder_inputs(sources)
        output = self._net.get_encoder()(**inputs, return_dict=True)
        output = type(output)(last_hidden_state=output.last_hidden_state)
        owners = torch.arange(len(sources), device=self.device)
        return _Encoded(output, inputs.get("attention_mask"), self._openings(sources, output), owners)

    def _encoder_inputs(self, sources: Sequence[Any]) -> Mapping[str, Tensor]:
        tokens, mask = self._padded(sources)
        return {"input_ids": tokens, "attention_mask": mask}

    def _openings(self, sources: Sequence[Any], encoder_output: Any) -> Tensor:
        return torch.tensor([self._opening] * len(sources), device=self.device)

    def advance(self, state: _Encoded, tokens: Tensor) -> tuple[Tensor, _Encoded]:
        count, at_start = tokens.shape[1], state.cache is None
        if at_start:
            tokens = torch.cat([state.openings, tokens[:, 1:]], dim=1)
        logits, cache = self._forward(state.cache, **self._decoder_inputs(state), decoder_input_ids=tokens)
        return self._suppressed(logits[:, -count:], at_start), replace(state, cache=cache)

    def _decoder_inputs(self, state: _Encoded) -> dict[str, Any]:
        return {"encoder_outputs": state.output} | ({} if state.mask is None else {"attention_mask": state.mask})

    def _suppressed(self, logits: Tensor, at_start: bool) -> Tensor:
        """`logits` [B, T, V], without the tokens that the model is never to write."""
        return logits

    def take_back(self, state: _Encoded, counts: Sequence[int]) -> _Encoded:
        state.cache.self_attention_cache.crop(-counts[0])
        return state

    def select(self, state: _Encoded, rows: Tensor) -> _Encoded:
        owners = state.owners[rows]
        if torch.equal(owners, state.owners):  # beams trade places, but each row reads the source that it did
            cache = caches.fork(state.cache)
            if cache is not None:
                cache.self_attention_cache.reorder_cache(rows)
            return replace(state, cache=cache)
        output = type(state.output)(last_hidden_state=state.output.last_hidden_state[rows])
        mask = None if state.mask is None else state.mask[rows]
        return _Encoded(output, mask, state.openings[rows], owners, caches.selected(state.cache, rows))
