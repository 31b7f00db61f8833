"""Which adapters might serve a Hugging Face model that generates text."""

from __future__ import annotations

import importlib.util
from typing import Any

from grammarc import InputError
from grammarc_runtime.backends.caches import has_only_full_attention
from grammarc_runtime.backends.decoder_only import DecoderOnly, TokenByToken
from grammarc_runtime.backends.encoder_decoder import EncoderDecoder
from grammarc_runtime.backends.huggingface import Transformer
from grammarc_runtime.backends.media import Images, Speech, Whisper
from grammarc_runtime.backends.shared_prompts import SharedPrompts

_PARTS = {"audio": "feature_extractor", "image": "image_processor"}
_READERS = {"audio": "soundfile", "image": "PIL"}


def adapters_for(model: Any, processor: Any, preprocessor: Any, chat: bool | None) -> list[Transformer]:
    """Fastest first. `processor` is a tokenizer, or holds one."""
    tokenizer = getattr(processor, "tokenizer", processor)
    if getattr(model, "generation_config", None) is None:
        raise InputError(
            f"{type(model).__name__} does not generate text; load it with AutoModelForSeq2SeqLM or AutoModelForCausalLM"
        )
    if chat and not tokenizer.chat_template:
        raise InputError("chat=True, but the tokenizer has no chat template")
    if not model.config.is_encoder_decoder:
        kinds = [*([SharedPrompts] if has_only_full_attention(model.config) else []), DecoderOnly, TokenByToken]
        return [kind(model, tokenizer, bool(tokenizer.chat_template) if chat is None else chat) for kind in kinds]
    if (field := field_of(model)) == "input":
        return [EncoderDecoder(model, tokenizer)]
    return [_media_adapter(field, model, tokenizer, preprocessor or getattr(processor, _PARTS[field], None))]


def field_of(model: Any) -> str:
    """The field of a record that the model reads."""
    fields = {"input_ids": "input", "input_features": "audio", "input_values": "audio"}
    return fields.get(model.main_input_name, "image") if model.config.is_encoder_decoder else "input"


def _media_adapter(field: str, model: Any, tokenizer: Any, preprocessor: Any) -> Transformer:
    if importlib.util.find_spec(_READERS[field]) is None:
        raise InputError(f"this model needs the package {_READERS[field]}: pip install 'grammarc[media]'")
    if preprocessor is None:
        raise InputError(f"the model reads {field}: pass its processor, or its {_PARTS[field]} as preprocessor=")
    if field == "image":
        return Images(model, tokenizer, preprocessor)
    return (Whisper if model.config.model_type == "whisper" else Speech)(model, tokenizer, preprocessor)
