"""`extract`, with models that read by rule, so that the right items are known."""

import itertools
import json
import random
import re

import pydantic
import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.documents.placing import Placement, cheapest_path
from grammarc_runtime.documents.stretches import Cutter, Stretch

ORDER = re.compile(r"(P\d+) took (\w+(?: forte)?)(?: at (\d+) mg)?")
FILLERS = [
    "It rained. ",
    "The ward 😀 was quiet,\nand dim. ",
    "\n\n",
    "没有别的事。",
    "word " * 40,
    "Ask for aspirin. ",
]


class Order(pydantic.BaseModel):
    patient: grammarc.Quote
    drug: grammarc.Quote
    dose: int | None


class Unquoted(pydantic.BaseModel):
    patient: str
    drug: str
    dose: int | None


ORDERS = grammarc.from_json_schema(Order)


def orders_in(text):
    return [{"patient": it[1], "drug": it[2], "dose": it[3] and int(it[3])} for it in ORDER.finditer(text)]


class Reader(rt.GeneratesText):
    """`answer` maps a stretch to the reply. By default it reports even an order that a border has cut short."""

    def __init__(self, answer=lambda text: json.dumps(orders_in(text))):
        self.answer, self.read = answer, []

    def generate_text(self, requests):
        self.read += [request.input for request in requests]
        return [self.answer(request.input) for request in requests]


def notes(rng, patients):
    drugs, doses = ["aspirin", "aspirin forte", "iron"], [5, 500]
    orders = (f"P{it} took {rng.choice(drugs)} at {rng.choice(doses)} mg{rng.choice(', .')} " for it in patients)
    return "".join(order + "".join(rng.choices(FILLERS, k=rng.randint(0, 2))) for order in orders)


