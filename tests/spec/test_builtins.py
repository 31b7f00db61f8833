"""The built-ins that care about kinds of characters, against their definitions in plain Python."""

import itertools
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc.spec import builtins, tree

LETTERS = 'a \n"/é'
WRITTEN = 'a n"\\/é'
MEANINGS = {
    "span": lambda text: {
        text[i:j]
        for i, j in itertools.combinations(range(len(text) + 1), 2)
        if text[i:j] == text[i:j].strip() and not any(re.fullmatch(r"\w\w", text[k - 1 : k + 1]) for k in (i, j) if k)
    },
    "one_of": lambda text: set(text.split()),
    "copy": lambda text: {text},
}


def strings(letters, longest):
    return ["".join(it) for length in range(longest + 1) for it in itertools.product(letters, repeat=length)]


def unescaped(text):
    try:
        return json.loads(f'"{text}"')
    except ValueError:
        return None


@pytest.mark.parametrize("name", MEANINGS)
@settings(max_examples=15)
@given(st.text(LETTERS, min_size=1, max_size=6).filter(str.strip))
def test_a_built_in_and_its_escaped_form_have_just_the_strings_of_its_definition(name, text):
    wanted = MEANINGS[name](text)
    bare = grammarc.compile(f"%output chars\nrequire {name}(input)").bind(text)
    escaped = grammarc.compile(f"%output chars\nrequire escaped({name}(input))").bind(text)
    for output in [*strings(LETTERS, 3), *wanted]:
        assert bare.accepts(output) == (output in wanted)
    for output in [*strings(WRITTEN, 3), *(json.dumps(it)[1:-1] for it in [*wanted, *strings(LETTERS, 2)])]:
        assert escaped.accepts(output) == (unescaped(output) in wanted)


def test_a_built_in_is_one_entry(monkeypatch):
    monkeypatch.setitem(builtins.BUILT_INS, "upper", builtins.FromValue(texts=lambda text: [text.upper()]))
    twice = builtins.FromLanguages(lambda body, at: tree.Seq((body, body), at=at))
    monkeypatch.setitem(builtins.BUILT_INS, "twice", twice)
    language = grammarc.compile("require twice(upper(input))\nrequire count(upper(input), output) == 2").bind("ab")
    assert language.repair("AB ab").output == "AB AB"
    with pytest.raises(grammarc.SpecError, match="upper needs a text"):
        grammarc.compile("require upper(3)")
    with pytest.raises(grammarc.SpecError, match="twice takes one language"):
        grammarc.compile('require twice("a", "b")')


def test_one_of_a_kind_is_singular_in_the_summary():
    assert "(1 class)" in grammarc.compile("require .*").summary()
