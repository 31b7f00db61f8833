"""Loads a Hugging Face model or a PEFT adapter, from safetensors alone and with no code from its repository."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file, find_adapter_config_file

from grammarc_runtime.backends.token_classifier import TAGS

_OTHER_HEADS = ("ForMaskedLM", "ForSequenceClassification", "ForQuestionAnswering", "ForPreTraining", "BertModel")


def load(name: str, dtype: torch.dtype | str) -> tuple[Any, Any]:
    """The model, and its tokenizer or processor."""
    if not Path(name, "config.json").is_file() and find_adapter_config_file(name):
        return _load_adapted(name, dtype)
    model = _load_model(name, dtype)
    return model, _load_processor(name, model)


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


def _load_processor(name: str, model: Any) -> Any:
    reads_text = model.main_input_name == "input_ids"
    loader: Any = transformers.AutoTokenizer if reads_text else transformers.AutoProcessor
    return loader.from_pretrained(name, trust_remote_code=False)


def _load_adapted(name: str, dtype: torch.dtype | str) -> tuple[Any, Any]:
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
    has_tokenizer = _has_file(name, "tokenizer_config.json") and model.main_input_name == "input_ids"
    processor = _load_processor(name if has_tokenizer else base, model)
    if has_tokenizer and len(processor) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(processor))
    return peft.PeftModel.from_pretrained(model, name), processor


def _has_file(name: str, file: str) -> bool:
    return cached_file(name, file, _raise_exceptions_for_missing_entries=False) is not None