@pytest.mark.parametrize("seed", range(40))
def test_every_item_is_found_once_at_its_own_place(seed):
    rng = random.Random(seed)
    document = notes(rng, range(40) if seed % 2 else rng.choices(range(3), k=40))
    found = rt.extract(Reader(), ORDERS, document, size=rng.randint(150, 600), overlap=40)
    assert [item.value.model_dump() for item in found.items] == orders_in(document) and found.failures == []
    assert [[(it.start, it.end) for it in item.citations] for item in found.items] == [
        [it.span(1), it.span(2)] for it in ORDER.finditer(document)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_items_without_quotes_are_found_once_too(seed):
    document = notes(rng := random.Random(seed), range(100, 130)).replace(" forte", "")
    found = rt.extract(Reader(), grammarc.from_json_schema(Unquoted), document, size=rng.randint(150, 600), overlap=40)
    assert sorted((item.value.model_dump() for item in found.items), key=str) == sorted(orders_in(document), key=str)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_no_longer_than_the_overlap_stands_whole_in_a_stretch(seed):
    rng = random.Random(seed)
    document, overlap = "".join(rng.choices([*FILLERS, "x" * 300, "\ud800", " " * 200], k=30)), rng.randint(20, 60)
    size, cutter = rng.randint(3 * overlap, 8 * overlap), Cutter(document, overlap)
    stretches = cutter.cut(Stretch(0, len(document)), size)
    assert all(end - start <= size for start, end in stretches)
    for cut in (stretches, [half for it in stretches for half in cutter.halves(it) or [it]]):
        for start in range(len(document) - overlap + 1):
            is_held = any(it.start <= start and start + overlap <= it.end for it in cut)
            assert is_held or not document[start : start + overlap].strip()


@pytest.mark.parametrize("seed", range(30))
def test_the_places_are_those_of_least_cost(seed):
    rng = random.Random(seed)
    options = [
        [Placement((start,), rng.randrange(200), {}) for start in sorted(rng.sample(range(9), rng.randint(1, 4)))]
        for _ in range(rng.randint(0, 5))
    ]

    def cost(path):
        return sum(it.cost for it in path) + 150 * sum(
            new.starts <= old.starts for old, new in itertools.pairwise(path)
        )

    assert cost(cheapest_path(options)) == min(map(cost, itertools.product(*options)))


def test_one_bad_item_costs_no_other():
    document = "P1 took iron at 5 mg. P2 took zinc."
    invented = {"patient": "P9", "drug": "gold", "dose": 1}
    found = rt.extract(Reader(lambda text: json.dumps([invented, *orders_in(text)])), ORDERS, document)
    assert [item.value.patient for item in found.items] == ["P1", "P2"]
    assert [(it.start, it.end, it.status) for it in found.failures] == [(0, len(document), "conflict")]


def test_checks_hold_for_each_item():
    small = ORDERS.where(lambda text, record: (json.loads(text)["dose"] or 0) < 100 or "the dose is too high")
    found = rt.extract(Reader(), small, "P1 took iron at 500 mg. P2 took zinc at 5 mg.")
    assert [item.value.patient for item in found.items] == ["P2"]
    assert "/0: the dose is too high" in found.failures[0].refusal


def test_an_item_that_is_listed_again_is_given_once():
    found = rt.extract(Reader(lambda text: json.dumps(orders_in(text) * 3)), ORDERS, "P1 took iron. " * 2)
    assert [item.citations[0].start for item in found.items] == [0, 14]


@pytest.mark.parametrize("fault", ["context", "length"])
def test_a_stretch_that_is_too_long_is_cut_again(fault):
    def answer(text):
        if len(text) > 900 and fault == "context":
            raise grammarc.InputError("the prompt is too long")
        return json.dumps(orders_in(text))[: 70 if len(text) > 900 else None]

    document = notes(random.Random(0), range(40))
    found = rt.extract(Reader(answer), ORDERS, document, max_length=50)
    assert ([item.value.model_dump() for item in found.items], found.failures) == (orders_in(document), [])


def test_a_model_that_loops_is_not_asked_again():
    items = [{"patient": "P1", "drug": "iron", "dose": 5}, *[{"patient": "P9", "drug": "gold", "dose": 1}] * 9]
    reader = Reader(lambda text: json.dumps(items)[:-20])
    found = rt.extract(reader, ORDERS, "P1 took iron at 5 mg. " + "It rained. " * 150, max_length=50)
    assert (len(found.items), [it.status for it in found.failures], len(reader.read)) == (1, ["cut_off"], 1)


def test_a_stretch_that_fails_is_named_and_spoils_no_other():
    def answer(text):
        if "STORM" in text:
            raise rt.ServerError("the server is down", 503)
        return json.dumps(orders_in(text))

    document = "P1 took iron. " + "It rained. " * 400 + "STORM. " + "It rained. " * 400 + "P2 took zinc."
    found = rt.extract(Reader(answer), ORDERS, document)
    assert [item.value.patient for item in found.items] == ["P1", "P2"]
    assert found.failures and all(
        "STORM" in document[it.start : it.end] and it.error.status == 503 for it in found.failures
    )


def test_a_schema_keeps_its_references_and_params():
    name = {"type": "string", "x-grammarc": "one_of(names)"}
    node = {"properties": {"name": {"$ref": "#/$defs/name"}, "next": {"$ref": "#"}}, "$defs": {"name": name}}
    chain = {"name": "a", "next": {"name": "b"}}
    for schema in (node, {"$id": "urn:x:node"} | node):
        reader = Reader(lambda text: json.dumps([chain, {"next": {"name": "c"}}]))
        found = rt.extract(reader, grammarc.from_json_schema(schema), {"input": "a, then b", "names": ["a", "b"]})
        assert [item.value for item in found.items] == [chain]


def test_an_empty_document_asks_nothing():
    reader = Reader()
    assert [rt.extract(reader, ORDERS, text) for text in ("", " \n")] == [rt.Extraction([], [], rt.Usage())] * 2
    assert reader.read == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"constraint": grammarc.load("span")}, "schema of one item"),
        ({"constraint": Order}, "schema of one item"),
        ({"document": b"P1"}, "must be a text"),
        ({"size": 10}, "size must be"),
        ({"size": 100, "overlap": 50}, "3 times overlap"),
        ({"n": 2}, "takes no n="),
        ({"prompt": "List the drugs."}, "add {input}"),
        ({"prompt": "List the {kind}."}, "needs the field 'kind'"),
        ({"method": "guided"}, "cannot"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(grammarc.InputError, match=message):
        rt.extract(**{"model": Reader(), "constraint": ORDERS, "document": ""} | arguments)


def test_an_error_that_is_not_about_length_is_not_asked_again():
    def answer(text):
        raise rt.ServerError("unknown field", 400)

    found = rt.extract(Reader(answer), ORDERS, "It rained. " * 150)
    assert [(it.start, it.end) for it in found.failures] == [(0, 1650)]


def test_a_check_that_raises_fails_only_its_stretch():
    invented = {"patient": "P9", "drug": "gold", "dose": 1}
    reader = Reader(lambda text: json.dumps(orders_in(text) + [invented] * ("P2" in text)))
    checked = ORDERS.where(lambda text, record: 1 / ("P2" not in text) > 0)
    found = rt.extract(reader, checked, "P1 took iron. " + "It rained. " * 400 + "P2 took zinc.")
    assert (len(found.items), ["ZeroDivisionError" in it.refusal for it in found.failures]) == (1, [True])


class Person(pydantic.BaseModel):
    name: grammarc.Quote | None = None
    age: int | None = None


class Team(pydantic.BaseModel):
    members: list[grammarc.Quote]


def extracted(kind, document, reply):
    reply = reply if isinstance(reply, str) else json.dumps(reply)
    return rt.extract(Reader(lambda text: reply), grammarc.from_json_schema(kind), document)


@pytest.mark.parametrize(
    ("kind", "document", "reply", "starts"),
    [
        (Person, "Ada King wrote. Later King died.", [{"name": "Ada King"}, {"name": "King"}], [[0], [22]]),
        (Person, "Bob left. It rained. Bob is 40.", [{"name": "Bob", "age": 40}], [[21]]),
        (Person, "김철수가 이영희를 만났다.", [{"name": "김철수"}, {"name": "이영희"}], [[0], [5]]),
        (Team, "Ada, Bob and Ada.", [{"members": ["Ada", "Bob", "Ada"]}], [[0, 5, 13]]),
    ],
)
def test_a_repeated_quote_is_told_apart_by_what_else_is_known(kind, document, reply, starts):
    assert [[it.start for it in item.citations] for item in extracted(kind, document, reply).items] == starts


@pytest.mark.parametrize(
    "reply",
    [
        '{"people": [{"name": "Ada"}, {"name": "Zed"}, {"name": "Bob"}]}',
        '{"people": [{"name": "Ada"}, {"name": "Bob"}], "count": 2}',
        '{"name": "Ada"}\n{"name": "Zed"}\n{"name": "Bob"}',
        '[{"name": "Ada"}, {"name": "Bob"}, {"name": "Cy',
    ],
)
def test_the_valid_items_of_a_failed_reply_are_kept(reply):
    found = extracted(Person, "Ada met Bob and Cyd.", reply)
    assert ([item.value.name for item in found.items], len(found.failures)) == (["Ada", "Bob"], 1)


def test_an_object_about_something_else_is_no_empty_item():
    found = extracted(Person, "Ada", {"error": "no"})
    assert (found.items, len(found.failures)) == ([], 1)


@pytest.mark.parametrize("before", range(76, 84))
def test_a_quote_that_a_border_cuts_gives_way_to_the_whole(before):
    clause = "BEGIN. " + "It goes on and on here. " * 14 + "END."
    reader = Reader(lambda text: json.dumps([{"name": it} for it in re.findall(r"BEGIN.*?(?:END\.|\.(?=\s*$))", text)]))
    document = "The rain fell slowly. " * before + clause + " The rain fell slowly." * 40
    [item] = rt.extract(reader, grammarc.from_json_schema(Person), document).items
    assert (item.value.name == clause) == any(clause in text for text in reader.read)
