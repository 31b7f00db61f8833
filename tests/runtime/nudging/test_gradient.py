"""Per-example gradients against autograd on a copy of the model with the delta written into its weights."""

import copy

import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from grammarc_runtime.nudging.gradient import Objective, gradients
from grammarc_runtime.nudging.layer_deltas import LayerDeltas
from grammarc_runtime.nudging.memory import Budget
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.weights import select_weights
from tests.runtime.small_models import AZBZ_MODEL, example_of, gru, tiny_transformer

MODELS = {
    "gru": lambda: gru("abz"),
    "lstm": lambda: rt.from_pretrained(AZBZ_MODEL),
    "t5": lambda: rt.from_transformers(*tiny_transformer("t5")),
    "gpt2": lambda: rt.from_transformers(*tiny_transformer("gpt2")),
}


def by_autograd(model, names, deltas, delta, source, objective):
    model, delta = copy.deepcopy(model), delta.clone().requires_grad_()
    parts, bases = deltas.split(delta[None]), getattr(deltas, "_bases", {})
    for slot, part in deltas._part.items():
        layer = model.module.get_submodule(names[slot.layer])
        change = parts[part][0].T if deltas.shares_batch else parts[part][0]
        change = change @ bases[part] if part in bases else change.view(slot.parameter.shape)
        layer._parameters[slot.attribute] = slot.parameter.detach() + change
    model.module.eval()
    total = 0
    for tokens, weight in zip(objective.outputs, objective.weights, strict=True):
        reads = torch.tensor([[model.vocabulary("chars").bos, *tokens[:-1]]])
        scores = model.advance(model.start([source]), reads)[0][0].double().log_softmax(-1)
        log_psi = scores[range(len(tokens)), tokens].sum()
        total += weight * (log_psi - (-log_psi.expm1()).log() if objective.odds else log_psi)
    return total.item(), torch.autograd.grad(total, delta)[0]


@pytest.mark.parametrize("weights", ["all", "output"])
@pytest.mark.parametrize("kind", MODELS)
def test_each_example_gets_the_gradient_at_its_own_weights(kind, weights):
    model, generator = MODELS[kind](), torch.Generator().manual_seed(0)
    names = {layer: name for name, layer in model.module.named_modules()}
    examples = [example_of(text, 9) for text in ("azbzaz", "bz")]
    single = [Objective([[3, 2, 1]], [1.0], odds=True), Objective([[3]], [2.0])]
    double = [Objective([[1, 2], [3, 3, 3, 2]], [1.0, -1.0]), Objective([[2, 2, 2], [1]], [0.5, -1.0])]
    with borrowed(model.module):
        slots, shared = select_weights(model, weights)
        assert shared == (kind != "gru")
        deltas = LayerDeltas(slots) if shared else SwappedDeltas(slots)
        nudger = Nudger(Runner(model, model.vocabulary("chars"), 4), deltas, Budget(4, 100), nudges_start=True)
        for example in examples:
            nudger.state(example).delta = 0.02 * torch.randn(deltas.size, generator=generator)
        with deltas.installed():
            found = [
                (example, objective, value, gradient)
                for objectives in (single, double)
                for part in ([slice(2)] if shared else [slice(1), slice(1, 2)])
                for example, objective, value, gradient in zip(
                    examples[part], objectives[part], *gradients(nudger, examples[part], objectives[part]), strict=True
                )
            ]
    for example, objective, value, gradient in found:
        delta, source = nudger.state(example).delta, model.encode(example.request.input, "chars")
        true_value, true_gradient = by_autograd(model, names, deltas, delta, source, objective)
        assert value.item() == pytest.approx(true_value, abs=1e-3)
        assert (gradient - true_gradient).norm() < 1e-3 * true_gradient.norm()


def test_small_models_get_full_deltas_and_large_ones_low_rank():
    for kind, is_full in (("lstm", True), ("t5", False)):
        model = MODELS[kind]()
        size = sum(parameter.numel() for parameter in model.module.parameters())
        deltas = LayerDeltas(select_weights(model, "all")[0])
        assert deltas.size == size if is_full else deltas.size < 0.6 * size
