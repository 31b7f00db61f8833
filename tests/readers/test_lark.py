"""Lark grammars accept what Lark's Earley parser does, on every short string."""

import itertools

import pytest

import grammarc
from benchmarks.readers import lark_judge


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "g.lark").write_text(text)
        return tmp_path / "g.lark"

    return save


@pytest.mark.parametrize(
    ("grammar", "alphabet", "longest"),
    [
        ('?start: a+ -> many\n  | ["b"] "c"i\n!a.2: "a"~2 | "b"~1..2 "a"', "abC", 4),
        ('start: X Y?\nX.3: "a".."b" Z\nY: /c+/ | Z\nZ: "a"', "abc", 4),
        ('start: list{pair{"a"}, ","}\nlist{x, sep}: x (sep x)*\npair{y}: y y | "b"', "ab,", 5),
        ('start: twice{wrap, "a"}\ntwice{f, x}: f{x} f{x}\nwrap{y}: y "b"?', "ab", 5),
        ('start: a\na: "x"\n%extend a: "y" a\nB: "b"\n%override B: "x"', "xy", 4),
        ("start: S+\n%import common.ESCAPED_STRING -> S", '"\\a', 6),
        ('start: C_COMMENT "a"?\n%import common.C_COMMENT', "/*a", 6),
        ("start: SIGNED_NUMBER\n%import common (SIGNED_NUMBER, WS)\n%ignore WS", "1.e ", 4),
        (r"start: /\/(?!\/)(\\\/|[^\/])*?\/i*/", "/\\i", 5),
        ("start: /(?=a.)..b?|b(?!a)./", "ab", 4),
        ('start: /((?!ab).)+c/ "b"?', "abc", 5),
        ("start: /[ab]{2,}(?<!ab)c/", "abc", 5),
        (r"start: /a.*?\b-.\B./ /-/?", "a-", 7),
        (r"start: /<.*?(?=>>)../", "<>a", 6),
        (r"start: /(?!ab\b)[ab]+/", "ab", 4),
        (r"start: /\bab?\b/", "ab", 3),
        ("start: /^a(?<!b)b?$/", "ab", 3),
        (r"start: /(?:(?:\B-|.)(?<!\A-)-)*?a/", "a-", 5),
        ("start: /a+?b??/ /b{1,2}?a/", "ab", 5),
        ('start: "a" "b"\n%ignore /#[^\\n]*/\n%ignore "\\n"', "ab#\n", 5),
        ('start: "a" /[ b]b/ " "?\n%ignore / +/', "ab ", 5),
    ],
)
def test_agreement(saved, grammar, alphabet, longest):
    texts = ["".join(text) for length in range(longest + 1) for text in itertools.product(alphabet, repeat=length)]
    expected = list(filter(lark_judge(saved(grammar)), texts))
    assert list(filter(grammarc.load(saved(grammar)).bind().accepts, texts)) == expected
    assert expected


@pytest.mark.parametrize("terminal", ["/a(?!b)/", "/a(?=c)/", r"/a\b/", "/a$/", "/(?<=c)a/"])
def test_an_assertion_about_the_text_around_a_terminal_is_dropped_with_a_warning(saved, terminal):
    grammar = saved(f'start: A "b"\nA: {terminal}')
    constraint = grammarc.load(grammar)
    assert "g.lark:2:1: the terminal A has a lookahead past its end" in constraint.warnings[0]
    assert constraint.bind().accepts("ab")
    assert not lark_judge(grammar)("ab")


def test_assertions_that_stay_inside_a_terminal_get_no_warning(saved):
    assert grammarc.load(saved(r"start: /((?!ab).)+c/ /a.(?<!ab)\b./")).warnings == ()


def test_many_optional_items_are_not_multiplied_out(saved):
    language = grammarc.load(saved("start: " + " ".join(f'"{n},"?' for n in range(60)))).bind()
    assert language.distance("3,59,7,") == 1
    assert language.accepts("3,7,59,")


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ('begin: "a"', "named 'start'"),
        ('start: itme\nitem: "a"', ":1:8: .*did you mean 'item'"),
        ('start: "a"\nb: ("b"', ":2:8: unexpected end"),
        ("start: INDENT\n%declare INDENT", "INDENT comes from %declare"),
        (r"start: /(a)\1/", "backreference"),
        ('start: A\nA: "a" A', "refers to itself"),
        ("start: t\nt{x}: x", "arguments to t must be 1"),
        ('start: t{"a", "b"}\nt{x}: x', "arguments to t must be 1"),
        ('start: "a"~3..1', "bad range"),
        ('start: ""', "Empty terminals"),
        ("start: a\n%import .g.a", "in a circle"),
        ("start: W\n%import common.WORDS -> W", "did you mean 'WORD'"),
        ('start: "a"\nstart: "b"', "already defined"),
        ("start: A\nA: start", "cannot hold the rule"),
        ("start: %json {}", "%json"),
        ("start: A\n%import nowhere.A", "no library 'nowhere'"),
        pytest.param(f"start: A\n%import {'long' * 99}.A", "no library 'longlong", id="too long for a file"),
        ("start: A\n%import .nowhere.A", "no such spec file"),
    ],
)
def test_mistakes(saved, grammar, message):
    with pytest.raises(grammarc.SpecError, match=message):
        grammarc.load(saved(grammar))


@pytest.mark.parametrize(
    "grammar",
    [
        'start: t{"a"}\nt{x}: x | t{u{x, x}}\nu{x, y}: x y',
        "start: T0\n" + "".join(f"T{n}: T{n + 1} T{n + 1}\n" for n in range(40)) + 'T40: "a"',
        "start: " + '("a" ' * 2000 + ")" * 2000,
    ],
    ids=["templates", "terminals", "brackets"],
)
def test_what_explodes_meets_a_limit(saved, grammar):
    with pytest.raises(grammarc.LimitError):
        grammarc.load(saved(grammar))
