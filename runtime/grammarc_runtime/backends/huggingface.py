"""What the adapters of Hugging Face's text generators share. Shapes: B rows, S source tokens."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from grammarc import InputError
from grammarc_runtime.backends import caches
from grammarc_runtime.backends.model import Model, pad_rows
from grammarc_runtime.backends.subwords import check_encodable, read_pieces, vocabulary_of
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.capabilities import TakesBack

UNSTATED_LIMIT = 8192
"""The most input tokens for a model that states no limit. T5's attention over this many already takes gigabytes."""
_NO_LIMIT = 10**9  # tokenizers give a huge `model_max_length` where they know of none
_PROBE_TEXT = "The quick brown fox jumps over the lazy dog, and then it runs away."


def stated_positions(config: Any, *names: str) -> int | None:
    """The size of a table of positions, under the first of these names or the usual ones that the config has."""
    sizes = (getattr(config, name, None) for name in (*names, "max_position_embeddings", "max_seq_len"))
    return next((size for size in sizes if size and size > 0), None)


class Transformer(Model):
    """`logits` uses no cache and no padding. It is the measure of `start` and `advance`, and their fall-back."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model)
        self._net = model
        self.tokenizer = tokenizer
        core = next((part for part in model.modules() if isinstance(part, PreTrainedModel)), model)  # under PEFT
        self._arguments = set(inspect.signature(core.forward).parameters)
        self._cache_name = "cache" if "cache" in self._arguments else "past_key_values"  # renamed within version 5
        self._vocabularies: dict[str, Vocabulary] = {}
        peft = getattr(model, "active_peft_config", None)
        self._virtual_tokens = getattr(peft, "num_virtual_tokens", 0)
        self.has_prompt_adapter = bool(self._virtual_tokens or getattr(peft, "alora_invocation_tokens", None))
        """Whether PEFT adds to the prompt or searches it, which it would do again for each cached token."""
        self.row_layers: Sequence[nn.Module] = []
        """The `batched_layers`, as the self-check found them."""
        if caches.has_only_full_attention(model.config):  # the self-check has the last word
            self.takes_back = TakesBack.ALL_ROWS_ALIKE
        self.forces_stop = model.generation_config.forced_eos_token_id is not None
        ends = model.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._stops = list(dict.fromkeys(token for token in ends if token is not None))
        if not self._stops:
            raise InputError("neither the model nor its tokenizer names an end-of-text token (eos_token_id)")

    @property
    def device(self) -> torch.device:
        """Offloaded weights are on none, and accelerate moves each layer's inputs to where it runs."""
        return torch.device("cpu") if (device := super().device).type == "meta" else device

    @property
    def reads_in_parallel(self) -> bool:
        return True

    @abstractmethod
    def probe_sources(self) -> Sequence[Any]:
        """Short sources for the self-check: two of unlike lengths, or one where all have the same size."""

    def probe_tokens(self, count: int) -> list[int]:
        """Some ordinary text."""
        return (self.tokenizer.encode(_PROBE_TEXT, add_special_tokens=False) * count)[:count]  # type: ignore[no-any-return]

    @cached_property
    def _pieces(self) -> list[bytes]:
        pieces = read_pieces(self.tokenizer, self._output_size())
        if (forced := self._net.generation_config.forced_bos_token_id) is not None:  # a language's code, say
            pieces[forced] = b""
        return pieces

    def _output_size(self) -> int:
        """The head knows best: a config's `vocab_size` may be the source's."""
        rows = getattr(self._net.get_output_embeddings(), "out_features", None)
        return int(rows or self._net.config.get_text_config(decoder=True).vocab_size)

    def vocabulary(self, unit: str) -> Vocabulary:
        if unit not in self._vocabularies:
            self._vocabularies[unit] = vocabulary_of(self.tokenizer, self._pieces, unit, self._stops)
        return self._vocabularies[unit]

    def _tokenize(self, text: str, positions: int | None, *, special: bool) -> list[int]:
        check_encodable(text)
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=special, verbose=False)
        bos = self.tokenizer.bos_token_id
        if special and tokens[:2] == [bos, bos] and self.tokenizer.encode("")[:1] == [bos]:  # the text had its own
            del tokens[0]
        self._check_length(len(tokens), positions)
        return tokens or [self._stops[0] if bos is None else bos]

    def _check_length(self, length: int, positions: int | None) -> None:
        if positions is not None and length >= positions - self._virtual_tokens:
            limit = positions - self._virtual_tokens
            raise InputError(f"the input has {length:,} tokens, and the model reads under {limit:,}")
        own = self.tokenizer.model_max_length
        if positions is None and length > (limit := max(UNSTATED_LIMIT, own if own < _NO_LIMIT else 0)):
            raise InputError(
                f"the input has {length:,} tokens, and the limit for a model that states none is {limit:,}; "
                "its tokenizer's model_max_length raises that"
            )

    def _forward(self, cache: Any, **arguments: Any) -> tuple[Tensor, Any]:
        """The logits and the new cache."""
        with caches.kept_for_backward(cache):
            output = self._net(**arguments, **{self._cache_name: cache}, use_cache=True, return_dict=True)
        if output.get(self._cache_name) is None:
            raise NotImplementedError("it keeps no cache of the usual kind")
        return output.logits, output[self._cache_name]

    def _padded(self, sources: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Right-padded tokens and their attention mask, both [B, S]."""
        mask = pad_rows([[1] * len(source) for source in sources], 0, self.device)
        return pad_rows(sources, self._stops[0], self.device), mask

    def _output_layers(self) -> list[str]:
        head = self._net.get_output_embeddings()
        return [name for name, layer in self.module.named_modules() if layer is head]

    def batched_layers(self) -> Sequence[nn.Module]:
        return self.row_layers
