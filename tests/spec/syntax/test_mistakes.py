"""A broken spec: the message, and the place that it points at."""

import pytest

import grammarc
from grammarc import LimitError, Limits, SpecError

MISTAKES = [
    ('S -> ("a"\nT -> "b"', "'(' is never closed", 1, 6),
    ('S -> "a"{2', "'{' is never closed", 1, 9),
    ('S -> "a")', "')' closes nothing", 1, 9),
    ('S -> "a\nT -> "b', "literal is not closed", 1, 6),
    ("S -> [a-z", "class is not closed", 1, 6),
    ("S -> /a", "regex is not closed", 1, 6),
    ("S -> “a”", "typographic quote", 1, 6),
    ('S -> "a" // why', "a comment starts with #", 1, 10),
    ('S -> "a";', "a rule ends with its line", 1, 9),
    ('S -> "a" : "b"', "goes in quotes", 1, 10),
    ("S -> \\d+", "between slashes", 1, 6),
    ("S -> positive", 'write "positive"', 1, 6),
    ('S -> one_of("a", "b")', 'one_of(["a", "b"])', 1, 16),
    ('require "cat" in output', 'require .* "text" .*', 1, 15),
    ("require 1 <= len(output)", "measure at its left", 1, 11),
    ("require len(output) > 1 and len(output) < 3", "line of its own", 1, 25),
    ("require len(output) < 0.5 * len(input)", "numbers are integers", 1, 24),
    ("S -> one_of(labels)", "`param labels: list`", 1, 13),
    ('S = "a"', "Name -> body", 1, 1),
    ('S -> "a" T -> "b"', "a line of its own", 1, 12),
    ('S -> "a" |\n  "b"', "start the line with |", 2, 3),
    ('S -> "a" &', "a language on each side", 1, 6),
    ('requir "a"', "did you mean 'require'", 1, 1),
    ("require", "needs a language", 1, 1),
    ("%outpt chars", "did you mean '%output'", 1, 1),
    ("%output char", "did you mean 'chars'", 1, 9),
    ("%output chars\n%output words", "already chars", 2, 1),
    ('%start A\n%start B\nA -> "a"', "already a %start", 2, 8),
    ('%ignore " "\nS -> "a"', "needs %output chars", 1, 1),
    ("%cost insert", "a positive integer", 1, 13),
    ("%cost insert 0", "a positive integer", 1, 14),
    ("%cost replace 2", "insert, delete or substitute", 1, 7),
    ("%import json", "write %import json (Value)", 1, 13),
    (r'S -> "\x4"', r"bad escape \x4", 1, 6),
    (r'S -> "\N{no such thing}"', "bad escape", 1, 6),
    ('S -> "a"{3,2}', "least count, 3, is above", 1, 9),
    ('S -> "a"{-1}', "negative", 1, 9),
    ('S -> "a"{' + "9" * 5000 + "}", "18 digits", 1, 10),
    ('require count("a", output) = 3', "one of == !=", 1, 28),
    ("require len(input) == 3", "must measure output", 1, 13),
    ('S -> "a"\nrequire S & len(output) < 3', "a line of its own", 2, 13),
    ('S -> ignorin("a", "b")', "did you mean 'ignoring'", 1, 6),
    ('S -> ignoring ("a", "b")', "with no space", 1, 6),
    ('S -> any("a")', "for NAME in LIST", 1, 13),
    ("let n = 3 / 2", "written //", 1, 11),
    ("let n = lenght(input)", "did you mean 'len'", 1, 9),
    ("let n = min(1)", "two or more", 1, 9),
    ("let n = 1\nparam n", "already defined", 2, 7),
    ("param input", "always exists", 1, 7),
    ("param target", "reserved", 1, 7),
    ("let output = 1", "reserved", 1, 5),
    ("param n: str", "text, int, list or map", 1, 10),
    ('param n: int = "a"', "declared int", 1, 16),
    ("param n = len(input)", "a param's default", 1, 11),
    (r"S -> /(a)\1/", "backreference", 1, 6),
    (r"S -> /(a)(?=\1)a/", "backreference", 1, 6),
    ("S -> /a*+/", "possessive", 1, 6),
    ("S -> /(?>a)/", "atomic", 1, 6),
    ("S -> /[[:alpha:]]/", "POSIX", 1, 6),
    ("S -> /a/g", "flag 'g'", 1, 6),
    ("S -> [z-a]", "bad character range", 1, 6),
    ('Tree -> "(" Nod ")"\nNode -> "x"', "did you mean 'Node'", 1, 13),
    ("param limit = 1\nS -> .{limt}", "did you mean 'limit'", 2, 8),
]


@pytest.mark.parametrize(("spec", "message", "line", "column"), MISTAKES, ids=lambda value: str(value)[:30])
def test_the_message_names_the_cause_and_the_place(spec, message, line, column):
    with pytest.raises(SpecError) as caught:
        grammarc.compile(spec)
    assert message in caught.value.message
    assert (caught.value.line, caught.value.column) == (line, column)


@pytest.mark.parametrize("start", ["%import json", "%start", "let m =", "param", "%cost insert", "%output"])
@pytest.mark.parametrize("ending", ["", "\n", '\nS -> "a"'])
def test_an_unfinished_statement_is_shown_its_form(start, ending):
    with pytest.raises(SpecError, match="unexpected end of the line; write "):
        grammarc.compile(start + ending)


def test_the_line_is_quoted_with_a_caret():
    with pytest.raises(SpecError) as caught:
        grammarc.compile('# one\nS -> "a" @')
    assert str(caught.value).splitlines()[1:] == ['2 | S -> "a" @', "             ^"]


@pytest.mark.parametrize("spec", ["", "# only a comment", "%output chars"])
def test_a_spec_must_say_something(spec):
    with pytest.raises(SpecError, match="needs a rule or a require"):
        grammarc.compile(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "S -> " + "(" * 3000 + '"a"' + ")" * 3000,
        "S -> " + "~" * 3000 + '"a"',
        'S -> "a"' + "?" * 3000,
        "S -> /" + "(" * 3000 + "a" + ")" * 3000 + "/",
        "S -> /" + "(" * 120 + "a" + ")" * 120 + "/",
        "let n = 1" + " + 1 - 1" * 1500,
        "let n = " + "-" * 3000 + "m",
    ],
    ids=lambda spec: spec[:12],
)
def test_deep_nesting_meets_the_limit(spec):
    with pytest.raises(LimitError, match="nesting=100"):
        grammarc.compile(spec)


def test_long_flat_chains_are_not_nesting():
    spec = "let n = 0" + " + 1" * 500 + "\nS -> 'a'{n} " + "'b' " * 500
    assert grammarc.compile(spec).bind().accepts(["a"] * 500 + ["b"] * 500)


def test_the_limits_can_be_changed(tmp_path):
    deep = "S -> " + "(" * 150 + '"a"' + ")" * 150
    assert grammarc.compile(deep, limits=Limits(nesting=200)).bind().accepts("a")
    (tmp_path / "big.cfg").write_text('S -> "a"\n' * 10)
    with pytest.raises(LimitError, match="spec_size=50"):
        grammarc.load(tmp_path / "big.cfg", limits=Limits(spec_size=50))


@pytest.mark.parametrize(("line", "count"), [("", 1), ("%input chars", 0), ("%input words", 0)])
def test_lengths_in_two_units_get_a_warning(line, count):
    spec = grammarc.compile(f"{line}\n%output chars\nrequire .*\nrequire len(output) <= 2 * len(input)")
    assert sum("len(input) counts words" in it for it in spec.warnings) == count
