import pytest
import transformers as hf

import grammarc
import grammarc_runtime as rt
from tests.runtime.backends.families import INPUTS, SPEC, letters, tiny
from tests.runtime.backends.test_model_faults import outputs, tagging_model


def test_a_special_token_is_text_only_where_the_spec_names_it():
    model = rt.from_transformers(*tagging_model())
    assert outputs(model, "[a-z]+") == ["bo", "bo"]
    assert outputs(model, r"<\|name\|>[a-z]+", ["none"]) == ["<|name|>bo"]
    assert outputs(model, r"<\|name\|>al", ["mask", "auto"]) == ["<|name|>al"] * 2
    vocabulary = model.vocabulary("chars").for_spec(grammarc.from_regex(r"<\|name\|>al"))
    assert [vocabulary.pieces[token] for token in vocabulary.encode("<|name|>al")] == [b"<|name|>", b"a", b"l"]


@pytest.mark.parametrize("rest", ["cpu", "disk"])
def test_offloaded_weights_are_nudged_as_others_are_or_refused(tmp_path, rest):
    net = tiny("llama", hidden_size=256, intermediate_size=512)  # large enough for low-rank deltas
    net.save_pretrained(tmp_path)
    places = {"model.layers": "disk", "model.rotary_emb": "cpu"}
    places |= dict.fromkeys(["model.embed_tokens", "model.norm", "lm_head"], rest)
    offloaded = hf.AutoModelForCausalLM.from_pretrained(tmp_path, device_map=places, offload_folder=tmp_path / "disk")
    models = [rt.from_transformers(one, letters()) for one in (net, offloaded)]
    own, found = (rt.enforce(model, SPEC, INPUTS[:1], "nudge", max_length=4, max_steps=3)[0] for model in models)
    assert len(found.trace) > 1 and [step.output for step in found.trace] == [step.output for step in own.trace]
    with pytest.raises(grammarc.InputError, match="offloaded"):
        rt.enforce(models[1], SPEC, INPUTS, "nudge", weights="input_layernorm", max_length=4)
