import subprocess
import sys

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import chars, pretrained, tiny_transformer, tokenizer

FLAN = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ANYTHING = "S -> .*"


@pytest.mark.parametrize("kind", ["t5", "gpt2", "bart", "mistral"])
def test_batched_decoding_agrees_with_generate(kind):
    net, words = tiny_transformer(kind)
    model, inputs = rt.from_transformers(net, words), ["one", "a rather longer input than that", "in between"]
    for text, result in zip(inputs, rt.enforce(model, chars(ANYTHING), inputs, "none", max_length=6), strict=True):
        prompt = words(text, return_tensors="pt")
        tokens = net.generate(**prompt, max_new_tokens=6)[0, -6:]
        expected = words.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        assert result.output == expected.removeprefix(" ")


@pytest.mark.parametrize("kind", ["t5", "gpt2", "bart", "mistral"])
def test_neighbours_change_nothing(kind):
    model, inputs = rt.from_transformers(*tiny_transformer(kind)), ["one", "a rather longer input"]
    for options in ({"method": "nudge", "max_steps": 3}, {"method": "mask", "beams": 3}):
        options |= {"constraint": chars('S -> ("yes" | "no") "."'), "max_length": 4}
        alone = [rt.enforce(model, inputs=[text], **options)[0] for text in inputs]
        assert rt.enforce(model, inputs=inputs, **options) == alone


def test_a_table_of_positions_bounds_input_and_output():
    model = rt.from_transformers(*tiny_transformer("gpt2"))
    inputs = ["a" + " a" * 20, "a", "a" + " a" * 30]
    short, long, refused = rt.enforce(model, chars("S -> [0-9]+"), inputs, max_steps=1, errors="return")
    assert short.valid and long.valid
    assert "31 tokens" in str(refused)


def test_flan_t5_answers_with_a_span():
    record = {"input": "Mia saw a pair of owls in the old barn.", "question": "How many owls did Mia see?"}
    model, prompt = pretrained(FLAN), "{input} Question: {question}"
    before = [parameter._version for parameter in model.module.parameters()]
    for method in ("nudge", "mask", "guided"):
        [result] = rt.enforce(model, grammarc.load("span"), [record], method, prompt, max_length=12)
        assert result.initial_output not in record["input"]
        assert result.valid and result.output in record["input"]
    assert [parameter._version for parameter in model.module.parameters()] == before


def test_flan_t5_cannot_write_braces():
    arguments = pretrained(FLAN), chars('S -> "{" [a-z] "}"'), ["Write a letter."]
    with pytest.raises(grammarc.InputError, match=r"'\{', '\}'"):
        rt.enforce(*arguments, "mask", max_length=6)
    [result] = rt.enforce(*arguments, max_length=6)
    assert (result.valid, result.method, result.steps, result.over_length) == (True, "repair", 0, False)


def test_a_chat_model_is_nudged_through_its_template():
    model, question = pretrained(SMOL), "Is the sky blue?"
    turn = [{"role": "user", "content": question}]
    assert model.encode(question, "words") == tokenizer(SMOL).apply_chat_template(
        turn, add_generation_prompt=True, return_dict=False
    )
    [result] = rt.enforce(model, chars('S -> "No" .*'), [question], "nudge", max_length=2)
    assert result.steps and result.output.startswith("No")


def test_a_frozen_half_precision_folder(tmp_path):
    net, words = tiny_transformer("gpt2")
    net.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    model = rt.from_pretrained(tmp_path, dtype="bfloat16")
    model.module.requires_grad_(False)
    assert model.module.dtype == torch.bfloat16
    [result] = rt.enforce(model, chars('S -> "yes"'), ["a"], "nudge", max_length=1)
    assert result.output == "yes"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("./no/such/folder", {}, "no model folder"),
        ("tests", {}, "neither grammarc.json nor config.json"),
        ("not a name", {}, "cannot load the model 'not a name'"),
        (FLAN, {"device": "gpu"}, "device 'gpu'"),
        (FLAN, {"device": "cuda:99"}, "device 'cuda:99'"),
        (FLAN, {"dtype": "int8"}, "dtype 'int8'"),
    ],
)
def test_what_cannot_be_loaded_is_named_in_one_line(name, options, message):
    with pytest.raises(grammarc.InputError, match=message) as raised:
        rt.from_pretrained(name, **options)
    assert "\n" not in str(raised.value)


def test_importing_the_runtime_loads_no_extra():
    code = "import sys, grammarc_runtime; print({'transformers', 'ray'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
