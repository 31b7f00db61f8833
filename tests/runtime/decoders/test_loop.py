"""Drafts change how greedy decoding gets there, never where."""

import random

import pytest
import torch

import grammarc_runtime as rt
from grammarc_runtime.decoders.loop import decode
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.nudging.deltas import borrowed
from tests.runtime.small_models import AZBZ_MODEL, example_of, gru, tiny_transformer

MODELS = {
    "uncached": lambda: gru("abz"),
    "recurrent": lambda: rt.from_pretrained(AZBZ_MODEL),
    "encoder-decoder": lambda: rt.from_transformers(*tiny_transformer("bart")),
    "decoder": lambda: rt.from_transformers(*tiny_transformer("gpt2")),
}


def one_token_at_a_time(model, example):
    vocabulary, source = model.vocabulary("chars"), model.encode(example.request.input, "chars")
    state, tokens = model.start([source]), [vocabulary.bos]
    while len(tokens) <= model.room(source, example.request.max_length) and not set(tokens[1:]) & set(vocabulary.stops):
        logits, state = model.advance(state, torch.tensor([tokens[-1:]]))
        tokens.append(int(logits[0, 0].argmax()))
    return tokens[1:]


def tokens_of(decoded):
    return [row.tokens for row in decoded]


def damaged(rng, tokens):
    tokens = list(tokens)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.randrange(3)] = rng.choices([1, 3], k=rng.randrange(3))
    return tuple(tokens)


@pytest.mark.parametrize("kind", MODELS)
def test_any_drafts_give_the_plain_result(kind):
    rng, model = random.Random(0), MODELS[kind]()
    with borrowed(model.module):
        for count in (1, 1, 2, 3, 5, 12):
            runner = Runner(model, model.vocabulary("chars"), 16)
            texts = ["".join(rng.choices(["az", "bz"], k=rng.randint(1, 5))) for _ in range(count)]
            examples = [example_of(text, rng.choice([1, 7, 30])) for text in texts]
            expected = [one_token_at_a_time(model, example) for example in examples]
            assert tokens_of(decode(runner, examples, runner.open(examples))) == expected
            drafts = [[damaged(rng, tokens) for _ in range(3)] for tokens in expected]
            assert tokens_of(decode(runner, examples, runner.open(examples), None, drafts)) == expected


def test_a_good_draft_saves_passes():
    model, example, calls = MODELS["decoder"](), example_of("az", 20), []
    with borrowed(model.module):
        tokens = one_token_at_a_time(model, example)
        model.module.register_forward_hook(lambda *_: calls.append(1))
        runner = Runner(model, model.vocabulary("chars"), 16)
        assert tokens_of(decode(runner, [example], runner.open([example]), None, [[tokens]])) == [tokens]
    assert len(calls) < len(tokens) / 2
