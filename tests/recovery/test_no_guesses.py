"""Texts in which some value is easy to take for the answer, and texts whose data is all there in an odd form."""

import decimal
import json
import pickle
from collections import Counter

import pydantic
import pytest

import grammarc
from benchmarks.recovery.stress import verdicts
from tests.recovery.test_json import any_json, recovered

F = "```"
PERSON = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
ORDER = {
    "type": "object",
    "properties": {"item": {"type": "string"}, "quantity": {"type": "integer", "default": 1}},
    "required": ["item"],
    "additionalProperties": False,
}
DELETE = {"name": "delete", "parameters": {"properties": {"path": {"type": "string"}, "dry_run": {"type": "boolean"}}}}
SCHEMAS = {
    "person": PERSON,
    "number": {"type": "number"},
    "ids": {"type": "array", "items": {"type": "object", "properties": {"id": {"type": "integer"}}}},
    "fruit": {"type": "array", "items": {"type": "string"}},
    "choice": {"enum": ["yes", "no", "not sure"]},
    "letter": {"enum": list("ABCD")},
    "text": {"type": "string"},
    "truth": {"type": "boolean"},
    "order": ORDER,
    "open order": ORDER | {"required": ["item", "quantity"], "additionalProperties": True},
    "basket": {"type": "object", "properties": {"fruit": {"type": "array", "items": {"type": "string"}}}},
}
LANGUAGES = {name: grammarc.from_json_schema(schema).bind() for name, schema in SCHEMAS.items()} | {
    "json": any_json,
    "tool": grammarc.from_tools([DELETE]).bind(),
    "tools": grammarc.from_tools([DELETE], many=True).bind(),
    "sql": grammarc.load("sql").bind(tables=["singer"], columns=["name"]),
    "sum": grammarc.load("arithmetic").bind(),
    "ranking": grammarc.load("ranking").bind(ids=["1", "2", "3"]),
}
ADA, CALL = {"name": "Ada"}, {"name": "delete", "arguments": {"path": "a"}}
FENCED = f'{F}json\n{{"name": "Ada"}}\n{F}\n'


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("json", "[10, 20, // 30 more follow", [10, 20]),
        ("json", "[10, 20, /* 30, 40", [10, 20]),
        ("json", '{"a": 1, # "b": 2', {"a": 1}),
        *((name, '["apple", "pear"]\n\n[end of text]', ["apple", "pear"]) for name in ("json", "fruit")),
        ("person", FENCED + 'The format is {"name": "string"}.', ADA),
        ("person", FENCED + 'Das Format lautet: {"name": "Max Mustermann"}', ADA),
        ("person", FENCED + '格式为{"name": "张三"}。', ADA),
        ("person", 'It is {"name": "Ada"}. Again, {name: "Ada"}.', ADA),
        ("ids", '{"id":1}\n{"id":2}', [{"id": 1}, {"id": 2}]),
        ("ids", f"{F}\n{{id: 1}},\n{{id: 1}}\n{F}", [{"id": 1}, {"id": 1}]),
        ("json", f'{F}json\n{{"a": "x"{F}', {"a": "x"}),
        (
            "json",
            r'{"a": "$\sqrt{2}$", "b": "$\frac{1}{2} \times 3$"}',
            {"a": r"$\sqrt{2}$", "b": r"$\frac{1}{2} \times 3$"},
        ),
        ("json", r'["\sqrt{2} \beta"]', [r"\sqrt{2} \beta"]),
        ("basket", r'{"fruit": "[\"fig\", \"date\"]"}', {"fruit": ["fig", "date"]}),
        ("tool", r'{"name": "delete", "arguments": "{\"path\": \"a\"}"}', CALL),
        ("tool", '{"name": "delete", "parameters": {"path": "a"}}', CALL),
        ("tool", json.dumps({"function": CALL}), CALL),
        ("person", '{"result": {"name": "Ada"}}', ADA),
        ("fruit", '{"fruit": ["fig"]}', ["fig"]),
        ("number", '{"answer": 42}', 42),
        ("person", r"{\"name\": \"Ada\"}", ADA),
        ("person", json.dumps(json.dumps(ADA, indent=1)), ADA),
        ("json", '{"a": """x "y"\nz""", "b": \'\'\'it\'s\'\'\'}', {"a": 'x "y"\nz', "b": "it's"}),
        ("json", '{"a" 1, "b" "x"}', {"a": 1, "b": "x"}),
        *((name, "I found none. []", []) for name in ("json", "fruit")),
        ("choice", "**yes** is the answer", "yes"),
        ("choice", "Answer: Not sure.", "not sure"),
        ("json", '{"a":\u202f1}', {"a": 1}),
        ("number", "I added 40 and 2 here.\n**Answer:** 42", 42),
        ("number", "答案是42。", 42),
        *(("number", text, 42) for text in ("**Answer: 42**", "**The answer is 42.**", "#### 42", '"42"')),
        ("number", "The answer is −5.", -5),
        *(("letter", text, "B") for text in ("**Answer: B**", "(B)", "It is (B).", "Answer: B (a vitamin)")),
        ("choice", 'Verdict: no\nConfidence: 0.9\nBecause of "cold food".', "no"),
        ("truth", "**True**", True),
        ("text", f'{F}\n"Hello"\n{F}', "Hello"),
        ("tools", f"<tool_call>{json.dumps(CALL)}</tool_call>\n" * 2, [CALL, CALL]),
        ("ids", '- {"id": 1}\n- {"id": 2}', [{"id": 1}, {"id": 2}]),
        ("tool", json.dumps({"type": "function", "function": CALL}), CALL),
        ("tool", '{"type": "tool_use", "id": "t1", "name": "delete", "input": {"path": "a"}}', CALL),
        ("person", '[{"name": "Ada"}]', ADA),
        ("person", 'Use the form {"name": "<name>"}, so {"name": "Ada"}.', ADA),
        ("json", '["a", "b",\n\nSorry I ran out of space', ["a", "b"]),
        ("json", '{"a": 1,\n\nNote: the rest is unknown', {"a": 1}),
        ("json", r'{"a": "$\theta \times \beta$",}', {"a": r"$\theta \times \beta$"}),
        ("ranking", "My ranking is 3 > 1 > 2.", "3 > 1 > 2"),
    ],
)
def test_all_the_data_is_read(name, text, value):
    assert recovered(LANGUAGES[name], text).value == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "name: Ada\nboss: {name: Bob}") for name in ("person", "json")),
        ("person", "Boss: {name: Bob}\nName: Ada"),
        *((name, '[{"id":1}},{"id":2}]') for name in ("ids", "json")),
        ("ids", '[\n{"id":1}},\n{"id":2}\n]'),
        *((name, text) for name in ("number", "json") for text in ("12..5", "{:7}", "-**5**", "**2.5** million")),
        ("number", "42 apples less 3."),
        ("number", "It is 1 200."),
        ("number", "Answer: 42\nConfidence: 0.9"),
        ("ranking", "4 > 3 > 1 > 2"),
        ("ranking", "3 > 1 > 2 > 4"),
        ("person", 'It is {"name": "Ada"}, not {"name": "Bob"}.'),
        ("person", f'{F}\n{{"nom": "Ada"}}\n{F}\nThe format is {{"name": "X"}}.'),
        ("person", 'Okay. <think>maybe {"name": "Draft"}'),
        *((name, '{"id":1}\n{"id":2}') for name in ("json", "basket")),
        ("json", '{"id":1},\n{"id":2}'),
        ("json", '["red,"blue"]'),
        ("json", 'It is {size "", n'),
        ("json", r'[1 "two lines ["he said \"hi\"" "a, b", true]]'),
        ("json", "{a: 'x' b: 'y'}"),
        ("json", "{lang: C# and F#\n}"),
        ("json", r'{"a": "\sqrt{2}", "b": "x \times y"}'),
        *((name, '{"item": "pen", "qty": 12}') for name in ("order", "open order")),
        ("tool", json.dumps(CALL | {"dry_run": True})),
        ("json", "[1e999]"),
        ("number", "It is 1e-999."),
        ("order", '{"item": "pen", "quantity": 1e99999999999999999999}'),
        ("choice", "It is not yes"),
        *(("letter", text) for text in ("B) Vitamin C", "A is correct, unlike D.", "Answer: A or C", "Answer: A, C")),
        *(("choice", text) for text in ("Options: yes, no. I pick no.", "**Yes** votes: none. Overall it is no.")),
        ("number", "As of 2023, I do not know."),
        *(("text", text) for text in ("It was Apollo 11.", '"Hello," she said, "goodbye."', "'90s music")),
        ("sql", "SELECT name FROM singer WHERE name ILIKE 'a%';"),
        ("sql", "SELECT name FROM singer\nFETCH FIRST 5 ROWS ONLY"),
        ("sum", "3 + 4 squared"),
        ("ids", '[{"id": 1}],\n{"id": 2},\n{"id": 3}]'),
        ("ids", '{"id": 1}\n{"id": 2}\nAnd also {"id": 3}.'),
        ("order", '{"item": "pen", "more": {"quantity": 5}}'),
        ("order", '{"item": "pen", "quantity": "12.000"}'),
        ("json", "[1,5; 2,5]"),
        ("json", '{"name": "café, "ok" null, '),
        ("json", "[1]\n\nThe result:\n[null {}]"),
        ("json", '["no" C# an'),
        ("json", "['New York' true, 64 'x']"),
        ("json", '{"ok": true}\n\n[9176 1676]'),
        ("json", '[{"a": ["red, 68]}, "b", {"c": true}, {"d": []}]\n\n```json\n[1]\n```'),
        ("json", "It is [C#, [1, 2]]."),
        ("json", "It is [\nC# and F#,\n{\n},\nNon"),
        ("json", "[\ntrue\ntrue\n]\n\n[]"),
        ("json", '{\n"age": "two\n"'),
        ("json", 'It is {"first name" true, "fence": "```"}.'),
        ("json", 'It is [C# and F#, # two\n"None" // more\n].'),
        ("json", "Not [1, 2, 3] here.\n\nIt is [null // more\n]."),
        ("json", 'Not {\'ok\' true}.\n\nIt is {"a": "it\'s"}.'),
        ("json", r"{'path': 'C:\temp\new'}"),
    ],
)
def test_nothing_is_guessed(name, text):
    with pytest.raises(grammarc.RecoveryError):
        LANGUAGES[name].recover(text)


