"""Adapters for Hugging Face encoder-decoder and decoder-only models, with cached decoding."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput
from transformers.pytorch_utils import Conv1D

from grammarc import InputError
from grammarc_runtime.backends.chat_template import ChatTemplate
from grammarc_runtime.backends.model import Model, pad_rows
from grammarc_runtime.backends.subwords import Subwords, check_encodable, read_pieces
from grammarc_runtime.request import Request


def _fork(value: Any) -> Any:
    """A copy of a key-value cache that shares its tensors, which decoding replaces and never writes into."""
    if isinstance(value, list):
        return [_fork(item) for item in value]
    if isinstance(value, dict):
        return {key: _fork(item) for key, item in value.items()}
    if hasattr(value, "reorder_cache") and not isinstance(value, type):
        value = copy.copy(value)
        vars(value).update(_fork(vars(value)))
    return value


class _Transformer(Model):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model)
        self._net = model
        self._tokenizer = tokenizer
        core = next((part for part in model.modules() if isinstance(part, PreTrainedModel)), model)  # under PEFT
        self._arguments = set(inspect.signature(core.forward).parameters)
        self._cache_name = "cache" if "cache" in self._arguments else "past_key_values"  # renamed within version 5
        self._vocabularies: dict[str, Subwords] = {}
        self._positions: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self.forces_stop = model.generation_config.forced_eos_token_id is not None
        ends = model.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._stops = list(dict.fromkeys(token for token in ends if token is not None))
        if not self._stops:
            raise InputError("neither the model nor its tokenizer names an end-of-text token (eos_token_id)")

    @property
    def reads_in_parallel(self) -> bool:
        return True

    @cached_property
    def _pieces(self) -> list[bytes]:
        return read_pieces(self._tokenizer, self._net.config.get_text_config(decoder=True).vocab_size)

    def vocabulary(self, unit: str) -> Subwords:
        if unit not in self._vocabularies:  # `advance` puts the model's true first tokens in place of bos
            stops = self._stops
            self._vocabularies[unit] = Subwords(self._tokenizer, self._pieces, unit, bos=stops[0], stops=stops)
        return self._vocabularies[unit]

    def _tokenize(self, text: str, *, special: bool) -> list[int]:
        check_encodable(text)
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=special, verbose=False)
        if self._positions is not None and len(tokens) >= self._positions:
            raise InputError(f"the input has {len(tokens):,} tokens, and the model reads under {self._positions:,}")
        return tokens or [self._stops[0] if self._tokenizer.bos_token_id is None else self._tokenizer.bos_token_id]

    def _forward(self, cache: Any, **arguments: Any) -> tuple[Tensor, Any]:
        """The logits and the new cache."""
        output = self._net(**arguments, **{self._cache_name: cache}, use_cache=True, return_dict=True)
        if output.get(self._cache_name) is None:
            raise InputError(f"{type(self._net).__name__} keeps no key-value cache; adapt it by subclassing rt.Model")
        return output.logits, output[self._cache_name]

    def _padded(self, sources: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Right-padded tokens and their attention mask, both [B, S]."""
        mask = pad_rows([[1] * len(source) for source in sources], 0, self.device)
        return pad_rows(sources, self._stops[0], self.device), mask

    def _output_layers(self) -> list[str]:
        head = self._net.get_output_embeddings()
        return [name for name, layer in self.module.named_modules() if layer is head]

    def batched_layers(self) -> Sequence[nn.Module]:
        """Position tables and routed experts are left out: their inputs have no batch axis."""
        words = self._net.get_input_embeddings().weight
        return [
            layer
            for name, layer in self.module.named_modules()
            if (isinstance(layer, nn.Linear | Conv1D) and "expert" not in name)
            or (isinstance(layer, nn.Embedding) and layer.weight is words)
        ]


@dataclass
class _Encoded:
    states: Tensor  # [B, S, D]
    mask: Tensor  # [B, S]
    owners: Tensor  # [B]: which source each row reads
    cache: Any = None


