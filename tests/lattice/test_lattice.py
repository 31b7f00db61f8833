"""Lattices against enumeration: of the strings of random specs, and of random grammars, ambiguous or not."""

import functools
import itertools
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc.lattice import lattice as module
from tests.oracles.enumeration import LONGEST, cases, meaning, regular, written


def chars(rules, **limits):
    return grammarc.compile(f"%input chars\n%output chars\n{rules}", limits=grammarc.Limits(**limits))


def count(language, vocab, length):
    return round(math.exp(language.lattice(vocab, length).total(np.zeros((length, len(vocab))))[0]))


@pytest.fixture(params=["as an automaton where possible", "by Earley's algorithm"])
def either_way(request, monkeypatch):
    if "Earley" in request.param:
        monkeypatch.setattr(module, "_FLATTENING_STEPS", -1)


def check_total(language, vocab, length, weight_of):
    """`weight_of(text)` is how many times a text counts."""
    scores = np.random.default_rng(length).normal(size=(length, len(vocab)))
    total, marginals = 0.0, np.zeros_like(scores)
    for entries in itertools.product(range(len(vocab)), repeat=length):
        if times := weight_of("".join(vocab[entry] for entry in entries)):
            mass = times * math.exp(scores[range(length), entries].sum())
            total += mass
            marginals[range(length), entries] += mass
    if not total:
        with pytest.raises(grammarc.EmptyLanguageError):
            language.lattice(vocab, length).total(scores)
        return
    value, gradient = language.lattice(vocab, length).total(scores)
    assert value == pytest.approx(math.log(total), abs=1e-10)
    np.testing.assert_allclose(gradient, marginals / total, atol=1e-10)


@settings(max_examples=150)
@given(st.lists(regular, min_size=1, max_size=2), st.text("abc", max_size=3), st.sampled_from(["chars", "words"]))
def test_a_regular_spec_counts_each_string_once(nodes, text, unit):
    gap = " " if unit == "words" else ""
    spec = f"%input {unit}\n%output {unit}\n" + "".join(f"require {written(node, gap)}\n" for node in nodes)
    strings = set.intersection(*(meaning(node, {}, text, unit) for node in nodes))
    try:
        language = grammarc.compile(spec).bind(gap.join(text))
    except grammarc.EmptyLanguageError:
        assert not strings
        return
    for length in range(5):
        check_total(language, "cabc", length, strings.__contains__)


@settings(max_examples=120)
@given(cases(weighted=False))
def test_best_is_the_best_string_under_any_spec(either_way, case):
    try:
        language = grammarc.compile(case.spec).bind(case.input)
    except grammarc.EmptyLanguageError:
        assert not case.strings
        return
    for length in range(LONGEST + 1):
        scores = np.random.default_rng(length).normal(size=(length, 3))
        options = [["abc".index(letter) for letter in it] for it in case.strings if len(it) == length]
        if options:
            best = max(options, key=lambda entries: scores[range(length), entries].sum())
            assert language.lattice("abc", length).best(scores) == best
        else:
            with pytest.raises(grammarc.EmptyLanguageError):
                language.lattice("abc", length).best(scores)


def random_grammar(rng):
    """S nests, so that the grammar is never regular. D is a copy of the input."""

    def body():
        return "".join(rng.choices("aabbSTUD", k=rng.choice([0, 1, 1, 2, 2, 2, 3])))

    rules = {head: {body() for _ in range(rng.randint(1, 3))} for head in "STU"}
    rules["S"].add(rng.choice(["aSb", "bSb", "aSSa"]))
    rules[rng.choice("STU")].add(rng.choice(["a", "b", ""]))
    return {head: sorted(bodies) for head, bodies in rules.items()}


def tree_counts(rules, height, longest):
    """For each string of S, its parse trees that are at most `height` high."""
    counts = {head: {} for head in rules}
    for _ in range(height):
        below, counts = counts, {head: {} for head in rules}
        for head, bodies in rules.items():
            for body in bodies:
                made = {"": 1}
                for item in body:
                    longer = {}
                    for (left, m), (right, n) in itertools.product(made.items(), below.get(item, {item: 1}).items()):
                        if len(left + right) <= longest:
                            longer[left + right] = min(longer.get(left + right, 0) + m * n, 10**30)
                    made = longer
                for text, times in made.items():
                    counts[head][text] = counts[head].get(text, 0) + times
    return counts["S"]


