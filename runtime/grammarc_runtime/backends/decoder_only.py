"""The adapter for Hugging Face's decoder-only models, with their own cache. Shapes: B rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from grammarc import InputError
from grammarc_runtime.backends import caches
from grammarc_runtime.backends.chat_template import ChatTemplate
from grammarc_runtime.backends.huggingface import Transformer, stated_positions
from grammarc_runtime.request import Request

_OTHER_SENSES = {
    "image": "vision_config",
    "audio": "audio_config",
}  # a field, and the sign that the model could read it
_PROBE_LENGTHS = (11, 14)
"""Long enough for `SharedPrompts` to read their common prefix apart."""


@dataclass
class _Prompted:
    mask: Tensor  # [B, tokens in the cache]
    unread: Tensor | None  # [B, 1]: the prompt's last token, until it stands in for bos
    cache: Any = None


class DecoderOnly(Transformer):
    nudges_start = False

    def __init__(self, model: Any, tokenizer: Any, chat: bool) -> None:
        super().__init__(model, tokenizer)
        self._template = ChatTemplate(tokenizer, self._as_decoded) if chat else None
        self._positions = stated_positions(model.config.get_text_config())

    @property
    def is_chat(self) -> bool:
        return self._template is not None

    @property
    def knows_tools(self) -> bool:
        return self._template is not None and self._template.takes_tools

    def probe_sources(self) -> Sequence[list[int]]:
        return [self.probe_tokens(min(length, (self._positions or 2 * length) // 2)) for length in _PROBE_LENGTHS]

    def encode(self, text: str, unit: str) -> list[int]:
        if self._template:
            turn = [{"role": "user", "content": text}]
            text = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        return self._tokenize(text, self._positions, special=not self._template)

    def encode_request(self, request: Request) -> Any:
        for field, part in _OTHER_SENSES.items():
            if request.record.get(field) is not None and getattr(self.module.config, part, None):
                raise InputError(f"this kind of model is given only text, so the record's {field!r} would not reach it")
        if self._template is None:
            return super().encode_request(request)
        return self._tokenize(self._template.render(request), self._positions, special=False)

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        (self._template.check_options if self._template else super().check_template_options)(options)

    def unwrap(self, request: Request, text: str) -> str:
        if (
            self._template
            and not re.search(request.language.constraint.thinking.tag, text)
            and (tag := self._template.open_thinking(request))
        ):
            return tag + text
        may_be_call = request.tools and request.language.constraint.is_json and not request.language.accepts(text)
        return self._template.unwrap(request, text) if self._template and may_be_call else text

    def _as_decoded(self, text: str) -> str:
        return self.vocabulary("chars").decode(self.tokenizer.encode(text, add_special_tokens=False))

    def room(self, source: list[int], max_length: int) -> int:
        if self._positions is None:
            return max_length
        return min(max_length, self._positions - self._virtual_tokens - len(source))

    def groups(self) -> Mapping[str, Sequence[str]]:
        return {**super().groups(), "encoder": [], "decoder": ["*"]}

    def logits(self, sources: Sequence[list[int]], prefix: Tensor) -> Tensor:
        count, rows = prefix.shape[1], []
        for source, row in zip(sources, prefix, strict=True):
            # Rows that have ended keep step with the others, and may run past the position table.
            read = self.room(source, count - 1) + 1
            tokens = torch.cat([row.new_tensor(source), row[1:read]])[None]
            mask = torch.ones_like(tokens)
            options = self._options(mask, tokens, read)
            logits = self._net(input_ids=tokens, attention_mask=mask, use_cache=False, **options).logits
            rows.append(torch.nn.functional.pad(logits[:, -read:], (0, 0, 0, count - read)))
        return torch.cat(rows)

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

    def take_back(self, state: _Prompted, counts: Sequence[int]) -> _Prompted:
        state.cache.crop(-counts[0])
        return _Prompted(state.mask[:, : -counts[0]], None, state.cache)

    def select(self, state: _Prompted, rows: Tensor) -> _Prompted:
        unread = None if state.unread is None else state.unread[rows]
        return _Prompted(state.mask[rows], unread, caches.selected(state.cache, rows))

    def _read(self, tokens: Tensor, mask: Tensor, cache: Any, logits_to_keep: int) -> tuple[Tensor, Any]:
        options = self._options(mask, tokens, logits_to_keep)
        if caches.is_recurrent(cache):  # no layer looks back, so the mask is for the new tokens alone
            mask = mask[:, -tokens.shape[1] :]
        return self._forward(cache, input_ids=tokens, attention_mask=mask, **options)

    def _options(self, mask: Tensor, tokens: Tensor, logits_to_keep: int) -> dict[str, Any]:
        """The arguments that `generate` adds, where the model takes them."""
        options: dict[str, Any] = {"logits_to_keep": logits_to_keep}
        if not self._virtual_tokens:  # PEFT numbers the positions after its own
            # Rows that have ended keep step with the others, and may run past the position table.
            positions = (mask.cumsum(1) - 1).clamp(0, self._positions and self._positions - 1)
            options["position_ids"] = positions[:, -tokens.shape[1] :]
        return {name: value for name, value in options.items() if name in self._arguments}


class TokenByToken(DecoderOnly):
    """For a model such as Mamba, which goes on from its cache only if it is given a single token."""

    @property
    def reads_in_parallel(self) -> bool:
        return False

    def advance(self, state: _Prompted, tokens: Tensor) -> tuple[Tensor, _Prompted]:
        columns = []
        for position in range(tokens.shape[1]):
            logits, state = super().advance(state, tokens[:, position, None])
            columns.append(logits)
        return torch.cat(columns, dim=1), state
