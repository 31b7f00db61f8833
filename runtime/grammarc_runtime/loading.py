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
from grammarc_runtime.backends.self_check import disagreement
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.options import first_line

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_TAGS = "ForTokenClassification"
_OTHER_HEADS = ("ForMaskedLM", "ForSequenceClassification", "ForQuestionAnswering", "ForPreTraining", "BertModel")
_LOADERS: dict[str, Callable[[Path, torch.device], Model]] = {"seq2seq": seq2seq.load, "tagger": energy.load}
"""The loader for each kind of folder that `grammarc train` writes."""


def from_transformers(model: Any, tokenizer: Any, *, chat: bool | None = None) -> Model:
    """Adapt a Hugging Face model. A decoder-only one reads through its chat template, if any, unless `chat=False`."""
    from grammarc_runtime.backends.huggingface import DecoderOnly, EncoderDecoder
    from grammarc_runtime.backends.shared_prompts import SharedPrompts
    from grammarc_runtime.backends.token_classifier import TokenClassifier

    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise InputError(f"from_transformers takes a Hugging Face tokenizer, not a {type(tokenizer).__name__}")
    if type(model).__name__.endswith(_TAGS):
        return TokenClassifier(model, tokenizer)
    if getattr(model, "generation_config", None) is None:
        raise InputError(
            f"{type(model).__name__} does not generate text; load it with AutoModelForSeq2SeqLM or AutoModelForCausalLM"
        )
    if chat and not tokenizer.chat_template:
        raise InputError("chat=True, but the tokenizer has no chat template")
    if model.config.is_encoder_decoder:
        return EncoderDecoder(model, tokenizer)
    chat = bool(tokenizer.chat_template) if chat is None else chat
    if SharedPrompts.may_serve(model) and _passes_self_check(shared := SharedPrompts(model, tokenizer, chat)):
        return shared
    return DecoderOnly(model, tokenizer, chat)


def _passes_self_check(adapter: Model) -> bool:
    with borrowed(adapter.module):
        tokens = torch.arange(10, 18, device=adapter.device).view(2, 4)
        return disagreement(adapter, [list(range(20, 31)), list(range(20, 34))], tokens) is None


def from_pretrained(
    name: str | os.PathLike[str], *, device: str | torch.device | None = None, dtype: str | torch.dtype | None = None
) -> Model:
    """Load a hub model, a Hugging Face folder, or a folder from `grammarc train`.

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
    if path.exists() and not (path / "config.json").is_file():
        raise InputError(f"{name} is not a model folder: it holds neither grammarc.json nor config.json")
    if not path.exists() and (path.is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise InputError(f"there is no model folder {name}")
    if importlib.util.find_spec("transformers") is None:
        raise InputError(f"loading {name!r} needs transformers: pip install 'grammarc[hf]'")
    import transformers

    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        loader: Any = (
            transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        )
        architecture = (config.architectures or [""])[0]
        if architecture.endswith(_TAGS):
            loader = transformers.AutoModelForTokenClassification
        elif architecture.endswith(_OTHER_HEADS):
            raise ValueError(f"a {architecture} neither generates text nor tags words")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = loader.from_pretrained(name, dtype=dtype, trust_remote_code=False, use_safetensors=True)
    except Exception as error:  # the hub client, the weight reader and each tokenizer raise kinds of their own
        raise InputError(f"cannot load the model {name!r}: {first_line(error)}") from error
    return from_transformers(model.to(device), tokenizer)
