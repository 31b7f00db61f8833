import math

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import RepairLoss
from tests.runtime.small_models import chars, gru, log_probability, table, tiny_transformer

VEHICLES = chars('require "cart" | "bus"')
CHANCES = {"car": 0.6, "bus": 0.39, "cart": 0.01}


@pytest.mark.parametrize(("method", "target"), [("repair", "cart"), ("auto", "bus")])
def test_it_is_the_cross_entropy_of_the_enforced_output(method, target):
    loss = RepairLoss(VEHICLES, method=method)(table(CHANCES), ["x"])
    assert loss.item() == pytest.approx(-math.log(CHANCES[target]), abs=1e-3)


def test_a_padded_batch_equals_its_rows():
    model, inputs = gru("ab"), ["abba", "b", "", "ab"]
    model.module.eval()
    losses = RepairLoss(chars("require copy(input)"), max_length=8, reduction="none")(model, inputs)
    assert losses.tolist() == pytest.approx([-log_probability(model, it, it) for it in inputs], abs=1e-4)


def test_gradcheck():
    model = table(CHANCES)
    weights = model.module.double().table
    assert torch.autograd.gradcheck(lambda _: RepairLoss(VEHICLES)(model, ["x"]), weights, fast_mode=True)


def test_valid_outputs_can_be_left_out():
    model = table({"bus": 0.6, "car": 0.4})
    assert RepairLoss(VEHICLES)(model, ["x"]).item() == pytest.approx(-math.log(0.6), abs=1e-3)
    loss = RepairLoss(VEHICLES, only_invalid=True)(model, ["x"])
    loss.backward()
    assert loss == 0


def test_training_without_labels_makes_plain_decoding_valid():
    model, constraint = gru("ab"), chars('require "a"{len(input)} "b"')
    inputs = ["a", "ab", "bab"]
    loss, optimiser = RepairLoss(constraint, max_length=6), torch.optim.Adam(model.module.parameters(), 0.03)
    assert not any(result.valid for result in rt.enforce(model, constraint, inputs, "none", max_length=6))
    torch.manual_seed(0)
    for _ in range(60):
        optimiser.zero_grad()
        loss(model, inputs).backward()
        optimiser.step()
    assert model.module.training
    assert all(result.valid for result in rt.enforce(model, constraint, inputs, "none", max_length=6))


def test_it_equals_the_loss_of_a_hugging_face_model():
    net, tokenizer = tiny_transformer("t5")
    constraint = grammarc.compile("require copy(input)")
    loss = RepairLoss(constraint, prompt="say: {input}", max_length=6)(
        rt.from_transformers(net, tokenizer), ["red ball"]
    )
    labels = tokenizer("red ball", return_tensors="pt").input_ids
    expected = net(**tokenizer("say: red ball", return_tensors="pt"), labels=labels).loss * labels.numel()
    torch.testing.assert_close(loss, expected)
    weight = net.encoder.block[0].layer[0].SelfAttention.q.weight
    torch.testing.assert_close(
        torch.autograd.grad(loss, weight), torch.autograd.grad(expected, weight), atol=1e-4, rtol=1e-3
    )


def test_a_decoder_only_model_keeps_its_leading_space():
    net, tokenizer = tiny_transformer("gpt2")
    prompts = {text: tokenizer(text, return_tensors="pt").input_ids for text in "abcdefgh"}
    text, prompt = next(it for it in prompts.items() if tokenizer.decode(net(it[1]).logits[0, -1].argmax())[0] == " ")
    tokens = [*tokenizer.encode(" yes"), tokenizer.eos_token_id]
    scores = net(torch.cat([prompt, torch.tensor([tokens[:1]])], dim=1)).logits[0, -2:].log_softmax(-1)
    loss = RepairLoss(chars('require "yes"'), max_length=3)(rt.from_transformers(net, tokenizer), [text])
    torch.testing.assert_close(loss, -scores[[0, 1], tokens].sum())


def test_a_repair_that_the_model_cannot_write_teaches_nothing():
    model = gru("ab")
    records = [{"input": "a", "word": word} for word in ("a{b", "ab")]
    with pytest.warns(UserWarning, match="cannot write"):
        losses = RepairLoss(chars("param word\nrequire copy(word)"), max_length=4, reduction="none")(model, records)
    assert losses[0] == 0 < losses[1]


def test_mistakes_are_named():
    with pytest.raises(grammarc.InputError, match="finds a valid output"):
        RepairLoss(VEHICLES, method="nudge")
    with pytest.raises(grammarc.InputError, match="from_module"):
        RepairLoss(VEHICLES)(torch.nn.Linear(1, 1), ["x"])
