import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.backends.shared_prompts import SharedPrompts
from tests.runtime.backends.families import letters, tiny
from tests.runtime.small_models import pretrained


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_plain_attention_shares_prompts(name):
    assert isinstance(pretrained(name), SharedPrompts)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("mistral", {"sliding_window": 24}),
        ("llama4_text", {"attention_chunk_size": 24}),
        ("gpt_neo", {"window_size": 24}),
        ("deepseek_v32", {"index_topk": 24}),
        ("gemma2", {"layer_types": ["full_attention"] * 2}),
        ("llama", {}),
    ],
)
def test_attention_that_a_short_probe_would_take_for_plain_is_right_on_long_prompts(family, options):
    model, random = rt.from_transformers(tiny(family, **options), letters()), torch.Generator().manual_seed(0)
    assert isinstance(model, SharedPrompts) == (family == "llama")
    text, tokens = torch.randint(4, 30, [48], generator=random).tolist(), torch.randint(4, 30, [2, 9], generator=random)
    sources = [text, text[:20] + text[30:]]
    with torch.no_grad():
        logits, _ = model.advance(model.start_together(sources), tokens)
        torch.testing.assert_close(logits, model.logits(sources, tokens), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["llama", "bloom", "gemma2"])
def test_half_precision_shares_prompts_where_float32_does(family, dtype):
    net = tiny(family, **{"layer_types": ["full_attention"] * 2} if family == "gemma2" else {}).to(dtype)
    assert isinstance(rt.from_transformers(net, letters()), SharedPrompts) == (family == "llama")
