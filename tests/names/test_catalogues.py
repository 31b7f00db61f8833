"""Long lists and nested maps, and `findall`."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

import grammarc
from tests.matching.masks import allowed

RNG = random.Random(0)
NAMES = sorted({" ".join("".join(RNG.choices("abcdef", k=4)) for _ in range(3)) for _ in range(20_000)})


@pytest.mark.parametrize("unit", ["chars", "words"])
def test_a_repair_under_a_long_list_is_its_nearest_item(unit):
    language = grammarc.compile(f"%output {unit}\nparam names: list\nrequire one_of(names)").bind(names=NAMES)
    for name in random.Random(1).sample(NAMES, 3):
        text = name[:6] + "zz" + name[7:]
        repair, symbols = language.repair(text), grammarc.split(text, unit)
        assert repair.output in NAMES
        assert repair.cost == min(Levenshtein.distance(symbols, grammarc.split(it, unit)) for it in NAMES)


def test_a_long_list_within_a_rule():
    spec = '%output chars\nparam names: list\nLinks -> Link ("; " Link)*\nLink -> span(input) " = " one_of(names)'
    language, name = grammarc.compile(spec).bind("Ada met Bo", names=NAMES), NAMES[7]
    assert language.accepts(f"Ada = {name}; Bo = {NAMES[9]}") and not language.accepts(f"Ada = {name[:-1]}")
    assert language.repair(f"Ada = {name}z; Bo = {name}").output == f"Ada = {name}; Bo = {name}"
    assert all(map(language.accepts, language.sample(3)))
    pieces = [None, b"Ada = ", name[:9].encode(), *(bytes([it]) for it in b"abcdef ;"), b" ab", b" fe"]
    matcher = language.matcher(pieces, [0])
    assert matcher.advance(1) and matcher.advance(2)
    expected = {at for at, it in enumerate(pieces) if it and any(n.startswith(name[:9] + it.decode()) for n in NAMES)}
    assert allowed(matcher, len(pieces)) == expected


def test_a_list_that_was_changed_between_examples_is_read_again():
    constraint, names = grammarc.compile("%output chars\nparam names: list\nrequire one_of(names)"), list(NAMES)
    assert not constraint.bind("a", names=names).accepts("new")
    names[5000] = "new"
    assert constraint.bind("b", names=names).accepts("new")


def test_maps_nest():
    spec = "param kb: map\nrequire any(copy(e) any(copy(r) one_of(kb[e][r]) for r in kb[e]) for e in kb)"
    kb = {"Oslo": {"in": ["Norway"], "has": ["fjord", "opera"]}, "Rome": {"in": ["Italy"]}}
    language = grammarc.compile(spec).bind(kb=kb)
    texts = ["Oslo has opera", "Rome in Italy", "Rome has opera", "Oslo in Italy"]
    assert list(map(language.accepts, texts)) == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "found"), [("a 12 b 7 12", ["12", "7", "12"]), ("none", []), ("1234", ["123", "4"]), ("", [])]
)
def test_findall_is_leftmost_longest_and_keeps_repeats(text, found):
    spec = '%output chars\nlet all = findall(/[0-9]{1,3}/, input)\nrequire "[" permutation(all, ",") "]"'
    language = grammarc.compile(spec).bind(text)
    assert language.accepts(f"[{','.join(found)}]") and not language.accepts(f"[{','.join([*found, '12'])}]")
