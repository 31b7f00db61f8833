"""What the product relies on in any requirement. Each built-in one is tried on its own `example`."""

import functools
import string

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import grammarc
from grammarc.requirements import plan
from grammarc.requirements.protocol import KINDS, BuiltIn, built_in
from tests.matching.masks import finished, token_sequences

CHARACTERS, LONGEST = "ab,", 5
TEXTS = ["".join(row) for row in token_sequences(CHARACTERS, LONGEST)]


@built_in("longest_run_of_a_test", takes="value", example="require /[ab,]{,5}/ & longest_run_of_a_test(2)")
class LongestRun(BuiltIn):
    """It has only what a requirement must have."""

    def start(self):
        return ""

    def step(self, state, char):
        run = state + char if state.endswith(char) else char
        return run if len(run) <= self.value else None

    def valid(self, state):
        return True


@built_in("even_of_a_test", takes="nothing", example="require /[ab,]{,5}/\nrequire even_of_a_test()")
class Even(BuiltIn):
    """Its state is false at times, and it never sees a dead end."""

    def start(self):
        return 0

    def step(self, state, char):
        return (state + (char == "a")) % 2

    def valid(self, state):
        return state == 0


EXAMPLES = {name: kind.example for name, kind in KINDS.items() if kind.example} | {
    "grammar": 'S -> "a" S "b" | ","\nrequire S & .{,5}',
    "permutation": 'require permutation(["a", "ab"], ",") & /[ab,]{,5}/',
    "item": 'require all(.* copy(term) .* for term in ["ab", "b,"]) & /[ab,]{,5}/',
}


@pytest.fixture(params=EXAMPLES)
def language(request, monkeypatch):
    monkeypatch.setattr(plan, "MOST_JOINED", 0)
    return grammarc.compile("%output chars\n" + EXAMPLES[request.param]).bind()


@pytest.fixture
def requirement(language):
    return [language.requirements.grammar, *language.requirements.beside][-1]


def state_after(requirement, text):
    return functools.reduce(
        lambda it, char: None if it is None else requirement.step(it, char), text, requirement.start()
    )


def test_the_example_has_valid_and_invalid_texts(language, requirement):
    assert any(map(language.accepts, TEXTS)) and not all(map(requirement.accepts, TEXTS))


def test_stepping_agrees_with_accepting(requirement):
    for text in TEXTS:
        state = state_after(requirement, text)
        assert requirement.accepts(text) == (state is not None and requirement.valid(state))
        assert state == state_after(requirement, text) and hash(state) == hash(state_after(requirement, text))


def test_equal_states_go_on_alike(requirement):
    futures = {}
    for text in (text for text in TEXTS if len(text) <= 3):
        future = [requirement.accepts(text + more) for more in TEXTS if len(more) <= 2]
        assert futures.setdefault(state_after(requirement, text), future) == future


def test_a_refused_text_has_a_problem_and_a_line(language):
    for text in TEXTS[::7]:
        problems = language.explain(text)
        assert bool(problems) == bool(language.broken(text)) == (not language.accepts(text))
        assert all(0 <= problem.position <= len(text) for problem in problems)


def test_endings_finish_and_distances_are_no_longer(requirement):
    for text in TEXTS:
        if (state := state_after(requirement, text)) is not None:
            ending, shortest = requirement.ending(state), requirement.distance(state)
            assert not ending or requirement.accepts(text + ending)
            assert not any(requirement.accepts(text + more) for more in TEXTS if len(more) < shortest)


def test_characters_of_one_class_are_treated_alike(requirement):
    starts, classes = requirement.symbol_classes() or (None, None)
    for one, other in ("ab", "a,", "b,", "az", "zé") if starts is not None else ():
        if len({classes[starts.searchsorted(ord(char), "right") - 1] for char in (one, other)}) == 1:
            swapped = str.maketrans(one + other, other + one)
            assert all(requirement.accepts(text) == requirement.accepts(text.translate(swapped)) for text in TEXTS)
    assert requirement.accepts("") == requirement.valid(requirement.start())


def test_a_joined_machine_holds_both(language, requirement):
    grammar = language.requirements.grammar
    joined = requirement.joined(grammar)
    assert joined is None or all(
        joined.accepts(it) == (grammar.accepts(it) and requirement.accepts(it)) for it in TEXTS
    )


def test_the_product_has_exact_prefixes_masks_and_valid_repairs(language):
    valid = set(filter(language.accepts, TEXTS))
    starts = {text[:end] for text in valid for end in range(len(text) + 1)}
    assert {text for text in TEXTS if language.prefix().extend(text)} == starts
    pieces = [None, b"a", b"b", b",", b"ab"]
    rows = {row for row in token_sequences(range(1, 5), 3) if b"".join(pieces[it] for it in row).decode() in valid}
    assert finished(language.matcher(pieces, [0], max_tokens=3), 5) == rows
    assert {language.repair(text).output for text in TEXTS[::31]} | set(language.sample(5)) <= valid


@built_in("digit_sum_of_a_test", takes="value", example=None)
class DigitSum(BuiltIn):
    """It tells apart characters that its grammar does not."""

    def start(self):
        return 0

    def step(self, state, char):
        return state + int(char) if char in string.digits else state

    def valid(self, state):
        return state == self.value

    def symbol_classes(self):
        return np.array([0, *range(ord("0"), ord("9") + 2)]), np.array([0, *range(1, 11), 0])


@pytest.mark.parametrize("knows_classes", [True, False])
def test_a_repair_is_the_least_whatever_classes_the_grammar_has(knows_classes, monkeypatch):
    if not knows_classes:
        monkeypatch.delattr(DigitSum, "symbol_classes")
    language = grammarc.compile("%output chars\nrequire /[0-9]{3}/ & digit_sum_of_a_test(20)").bind()
    valid = [text for text in map("{:03}".format, range(1000)) if sum(map(int, text)) == 20]
    for text in ("088", "123", "999", "5", "0000"):
        repair = language.repair(text)
        assert repair.cost == min(Levenshtein.distance(text, it) for it in valid)
        assert repair.exact or not knows_classes


def test_a_value_may_come_from_the_example():
    runs = grammarc.compile("%output chars\nparam most: int\nrequire longest_run_of_a_test(most + 1)")
    assert [runs.bind(most=most).accepts("abbb") for most in (1, 2)] == [False, True]
    assert "'b' cannot come here" in runs.bind(most=1).explain("abbb")[0].message
    with pytest.raises(grammarc.LimitError, match="cannot be exported exactly"):
        runs.bind(most=1).export()


@pytest.mark.parametrize("count", [plan.MOST_JOINED, plan.MOST_JOINED + 1])
def test_a_list_is_explained_and_repaired_alike_at_any_length(count):
    terms = [f"t{letter}" for letter in "abcdefghijk"[:count]]
    constraint = grammarc.compile("param terms: list\nrequire all(.* copy(term) .* for term in terms)")
    language, text = constraint.bind(terms=terms), " ".join(terms[8:])
    assert [problem.expected for problem in language.explain(text)] == [(term,) for term in terms[:8]]
    assert (language.repair(text).cost, language.repair(text).exact) == (8, True)
    assert "over 10 items are checked beside the machine" in constraint.summary()
