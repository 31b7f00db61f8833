"""Chooses the fastest adapter that gives a Hugging Face model's own scores, by trying each on a few tokens.

The measure is `logits`: one row at a time, with no cache and no padding. An adapter must give the same from a padded
batch whose rows are reordered and repeated, reading one token and then several. That takes about ten short passes,
which also show the layers that examples can nudge in one batch. Shapes: B rows, T positions, V tokens.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from grammarc import InputError
from grammarc_runtime.backends import caches
from grammarc_runtime.backends.huggingface import Transformer
from grammarc_runtime.backends.model import Model, scores_agree
from grammarc_runtime.backends.uncached import Uncached
from grammarc_runtime.capabilities import TakesBack
from grammarc_runtime.options import first_line

_POSITIONS = 5
"""One token, then four: a number that the rows, one to three, are not mistaken for."""


def first_that_agrees(adapters: Sequence[Transformer]) -> Model:
    """`adapters` are for one model, fastest first. If even the last is at fault, the slow path, with a warning."""
    plainest = adapters[-1]
    name, sources = type(plainest.module).__name__, plainest.probe_sources()
    tokens = torch.tensor(plainest.probe_tokens(len(sources) * _POSITIONS), device=plainest.device).view(-1, _POSITIONS)
    try:
        expected = plainest.logits(sources, tokens)
    except Exception as error:  # each family fails in its own way on what it does not support
        raise InputError(f"{name} cannot be run on its {plainest.input_field} alone: {first_line(error)}") from error
    for adapter in adapters:
        if (fault := _fault(adapter, sources, tokens, expected)) is None:
            return adapter
    if not scores_agree(plainest.logits(sources, tokens[:, :1]), expected[:, :1], plainest.module):
        raise InputError(f"{name} does not write from left to right: its scores for a token depend on the later ones")
    message = f"{name} is decoded slowly, with no cache and one example at a time, because {fault}"
    warnings.warn(message, stacklevel=3)
    return Uncached(plainest)


def _fault(adapter: Transformer, sources: Sequence[Any], tokens: Tensor, expected: Tensor) -> str | None:
    """What is wrong with `adapter`. If nothing is, it is given its `row_layers`."""
    if adapter.has_prompt_adapter:
        return "its PEFT adapter works on the whole prompt"
    rows, watch = tokens.new_tensor([len(sources) - 1, 0, len(sources) - 1]), _LayerWatch(adapter.module)
    try:
        with watch.batch_of(len(sources)) if adapter.nudges_start else nullcontext():
            state = adapter.start_together(sources)
        with watch.batch_of(len(sources)):
            first, state = adapter.advance(state, tokens[:, :1])
        with watch.batch_of(len(rows)):
            rest, _ = adapter.advance(adapter.select(state, rows), tokens[rows, 1:])
        second, _ = adapter.advance(state, tokens[:, 1:2])
        found = [(first, expected[:, :1]), (rest, expected[rows, 1:]), (second, expected[:, 1:2])]
        if not all(scores_agree(logits, own, adapter.module) for logits, own in found):
            return "its scores in a batch with a cache differ from those without"
        if adapter.reads_in_parallel and _drops_recurrent_state(adapter, state, tokens[:, 2:]):
            return "it drops its recurrent state when it reads several tokens"
    except Exception as error:  # as above
        return f"with a cache it fails: {first_line(error)}"
    adapter.row_layers = watch.row_layers()
    if adapter.takes_back is not TakesBack.NOTHING and not _takes_back(adapter, sources, tokens, expected):
        adapter.takes_back = TakesBack.NOTHING
    return None


def _takes_back(adapter: Transformer, sources: Sequence[Any], tokens: Tensor, expected: Tensor) -> bool:
    """Whether it gives the right scores once it has read wrong tokens, and unread them."""
    try:
        _, state = adapter.advance(adapter.start_together(sources), torch.cat([tokens[:, :2], tokens[:, :3]], 1))
        logits, _ = adapter.advance(adapter.take_back(state, [3] * len(sources)), tokens[:, 2:])
    except Exception:  # as above
        return False
    return scores_agree(logits, expected[:, 2:], adapter.module)


def _drops_recurrent_state(adapter: Transformer, state: Any, tokens: Tensor) -> bool:
    """In half precision that could pass for rounding. But a state of NaNs, if it is read, shows in any precision."""
    spoiled = [part.fill_(torch.nan) for part in caches.recurrent_states(getattr(state, "cache", None))]
    return bool(spoiled) and not adapter.advance(state, tokens)[0].isnan().any()


class _LayerWatch:
    """Finds the linear and word-embedding layers that a nudge can reach, and that have the batch's rows first.

    That leaves out position tables, routers that return their choices, indexers that take no gradient, and layers whose
    weights are read directly. Routed experts are left out by name, as their share of the tokens could pass for rows.
    """

    def __init__(self, net: Any) -> None:
        sizes = {net.get_input_embeddings().weight.shape[0], getattr(net.get_output_embeddings(), "out_features", None)}
        self._layers = [
            layer
            for name, layer in net.named_modules()
            if (isinstance(layer, nn.Linear | Conv1D) and "expert" not in name)
            or (isinstance(layer, nn.Embedding) and layer.num_embeddings in sizes and "position" not in name)
        ]
        self._fits: dict[nn.Module, bool] = {}

    @contextmanager
    def batch_of(self, rows: int) -> Iterator[None]:
        def note(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
            fits = torch.is_grad_enabled() and _maps_rows(layer, inputs, output, rows)
            self._fits[layer] = fits and self._fits.get(layer, True)

        with ExitStack() as hooks, torch.enable_grad():  # the weights are frozen, so no graph is kept
            for layer in self._layers:
                hooks.enter_context(layer.register_forward_hook(note))
            yield

    def row_layers(self) -> list[nn.Module]:
        return [layer for layer in self._layers if self._fits.get(layer)]


def _maps_rows(layer: nn.Module, inputs: tuple[Any, ...], output: Any, rows: int) -> bool:
    """Whether the output is [B, …, width] or [B·T, width], with the width that the layer states."""
    if not (inputs and isinstance(output, Tensor)):
        return False
    width = output.shape[-1]
    has_rows_first = len(output) == rows or (output.ndim == 2 and len(output) % rows == 0)
    return has_rows_first and getattr(layer, "out_features", width) == width
