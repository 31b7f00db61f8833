import itertools
import random

import pytest

import grammarc
from tests.recovery.test_json import recovered

LANGUAGES = {
    "sql": grammarc.load("sql").bind(tables=["singer"], columns=["name", "age"]),
    "arithmetic": grammarc.load("arithmetic").bind(),
    "brackets": grammarc.load("brackets").bind("the ball is red"),
    "bio": grammarc.load("bio").bind("a b c"),
    "span": grammarc.load("span").bind("Ada left the text in London"),
    "terms": grammarc.load("terms").bind(terms=["cat", "dog"]),
    "phone": grammarc.from_regex(r"\d{3}-\d{4}").bind(),
    "tagged": grammarc.compile('%output chars\n%import json (Object)\nR -> "<a>" Object "</a>"').bind(),
    "calls": grammarc.compile('%output chars\nC -> /[a-z]+/ ("(" C ("," C)* ")")?').bind(),
}
QUERY = "SELECT name FROM singer WHERE (age > 30 AND name = 'A (b'"


@pytest.mark.parametrize(
    ("spec", "text", "output"),
    [
        ("sql", f"Here:\n```sql\n{QUERY}\n```\nThis will select name.", f"{QUERY})"),
        (
            "sql",
            'The query is SELECT `name`\tFROM singer WHERE name == "Bo".',
            'SELECT `name`\tFROM singer WHERE name == "Bo"',
        ),
        (
            "sql",
            "Try SELECT age FROM singer; or better:\n\nSELECT name FROM singer;\nLet me know!",
            "SELECT name FROM singer;",
        ),
        ("arithmetic", "The expression is 2 × (3 + 4), in all.", "2 * (3 + 4)"),
        ("arithmetic", "(1 + 2) * (3", "(1 + 2) * (3)"),
        ("brackets", "Tree:\n(S\n  (NP the ball)\n  (VP is (NP red))", "(S (NP the ball) (VP is (NP red)))"),
        ("bio", "Tags: B-PER I-PER O.", "B-PER I-PER O"),
        ("span", "The answer is London.", "London"),
        ("phone", "Call 555-1234 after six.", "555-1234"),
        ("tagged", "ok <a>{'k': None}</", '<a>{"k": null}</a>'),
        ("calls", "Sure! I would call f(g(x),h(y", "f(g(x),h(y))"),
        ("calls", "Sure: f(g(x),y) does it.", "f(g(x),y)"),
    ],
)
def test_the_answer_is_found_and_mended(spec, text, output):
    found = recovered(LANGUAGES[spec], text)
    assert found.output == found.value == output


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("sql", "SELECT name FROM singer WHERE salary > 3"),
        ("sql", "SELECT name FROM singer UNION SELECT pay FROM singer"),
        ("sql", "```sql\nSELECT name FROM singer\n\nEXCEPT\n\nSELECT pay FROM singer\n```"),
        ("sql", "SELECT pay FROM singer WHERE age IN (SELECT age FROM singer)"),
        ("sql", "SELECT name FROM singer WHERE (age > 1 AND name ="),
        ("sql", "SELECT name FROM"),
        ("sql", "I cannot select from that."),
        ("arithmetic", "2 + 3 ^ 4"),
        ("arithmetic", "sqrt(2 + 3)"),
        ("arithmetic", "2 +"),
        ("arithmetic", "The expression is 2 × (3 + 4). The result is 15."),
        ("arithmetic", "I can't do it in 2 steps."),
        ("brackets", "(S (NP the ball) (VP is"),
        ("brackets", "(S (NP the ball) (VP is blue))"),
        ("bio", "O O O O"),
        ("bio", "O O"),
        ("span", "I can't find it in the text."),
        ("terms", "a cat"),
        ("phone", "Call 555-12345."),
        ("phone", "Call 555-123"),
        ("calls", "f(g(x),7,h(y))"),
    ],
)
def test_nothing_is_lost_or_invented(spec, text):
    with pytest.raises(grammarc.RecoveryError):
        LANGUAGES[spec].recover(text)


@pytest.mark.parametrize("rule", ["S -> Item S | Item", "S -> S Item | Item", "S -> S S | Item | '(' S ')'"])
@pytest.mark.parametrize("seed", range(4))
def test_the_reading_is_the_cheapest_of_all(rule, seed):
    """Against trying every way to cut the text into pieces."""
    rng = random.Random(seed)
    pieces = [(old, new, rng.randint(1, 3)) for old, new in zip(["x", "y", "xy", "yx", "xa"], "abbab", strict=True)]
    lines = [f'%recover Item -> respell("{old}", "{new}")@{cost}' for old, new, cost in pieces]
    language = grammarc.compile("\n".join(["%output chars", rule, "Item -> [ab]", *lines])).bind()

    def readings(text):
        if not text:
            yield 0, ""
        for old, new, cost in [*pieces, ("a", "a", 0)]:
            if text.startswith(old):
                yield from ((cost + more, new + rest) for more, rest in readings(text[len(old) :]))

    for text in map("".join, itertools.product("axy", repeat=4)):
        least = min(readings(text))[0]
        outputs = {output for cost, output in readings(text) if cost == least}
        if len(outputs) == 1:
            assert {recovered(language, text).output} == outputs
        else:
            with pytest.raises(grammarc.RecoveryError, match="two ways"):
                language.recover(text)


def test_error_productions_change_neither_the_language_nor_g():
    language = grammarc.compile('%output chars\nS -> "yes"\n%recover S -> respell("y", "yes")').bind()
    assert (language.accepts("y"), language.distance("y"), language.recover("y").output) == (False, 2, "yes")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%recover S -> drop(Nod)", "no rule named 'Nod'"),
        ("%data Nod", "no rule named 'Nod'"),
        ('%recover S -> respell("a")', "write respell"),
        ("%recover S -> insert([a-z])", "write insert"),
        ('%recover S -> drop(drop("a"))', "cannot hold"),
        ('%recover S -> drop("a")@0', "from 1 to 100"),
        ('%recover "a"', "%recover Name -> body"),
        ("%data", "needs the tokens"),
    ],
)
def test_mistakes_in_error_productions(line, message):
    with pytest.raises(grammarc.SpecError, match=message):
        grammarc.compile(f'%output chars\nS -> "a"\n{line}')
