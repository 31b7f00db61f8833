import math

import pytest
import torch

from grammarc_runtime.energy import Settings
from grammarc_runtime.energy.networks import Potentials
from grammarc_runtime.energy.objective import Guess, cross_entropy, energy_loss, inference_loss
from grammarc_runtime.energy.steps import Alternating, Labelled, Local, Tuning
from tests.runtime.energy.toy import batch_of, random_tagger

TEXTS = ["Ana", "we saw Bo Lind", "in Oslo"]
TAGS = [["B-PER"], ["O", "O", "B-PER", "I-PER"], ["O", "O"]]
A_BLSTM, A_HEAD, F, ENERGY = "networks.test_time.blstm", "networks.test_time.head", "networks.augmented", "energy"


def owners(names):
    return {next(part for part in (A_BLSTM, A_HEAD, F, ENERGY) if name.startswith(part)) for name in names}


def take_step(tagger, stage):
    stage.updater.descend(stage.loss(Labelled(batch_of(tagger, TEXTS), tagger.one_hot(TAGS), lambda logits: 0.0)))


def terms(tagger, rows=slice(None)):
    batch, gold = batch_of(tagger, TEXTS[rows]), tagger.one_hot(TAGS[rows])
    potentials = tagger.parts.energy(batch)
    a, f = map(Guess, tagger.parts.networks(batch, gold))
    margin = inference_loss(potentials, gold, f, None, 1.0, False)
    return {
        "energy": energy_loss(potentials, gold, f, a, 2.0),
        "margin": margin,
        "perceptron": inference_loss(potentials, gold, f.detach(), a, 1.0, False) - margin.detach(),
        "cross-entropy": cross_entropy(a.logits, gold).mean(),
    }


@pytest.mark.parametrize(
    ("form", "term", "reached"),
    [
        *[(form, "energy", {ENERGY}) for form in ("separated", "shared", "stacked")],
        *[(form, "perceptron", {A_BLSTM, A_HEAD}) for form in ("separated", "shared", "stacked")],
        ("separated", "margin", {F}),
        ("shared", "margin", {F, A_BLSTM}),
        ("stacked", "margin", {F}),
        ("stacked", "cross-entropy", {A_BLSTM, A_HEAD}),
    ],
)
def test_which_parameters_a_term_may_update(form, term, reached):
    tagger = random_tagger(form)
    terms(tagger)[term].backward()
    assert owners(name for name, weight in tagger.parts.named_parameters() if weight.grad is not None) == reached


@pytest.mark.parametrize(
    ("step", "options", "moved"),
    [
        (Local, {"form": "blstm"}, {A_BLSTM, A_HEAD}),
        (Alternating, {"form": "baseline"}, {F, ENERGY}),
        (Tuning, {"form": "baseline"}, {A_BLSTM, A_HEAD}),
        (Alternating, {"form": "stacked"}, {A_BLSTM, A_HEAD, F, ENERGY}),
        (Alternating, {"form": "stacked", "perceptron": 0, "cross_entropy": 0}, {F, ENERGY}),
        (Alternating, {"form": "shared", "perceptron": 0, "cross_entropy": 0}, {A_BLSTM, F, ENERGY}),
    ],
)
def test_which_parameters_a_step_moves(step, options, moved):
    tagger = random_tagger(options["form"])
    before = {name: weight.clone() for name, weight in tagger.parts.named_parameters()}
    take_step(tagger, step(tagger.parts, Settings(**options), 10))
    assert owners(name for name, weight in tagger.parts.named_parameters() if not weight.equal(before[name])) == moved


def test_inner_steps_are_counted_per_energy_step():
    tagger = random_tagger()
    step = Alternating(tagger.parts, Settings(inner_steps=3), 10)
    take_step(tagger, step)
    for updater, count in ((step.inner_updater, 3), (step.updater, 1)):
        assert {int(state["step"]) for state in updater.optimizer.state.values()} == {count}


@pytest.mark.parametrize("form", ["separated", "shared", "stacked"])
@pytest.mark.parametrize("term", ["energy", "margin", "perceptron", "cross-entropy"])
def test_padding_changes_no_loss_and_no_gradient(form, term):
    tagger = random_tagger(form)
    tagger.parts.double()
    tagger.one_hot = lambda tags, plain=tagger.one_hot: plain(tags).double()
    together = terms(tagger)[term]
    alone = sum(terms(tagger, slice(row, row + 1))[term] for row in range(3)) / 3
    torch.testing.assert_close(together, alone)
    weights = list(tagger.parts.parameters())
    gradients = [torch.autograd.grad(loss, weights, materialize_grads=True) for loss in (together, alone)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    ("gold_score", "penalty", "margin", "perceptron"),
    [(-2.0, 0.0, 3.0, 1.0), (1.0, 0.0, 0.75, -0.5), (4.0, 0.0, -1.5, -2.0), (-2.0, 1.25, 1.75, -0.25)],
)
def test_losses_on_one_word(gold_score, penalty, margin, perceptron):
    """The other tag scores 0. F = (¼, ¾) costs 1.5, and A = (½, ½)."""
    zero = torch.zeros(2)
    potentials = Potentials(torch.tensor([[[gold_score, 0]]]), torch.zeros(2, 2), zero, zero, torch.tensor([[True]]))
    guesses = Guess(torch.tensor([[[0, math.log(3)]]]), penalty), Guess(torch.zeros(1, 1, 2), penalty)
    arguments = potentials, torch.tensor([[[1.0, 0]]]), *guesses, 10.0
    hinged = max(margin, 0) + 10 * max(perceptron, 0)
    assert energy_loss(*arguments).item() == pytest.approx(hinged)
    assert inference_loss(*arguments, truncate=True).item() == pytest.approx(-hinged)
    assert inference_loss(*arguments, truncate=False).item() == pytest.approx(-margin - 10 * perceptron)
