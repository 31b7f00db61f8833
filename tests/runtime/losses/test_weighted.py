import itertools
import math

import pytest
import torch

import grammarc
from grammarc_runtime.losses import EnergyLoss, RiskLoss

COPY = grammarc.compile("%output chars\nrequire copy(input)")
INPUTS = ["a b", "ab"]
SAMPLES = [["a b", "ab", ""], ["b", "xyz", "ab"]]
COUNTS = torch.tensor([[0, 1, 3], [1, 3, 0]], dtype=torch.float64)


def logs(*values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype).log().requires_grad_()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.5 * 1, 0.25 * 3, 0]),
        ({"log": True}, [math.log(0.5), 3 * math.log(0.25), 0]),
        ({"normalise": True}, [0.5 * 1 / (2 + 2), 0.25 * 3 / (1 + 3), 0]),
    ],
)
def test_energy(options, expected):
    loss = EnergyLoss(COPY, reduction="none", **options)
    outputs, inputs, log_probs = ["ab", list("xyz"), ""], ["a b", {"input": "ab"}, ""], logs(0.5, 0.25, 0.1)
    assert loss(log_probs, outputs, inputs).tolist() == pytest.approx(expected)
    assert torch.autograd.gradcheck(lambda it: loss(it, outputs, inputs), log_probs)


@pytest.mark.parametrize("log", [False, True])
def test_energy_of_impossible_outputs_is_zero(log):
    log_probs = torch.full((2,), -math.inf, requires_grad=True)
    loss = EnergyLoss(COPY, log=log)(log_probs, ["a b", "x"], INPUTS)
    loss.backward()
    assert loss == 0
    assert not log_probs.grad.any()


def test_risk_is_the_expectation_under_renormalised_probabilities():
    loss, log_probs = RiskLoss(COPY, reduction="none"), logs([0.1, 0.2, 0.1], [0.3, 0.1, 0.1])
    assert loss(log_probs, SAMPLES, INPUTS).tolist() == pytest.approx([(0.2 + 0.3) / 0.4, (0.3 + 0.3) / 0.5])
    assert torch.autograd.gradcheck(lambda it: loss(it, SAMPLES, INPUTS), log_probs)


def test_sampled_risk_is_unbiased_in_value_and_gradient():
    logits = torch.tensor([0.3, -1.0, 0.8], dtype=torch.float64, requires_grad=True)
    true = logits.softmax(0) @ COUNTS[0]
    draws = torch.tensor(list(itertools.product(range(3), repeat=3)))
    log_probs = logits.log_softmax(0)[draws]
    samples = [[SAMPLES[0][it] for it in draw] for draw in draws]
    estimates = RiskLoss(COPY, sampled=True, reduction="none")(log_probs, samples, INPUTS[:1] * len(draws))
    expected = log_probs.detach().sum(1).exp() @ estimates
    torch.testing.assert_close(expected, true)
    torch.testing.assert_close(torch.autograd.grad(expected, logits), torch.autograd.grad(true, logits))


@pytest.mark.parametrize("sampled", [False, True])
def test_risk_has_a_baseline_and_ignores_padding(sampled):
    log_probs = torch.tensor([[-5000, -5001, math.nan], [-1, -2, -3], [-math.inf] * 3], requires_grad=True)
    samples = [["ab", "x"], ["a", "b", "abc"], ["a", "", "ab"]]
    losses = RiskLoss(COPY, sampled=sampled, reduction="none")(log_probs, samples, ["ab"] * 3)
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([1 if sampled else 2 / (1 + math.e), 1, 1])
    assert log_probs.grad[0].sign().tolist() == [-1, 1, 0]
    assert log_probs.grad[1:].abs().max() < 1e-6  # equal counts teach nothing


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_they_follow_dtype_and_device(dtype):
    for device in ("cpu", "meta"):
        log_probs = torch.zeros(2, 3, dtype=dtype, device=device)
        energy = EnergyLoss(COPY, reduction="sum")(log_probs[:, 0], ["", ""], INPUTS)
        for loss in (energy, RiskLoss(COPY)(log_probs, SAMPLES, INPUTS)):
            assert (loss.shape, loss.dtype, loss.device.type) == ((), dtype, device)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: EnergyLoss(COPY)(torch.zeros(2, 3), ["a", "b"], INPUTS), r"tensor \[B\]"),
        (lambda: EnergyLoss(COPY)(torch.zeros(2), "ab", INPUTS), "outputs must be a list"),
        (lambda: EnergyLoss(COPY)(torch.zeros(2), [[1], [2]], INPUTS), "one character"),
        (lambda: RiskLoss(COPY)(torch.zeros(2, 2), SAMPLES, INPUTS), "1 to 2 outputs"),
        (lambda: RiskLoss(COPY)(torch.zeros(2, 2), ["ab", "ab"], INPUTS), r"samples\[0\] must be a list"),
        (lambda: RiskLoss(COPY)(torch.zeros(2, 1), [["a"], ["b"]], INPUTS), "at least 2"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(grammarc.InputError, match=message):
        call()
