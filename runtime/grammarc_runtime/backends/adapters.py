"""Which adapters might serve a Hugging Face model that generates text."""

from __future__ import annotations

import importlib.util
from typing import Any

from grammarc import InputError
from grammarc_runtime.backends.decoder_only import DecoderOnly, TokenByToken
from grammarc_runtime.backends.encoder_decoder import EncoderDecoder
from grammarc_runtime.backends.huggingface import Transformer
from grammarc_runtime.backends.media import Images, Speech, Whisper
from grammarc_runtime.backends.shared_prompts import SharedPrompts


def adapters_for(model: Any, processor: Any, chat: bool | None) -> list[Transformer]:
    """Fastest first. `processor` is a tokenizer, or holds one."""
    tokenizer = getattr(processor, "tokenizer", processor)
    if getattr(model, "generation_config", None) is None:
        raise InputError(
            f"{type(model).__name__} does not generate text; load it with AutoModelForSeq2SeqLM or AutoModelForCausalLM"
        )
    if chat and not tokenizer.chat_template:
        raise InputError("chat=True, but the tokenizer has no chat template")
    if not model.config.is_encoder_decoder:
        kinds = [*([SharedPrompts] if SharedPrompts.may_serve(model) else []), DecoderOnly, TokenByToken]
        return [kind(model, tokenizer, bool(tokenizer.chat_template) if chat is None else chat) for kind in kinds]
    if model.main_input_name == "input_ids":
        return [EncoderDecoder(model, tokenizer)]
    if model.main_input_name == "pixel_values":
        return [Images(model, tokenizer, _part(processor, "image_processor", "PIL"))]
    speech = Whisper if model.config.model_type == "whisper" else Speech
    return [speech(model, tokenizer, _part(processor, "feature_extractor", "soundfile"))]


def _part(processor: Any, name: str, reader: str) -> Any:
    """`reader` is the package that opens its files."""
    if importlib.util.find_spec(reader) is None:
        raise InputError(f"this model needs the package {reader}: pip install 'grammarc[media]'")
    if not hasattr(processor, name):
        raise InputError(f"this model does not read text: pass its AutoProcessor, not a {type(processor).__name__}")
    return getattr(processor, name)
