"""Teaching Hugging Face models."""

import copy
import random

import numpy as np
import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.backends import test_media, test_token_classifier
from tests.runtime.small_models import tiny_transformer
from tests.runtime.teaching.test_teach import Killed, kill_at, same_weights

peft = pytest.importorskip("peft")

YES = grammarc.from_regex("yes")
INPUTS = [f"question {number}" for number in range(8)]
QUICK = {"max_length": 4, "rate": 0.03, "epochs": 2, "batch_size": 4, "hold_out": 0}


def saved(folder, net, words):
    net.save_pretrained(folder)
    words.save_pretrained(folder)
    return rt.from_pretrained(folder)


def log_probability(model):
    return rt.enforce(model, YES, INPUTS[:1], "mask", max_length=4)[0].log_probability


@pytest.mark.parametrize("kind", ["t5", "gpt2", "mistral"])
def test_the_adapter_loads_in_plain_peft_and_the_base_is_untouched(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base = saved("base", *tiny_transformer(kind))
    before, weights, layers = log_probability(base), copy.deepcopy(base.module.state_dict()), repr(base.module)
    states = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    taught = rt.teach(base, YES, INPUTS, tmp_path / "taught", **QUICK)

    assert states == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())
    assert same_weights(base.module.state_dict(), weights)
    assert (repr(base.module), log_probability(base)) == (layers, pytest.approx(before, abs=1e-3))
    assert all(weight.requires_grad and weight.grad is None for weight in base.module.parameters())
    monkeypatch.chdir(tmp_path / "taught")
    loader = peft.AutoPeftModelForSeq2SeqLM if kind == "t5" else peft.AutoPeftModelForCausalLM
    in_plain_peft = rt.from_transformers(loader.from_pretrained("."), base.tokenizer)
    after = pytest.approx(log_probability(taught.model), abs=1e-3)
    assert log_probability(in_plain_peft) == after == log_probability(rt.from_pretrained("."))
    assert after.expected > before


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    base = rt.from_transformers(*tiny_transformer("t5"))
    whole = rt.teach(base, YES, INPUTS, tmp_path / "whole", **QUICK)
    with pytest.raises(Killed):
        rt.teach(base, YES, INPUTS, tmp_path / "broken", **QUICK, on_step=kill_at(3))
    resumed = rt.teach(base, YES, INPUTS, tmp_path / "broken", **QUICK)
    assert resumed.resumed_at == 2
    assert same_weights(resumed.model.module.state_dict(), whole.model.module.state_dict())


def test_an_adapter_is_taught_further_in_a_copy(tmp_path):
    rt.teach(saved(tmp_path / "base", *tiny_transformer("t5")), YES, INPUTS, tmp_path / "first", **QUICK)
    first = rt.from_pretrained(tmp_path / "first")
    before = log_probability(first)
    rt.teach(first, YES, INPUTS, tmp_path / "second", **QUICK)
    assert log_probability(rt.from_pretrained(tmp_path / "second")) > log_probability(first) == pytest.approx(before)


def test_a_named_adapter_with_new_tokens_and_several_templates_is_saved_whole(tmp_path):
    base = saved(tmp_path / "base", *tiny_transformer("gpt2"))
    net, words = base.module, base.tokenizer
    words.add_tokens(["question 0"])
    words.chat_template = dict.fromkeys(["default", "tool_use"], "{{ messages[0].content }}")
    net.resize_token_embeddings(len(words), mean_resizing=False)
    config = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)
    adapted = rt.from_transformers(peft.get_peft_model(net, config, "mine"), words)
    with pytest.warns(UserWarning, match="save_embedding_layers"):
        taught = rt.teach(adapted, YES, INPUTS, tmp_path / "taught", **QUICK)
    assert log_probability(rt.from_pretrained(tmp_path / "taught")) == pytest.approx(log_probability(taught.model))


def test_no_tokenizer_is_replaced_and_no_hub_name_is_hidden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net, words = tiny_transformer("t5")
    net.name_or_path = "owner/model"
    words.save_pretrained("mine")
    for folder, message in (("mine", "tokenizer.json"), ("owner/model", "would hide the base model")):
        with pytest.raises(grammarc.InputError, match=message):
            rt.teach(rt.from_transformers(net, words), YES, INPUTS, folder, **QUICK)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_token_classifier_learns_to_tag_validly(tmp_path, dtype):
    saved(tmp_path / "base", *test_token_classifier.tiny("bert"))
    base, spec = rt.from_pretrained(tmp_path / "base", dtype=dtype), test_token_classifier.BIO
    sentences = test_token_classifier.SENTENCES
    rt.teach(base, spec, sentences, tmp_path / "taught", rate=0.02, epochs=30, hold_out=0)
    results = [rt.enforce(model, spec, sentences, "none") for model in (base, rt.from_pretrained(tmp_path / "taught"))]
    assert [all(result.valid for result in each) for each in results] == [False, True]


def test_a_model_of_speech_learns(tmp_path):
    net, features = test_media.tiny_whisper()
    base = rt.from_transformers(net, test_media.letters(), preprocessor=features)
    clips = [{"audio": test_media.tone(hertz, 0.2), "sampling_rate": test_media.RATE} for hertz in (200, 400)]
    taught = rt.teach(base, YES, clips, tmp_path, **QUICK | {"max_length": 5, "epochs": 5})
    before, after = (rt.enforce(it, YES, clips, "mask", max_length=5)[0] for it in (base, taught.model))
    assert after.log_probability > before.log_probability
