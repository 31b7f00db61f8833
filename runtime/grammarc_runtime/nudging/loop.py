"""The nudging loop: step each example's own weights and decode again, until its output is valid."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from grammarc_runtime.decoders.plain import decode_plainly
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
    """Nudge until each output is valid, or its steps or time run out, or it is hopeless.

    `done` sees examples as they end, and those make room for the next. Where sources are read only once, new examples
    wait until half of the room is free, as the others' sources are then read again with theirs.
    """

    def unfinished(example: Example) -> bool:
        can_move = bool(example.output.tokens and nudger.deltas.size) and example.steps < max_steps
        return can_move and not example.valid and not rule.is_hopeless(example) and example.may_go_on()

    size = nudger.budget.examples
    waiting = deque(sorted(examples, key=nudger.runner.length))
    pool: list[Example] = []
    while waiting or pool:
        if nudger.reads_again or len(pool) <= size // 2:
            pool += [waiting.popleft() for _ in range(min(len(waiting), size - len(pool)))]
        going = list(filter(unfinished, pool))
        nudger.prepare(going)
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
    found = decode_plainly(runner, batch, nudger.open(batch), beams, [state.earlier for state in states])
    for example, state, (tokens, _) in zip(batch, states, found, strict=True):
        if tokens != example.output.tokens and not example.timed_out:  # else they may have been cut short
            example.move_to(runner.answer(example, tokens, method, scores=None))
            state.earlier = [*state.earlier, tokens][-DRAFTS:]
    return batch
