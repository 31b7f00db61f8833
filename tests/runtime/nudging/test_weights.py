import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.nudging.weights import select_weights
from tests.runtime.small_models import chars, gru, tiny_transformer


def chosen(model, weights):
    slots, shared = select_weights(model, weights)
    names = {layer: name for name, layer in model.module.named_modules()}
    return {f"{names[slot.layer]}.{slot.attribute}" for slot in slots}, shared


def test_groups_of_t5_do_not_follow_tied_embeddings():
    model = rt.from_transformers(*tiny_transformer("t5"))
    assert model.module.lm_head.weight is model.module.shared.weight
    assert chosen(model, "output") == ({"lm_head.weight"}, True)
    for group in ("encoder", "decoder"):
        assert {name.split(".")[0] for name in chosen(model, group)[0]} == {group}
    assert {name.split(".")[-2] for name in chosen(model, "attention")[0]} == set("qkvo")
    assert chosen(model, ["output", "encoder"]) == chosen(model, "encoder, lm_head")


def test_patterns_and_groups_of_a_plain_module():
    model = gru("ab")
    assert chosen(model, "output") == ({"head.weight", "head.bias"}, False)
    assert chosen(model, "*.weight_hh*")[0] == {"encoder.weight_hh_l0", "decoder.weight_hh_l0"}
    assert len(chosen(model, "decoder")[0]) == 4


@pytest.mark.parametrize("weights", ["encoder", "decodr", ["output", "*.nothing"]])
def test_a_choice_that_matches_nothing_is_refused(weights):
    with pytest.raises(grammarc.InputError, match=r"matches no parameter.*groups are all, decoder, attention, output"):
        select_weights(rt.from_transformers(*tiny_transformer("gpt2")), weights)


def test_norms_alone_can_be_nudged():
    model = rt.from_transformers(*tiny_transformer("gpt2"))
    assert chosen(model, "ln_f") == ({"transformer.ln_f.weight", "transformer.ln_f.bias"}, False)
    first = rt.enforce(model, chars("S -> .*"), ["hi"], max_length=2)[0].output
    record = {"input": first, "greeting": "hi"}
    [result] = rt.enforce(model, chars("require ~copy(input)"), [record], "nudge", "{greeting}", "ln_f", max_length=2)
    assert result.valid and result.steps
