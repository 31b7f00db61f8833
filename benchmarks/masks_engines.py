"""The three mask engines behind one face. Each does its work for the vocabulary when it is made."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import llguidance
import llguidance.hf
import numpy as np
import torch
import xgrammar

import grammarc


class Reader(NamedTuple):
    """`fill()` writes the next mask to the engine's `bitmask`."""

    fill: Callable[[], object]
    advance: Callable[[int], bool]


class Refused(Exception):
    """The engine does not take this schema."""


class Engine:
    def __init__(self, tokenizer: Any, pieces: list[bytes | None]) -> None:
        self.pieces, self.stop = pieces, tokenizer.eos_token_id
        self.bitmask = np.zeros(-(-len(pieces) // 32), np.int32)

    def schema(self, schema: Any) -> Reader:
        raise NotImplementedError

    def allowed(self) -> set[int]:
        return set(np.unpackbits(self.bitmask.view(np.uint8), bitorder="little").nonzero()[0].tolist())


class Grammarc(Engine):
    def schema(self, schema: Any) -> Reader:
        try:
            return self.reader(grammarc.from_json_schema(schema).bind())
        except grammarc.GrammarcError:
            raise Refused from None

    def reader(self, language: grammarc.Language) -> Reader:
        matcher = language.matcher(self.pieces, [self.stop])
        return Reader(lambda: matcher.fill(self.bitmask), matcher.advance)


class _Pieces:
    """A tokenizer as llguidance wraps one."""

    def __init__(self, tokenizer: Any, pieces: list[bytes | None]) -> None:
        self.eos_token_id, self.bos_token_id = tokenizer.eos_token_id, None
        self.special_token_ids = [token for token, piece in enumerate(pieces) if piece is None]
        self.tokens = [piece or b"<%d>" % token for token, piece in enumerate(pieces)]
        self._encode = tokenizer.backend_tokenizer.model.tokenize

    def __call__(self, text: str) -> list[int]:
        return [token.id for token in self._encode(text.replace(" ", "▁"))]


class Llguidance(Engine):
    def __init__(self, tokenizer: Any, pieces: list[bytes | None]) -> None:
        super().__init__(tokenizer, pieces)
        try:
            self.tokenizer = llguidance.hf.from_tokenizer(tokenizer, n_vocab=len(pieces))
        except ValueError:  # it does not know every kind of SentencePiece model
            self.tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(_Pieces(tokenizer, pieces)))

    def schema(self, schema: Any) -> Reader:
        return self.reader(json.dumps({"grammars": [{"json_schema": schema}]}))

    def reader(self, grammar: str) -> Reader:
        limits = llguidance.LLParserLimits(initial_lexer_fuel=100_000_000)
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0, limits=limits)
        if matcher.is_error():
            raise Refused
        address, size = self.bitmask.ctypes.data, self.bitmask.nbytes
        return Reader(lambda: matcher.unsafe_compute_mask_ptr(address, size), matcher.consume_token)


class Xgrammar(Engine):
    def __init__(self, tokenizer: Any, pieces: list[bytes | None]) -> None:
        super().__init__(tokenizer, pieces)
        info = xgrammar.TokenizerInfo([piece or b"" for piece in pieces], stop_token_ids=[self.stop])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        self.tensor = torch.from_numpy(self.bitmask)[None]

    def schema(self, schema: Any) -> Reader:
        try:
            matcher = xgrammar.GrammarMatcher(self.compiler.compile_json_schema(json.dumps(schema), strict_mode=False))
        except RuntimeError:
            raise Refused from None
        return Reader(lambda: matcher.fill_next_token_bitmask(self.tensor), matcher.accept_token)


ENGINES = {"grammarc": Grammarc, "llguidance": Llguidance, "XGrammar": Xgrammar}
