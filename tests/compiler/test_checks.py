"""What the compiler says of a spec and of an example's values."""

import pytest

import grammarc

NESTED = 'N -> "(" N ")" | ε\n'


@pytest.mark.parametrize(
    ("spec", "message", "line"),
    [
        ('Tree -> "(" nod ")"\nnode -> "x"', "no rule named 'nod'; did you mean 'node'", 1),
        ("require input", r"write copy\(input\)", 1),
        (NESTED + 'M -> "[" M "]" | ε\nrequire N\nrequire M', "'N' already is; here the recursion M -> M", 4),
        (NESTED + "require ~N", "`~` needs regular operands here, but the recursion N -> N", 2),
        ('A -> "a" B | ε\nB -> A "b"\nrequire (A & .*) "c"', "A -> B -> A", 3),
        ('A -> ~A | "a"', "`~` needs regular", 1),
        ("let n = len(inptu)\nrequire .{n}", "did you mean 'input'", 1),
        ("let a = b\nlet b = 1\nrequire .{a}", "define it before", 1),
        ("require .{input}", "needs an integer, but this is a text", 1),
        ("param v: list\nrequire copy(v)", "copy needs a text, but this is a list", 2),
        ('require copy("a" + 1)', "needs a text, but this is an integer", 1),
        ('%output chars\nrequire count("ab", output) == 1', "exactly one character", 2),
        ("%output chars\nrequire count(/a+/, output) == 1", "exactly one character", 2),
        ('let n = count("a b", input)\nrequire .{n}', "exactly one word", 1),
        ("%cost insert copy(input) 2\nrequire .*", "cannot depend on the example", 1),
        ('require escaped("a")', "%output chars", 1),
    ],
)
def test_a_mistake_is_pointed_at(spec, message, line):
    with pytest.raises(grammarc.SpecError, match=message) as caught:
        grammarc.compile(spec)
    assert caught.value.line == line
    assert str(caught.value).endswith("^")


def test_one_context_free_rule_may_be_required_twice():
    assert grammarc.compile(NESTED + "%start N\nrequire N & .{2}").bind().repair("").output == "( )"


def test_unused_and_unproductive_rules_get_warnings():
    constraint = grammarc.compile('S -> "a" | Loop\nLoop -> "b" Loop\nSpare -> "c"')
    assert [warning.split(": ")[1] for warning in constraint.warnings] == [
        "rule 'Loop' is unproductive",
        "rule 'Spare' is unused",
    ]
    assert "recursive: Loop" in constraint.summary()


VALUES = grammarc.compile("param v: list\nparam n = 2\nrequire one_of(v){6 // n}")


@pytest.mark.parametrize(
    "params", [{"v": ["a"]}, {"v": '["a"]', "n": "2"}, {"v": ("a",), "n": 2.0}, {"v": {"a"}, "n": None}]
)
def test_values_come_in_several_forms(params):
    assert VALUES.bind(**params).repair("").output == "a a a"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "needs the param 'v'"),
        ({"v": ["a"], "m": 1}, "no param 'm'"),
        ({"v": "a, b"}, "written as JSON"),
        ({"v": [1.5]}, "list of texts or integers"),
        ({"v": ["a"], "n": 1.5}, "an integer"),
        ({"v": ["a"], "n": float("inf")}, "an integer"),
        ({"v": ["a"], "n": True}, "an integer"),
        ({"v": ["a"], "n": 0}, "division by zero"),
        ({"v": ["a"], "input": 7}, "'input' must be a text"),
    ],
)
def test_a_wrong_value_is_named(params, message):
    with pytest.raises(grammarc.InputError, match=message):
        VALUES.bind(**params)


@pytest.mark.parametrize(
    ("spec", "output", "advice"),
    [
        ('S -> ("s" | "r" | "!")*', "ssrr!", "%output chars"),
        ('%output chars\nS -> ("B" | "I" | "O")*', "B I O", "%output words"),
        ('S -> ("yes" | "no")*', "maybe", None),
        ('%output chars\nS -> ("a" | "b" | " ")*', "a b", None),
    ],
)
def test_outputs_in_the_other_unit_get_a_hint(spec, output, advice):
    hint = grammarc.compile(spec).hint(output)
    assert hint is None if advice is None else advice in hint
