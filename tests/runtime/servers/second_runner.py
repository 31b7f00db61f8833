"""Calls `v2.Processor` as vLLM's second model runner does: with slots that are used again, and with drafted tokens."""

import sys
from types import SimpleNamespace

import torch
from transformers import AutoTokenizer
from vllm import SamplingParams
from vllm.config import ModelConfig
from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext, LogitsProcRequestState
from vllm.v1.worker.gpu.sample.logits_processor.loader import build_custom_logits_processors_params_validator

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.vllm.v2 import Processor

tokenizer, config = AutoTokenizer.from_pretrained(sys.argv[1]), ModelConfig(sys.argv[1], dtype="float32")
one, two, three, other = tokenizer.convert_tokens_to_ids(list("123x"))
history = torch.tensor([[other] * 4, [other, one, 0, 0], [other] * 4])  # each slot's prompt, and then its output
prompt_lengths, lengths = torch.tensor([4, 1, 4]), torch.tensor([4, 2, 4])
buffers = (SimpleNamespace(gpu=it) for it in (history, prompt_lengths, prompt_lengths, lengths))
processor = Processor(SimpleNamespace(model_config=config), LogitsProcRequestState("cpu", 3, len(tokenizer), *buffers))

masked = SamplingParams(extra_args=rt.vllm_xargs(grammarc.from_regex("123")))
build_custom_logits_processors_params_validator(["grammarc_runtime.vllm.v2:Processor"])(masked)
assert [processor.add_request(slot, masked) for slot in range(3)] == [True] * 3
assert not processor.add_request(0, SamplingParams())

slots, order = torch.tensor([2, 1, 1, 1, 0]), torch.tensor([2, 1, 0])
drafted, fed = torch.tensor([0, 0, 1, 2, 0]), torch.tensor([other, one, two, three, other])
context = LogitsContext(slots, order, order.numpy(), drafted, fed, lengths[slots] + drafted - 1, lengths[order].numpy())
*rows, unmasked = processor.apply(torch.zeros(5, len(tokenizer)), context).isfinite()
assert [row.nonzero().flatten().tolist() for row in rows] == [[one], [two], [three], [tokenizer.eos_token_id]]
assert unmasked.all()
