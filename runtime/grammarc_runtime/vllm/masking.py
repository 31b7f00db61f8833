"""The masks of vLLM's requests, whichever of its interfaces asks for them. This imports nothing of vLLM's.

An exception in a logits processor ends the server. So a request whose spec fails here is only made to stop.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import grammarc
from grammarc import GrammarcError, Matcher
from grammarc_runtime.backends.subwords import read_pieces, vocabulary_of
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.decoders.bitmasks import penalties_by
from grammarc_runtime.wire import ARGUMENT, SentMask

log = logging.getLogger("grammarc.vllm")


def check_request(params: Any) -> None:
    """Raises `ValueError`, which vLLM answers with HTTP 400, if the spec in these sampling `params` cannot be used."""
    if ARGUMENT in (params.extra_args or {}):
        try:
            SentMask.from_text(params.extra_args[ARGUMENT])
        except GrammarcError as error:
            raise ValueError(f"{ARGUMENT}: {error}") from None


class RequestMask:
    """The tokens that one request may write next."""

    def __init__(self, text: object, masker: Masker, max_tokens: int | None) -> None:
        self._masker, self._max_tokens = masker, max_tokens
        self._sent = SentMask.from_text(text)
        self.vocabulary = masker.vocabulary(self._sent.language.constraint.output_unit)
        self._pieces = self.vocabulary.for_spec(self._sent.language.constraint).pieces
        self._tokens: list[int] = []
        self._states = [b"" if self._sent.after else self._start()]
        """Before the first token and after each: the end of the thinking so far, or else the matchers that still
        fit."""

    def after(self, tokens: Sequence[int]) -> list[Matcher] | None:
        """The matchers of what may follow `tokens`; None while the model is thinking. Earlier tokens may be taken
        back."""
        kept = min(len(tokens), len(self._tokens))
        while self._tokens[:kept] != tokens[:kept]:
            kept -= 1
        del self._tokens[kept:], self._states[kept + 1 :]
        for token in tokens[kept:]:
            self._tokens.append(token)
            self._states.append([])  # which stands if the next line raises
            self._states[-1] = self._advanced(self._states[-2], token)
        return None if isinstance(state := self._states[-1], bytes) else state

    def _advanced(self, state: bytes | list[Matcher], token: int) -> bytes | list[Matcher]:
        if not isinstance(state, bytes):
            return [fork for it in state if 0 <= token < len(self._pieces) and (fork := it.fork()).advance(token)]
        closing = (self._sent.after or "").encode()
        written = state + self._masker.written(token)
        return self._start() if closing in written else written[-len(closing) :]

    def _start(self) -> list[Matcher]:
        """vLLM counts the stop among the tokens, and keeps the space that opens the first of them."""
        sent, stops = self._sent, self.vocabulary.stops
        room = max(self._max_tokens - len(self._tokens) - 1, 0) if sent.must_end and self._max_tokens else None
        ways_out = [grammarc.from_regex(re.escape(sent.way_out)).bind()] if sent.way_out else []
        own = sent.language.matcher(self._pieces, stops, max_tokens=room, whitespace=sent.whitespace)
        return [own, *(way.matcher(self._pieces, stops) for way in ways_out)]


class Masker:
    """Masks the logits of the model that has this Hugging Face `tokenizer`, `size` logits, and these `stops`."""

    def __init__(self, tokenizer: Any, size: int, stops: Sequence[int]) -> None:
        self._tokenizer, self._pieces = tokenizer, read_pieces(tokenizer, size)
        self._vocabularies = {unit: vocabulary_of(tokenizer, self._pieces, unit, stops) for unit in ("chars", "words")}
        grammarc.from_regex("").bind().matcher(
            self._vocabularies["chars"].pieces, stops
        )  # so that no request waits for its trie

    @staticmethod
    def for_model(config: Any) -> Masker:
        """`config` is vLLM's `ModelConfig`."""
        from transformers import AutoTokenizer

        options = {"revision": config.tokenizer_revision, "trust_remote_code": config.trust_remote_code}
        tokenizer = AutoTokenizer.from_pretrained(config.tokenizer, **options)
        others = config.try_get_generation_config().get("eos_token_id") or []
        stops = [tokenizer.eos_token_id, *([others] if isinstance(others, int) else others)]
        return Masker(tokenizer, config.get_vocab_size(), [it for it in dict.fromkeys(stops) if it is not None])

    def vocabulary(self, unit: str) -> Vocabulary:
        return self._vocabularies[unit]

    def written(self, token: int) -> bytes:
        """A special token writes its name here, as the tag that ends the thinking may be one."""
        return self._pieces[token] or str(self._tokenizer.convert_ids_to_tokens(token)).encode()

    def mask_of(self, params: Any) -> RequestMask | Failed | None:
        """For a request's sampling `params`; None if it has no spec."""
        if ARGUMENT not in (params.extra_args or {}):
            return None
        try:
            return RequestMask(params.extra_args[ARGUMENT], self, params.max_tokens)
        except Exception as error:
            log.warning("a request is stopped, as its spec cannot be enforced: %r", str(error))
            return Failed()

    def apply(self, logits: Tensor, rows: Mapping[int, tuple[RequestMask | Failed, Sequence[int]]]) -> Tensor:
        """Masks these `rows` of `logits` [B, V] in place. Each has its request's mask, and its tokens so far."""
        matchers = {row: found for row, own in rows.items() if (found := _matchers(*own)) is not None}
        if matchers:
            penalties = self._penalties(list(matchers.values()), logits)
            chosen = torch.tensor(list(matchers), device=logits.device)
            logits.index_add_(0, chosen, penalties)
            is_barred = logits.amax(1)[chosen] == -torch.inf  # as `min_tokens` bars the stop; the spec wins
            logits[chosen[is_barred]] = penalties[is_barred]
        return logits

    def _penalties(self, matchers: list[list[Matcher]], logits: Tensor) -> Tensor:
        try:
            return penalties_by(matchers, self._vocabularies["chars"], logits)
        except Exception as error:
            if not any(matchers):  # the fault is no spec's
                raise
            if len(matchers) > 1:
                return torch.cat([self._penalties([own], logits) for own in matchers])
            log.warning("a request is stopped, as its mask failed: %r", str(error))
            return self._penalties([[]], logits)


class Failed:
    """In place of the mask of a request that may only stop."""

    def after(self, tokens: Sequence[int]) -> list[Matcher]:
        return []


def _matchers(mask: RequestMask | Failed, tokens: Sequence[int]) -> list[Matcher] | None:
    try:
        return mask.after(tokens)
    except Exception as error:
        log.warning("a request is stopped, as its mask failed: %r", str(error))
        return []
