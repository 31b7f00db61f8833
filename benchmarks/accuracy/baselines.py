"""What one would use in place of `auto`. Each is written as a method, so it starts from the same plain output, and has
the same batches, shared prompts and caches."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cache

import json_repair
import llguidance
import llguidance.numpy
import numpy as np
import torch

from grammarc import Matcher
from grammarc_runtime import Vocabulary
from grammarc_runtime.decoders.cursor import finite
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.search import Beam
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.searching import answer_by_search, build_masks

Run = Callable[[Context, Sequence[Example]], None]

SAMPLES = 16
_NO_FORCING = '%llguidance {"no_forcing": true}\n'  # the model chooses how forced text is cut into tokens, as with ours


def masked_beam(width: int) -> Run:
    """`method="mask"`, but after greedy plain decoding, which is cheaper than its own plain beam."""
    return lambda context, examples: answer_by_search(context, examples, Beam(width), "mask")


def with_json_repair(schema_of: Callable[[Example], dict]) -> Run:
    """With the schema, or without where it gives up."""

    def run(context: Context, examples: Sequence[Example]) -> None:
        for example in examples:
            try:
                value = json_repair.loads(example.output.text, schema=schema_of(example))
            except ValueError:
                value = json_repair.loads(example.output.text)
            example.move_to(Output(json.dumps(value, ensure_ascii=False)))

    return run


def rejection_sampling(context: Context, examples: Sequence[Example]) -> None:
    """The likeliest valid one of some plain samples, or else masked greedy decoding."""
    masked_beam(1)(context, take_samples(context, examples, seed=0))


def take_samples(context: Context, examples: Sequence[Example], seed: int) -> list[Example]:
    """Moves each example to the likeliest valid one of some plain samples. Gives those that have none."""
    runner = context.session.runner
    masks, _ = build_masks(runner, examples)
    found = runner.each(examples, lambda batch: _likeliest_samples(runner, batch, [masks[it] for it in batch], seed))
    return context.settle(examples, found)


def _likeliest_samples(runner: Runner, batch: list[Example], masks: list[Matcher], seed: int) -> list[Output | None]:
    """A sample is given up as soon as it cannot become valid, or the likeliest."""
    generator = torch.Generator().manual_seed(seed)
    best: list[Output | None] = [None] * len(batch)
    rows = [(owner, mask.fork(), (), 0.0) for owner, mask in enumerate(masks) for _ in range(SAMPLES)]
    cursor, parents = runner.open(batch), [owner for owner, *_ in rows]
    while rows:
        cursor = cursor.select(parents)
        last = torch.tensor([tokens[-1:] or (runner.vocabulary.bos,) for _, _, tokens, _ in rows])
        scores = finite(cursor.advance(last)[:, 0]).log_softmax(-1)
        chosen = torch.searchsorted(scores.exp().cumsum(1), torch.rand(len(rows), 1, generator=generator))
        chosen = chosen.clamp(max=scores.shape[1] - 1)
        steps = zip(rows, chosen[:, 0].tolist(), scores.gather(1, chosen)[:, 0].tolist(), strict=True)
        rows, parents = [], []
        for row, ((owner, matcher, tokens, total), token, score) in enumerate(steps):
            if (best[owner] and total + score <= best[owner].score) or not matcher.advance(token):
                continue
            if token in runner.vocabulary.stops:
                sample = runner.output((*tokens, token), "sample", total + score)
                best[owner] = sample if batch[owner].request.accepts(sample.text) else best[owner]
            else:
                rows.append((owner, matcher, (*tokens, token), total + score))
                parents.append(row)
    return best


def llguidance_greedy(context: Context, examples: Sequence[Example]) -> None:
    """Under each example's whole language, as `export` writes it."""
    runner = context.session.runner
    for example, tokens in zip(examples, runner.each(examples, lambda batch: _greedy(runner, batch)), strict=True):
        example.move_to(runner.output(tokens, "llguidance"))


def _greedy(runner: Runner, batch: list[Example]) -> list[list[int]]:
    vocabulary = runner.vocabulary
    matchers = [llguidance_matcher(example, vocabulary) for example in batch]
    bitmask = llguidance.numpy.allocate_token_bitmask(1, len(vocabulary.pieces))
    written: list[list[int]] = [[] for _ in batch]
    cursor, going = runner.open(batch), list(range(len(batch)))
    while going:
        last = torch.tensor([written[index][-1:] or [vocabulary.bos] for index in going])
        kept = []
        for row, (index, logits) in enumerate(zip(going, finite(cursor.advance(last)[:, 0]).numpy(), strict=True)):
            llguidance.numpy.fill_next_token_bitmask(matchers[index], bitmask)
            allowed = np.unpackbits(bitmask.view(np.uint8), count=len(logits), bitorder="little")
            written[index].append(token := int(np.where(allowed, logits, -np.inf).argmax()))
            goes_on = token not in vocabulary.stops and matchers[index].consume_token(token)
            if goes_on and len(written[index]) < runner.room(batch[index]):
                kept.append(row)
        if 0 < len(kept) < len(going):
            cursor = cursor.select(kept)
        going = [going[row] for row in kept]
    return written


def llguidance_matcher(example: Example, vocabulary: Vocabulary) -> llguidance.LLMatcher:
    request = example.request
    grammar = request.language.export("lark", exact=False, whitespace=request.whitespace)
    opening = '" "? ' if vocabulary.strips_space else ""
    closing = ' " "' if vocabulary.unit == "words" else ""  # a word's token has a space after it
    grammar = f"start: {opening}answer{closing}\n" + grammar.replace("start:", "answer:", 1)
    limits = llguidance.LLParserLimits(max_items_in_row=100_000, step_max_items=10_000_000)
    matcher = llguidance.LLMatcher(llguidance_tokenizer(vocabulary), _NO_FORCING + grammar, limits=limits)
    assert not matcher.is_error(), matcher.get_error()
    return matcher


@cache
def llguidance_tokenizer(vocabulary: Vocabulary) -> llguidance.LLTokenizer:
    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(_Pieces(vocabulary)))


class _Pieces:
    """A vocabulary as llguidance wraps a tokenizer."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.eos_token_id, self.bos_token_id = vocabulary.stops[0], None
        self.special_token_ids = [token for token, piece in enumerate(vocabulary.pieces) if not piece]
        self.tokens = [piece or b"<%d>" % token for token, piece in enumerate(vocabulary.pieces)]
        self._encode = vocabulary.encode

    def __call__(self, text: str) -> list[int]:
        return self._encode(text)
