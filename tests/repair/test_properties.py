"""The engine against two oracles: enumeration of small random specs, and cubic CYK on longer outputs."""

import itertools
import os
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc.repair.guides import NO_GUIDE, Detail, approximate, exactly, joint
from grammarc.repair.running import UNBOUNDED, Mode, run
from tests.oracles import cyk
from tests.oracles.enumeration import LONGEST, UNIVERSE, cases

SCALE = int(os.environ.get("GRAMMARC_EXAMPLES", "1"))
outputs = st.lists(st.text("abc", max_size=4), min_size=3, max_size=3)


def bound(case, **limits):
    """The case's language, or None once it has been checked to be empty."""
    try:
        return grammarc.compile(case.spec, limits=grammarc.Limits(**limits)).bind(case.input)
    except grammarc.EmptyLanguageError:
        assert not case.strings
        return None


def check_repair(case, language, output, repair):
    letters = case.letters(repair.output)
    assert letters in case.strings if len(letters) <= LONGEST else language.accepts(repair.output)
    assert case.distance(output, letters) == repair.cost
    assert sum(case.costs[it.kind][it.new if it.kind == "insert" else it.old] for it in repair.edits) == repair.cost
    replayed = list(output)
    for edit in reversed(repair.edits):
        replayed[edit.position : edit.position + (edit.old is not None)] = [edit.new] if edit.new else []
    assert "".join(replayed) == letters


@settings(max_examples=300 * SCALE)
@given(cases(), outputs)
def test_count_and_ties_are_those_of_the_nearest_strings(case, texts):
    language = bound(case)
    for output in texts if language else ():
        g, nearest = case.nearest(output)
        repairs = language.repairs(case.text(output), limit=1000, prefer=lambda position: "abc")
        assert language.accepts(case.text(output)) == (output in case.strings)
        for repair in repairs[:20]:
            assert repair.exact
            assert repair.cost == language.distance(case.text(output))
            check_repair(case, language, output, repair)
        if nearest is None:
            assert repairs[0].cost >= g
        else:
            assert repairs[0].cost == g
            assert sorted(case.letters(it.output) for it in repairs) == sorted(nearest)


def test_ties_are_found_when_a_beam_settles_the_count():
    language = grammarc.compile('%output chars\nS -> T\nT -> U U U | "a"\nU -> S S | ε').bind()
    assert sorted(it.output for it in language.repairs("aab")) == ["aa", "aaa"]


def test_a_preference_may_itself_repair():
    language, other = grammarc.compile("%output chars\nS -> [a-z]{3} [0-9]").bind(), grammarc.load("json").bind()

    def busy(position):
        other.repairs('{"a": [1, 2, {"b" 3' * 5)
        return "xy7"

    assert language.repairs("ab", prefer=busy) == language.repairs("ab", prefer=lambda position: "xy7")
    assert len(language.repairs("ab", prefer=busy)) > 2


def test_ties_are_found_where_stacks_explode():
    spec = '%cost insert 2\n%cost delete 2\nS -> ε | "a" | copy(input) U\nU -> S S | "a b"\nrequire S & [ab]+'
    assert sorted(it.output for it in grammarc.compile(spec).bind().repairs("b b b")) == ["a a b", "a b a"]


@settings(max_examples=100 * SCALE)
@given(cases(), outputs, st.sampled_from([1, 30, 300]))
def test_a_small_budget_gives_a_valid_repair_between_true_bounds(case, texts, work):
    language = bound(case, work=work)
    for output in texts if language else ():
        g = bound(case).distance(case.text(output))
        repair = language.repair(case.text(output))
        check_repair(case, language, output, repair)
        assert min(g, 1) <= repair.lower_bound <= g <= repair.cost
        assert repair.exact == (repair.lower_bound == repair.cost)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert language.distance(case.text(output)) == repair.cost
        assert [it.category for it in caught] == [grammarc.InexactWarning] * (not repair.exact)


