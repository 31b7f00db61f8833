"""Copying transformers' caches, whatever their layers hold, and differentiating through them."""

from __future__ import annotations

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, DynamicLayer


def fork(value: Any) -> Any:
    """A copy that is the caller's own once it has been reordered, which replaces each tensor that has rows."""
    if isinstance(value, Tensor):
        return value if value.ndim else value.clone()  # a count of tokens, which is added to in place
    if isinstance(value, list):
        return [fork(item) for item in value]
    if isinstance(value, dict):
        return {key: fork(item) for key, item in value.items()}
    if hasattr(value, "reorder_cache") and not isinstance(value, type):
        value = copy.copy(value)
        vars(value).update(fork(vars(value)))
    return value


def selected(cache: Any, rows: Tensor) -> Any:
    """A new cache of `rows`. `cache` stays usable."""
    cache = fork(cache)
    if cache is not None:
        cache.reorder_cache(rows)
    return cache


def has_only_full_attention(config: Any) -> bool:
    """False for windows and chunks too, which matter only in texts longer than the self-check's."""
    return all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)


def is_recurrent(cache: Any) -> bool:
    """Whether each layer keeps a state of one size, and none keeps keys and values."""
    return all(getattr(cache, "is_linear", None) or [False])


def recurrent_states(cache: Any) -> list[Tensor]:
    tables = [getattr(layer, "recurrent_states", {}) for layer in getattr(cache, "layers", ())]
    return [state for table in tables for state in table.values() if state is not None]


def kept_for_backward(cache: Any) -> AbstractContextManager[Any]:
    """A recurrent layer writes its new state over the old, which the backward pass needs. In here, that gets copies."""
    if torch.is_grad_enabled() and recurrent_states(cache):
        return torch.autograd.graph.saved_tensors_hooks(_copied_unless_weight, lambda tensor: tensor)
    return nullcontext()


def _copied_unless_weight(tensor: Tensor) -> Tensor:
    is_weight = isinstance(tensor, nn.Parameter) or isinstance(tensor._base, nn.Parameter)
    return tensor.detach() if is_weight else tensor.detach().clone()
