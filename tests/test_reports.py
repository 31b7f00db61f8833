"""Faults that users of similar tools report, each as a small case with its right result. None needs a model."""

import pytest

import grammarc

LIST = 'L -> "[" V ("," V)* "]"\nV -> [0-9] | L'
TAGGED = 'require "<a>" [0-9] "</a>"'
CASES = {
    "output cut off": (LIST, {"[[1,2],[3": 2}),
    "endless whitespace": ('require "(" " "* "x" " "* ")"', {"(x" + " " * 10: 1}),
    "a leading space is not part of the output": ('require "yes" | "no"', {"yes": 0}),
    "one character is one symbol": ('require "🦊" | "雪"', {"🦊": 0, "雪": 0, "🦉": 1}),
    "left recursion": ('E -> E "-" [0-9] | [0-9]', {"7-2-1": 0, "7--1": 1}),
    "a large bound": ("require [a-z]{0,50000}", {"abc": 0, "a" * 50_000: 0, "a" * 50_001: 1}),
    "a long list": ("K -> " + " | ".join(f'"k{n:05}"' for n in range(20_000)), {"k1234x": 1, "k19999": 0}),
    "a grammar with a length limit": ('P -> "(" P ")" P | ε\nrequire len(output) <= 4', {"((()))": 2}),
    "a graded reward": (TAGGED, {"<a>4</a>": 0, "<a>4</a": 1, "<a>4": 4, "4": 7}),
}


def compiled(spec):
    return grammarc.compile(f"%output chars\n{spec}")


@pytest.mark.parametrize("kind", CASES)
def test_the_count(kind):
    spec, expected = CASES[kind]
    language = compiled(spec).bind()
    for output, distance in expected.items():
        fix = language.repair(output)
        assert (language.distance(output), fix.cost, fix.exact) == (distance, distance, True)
        assert language.accepts(fix.output)


def test_quotes_come_from_the_input():
    fix = compiled("require span(input)").bind("mia saw two owls").repair("two cows")
    assert (fix.cost, fix.output) == (2, "two owls")


def test_no_state_leaks_between_calls():
    constraint = compiled("require copy(input)")
    first, second = constraint.bind("ana"), constraint.bind("bo")
    assert [language.distance("ana") for language in (first, second, first)] == [0, 3, 0]


def test_one_slip_does_not_restructure_the_data():
    fix = compiled(LIST).bind().repair("[[1,2),[3]]")
    assert (fix.cost, fix.output) == (1, "[[1,2],[3]]")


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ('E -> "<" t=Name ">"\nName -> "a"', "write capture(t, ...), and later copy(t)"),
        ('El(t) -> "<" t ">"', "a rule takes no arguments; to repeat what was matched, write capture(t, ...)"),
        ("param l: list\nS -> any(A for t in l)\nA -> copy(t)", "visible only between those brackets, since a rule"),
    ],
)
def test_an_error_points_to_what_the_writer_meant(spec, advice):
    with pytest.raises(grammarc.SpecError) as caught:
        grammarc.compile(spec)
    assert advice in caught.value.message


def test_a_key_with_two_values_has_no_value():
    language = grammarc.from_json_schema({"type": "object"}).bind()
    assert language.recover('{"a": 1, "a": 1}').value == {"a": 1}
    with pytest.raises(grammarc.RecoveryError, match="'a' has two values"):
        language.recover('{"b": {"a": 1, "a": 2}}')
