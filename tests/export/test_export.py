"""Exported grammars, as other engines read them, against the oracles and against the language itself."""

import itertools
import json
import os
import random
import re

import networkx as nx
import pytest
from hypothesis import given, settings

import grammarc
from grammarc.export.left_recursion import without_left_recursion
from grammarc.requirements import plan
from tests.export.engines import ENGINES, by_lark
from tests.fuzz import schemas
from tests.oracles.enumeration import UNIVERSE, cases
from tests.requirements.test_products import CASES as PRODUCT_CASES

SCALE = int(os.environ.get("GRAMMARC_EXAMPLES", "1"))
PASSAGE = 'Zoë said: "a\\b" costs 3 € [net], naïvely.'


def check(language, valid, texts, engines=None, **options):
    valid = set(valid)
    for name, engine in (engines or ENGINES).items():
        accepts = engine(language, **options)
        assert {text for text in texts if accepts(text)} == valid, name


def near(texts, rng):
    """The texts, each with a few that are one edit away."""
    letters, found = sorted(set("".join(texts) + " a")), set(texts)
    for text in texts * 8:
        place = rng.randint(0, len(text))
        found.add(text[:place] + rng.choice(["", rng.choice(letters)]) + text[place + rng.randint(0, 1) :])
    return {text for text in found if not re.search("[\ud800-\udfff]", text)}


def has_left_recursion(gbnf):
    """Reads the text itself: whether a rule can reach itself with nothing before it."""
    lines = (line.split(" ::= ") for line in re.sub(r'"(?:[^"\\]|\\.)+"|\[[^]]*]', "t", gbnf).splitlines())
    rules = {head: re.findall(r'\w+|""|\S', body) for head, body in lines}
    empty, corners = set(), {}

    def choice(tokens):
        firsts, may_be_empty, is_open = set(), False, True
        while tokens and (token := tokens.pop(0)) != ")":
            if token == "|":
                may_be_empty, is_open = may_be_empty or is_open, True
                continue
            inner, is_empty = choice(tokens) if token == "(" else ({token}, token in empty or token == '""')
            if tokens[:1] in (["*"], ["?"]):
                assert not (tokens.pop(0) == "*" and is_empty), "llama.cpp reads this as left recursion too"
                is_empty = True
            firsts |= inner if is_open else set()
            is_open &= is_empty
        return firsts, may_be_empty or is_open

    for _ in rules:
        before = len(empty)
        for head, tokens in rules.items():
            corners[head], is_empty = choice(list(tokens))
            empty |= {head} if is_empty else set()
        if len(empty) == before:
            break
    return not nx.is_directed_acyclic_graph(nx.DiGraph(corners))


@pytest.mark.parametrize(
    ("gbnf", "expected"),
    [('root ::= r1 root "a" | "b"\nr1 ::= "c"?', True), ('root ::= r1 root "a" | "b"\nr1 ::= ("c" | [d])', False)],
)
def test_the_check_for_left_recursion_can_tell(gbnf, expected):
    assert has_left_recursion(gbnf) == expected


@settings(max_examples=120 * SCALE)
@given(cases(weighted=False))
def test_random_specs_keep_their_strings(case):
    try:
        language = grammarc.compile(case.spec).bind(case.input)
        gbnf = language.export("gbnf")
    except grammarc.EmptyLanguageError:
        assert not case.strings
        return
    assert not has_left_recursion(gbnf)
    check(language, map(case.text, case.strings), list(map(case.text, UNIVERSE)))


def strings_of(rules, longest):
    found, before = {head: set() for head in rules}, None
    while found != before:
        before, found = found, {head: set() for head in rules}
        for head, body in ((rule, body) for rule in rules for body in rules[rule]):
            texts = {""}
            for symbol in body:
                texts = {a + b for a in texts for b in before.get(symbol, [symbol]) if len(a + b) <= longest}
            found[head] |= texts
    return found[0]


