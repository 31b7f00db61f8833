"""Classes of symbols, against Python's own `json` and `re`."""

import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grammarc

characters = st.characters(exclude_categories=["Cs"]) | st.sampled_from('"\\/\n\b\x00u0é\uffff😀')
QUOTED = grammarc.compile("%output chars\nrequire escaped(copy(input))")


def spellings(char):
    units = char.encode("utf-16-be").hex()
    escaped = "".join("\\u" + units[at : at + 4] for at in range(0, len(units), 4))
    return st.sampled_from([json.dumps(char, ensure_ascii=False)[1:-1], escaped, escaped.upper().replace("U", "u")])


@given(st.lists(characters, max_size=4).flatmap(lambda it: st.tuples(*map(spellings, it))), characters)
def test_every_json_spelling_of_a_text_is_accepted_and_no_other(pieces, extra):
    spelled = "".join(pieces)
    text = json.loads(f'"{spelled}"')
    language = QUOTED.bind(text)
    assert language.accepts(spelled)
    assert not language.accepts(spelled + extra)
    assert all(json.loads(f'"{it}"') == text for it in language.sample(3))


@given(st.lists(characters, min_size=2, max_size=2).map(sorted), characters, st.data())
def test_escaped_ranges_end_where_they_should(ends, other, data):
    low, high = map(ord, ends)
    language = grammarc.compile(f"%output chars\nrequire escaped([\\U{low:08x}-\\U{high:08x}])").bind()
    for code in {low - 1, low, high, high + 1, (low + high) // 2, ord(other)}:
        if 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            assert language.accepts(data.draw(spellings(chr(code)))) == (low <= code <= high)


@pytest.mark.parametrize("unit", ["chars", "words"])
def test_a_class_that_the_example_uses_up_is_empty(unit):
    constraint = grammarc.compile(f"%output {unit}\nrequire [ab] & ~substring(input)")
    assert constraint.bind("a").repair("").output == "b"
    with pytest.raises(grammarc.EmptyLanguageError):
        constraint.bind("a b")


PATTERNS = ["a+", "[ab]{2}", "a|bb", "b.?", "(ab)*", "a b"]


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PATTERNS, 2)))
def test_a_word_is_found_for_any_mix_of_patterns(first, second):
    words = ["".join(it) for size in range(1, 5) for it in itertools.product("abc", repeat=size)]
    valid = [it for it in words if re.fullmatch(first, it) and not re.fullmatch(second, it) and it not in ("a", "ab")]
    constraint = grammarc.compile(f'require /{first}/ & ~/{second}/ & ~"a" & ~copy(input)')
    if not valid:
        with pytest.raises(grammarc.EmptyLanguageError):
            constraint.bind("ab")
        return
    language = constraint.bind("ab")
    assert list(filter(language.accepts, words)) == valid
    assert language.accepts(language.repair("").output)
