"""Masks against enumeration, in both directions: nothing invalid allowed, and nothing valid barred."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc.matching import recogniser
from tests.matching.masks import allowed, finished, token_sequences
from tests.oracles.enumeration import LONGEST, cases

PATTERNS = ["(ab)+c?", "a*b{2}c*", "(a|bc){2,3}", "c[ab]*c", "abcab|cc", "(abc)*", "aa|bcbcbc"]


def chars(spec):
    return grammarc.compile("%output chars\n" + spec).bind()


@pytest.fixture(params=["from the table of endings", "from the sweep"])
def either_distance(request, monkeypatch):
    monkeypatch.setattr(recogniser, "_FIRST_TRY", 0 if "sweep" in request.param else 1)


@settings(max_examples=60)
@given(case=cases())
def test_masks_and_distances_are_those_of_the_valid_strings(either_distance, case):
    """One byte a token, so that the fewest bytes can be read off the strings."""
    words = case.unit == "words"
    pieces = [None, *(case.text(it).encode() + b" " * words for it in ["a", "b", "c", "ab", "ba", "cc", "a"])]
    try:
        language = grammarc.compile(case.spec).bind(case.input)
        start = language.matcher(pieces, stops=[0])
    except grammarc.EmptyLanguageError:
        assert not case.strings
        return
    waiting = [("", start)]
    for text, matcher in waiting:
        assert matcher.valid == (text in case.strings)
        mask, distances = allowed(matcher, len(pieces)), matcher.distances(range(len(pieces)))
        assert (0 in mask) == matcher.valid
        for token, piece in enumerate(pieces[1:], 1):
            longer, fork = text + case.letters(piece.decode()), matcher.fork()
            assert fork.advance(token) == (token in mask) == (distances[token] < math.inf)
            if endings := [it[len(longer) :] for it in case.strings if it.startswith(longer)]:
                assert distances[token] == fork.distance == len(case.text(min(endings, key=len)))
            elif token in mask:  # only strings longer than the oracle's go on so
                whole = case.text(longer) + " " * words
                whole += language.prefix().extend(whole).completion()
                assert language.accepts(whole) and len(case.letters(whole)) > LONGEST
            if token in mask and token <= 3 and len(longer) <= 2:
                waiting.append((longer, fork))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("strip_space", [False, True])
def test_max_tokens_admits_just_the_valid_outputs_that_fit(pattern, strip_space):
    language, rng = chars(f"S -> /{pattern}/"), random.Random(pattern)
    texts = ["".join(row) for length in (1, 2, 3) for row in itertools.product("abc", repeat=length)]
    texts += [" a", " ab", " ", " cc"] * 3 * strip_space
    for symbols, most in itertools.product([list("abc"), *(rng.choices(texts, k=7) for _ in range(10))], (0, 1, 2, 4)):
        check_budget(language, [symbol.encode() for symbol in symbols], most, strip_space)


def check_budget(language, pieces, most, strip_space=False):
    def is_valid(row):
        try:
            text = b"".join(pieces[token - 1] for token in row).decode()
        except UnicodeDecodeError:
            return False
        return language.accepts(text.removeprefix(" ") if strip_space else text)

    valid = set(filter(is_valid, token_sequences(range(1, len(pieces) + 1), most)))
    if valid:
        matcher = language.matcher([None, *pieces], [0], max_tokens=most, strip_space=strip_space)
        assert finished(matcher, len(pieces) + 1) == valid
    else:
        with pytest.raises(grammarc.InputError, match="valid output was found"):
            language.matcher([None, *pieces], [0], max_tokens=most, strip_space=strip_space)


@settings(max_examples=60)
@given(cases(), st.lists(st.text("abc ", min_size=1, max_size=3), min_size=2, max_size=5), st.integers(1, 3))
def test_max_tokens_is_exact_for_any_spec(case, texts, most):
    if case.strings:
        check_budget(grammarc.compile(case.spec).bind(case.input), [text.encode() for text in texts], most)


@pytest.mark.parametrize("unit", ["chars", "words"])
@pytest.mark.parametrize(
    "rule", ['"🦊" | "é" "雪"', "/[é-ü雪]{1,2}/", "/[^a]/", r"/[\u0800-\ud7ff\U00100000-\U0010ffff]/"]
)
def test_characters_of_several_tokens(unit, rule):
    language = grammarc.compile(f"%output {unit}\nS -> {rule}").bind()
    fox, snow = "🦊".encode(), "雪".encode()
    pieces = [fox[:2], fox[2:], snow[:1], snow[1:], b"\xc3", b"\xa9", b"\xa9 " + snow, b"a"]
    pieces += [b"\xed", b"\xa0\x80", b"\x9f\xbf", b"\xe0", b"\xc0", b"\xf4\x90", b"\xf4\x8f"]  # at the edges of UTF-8
    check_budget(language, pieces, 3)


def test_every_pair_of_bytes_is_allowed_just_if_a_character_starts_so():
    matcher = chars("S -> .").matcher([bytes([byte]) for byte in range(256)])
    starts = {chr(code).encode()[:2] for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF}
    assert allowed(matcher, 256) == {start[0] for start in starts}
    for first in range(0xC2, 0xF5):
        assert matcher.advance(first)
        assert allowed(matcher, 256) == {start[1] for start in starts if start[0] == first}
        matcher.rollback()


def test_a_word_that_is_named_hides_its_pattern():
    matcher = grammarc.compile('S -> /ab|cd/ & ~"ab"').bind().matcher([b"a", b"c", b"ab", b" c", b"cd\n", b"c d"])
    assert allowed(matcher, 6) == {1, 3, 4}


def test_a_limit_on_length_needs_no_table(monkeypatch):
    monkeypatch.setattr(recogniser, "search", None)
    matcher = chars("%import json (Json)\nrequire Json\nrequire len(output) <= 5").matcher([b"[", b"[[", b"[[[", b'["'])
    assert allowed(matcher, 4) == {0, 1, 3}
    assert matcher.advance(1) and allowed(matcher, 4) == set()


def test_forks_and_rollbacks_keep_their_own_place():
    matcher = chars('S -> "ab"+').matcher([b"a", b"b", None, None], stops=[2])
    assert [matcher.advance(token) for token in (1, 3, 2, 0, 2, 1)] == [False, False, False, True, False, True]
    fork = matcher.fork()
    assert fork.advance(2) and fork.valid and allowed(fork, 4) == {2} and not fork.advance(0) and fork.advance(2)
    assert allowed(matcher, 4) == {0, 2}
    fork.rollback(3)
    assert (allowed(fork, 4), fork.valid, fork.distance, matcher.valid) == ({1}, False, 1, True)


def test_a_list_of_tokens_that_was_changed_is_read_again():
    language, tokens = chars('S -> "a"'), [b"a", b"b"]
    assert allowed(language.matcher(tokens), 2) == {0}
    tokens.reverse()
    assert allowed(language.matcher(tokens), 2) == {1}


def read_only():
    array = np.zeros(2, np.int32)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        *(("advance", token, "from 0 to 39") for token in (-1, 40, 2**70, 1.0, "1", None, True)),
        *(("distances", tokens, "token id") for tokens in ([0, 40], 3, ["a"])),
        *(("rollback", count, "holds 1") for count in (2, -1, 0.5)),
        *(("fill", np.zeros(shape, np.int32), r"int32 \[2\]") for shape in (1, 3, (2, 2), (2, 1))),
        *(("fill", np.zeros(2, kind), r"int32 \[2\]") for kind in (np.int64, np.float32, np.uint8)),
        ("fill", [0, 0], "int32 array"),
        ("fill", None, "int32 array"),
        ("fill", read_only(), "read-only"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(method, argument, message):
    matcher = chars('S -> "a"+').matcher([b"a"] * 40)
    matcher.advance(0)
    with pytest.raises(grammarc.InputError, match=message):
        getattr(matcher, method)(argument)
    assert matcher.valid and len(allowed(matcher, 40)) == 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tokens": ["a"]}, "token 0 is 'a'"),
        ({"tokens": {b"a": 0}}, "in the order of their ids"),
        ({"stops": [1]}, "from 0 to 0"),
        ({"stops": 0}, "list of token ids"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"whitespace": "none"}, "whitespace"),
        ({"max_tokens": 1}, "the shortest takes 2"),
        ({"tokens": [b"b"], "max_tokens": 9}, "cannot write 'a'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(grammarc.InputError, match=message):
        chars('S -> "aa"').matcher(**{"tokens": [b"a"], **arguments})
