"""Repairs of outputs that quote a passage, and the guide that runs only in windows."""

import itertools
import json
import random

import pytest

import grammarc
from grammarc.repair import quoting, search
from grammarc.repair.running import UNBOUNDED, Mode, run
from grammarc.repair.windows import sharpest, windowed, windows_around

QUOTE = {"type": "string", "x-grammarc": "span(input)"}
WORDS = ["".join(random.Random(seed).choices("ghijklmnopqrst", k=3 + seed % 5)) for seed in range(150)]
PASSAGE = " ".join(WORDS)


def distance(text, other):
    row = list(range(len(other) + 1))
    for symbol in text:
        old, row = row, [row[0] + 1]
        for at, wanted in enumerate(other):
            row.append(min(old[at] + (symbol != wanted), old[at + 1] + 1, row[at] + 1))
    return row[-1]


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def records(keys, count):
    rng = random.Random(0)
    starts = ({key: rng.randrange(len(WORDS) - 3) for key in keys} for _ in range(count))
    return [{key: " ".join(WORDS[start : start + 3]) for key, start in each.items()} for each in starts]


def test_the_cost_is_the_distance_to_the_nearest_sentence(monkeypatch):
    monkeypatch.setattr(quoting, "_LARGE_RULE", 0)
    monkeypatch.setattr(search, "MARGINS", (1, 3))
    spec = """%output chars\nS -> "(" S ")" | Q "," Q\nQ -> '"' escaped(span(input)) '"'"""
    language, rng = grammarc.compile(spec).bind("a b"), random.Random(0)
    spellings = (itertools.product(*((it, f"\\u{ord(it):04x}") for it in span)) for span in ("a", "b", "a b"))
    quotes = ['"' + "".join(spelling) + '"' for each in spellings for spelling in each]
    sentences = [f"{'(' * depth}{one},{other}{')' * depth}" for one in quotes for other in quotes for depth in range(3)]
    for _ in range(25):
        text = list(rng.choice(['("a b","b")', '"a","\\u0061 b"']))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 1)] = rng.choices('ab x",)', k=rng.randint(0, 1))
        repair = language.repair(text := "".join(text))
        least = min(distance(text, it) for it in sentences if abs(len(it) - len(text)) <= repair.cost)
        assert repair.exact and repair.output in sentences
        assert repair.cost == least == distance(text, repair.output), text


def test_any_windows_guide_the_sweep_to_the_least_cost():
    language, rng = grammarc.load("json").bind(), random.Random(0)
    binding = language._grammar.bound(language._forms.exact())
    approximation, bounds = sharpest(binding.language.grammar, 100_000), []
    for _ in range(60):
        text = list('{"a": [1, true, {"b": null}], "c": [[2.5], "d"]}')
        for at in (faults := sorted(rng.sample(range(len(text)), 3))):
            text[at] = rng.choice('x"]{,')
        output, least = binding.alphabet.classify(text), language.distance(text)
        guide = windowed(approximation, output, windows_around(faults[rng.randrange(2) :], rng.randrange(9), len(text)))
        assert run(binding.language, output, Mode(False, guide), least, UNBOUNDED).value == least >= guide.at_start
        bounds.append(guide.at_start)
    assert max(bounds) >= 2


def test_three_wrong_quotes_in_a_long_list_are_repaired_exactly():
    keys = [f"field{number}" for number in range(10)]
    language = grammarc.from_json_schema({"items": record(**dict.fromkeys(keys, QUOTE)), "type": "array"}).bind(PASSAGE)
    right, wrong = records(keys, 20), records(keys, 20)
    for item, key in ((1, "field0"), (9, "field4"), (19, "field9")):
        value = wrong[item][key]
        wrong[item][key] = value[:2] + "XYZ" + value[2:]
    repair = language.repair(json.dumps(wrong)[:-1])
    assert (json.loads(repair.output), repair.cost, repair.exact) == (right, 10, True)


def test_an_inexact_repair_is_no_worse_than_mending_each_item():
    item = record(name=QUOTE, note={"type": "string"}, more={"type": "array", "items": QUOTE})
    limits = grammarc.Limits(work=500_000)
    items = [each | {"more": [each["note"]]} for each in records(["name", "note"], 30)]
    items[3]["name"] = items[20]["name"] = "WHOLLY MADE UP"
    items[11]["more"] = [" ".join(WORDS[:3] + WORDS[70:73])]
    whole = grammarc.from_json_schema({"type": "array", "items": item, "maxItems": 30}, limits=limits).bind(PASSAGE)
    alone = grammarc.from_json_schema(item, limits=limits).bind(PASSAGE)
    repair = whole.repair(json.dumps(items))
    assert whole.accepts(repair.output) and not repair.exact
    assert repair.cost <= sum(alone.repair(json.dumps(items[number])).cost for number in (3, 11, 20))
    assert [each for each in items if alone.accepts(json.dumps(each))] == [
        each for each in json.loads(repair.output) if each in items
    ]


def test_a_value_that_another_alternative_allows_is_kept():
    language = grammarc.from_json_schema({"items": {"x-grammarc": 'span(input) | "none"'}}).bind(PASSAGE)
    repair = language.repair(json.dumps(["none", WORDS[4] + "!", "none"]))
    assert (json.loads(repair.output), repair.exact) == (["none", WORDS[4], "none"], True)


@pytest.mark.parametrize("words", [5, 150])
def test_a_quote_that_is_too_long_is_shortened(words):
    language = grammarc.from_json_schema(QUOTE | {"maxLength": 12}).bind(" ".join(WORDS[:words]))
    value = " ".join(WORDS[:4])
    spans = (
        " ".join(WORDS[start:end]) for start in range(words) for end in range(start + 1, min(start + 4, words + 1))
    )
    repair = language.repair(json.dumps(value))
    assert language.accepts(repair.output) and (repair.exact or words > 5)
    assert repair.cost == min(distance(value, span) for span in spans if len(span) <= 12)
