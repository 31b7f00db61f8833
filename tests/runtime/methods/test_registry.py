"""New methods, each of which is one function and one entry."""

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.compare import compare
from grammarc_runtime.losses import RepairLoss
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.methods.method import Method
from tests.runtime.small_models import chars, table

VEHICLES = chars('V -> "cart" | "bus"')


class Echo(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.prompt for request in requests]


def shortest(context, examples):
    for example in examples:
        text = example.request.language.prefix().completion()
        example.move_to(context.session.decoder.spell(example, text, "shortest"))


def give_up(context, examples):
    for example in examples:
        context.fail(example, grammarc.InputError(f"no answer to {example.request.input}"))


@pytest.fixture(autouse=True)
def toy_methods(monkeypatch):
    monkeypatch.setitem(REGISTRY, "shortest", Method("shortest", shortest, always_valid=True))
    monkeypatch.setitem(REGISTRY, "give-up", Method("give-up", give_up, needs=(rt.ScoresText,)))


@pytest.mark.parametrize("backend", [Echo, lambda: table({"car": 1}, "tbus")])
def test_a_new_method_serves_every_back_end(backend):
    [result] = rt.enforce(backend(), VEHICLES, ["car"], "shortest")
    assert (result.output, result.method, result.valid) == ("bus", "shortest", True)
    assert result.trace == ((0, "car", 1), (0, "bus", 0))


def test_a_new_method_can_be_compared_and_trained_toward():
    model = table({"car": 0.75, "bus": 0.25})
    assert compare(model, VEHICLES, [{"input": "x", "target": "bus"}], ["shortest"]).rows[-1].accuracy == 1
    assert RepairLoss(VEHICLES, method="shortest")(model, ["x"]).neg().exp().item() == pytest.approx(0.25, abs=1e-3)


def test_a_new_method_states_its_needs_and_may_fail_an_example():
    with pytest.raises(grammarc.InputError, match="'give-up' needs a model that can score text"):
        rt.enforce(Echo(), VEHICLES, [], "give-up")
    [outcome] = rt.enforce(table({"car": 1}), VEHICLES, ["x"], "give-up", errors="return")
    assert str(outcome) == "no answer to x"
