"""Large and hostile sizes end in an answer or a LimitError. How soon is for benchmarks/ to say."""

import json

import pytest

import grammarc
from grammarc import Limits
from grammarc.repair import result, search
from grammarc.repair.running import run

KEYS = [f"k{number:05}" for number in range(20_000)]
PASSAGE = " ".join(f"w{number}" for number in range(1_900))


def chars(spec, **limits):
    return grammarc.compile("%output chars\n" + spec, limits=Limits(**limits))


def doubling(levels, last):
    return "\n".join(f"A{n} -> A{n + 1} A{n + 1}" for n in range(levels)) + f"\nA{levels} -> {last}"


CASES = {
    "a large count, overrun": ("S -> [a-z]{0,50000}", {}, "a" * 50_100, 100),
    "a large count of what may be empty": ('S -> ("a"?){50000}', {}, "aab", 1),
    "nested counts": ('S -> ([a-z]{1,80} ";"){1,40}', {}, ("a" * 81 + ";") * 40, 40),
    "a long list": ("param keys: list\nrequire one_of(keys)", {"keys": KEYS}, "k1234x", 1),
    "a long passage": ("require span(input)", {"input": PASSAGE}, "w1500 w1501 w15x2", 1),
    "a long subsequence": ("require subsequence(input)", {"input": PASSAGE}, "w1 w2 w1899!", 1),
    "deep nesting": ("%import json (Json)\nrequire Json", {}, "[" * 20_000 + "]" * 19_999, 1),
    "a long chain of rules": (
        "\n".join(f'A{n} -> "a" A{n + 1} | "b"' for n in range(1_500)) + '\nA1500 -> "b"',
        {},
        "aaac",
        1,
    ),
    "exponentially many empty derivations": (doubling(40, '"a"?'), {}, "ab", 1),
    "two large automata": ("require [a-z]{0,3000}\nrequire len(output) >= 2000", {}, "a" * 1_998, 2),
    "heavy ambiguity": ('S -> S S S | "a" S | "(" S ")" | "a"', {}, "a" * 100 + ")", 1),
}


@pytest.mark.parametrize("name", CASES)
def test_large_cases_are_exact(name):
    spec, example, output, g = CASES[name]
    language = chars(spec).bind(**example)
    repair = language.repair(output)
    assert (repair.cost, repair.exact) == (g, True)
    assert language.accepts(repair.output)


def test_an_object_cut_off_before_its_required_keys_is_exact():
    keys = ["name", "age", "city", "zip", "email", "phone", "role"]
    schema = {"type": "object", "properties": {key: {"type": "integer"} for key in keys}, "required": keys}
    repair = grammarc.from_json_schema(schema).bind().repair('{"zip":1,"name":2')
    assert (repair.cost, repair.exact) == (len(',"age":0,"city":0,"email":0,"phone":0,"role":0}'), True)
    assert json.loads(repair.output).keys() == set(keys)


@pytest.mark.parametrize(
    ("spec", "limits", "output", "name"),
    [
        ("S -> [a-z]{0,1000000000000}", {}, "", "states"),
        ("require len(output) <= 1000000000000", {}, "", "states"),
        ("S -> (([a-z]{1,900}){1,900}){1,900}", {}, "", "states"),
        ('require ~(.* "a" .{25})', {"states": 20_000}, "", "states"),
        ('require count("a", output) == 90\nrequire count("b", output) == 90', {"states": 5_000}, "", "states"),
        ("require .*", {"output_length": 10}, "a" * 11, "output_length"),
        (doubling(40, '"a"'), {"work": 10_000}, "a", "output_length"),
        ('S -> "abcdefghijklmnopqrstuvwxyz"', {"spec_size": 20}, "", "spec_size"),
        ("S -> " + '("a" ' * 200 + ")" * 200, {}, "", "nesting"),
    ],
)
def test_a_limit_is_named_with_the_way_to_raise_it(spec, limits, output, name):
    with pytest.raises(grammarc.LimitError, match=rf"limit {name}=.*Limits\({name}="):
        chars(spec, **limits).bind().repair(output)


@pytest.mark.parametrize("value", [0, -1, 1.5, "9", True])
def test_limits_are_positive_integers(value):
    with pytest.raises(grammarc.InputError, match="'work'"):
        Limits(work=value)


def test_validity_does_not_depend_on_the_budget():
    language = grammarc.load("json", limits=Limits(work=1)).bind()
    text = json.dumps([{"key": [n, None]} for n in range(500)])
    assert language.distance(text) == 0
    assert language.repair(text).output is text
    repair = language.repair("[1" * 30 + "]}" * 30 + '{"a":' * 30)
    assert not repair.exact
    assert 1 <= repair.lower_bound < repair.cost
    json.loads(repair.output)


@pytest.mark.parametrize("text", ["[" + "1," * 950_000 + "}", "a" * 1_900_000], ids=["wrong at the end", "all wrong"])
def test_the_work_on_a_huge_output_is_the_budget_and_a_few_readings(text, monkeypatch):
    work = []

    def counted(*arguments, **options):
        outcome = run(*arguments, **options)
        work.append(outcome.work)
        return outcome

    monkeypatch.setattr(search, "run", counted)
    monkeypatch.setattr(result, "Edit", None)  # none is made until it is asked for
    language = grammarc.load("json", limits=Limits(work=1_000)).bind()
    repair = language.repair(text)
    assert sum(work) < 30 * len(text)
    assert len(repair.output) >= text.count("1,") * 2
    json.loads(repair.output)


def test_a_cut_is_listed_among_the_edits():
    language = grammarc.load("json", limits=Limits(work=1)).bind()
    repair = language.repair("[1]" + "x" * 400_000)
    assert (repair.output, repair.cost, len(repair.edits)) == ("[1]", 400_000, 400_000)
    assert repair.edits[-1] == grammarc.Edit("delete", 400_002, "x", None)
