"""The guided beam against a plain one that tries every token, and sampling against exact probabilities."""

import itertools
import math
import random
import re
from collections import Counter

import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.decoders import beam as beam_module
from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.request import RequestReader
from tests.runtime.small_models import chars, gru, log_probability, table

PIECES = ["a", "b", "c", "ab", "cc", "bca"]  # the ids after the three special tokens
END, ROOM = 2, 4
PATTERNS = ["[ab]*cc[ab]*", "(ab)+c?", "a*b{2}c*", "(a|bc){2,3}", ".*bca.*c", "abcab|cc"]


def valid_spellings(pattern):
    rows = (row for size in range(ROOM + 1) for row in itertools.product(range(3, 3 + len(PIECES)), repeat=size))
    return [row for row in rows if re.fullmatch(pattern, spelt(row))]


def spelt(tokens):
    return "".join(PIECES[token - 3] for token in tokens)


def bytes_to_go(pattern, text):
    endings = ("".join(ending) for size in itertools.count() for ending in itertools.product("abc", repeat=size))
    return len(next(ending for ending in endings if re.fullmatch(pattern, text + ending)))


def exhaustive_beam(model, source, pattern, width, rate):
    """Ranks every child of every prefix."""
    whole = {(*row, END) for row in valid_spellings(pattern)}
    starts = {row[:size] for row in whole for size in range(len(row) + 1)}
    live, best = [(0.0, ())], (math.inf, ())
    while live:
        children = []
        for cost, tokens in live:
            scores = model.logits([model.encode(source, "chars")], torch.tensor([[1, *tokens]]))[0, -1].log_softmax(-1)
            for token, score in enumerate(scores.tolist()):
                if (child := (*tokens, token)) in starts:
                    to_go = 0 if token == END else bytes_to_go(pattern, spelt(child))
                    children.append((cost - score + rate * to_go, cost - score, child))
        likeliest = min((child for child in children if child[2][:-1] == min(live)[1]), key=lambda child: child[1])
        live = []
        for _, cost, child in sorted(children):
            if len(live) < width and cost < best[0]:
                best, live = ((cost, child), live) if child[-1] == END else (best, [*live, (cost, child)])
        _, cost, child = likeliest
        if rate and cost < best[0] and (cost, child) not in live:
            best, live = ((cost, child), live) if child[-1] == END else (best, [*live, (cost, child)])
    return best


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_lazy_beam_keeps_the_best_of_all_tokens(pattern, monkeypatch):
    monkeypatch.setattr(beam_module, "FIRST_TOKENS", 1)  # so that the rest of the mask is needed too
    rng, reader = random.Random(pattern), RequestReader(chars(f"S -> /{pattern}/"), "input", None, ROOM)
    for seed in range(6):
        model, width, rate = gru(PIECES, seed), rng.randint(1, 4), rng.choice([0, 0.5, 3])
        with borrowed(model.module):
            runner = Runner(model, model.vocabulary("chars"), 16)
            examples = [Example(reader.read(source)) for source in ("a", "cab", "bb")]
            masks = [runner.vocabulary.matcher(example.request.language, ROOM) for example in examples]
            beam = Beam(width, rate=lambda example, rate=rate: rate)
            for search in beam_search(runner, examples, runner.open(examples), beam, masks):
                cost, tokens = exhaustive_beam(model, search.example.request.input, pattern, width, rate)
                assert (search.finished[0].tokens, -sum(search.finished[0].scores)) == (
                    tokens,
                    pytest.approx(cost, abs=1e-4),
                )


def test_the_guide_does_not_put_the_constraint_off():
    ramblings = {"".join(row): 1.0 for row in itertools.product("ab", repeat=6)}
    model, spec = table(ramblings | {"xyzaaa": 1.5}), chars('require .* "xyz" .*')
    [guided], [masked] = (
        rt.enforce(model, spec, ["x"], method, beams=10, max_length=9) for method in ("guided", "mask")
    )
    assert (guided.output, guided.method) == ("xyzaaa", "guided")
    assert masked.valid and masked.log_probability < guided.log_probability - 10


@pytest.mark.parametrize("length", [40, 150])
def test_the_guide_does_not_trade_a_long_likely_answer_for_a_short_one(length):
    model, spec = table({"x": 0.6, "a" * length: 0.399, "no": 0.001}), chars(f'S -> "no" | "a"{{{length}}}')
    assert rt.enforce(model, spec, ["x"])[0].output == "a" * length


def test_the_guide_does_not_favour_short_samples():
    model, spec = table({"x": 0.9, "a" * 40: 0.05, "no": 0.05}), chars('S -> "no" | "a"{40}')
    assert 75 < sum(result.output == "no" for result in rt.enforce(model, spec, ["x"] * 200, top_p=1, seed=0)) < 125