def spec_of(rules):
    lines = [
        f"{head} -> " + (" ".join(it if it.isupper() else f'"{it}"' for it in body) or "ε")
        for head, bodies in rules.items()
        for body in bodies
    ]
    return "\n".join([*lines, "D -> copy(input)", "require S"])


def test_a_grammar_counts_each_string_once_however_many_trees_it_has(either_way):
    ambiguous = plain = 0
    for seed in range(100):
        rng = random.Random(seed)
        rules, text, most = random_grammar(rng), rng.choice(["", "a", "ab"]), rng.choice([2, 9, 9])
        try:
            language = chars(f'{spec_of(rules)}\nrequire count("b", output) <= {most}').bind(text)
        except grammarc.EmptyLanguageError:
            continue
        trees = tree_counts(rules | {"D": [text]}, 24, 5)
        valid = {string for string in trees if string.count("b") <= most}
        for length in range(6):
            check_total(language, "ab", length, valid.__contains__)
        ambiguous += max(trees.values(), default=1) > 1
        plain += max(trees.values(), default=0) == 1
    assert min(ambiguous, plain) >= 10


def test_the_example_in_a_warning_of_ambiguity_has_two_trees():
    warned = missed = 0
    for seed in range(60):
        rules = random_grammar(random.Random(seed))
        warnings = chars(spec_of(rules).replace("copy(input)", '"ab"')).warnings
        examples = [re.search(r'ambiguous.*: ["\'](.*)["\'] has more', it)[1] for it in warnings if "ambiguous" in it]
        trees = tree_counts(rules | {"D": ["ab"]}, 24, max([5, *map(len, examples)]))
        assert all(trees[example] > 1 for example in examples)
        warned += len(examples)
        missed += not examples and max(trees.values(), default=1) > 1
    assert warned >= 15 and missed <= warned / 3


@pytest.mark.parametrize(
    ("rules", "length", "expected"),
    [
        ('S -> S S | "a"', 6, 1),  # strings, not derivations
        ('S -> "a" S "b" S | ε', 10, 42),
        ('S -> "a" S "b" | "a"* "a"*', 2, 2),
        ('S -> "b" A* "b" | "a" S "a"\nA -> "a" A?', 5, 2),  # a call that starts like one that is under way
        ('S -> "b" (A "b"?)* | "a" S "a"\nA -> "a"+', 3, 3),
        ('S -> A | B\nA -> "a" A | "a" | A2\nA2 -> A\nB -> [ab]*', 3, 8),  # regular, though cyclic and ambiguous
        ('S -> "a" S "b" | ε | U\nU -> U', 4, 1),  # a cycle that derives nothing
        ('require [ab]* "a" [ab]{3} [ab]*', 6, 56),
        ('S -> "a" S "b" | S S | ε', 12, 132),  # cyclic, and so endlessly ambiguous
        ('S -> "a" S "b" | A*\nA -> "a"?', 4, 3),
    ],
)
def test_counts(either_way, rules, length, expected):
    assert count(chars(rules).bind(), "ab", length) == expected


def test_a_regular_spec_that_is_kept_as_a_grammar_is_still_exact():
    size, rng = 45, random.Random(0)
    moves = [[(letter, rng.randrange(size)) for letter in "aab"] for _ in range(size)]
    lines = [f"R{at} -> " + " | ".join(f'"{it}" R{to}' for it, to in row) for at, row in enumerate(moves)]
    lines += [f"R{at} -> ε" for at in range(0, size, 9)]
    doubling = [f"D{at + 1} -> D{at} D{at}" for at in range(14)]  # large if written out, and too long to matter here
    constraint = chars("\n".join(["S -> R0 | D14", *lines, 'D0 -> "a"', *doubling]))
    assert constraint._program.main is not None

    def accepts(text):
        states = {0}
        for letter in text:
            states = {to for at in states for it, to in moves[at] if it == letter}
        return any(state % 9 == 0 for state in states)

    check_total(constraint.bind(), "ab", 8, accepts)


