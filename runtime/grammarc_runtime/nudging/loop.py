"""The nudging loop: step each example's own weights and decode again, until its output is valid."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence

from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.greedy import greedy
from grammarc_runtime.decoders.runner import Runner, source_length
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.gradient import Objective, gradients
from grammarc_runtime.nudging.rules import Rule

Rate = Callable[[Example, float, float], float]


def decode(runner: Runner, examples: Sequence[Example], beams: int, method: str) -> None:
    """Move each example to the output that its weights now give."""

    def work(batch: list[Example]) -> list[None]:
        if beams == 1:
            found: Sequence[Sequence[int]] = greedy(runner, batch, redo=method != "none")
        else:
            found = [search.finished[0].tokens for search in beam_search(runner, batch, beams)]
        for example, tokens in zip(batch, found, strict=True):
            if not example.trace or tuple(tokens) != example.output.tokens:
                example.move_to(runner.output(tokens, method))
        return [None] * len(batch)

    runner.each(examples, work)


def descend(runner: Runner, objectives: dict[Example, Objective], rate: Rate) -> list[Example]:
    """Take one step for each example. Returns those that moved; the others have no usable gradient."""

    def work(batch: list[Example]) -> list[bool]:
        values, gradient = gradients(runner, batch, [objectives[example] for example in batch])
        moved = []
        for example, value, norm, row in zip(
            batch, values.tolist(), gradient.norm(dim=1).tolist(), gradient, strict=True
        ):
            moved.append(0 < norm < math.inf)
            if moved[-1]:
                change = row * -rate(example, value, norm)
                example.delta = change if example.delta is None else change.add_(example.delta)
                example.steps += 1
        return moved

    def tokens(example: Example) -> int:
        outputs = objectives[example].outputs
        return source_length(example) + len(outputs) * max(1, *map(len, outputs))

    stuck = set()
    for count in sorted({len(objective.outputs) for objective in objectives.values()}):
        alike = [example for example, objective in objectives.items() if len(objective.outputs) == count]
        moved = runner.each(alike, work, kept_tokens=tokens)
        stuck |= {example for example, did in zip(alike, moved, strict=True) if not did}
    return [example for example in objectives if example not in stuck]


def nudge(
    runner: Runner,
    examples: Sequence[Example],
    rule: Rule,
    beams: int,
    max_steps: int,
    done: Callable[[list[Example]], None] | None = None,
) -> None:
    """Nudge until each output is valid, or its steps or time run out. One that ends makes room for the next.

    `done` sees examples as they end, while they still have their deltas.
    """

    def unfinished(example: Example) -> bool:
        return example.steps < max_steps and example.seconds > 0 and example.g(example.output.text) > 0

    waiting = deque(sorted(examples, key=source_length))
    pool: list[Example] = []
    while waiting or pool:
        pool += [waiting.popleft() for _ in range(min(len(waiting), runner.batch_size - len(pool)))]
        going = [example for example in pool if unfinished(example) and example.output.tokens and runner.deltas.size]
        going = descend(runner, dict(zip(going, rule.objectives(runner, going), strict=True)), rule.rate)
        decode(runner, going, beams, rule.method)
        going = list(filter(unfinished, going))
        ended = [example for example in pool if example not in going]
        if done and ended:
            done(ended)
        for example in ended:
            example.delta = None
        pool = going
