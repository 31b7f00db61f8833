"""From a name, a folder or a Hugging Face model to an adapter. transformers is imported only where it is needed."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from grammarc import InputError
from grammarc_runtime import energy, seq2seq, storage
from grammarc_runtime.backends.devices import usable_device
from grammarc_runtime.backends.model import Model
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.options import first_line

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_LOADERS: dict[str, Callable[[Path, torch.device], Model]] = {"seq2seq": seq2seq.load, "tagger": energy.load}
"""The loader for each kind of folder that `grammarc train` writes."""


def from_transformers(model: Any, tokenizer: Any, *, chat: bool | None = None, preprocessor: Any = None) -> Model:
    """Adapt a Hugging Face model. A decoder-only one reads through its chat template, if any, unless `chat=False`.

    A model of speech or images needs its feature extractor or image processor too: as `preprocessor`, or in a processor
    that is given as `tokenizer`.
    """
    from grammarc_runtime.backends.adapters import adapters_for
    from grammarc_runtime.backends.self_check import first_that_agrees
    from grammarc_runtime.backends.token_classifier import TAGS, TokenClassifier

    if not hasattr(getattr(tokenizer, "tokenizer", tokenizer), "convert_ids_to_tokens"):
        raise InputError(f"from_transformers takes a Hugging Face tokenizer, not a {type(tokenizer).__name__}")
    if type(model).__name__.endswith(TAGS):
        return TokenClassifier(model, tokenizer)
    adapters = adapters_for(model, tokenizer, preprocessor, chat)
    with borrowed(model):
        return first_that_agrees(adapters)


def from_pretrained(
    name: str | os.PathLike[str], *, device: str | torch.device | None = None, dtype: str | torch.dtype | None = None
) -> Model:
    """Load a hub model, a Hugging Face or PEFT folder, or a folder from `grammarc train`.

    The default device is the CPU, where the default precision is float32; elsewhere it is the checkpoint's own.
    """
    device = usable_device(device)
    precision = _DTYPES.get(dtype, dtype) if isinstance(dtype, str) else dtype
    if precision is not None and not (isinstance(precision, torch.dtype) and precision.is_floating_point):
        raise InputError(f"unknown dtype {dtype!r}; choose from {', '.join(_DTYPES)}")
    name = os.path.expanduser(name)
    with torch.inference_mode(False):
        kind = storage.kind_of(name)
        if kind is None:
            return _from_hub(name, device, precision or (torch.float32 if device.type == "cpu" else "auto"))
        if kind not in _LOADERS:
            raise InputError(f"{name} holds a model of the unknown kind {kind!r}; a newer grammarc may read it")
        model = _LOADERS[kind](Path(name), device)
        if precision is not None:
            model.module.to(precision)
        return model


def _from_hub(name: str, device: torch.device, dtype: torch.dtype | str) -> Model:
    path = Path(name)
    if path.exists() and not any((path / file).is_file() for file in ("config.json", "adapter_config.json")):
        raise InputError(f"{name} is not a model folder: it holds neither grammarc.json nor config.json")
    if not path.exists() and (path.is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise InputError(f"there is no model folder {name}")
    if importlib.util.find_spec("transformers") is None:
        raise InputError(f"loading {name!r} needs transformers: pip install 'grammarc[hf]'")
    from grammarc_runtime.backends.checkpoints import load

    try:
        model, tokenizer, preprocessor = load(name, dtype)
    except Exception as error:  # the hub client, the weight reader and each tokenizer raise kinds of their own
        raise InputError(f"cannot load the model {name!r}: {first_line(error)}") from error
    return from_transformers(model.to(device), tokenizer, preprocessor=preprocessor)
