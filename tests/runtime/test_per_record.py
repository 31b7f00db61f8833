"""A function from a record to a constraint, wherever a constraint is taken; and typed results."""

import gc
import math
import pickle
import weakref

import pydantic
import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc import InputError, SpecError
from grammarc.per_record import constraint_for
from grammarc_runtime.compare import compare
from grammarc_runtime.losses import EnergyLoss, RepairLoss, RiskLoss, SemanticLoss
from tests.runtime.small_models import AZBZ_MODEL, table

RECORDS = [{"input": "x", "regex": "ab", "target": "ab"}, {"input": "x", "regex": "ba", "target": "ba"}]


class Echo(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.input for request in requests]


def own_regex(record):
    return grammarc.from_regex(record["regex"])


def own_schema(record):
    return grammarc.from_json_schema(record["schema"])


@pytest.mark.parametrize("method", ["mask", "repair", "nudge", "auto"])
def test_each_record_obeys_its_own_constraint(method):
    results = rt.enforce(table({"ab": 0.7, "ba": 0.3}), own_regex, RECORDS, method)
    assert [result.output for result in results] == ["ab", "ba"]


def test_a_bad_record_fails_alone():
    records = [{"schema": {"type": "text"}}, {}, {"schema": {"type": "integer"}}, {"schema": "{"}]
    first, second, good, last = rt.enforce(Echo(), own_schema, [it | {"input": "7"} for it in records], errors="return")
    assert isinstance(first, SpecError) and isinstance(last, SpecError)
    assert "raised KeyError: 'schema'" in str(second)
    assert good.value == 7


def test_no_unit_is_assumed_where_no_record_has_a_constraint():
    model = rt.from_pretrained(AZBZ_MODEL)  # it refuses to write words
    assert rt.enforce(model, own_schema, []) == []
    outcomes = rt.enforce(model, own_schema, [{"input": "az", "schema": "{"}, "az"], errors="return")
    assert list(map(type, outcomes)) == [SpecError, InputError]


def test_a_function_must_give_constraints_of_one_unit():
    outcomes = rt.enforce(Echo(), lambda it: grammarc.load(it["input"]), ["json", "bio"], "none", errors="return")
    assert "%output words and the first one's chars" in str(outcomes[1])
    with pytest.raises(InputError, match="must return one, not 'json'"):
        rt.enforce(Echo(), lambda record: "json", ["1"])


def test_compare_and_the_losses_take_a_function():
    model = table({"ab": 0.75, "ba": 0.25})
    assert [row.accuracy for row in compare(model, own_regex, RECORDS, ["mask"]).rows] == [0.5, 1]
    repair = RepairLoss(own_regex, reduction="none")(model, RECORDS)
    assert repair.neg().exp().tolist() == pytest.approx([0.75, 0.25], abs=1e-3)
    logits = torch.tensor([[0.9, 0.1], [0.2, 0.8]]).log().expand(2, 2, 2)
    semantic = SemanticLoss(own_regex, ["a", "b"], reduction="none")(logits, RECORDS)
    assert semantic.neg().exp().tolist() == pytest.approx([0.72, 0.02])
    assert rt.best_valid(own_regex, logits, ["a", "b"], RECORDS) == ["ab", "ba"]
    assert EnergyLoss(own_regex, reduction="none")(torch.zeros(2), ["ab", "ab"], RECORDS).tolist() == [0, 2]
    risk = RiskLoss(own_regex, reduction="none")(torch.tensor([[math.log(3), 0]] * 2), [["ab", "ba"]] * 2, RECORDS)
    assert risk.tolist() == pytest.approx([0.5, 1.5])
    with pytest.raises(InputError, match="needs inputs"):
        EnergyLoss(own_regex)(torch.zeros(1), ["ab"])


def test_a_reward_reads_each_rows_columns_and_passes_over_a_bad_row():
    reward = pickle.loads(pickle.dumps(grammarc.reward(own_regex)))
    with pytest.warns(UserWarning, match="no reward"):
        found = reward(prompts=["x"] * 3, completions=["ab"] * 3, regex=["ab", "a", "("], trainer_state=object())
    assert found == [1, 0.5, None]


@pytest.mark.parametrize(
    "make",
    [
        lambda it: grammarc.from_json_schema({"const": it["input"]}),
        lambda it: grammarc.from_tools([{"name": it["input"]}]),
        lambda it: grammarc.from_regex(it["input"]),
        lambda it: grammarc.compile(f'S -> "{it["input"]}"'),
    ],
)
def test_records_of_the_same_content_share_a_constraint(make):
    assert constraint_for(make, "a") is constraint_for(make, "a") is not constraint_for(make, "b")
    assert make({"input": "a"}) is not make({"input": "a"})


def test_no_more_than_128_are_kept():
    made = [weakref.ref(constraint_for(own_regex, {"regex": f"n{number}"})) for number in range(140)]
    gc.collect()
    assert [alive() is not None for alive in made] == [False] * 12 + [True] * 128


class Person(pydantic.BaseModel):
    name: grammarc.Quote

    @pydantic.field_validator("name")
    @classmethod
    def is_capitalised(cls, name):
        assert name.istitle(), "no capital"
        return name


class Scripted(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.record["says"] for request in requests]


def test_a_result_has_its_value_and_its_quotes_offsets():
    said = ["Sure: {name: 'Ada'}", '{"name": "met"}', "Who?"]
    records = [{"input": "I met Ada.", "says": text} for text in said]
    typed, refused, invalid = rt.enforce(Scripted(), grammarc.from_json_schema(Person), records, "recover")
    assert typed.value == Person(name="Ada") and typed.to_dict()["value"] == {"name": "Ada"}
    assert typed.to_dict()["citations"] == [{"path": "/name", "text": "Ada", "start": 6, "end": 9, "source": "input"}]
    assert refused.status == "invalid" and refused.value is None and "no capital" in refused.refusal
    assert invalid.value is None and invalid.to_dict()["value"] is None
    [text] = rt.enforce(Echo(), grammarc.from_regex("[0-9]"), ["7"])
    assert text.value == "7" and "value" not in text.to_dict()
    [huge] = rt.enforce(Echo(), grammarc.load("json"), ["[1e999]"])
    assert (huge.valid, huge.to_dict()["value"]) == (False, None)
