"""Repairs of a regular language that is held to one length."""

import itertools
import random

import pytest

import grammarc
from grammarc.repair.one_length import of_one_length
from grammarc.repair.running import UNBOUNDED

TAGS = ["O", "B-a", "I-a", "B-b", "I-b"]


def distance(text, other, insert, delete, substitute):
    row = [insert * length for length in range(len(other) + 1)]
    for symbol in text:
        old, row = row, [row[0] + delete]
        for at, wanted in enumerate(other):
            row.append(min(old[at] + substitute * (symbol != wanted), old[at + 1] + delete, row[at] + insert))
    return row[-1]


def is_bio(tags):
    return all(tag[0] != "I" or tag[1:] == before[1:] for before, tag in itertools.pairwise(["O", *tags]))


@pytest.mark.parametrize("seed", range(6))
def test_the_cost_is_the_distance_to_the_nearest_tagging(seed):
    rng = random.Random(seed)
    prices = {edit: rng.choice([1, 1, 2, 5]) for edit in ("insert", "delete", "substitute")}
    lines = ["%import bio (Tags)", "require Tags", "require len(output) == len(input)"]
    constraint = grammarc.compile("\n".join(lines + [f"%cost {edit} {price}" for edit, price in prices.items()]))
    for _ in range(15):
        length, tags = rng.randint(1, 4), rng.choices([*TAGS, "X"], k=rng.randint(0, 7))
        least = min(distance(tags, it, **prices) for it in itertools.product(TAGS, repeat=length) if is_bio(it))
        language = constraint.bind("w " * length, types=["a", "b"])
        binding = language._grammar.bound(language._forms.exact())
        found = of_one_length(binding, binding.alphabet.classify(tags), rng.choice([least, least + 1, UNBOUNDED]))
        assert found.cost == sum(binding.language.costs.table[edit, 0] for edit in found.edits[:, 0]) == least


def test_bio_is_exact_at_3000_words_with_errors_everywhere():
    """Each block needs two edits. One of them can supply a tag that is missing; any others that are cost one each."""
    language = grammarc.load("bio").bind("w " * 3000, types=["a", "b"])
    for blocks, cost in ((500, 1000), (400, 1000)):
        found = language.repair("O I-a I-a X B-b I-b " * blocks)
        assert (found.cost, found.exact) == (cost, True)
        assert is_bio(found.output.split()) and len(found.output.split()) == 3000