def test_shift_reduce_counts_its_trees_at_a_real_size():
    @functools.cache
    def forests(words, nodes):
        """Sequences of trees over `words` leaves, with `nodes` inner nodes."""
        splits = itertools.product(range(1, words + 1), range(nodes + 1))
        return sum(trees(m, k) * forests(words - m, nodes - k) for m, k in splits) if words else int(not nodes)

    def trees(words, nodes):
        return forests(words, nodes - 1) if nodes else int(words == 1)

    words, nodes = 30, 20
    length = 2 * words - 1 + 2 * nodes
    total, _ = (
        grammarc.load("shift_reduce_exact").bind("w " * words).lattice("sr!", length).total(np.zeros((length, 3)))
    )
    assert total == pytest.approx(math.log(trees(words, nodes)), abs=1e-9)


@pytest.mark.parametrize("name", ["json", "arithmetic"])
def test_shipped_grammars_count_each_string_once(name):
    language = grammarc.load(name).bind()
    check_total(language, '[]1, "' if name == "json" else "()1- .", 5, language.accepts)


def test_scores_of_minus_infinity(either_way):
    lattice = chars('S -> "a" S "b" | S S | ε').bind().lattice("ab", 4)
    assert lattice.best(np.full((4, 2), -np.inf)) in ([0, 0, 1, 1], [0, 1, 0, 1])
    lattice = chars('S -> "a" S "b" S | ε').bind().lattice("ab", 4)
    scores = np.zeros((4, 2))
    scores[1, 0] = -np.inf
    assert lattice.best(scores) == [0, 1, 0, 1]
    assert lattice.total(scores)[0] == 0
    assert lattice.total(scores)[1].tolist() == [[1, 0], [0, 1], [1, 0], [0, 1]]
    scores[0, 0] = -np.inf
    assert lattice.total(scores)[0] == -np.inf
    assert not lattice.total(scores)[1].any()


def test_special_tokens_are_never_written():
    assert count(chars("require .*").bind(), ["<pad>", "a", "", "[CLS]", "b"], 3) == 8


@pytest.mark.parametrize(
    ("vocab", "length", "scores", "error", "message"),
    [
        (["a", "bb"], 2, None, grammarc.InputError, "one character, not 'bb'"),
        ({"a": 0}, 2, None, grammarc.InputError, "list of strings"),
        ("ab", -1, None, grammarc.InputError, "at least 0"),
        ("ab", 2, np.zeros((3, 2)), grammarc.InputError, r"must be \[2, 2\]"),
        ("ab", 2, np.full((2, 2), np.nan), grammarc.InputError, "NaN"),
        ("ab", 3, np.zeros((3, 2)), grammarc.EmptyLanguageError, "length 3 .* the shortest has length 2"),
        ("ac", 2, np.zeros((2, 2)), grammarc.EmptyLanguageError, "needs 'b'"),
    ],
)
def test_refusals(vocab, length, scores, error, message):
    with pytest.raises(error, match=message):
        chars('require "ab"+').bind().lattice(vocab, length).best(scores)


@pytest.mark.parametrize(
    ("rules", "message"),
    [('S -> "a" S "a" | "b" S "b" | S S | ε', "may be ambiguous"), ('require .* "a" .{20}', "deterministic")],
)
def test_too_much_work_is_a_limit_error(rules, message):
    with pytest.raises(grammarc.LimitError, match=f"{message}.*work=100,000"):
        count(chars(rules, work=100_000).bind(), "ab", 60)


def test_lattices_are_kept_within_a_budget(memory_of):
    memory_of(5 * module._LATTICE_BYTES)
    language = chars("require [ab]*").bind()
    often, once = language.lattice("ab", 1), language.lattice("ab", 2)
    for length in range(3, 12):
        assert count(language, "ab", length) == 2**length
        assert language.lattice(["a", "b"], 1) is often
    assert language.lattice("ab", 2) is not once


def test_threads_share_a_constraint_and_examples_do_not_leak():
    constraint = chars('S -> "(" S ")" | substring(input)')
    inputs = ["ab", "aa", "abc", "abca"] * 8
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: count(constraint.bind(text), "()abc", 4), inputs))
    assert found == [1, 1, 2, 4] * 8