@settings(max_examples=100 * SCALE)
@given(cases())
def test_prefixes_are_those_of_valid_strings(case):
    language = bound(case)
    for start in sorted(it for it in UNIVERSE if len(it) <= 3) if language else ():
        lengths = [len(it) for it in case.strings if it.startswith(start)]
        prefix = language.prefix().extend(case.text(start))
        if prefix is None:
            assert not lengths
            continue
        whole = case.text(start) + prefix.completion()
        assert language.accepts(whole)
        assert prefix.valid == (start in case.strings)
        assert len(case.letters(whole)) == min(lengths) if lengths else len(case.letters(whole)) > LONGEST
    if language:
        assert all(map(language.accepts, language.sample(2)))


@st.composite
def plain_cases(draw):
    """A grammar in plain rules, and a deterministic automaton that the spec spells as right-linear rules."""
    bodies = st.text("STUabc", max_size=4) | st.sampled_from(["aSb", "SS", "aTc", "bUb", "Sa", "T", "aSbS"])
    rules = [(head, body) for head in "STU" for body in draw(st.lists(bodies, min_size=1, max_size=3))]
    rules += [
        (head, draw(st.text("abc", max_size=2)))
        for head in draw(st.sets(st.sampled_from("STU"), min_size=1).map(sorted))
    ]
    states = draw(st.integers(1, 4))
    targets = st.sampled_from([*range(states), *range(states), -1])
    moves = draw(st.lists(st.lists(targets, min_size=3, max_size=3), min_size=states, max_size=states))
    finals = sorted(draw(st.sets(st.integers(0, states - 1), min_size=1)))
    lines = [f"{head} -> " + " ".join(it if it.isupper() else f'"{it}"' for it in body) for head, body in rules]
    lines += [
        f'Q{q} -> "{"abc"[letter]}" Q{r}' for q, row in enumerate(moves) for letter, r in enumerate(row) if r >= 0
    ]
    lines += [f"Q{q} -> " + ("ε" if q in finals else f"Q{q}") for q in range(states)]
    return "\n".join(["%output chars", *lines, "require S & Q0"]), rules, moves, finals


def every_mode(problem, classes):
    """Both kinds of context, under no guide and under each kind of approximation."""

    def guide(approximation):
        columns = approximation.borrow()
        path, _ = columns.follow(classes, 10**6)
        return approximation.index._replace(columns=columns.rows(), path=path)

    details = [Detail(False), Detail(True), Detail(True, 3), Detail(True, 4, 2)]
    details += [Detail(True, cap=1), Detail(True, 4, outer=True, cap=1)]
    approximations = filter(None, (approximate(problem.grammar, it, 5000) for it in details))
    automaton_guide = guide(exactly(problem.automaton))
    guides = [(NO_GUIDE, NO_GUIDE), *((guide(it), automaton_guide) for it in approximations)]
    modes = [Mode(earley, *pair) for earley, pair in itertools.product((False, True), guides)]
    both = joint(problem, 5000)
    return [*modes, Mode(False, guide(both), automaton_guide)] if both else modes


@settings(max_examples=300 * SCALE)
@given(plain_cases(), st.text("abcd", max_size=12))
def test_every_kind_of_sweep_agrees_with_cyk(case, output):
    spec, rules, moves, finals = case
    g = cyk.least_errors(rules, moves, finals, "abc", output)
    if g is None:
        with pytest.raises(grammarc.EmptyLanguageError):
            grammarc.compile(spec).bind()
        return
    language = grammarc.compile(spec).bind()
    repair = language.repair(output)
    assert (repair.cost, repair.exact, len(repair.edits)) == (g, True, g)
    assert cyk.least_errors(rules, moves, finals, "abc", repair.output) == 0

    [binding] = language._grammar._bindings.values()
    problem, classes = binding.language, binding.alphabet.classify(output)
    for mode in every_mode(problem, classes):
        allowance = 10**9 if mode.earley else 10**5  # stacks may explode
        for limit in (g - 1, g, UNBOUNDED):
            outcome = run(problem, classes, mode, limit, allowance)
            if mode.earley or outcome.finished:
                assert (outcome.found, outcome.value) == (limit >= g, g)
