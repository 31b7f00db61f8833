"""Answers as chat models set them out, where a piece of one is valid by itself. The cases are model-written."""

import json

import pytest

import grammarc

LANGUAGES = {
    "json": lambda: grammarc.load("json").bind(),
    "sum": lambda: grammarc.load("arithmetic").bind(),
    "sql": lambda: grammarc.load("sql").bind(tables=["singer"], columns=["name", "age"]),
    "integer": lambda: grammarc.from_json_schema({"type": "integer"}).bind(),
    "mood": lambda: grammarc.from_json_schema({"enum": ["positive", "negative"]}).bind(),
    "strings": lambda: grammarc.from_json_schema({"additionalProperties": {"type": "string"}}).bind(),
}
QUERY = "SELECT name FROM singer"
FENCED = f"```sql\n{QUERY}\n```"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("integer", "The answer is 42.\n1. I added\n2. I checked", 42),
        ("integer", "So $\\boxed{42}$.", 42),
        ("json", "```json\n[1, 2, 3]\n```\nSource: [4]", [1, 2, 3]),
        ("json", "Draft: [1, 2]\nFinal:\n```\n[4]\n```", [4]),
        ("json", '{"a": 1, # one\n"b": 2}', {"a": 1, "b": 2}),
        ("json", '{"a": "x {y}', {"a": "x {y}"}),
        ("mood", 'The answer is "negative".', "negative"),
        ("strings", "{'a': 12, 'b': 'c'}", {"a": "12", "b": "c"}),
        ("sum", "\\(3 + 4\\)", "3 + 4"),
        ("sum", "Answer – 3 + 4", "3 + 4"),
        ("sql", FENCED + "\nThe `SELECT` clause picks names.", QUERY),
        ("sql", FENCED + "\n\nExplanation:\n- `SELECT name` picks the column.", QUERY),
    ],
)
def test_the_answer_is_told_from_its_setting(name, text, value):
    assert LANGUAGES[name]().recover(text).value == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("sum", f"Answer: {text}") for text in (".5 + 1", "sqrt(4) + 1", "√(4 + 5)", "5! + 1", "2 + 3²")),
        ("integer", "Answer: 10:30"),
        ("integer", "Answer: 5\nNo, the final answer: 6"),
        ("json", "Draft: [1, 2]\nFinal: [4]"),
        ("integer", "The answer is 42.\nStep count: 3"),
        *(("json", text) for text in ("[\n#ff0000,\n#00ff00\n]", "{addr: Apt #4,\nn: 1}", "{lang: C#\n}")),
        ("json", '{"a": 1}, {"a": 2}'),
        ("json", '{"a": "Bo}\n\nHope this helps!'),
        ("json", "{'a': '\\U0001F600'}"),
        ("strings", '{"phone": +14155550123}'),
        ("strings", '{"a": True}'),
        ("sql", f"```sql\n{QUERY}\nfetch first 5 rows only\n```"),
    ],
)
def test_a_piece_of_the_answer_is_not_taken_for_it(name, text):
    with pytest.raises(grammarc.RecoveryError):
        LANGUAGES[name]().recover(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{'a': 'x', 'b': ['y'", {"a": "x", "b": ["y"]}),
        ("{'a': 'it", {"a": "it"}),
        ("{“a”: “x”", {"a": "x"}),
        ("{a: `x`", {"a": "x"}),
        ("""{"a": "the dogs'""", {"a": "the dogs'"}),
        ('{"a": 1, "b": None', {"a": 1, "b": None}),
        ("{'a': 1, 'b': nul", {"a": 1, "b": None}),
    ],
)
def test_a_cut_just_after_another_languages_token(text, value):
    assert json.loads(LANGUAGES["json"]().recover(text).output) == value
