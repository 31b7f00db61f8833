"""When `auto` nudges, and nudging under a mask."""

import pytest

import grammarc_runtime as rt
from grammarc_runtime import engine
from tests.runtime.small_models import chars, log_probability, table

VEHICLES = chars('S -> "car" | "bus"')


def one(model, constraint=VEHICLES, method="auto", **options):
    return rt.enforce(model, constraint, ["x"], method, **options)[0]


def test_a_small_model_that_is_nearly_right_is_nudged_first():
    result = one(table({"cat": 0.5, "car": 0.4, "bus": 0.1}))
    assert (result.output, result.method) == ("car", "nudge") and 0 < result.steps <= 3


@pytest.mark.parametrize(
    ("outputs", "options"),
    [
        ({"tractor": 0.5, "car": 0.4, "bus": 0.1}, {}),  # far from valid
        ({"cat": 0.21, "car": 0.2, "cab": 0.19, "bus": 0.1, "ant": 0.15, "elk": 0.15}, {}),  # a guess
        ({"cat": 0.5, "car": 0.4, "bus": 0.1}, {"max_steps": 0}),
    ],
)
def test_otherwise_it_searches_at_once(outputs, options):
    result = one(table(outputs), **options)
    assert (result.output, result.method, result.steps) == ("car", "guided", 0)


def test_the_search_takes_over_where_a_few_steps_are_not_enough():
    result = one(table({"cat": 0.5, "cab": 0.3, "can": 0.2 - 1e-12, "car": 1e-12}, extra="bus", floor=1e-20))
    assert (result.output, result.method, result.steps, result.initial_output) == ("car", "guided", 3, "cat")


DIGITS = {f"{number}": 0.9 * 0.1 / 2**number for number in range(9)} | {"x": 0.8, "9": 1e-5}
NINE = chars("require [0-9]").where(lambda text, record: text == "9")


def test_under_a_spec_and_a_check_no_step_goes_to_the_format():
    model = table(DIGITS)
    result = one(model, NINE, "nudge", beams=1)
    assert result.output == "9" and all(step.output.isdigit() for step in result.trace[1:])
    assert result.log_probability == pytest.approx(log_probability(model, "x", "9"), abs=1e-4)


def test_auto_nudges_on_from_what_its_searches_leave(monkeypatch):
    monkeypatch.setattr(engine, "WIDER", 1)
    outputs = {f"{number:03}": 1 / (2 + number) for number in range(1000)}
    model = table({text: chance / sum(outputs.values()) for text, chance in outputs.items()})
    late = chars("require [0-9]{3}").where(lambda text, record: text[0] == "5")
    assert not one(model, late, max_steps=0).valid
    result = one(model, late)
    assert (result.valid, result.method) == (True, "nudge")
    assert result.log_probability == pytest.approx(log_probability(model, "x", result.output), abs=1e-4)