def test_left_recursion_goes_from_any_grammar():
    """The compiler removes the simple kinds itself, so random specs seldom bring the hard ones this far."""
    rng, changed = random.Random(0), 0
    for _ in range(200 * SCALE):
        rules = {
            head: [tuple(rng.choices([0, 1, 2, "a", "b"], k=rng.randint(0, 3))) for _ in range(3)] for head in range(3)
        }
        after = without_left_recursion(rules, grammarc.Limits())
        changed += after is not rules
        assert strings_of(after, 4) == strings_of(rules, 4)
        lines = (
            f"r{head} ::= " + " | ".join(" ".join(f"r{it}" for it in body) for body in after[head]) for head in after
        )
        assert not has_left_recursion("\n".join(lines))
    assert changed > 100


def test_random_schemas_keep_their_instances():
    rng, exported = random.Random(0), 0
    for _ in range(40 * SCALE):
        try:
            language = grammarc.from_json_schema(schemas.schema(rng)).bind().unchecked
            samples = language.sample(4)
        except (grammarc.SpecError, grammarc.EmptyLanguageError):
            continue
        texts = near(samples, rng) | {json.dumps(schemas.instance(rng)) for _ in range(30)}
        check(language, filter(language.accepts, texts), texts)
        exported += 1
    assert exported > 20


