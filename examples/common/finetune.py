"""Fine-tuning of a small Hugging Face model on a CPU, for the examples that need one."""

from __future__ import annotations

import math
import random
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.training.batches import length_batches
from grammarc_runtime.training.loop import Updater, fit

Pair = tuple[list[int], list[int]]  # the tokens that the model reads, and those that it must write
IGNORED = -100  # the label that torch's cross-entropy skips
STEPS_PER_LINE = 10


def finetune(
    name: str,
    records: Sequence[Mapping[str, Any]],
    folder: Path,
    *,
    epochs: int,
    rate: float,
    batch_size: int = 16,
    chat_template: str | None = None,
) -> None:
    """Teach the model `name`, but not its embeddings, to answer each `input` with its `target`."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    torch.manual_seed(0)
    rng = random.Random(0)
    has_encoder = AutoConfig.from_pretrained(name).is_encoder_decoder
    loader: Any = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
    model = loader.from_pretrained(name, dtype=torch.float32)
    model.get_input_embeddings().requires_grad_(False)
    model.get_output_embeddings().requires_grad_(False)
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    if chat_template is not None:
        tokenizer.chat_template = chat_template
    pairs = [_tokenize(tokenizer, record, has_encoder) for record in records]
    lengths = [len(source) + len(target) for source, target in pairs]
    batch_loss = _encoder_decoder_loss if has_encoder else _decoder_loss

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, betas=(0.9, 0.98), fused=True)
    steps = epochs * math.ceil(len(pairs) / batch_size)
    updater = Updater.for_steps(optimizer, steps, max_norm=1.0)
    losses = []

    def loss_of(batch: list[int]) -> Tensor:
        return batch_loss(model, [pairs[index] for index in batch], tokenizer.pad_token_id)

    def show(batch: list[int], loss: float) -> None:
        losses.append(loss)
        if len(losses) % STEPS_PER_LINE == 0:
            recent, spent = fmean(losses[-STEPS_PER_LINE:]), time.process_time()
            print(f"step {len(losses)}/{steps}  loss {recent:.4f}  {spent:.0f} s of CPU", file=sys.stderr)

    fit(model, updater, lambda: length_batches(lengths, batch_size, rng), loss_of, epochs=epochs, after_step=show)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tokenize(tokenizer: Any, record: Mapping[str, Any], has_encoder: bool) -> Pair:
    if has_encoder:
        source = tokenizer.encode(record["input"])
    else:
        chat = [{"role": "user", "content": record["input"]}]
        text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        source = tokenizer.encode(text, add_special_tokens=False)
    return source, [*tokenizer.encode(record["target"], add_special_tokens=False), tokenizer.eos_token_id]


def _encoder_decoder_loss(model: Any, pairs: Sequence[Pair], pad: int) -> Tensor:
    sources = pad_rows([source for source, _ in pairs], pad, model.device)
    labels = pad_rows([target for _, target in pairs], IGNORED, model.device)
    loss: Tensor = model(input_ids=sources, attention_mask=sources != pad, labels=labels, use_cache=False).loss
    return loss


def _decoder_loss(model: Any, pairs: Sequence[Pair], pad: int) -> Tensor:
    tokens = pad_rows([source + target[:-1] for source, target in pairs], pad, model.device)  # [B, T]
    labels = pad_rows(
        [[IGNORED] * (len(source) - 1) + target for source, target in pairs], IGNORED, model.device
    )  # [B, T]
    states = model.base_model(input_ids=tokens, use_cache=False).last_hidden_state  # [B, T, H]
    scored = labels != IGNORED
    return functional.cross_entropy(model.get_output_embeddings()(states[scored]), labels[scored])
