"""The nudging loop: step each example's own weights and decode again, until its output is valid."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.greedy import greedy
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.rules import Rule
from grammarc_runtime.nudging.step import take_step

DRAFTS = 8
"""Earlier outputs that are kept as drafts. Each guess searches them all, so they are few."""


def nudge(
    nudger: Nudger,
    examples: Sequence[Example],
    rule: Rule,
    beams: int,
    max_steps: int,
    done: Callable[[list[Example]], None],
) -> None:
    """Nudge until each output is valid, or its steps or time run out. One that ends makes room for the next.

    `done` sees examples as they end.
    """

    def unfinished(example: Example) -> bool:
        return example.steps < max_steps and example.seconds_left > 0 and not example.valid

    waiting = deque(sorted(examples, key=nudger.runner.length))
    pool: list[Example] = []
    while waiting or pool:
        while waiting and len(pool) < nudger.runner.batch_size:
            pool.append(waiting.popleft())
        going = [example for example in pool if unfinished(example) and example.output.tokens and nudger.deltas.size]
        moved = take_step(nudger, dict(zip(going, rule.objectives(going), strict=True)), rule.rate)
        nudger.each(moved, lambda batch: _decode_again(nudger, batch, beams, rule.method))
        going = list(filter(unfinished, moved))
        if ended := [example for example in pool if example not in going]:
            done(ended)
            nudger.reset(ended)
        pool = going


def _decode_again(nudger: Nudger, batch: list[Example], beams: int, method: str) -> list[Example]:
    """Move each example to the output that its weights now give."""
    runner, states = nudger.runner, [nudger.state(example) for example in batch]
    if beams == 1:
        found = list(map(tuple, greedy(runner, batch, nudger.open(batch), [state.earlier for state in states])))
    else:
        found = [search.best.tokens for search in beam_search(runner, batch, nudger.open(batch), beams)]
    for example, state, tokens in zip(batch, states, found, strict=True):
        if tokens != example.output.tokens:
            example.move_to(runner.answer(example, tokens, method))
            state.earlier = [*state.earlier, tokens][-DRAFTS:]
    return batch
