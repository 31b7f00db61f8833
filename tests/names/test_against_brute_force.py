"""Names and the checks of rules, under random specs, against every derivation."""

import os
import random

import pytest
from rapidfuzz.distance import Levenshtein

import grammarc
from tests.matching.masks import allowed, token_sequences
from tests.oracles.names import SYMBOLS, derives, random_rules, spec_of

LONGEST = 6
TEXTS = ["".join(row) for row in token_sequences(SYMBOLS, LONGEST)]
PIECES = [None, *(it.encode() for it in TEXTS[1:40]), b"a", b"\xc3", b"x"]
SEEDS = range(20 * int(os.environ.get("GRAMMARC_EXAMPLES", "1")))


def is_even(text, record=None):
    return text.replace(" ", "").count("a") % 2 == 0


def case(seed, unit="chars", is_checked=False):
    rules = random_rules(random.Random(seed))
    constraint = grammarc.compile(spec_of(rules, unit))
    constraint = constraint.where(is_even, rule="S") if is_checked else constraint
    valid = {
        it for it in TEXTS if derives(rules, it, lambda rule, text: not is_checked or rule != "S" or is_even(text))
    }
    try:
        return constraint.bind(), valid
    except grammarc.EmptyLanguageError:
        assert not valid
        pytest.skip("the language is empty")


@pytest.mark.parametrize("is_checked", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_acceptance_prefixes_explanations_and_trees(seed, is_checked):
    language, valid = case(seed, is_checked=is_checked)
    assert set(filter(language.accepts, TEXTS)) == valid
    for text in valid:
        assert language.prefix().extend(text).valid
        assert "".join(language.parse(text).scan_values(lambda _: True)) == text
    for text in random.Random(seed).sample(TEXTS, 40):
        assert bool(language.explain(text)) == bool(language.broken(text)) == (text not in valid)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_under_words(seed):
    language, valid = case(seed, "words")
    assert {text for text in TEXTS if language.accepts(" ".join(text))} == valid
    pieces = [None, b" ", b"a", b" a", b"b ", b" b", b",", b", a", b"ab"]
    for text in sorted(valid)[:15]:
        matcher = language.matcher([*pieces, b"b"], [0])
        for byte in " ".join(text).encode():
            assert allowed(matcher, 10) == {token for token in range(10) if matcher.fork().advance(token)}
            assert matcher.advance([*pieces, b"b"].index(bytes([byte])))
        assert matcher.valid


@pytest.mark.parametrize("is_checked", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_mask_is_what_can_be_added_and_bars_no_valid_output(seed, is_checked):
    language, valid = case(seed, is_checked=is_checked)
    starts = {text[:end] for text in valid for end in range(len(text) + 1)}
    for text in (it for it in TEXTS if len(it) <= 4):
        matcher = language.matcher(PIECES, [0])
        if not all(matcher.advance(PIECES.index(char.encode())) for char in text):
            assert text not in starts
            continue
        mask = allowed(matcher, len(PIECES))
        assert mask == {token for token in range(len(PIECES)) if matcher.fork().advance(token)}
        assert mask >= {token for token in range(1, 40) if text + PIECES[token].decode() in starts}
        assert (0 in mask) == matcher.valid == (text in valid)
        assert all(len(it) - len(text) >= matcher.distance for it in valid if it.startswith(text))


@pytest.mark.parametrize("seed", SEEDS)
def test_repairs_are_the_nearest_and_samples_are_valid(seed):
    language, valid = case(seed)
    if not valid:
        pytest.skip("no short text is valid")
    for text in random.Random(seed).sample([it for it in TEXTS if len(it) <= 4], 12):
        repair, least = language.repair(text), min(Levenshtein.distance(text, it) for it in valid)
        assert language.accepts(repair.output) and repair.cost == Levenshtein.distance(text, repair.output)
        assert repair.exact and (repair.cost == least or (repair.cost < least and len(repair.output) > LONGEST))
    assert all(map(language.accepts, language.sample(5, seed=seed)))
