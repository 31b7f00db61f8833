"""Loads a Hugging Face model or a PEFT adapter, from safetensors alone and with no code from its repository."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import cached_file

from grammarc_runtime.backends.adapters import field_of
from grammarc_runtime.backends.token_classifier import TAGS

_OTHER_HEADS = ("ForMaskedLM", "ForSequenceClassification", "ForQuestionAnswering", "ForPreTraining", "BertModel")


def load(name: str, dtype: torch.dtype | str) -> tuple[Any, Any, Any]:
    """The model, its tokenizer, and what prepares its sounds or images, if it reads those."""
    if not Path(name, "config.json").is_file() and _has_file(name, "adapter_config.json"):
        return _load_adapted(name, dtype)
    model = _load_model(name, dtype)
    return model, _load_tokenizer(name), _load_preprocessor(name, model)


def _load_model(name: str, dtype: torch.dtype | str) -> Any:
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    return _loader(config).from_pretrained(name, dtype=dtype, trust_remote_code=False, use_safetensors=True)


def _loader(config: Any) -> Any:
    architecture = (config.architectures or [""])[0]
    if architecture.endswith(TAGS):
        return transformers.AutoModelForTokenClassification
    if architecture.endswith(_OTHER_HEADS):
        raise ValueError(f"a {architecture} neither generates text nor tags words")
    if not config.is_encoder_decoder:
        return transformers.AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForSeq2SeqLM
    hears = type(config) in transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING
    return transformers.AutoModelForSpeechSeq2Seq if hears else transformers.AutoModelForImageTextToText


def _load_tokenizer(name: str) -> Any:
    """Where mistral-common is installed, a Mistral model would get a tokenizer that shows no template or pieces."""
    return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False, mistral_format=False)


def _load_preprocessor(name: str, model: Any) -> Any:
    """Not by `AutoProcessor`, which finds only the tokenizer of some published TrOCR models."""
    if (field := field_of(model)) == "input":
        return None
    loader: Any = transformers.AutoFeatureExtractor if field == "audio" else transformers.AutoImageProcessor
    return loader.from_pretrained(name, trust_remote_code=False)


def _load_adapted(name: str, dtype: torch.dtype | str) -> tuple[Any, Any, Any]:
    """The tokenizer is the adapter's where it has one, which may have more tokens than the base model's."""
    if importlib.util.find_spec("peft") is None:
        raise ValueError("it is a PEFT adapter, and peft is missing: pip install 'grammarc[hf]'")
    import peft

    if not _has_file(name, "adapter_model.safetensors"):
        raise ValueError("it has no adapter_model.safetensors")
    base = peft.PeftConfig.from_pretrained(name).base_model_name_or_path
    if not base:
        raise ValueError("its adapter_config.json names no base_model_name_or_path")
    model = _load_model(base, dtype)
    has_tokenizer = _has_file(name, "tokenizer_config.json")
    tokenizer = _load_tokenizer(name if has_tokenizer else base)
    if has_tokenizer and len(tokenizer) > model.config.get_text_config(decoder=True).vocab_size:
        model.resize_token_embeddings(len(tokenizer))
    return peft.PeftModel.from_pretrained(model, name), tokenizer, _load_preprocessor(base, model)


def _has_file(name: str, file: str) -> bool:
    return cached_file(name, file, _raise_exceptions_for_missing_entries=False) is not None
