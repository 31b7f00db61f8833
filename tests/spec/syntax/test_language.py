"""Every construct of the spec language: a spec, the outputs that it accepts, and some that it rejects."""

import itertools
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from tests.spec.syntax.tables import check

CHARS = [
    # Rules and lines
    ('S -> "a" T\nT → "b"\nT ::= "c"', ["ab", "ac"], ["a", "abc"]),
    ('S->T\nT->"a"', ["a"], [""]),
    ('S -> "a" | ε', ["", "a"], ["ε"]),
    ('S -> "a" |', ["", "a"], ["aa"]),
    ('S -> | "a" | ""', ["", "a"], ["aa"]),
    ('S -> "a" \\\n  "b"', ["ab"], ["a"]),
    ('S -> "a"\n\n  # more\n  | "b"', ["a", "b"], ["ab", ""]),
    ('S -> [a-c]+\n  & ~"b"', ["a", "bb"], ["b"]),
    ('S -> (\n"a" # first\n"b"\n)', ["ab"], ["a"]),
    ('S -> "#" [#] /#/ # a comment', ["###"], ["#"]),
    ('S -> S | S S | "a" | ε', ["", "aaa"], ["b"]),
    ('S -> NP/NP V^2 A<b> x-y 1st\nNP/NP -> "a"\nV^2 -> "b"\nA<b> -> "c"\nx-y -> "d"\n1st -> "e"', ["abcde"], [""]),
    ('Größe -> 名前\n名前 -> "a"', ["a"], [""]),
    # Keywords count only in their own position, and rules hide built-ins
    ('require -> let param for in\nlet -> "a"\nparam -> "b"\nfor -> "c"\nin -> "d"', ["abcd"], [""]),
    ('S -> copy("a") any("b")\ncopy -> "1"\nany -> "2"', ["1a2b"], ["ab"]),
    ('count -> "a"+\nrequire count("b") | count', ["ab", "a"], ["b"]),
    ('len -> "a"+\nrequire len(output) == 2', ["aa"], ["a", "bb"]),
    ('S -> ε\nε -> "e"', ["e"], [""]),
    ('requirement -> letter\nletter -> "a"', ["a"], [""]),
    ('let count = 2\nlet min = 1\nlet in = 1\nS -> "a"{count + min - in}', ["aa"], ["a"]),
    ('S -> any(for copy(t) for t in ["x"])\nfor -> "f"', ["fx"], ["x"]),
    # Literals, classes and regexes
    (r"""S -> "\n\t\\\"" '\'' "\x41\101é\u00e9\U0001F98A\N{BULLET}\d" """, ["\n\t\\\"'AAéé🦊•\\d"], [""]),
    (r'S -> "\u00e9a"', ["éa"], ["é"]),
    ('S -> [^"] [a-c] []] [\\d]', ["\na]7", "🦊c]٣"], ['"a]7', "xd]7"]),
    ("S -> .", ["\n", "🦊"], ["", "ab"]),
    ("S -> /./", ["a"], ["\n"]),
    (r"S -> /a\/[/]b/", ["a//b"], ["a/b"]),
    ("S -> /straße/i /^x$/", ["STRAßEx"], ["straßeX"]),
    ('S -> /a/ i\ni -> "!"', ["a!"], ["A"]),
    # Operators
    ('S -> "a"? "b"* "c"+', ["c", "abbcc"], ["aac", "ab"]),
    ('S -> "ab"{2} "c"{1,} "d"{1,2} "e"{,1}', ["ababcd", "ababccdde"], ["abcd", "ababcddd", "ababcdee"]),
    ('S -> "a"{0}', [""], ["a"]),
    ('S -> "a"{2}{3}?', ["", "aaaaaa"], ["aa"]),
    ('S -> ~"a"*', ["b", "ab"], ["", "aa"]),
    ('S -> ~"a" "b"', ["b", "aab"], ["ab", "c"]),
    ('S -> "a" . & . "b" | "c"', ["ab", "c"], ["ac"]),
    ('S -> ~~"a"', ["a"], [""]),
    ('S -> L & R\nL -> L "a" | "b"\nR -> . R | "aa"', ["baa", "baaa"], ["ba", "aa"]),
    # What is required
    ('A -> "a"+\nB -> "b"', ["a"], ["b"]),
    ('A -> "a"\n%start B\nB -> "b"', ["b"], ["a"]),
    ('A -> "a"+\nrequire ..', ["aa"], ["a", "bb"]),
    ('A -> "a"\nB -> A "b"\nrequire B', ["ab"], ["a"]),
    ('%start A\nA -> "a"+\nrequire A "a" | "b"', ["aa"], ["a", "b"]),
    ("Vowel -> [aeiou]\nrequire count(Vowel, output) == 2", ["seen"], ["a", "sun"]),
    ('P -> "(" P ")" P | ε\nrequire .{4} & P & ~"()()"', ["(())"], ["()()", "()", "))(("]),
    ("require len(output) != 1\nrequire len(output) < 3", ["", "ab"], ["a", "abc"]),
    ('require count([ab], output) > 1\nrequire count("a", output) <= 1', ["ab", "bxb"], ["a", "aa"]),
    ("require len(output) >= 2 * (7 - 2) // 4 + -1 - 0 + max(0, 1, min(1, 9))", ["ab"], ["a"]),
    # Built-ins
    ('require ignoring("<" [a-z] ">", "ab")', ["ab", "<x>a<y><z>b"], ["a<b", "ba"]),
    (r'require escaped("a\"\n/🦊")', [r"a\"\n/🦊", r"\u0061\u0022\u000A\/\ud83e\udd8a"], ['a"\n/🦊']),
    # Filler
    ('%ignore " "\nS -> "ab" [c] /d+/', ["abcd", "  ab c  dd "], ["a bcd", "abcd d"]),
    ('%ignore " "\n%ignore "#" [0-9]\nS -> "a" "b"', ["#1a #2 b"], ["a# 1b"]),
    ('%ignore " "\nS -> N "," token(N)\nN -> D+\nD -> [0-9]', ["1 2 , 34"], ["12,3 4"]),
    ('%ignore " "\nS -> /[a-z]+/ & ~"if"', [" iffy "], ["if", " if", "if "]),
    ('%ignore " "\nS -> ~"a"', ["b", "a a"], ["a", " a", "a "]),
    ('%ignore " "\nS -> L & R\nL -> L "a" | "b"\nR -> . R | "a" "a"', [" b a a "], ["b a"]),
    ('%ignore " "\nP -> "(" P ")" P | ε\nrequire P & "(" "(" .*', [" ( ( ) ) "], ["( ) ( )"]),
    ('%ignore " "\nS -> "a"*\nrequire len(output) <= 3', ["a a", "aaa"], ["a a "]),
    ('%ignore Gap\nGap -> "-" "-"\nrequire "a" "b"', ["a--b"], ["a-b"]),
    ('%ignore " "\nS -> any(copy(t) "=" for t in ["ab"])', [" ab = "], ["a b="]),
]

