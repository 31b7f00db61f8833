import pytest

pytest.importorskip("llguidance", reason="needs the bench extra")

from benchmarks.accuracy.arms import arms_for
from benchmarks.accuracy.trial import PLAIN, trial
from examples.azbz import run as azbz
from examples.bfcl.run import right_call
from examples.common.treebank import parse_tree


def test_every_arm_starts_from_the_same_invalid_outputs_and_mends_them():
    records = [record | {"number": str(number)} for number, record in enumerate(azbz.generate(None)["dev"][:150])]
    model = azbz.TASK.load_model()
    arms, _ = trial(azbz.TASK, model, records, arms_for("azbz", model))
    invalid = {number for number, (_, valid, *_) in arms.pop(PLAIN).answers.items() if not valid}
    assert invalid and {"auto", "nudge", "llguidance", "masked beam 20"} <= arms.keys()
    for arm in arms.values():
        assert arm.answers.keys() == invalid and all(valid for _, valid, *_ in arm.answers.values())


@pytest.mark.parametrize(
    ("arguments", "score"),
    [
        ('{"city": "new york"}', 1),
        ('{"city": "NYC", "days": 1.0}', 1),
        ('{"city": "NYC", "days": true}', 0),
        ('{"days": 1}', 0),
        ('{"city": "NYC", "unit": "C"}', 0),
        ('{"city": "NYC"', 0),
    ],
)
def test_a_call_is_right_with_an_acceptable_value_for_every_argument(arguments, score):
    target = '{"weather": {"city": ["New York", "NYC"], "days": [1, ""]}}'
    assert right_call(f'{{"name": "weather", "arguments": {arguments}}}', target) == score


def test_empty_elements_are_no_part_of_a_program():
    parse = parse_tree("(ROOT (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB go))))")
    assert (parse.words, " ".join(parse.program)) == ([("go", "VB")], "s r !VP r !S")
