import copy
import random

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import AZBZ_MODEL, chars, table


@pytest.fixture(scope="module")
def azbz():
    """The shipped model, its spec, and 100 inputs longer than it was trained on, whose outputs are invalid."""
    model, constraint, rng = rt.from_pretrained(AZBZ_MODEL), grammarc.load("azbz"), random.Random(0)
    inputs = sorted({"".join(rng.choices(["az", "bz"], k=12)) for _ in range(6000)})
    results = rt.enforce(model, constraint, inputs, "none", max_length=48)
    invalid = [text for text, result in zip(inputs, results, strict=True) if not result.valid]
    return model, constraint, rng.sample(invalid, 100)


def test_nudging_converts_azbz_with_no_tuning(azbz):
    results = rt.enforce(*azbz, "nudge", max_length=48)
    assert sum(result.valid for result in results) >= 98


@pytest.mark.parametrize("options", [{}, {"weights": "decoder"}, {"beams": 3}, {"method": "auto"}])
def test_neighbours_in_the_batch_change_nothing(azbz, options):
    model, constraint, inputs = azbz
    inputs, options = [*inputs[:5], "azbz", ""], {"method": "nudge", "max_length": 48, "max_steps": 12, **options}
    alone = [rt.enforce(model, constraint, [text], **options)[0] for text in inputs]
    assert rt.enforce(model, constraint, inputs, **options) == alone
    assert rt.enforce(model, constraint, inputs, batch_size=2, **options) == alone


def test_the_encoder_runs_once_when_it_is_not_nudged(azbz):
    model, constraint, inputs = azbz
    calls = []
    with model.module.encoder.embedding.register_forward_hook(lambda *_: calls.append(1)):
        results = rt.enforce(model, constraint, inputs[:8], "nudge", weights="decoder", max_length=48)
    assert max(result.steps for result in results) > 2
    assert len(calls) == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision(azbz, dtype):
    _, constraint, inputs = azbz
    results = rt.enforce(rt.from_pretrained(AZBZ_MODEL, dtype=dtype), constraint, inputs[:10], "nudge", max_length=48)
    assert all(result.valid for result in results) and any(result.steps for result in results)


def test_paper_takes_the_published_steps():
    model = table({"car": 0.51, "bus": 0.49})
    net, steps = copy.deepcopy(model.module), 0
    vocabulary = model.vocabulary("chars")
    tokens = [*vocabulary.encode("car"), 2]
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    while (logits := net(None, torch.tensor([[1, *tokens[:-1]]]))[0]).argmax(-1).tolist() == tokens:
        optimizer.zero_grad()
        (logits.softmax(-1)[range(4), tokens].prod() * 3 / (5 + 3)).backward()
        optimizer.step()
        steps += 1
    [result] = rt.enforce(model, chars('S -> "bus"'), ["xxxxx"], "paper")
    assert (result.output, result.method, result.steps) == ("bus", "paper", steps)
    assert steps > 3
