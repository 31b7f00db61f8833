"""The adapter for any `nn.Module` over plain symbols."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor, nn

import grammarc
from grammarc import InputError
from grammarc_runtime.backends.model import Model, pad_rows
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.options import whole_number


class _SymbolModel(Model):
    def __init__(
        self,
        net: nn.Module,
        source_vocab: list[str],
        target_vocab: list[str],
        bos: str,
        eos: str,
        pad: str,
        unk: str | None,
        positions: int | None,
    ) -> None:
        super().__init__(net)
        self._positions = positions
        self._source_ids = {symbol: index for index, symbol in enumerate(source_vocab)}
        self._target_vocab = target_vocab
        self._bos = _index(target_vocab, bos, "bos", "target_vocab")
        self._eos = _index(target_vocab, eos, "eos", "target_vocab")
        self._pad = _index(source_vocab, pad, "pad", "source_vocab")
        self._unk = None if unk is None else _index(source_vocab, unk, "unk", "source_vocab")
        self._silent = [index for index, symbol in enumerate(target_vocab) if symbol == pad]

    def encode(self, text: str, unit: str) -> list[int]:
        source = []
        for symbol in grammarc.split(text, unit):
            index = self._source_ids.get(symbol, self._unk)
            if index is None:
                raise InputError(f"the input symbol {symbol!r} is not in source_vocab, and the model has no unk")
            source.append(index)
        return source

    def vocabulary(self, unit: str) -> Vocabulary:
        return Vocabulary(self._target_vocab, unit, bos=self._bos, eos=self._eos, silent=self._silent)

    def room(self, source: list[int], max_length: int) -> int:
        return max_length if self._positions is None else min(max_length, self._positions - 1)

    def logits(self, sources: Sequence[list[int]], prefix: Tensor) -> Tensor:
        logits = self.module(pad_rows(sources, self._pad, prefix.device), prefix)
        if not isinstance(logits, Tensor):
            raise InputError(f"the module must return a tensor of logits, not a {type(logits).__name__}")
        if logits.shape[:-1] != prefix.shape:
            raise InputError(f"the module returned logits {list(logits.shape)} for a prefix {list(prefix.shape)}")
        return logits


def _index(vocabulary: list[str], symbol: str, role: str, name: str) -> int:
    if symbol not in vocabulary:
        raise InputError(f"{role}={symbol!r} is not in {name}")
    return vocabulary.index(symbol)


def from_module(
    net: nn.Module,
    source_vocab: Sequence[str],
    target_vocab: Sequence[str],
    bos: str = "<s>",
    eos: str = "</s>",
    pad: str = "<pad>",
    unk: str | None = None,
    *,
    positions: int | None = None,
) -> Model:
    """Adapt a module whose `forward(source[B, S], prefix[B, T])` returns next-symbol logits [B, T, V].

    Args:
        net: The module. Batches reach it padded on the right.
        source_vocab, target_vocab: The input symbols and the output symbols, in the order of their ids.
        bos, eos: The output symbols with which `prefix` starts, and at which an output ends.
        pad: The padding symbol, which the module must ignore.
        unk: The input symbol that stands for any unknown one. Without it, an input that has one is refused.
        positions: The longest prefix that the module can read, if it has such a limit.

    Returns a model for `enforce`. Raises `InputError` for a bad argument, such as a symbol that its list lacks.
    """
    if not isinstance(net, nn.Module):
        raise InputError(f"from_module takes a torch.nn.Module, not a {type(net).__name__}")
    for name, symbols in (("source_vocab", source_vocab), ("target_vocab", target_vocab)):
        if not isinstance(symbols, Sequence) or not all(isinstance(symbol, str) for symbol in symbols):
            raise InputError(f"{name} must be a list of strings, in the order of their ids")
    positions = None if positions is None else whole_number("positions", positions, least=2)
    return _SymbolModel(net, list(source_vocab), list(target_vocab), bos, eos, pad, unk, positions)
