"""A decoder-only model whose rows share their prompts' keys and values, after Hydragen (Juravsky et al., 2024).

An ordinary cache holds a copy of the prompt for each beam, and copies it again at each step. Here a prompt is stored
once and never written, and a row owns only what it has generated. Attention is over both, with one softmax. It goes
through transformers' attention interface, so it serves every model that has plain full attention in each layer.

Shapes: G prompts of up to L tokens; B rows, with S generated tokens and T new ones; H key heads of width D, each read
by Q query heads.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, DynamicCache

from grammarc_runtime.backends.decoder_only import DecoderOnly
from grammarc_runtime.capabilities import TakesBack

_ATTENTION = "grammarc_shared_prompts"
_PLAIN_ARGUMENTS = {"scaling", "dropout", "position_ids", "use_cache", "is_causal", "return_dict"}
"""By any other, such as `sliding_window` or `softcap`, a layer asks for more than plain attention."""
_LEAST_PREFIX = 8
"""A common prefix of fewer tokens saves less than its own pass costs."""
_IDLE_SHARE = 0.25
"""Dropping prompts copies the others, so it waits until this share of them has no row."""

KeysAndValues = tuple[Tensor, Tensor]
"""Those of one layer."""


@dataclass(frozen=True)
class _Rows:
    sources: Sequence[list[int]]  # of a start, for the next one to compare its own with
    prompts: Sequence[KeysAndValues]  # each [G, H, L, D]
    present: Tensor  # [G, L], False on padding
    owners: Tensor  # [B]: each row's prompt
    unread: Tensor | None  # [B, 1]: the prompt's last token, until it stands in for bos
    kept: Tensor  # [B, S], False where a token has been taken back
    generated: Sequence[KeysAndValues] = ()  # each [B, H, S, D]

    @property
    def length(self) -> int:
        return self.generated[0][0].shape[2] if self.generated else 0

    def without_idle_prompts(self) -> _Rows:
        used, owners = torch.unique(self.owners, return_inverse=True)
        if len(used) > (1 - _IDLE_SHARE) * len(self.present):
            return self
        return replace(self, prompts=_take(self.prompts, used), present=self.present[used], owners=owners)


def _shared_length(one: list[int], other: list[int]) -> int:
    """Of their common start, less the last two tokens of either, which leaves each some tokens of its own to read."""
    pairs = zip(one[:-2], other[:-2], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _take(layers: Sequence[KeysAndValues], rows: Tensor) -> list[KeysAndValues]:
    return [(keys.index_select(0, rows), values.index_select(0, rows)) for keys, values in layers]


class _Pass:
    """One forward pass over `count` new tokens of each row. The layers call `attend` in order."""

    def __init__(self, rows: _Rows, count: int) -> None:
        self._rows, self._count = rows, count
        self.generated: list[KeysAndValues] = []
        is_owner = nn.functional.one_hot(rows.owners, len(rows.present))
        self._ranks = (is_owner.cumsum(0) * is_owner).sum(1) - 1  # of each row, among those of its prompt
        self._most_rows = int(self._ranks.max()) + 1

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        """From the new tokens' queries [B, H·Q, T, D], keys and values [B, H, T, D], to the output [B, T, H·Q, D]."""
        layer, (size, heads, count, width) = len(self.generated), keys.shape
        if self._rows.generated:
            earlier_keys, earlier_values = self._rows.generated[layer]
            keys, values = torch.cat([earlier_keys, keys], 2), torch.cat([earlier_values, values], 2)
        self.generated.append((keys, values))
        prompt_keys, prompt_values = self._rows.prompts[layer]

        query = (query * scale).reshape(size, heads, -1, width)
        own = torch.unflatten(query @ keys.mT, 2, (-1, count)).masked_fill(self._is_later, -torch.inf).flatten(2, 3)
        scores = torch.cat([self._times(query, prompt_keys.mT), own], 3)
        weights = scores.masked_fill_(self._is_padding, -torch.inf).softmax(3, torch.float32).to(query.dtype)
        on_prompt, on_own = torch.split(weights, [prompt_keys.shape[2], keys.shape[2]], 3)
        output = self._times(on_prompt, prompt_values) + on_own @ values
        return output.view(size, -1, count, output.shape[3]).transpose(1, 2).contiguous()

    def _times(self, own: Tensor, shared: Tensor) -> Tensor:
        """Each row of `own` [B, H, M, X] times its prompt's matrix in `shared` [G, H, X, Y], which is not copied."""
        owners, (_, heads, height, width) = self._rows.owners, own.shape
        grid = own.new_zeros(len(shared), heads, self._most_rows, height, width)
        grid[owners, :, self._ranks] = own
        return torch.unflatten(grid.flatten(2, 3) @ shared, 2, (-1, height))[owners, :, self._ranks]

    @cached_property
    def _is_later(self) -> Tensor:
        """[T, S + T]"""
        earlier = self._rows.length
        return self._rows.present.new_ones(self._count, earlier + self._count).triu(earlier + 1)

    @cached_property
    def _is_padding(self) -> Tensor:
        """[B, 1, 1, L + S + T]"""
        rows = self._rows
        return nn.functional.pad(~torch.cat([rows.present[rows.owners], rows.kept], 1), (0, self._count))[:, None, None]


