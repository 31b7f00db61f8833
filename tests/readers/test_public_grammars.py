"""Grammars and test suites written elsewhere, judged by their own tools and labels."""

import re

import pytest

import grammarc
from benchmarks.readers import agreement, atis_sentences, schema_suite

GBNF = ["arithmetic", "c", "chess", "english", "japanese", "json", "json_arr", "list"]


@pytest.mark.parametrize("name", [*(f"{name}.gbnf" for name in GBNF), "geo_query.ebnf", "smiles.ebnf"])
def test_gbnf_agrees_with_xgrammar(shared, name):
    pytest.importorskip("xgrammar")
    found = agreement(shared(f"grammars/gbnf/{name}"), samples=40)
    assert found.only_ours == found.only_theirs == []
    assert min(found.valid, found.invalid) >= 5


@pytest.mark.parametrize("name", ["csv", "json", "lark"])
def test_lark_agrees_with_lark(shared, name):
    found = agreement(shared(f"grammars/lark/{name}.lark"), samples=25)
    dropped_lookahead = re.compile(r"\?[a-z]" if name == "lark" else "(?!)")
    assert [text for text in found.only_ours if not dropped_lookahead.search(text)] == found.only_theirs == []
    assert min(found.valid, found.invalid) >= 5


def test_larks_own_grammar_accepts_real_grammars(shared):
    constraint = grammarc.load(shared("grammars/lark/lark.lark"))
    lookahead, ambiguity = constraint.warnings
    assert "lookahead" in lookahead and "terminal OP" in lookahead and "ambiguous" in ambiguity
    for name in ("csv", "json", "lark"):
        assert constraint.bind().accepts(shared(f"grammars/lark/{name}.lark").read_text())


def test_the_json_schema_test_suite(shared):
    suite = schema_suite(shared("grammars/json-schema"))
    assert suite.wrong == []
    assert len(suite.refused) == 1
    assert suite.counts[True, True] > 200


def test_atis_accepts_the_sentences_that_parse_and_repairs_the_rest(shared):
    language = grammarc.load(shared("grammars/nltk/atis.cfg")).bind()
    sentences = atis_sentences(shared("grammars/nltk"))
    assert len(sentences) == 98
    for sentence, parses in sentences:
        fix = language.repair(sentence)
        assert language.accepts(sentence) == (fix.cost == 0) == parses, sentence
        assert language.accepts(fix.output)
