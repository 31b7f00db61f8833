"""Tiny random models of Hugging Face's families, built from their configs, over one small tokenizer."""

import dataclasses
import functools
import string

import tokenizers
import torch
import transformers as hf

import grammarc

SPEC = grammarc.from_regex("yes|no")
INPUTS = ["one", "a rather longer input"]
MAX_LENGTH = 5
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
SYMBOLS = [*SPECIALS, *string.ascii_lowercase, " ", ",", "."]

_SIZES = {
    16: "hidden_size d_model n_embd dim embed_dim embedding_size emb_dim word_embed_proj_dim lru_width"
    " attention_hidden_size hidden_dim",
    24: "intermediate_size d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim ffn_hidden_size n_inner dff"
    " intermediate_size_mlp shared_intermediate_size dense_intermediate_size",
    8: "head_dim d_kv moe_intermediate_size shared_expert_intermediate_size kv_lora_rank q_lora_rank v_head_dim"
    " linear_key_head_dim linear_value_head_dim hidden_size_per_layer_input",
    4: "num_experts num_local_experts n_routed_experts moe_num_experts state_size mamba_d_state qk_rope_head_dim"
    " qk_nope_head_dim rotary_dim sliding_window attention_chunk_size attention_window_size window_size"
    " chunk_size mamba_chunk_size",
    2: "num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers num_encoder_layers"
    " num_decoder_layers num_attention_heads num_key_value_heads num_heads n_head n_heads attention_heads"
    " encoder_attention_heads decoder_attention_heads num_encoder_attention_heads num_decoder_attention_heads"
    " linear_num_key_heads linear_num_value_heads num_experts_per_tok",
    1: "n_group topk_group n_groups mamba_n_groups first_k_dense_replace",
    64: "max_position_embeddings n_positions max_seq_len",
    len(SYMBOLS): "vocab_size decoder_vocab_size src_vocab_size tgt_vocab_size vocab_size_per_layer_input",
}
_TOKENS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0}
_SMALL = {name: size for size, names in _SIZES.items() for name in names.split()}


_USUAL = """
    bart bloom cohere2 deepseek_v3 deepseek_v32 falcon falcon_mamba fsmt gemma2 gemma3_text gemma4_text glm4 gpt2
    gpt_bigcode gpt_neox gpt_oss gptj granitemoe llama llama4_text longt5 m2m_100 mamba marian mbart minimax mistral
    mixtral mpt mt5 olmo2 opt pegasus phi3 phimoe qwen2 qwen3 qwen3_moe rwkv t5 xglm
"""
_HYBRID = {"layer_types": ["linear_attention", "full_attention"]}
FAMILIES = {family: {} for family in _USUAL.split()} | {
    "bamba": {"attn_layer_indices": [1], "mamba_n_heads": 4, "mamba_d_head": 8},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "led": {"attention_window": 4, "max_encoder_position_embeddings": 64, "max_decoder_position_embeddings": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba2": {"num_heads": 4},
    "nllb-moe": {"encoder_sparse_step": 2, "decoder_sparse_step": 2},
    "qwen3_5_text": _HYBRID,
    "qwen3_next": _HYBRID,
    "recurrent_gemma": {"block_types": ["recurrent", "attention"]},
    "roberta": {"is_decoder": True},
    "switch_transformers": {"num_sparse_encoder_layers": 1, "num_sparse_decoder_layers": 1},
}
"""Each family, with what its config needs beside the small sizes."""


@functools.cache
def letters():
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({s: i for i, s in enumerate(SYMBOLS)}, [], unk_token="<unk>"))
    backend.decoder = tokenizers.decoders.Fuse()
    roles = dict(zip(("bos_token", "pad_token", "eos_token", "unk_token"), SPECIALS, strict=True))
    return hf.PreTrainedTokenizerFast(tokenizer_object=backend, **roles)


def small_config(family, **own):
    kind = hf.CONFIG_MAPPING[family]
    fields = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in _SMALL.items() if name in fields} | _TOKENS | own)


def randomised(build):
    """Matrices are large beside the embeddings, so that each token depends on all that came before it."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net = build().eval()
        for name, weight in net.named_parameters():
            if weight.ndim > 1:
                weight.data.normal_(std=0.25 if len(weight) >= len(SYMBOLS) else 0.4)
            elif name.endswith(".bias"):
                weight.data.normal_(std=0.05)
    net.generation_config.update(**_TOKENS, forced_eos_token_id=None, num_beams=1, allow_custom_entries=True)
    return net


def tiny(family, **own):
    config = small_config(family, **FAMILIES.get(family, {}) | own)
    loader = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    return randomised(lambda: loader.from_config(config))


def generated(net, words, text, count=MAX_LENGTH):
    """By the model's own `generate`."""
    prompt = words(text, return_tensors="pt", return_token_type_ids=False)
    tokens = net.generate(**prompt, max_new_tokens=count)[0]
    tokens = tokens if net.config.is_encoder_decoder else tokens[prompt["input_ids"].shape[1] :]
    return words.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).removeprefix(" ")