WORDS = [
    (
        "S -> NP 'sleeps'\nNP -> 'the' 'cat' | \"new york\"",
        ["the cat sleeps", " new  york\tsleeps\n"],
        ["thecat sleeps"],
    ),
    ("S -> [a-c] /[0-9]+/ .", ["a 42 anything"], ["ab 42 x", "a 4 2 x", "a 42"]),
    ('S -> /no/i ~"way"', ["No", "NO how"], ["no way", "note"]),
    ("require count(/[A-Z].*/, output) == 1\nrequire len(output) == 2", ["Hi there"], ["Hi There", "Hi"]),
    ('require ignoring("um" | "you know", "yes sir")', ["um yes you know sir"], ["yes you sir"]),
]

BOUND = [
    ("%output chars\nrequire copy(input)", {"input": 'a" | .*'}, ['a" | .*'], ["a"]),
    ("require copy(input + ' ' + 'x' + 'y')", {"input": "a b"}, ["a b xy"], ["a b x y"]),
    ("%output chars\nrequire substring(input)", {"input": "two owls"}, ["wo o", " "], ["", "tw "]),
    ("%output chars\nrequire span(input)", {"input": "a red, old hat"}, ["red", "red,", ", old"], ["re", "red, ", ""]),
    ("require span(input)", {"input": "a b c"}, ["a b", "c"], ["a c", ""]),
    ("require subsequence(input)", {"input": "a b c"}, ["", "a c"], ["c a", "a a"]),
    ("%output chars\nrequire one_of(input)", {"input": "red hat"}, ["red", "hat"], ["red hat", "r"]),
    ("param xs: list\nrequire one_of(xs)", {"xs": ["new york", "rome"]}, ["new york", "rome"], ["new"]),
    ("param xs: list\nrequire one_of(xs)", {"xs": '["a", "b"]'}, ["b"], ["c"]),
    ('param xs = ["a", "b"]\nrequire .{len(xs)}', {}, ["x y"], ["x"]),
    ("param xs: list\nrequire all(.* copy(t) .* for t in xs)", {"xs": ["a", "b c"]}, ["b c x a"], ["a b", "b c"]),
    ("param xs: list\nrequire all(copy(t) for t in xs)", {"xs": []}, ["", "x"], []),
    ("param xs: list\nrequire 'z' | any(copy(t) for t in xs)", {"xs": []}, ["z"], [""]),
    ("require any(any(copy(a + b) for b in ['1', '2']) for a in ['x', 'y'])", {}, ["x2", "y1"], ["1x"]),
    ("param limit = 2\nrequire len(output) <= limit", {}, ["a b"], ["a b c"]),
    ("param limit: int\nrequire len(output) <= limit", {"limit": "1"}, ["a"], ["a b"]),
    ("param title\nrequire copy(title)", {"title": "007"}, ["007"], ["7"]),
    ("let n = len(input)\nlet m = n + 1\nrequire 'x'{n, m}", {"input": "ab cd"}, ["x x", "x x x"], ["x"]),
    ("%input chars\nrequire 'x'{count([ab], input)}", {"input": "ab cd"}, ["x x"], ["x"]),
    ("%output chars\nrequire '\"' escaped(span(input)) '\"'", {"input": 'say "hi"'}, [r'"say \"hi"'], ['"say "hi"']),
]

