"""Regexes mean what they mean to Python's `re`."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc import Limits
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.regex import read_regex

TEXTS = ["".join(text) for length in range(4) for text in itertools.product("aB1\n", repeat=length)]
ATOMS = st.sampled_from(["a", "b", "B", "1", ".", r"\d", r"\W", r"\s", "[^a]", "[a-b]", r"[^\d\n]", "(?:)"])


def _combine(parts):
    return (
        st.tuples(parts, parts).map("".join)
        | st.tuples(parts, parts).map("|".join)
        | st.builds("({}){}".format, parts, st.sampled_from(["*", "+?", "?", "{2}", "{,2}", "{2,}"]))
        | st.builds("(?{}:{})".format, st.sampled_from(["i", "s", "-i", "a"]), parts)
    )


@settings(max_examples=80)
@given(st.recursive(ATOMS, _combine, max_leaves=6), st.sampled_from(["{}", "(?i){}", "^{}$", r"(\A{}|a$)"]))
def test_a_regex_accepts_what_fullmatch_does(body, frame):
    pattern = frame.format(body)
    language = grammarc.from_regex(pattern).bind()
    assert list(filter(language.accepts, TEXTS)) == list(filter(re.compile(pattern).fullmatch, TEXTS))


@pytest.mark.parametrize(
    "pattern", [r"\w", r"\D", r"[\s\d-]", r"(?a)\w", "(?i)k", "(?i)[^s]", "(?i)[a-zσ]", "(?ai)[k-s]", r"(?i)[^\Wé]"]
)
def test_a_class_holds_the_same_characters_in_all_of_unicode(pattern):
    flags, body = re.fullmatch(r"(\(\?\w+\))?(.*)", pattern).groups("")
    runs = re.finditer(f"{flags}{body}+", charsets.characters())
    assert read_regex(pattern, "", Limits(), None).body.ranges == tuple((run.start(), run.end() - 1) for run in runs)


def test_a_compiled_pattern_keeps_its_flags():
    language = grammarc.from_regex(re.compile("a . # any", re.I | re.S | re.X)).bind()
    assert language.accepts("A\n")
    assert not language.accepts("a .")
