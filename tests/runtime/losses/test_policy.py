import math

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import EnergyLoss, Policy, RepairLoss, RiskLoss
from tests.runtime.small_models import chars, table, tiny_transformer

ENDS_IN_B = chars('require .* "b"')
CHANCES = {"aa": 0.6, "ab": 0.3, "b": 0.1}


def own_score(net, words, prompt, text):
    """log Ψ from the model's own loss, on one unpadded row."""
    answer = [*words.encode(text, add_special_tokens=False), words.eos_token_id]
    tokens, labels = words.encode(prompt), answer
    if not net.config.is_encoder_decoder:
        tokens, labels = tokens + answer, [-100] * len(tokens) + answer
    return -net(torch.tensor([tokens]), labels=torch.tensor([labels])).loss * len(answer)


def test_greedy_gives_the_plain_output_and_its_probability():
    scores, outputs = Policy(table(CHANCES), ENDS_IN_B).greedy(["x", "y"])
    assert (outputs, scores.exp().tolist()) == (["aa", "aa"], pytest.approx([0.6, 0.6], abs=1e-3))


def test_samples_follow_the_model_and_torchs_seed():
    policy = Policy(table(CHANCES), ENDS_IN_B)
    torch.manual_seed(0)
    scores, samples = policy.sample(["x", "y"], 200)
    assert scores.flatten().tolist() == pytest.approx(
        [math.log(CHANCES[it]) for row in samples for it in row], abs=1e-3
    )
    assert {text: (samples[0] + samples[1]).count(text) / 400 for text in CHANCES} == pytest.approx(CHANCES, abs=0.08)
    assert policy.sample(["x", "y"], 200)[1] != samples
    torch.manual_seed(0)
    assert policy.sample(["x", "y"], 200)[1] == samples


@pytest.mark.parametrize("kind", ["t5", "gpt2", "mistral"])
def test_scores_and_gradients_of_subwords_are_the_models_own(kind):
    net, words = tiny_transformer(kind)
    prompts, texts = ["a", "say it once more"], ["Zbigniew's cat", "no"]
    policy = Policy(rt.from_transformers(net, words), grammarc.from_regex(".*"), max_length=8)
    spaces = [" " * (kind != "t5" and text.startswith(" ")) for text in first_tokens(net, words, prompts)]
    expected = torch.stack(
        [own_score(net, words, x, gap + y) for x, gap, y in zip(prompts, spaces, texts, strict=True)]
    )
    scores, weight = policy.log_probs(prompts, texts), net.get_input_embeddings().weight
    torch.testing.assert_close(scores, expected, atol=1e-3, rtol=1e-4)
    gradients = [torch.autograd.grad(it.sum(), weight) for it in (scores, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def first_tokens(net, words, prompts):
    outputs = (net.generate(**words(prompt, return_tensors="pt"), max_new_tokens=1) for prompt in prompts)
    return [words.decode(output[0, -1]) for output in outputs]


@pytest.mark.parametrize("loss", [EnergyLoss, RiskLoss])
def test_a_sequence_loss_makes_plain_decoding_valid(loss):
    model = table(CHANCES)
    policy, optimiser = Policy(model, ENDS_IN_B), torch.optim.Adam(model.module.parameters(), 0.1)
    torch.manual_seed(0)
    for _ in range(20):
        optimiser.zero_grad()
        loss(ENDS_IN_B)(*(policy.greedy(["x"]) if loss is EnergyLoss else policy.sample(["x"], 8))).backward()
        optimiser.step()
    assert policy.greedy(["x"])[1][0].endswith("b")


@pytest.mark.parametrize("kind", ["t5", "mistral"])
@pytest.mark.parametrize("name", ["risk", "energy", "repair"])
def test_the_trainer_takes_a_step_on_it(kind, name, tmp_path):
    from transformers import Trainer, TrainingArguments

    model, spec = rt.from_transformers(*tiny_transformer(kind)), grammarc.from_regex("yes")
    policy, before = Policy(model, spec, max_length=3), model.module.get_input_embeddings().weight.clone()
    losses = {
        "risk": lambda rows: RiskLoss(spec, sampled=True)(*policy.sample(rows, 4)),
        "energy": lambda rows: EnergyLoss(spec, log=True)(*policy.greedy(rows)),
        "repair": lambda rows: RepairLoss(spec, max_length=3)(model, rows),
    }

    class SpecTrainer(Trainer):
        def compute_loss(self, net, batch, **_):
            return losses[name](batch["records"])

    arguments = TrainingArguments(tmp_path, max_steps=1, remove_unused_columns=False, save_strategy="no", use_cpu=True)
    SpecTrainer(model.module, arguments, lambda rows: {"records": rows}, ["a", "say it"]).train()
    after = model.module.get_input_embeddings().weight
    assert after.isfinite().all()
    assert not after.equal(before)


def test_an_own_output_that_was_cut_off_has_no_end():
    policy = Policy(table({"aaaa": 0.6, "aa": 0.1, "b": 0.3}), ENDS_IN_B, max_length=2)
    scores = [policy.log_probs(["x", "x"], ["aa", "b"], own=own).exp().tolist() for own in (True, False)]
    assert scores == [pytest.approx([0.7, 0.3], abs=1e-3), pytest.approx([0.1, 0.3], abs=1e-3)]


def test_gradient_checkpointing_is_named():
    net, words = tiny_transformer("mistral")
    policy = Policy(rt.from_transformers(net, words), ENDS_IN_B, max_length=2)
    net.train().gradient_checkpointing_enable()
    with pytest.raises(grammarc.InputError, match="gradient checkpointing"):
        policy.greedy(["x"])


def test_an_empty_batch_has_a_loss_of_0():
    loss = RiskLoss(ENDS_IN_B)(*Policy(table(CHANCES), ENDS_IN_B).sample([], 4))
    loss.backward()
    assert loss == 0
