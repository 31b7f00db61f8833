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
    """Adapt a Hugging Face model that generates text or tags words.

    Args:
        model, tokenizer: The model and its tokenizer, or a processor that holds the tokenizer.
        chat: Whether a decoder-only model reads through its chat template. By default it does, if it has one.
        preprocessor: The feature extractor or image processor of a model of speech or images, unless the processor
            holds it.

    Returns a model for `enforce`. Raises `InputError` if the model cannot be run, and warns if it runs only slowly.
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
    """Load a model for `enforce`. No code from the model's repository is run.

    Args:
        name: A name on the Hugging Face hub, a Hugging Face or PEFT folder, or a folder from `grammarc train`.
        device: Where the model runs. The default is the CPU.
        dtype: "float32", "float16" or "bfloat16". The default is float32 on the CPU, and elsewhere the model's own.

    Raises `InputError` if the model cannot be found or read, or the device or the dtype cannot be used.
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
