import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.backends.shared_prompts import SharedPrompts
from tests.runtime.small_models import pretrained, tiny_transformer


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_plain_attention_shares_prompts(name):
    assert isinstance(pretrained(name), SharedPrompts)


def test_a_window_does_not():
    assert not isinstance(rt.from_transformers(*tiny_transformer("mistral")), SharedPrompts)


def test_half_precision_does_not():
    net, words = tiny_transformer("gpt2")
    assert not isinstance(rt.from_transformers(net.to(torch.bfloat16), words), SharedPrompts)
