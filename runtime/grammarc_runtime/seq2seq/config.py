"""What is saved beside the weights: the network's sizes, and how symbols become ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from grammarc import InputError
from grammarc_runtime.seq2seq.network import Seq2Seq

KIND = "seq2seq"

# Special ids have no spelling, so no symbol of the user's can be mistaken for one.
BOUNDARY = 0  # on either side: the start, the end and padding
UNKNOWN = 1  # on the source side only


@dataclass(frozen=True, kw_only=True)
class Config:
    input_unit: str
    output_unit: str
    units: int
    layers: int
    attention: bool
    source_symbols: list[str]  # ids from 2
    target_symbols: list[str]  # ids from 1

    def __post_init__(self) -> None:
        for unit in (self.input_unit, self.output_unit):
            if unit not in ("chars", "words"):
                raise InputError(f"a symbol is one of 'chars' or 'words', not {unit!r}")
        for name, size in (("units", self.units), ("layers", self.layers)):
            if type(size) is not int or size < 1:
                raise InputError(f"{name} must be a positive integer, not {size!r}")
        for symbols in (self.source_symbols, self.target_symbols):
            if not isinstance(symbols, list) or not all(isinstance(symbol, str) and symbol for symbol in symbols):
                raise InputError("the symbols must be lists of non-empty texts")

    def network(self, dropout: float = 0.0) -> Seq2Seq:
        sizes = self.source_size, len(self.target_symbols) + 1
        return Seq2Seq(*sizes, units=self.units, layers=self.layers, attention=self.attention, dropout=dropout)

    @property
    def source_size(self) -> int:
        return len((BOUNDARY, UNKNOWN)) + len(self.source_symbols)

    @cached_property
    def source_ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.source_symbols, start=2)}

    @cached_property
    def target_ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.target_symbols, start=1)}

    def source(self, symbols: Sequence[str]) -> list[int]:
        """The encoder reads backwards (Sutskever et al., 2014), from a boundary that makes even "" one step long."""
        return [BOUNDARY, *(self.source_ids.get(symbol, UNKNOWN) for symbol in reversed(symbols))]
