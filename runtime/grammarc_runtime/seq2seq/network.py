"""The LSTM encoder-decoder of Lee, Wick and Tristan, "Enforcing Constraints on Outputs with Unconstrained Inference".

The decoder starts from the encoder's last state, and reads that state again at every step. With attention, the
decoder's bottom layer looks at the source, and the layers above it and the output read what it found (Wu et al.,
2016). Outside training every weight is applied by calling an nn.Linear or nn.Embedding with the batch on axis 0,
which lets nudging give each example of a batch its own weights.

Shapes: B examples, S source positions, T target positions, H units, V target ids.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]  # one layer's output and cell, each [B, H]


class Memory(NamedTuple):
    """What the decoder reads of the source."""

    states: Tensor  # [B, S, H]
    present: Tensor  # [B, S], False on padding
    summary: Tensor  # [B, H], the top layer's last output


class Layer(nn.Module):
    """One LSTM layer, with torch's order of gates: input, forget, candidate, output."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.input = nn.Linear(inputs, 4 * units)
        self.hidden = nn.Linear(units, 4 * units, bias=False)
        nn.init.ones_(self.input.bias[units : 2 * units])  # start by remembering

    def forward(self, inputs: Tensor, state: State, present: Tensor | None = None) -> tuple[Tensor, State]:
        """[B, T, inputs] to [B, T, H], and the state after each row's last `present` position."""
        if self.training and present is None:
            return self._fused(inputs, state)
        hidden, cell = state
        hiddens, cells = [], []
        for from_input in self.input(inputs).unbind(1):
            gates = from_input + self.hidden(hidden)
            write, keep, _, show = gates.sigmoid().chunk(4, dim=-1)
            cell = torch.addcmul(keep * cell, write, gates.chunk(4, dim=-1)[2].tanh())
            hidden = show * cell.tanh()
            hiddens.append(hidden)
            cells.append(cell)
        outputs = torch.stack(hiddens, dim=1)
        if present is None:
            return outputs, (hidden, cell)
        last = torch.arange(len(outputs), device=outputs.device), present.sum(dim=1) - 1
        return outputs, (outputs[last], torch.stack(cells, dim=1)[last])

    def _fused(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        weights = [self.input.weight, self.hidden.weight, self.input.bias, torch.zeros_like(self.input.bias)]
        start = [part.unsqueeze(0) for part in state]
        outputs, hidden, cell = torch.lstm(inputs, start, weights, True, 1, 0.0, True, False, True)
        return outputs, (hidden[0], cell[0])


class Stack(nn.Module):
    """An embedding and the layers above it; `widths` are the layers' input sizes."""

    def __init__(self, symbols: int, units: int, widths: list[int]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, units)
        self.layers = nn.ModuleList(Layer(width, units) for width in widths)
        nn.init.normal_(self.embedding.weight, std=0.5)


class Attention(nn.Module):
    """Bilinear attention, and the layer that merges its result into the decoder's output (Luong et al., 2015)."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.query = nn.Linear(units, units)
        self.combine = nn.Linear(2 * units, units)

    def forward(self, hidden: Tensor, memory: Memory) -> Tensor:
        """[B, T, H] to the context, [B, T, H]."""
        scores = self.query(hidden) @ memory.states.transpose(1, 2)  # [B, T, S]
        weights: Tensor = scores.masked_fill(~memory.present.unsqueeze(1), -torch.inf).softmax(dim=-1)
        return weights @ memory.states


class Seq2Seq(nn.Module):
    def __init__(
        self, source_ids: int, target_ids: int, *, units: int, layers: int, attention: bool, dropout: float = 0.0
    ) -> None:
        super().__init__()
        upper = 2 * units if attention else units
        self.encoder = Stack(source_ids, units, [units] * layers)
        self.decoder = Stack(target_ids, units, [2 * units] + [upper] * (layers - 1))
        self.attention = Attention(units) if attention else None
        self.output = nn.Linear(units, target_ids)
        self.dropout = dropout

    def encode(self, source: Tensor, present: Tensor | None = None) -> tuple[Memory, list[State]]:
        """Read source [B, S]; `present` is None when nothing is padded. Also gives the decoder's first state."""
        states = self.encoder.embedding(source)
        blank = torch.zeros_like(states[:, 0])
        last = []
        for layer in self.encoder.layers:
            states, state = layer(self._drop(states), (blank, blank), present)
            last.append(state)
        present = torch.ones_like(source, dtype=torch.bool) if present is None else present
        return Memory(states, present, last[-1][0]), last

    def decode(self, memory: Memory, tokens: Tensor, before: list[State]) -> tuple[Tensor, list[State]]:
        """The logits [B, T, V] that follow each of tokens [B, T], and the state after the last."""
        hidden = self.decoder.embedding(tokens)
        beside: Tensor | None = memory.summary.unsqueeze(1).expand_as(hidden)
        after: list[State] = []
        for layer, state in zip(self.decoder.layers, before, strict=True):
            hidden, state = layer(hidden if beside is None else torch.cat([hidden, beside], dim=-1), state)
            if not after:
                beside = None if self.attention is None else self.attention(hidden, memory)
            after.append(state)
            hidden = self._drop(hidden)
        if self.attention is not None and beside is not None:
            hidden = self.attention.combine(torch.cat([hidden, beside], dim=-1)).tanh()
        return self.output(hidden), after

    def _drop(self, states: Tensor) -> Tensor:
        """Drop the same units of [B, T, H] at every position (Gal and Ghahramani, 2016)."""
        if not self.training or not self.dropout:
            return states
        return states * nn.functional.dropout(torch.ones_like(states[:, :1]), self.dropout)
