import itertools
import math

import pytest

import grammarc_runtime as rt
from tests.runtime.small_models import chars, gru, table


@pytest.mark.parametrize("method", ["auto", "nudge"])
def test_nudging_lowers_the_energy_within_the_spec(method):
    constraint = chars('require [ab]{8} & ~(.* "bbbb" .*)')
    probabilities = {"".join(text): 0.2 ** text.count("b") for text in itertools.product("ab", repeat=8)}

    def run(steps):
        options = {"soft": lambda text, output: output.count("a"), "max_steps": steps}
        return rt.enforce(gru("ab"), constraint, ["ab"], method, max_length=9, **options)[0]

    [result] = rt.enforce(table(probabilities), constraint, ["x"], method, soft=lambda text, output: output.count("a"))
    assert (result.initial_output, result.initial_g) == ("a" * 8, 0)
    assert result.valid and result.energy == result.output.count("a") < 7
    assert run(100).valid and run(100).energy == 2 < run(0).energy


def test_the_output_stays_when_nothing_has_less_energy():
    model = table({"bus": 0.6, "cart": 0.4})
    [result] = rt.enforce(model, chars('S -> "bus" | "cart"'), ["x"], soft=lambda text, output: len(output))
    assert (result.output, result.method, result.energy) == ("bus", "none", 3)


def test_an_infinite_energy_is_the_worst():
    model = table({"bus": 0.6, "cart": 0.4})
    soft = lambda text, output: math.inf if output == "bus" else 5.0  # noqa: E731
    assert rt.enforce(model, chars('S -> "bus" | "cart"'), ["x"], soft=soft)[0].output == "cart"


def test_a_model_as_the_energy():
    critic = table({"car": 0.7, "cart": 0.29, "bus": 0.01})
    [result] = rt.enforce(table({"bus": 0.9, "cart": 0.1}), chars('S -> "bus" | "cart"'), ["x"], soft=critic)
    assert result.output == "cart"
    assert result.energy == pytest.approx(-math.log(0.29) / 5, abs=1e-3)
