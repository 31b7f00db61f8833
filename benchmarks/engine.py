"""The engine against other tools, side by side: `python -m benchmarks.engine`. Needs the `bench` extra.

Each time is the median over seeded inputs, each of which is timed once, after a warm-up on other inputs. grammarc's
time covers `bind` and `repair`.
"""

from __future__ import annotations

import json
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import json_repair

import grammarc
from benchmarks import engine_inputs as inputs
from benchmarks import engine_rivals as rivals
from benchmarks import tables

Case = tuple[Any, ...]
Row = list[str]
WARM_UP = 20
JSON = grammarc.load("json")


def timed(function: Callable[..., Any], cases: Sequence[Case], warm_up: Sequence[Case]) -> tuple[float, list[Any]]:
    """The median seconds, and the answers."""
    for case in warm_up:
        function(*case)
    seconds, answers = [], []
    for case in cases:
        start = time.perf_counter()
        answers.append(function(*case))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answers


def made(make: Callable[[random.Random], Case], count: int) -> tuple[list[Case], list[Case]]:
    rng = random.Random(1)
    return [make(rng) for _ in range(count)], [make(rng) for _ in range(WARM_UP)]


def repairer(constraint: grammarc.Constraint, *, afresh: bool = False) -> Callable[[str, Any], int]:
    """`afresh` forgets earlier examples' automata, so that `bind` builds this one's even if it has met its like."""

    def repair(text: str, output: Any) -> int:
        if afresh:
            compiled = constraint._forms._compiled[constraint._forms.first]
            compiled._kept, compiled._latest = {}, (None, None)
        fix = constraint.bind(text).repair(output)
        assert fix.exact
        return fix.cost

    return repair


def row(work: str, ours: float, rival: str, theirs: float) -> Row:
    ratio = f"{theirs / ours:,.{0 if theirs > 100 * ours else 1}f}×"
    return [work, f"{1000 * ours:.2f}", rival, f"{1000 * theirs:,.2f}", ratio]


def shift_reduce() -> Iterator[Row]:
    cases, warm_up = made(
        lambda rng: (inputs.words(rng, 25), "".join(inputs.damaged(rng, inputs.program(rng, 25), "sr!", 3))), 101
    )
    ours, answers = timed(repairer(grammarc.load("shift_reduce"), afresh=True), cases, warm_up)
    theirs, counts = timed(rivals.cyk_shift_reduce, [(25, output) for _, output in cases[:3]], [(1, "s")])
    assert counts == answers[:3]
    yield row("shift-reduce, 25 words, 3 edits", ours, "cubic CYK in NumPy", theirs)


def paper_example() -> Iterator[Row]:
    """The paper's example, cut to six words, since genlm-grammar does not finish all ten in five minutes."""
    case = "“ So it ’s a very", "ssr!sr!ssrrr!r!"
    warm_up = made(lambda rng: (inputs.words(rng, 6), inputs.program(rng, 5)), 0)[1]
    ours, answers = timed(repairer(grammarc.load("shift_reduce"), afresh=True), [case] * 21, warm_up)
    theirs, counts = timed(rivals.genlm_shift_reduce, [(6, case[1])], [])
    assert counts == answers[:1]
    yield row("shift-reduce, 6 words", ours, "genlm-grammar, with an edit transducer", theirs)


def _damaged_json(length: int, count: int) -> tuple[list[Case], list[Case]]:
    return made(
        lambda rng: ("", "".join(inputs.damaged(rng, inputs.document(rng, length), inputs.STRUCTURAL, 3))), count
    )


def _json_repair(_: str, text: str) -> str:
    return str(json_repair.repair_json(text))


def json_edits() -> Iterator[Row]:
    cases = _damaged_json(2_000, 101)
    ours, answers = timed(repairer(JSON), *cases)
    assert max(answers) <= 3
    for _, text in cases[0]:
        json.loads(JSON.bind().repair(text).output)
    yield row("JSON, 2,000 characters, 3 edits", ours, "json-repair", timed(_json_repair, *cases)[0])


def json_valid() -> Iterator[Row]:
    cases = made(lambda rng: ("", inputs.document(rng, 2_000)), 101)
    theirs = timed(lambda _, text: rivals.JSON_PARSER.parse(text), *cases)[0]
    yield row("valid JSON, 2,000 characters", timed(repairer(JSON), *cases)[0], "Lark LALR", theirs)


def json_cut() -> Iterator[Row]:
    cases = made(lambda rng: ("", inputs.document(rng, 20_000)[:14_000]), 41)
    ours, theirs = timed(repairer(JSON), *cases)[0], timed(_json_repair, *cases)[0]
    yield row("JSON, 20,000 characters cut at 70%", ours, "json-repair", theirs)


def _regular(
    work: str, spec: str, cases: Any, theirs: Any, exact: Callable[..., int], fuzzy: Callable[..., int]
) -> Iterator[Row]:
    ours, answers = timed(repairer(grammarc.load(spec)), *cases)
    by_pynini, counts = timed(exact, *theirs)
    assert counts == answers
    yield row(work, ours, "pynini", by_pynini)
    yield row(work, ours, "regex", timed(fuzzy, *theirs)[0])


def bio() -> Iterator[Row]:
    def make(rng: random.Random, count: int = 0) -> Case:
        count = count or rng.randint(15, 35)
        return inputs.words(rng, count), inputs.damaged(rng, inputs.tags(rng, count), inputs.TAGS, 3)

    # Both tools keep the automaton of each sentence length, and have met every length before.
    cases = made(make, 101)[0], [make(random.Random(count), count) for count in range(15, 36)]
    theirs = [[(len(text.split()), tags) for text, tags in part] for part in cases]
    return _regular("BIO tags, 15 to 35 words, 3 edits", "bio", cases, theirs, rivals.pynini_bio, rivals.regex_bio)


def span() -> Iterator[Row]:
    cases = made(lambda rng: inputs.passage_and_quote(rng, 700), 101)
    return _regular("a span of 700 characters, 3 edits", "span", cases, cases, rivals.pynini_span, rivals.regex_span)


def json_scaling() -> Iterator[Row]:
    sizes = [_damaged_json(length, 41) for length in (2_000, 20_000)]
    small, large = (timed(repairer(JSON), *cases)[0] for cases in sizes)
    yield row("JSON with 3 edits, 2,000 characters", small, "itself at 20,000", large)


def batch() -> Iterator[Row]:
    outputs = [text for _, text in _damaged_json(20_000, 64)[0]]
    cases = [([""] * len(outputs), outputs)]
    ours = timed(JSON.distances, cases * 3, cases)[0]
    theirs = timed(lambda _, texts: [JSON.bind().distance(it) for it in texts], cases * 3, cases)[0]
    yield row("`distances`, 64 of those at 20,000", ours, "a loop on one core", theirs)


def sizes() -> Iterator[Row]:
    """The large cases of the tests, each compiled, bound and repaired once."""
    from tests.repair.test_sizes import CASES, chars

    chars("require [a-z]+").bind().repair("0")
    for name, (spec, example, output, _) in CASES.items():
        start = time.perf_counter()
        chars(spec).bind(**example).repair(output)
        yield [name, f"{1000 * (time.perf_counter() - start):,.0f}"]


if __name__ == "__main__":
    works = shift_reduce, paper_example, json_edits, json_cut, json_valid, bio, span, json_scaling, batch
    tables.save("engine", ["Work", "grammarc, ms", "Against", "Its ms", "Ratio"], (it for w in works for it in w()))
    tables.save("engine-sizes", ["Spec and output", "ms"], sizes())
