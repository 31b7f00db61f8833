"""The steps of teaching, and the loss at each.

    loss = −weight · log Ψ(answer) + log(1 + Ψ(mistake) / Ψ(answer))

The first term alone leaves a mistake likelier than the answer for long, so the second lowers it until it is not.
The steps come in rounds. A round's lessons are searched for together, and a checkpoint follows it.
"""

from __future__ import annotations

import random
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.enforcing import default_batch_size
from grammarc_runtime.progress import showing_progress
from grammarc_runtime.teaching.checkpoint import Checkpoint
from grammarc_runtime.teaching.settings import Settings
from grammarc_runtime.teaching.teacher import Lesson, Teacher
from grammarc_runtime.training.loop import Updater, check_finite, fit

SEARCH_BATCHES = 4
"""A round has the inputs for this many of `enforce`'s batches, so that the invalid ones fill a batch of their own."""
_MAX_NORM = 1.0  # the usual clipping for fine-tuning

OnStep = Callable[[int, int, float], object]


class PlannedStep(NamedTuple):
    number: int  # from 0
    epoch: int
    indices: list[int]  # of its records
    round: int  # the number of its round's first step


class Course:
    """The steps that teach the records at `indices`, in an order that the seed decides."""

    def __init__(self, teacher: Teacher, indices: Sequence[int], settings: Settings, checkpoint: Checkpoint) -> None:
        self._teacher, self._checkpoint = teacher, checkpoint
        self.steps = _plan(indices, settings, SEARCH_BATCHES * default_batch_size(teacher.policy.model))
        self._lessons: dict[int, Lesson] = {}

    def take_steps(self, optimizer: torch.optim.Optimizer, done: int, on_step: OnStep | None) -> None:
        """Take the steps after the first `done`. Without `on_step`, a terminal shows the progress."""
        total = len(self.steps)

        def after_step(step: PlannedStep, loss: float) -> None:
            taken = step.number + 1
            if taken == total or self.steps[taken].round == taken:
                self._check_weights(step)
                self._checkpoint.save(taken)
            advance(note=f"loss {loss:.4f}")
            if on_step:
                on_step(taken, total, loss)

        student, updater = self._teacher.policy.model.module, Updater.for_steps(optimizer, total, _MAX_NORM, done)
        with showing_progress("teaching", total, done, wanted=False if on_step else None) as advance:
            fit(student, updater, lambda: self.steps[done:], self._loss, after_step=after_step)

    def _loss(self, step: PlannedStep) -> Tensor:
        if step.round == step.number:
            self._start_round(step)
        return self._loss_on(step)

    @torch.no_grad()
    def _check_weights(self, step: PlannedStep) -> None:
        """Only weights that still work are saved. Huge ones may give a finite loss, and yet fail to decode."""
        check_finite(self._loss_on(step), step.number + 1)
        try:
            self._teacher.policy.greedy([self._teacher.records[step.indices[0]]])
        except InputError as error:
            message = f"training diverged at step {step.number + 1}: {error}; try a lower learning rate"
            raise InputError(message) from error

    def _start_round(self, first: PlannedStep) -> None:
        end = bisect_right(self.steps, first.round, key=lambda step: step.round)
        indices = [index for step in self.steps[first.round : end] for index in step.indices]
        self._lessons = self._teacher.lessons(indices, first.epoch)
        if not self._lessons and first.number == 0:
            cause = self._teacher.left_out[indices[0]]
            raise InputError(f"none of the {len(indices):,} inputs that were tried can be taught: {cause}")

    def _loss_on(self, step: PlannedStep) -> Tensor:
        lessons = [self._lessons[index] for index in step.indices if index in self._lessons]
        wrong = [row for row, lesson in enumerate(lessons) if lesson.mistake is not None]
        policy, records = self._teacher.policy, [lesson.record for lesson in lessons]
        policy.model.module.eval()  # without dropout, so that it is the plain output that changes
        answers = policy.log_probs(records, [lesson.answer for lesson in lessons])
        mistakes = policy.log_probs(
            [records[it] for it in wrong], [lessons[it].mistake or "" for it in wrong], own=True
        )
        weights = answers.new_tensor([lesson.weight for lesson in lessons])
        return (nn.functional.softplus(mistakes - answers[wrong]).sum() - weights @ answers) / len(step.indices)


def _plan(indices: Sequence[int], settings: Settings, round_size: int) -> list[PlannedStep]:
    order, size, steps = random.Random(settings.seed), settings.batch_size, list[PlannedStep]()
    for epoch in range(settings.epochs):
        shuffled = order.sample(indices, len(indices))
        for number, first in enumerate(range(0, len(shuffled), size)):
            steps_into_round = number % max(round_size // size, 1)
            steps.append(PlannedStep(len(steps), epoch, shuffled[first : first + size], len(steps) - steps_into_round))
    return steps