def test_two_answers_that_differ_are_both_shown():
    with pytest.raises(grammarc.RecoveryError, match=r'two answers.*\n{"name": "Ada"}\n{"name": "Bob"}'):
        LANGUAGES["person"].recover('{"name": "Ada"}\nor\n{"name": "Bob"}')


class Payment(pydantic.BaseModel):
    amounts: list[decimal.Decimal]
    rate: float = 0


def test_a_decimal_keeps_its_digits():
    language = grammarc.from_json_schema(Payment).bind()
    value = language.recover('{"amounts": [1234567890123456.78, 2], "rate": 0.12345678901234567891}').value
    assert value == Payment(amounts=["1234567890123456.78", "2"], rate=0.12345678901234567891)
    with pytest.raises(grammarc.RecoveryError, match="beyond the range"):
        language.recover('{"amounts": [], "rate": 1e999}')


def test_thinking_tags_can_be_named():
    text = '[THINK]\n{"name": "Draft"}\n[/THINK] It is {"name": "Ada"}.'
    constraint = pickle.loads(pickle.dumps(grammarc.from_json_schema(PERSON).with_thinking("[THINK]", "[/THINK]")))
    assert constraint.bind().recover(text).value == ADA
    with pytest.raises(grammarc.InputError, match="two different tags"):
        constraint.with_thinking("", "[/THINK]")


def test_thousands_of_unlisted_keys_are_dropped():
    text = json.dumps({f"k{number}": [number] for number in range(5000)} | {"item": "pen"})
    assert LANGUAGES["order"].recover(text).value == {"item": "pen"}


def test_random_slips_never_give_another_value():
    judged = list(verdicts(2000, seed=0))
    assert [case.text for case, verdict in judged if verdict == "wrong"] == []
    plain = Counter(verdict for case, verdict in judged if not (case.has_rival or case.is_cut))
    assert plain["kept"] >= 0.9 * plain.total()
