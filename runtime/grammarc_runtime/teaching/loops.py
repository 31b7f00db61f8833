"""Takes a course's remaining steps: with the `transformers` Trainer for its models, and else with our own loop."""

from __future__ import annotations

import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from grammarc_runtime.backends.capabilities import GivesGradients
from grammarc_runtime.teaching.course import Course
from grammarc_runtime.teaching.student import is_hugging_face
from grammarc_runtime.training.batches import rate_schedule
from grammarc_runtime.training.loop import Updater, fit

_MAX_NORM = 1.0  # the Trainer's own default


def take_steps(course: Course, student: GivesGradients, optimizer: torch.optim.Optimizer) -> None:
    schedule = rate_schedule(optimizer, len(course.steps), course.done)
    remaining = range(course.done, len(course.steps))
    stays_put = student.device.type == "cpu" or torch.cuda.device_count() == 1  # the Trainer takes every GPU
    if remaining and is_hugging_face(student) and stays_put:
        with _random_state_kept(student.device), _accelerate_state_kept():
            _with_trainer(course, student, remaining, (optimizer, schedule))
    else:
        updater = Updater(optimizer, schedule, _MAX_NORM)
        fit(
            student.module,
            updater,
            lambda: remaining,
            lambda _: course.loss(),
            after_step=lambda *_: course.after_step(),
        )
    student.module.eval()


def _with_trainer(course: Course, student: GivesGradients, remaining: range, optimizers: Any) -> None:
    """The course makes the batches and the checkpoints: the Trainer's own checkpoints are pickles."""
    from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

    class CourseTrainer(Trainer):
        def compute_loss(self, *_: Any, **__: Any) -> torch.Tensor:
            return course.loss()

    class AfterStep(TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            course.after_step()

    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch,
            max_steps=len(remaining),
            per_device_train_batch_size=1,
            max_grad_norm=_MAX_NORM,
            use_cpu=student.device.type == "cpu",
            use_cache=True,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            remove_unused_columns=False,
        )
        data: Any = [{"step": step} for step in remaining]
        trainer = CourseTrainer(student.module, arguments, train_dataset=data, optimizers=optimizers)
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(AfterStep)
        trainer.train()


@contextmanager
def _random_state_kept(device: torch.device) -> Iterator[None]:
    """The Trainer seeds every generator, and they are the caller's too."""
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


@contextmanager
def _accelerate_state_kept() -> Iterator[None]:
    """A process has one set of Accelerate's settings, which the Trainer overwrites."""
    from accelerate.state import AcceleratorState, GradientState, PartialState

    states = [kind._shared_state for kind in (AcceleratorState, GradientState, PartialState)]
    saved = [dict(state) for state in states]
    try:
        yield
    finally:
        for state, before in zip(states, saved, strict=True):
            state.clear()
            state.update(before)
