"""Drafts change how greedy decoding gets there, never where."""

import random

import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.decoders.greedy import greedy
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from tests.runtime.small_models import AZBZ_MODEL, chars, gru, tiny_transformer

MODELS = {
    "uncached": lambda: gru("abz"),
    "recurrent": lambda: rt.from_pretrained(AZBZ_MODEL),
    "encoder-decoder": lambda: rt.from_transformers(*tiny_transformer("bart")),
    "decoder": lambda: rt.from_transformers(*tiny_transformer("gpt2")),
}


def one_token_at_a_time(model, example):
    vocabulary = model.vocabulary("chars")
    state, tokens = model.start([example.source]), [vocabulary.bos]
    while len(tokens) <= example.room and not set(tokens[1:]) & set(vocabulary.stops):
        logits, state = model.advance(state, torch.tensor([tokens[-1:]]))
        tokens.append(int(logits[0, 0].argmax()))
    return tokens[1:]


def damaged(rng, tokens):
    tokens = list(tokens)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.randrange(3)] = rng.choices([1, 3], k=rng.randrange(3))
    return tuple(tokens)


@pytest.mark.parametrize("kind", MODELS)
def test_any_drafts_give_the_plain_result(kind):
    rng, model, language = random.Random(0), MODELS[kind](), chars("require .*").bind()
    with borrowed(model.module):
        for count in (1, 1, 2, 3, 5, 12):
            runner = Runner(model, model.vocabulary("chars"), SwappedDeltas([]), 16)
            texts = ["".join(rng.choices(["az", "bz"], k=rng.randint(1, 5))) for _ in range(count)]
            sources = [model.encode(text, "chars") for text in texts]
            rooms = [model.room(source, rng.choice([1, 7, 30])) for source in sources]
            examples = [Example(0, "", "", language, *pair, 0) for pair in zip(sources, rooms, strict=True)]
            expected = [one_token_at_a_time(model, example) for example in examples]
            assert greedy(runner, examples) == expected
            for example, tokens in zip(examples, expected, strict=True):
                for _ in range(3):
                    example.move_to(Output("", damaged(rng, tokens)))
            assert greedy(runner, examples, redo=True) == expected


def test_a_good_draft_saves_passes():
    model, language, calls = MODELS["decoder"](), chars("require .*").bind(), []
    example = Example(0, "", "", language, model.encode("az", "chars"), 20, 0)
    with borrowed(model.module):
        tokens = one_token_at_a_time(model, example)
        example.move_to(Output("", (3, *tokens)))
        model.module.register_forward_hook(lambda *_: calls.append(1))
        runner = Runner(model, model.vocabulary("chars"), SwappedDeltas([]), 16)
        assert greedy(runner, [example], redo=True) == [tokens]
    assert len(calls) < len(tokens) / 2
