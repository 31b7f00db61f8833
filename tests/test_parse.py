"""`language.parse`: each tree is a derivation of its output, by a check that shares no code with the parser."""

import json
import random
import re

import lark
import pytest

import grammarc
from tests.matching.masks import token_sequences

NAMES = "STU"
TEXTS = ["".join(row) for row in token_sequences("ab", 5)]


def random_body(rng):
    """As a regex in which a capital stands for its rule."""

    def part():
        inner = rng.choice(["a", "b", "a", *NAMES, f"({rng.choice(NAMES)}|b)"])
        return inner + rng.choice(["", "", "", "?", "*"])

    return "|".join("".join(part() for _ in range(rng.randint(0, 3))) for _ in range(rng.randint(1, 3)))


def text_of(node):
    return node if isinstance(node, lark.Token) else "".join(map(text_of, node.children))


def shown(node):
    return str(node) if isinstance(node, lark.Token) else (node.data, *map(shown, node.children))


@pytest.mark.parametrize("seed", range(40))
def test_a_tree_is_a_derivation(seed):
    rng = random.Random(seed)
    bodies = {name: random_body(rng) + "|" + rng.choice("ab") for name in NAMES}
    lines = (f"{name} -> " + " ".join(re.sub("[ab]", r'"\g<0>"', it) for it in body) for name, body in bodies.items())
    language = grammarc.compile("%output chars\n" + "\n".join(lines)).bind()
    valid = list(filter(language.accepts, TEXTS))
    assert valid
    for text in valid:
        tree = language.parse(text)
        assert (tree.data, text_of(tree)) == ("S", text)
        for node in tree.iter_subtrees():
            assert re.fullmatch(bodies[node.data], "".join(getattr(it, "data", it) for it in node.children))
            assert text[node.meta.start_pos : node.meta.end_pos] == text_of(node)


ORDER = """
Order -> Count "x" Dish ("for" Name)?
Count -> /[0-9]+/
Dish -> one_of(["soup", "green salad"])
Name -> span(input)
"""


def test_words_have_their_offsets_in_the_text():
    tree = grammarc.compile(ORDER).bind("Mia is here").parse(" 2 x green  salad for Mia")
    assert shown(tree) == ("Order", ("Count", "2"), "x", ("Dish", "green", "salad"), "for", ("Name", "Mia"))
    assert [(it.meta.start_pos, it.meta.end_pos) for it in (tree, tree.children[2])] == [(1, 25), (5, 17)]


def test_filler_is_in_no_token_and_an_import_is_one_node():
    spec = '%output chars\n%ignore " "\n%import json (Number)\nSum -> Term ("+" Term)*\nTerm -> Number | token(Name)'
    tree = grammarc.compile(spec + "\nName -> [a-z]+").bind().parse(" 1.5 + ab ")
    assert shown(tree) == ("Sum", ("Term", ("Number", "1.5")), "+", ("Term", ("Name", "ab")))
    assert (tree.meta.start_pos, tree.meta.end_pos) == (1, 9)


@pytest.mark.parametrize(
    ("spec", "text", "tree"),
    [
        (
            'require len(output) > 1\nrequire Id ("," Id)* & distinct(Id)\nId -> [ab]',
            "a,b",
            ("start", ("Id", "a"), ",", ("Id", "b")),
        ),
        ('Row -> "[" permutation(["a", "b"], Gap) "]"\nGap -> " "', "[b a]", ("Row", "[b", ("Gap", " "), "a]")),
        ('Name -> Word & ~"if"\nWord -> [a-z]+', "ab", ("Name", "ab")),
        ("require /a*/", "", ("start",)),
        ("require len(output) > 0", "any", ("start", "any")),
    ],
)
def test_other_requirements_and_operators(spec, text, tree):
    assert shown(grammarc.compile("%output chars\n" + spec).bind().parse(text)) == tree


def test_a_schemas_nodes_are_named_by_their_pointers():
    schema = {"type": "object", "properties": {"é": {"type": "array", "items": {"type": "integer"}, "maxItems": 900}}}
    text = json.dumps({"é": [1, 20]})
    items = grammarc.from_json_schema(schema).bind().parse(text).find_pred(lambda node: node.data.endswith("/items"))
    assert sorted(text[it.meta.start_pos : it.meta.end_pos] for it in items) == ["1", "20"]


def test_a_long_or_deep_output_needs_no_recursion():
    tree = grammarc.compile('%output chars\nList -> "a" List | "b"').bind().parse("a" * 20_000 + "b")
    assert sum(1 for _ in tree.iter_subtrees()) == 20_001


def test_an_invalid_output_has_no_tree():
    with pytest.raises(grammarc.InputError, match="only a valid output has a parse tree"):
        grammarc.compile(ORDER).bind("Mia").parse("2 x tea")


def test_a_quote_is_cited_though_another_branch_fits_too():
    quote = {"type": "string", "x-grammarc": "span(input)"}
    for branches in ([{"type": "string"}, quote], [quote, {"type": "string"}]):
        language = grammarc.from_json_schema({"items": {"anyOf": branches}}).bind("Ada met Bé")
        assert [(it.path, it.start) for it in language.citations('["x", "B\\u00e9"]')] == [("/1", 8)]


def test_an_edited_copy_of_the_json_spec_is_still_json():
    edited = grammarc.compile(grammarc.load("json").source + '\nrequire ~(.* "secret" .*)')
    assert edited.is_json and edited.bind().recover("Sure: {a: 1}").value == {"a": 1}
    assert "secret" in edited.bind().explain('["secret"]')[0].message
