"""Regexes mean what they mean to Python's `re`."""

import itertools
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc import Limits
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.regex import read_regex
from tests.spec.syntax.tables import check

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


ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B"]
LETTERS = ["a", "b", ".", r"\w", r"\W", "[^a]", r"\n"]
SHORT_TEXTS = ["".join(text) for length in range(5) for text in itertools.product("ab\n", repeat=length)]


def random_regex(rng, depth, width=None):
    """A lookbehind needs a fixed `width`."""
    if not depth:
        return rng.choice(LETTERS + ANCHORS) if width is None else "".join(rng.choices(LETTERS, k=width))

    def part(width=None):
        return random_regex(rng, rng.randrange(depth), width)

    def assertion():
        sign = rng.choice("=!")
        return rng.choice([f"(?{sign}{part()})", f"(?<{sign}{part(rng.randint(1, 2))})", rng.choice(ANCHORS)])

    if width is not None:
        first = rng.randint(0, width)
        return part(first) + assertion() + part(width - first)
    repeated = f"(?:{part()}{assertion()}{part()}){rng.choice(['*', '+', '?', '{2}', '*?'])}"
    return rng.choice([part() + part(), f"(?:{part()}|{part()})", repeated, f"{part()}{assertion()}{part()}.?"])


@pytest.mark.parametrize("seed", range(60))
def test_assertions_mean_what_they_do_to_python(seed):
    rng = random.Random(seed)
    pattern = rng.choice(["", "(?m)", "(?s)"]) + random_regex(rng, 3) + rng.choice(["", ".*", r"[\s\S]*"])
    expected = list(filter(re.compile(pattern).fullmatch, SHORT_TEXTS))
    assert list(filter(grammarc.from_regex(f"{pattern}|c").bind().accepts, SHORT_TEXTS)) == expected, pattern


@pytest.mark.parametrize("seed", range(20))
def test_assertions_in_a_schema_are_searched_for(seed):
    """JavaScript's `$` is Python's `\\Z`."""
    pattern = random_regex(random.Random(seed), 3)
    expected = list(filter(re.compile(pattern.replace("$", r"\Z")).search, SHORT_TEXTS))
    for keywords in ({"pattern": pattern}, {"pattern": pattern, "enum": [None, *SHORT_TEXTS]}):
        language = grammarc.from_json_schema(keywords).bind()
        assert [text for text in SHORT_TEXTS if language.accepts(json.dumps(text))] == expected, pattern


@pytest.mark.parametrize(
    ("spec", "valid", "invalid"),
    [
        ("%output chars\nrequire /(?!ab)[a-c]{2}/", ["ac"], ["ab"]),
        (r"require /\w+(?<!ing)/+", ["she sang", "é"], ["she is singing"]),
        ('%output chars\nrequire "<" /\\b((?!--).)+/ "-"', ["<é-a-", "<a--"], ["<-a-", "<a--a-"]),
        ("%output chars\nrequire count(/(?![aeiou])[a-z]/, output) == 2", ["abc"], ["ab", "bcd"]),
        ("%output chars\nrequire count(/[a-z](?<![aeiou])/, output) == 2", ["abc"], ["ab", "bcd"]),
    ],
)
def test_an_assertion_in_a_spec_sees_only_its_own_regex(spec, valid, invalid):
    language = grammarc.compile(spec).bind()
    check(language, [*valid, *(language.repair(text).output for text in invalid)], invalid)


def test_assertions_that_need_too_many_states_meet_the_limit():
    with pytest.raises(grammarc.LimitError, match="automaton for a regex"):
        grammarc.from_regex("(a(?=.{30}b)|.)*", limits=Limits(states=5000))