def _attention(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, *, shared: _Pass, **more: Any
) -> tuple[Tensor, None]:
    given = {
        name for name, value in {**more, "mask": attention_mask}.items() if value is not None and value is not False
    }
    if asked := given - _PLAIN_ARGUMENTS:
        raise NotImplementedError(f"attention with {min(asked)}")
    return shared.attend(query, key, value, more.get("scaling") or query.shape[3] ** -0.5), None


AttentionInterface.register(_ATTENTION, _attention)


class SharedPrompts(DecoderOnly):
    """Prompts are read with the model's own cache, and what follows them with the attention above."""

    reuses_starts = True

    def __init__(self, model: Any, tokenizer: Any, chat: bool) -> None:
        super().__init__(model, tokenizer, chat)
        self.takes_back = TakesBack.EACH_ROW

    def start(self, sources: Sequence[list[int]]) -> Any:
        return self._after(None, [0] * len(sources), sources)

    def start_together(self, sources: Sequence[list[int]], recent: _Rows | None = None) -> Any:
        """What all the prompts begin with, such as a system message or worked examples, is read once. What a prompt
        shares with one of the `recent` start, as a chat that goes on does, is not read again."""
        common = min(_shared_length(sources[0], source) for source in sources) if len(sources) > 1 else 0
        if recent is not None:
            matches = [max((_shared_length(it, old), -row) for row, old in enumerate(recent.sources)) for it in sources]
            if sum(length for length, _ in matches) >= max(common, _LEAST_PREFIX) * len(sources):
                return self._after_recent(recent, [-row for _, row in matches], [it for it, _ in matches], sources)
        if common < _LEAST_PREFIX:
            return self.start(sources)
        tokens, mask = self._padded([sources[0][:common]])
        _, cache = self._read(tokens, mask, None, logits_to_keep=1)
        cache.batch_repeat_interleave(len(sources))
        return self._after(cache, [common] * len(sources), sources)

    def _after_recent(self, recent: _Rows, rows: list[int], read: list[int], sources: Sequence[list[int]]) -> _Rows:
        """Each source begins with so many tokens of one of the recent prompts. Those are moved to the front."""
        owners, cache = torch.tensor(rows, device=self.device)[:, None], DynamicCache(config=self._net.config)
        places = (~recent.present[owners[:, 0]]).byte().argsort(dim=1, stable=True)[:, : max(read)]
        for layer, (keys, values) in enumerate(recent.prompts):
            cache.update(keys[owners, :, places].transpose(1, 2), values[owners, :, places].transpose(1, 2), layer)
        return self._after(cache, read, sources)

    def _after(self, cache: Any, read: Sequence[int], sources: Sequence[list[int]]) -> _Rows:
        """`cache` starts with the first so many tokens of each source."""
        rests = [source[count:][::-1] for source, count in zip(sources, read, strict=True)]
        tokens, mask = (part.flip(1) for part in self._padded(rests))
        is_read = torch.arange(max(read), device=self.device) < mask.new_tensor(read)[:, None]
        present = torch.cat([is_read.to(mask.dtype), mask[:, :-1]], 1)
        if tokens.shape[1] == 1:  # no cache can be empty, so it is given a token of padding
            tokens, present = tokens.repeat(1, 2), 0 * mask
        _, cache = self._read(tokens[:, :-1], present, cache, logits_to_keep=1)
        prompts = [(layer.keys.contiguous(), layer.values.contiguous()) for layer in cache.layers]
        owners, present = torch.arange(len(sources), device=self.device), present.bool()
        return _Rows(sources, prompts, present, owners, tokens[:, -1:], present[:, :0])

    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        if state.unread is not None:
            tokens = torch.cat([state.unread, tokens[:, 1:]], dim=1)
        first = state.present.sum(1)[state.owners, None] + state.kept.sum(1, keepdim=True)
        positions = first + torch.arange(tokens.shape[1], device=tokens.device)
        # Rows that have ended keep step with the others, and may run past the position table.
        positions = positions.clamp(0, self._positions and self._positions - 1)
        shared = _Pass(state, tokens.shape[1])
        with self._sharing():
            logits = self._net(input_ids=tokens, position_ids=positions, use_cache=False, shared=shared).logits
        kept = nn.functional.pad(state.kept, (0, tokens.shape[1]), value=True)
        return logits, replace(state, unread=None, kept=kept, generated=shared.generated)

    def take_back(self, state: Any, counts: Sequence[int]) -> Any:
        """What only some rows give up stays where it is, and is no longer attended to."""
        end, places = state.length - min(counts), torch.arange(state.length, device=self.device)
        kept = state.kept & (places < state.length - places.new_tensor(counts)[:, None])
        generated = [(keys[:, :, :end], values[:, :, :end]) for keys, values in state.generated]
        return replace(state, kept=kept[:, :end], generated=generated)

    def select(self, state: Any, rows: Tensor) -> Any:
        unread = None if state.unread is None else state.unread[rows]
        own = {"kept": state.kept[rows], "generated": _take(state.generated, rows)}
        chosen = replace(state, owners=state.owners[rows], unread=unread, **own)
        return chosen.without_idle_prompts()

    @contextmanager
    def _sharing(self) -> Iterator[None]:
        config = self._net.config
        own, config._attn_implementation = config._attn_implementation, _ATTENTION
        try:
            yield
        finally:
            config._attn_implementation = own
