"""`distinct`, `permutation` and long lists, against their definitions in plain Python."""

import itertools
import pickle
import random
import re

import pytest

import grammarc
from grammarc.requirements import plan
from tests.matching.masks import allowed, finished, token_sequences

BYTES = [None, *(bytes([byte]) for byte in range(1, 256))]


def all_differ(items):
    return len(set(items)) == len(items)


def is_order(text, items, separator):
    return sorted(text.split(separator)) == sorted(items)


CASES = {
    "a few of a list": (
        'Id -> "a" | "b" | "ab"\nrequire Id ("," Id){1,} & distinct(Id)',
        lambda text: re.fullmatch("(a|b|ab)(,(a|b|ab))+", text) and all_differ(text.split(",")),
    ),
    "open-ended stretches": (
        "require /[ab,]{,5}/ & distinct(/[ab]+/)",
        lambda text: len(text) <= 5 and all_differ(re.findall("[ab]+", text)),
    ),
    "a lexer that backs up": (
        'require /[ab,]{,5}/\nrequire distinct("aba" | "a" | "b,")',
        lambda text: len(text) <= 5 and all_differ(re.findall("aba|a|b,", text)),
    ),
    "a permutation": ('require permutation(["a", "ab", "a"], ",")', lambda text: is_order(text, ["a", "ab", "a"], ",")),
    "a permutation inside a grammar": (
        'S -> "," S "," | permutation(["a", "b"], "")\nrequire S & .{,6}',
        lambda text: re.fullmatch("(,{,2})(ab|ba)\\1", text),
    ),
    "a permutation beside another line": (
        'require permutation(["a", "b", "bb"], ",")\nrequire ~(.* "a")',
        lambda text: is_order(text, ["a", "b", "bb"], ",") and not text.endswith("a"),
    ),
    "a list, taken to be long": (
        'require all(.* copy(term) .* for term in ["ab", "ba", "b,"]) & /[ab,]{,5}/',
        lambda text: len(text) <= 5 and all(term in text for term in ("ab", "ba", "b,")),
    ),
}


@pytest.fixture(params=CASES)
def case(request, monkeypatch):
    monkeypatch.setattr(plan, "MOST_JOINED", 2)
    spec, is_valid = CASES[request.param]
    texts = ["".join(row) for row in token_sequences("ab,", 6)]
    return grammarc.compile("%output chars\n" + spec).bind(), texts, set(filter(is_valid, texts))


def test_acceptance_prefixes_and_explanations(case):
    language, texts, valid = case
    starts = {text[:end] for text in valid for end in range(len(text) + 1)}
    for text in texts:
        assert language.accepts(text) == (text in valid)
        prefix = language.prefix().extend(text)
        assert (prefix is not None) == (text in starts)
        assert prefix is None or (text + prefix.completion() in valid and prefix.valid == (text in valid))
    for text in random.Random(0).sample(texts, 40) + sorted(valid)[:5]:
        assert bool(language.broken(text)) == bool(language.explain(text)) == (text not in valid)
    assert set(language.sample(5)) <= valid


def test_masks_admit_just_the_valid_outputs_that_fit(case):
    (language, _, valid), most = case, 4
    pieces = [None, b"a", b"b", b",", b"ab", b",a", b"b,b"]
    rows = {row for row in token_sequences(range(1, 7), most) if b"".join(pieces[it] for it in row).decode() in valid}
    assert finished(language.matcher(pieces, [0], max_tokens=most), 7) == rows


def test_repairs_are_valid_and_their_bounds_true(case):
    language, texts, valid = case

    def distance(one, other):
        return grammarc.from_regex(re.escape(other)).bind().distance(one)

    for text in random.Random(1).sample(texts, 12):
        repair = language.repair(text)
        assert repair.output in valid and repair.cost == distance(text, repair.output) == len(repair.edits)
        assert all(distance(text, other) >= repair.lower_bound for other in sorted(valid)[:12])


def test_words_are_distinct_as_words():
    language = grammarc.compile('require .+ & distinct(/[a-z]+/ | "New York")').bind()
    assert language.accepts("ab  b a 1 1 New York New") and not language.accepts("a b\na")
    assert language.broken("New  York New York") == ('require .+ & distinct(/[a-z]+/ | "New York")',)
    assert language.repair("a b a c").output == "a b c"


def test_a_ranking_of_a_hundred():
    ids = [str(number) for number in range(1, 101)]
    language, order = grammarc.load("ranking").bind(ids=ids), random.Random(0).sample(ids, 100)
    matcher = pickle.loads(pickle.dumps(language)).matcher(BYTES, [0], max_tokens=len(" > ".join(ids)))
    assert all(map(matcher.advance, " > ".join([*order[:-1], ""]).encode()))
    assert allowed(matcher, 256) == {ord(order[-1][0])} and matcher.distance == len(order[-1])
    wrong = [*order[:40], order[3], *order[41:]]
    assert language.repair(" > ".join(wrong)).output == " > ".join([*order[:40], *order[41:], order[40]])
    problems = [(it.position, it.message) for it in language.explain(" > ".join(wrong))]
    assert problems[0] == (len(" > ".join([*order[:40], ""])), f"'{order[3]}' has come already")
    assert [message for _, message in problems[1:]] == [f"'{order[40]}' is missing"]
    assert language.recover(f"My ranking:\n{' > '.join(order)}\nDone.").output == " > ".join(order)


def test_distinct_among_a_hundred():
    ids = [str(number) for number in range(1, 101)]
    spec = '%output chars\nparam ids: list\nId -> one_of(ids)\nrequire Id (", " Id)* & distinct(Id)'
    language = grammarc.compile(spec).bind(ids=ids)
    matcher = language.matcher(BYTES, [0])
    assert all(map(matcher.advance, ", ".join([*ids[:-1], ""]).encode())) and allowed(matcher, 256) == {ord("1")}
    assert all(map(matcher.advance, b"100")) and allowed(matcher, 256) == {0}
    assert language.repair("13, 7, 13, 1").cost == 1
    assert str(language.explain("13, 7, 13, 1")[0]).startswith("line 1, column 8: '13' comes twice")


def test_fifty_terms():
    terms = ["".join(row) + "é" for row in itertools.islice(itertools.product("abcd", repeat=3), 50)]
    language = grammarc.load("terms").bind(terms=terms)
    text = "So: " + ", ".join(terms) + "."
    assert language.accepts(text) and not language.accepts(text.replace("abdé", "abdés"))
    repair = language.repair(text.replace("abdé", "abdés"))
    assert (repair.cost, repair.exact) == (1, True)
    assert language.accepts(language.repair("Nothing.").output)
    pieces = [None, b" ", b"x", *(term.encode() for term in terms)]
    matcher, rng, written = language.matcher(pieces, [0], max_tokens=103), random.Random(0), b""
    while token := next((it for it in rng.sample(range(1, 53), 52) if matcher.advance(it)), None):
        written += pieces[token]
    assert language.accepts(written.decode())


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ('S -> "a" distinct("a")', grammarc.SpecError, "whole `require`"),
        ('require ~permutation(["a"], "")', grammarc.SpecError, "cannot stand inside"),
        ('require permutation(3, "")', grammarc.SpecError, "list"),
        ("require .* & distinct(Missing)", grammarc.SpecError, "no rule named 'Missing'"),
        ("require [ab]{3} & distinct([ab])", grammarc.EmptyLanguageError, "no output satisfies"),
    ],
)
def test_mistakes_are_named(spec, error, message):
    with pytest.raises(error, match=message):
        grammarc.compile(spec).bind().prefix()