def shaped(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def from_schema(schema, *example):
    return lambda: grammarc.from_json_schema(schema).bind(*example)


def from_library(name, text="", **params):
    return lambda: grammarc.load(name).bind(text, **params)


QUOTE = {"type": "string", "x-grammarc": "span(input)"}
TOOLS = [{"name": name, "parameters": shaped(x={"type": "integer", "maximum": 12})} for name in ("add", "area")]
# Each has texts on which a wrong export would differ; samples and their neighbours are tried besides.
KINDS = {
    "arithmetic": (from_library("arithmetic"), ["1+2*(3-4)", "1+"]),
    "bio": (from_library("bio", "a b c"), [" O\tB-PER\n I-PER ", "O I-PER O", "O O", "OO O"]),
    "brackets": (from_library("brackets", "the cat"), ["(S (NP the) (N cat))", "(S the)"]),
    "json": (from_library("json"), ['{"a": [1e5, "\\u00e9🦊"]}', '"\n"']),
    "ranking": (from_library("ranking", ids=["a", "b", "ab"]), ["ab > a > b", "a > a > b", "a > b"]),
    "shift_reduce": (from_library("shift_reduce", "a b c"), ["sssrrr!", "ssr!sr!", "ssrr!"]),
    "shift_reduce_typed": (from_library("shift_reduce_typed", "a b"), ["s s r r !NP", "s r !NP"]),
    "slots": (from_library("slots", PASSAGE, slots=["who"]), ["who=Zoë; who=3 €", "who=Zo"]),
    "span": (from_library("span", PASSAGE), ['"a\\b"', "aid"]),
    "the syntax of sql": (
        lambda: grammarc.compile("%output chars\n%import sql (Statement)\nrequire Statement").bind(),
        ["select a from t where (a > 1)", "select from t"],
    ),
    "terms": (from_library("terms", terms=["dog", "run"]), ["a dog can run.", "a hotdog can run"]),
    "patterns of words": (
        lambda: grammarc.compile('S -> (. & ~"no") /[a-z]+/ copy(input)?').bind("x é"),
        ["not no", "no no", "n nö", "🦊 x x é", "a b x", "a\u3000b"],
    ),
    "a count of characters": (
        from_schema({"type": "string", "minLength": 2, "maxLength": 300}),
        ['"a"', '"\\ud83e\\udd8a"', *('"' + "\\né" * 150 + more + '"' for more in ("", "a"))],
    ),
    "a count of items": (
        from_schema({"type": "array", "items": {"type": "null"}, "minItems": 2, "maxItems": 3}),
        [json.dumps([None] * count) for count in range(5)],
    ),
    "keys in any order": (
        from_schema(shaped(**{key: {"const": 1} for key in "abc"})),
        ["{" + ",".join(f'"{key}":1' for key in keys) + "}" for keys in itertools.product("abc", repeat=3)],
    ),
    "grounded fields": (
        from_schema(shaped(all={"type": "array", "items": QUOTE}, short=QUOTE | {"maxLength": 5}), PASSAGE),
        [json.dumps({"short": short, "all": ['"a\\b"', "Zoë"]}) for short in ("costs", "costs 3", "cost")],
    ),
    "tools": (
        lambda: grammarc.from_tools(TOOLS, many=True).bind(),
        [json.dumps([{"arguments": {"x": x}, "name": "area"}] * 2) for x in (12, 13)],
    ),
    "distinct letters among others": (
        lambda: grammarc.compile("%output chars\nrequire .{,4} & distinct([a-c])").bind(),
        ["abxx", "axxa", "cbac", "éé"],
    ),
    "distinct words": (
        lambda: grammarc.compile('Id -> "a" | "b" | "ab"\nrequire .{,3} & distinct(Id)').bind(),
        ["a ab b", "a x a", "aa aa a", "ba ba", "ab  ab"],
    ),
    "a long list": (
        lambda: grammarc.compile("%output chars\nrequire all(~(.* copy(w) .*) for w in input)").bind(
            " ".join(f"w{letter}" for letter in "abcdefghijkl")
        ),
        ["wz", "awl"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_spec_keeps_its_language(kind):
    make, telling = KINDS[kind]
    language = make()
    assert len(set(map(language.accepts, telling))) == 2
    texts = near([*telling, *language.sample(5)], random.Random(0))
    check(language, filter(language.accepts, texts), texts)
    assert not has_left_recursion(language.export())


@pytest.mark.parametrize("name", PRODUCT_CASES)
def test_sets_and_lists_keep_their_definitions(name, monkeypatch):
    monkeypatch.setattr(plan, "MOST_JOINED", 2)
    spec, is_valid = PRODUCT_CASES[name]
    texts = ["".join(row) for length in range(7) for row in itertools.product("ab,", repeat=length)]
    check(grammarc.compile("%output chars\n" + spec).bind(), filter(is_valid, texts), texts)


SYNTAX = [
    *(
        '" | [a-z]* "',
        "\nroot ::= .*",
        "\nstart: /.*/",
        "\\",
        '\\"',
        "\\u0041",
        "\\x41",
        "\x01f",
        "# no",
        "// no",
        "<end>",
    ),
    *("%import common.WS", "\x00", "\x7f\x85\u2028\ufeff", "\U000e0001🦊", "'''", "{1,}", "\r\t"),
]


@pytest.mark.parametrize("unit", ["chars", "words"])
def test_text_that_looks_like_syntax_stays_text(unit):
    language = grammarc.compile(f"%output {unit}\nparam texts: list\nrequire one_of(texts)").bind(texts=SYNTAX)
    texts = near(SYNTAX, random.Random(0)) | {"A", "abc", "\x1f"}
    assert all(map(language.accepts, SYNTAX))
    check(language, filter(language.accepts, texts), texts, ENGINES | {"Lark": by_lark})


@pytest.mark.parametrize("members", ["]a", "^a", "-/a", "\\a", "[:", "&~", '"n', "\n ", "\x01é🦊", "\U000e0001a"])
@pytest.mark.parametrize("negation", ["", "^"])
def test_any_character_can_be_in_a_class(members, negation):
    language = grammarc.from_regex(f"[{negation}{re.escape(members)}]").bind()
    texts = {*map(chr, range(1, 128)), *members, "ê", "\U0010ffff"}
    valid = texts - set(members) if negation else members
    check(language, valid, texts, ENGINES | {"Lark": by_lark})


@pytest.mark.parametrize("to", ["gbnf", "lark"])
def test_grammarc_reads_its_own_exports(to, tmp_path):
    language = grammarc.load("slots").bind(PASSAGE, slots=["who"])
    (tmp_path / f"it.{to}").write_text(language.export(to), encoding="utf-8")
    again, texts = grammarc.load(tmp_path / f"it.{to}").bind(), near(language.sample(10), random.Random(0))
    assert set(filter(again.accepts, texts)) == set(filter(language.accepts, texts))


def test_only_examples_with_one_language_share_an_export():
    span, ranking = grammarc.load("span"), grammarc.load("ranking")
    assert span.bind("a b").export() is span.bind("a b").export() != span.bind("b a").export()
    terms = grammarc.compile("require all(~(.* copy(w) .*) for w in input)")
    assert terms.bind(" ".join("abcdefghijkl")).export() != terms.bind(" ".join("mnopqrstuvwx")).export()
    assert ranking.bind(ids=["a", "a", "b"]).export() != ranking.bind(ids=["a", "b", "b"]).export()


def test_only_the_empty_text():
    check(grammarc.from_regex("").bind(), [""], ["", "a"], ENGINES | {"Lark": by_lark})


def test_for_decoding_there_is_one_spelling():
    language = grammarc.from_json_schema(shaped(a={"enum": ["b"]})).bind()
    texts = ['{"a":"b"}', '{"a": "b"}', '{"a":  "b"}', '{"a":"\\u0062"}']
    check(language, texts, texts)
    check(language, texts[:2], texts, exact=False, whitespace=1)
    indented = ["{" + "\n" * count + '"a":"b"}' for count in range(12)]
    check(language, indented[:10], indented, whitespace=9)
    check(grammarc.load("bio").bind("a b"), ["O O"], ["O O", "O  O", " O O"], exact=False)


KEYS = [f"k{number}" for number in range(30)]
SMALL = grammarc.Limits(productions=2_000)
TOO_LARGE = {
    "many keys": (
        from_schema(shaped(**dict.fromkeys(KEYS, True))),
        json.dumps(dict.fromkeys(KEYS, 1)),
        json.dumps(dict.fromkeys(KEYS[1:], 1)),
    ),
    "a high count": (lambda: grammarc.from_json_schema({"maxLength": 65_535}, limits=SMALL).bind(), '"a"', "a"),
    "a permutation": (from_library("ranking", ids=KEYS), " > ".join(reversed(KEYS)), "k1 > k"),
    "an intersection": (lambda: grammarc.load("smiles", limits=SMALL).bind(), "C1CC1", "C(C"),
    "endless stretches": (
        lambda: grammarc.compile("%output chars\nrequire /[a-z,]*/ & distinct(/[a-z]+/)", limits=SMALL).bind(),
        "a,b",
        "a b",
    ),
    "a long list": (
        lambda: grammarc.compile("require /k.*/* & all(.* copy(w) .* for w in input)", limits=SMALL).bind(
            " ".join(KEYS)
        ),
        " ".join(KEYS),
        "x",
    ),
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_what_is_too_large_is_refused_but_can_still_be_decoded_under(kind):
    make, valid, invalid = TOO_LARGE[kind]
    language = make()
    with pytest.raises(grammarc.LimitError, match="the exported grammar exceeds the limit productions="):
        language.export("gbnf")
    check(language, [valid], [valid, invalid], exact=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"to": "ebnf"}, "'gbnf' or 'lark', not 'ebnf'"), ({"to": []}, "not \\[\\]"), ({"whitespace": -1}, "whitespace")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(grammarc.InputError, match=message):
        grammarc.load("json").bind().export(**arguments)


def test_a_language_that_utf8_cannot_write_is_refused():
    with pytest.raises(grammarc.EmptyLanguageError, match="UTF-8"):
        grammarc.compile("%output chars\nrequire copy(input)").bind("\ud800").export()
