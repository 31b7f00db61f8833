"""Each shipped spec, against a table and, where there is one, an independent judge."""

import ast
import itertools
import json

import pytest

import grammarc
from benchmarks.readers import mutants
from grammarc.spec.library import shipped
from tests.spec.syntax.tables import check

BALL = {"input": "the ball is red"}
SINGERS = {"tables": ["singer", "song"], "columns": ["id", "name", "age"]}
TABLE = {
    "arithmetic": ({}, ["-2 * (3.5 + 4) / 7", " 1--1 "], ["1 2", "1 +", "(1", "3 .5", ""]),
    "azbz": ({"input": "azbz"}, ["aaazb", "zbaaa"], ["zb", "aaaaaa"]),
    "bilou": (BALL, ["B-PER I-PER L-PER U-LOC", "O O B-ORG L-ORG"], ["B-PER O O O", "B-PER L-LOC O O", "O O O"]),
    "bio": (BALL | {"types": ["a", "b"]}, ["B-a I-a O B-b"], ["O I-a O O", "B-a I-b O O", "B-PER O O O", "O"]),
    "brackets": (
        BALL,
        ["(S (NP the ball) (VP is (NP red)))", "(S the ball is red)"],
        ["(S the ball is)", "(S the ball is red", "(S the (X ball) was red)", "(S (X) the ball is red)"],
    ),
    "json": ({}, [' {"a": [1, -0.5e+3, "\\u00e9"], "b": {}}\n', "null"], ["", "[1,]", "{'a': 1}", "NaN", '"\t"', "01"]),
    "ranking": ({"ids": [1, 2, 10]}, ["10 > 1 > 2"], ["1 > 2", "1 > 2 > 1", "1 > 2 > 10 > 3"]),
    "shift_reduce": (BALL, ["ssrr!ssr!rr!rr!", "ssrsrsrr!"], ["ssrr!sr!rr!rr!"]),
    "shift_reduce_exact": (BALL, ["ssrr!ssr!rr!rr!", "ssssrrrr!"], ["ssrsrsrr!", "sssrrr!"]),
    "shift_reduce_typed": (
        BALL,
        ["s s r r !NP s s r !NP r r !VP r r !S"],
        ["s s s s r r r r !", "s s s s r r r r !ZZ", "s s r r !NP"],
    ),
    "slots": (
        {"input": "play Nina Simone; loud", "slots": ["artist", "volume"]},
        ["", "artist=Nina Simone; volume=loud"],
        ["artist=Nin", "song=loud", "artist=Simone; loud", "artist=Nina; "],
    ),
    "smiles": (
        {},
        ["CC(=O)Oc1ccccc1C(=O)O", "[13CH4]", "N[C@@H](C)C(=O)O", "C12CC1C2", "[Na+].[Cl-]", "C%12CC%12", "[Md]"],
        ["C1CC", "C(C", "C()", "Na", "=C", "C1CC2", "[Xx]", "C1C[CH1]"],
    ),
    "xml": ({}, ["<a b='1'><c/>t</a>"], ["<a></b>", "<a b='1' b='2'/>"]),
    "penman": ({}, ["(a / and :op1 (b / boy) :op2 b)"], ["(a / and :op1 b)", "(a / and :op1 (a / ant))"]),
    "placeholders": ({"input": "<b>%s</b>"}, ["ein <b>%s</b>"], ["<b></b>", "<b>%s %s</b>"]),
    "span": ({"input": "mia saw two owls."}, ["two owls", "owls."], ["two owl", " two", "mia two", ""]),
    "sql": (
        SINGERS,
        [
            "SELECT name, COUNT(*) FROM singer WHERE age > 30 GROUP BY name ORDER BY name DESC LIMIT 5",
            "select * from singer join song on singer.id=song.id where name not in (select name from song);",
            "SELECT DISTINCT age AS a FROM singer WHERE (name LIKE 'O''B%' OR age BETWEEN 1 AND 2) AND id IS NULL",
        ],
        ["SELECT height FROM singer", "SELECT name FROM band", "SELECTname FROM singer", "DROP TABLE singer"],
    ),
    "terms": (
        {"terms": ["cat", "ice cream"]},
        ["Some ice cream for the cat.", "cat/ice cream"],
        ["concatenate ice cream", "cat", "ice cat cream"],
    ),
}


def test_the_table_covers_the_library():
    assert set(TABLE) == set(shipped())


@pytest.mark.parametrize("name", TABLE)
def test_a_spec_judges_and_repairs_its_examples(name):
    example, valid, invalid = TABLE[name]
    constraint = grammarc.load(name)
    language = constraint.bind(**example)
    assert constraint.warnings == ()
    check(language, [*valid, *language.sample(5), *(language.repair(text).output for text in invalid)], invalid)


def _succeeds(function, text):
    try:
        function(text)
    except ValueError:
        return False
    return True


def test_json_agrees_with_pythons_parser():
    language = grammarc.load("json").bind()
    samples = language.sample(100)
    for text in [*samples, *mutants(samples, seed=0)]:
        assert language.accepts(text) == _succeeds(json.loads, text), text


def _builds_one_tree(program):
    stack = popped = 0
    for action in program:
        if (action == "s" and popped) or (action == "r" and not stack) or (action == "!" and not popped):
            return False
        stack, popped = (stack - 1, popped + 1) if action == "r" else (stack + 1, 0)
    return (stack, popped) == (1, 0)


def test_the_exact_shift_reduce_spec_agrees_with_a_stack_machine():
    language = grammarc.load("shift_reduce_exact").bind("a b c")
    programs = ["".join(actions) for length in range(10) for actions in itertools.product("sr!", repeat=length)]
    programs = [program for program in programs if program.count("s") == 3]
    assert list(filter(language.accepts, programs)) == list(filter(_builds_one_tree, programs))


def test_python_parses_sampled_arithmetic():
    for text in grammarc.load("arithmetic").bind().sample(50):
        assert ast.parse(text.strip().replace("0", "1"), mode="eval")


def test_real_annotations_are_valid(shared):
    records = [json.loads(line) for line in shared("data/snips/test.jsonl").read_text().splitlines()[::20]]
    names, slots = sorted({slot["slot"] for record in records for slot in record["slots"]}), grammarc.load("slots")
    for record in records:
        frame = "; ".join(f"{slot['slot']}={slot['value']}" for slot in record["slots"])
        assert slots.bind(record["input"], slots=names).accepts(frame), frame
    brackets = grammarc.load("brackets")
    for tree in shared("data/treebank/dev.ptb").read_text().splitlines()[:20]:
        words = " ".join(part.rstrip(")") for part in tree.split() if not part.startswith("("))
        assert brackets.bind(words).accepts(tree), tree
