"""Sets of members written out for repairs: against brute force, and past the size at which every subset has a rule."""

import itertools
import json
import random

import jsonschema
import pytest

import grammarc
from grammarc.compiler import arrangements
from grammarc.compiler.arrangements import Arrangement, Kind
from grammarc.repair import search

FIELDS = "id name street city country postcode phone email website company title notes".split()  # noqa: SIM905
RECORD = {"type": "object", "properties": {key: {"type": "string"} for key in FIELDS}, "required": FIELDS}


def small_object(rng):
    keys, low = rng.sample("abcd", rng.randint(1, 4)), rng.randint(0, 3)
    schema = {"type": "object", "properties": {key: {"const": 0} for key in keys}, "minProperties": low}
    schema["required"] = rng.sample(keys, rng.randint(0, len(keys)))
    schema["additionalProperties"] = low <= len(schema["required"]) + 1 and rng.random() < 0.5
    return schema | ({"maxProperties": rng.randint(1, 4)} if rng.random() < 0.5 else {})


def texts_and_verdicts(schema):
    """Every sequence of up to four keys, in which only the unlisted key may come twice."""
    for keys in itertools.chain.from_iterable(
        itertools.product([*schema["properties"], "z"], repeat=n) for n in range(5)
    ):
        listed = [key for key in keys if key != "z"]
        is_valid = len(set(listed)) == len(listed) and set(schema["required"]) <= set(keys)
        is_valid &= schema["additionalProperties"] or "z" not in keys
        is_valid &= schema["minProperties"] <= len(keys) <= schema.get("maxProperties", 4)
        yield keys, "{" + ",".join(f'"{key}":0' for key in keys) + "}", is_valid


def judge(language, arrangement):
    binding = language._grammar.bound(language._forms.unrolled(0, arrangement))
    return lambda text: search.accepts(binding.language, binding.alphabet.classify(text))


@pytest.mark.parametrize("is_large", [False, True])
def test_each_form_holds_the_texts_that_it_should(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(arrangements, "MOST_SUBSET_MEMBERS", 0)
    for seed in range(25):
        rng = random.Random(seed)
        cases = list(texts_and_verdicts(schema := small_object(rng)))
        if not (valid := [keys for keys, _, is_valid in cases if is_valid]):
            continue
        language, seen = grammarc.from_json_schema(schema).bind(), [rng.choice(valid), rng.choice(cases)[0]]
        orders = tuple(tuple(("string", key) for key in keys) for keys in seen)
        ordered, counted, loose = (judge(language, Arrangement(kind, orders)) for kind in Kind)
        for keys, text, is_valid in rng.sample(cases, min(len(cases), 150)) + [it for it in cases if it[2]]:
            assert ordered(text) <= is_valid == language.accepts(text) <= counted(text) <= loose(text), (schema, text)
            assert ordered(text) == is_valid or (is_large and keys != seen[0]), (schema, text)
            assert loose(text) == is_valid or is_large


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "cost"),
    [('"city": ', '"city" ', 1), ('"street"', '"stret"', 1), ('"phone": "PHONE"', '"z": 0', 6)],
    ids=["punctuation", "a misspelt key", "a missing key"],
)
def test_a_repair_keeps_the_data_in_any_order(shuffled, old, new, cost):
    keys = random.Random(0).sample(FIELDS, len(FIELDS)) if shuffled else FIELDS
    record = {key: key.upper() for key in keys}
    fix = grammarc.from_json_schema(RECORD).bind().repair(json.dumps(record).replace(old, new))
    assert fix.exact and fix.cost <= cost + 1
    assert json.loads(fix.output) | {"phone": "PHONE"} == record


def test_a_list_of_records_in_several_orders_that_is_cut_short():
    rng, schema = random.Random(1), {"type": "array", "items": RECORD | {"additionalProperties": False}}
    records = [{key: f"{key} {number}" for key in rng.sample(FIELDS, len(FIELDS))} for number in range(3)]
    text = json.dumps(records)
    text = text[: text.rindex(f', "{list(records[2])[10]}"')]
    fix = grammarc.from_json_schema(schema).bind().repair(text)
    jsonschema.validate(json.loads(fix.output), schema)
    assert json.loads(fix.output)[:2] == records[:2]
    assert fix.cost <= len("".join(f',"{key}":""' for key in list(records[2])[10:]) + "}]")


def test_an_item_that_comes_twice_among_many_choices():
    language = grammarc.from_json_schema({"type": "array", "items": {"enum": FIELDS}, "uniqueItems": True}).bind()
    repaired = json.loads(language.repair('["title", "website", "id", "company", "id"]').output)
    assert len(set(repaired)) == len(repaired) and {"title", "website", "id", "company"} <= set(repaired)
