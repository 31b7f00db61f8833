import random

import pytest

import grammarc
from grammarc.spec.library import shipped
from tests.recovery.test_grammars import LANGUAGES
from tests.recovery.test_json import TEXT, staff


def messages(language, text):
    return [problem.message for problem in language.explain(text)]


def test_each_fault_under_a_schema_has_its_path_and_place():
    assert staff.explain(TEXT) == []
    text = 'Sure:\n{"role": "boss",\n "age": 360, "tags": ["a", 1], "nmae": None}'
    assert [(it.line, it.column, it.path, it.message) for it in staff.explain(text)] == [
        (1, 1, "", "found 'Sure:' before the answer, expected nothing"),
        (2, 1, "", 'the required key "name" is missing'),
        (2, 10, "/role", '/role: found "boss", expected "admin" or "user"'),
        (3, 9, "/age", "/age: 360 is above the maximum, 120"),
        (3, 28, "/tags/1", "/tags/1: found 1, expected a string"),
        (3, 40, "", "found 'None', expected 'null'"),
        (3, 40, "/nmae", "/nmae: the key \"nmae\" is not allowed; did you mean 'name'?"),
    ]
    assert staff.explain(text)[2].expected == ('"admin"', '"user"')


@pytest.mark.parametrize(
    ("schema", "text", "message"),
    [
        (
            {"properties": {"a/b": {"format": "date"}}},
            '{"a/b": "2023-02-29"}',
            '/a~1b: "2023-02-29" is not in the format "date"',
        ),
        ({"pattern": r"^\p{Lu}"}, '"ab"', r'"ab" does not match the pattern "^\\p{Lu}"'),
        ({"minimum": 0, "exclusiveMinimum": True}, "0", "0 is not above 0"),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, '"x"', 'found "x", expected an integer or null'),
        ({"anyOf": [{"type": "integer", "minimum": 3}, {"type": "null"}]}, "2", "2 is below the minimum, 3"),
        ({"items": [{"type": "string"}]}, "[1]", "/0: found 1, expected a string"),
    ],
)
def test_keywords(schema, text, message):
    assert messages(grammarc.from_json_schema(schema).bind(), text) == [message]


def test_a_keyword_that_is_ignored_is_no_fault():
    language = grammarc.from_json_schema({"uniqueItems": True, "maxItems": 2}, ignore=["uniqueItems"]).bind()
    assert messages(language, "[1, 1, 1]") == ["there are 3 items, and the maximum is 2"]


def test_a_requirement_is_told_with_its_numbers():
    language = grammarc.load("shift_reduce").bind("“ So it ’s a very mixed bag . ”")
    assert messages(language, "ssr!sr!ssssrrr!rr!ssrrrrrr!") == [
        """found 9 of 's', expected exactly 10 (require G & ("s" ("r" | "!")*){m})"""
    ]
    wrong_tag, wrong_length = LANGUAGES["bio"].explain("O  I-PER")
    assert (wrong_tag.position, "'B-PER'" in wrong_tag.expected) == (3, True)
    assert wrong_length.message == "found 2 words, expected exactly 3 (require len(output) == len(input))"
    assert ["'dog'" in message for message in messages(LANGUAGES["terms"], "a cat")] == [True]


def test_independent_faults_of_syntax_are_each_named():
    problems = LANGUAGES["arithmetic"].explain("1 + * 2 + (30 - 4) * / 5")
    assert [it.message.partition(",")[0] for it in problems] == ["found '*'", "found '/'"]


def test_an_unknown_tag_is_one_fault_that_lists_the_known_ones():
    tools = [{"name": name, "parameters": {"properties": {"a": {"type": "integer"}}}} for name in ("add", "mul")]
    call = '{"name": "sub", "arguments": {"a": 1}}'
    assert messages(grammarc.from_tools(tools).bind(), call) == ['/name: found "sub", expected "add" or "mul"']


@pytest.mark.parametrize("name", sorted(shipped()))
def test_there_are_problems_exactly_where_an_output_is_invalid(name):
    rng, constraint = random.Random(0), grammarc.load(name)
    lists = {param: ["ab", "c"] for param, it in constraint.params.items() if it.kind == "list" and not it.default}
    language = constraint.bind("az bz az", **lists)
    for text in language.sample(8):
        for place in rng.choices(range(len(text) + 1), k=4):
            mutant = text[:place] + rng.choice(["", "x", " ", "(", text[-2:]]) + text[place + rng.randint(0, 2) :]
            problems = language.explain(mutant)
            assert bool(problems) != language.accepts(mutant), mutant
            assert all(0 <= problem.position <= len(mutant) for problem in problems)