class EncoderDecoder(_Transformer):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        settings = model.generation_config
        first = [settings.decoder_start_token_id, getattr(model.config, "decoder_start_token_id", None)]
        first += [settings.bos_token_id, tokenizer.pad_token_id]
        self._start_tokens = [token for token in first if token is not None][:1]
        if not self._start_tokens:
            raise InputError("the model names no token to start decoding from (decoder_start_token_id)")
        if settings.forced_bos_token_id is not None:
            self._start_tokens.append(settings.forced_bos_token_id)

    def encode(self, text: str, unit: str) -> list[int]:
        return self._tokenize(text, special=True)

    def room(self, source: list[int], max_length: int) -> int:
        return max_length if self._positions is None else min(max_length, self._positions - len(self._start_tokens))

    def start(self, sources: Sequence[list[int]]) -> _Encoded:
        tokens, mask = self._padded(sources)
        states = self._net.get_encoder()(input_ids=tokens, attention_mask=mask)[0]
        return _Encoded(states, mask, torch.arange(len(sources), device=self.device))

    def advance(self, state: _Encoded, tokens: Tensor) -> tuple[Tensor, _Encoded]:
        count = tokens.shape[1]
        if state.cache is None:
            tokens = torch.cat([tokens.new_tensor(self._start_tokens).expand(len(tokens), -1), tokens[:, 1:]], dim=1)
        logits, cache = self._forward(
            state.cache,
            encoder_outputs=BaseModelOutput(last_hidden_state=state.states),
            attention_mask=state.mask,
            decoder_input_ids=tokens,
        )
        return logits[:, -count:], replace(state, cache=cache)

    def select(self, state: _Encoded, rows: Tensor) -> _Encoded:
        cache, owners = _fork(state.cache), state.owners[rows]
        if torch.equal(owners, state.owners):  # beams trade places, but each row reads the source that it did
            if cache is not None:
                cache.self_attention_cache.reorder_cache(rows)
            return replace(state, cache=cache)
        if cache is not None:
            cache.reorder_cache(rows)
        return _Encoded(state.states[rows], state.mask[rows], owners, cache)


@dataclass
class _Prompted:
    mask: Tensor  # [B, tokens in the cache]
    unread: Tensor | None  # [B, 1]: the prompt's last token, until it stands in for bos
    cache: Any = None


class DecoderOnly(_Transformer):
    nudges_start = False

    def __init__(self, model: Any, tokenizer: Any, chat: bool) -> None:
        super().__init__(model, tokenizer)
        self._template = ChatTemplate(tokenizer, self._as_decoded) if chat else None

    def encode(self, text: str, unit: str) -> list[int]:
        if self._template:
            turn = [{"role": "user", "content": text}]
            text = self._tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        return self._tokenize(text, special=not self._template)

    def encode_request(self, request: Request) -> Any:
        if self._template is None:
            return super().encode_request(request)
        return self._tokenize(self._template.render(request), special=False)

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        (self._template.check_options if self._template else super().check_template_options)(options)

    def unwrap(self, request: Request, text: str) -> str:
        may_be_call = request.tools and request.language.constraint.is_json and not request.language.accepts(text)
        return self._template.unwrap(request, text) if self._template and may_be_call else text

    def _as_decoded(self, text: str) -> str:
        return self.vocabulary("chars").decode(self._tokenizer.encode(text, add_special_tokens=False))

    def room(self, source: list[int], max_length: int) -> int:
        return max_length if self._positions is None else min(max_length, self._positions - len(source))

    def groups(self) -> Mapping[str, Sequence[str]]:
        return {**super().groups(), "encoder": [], "decoder": ["*"]}

    def logits(self, sources: Sequence[list[int]], prefix: Tensor) -> Tensor:
        rows = [torch.cat([row.new_tensor(source), row[1:]]) for source, row in zip(sources, prefix, strict=True)]
        return torch.cat(
            [self._net(input_ids=row[None], use_cache=False).logits[:, -prefix.shape[1] :] for row in rows]
        )

    def start(self, sources: Sequence[list[int]]) -> _Prompted:
        tokens, mask = (part.flip(1) for part in self._padded([source[::-1] for source in sources]))
        if tokens.shape[1] == 1:
            return _Prompted(mask[:, :0], tokens)
        _, cache = self._read(tokens[:, :-1], mask[:, :-1], None, logits_to_keep=1)
        return _Prompted(mask[:, :-1], tokens[:, -1:], cache)

    def advance(self, state: _Prompted, tokens: Tensor) -> tuple[Tensor, _Prompted]:
        if state.unread is not None:
            tokens = torch.cat([state.unread, tokens[:, 1:]], dim=1)
        mask = torch.cat([state.mask, torch.ones_like(tokens)], dim=1)
        logits, cache = self._read(tokens, mask, state.cache, logits_to_keep=0)
        return logits, _Prompted(mask, None, cache)

    def select(self, state: _Prompted, rows: Tensor) -> _Prompted:
        cache = _fork(state.cache)
        if cache is not None:
            cache.reorder_cache(rows)
        return _Prompted(state.mask[rows], None if state.unread is None else state.unread[rows], cache)

    def _read(self, tokens: Tensor, mask: Tensor, cache: Any, logits_to_keep: int) -> tuple[Tensor, Any]:
        # Rows that have ended keep step with the others, and may run past the position table.
        positions = (mask.cumsum(1) - 1).clamp(0, self._positions and self._positions - 1)[:, -tokens.shape[1] :]
        optional = {"position_ids": positions, "logits_to_keep": logits_to_keep}
        optional = {name: value for name, value in optional.items() if name in self._arguments}
        return self._forward(cache, input_ids=tokens, attention_mask=mask, **optional)