COSTS = [
    ("%cost insert 2", "a", 2),
    ("%cost delete 3", "abb", 3),
    ("%cost substitute 5", "ax", 2),
    ("%cost substitute 2\n%cost insert 2", "ax", 2),
    ('%cost delete "s" 3', "abs", 2),
    ('%cost delete "s" 3', "abx", 1),
    ("%cost delete 4\n%cost substitute 4\n%cost delete [xy] 2 # cheaper", "abxyz", 8),
    ('%cost insert B 7\n%cost substitute 9\nB -> "b"', "a", 7),
]


@pytest.mark.parametrize(("spec", "valid", "invalid"), CHARS)
def test_over_characters(spec, valid, invalid):
    check(grammarc.compile(f"%output chars\n{spec}").bind(), valid, invalid)


@pytest.mark.parametrize(("spec", "valid", "invalid"), WORDS)
def test_over_words(spec, valid, invalid):
    check(grammarc.compile(spec).bind(), valid, invalid)


@pytest.mark.parametrize(("spec", "example", "valid", "invalid"), BOUND)
def test_with_an_example(spec, example, valid, invalid):
    check(grammarc.compile(spec).bind(**example), valid, invalid)


@pytest.mark.parametrize(("costs", "output", "distance"), COSTS)
def test_costs(costs, output, distance):
    assert grammarc.compile(f'%output chars\nS -> "ab"\n{costs}').bind().distance(output) == distance


def test_a_require_is_named_by_its_text_on_one_line():
    language = grammarc.compile('S -> "a"+\nrequire (. # one\n   .)\nrequire len(output) < 9').bind()
    assert language.broken("b") == ("require S", "require (. .)")


def test_text_with_a_byte_order_mark_and_windows_line_ends():
    check(grammarc.compile('\ufeff%output chars\r\nS -> "a" \\\r\n "b"\r\n | "c"\r\n').bind(), ["ab", "c"], ["a"])


def test_a_probability_gets_a_warning():
    assert "not a probability" in grammarc.compile("S -> 'a' [0.5] | 'b' [0.5]").warnings[0]


def _combine(parts):
    pairs = st.tuples(parts, parts)
    return (
        pairs.map(lambda p: (f"({p[0][0]} {p[1][0]})", f"(?:{p[0][1]}{p[1][1]})"))
        | pairs.map(lambda p: (f"({p[0][0]} | {p[1][0]})", f"(?:{p[0][1]}|{p[1][1]})"))
        | st.tuples(parts, st.sampled_from("?*")).map(lambda p: (f"({p[0][0]}{p[1]})", f"(?:{p[0][1]}{p[1]})"))
        | parts.map(lambda p: (f"token({p[0]})", f"(?:<{p[1].replace('<', '')})"))
    )


@settings(max_examples=40)
@given(
    st.recursive(st.sampled_from([('"a"', "(?:<a)"), ('"ab"', "(?:<ab)"), ("B", "(?:<b<a)")]), _combine, max_leaves=5)
)
def test_filler_is_allowed_exactly_between_tokens(written):
    """The oracle is a regex with `<` before each token, where the spec has its filler after each."""
    spec, regex = written
    language = grammarc.compile(f'%output chars\n%ignore "_"\nS -> {spec}\nB -> "b" "a"').bind()
    oracle = re.compile(regex.replace("<", "_*") + "_*")
    for text in map("".join, itertools.chain(*(itertools.product("ab_", repeat=n) for n in range(5)))):
        assert language.accepts(text) == bool(oracle.fullmatch(text)), text


def test_a_spec_of_the_first_format_still_means_the_same():
    constraint = grammarc.load(Path(__file__).parents[2] / "fixtures" / "spec_format_1.cfg")
    language = constraint.bind('say "hi" now', tags=["red", "blue"], most=3)
    valid = [r'memo: q="\"hi\""', "memo:j=[1, {}] ; t=red; u=#blue", "memo: s=ay;o=mo;n=12aF;i=me_mo", "memo: x=y"]
    invalid = {"memo:t=red;t=red": 2, "memo:t=re": 2, "memo:t=red#": 2, "#memo:": 2, "memo:x=redred": 1, "mmemo:": 1}
    assert [language.distance(text) for text in valid] == [0] * len(valid)
    assert {text: language.distance(text) for text in invalid} == invalid
