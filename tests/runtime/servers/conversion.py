"""Converts a SmolLM2 model from its published weights to GGUF, which llama.cpp and Ollama read."""

import contextlib
import json
from pathlib import Path

import gguf
import safetensors.torch
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_COUNTS = {  # GGUF's name for each whole number of the config
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "block_count": "num_hidden_layers",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
}
_REALS = {"attention.layer_norm_rms_epsilon": "rms_norm_eps", "rope.freq_base": "rope_theta"}


def _published(name, file):
    return json.loads(Path(hf_hub_download(name, file)).read_text(encoding="utf-8"))


def _describe_tokenizer(file, name, config):
    tokenizer = _published(name, "tokenizer.json")
    pieces = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    controls = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    for key, text in {"ggml.model": "gpt2", "ggml.pre": "smollm"}.items():
        file.add_string(f"tokenizer.{key}", text)
    file.add_string("tokenizer.chat_template", _published(name, "tokenizer_config.json")["chat_template"])
    file.add_array("tokenizer.ggml.tokens", pieces)
    file.add_array("tokenizer.ggml.token_type", [kinds[piece in controls] for piece in pieces])
    file.add_array("tokenizer.ggml.merges", tokenizer["model"]["merges"])
    for key in ("bos_token_id", "eos_token_id"):
        file.add_uint32(f"tokenizer.ggml.{key}", config[key])


def write_gguf(path, name=MODEL):
    """With its matrices in eight bits."""
    config, file = _published(name, "config.json"), gguf.GGUFWriter(path, "llama")
    for key, source in _COUNTS.items():
        file.add_uint32(f"llama.{key}", config[source])
    for key, source in _REALS.items():
        file.add_float32(f"llama.{key}", config[source])
    _describe_tokenizer(file, name, config)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated_pairs = config["hidden_size"] // config["num_attention_heads"] // 2
    for key, tensor in safetensors.torch.load_file(hf_hub_download(name, "model.safetensors")).items():
        own = names[key.removesuffix(".weight")]
        if own.endswith(("attn_q", "attn_k")):  # llama.cpp rotates neighbours, where transformers rotates halves
            tensor = tensor.unflatten(0, (-1, 2, rotated_pairs)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim > 1 else gguf.GGMLQuantizationType.F32
        file.add_tensor(f"{own}.weight", gguf.quantize(tensor.float().numpy(), kind), raw_dtype=kind)
    with contextlib.closing(file):
        for write in (file.write_header_to_file, file.write_kv_data_to_file, file.write_tensors_to_file):
            write()
