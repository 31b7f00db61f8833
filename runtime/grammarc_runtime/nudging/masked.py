"""Nudging under a mask, which keeps every candidate within the spec, so that the steps go to what it cannot say.

Each round searches under the example's weights, and takes one step on all the outputs that it finds. Those that are
worse are made less likely and the better ones likelier, which is the direction of minimum-risk training. Only ranks are
used, so a score needs no gradient and no particular scale. Where all are as bad, all are lowered.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from grammarc import Matcher
from grammarc_runtime.decoders.masked import decode_masked
from grammarc_runtime.decoding import Beam, Searched
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.gradient import Objective
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.rules import rate_for
from grammarc_runtime.nudging.step import take_step

CANDIDATES = 6
"""Outputs that a step ranks. Each is a row of the beam and of the backward pass."""
STEP_NATS = 3.0
"""How far a step moves the worse candidates from the better. A longer step than `nudge`'s, to bring in new ones."""

Judge = Callable[[Example, Searched], Objective | None]
"""Moves the example to what is best so far, and says what to descend next, if anything."""


def descend(
    nudger: Nudger,
    masks: Mapping[Example, Matcher],
    beam: Beam,
    judge: Judge,
    max_steps: int,
    searched: Mapping[Example, Searched],
) -> None:
    """An example that has been `searched` already starts from that."""
    runner, examples = nudger.runner, list(masks)

    def search(batch: list[Example]) -> list[Searched]:
        found = decode_masked(runner, batch, nudger.open(batch), beam, [masks[it] for it in batch], "mask")
        return [_unscored(it) if nudger.has_moved(example) else it for example, it in zip(batch, found, strict=True)]

    for first in range(0, len(examples), nudger.budget.examples):
        pool = going = examples[first : first + nudger.budget.examples]
        found = {example: searched[example] for example in pool if example in searched}
        while going := list(filter(Example.may_go_on, going)):
            unsearched = [example for example in going if example not in found]
            found |= zip(unsearched, nudger.each(unsearched, search), strict=True)
            objectives = {
                example: objective
                for example in going
                if (objective := judge(example, found.pop(example))) and example.steps < max_steps
            }
            steps = objectives if nudger.deltas.size else {}
            going = take_step(nudger, steps, lambda example, slope: rate_for(STEP_NATS, slope))
        nudger.reset(pool)


def _unscored(searched: Searched) -> Searched:
    """The search's scores are under the nudged weights, and a result's are under the original ones."""
    outputs, refused = (
        [it._replace(method="nudge", log_probability=None, pieces=()) for it in each] for each in searched[:2]
    )
    return searched._replace(outputs=outputs, refused=refused)


def by_rank(candidates: Sequence[Sequence[int]], scores: Sequence[float]) -> Objective:
    """A lower score is better."""
    ranks = [sum((mine > other) - (mine < other) for other in scores) for mine in scores]
    if not any(ranks):
        return Objective(candidates, [1 / len(candidates)] * len(candidates))
    total = sum(rank for rank in ranks if rank > 0)
    return Objective(candidates, [rank / total for rank in ranks])


def past_checks(example: Example, searched: Searched) -> Objective | None:
    """A `Judge` that ends at the first output which passes. The user's own g ranks the others, where there is one."""

    def count(output: Output) -> float:
        return example.request.known_g(output.text) or 1

    if searched.outputs:
        example.move_to(searched.outputs[0])
        return None
    refused = searched.refused[:CANDIDATES]
    if refused and not (
        example.request.language.unchecked.accepts(example.output.text)
        and count(example.output) <= min(map(count, refused))
    ):
        example.move_to(min(refused, key=count))
    return by_rank([it.tokens for it in refused], list(map(count, refused))) if refused else None