def test_an_answer_that_passes_the_users_g_comes_first():
    model, spec = table({"x": 0.6, "a": 0.3, "b": 0.1}), chars("S -> [ab]")
    assert rt.enforce(model, spec, ["x"], "guided", g=lambda _, output: float(output != "b"), n=2)[0].output == "b"


def test_records_that_differ_in_any_field_do_not_affect_each_others_samples():
    records = [{"input": "a", "more": more} for more in "abc"]
    model, spec, options = gru("abc"), chars("S -> [abc]{6}"), {"temperature": 9, "seed": 0, "prompt": "{input}{more}"}
    assert rt.enforce(model, spec, records, **options)[2:] == rt.enforce(model, spec, records[2:], **options)


ANIMALS = {"cat": 0.4, "cow": 0.1, "dog": 0.2, "doe": 0.06, "ant": 0.24}
DRAWS = 1500


def frequencies(rules, method, **options):
    results = rt.enforce(table(ANIMALS), chars(rules), ["x"] * DRAWS, method, seed=0, **options)
    return {text: count / DRAWS for text, count in Counter(result.output for result in results).items()}


def normalised(weights):
    return pytest.approx({text: weight / sum(weights.values()) for text, weight in weights.items()}, abs=0.04)


def test_plain_samples_follow_the_model():
    assert frequencies("require .*", "none", temperature=1) == normalised(ANIMALS)


def test_temperature_and_top_p_apply_to_each_token():
    first = {"c": 0.5**2, "d": 0.26**2, "a": 0.24**2}
    found = frequencies("require .*", "none", temperature=0.5)
    assert {start: sum(p for text, p in found.items() if text[0] == start) for start in first} == normalised(first)
    assert frequencies("require .*", "none", top_p=0.7) == normalised({"cat": 0.5, "dog": 0.26})


def test_auto_samples_the_model_given_that_its_output_is_valid():
    valid = {text: ANIMALS[text] for text in ("cow", "dog", "doe")}
    assert frequencies('require "cow" | "dog" | "doe"', "auto", temperature=1) == normalised(valid)


def test_top_p_cuts_among_the_allowed_tokens():
    assert frequencies('require "dog" | "doe" | "ant"', "mask", top_p=0.01) == {"dog": 1}


@pytest.mark.parametrize("method", rt.METHODS)
def test_a_seed_fixes_each_records_sample_whatever_its_batch(method):
    model, spec, inputs = gru("abc"), chars("S -> [ab]{2,6}"), ["a", "bc", "cab", "a", "c", "bb"]

    def outputs(inputs, **options):
        results = rt.enforce(model, spec, inputs, method, temperature=1.5, max_length=6, max_steps=3, **options)
        return [(result.initial_output, result.output) for result in results]

    expected = outputs(inputs, seed=1)
    assert outputs(inputs, seed=1, batch_size=1) == expected and outputs(inputs[1:3], seed=1) == expected[1:3]
    assert outputs(inputs, seed=2) != expected and expected[0] != expected[3]


@pytest.mark.parametrize("method", rt.METHODS)
@pytest.mark.parametrize("options", [{}, {"temperature": 0.7, "seed": 0}, {"beams": 2}])
def test_log_probabilities_are_under_the_original_weights(method, options):
    model, inputs = gru("abc", seed=2), ["a", "cab", "bb"]
    model.module.head.bias.data[:2] = -100  # padding writes nothing, so the text would not show it
    results = rt.enforce(model, chars("S -> [ab]{2,3}"), inputs, method, n=3, max_length=5, max_steps=30, **options)
    for source, result in zip(inputs, results, strict=True):
        found = [*[result] * result.valid, *result.alternatives]
        assert len(result.alternatives) == 2 and len({it.output for it in found}) == len(found)
        for it in found:
            assert re.fullmatch("[ab]{2,3}", it.output)
            assert it.log_probability == pytest.approx(log_probability(model, source, it.output), abs=1e-4)


@pytest.mark.parametrize("rules", ['require "cat" | "cow" | "dog" | "doe"', 'require "cow" | "dog" | "doe"'])
def test_alternatives_are_the_next_likeliest_and_no_more_than_there_are(rules):
    [result] = rt.enforce(table(ANIMALS), chars(rules), ["x"], n=9)
    expected = [text for text in ("cat", "dog", "cow", "doe") if text in rules]
    assert [result.output, *(other.output for other in result.alternatives)] == expected
    assert result.to_dict()["alternatives"][-1] == {
        "output": "doe",
        "log_probability": pytest.approx(math.log(0.06), 1e-3),
    }
