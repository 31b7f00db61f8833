"""A quantised model is nudged, or says why it cannot be."""

import pytest
import torch
import transformers as hf

import grammarc
import grammarc_runtime as rt
from tests.runtime.backends.families import INPUTS, SPEC, letters, tiny

WIDE = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 32}  # a block of 4-bit weights has 64


@pytest.mark.parametrize("bits", [4, 8])
def test_the_quantised_layers_themselves_move(bits, tmp_path):
    pytest.importorskip("bitsandbytes", reason="needs the dev extra")
    tiny("llama", **WIDE).save_pretrained(tmp_path)
    config = hf.BitsAndBytesConfig(**{f"load_in_{bits}bit": True})
    net = hf.AutoModelForCausalLM.from_pretrained(tmp_path, quantization_config=config, device_map="cpu")
    results = rt.enforce(rt.from_transformers(net, letters()), SPEC, INPUTS, "nudge", weights="*_proj", max_length=5)
    assert all(result.valid and result.method == "nudge" for result in results)


@pytest.mark.filterwarnings("ignore")  # torch is moving these functions to another package
def test_layers_that_pass_no_gradient_are_named_and_still_searched():
    net = torch.ao.quantization.quantize_dynamic(tiny("llama", **WIDE), {torch.nn.Linear}, dtype=torch.qint8)
    model = rt.from_transformers(net, letters())
    with pytest.raises(grammarc.InputError, match=r"give gradients, which one quantised by torch\.ao cannot"):
        rt.enforce(model, SPEC, INPUTS, "nudge")
    assert all(result.valid for result in rt.enforce(model, SPEC, INPUTS, max_length=5))
