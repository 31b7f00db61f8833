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
from grammarc_runtime.teaching.checkpoint import Checkpoint
from grammarc_runtime.teaching.settings import Settings
from grammarc_runtime.teaching.teacher import Lesson, Teacher
from grammarc_runtime.training.loop import check_finite

SEARCH_BATCHES = 4
"""A round has the inputs for this many of `enforce`'s batches, so that the invalid ones fill a batch of their own."""

OnStep = Callable[[int, int, float], object]


class Step(NamedTuple):
    epoch: int
    indices: list[int]
    round: int  # the number of its round's first step


class Course:
    """A training loop calls `loss`, takes a step, and calls `after_step`, until `done` is the number of `steps`."""

    def __init__(
        self,
        teacher: Teacher,
        indices: Sequence[int],
        settings: Settings,
        checkpoint: Checkpoint,
        on_step: OnStep,
    ) -> None:
        self._teacher, self._checkpoint, self._on_step = teacher, checkpoint, on_step
        self.steps = _plan(indices, settings, SEARCH_BATCHES * default_batch_size(teacher.policy.model))
        self.done = 0
        self._lessons: dict[int, Lesson] = {}
        self._last_loss = 0.0

    def loss(self) -> Tensor:
        step = self.steps[self.done]
        if step.round == self.done:
            self._start_round(step)
        loss = self._loss_on(step)
        check_finite(loss, self.done + 1)
        self._last_loss = loss.item()
        return loss

    def after_step(self) -> None:
        step = self.steps[self.done]
        self.done += 1
        if self.done == len(self.steps) or self.steps[self.done].round == self.done:
            self._check_weights(step)
            self._checkpoint.save(self.done)
        self._on_step(self.done, len(self.steps), self._last_loss)

    @torch.no_grad()
    def _check_weights(self, step: Step) -> None:
        """Only weights that still work are saved. Huge ones may give a finite loss, and yet fail to decode."""
        check_finite(self._loss_on(step), self.done)
        try:
            self._teacher.policy.greedy([self._teacher.records[step.indices[0]]])
        except InputError as error:
            raise InputError(f"training diverged at step {self.done}: {error}; try a lower learning rate") from error

    def _start_round(self, first: Step) -> None:
        end = bisect_right(self.steps, first.round, key=lambda step: step.round)
        indices = [index for step in self.steps[first.round : end] for index in step.indices]
        self._lessons = self._teacher.lessons(indices, first.epoch)
        if not self._lessons and not self.done:
            cause = self._teacher.left_out[indices[0]]
            raise InputError(f"none of the {len(indices):,} inputs that were tried can be taught: {cause}")

    def _loss_on(self, step: Step) -> Tensor:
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


def _plan(indices: Sequence[int], settings: Settings, round_size: int) -> list[Step]:
    order, size, steps = random.Random(settings.seed), settings.batch_size, list[Step]()
    for epoch in range(settings.epochs):
        shuffled = order.sample(indices, len(indices))
        for number, first in enumerate(range(0, len(shuffled), size)):
            steps_into_round = number % max(round_size // size, 1)
            steps.append(Step(epoch, shuffled[first : first + size], len(steps) - steps_into_round))
    return steps
