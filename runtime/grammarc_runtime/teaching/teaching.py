"""`teach`: from its arguments to a taught model."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from grammarc import GrammarcError, InputError
from grammarc.per_record import Constraints
from grammarc_runtime import storage
from grammarc_runtime.backends.model import gradients_in_eval_mode
from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.losses.policy import check_trainable
from grammarc_runtime.options import Record, as_inputs
from grammarc_runtime.teaching.checkpoint import FILE, Checkpoint, job_digest
from grammarc_runtime.teaching.course import Course, OnStep
from grammarc_runtime.teaching.labels import labels_of, with_answer_as_target
from grammarc_runtime.teaching.settings import LORA_RATE, WHOLE_MODEL_RATE, Settings
from grammarc_runtime.teaching.student import is_hugging_face, save_student, student_of, trainable
from grammarc_runtime.teaching.teacher import Teacher

MOST_HELD_OUT = 500
"""Enough to measure a share to within about four points."""


@dataclass(frozen=True, kw_only=True)
class Taught:
    """What `teach` returns. Inputs are named by their indices."""

    model: GivesGradients
    """The taught model, as it was saved."""
    valid_before: float | None
    """The share of the held-out inputs for which plain decoding was valid, from 0 to 1. None if there are none."""
    valid_after: float | None
    held_out: tuple[int, ...]
    """The inputs that were kept back to measure validity."""
    labelled: tuple[int, ...]
    """The inputs that were taught their own `target`."""
    bad_labels: tuple[int, ...]
    """The inputs that count as unlabelled, as no `target` of theirs is a valid output that the model can write."""
    left_out: Mapping[int, str]
    """Why each of these inputs could not be taught."""
    steps: int
    resumed_at: int
    """The steps that an earlier call had taken."""


def teach(
    model: GivesGradients,
    constraint: Constraints,
    inputs: Iterable[Record],
    folder: str | os.PathLike[str],
    *,
    prompt: str | None = None,
    max_length: int = 256,
    system: str | None = None,
    template_options: Mapping[str, Any] | None = None,
    whitespace: int | None = None,
    method: str = "auto",
    epochs: int = 3,
    rate: float | None = None,
    rank: int = 16,
    batch_size: int = 16,
    hold_out: float = 0.1,
    seed: int = 0,
    on_step: OnStep | None = None,
) -> Taught:
    """Train a copy of `model`, so that its plain decoding obeys the spec, and save it in `folder`.

    Args:
        model: A model that gives gradients. A Hugging Face model gets a LoRA adapter, and any other is trained whole.
        constraint, inputs: As in `enforce`. A record that has a valid `target` is taught that.
        folder: Where the model and its checkpoint are saved. The same call again resumes from that checkpoint.
        prompt, max_length, system, template_options, whitespace, method: For `enforce`, which finds what to teach.
        epochs, batch_size: The passes over the inputs, and the inputs in each step.
        rate: Adam's highest learning rate. The default is 0.001 for an adapter, and otherwise 0.0003.
        rank: The rank of a new adapter.
        hold_out: The share of the inputs that is kept back, to measure validity before and after.
        seed: Decides which inputs are kept back, the order of the others, and an adapter's first weights.
        on_step: Called with (steps done, steps in all, loss). Without it, a terminal shows the progress.

    Returns a `Taught`. Raises `InputError` for a bad argument, if no input can be taught, if `folder` holds another
    model or job, or if training diverges.
    """
    check_trainable(model)
    rate = (LORA_RATE if is_hugging_face(model) else WHOLE_MODEL_RATE) if rate is None else rate
    settings = Settings(
        method=method, epochs=epochs, rate=rate, rank=rank, batch_size=batch_size, hold_out=hold_out, seed=seed
    )
    records = [with_answer_as_target(constraint, record) for record in as_inputs(inputs)]
    options = {"prompt": prompt, "max_length": max_length, "system": system, "template_options": template_options}
    with _own_torch_state(seed), _unless_empty(Path(folder).expanduser()) as path:
        teacher = Teacher(model, student_of(model, rank), constraint, records, method, whitespace, options)
        job = job_digest(teacher, options | asdict(settings) | {"whitespace": whitespace})
        return _teach(teacher, settings, path, job, on_step)


def _teach(teacher: Teacher, settings: Settings, folder: Path, job: str, on_step: OnStep | None) -> Taught:
    student = teacher.policy.model
    training, held_out = _split(teacher, settings)
    optimizer = torch.optim.Adam(trainable(student).values(), settings.rate)
    checkpoint = Checkpoint(storage.writable(folder), job, teacher, optimizer)
    course, resumed_at = Course(teacher, training, settings, checkpoint), checkpoint.restore()
    try:
        course.take_steps(optimizer, resumed_at, on_step)
    except (GrammarcError, KeyboardInterrupt) as error:
        if (folder / FILE).exists():
            error.add_note(f"{folder} holds the last good checkpoint, which loads as a model and can be resumed")
        raise
    if resumed_at == len(course.steps):  # the earlier call may have been stopped between its two files
        save_student(student, folder)
    return Taught(
        model=student,
        valid_before=teacher.share_valid(teacher.base, held_out),
        valid_after=teacher.share_valid(student, held_out),
        held_out=tuple(held_out),
        labelled=tuple(index for index in training if teacher.labels[index]),
        bad_labels=tuple(it for it in training if labels_of(teacher.records[it]) and not teacher.labels[it]),
        left_out=dict(sorted(teacher.left_out.items())),
        steps=len(course.steps),
        resumed_at=resumed_at,
    )


def _split(teacher: Teacher, settings: Settings) -> tuple[list[int], list[int]]:
    """The indices to train on, and those to hold out. Records that have the same prompt stay on one side."""
    if not teacher.labels:
        cause = next(iter(teacher.left_out.values()), "the list of inputs is empty")
        raise InputError(f"there is no usable record to teach from: {cause}")
    questions = teacher.questions
    distinct = list(dict.fromkeys(questions.values()))
    count = min(math.ceil(settings.hold_out * len(distinct)), MOST_HELD_OUT, len(distinct) - 1)
    held = set(random.Random(settings.seed).sample(distinct, count))
    return [it for it in questions if questions[it] not in held], [it for it in questions if questions[it] in held]


@contextmanager
def _unless_empty(folder: Path) -> Iterator[Path]:
    """A folder that did not exist is taken away again if nothing was saved in it."""
    is_new = not os.path.exists(folder)
    try:
        yield folder
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _own_torch_state(seed: int) -> Iterator[None]:
    """An adapter's first weights are drawn on the CPU, and nothing else is drawn."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), gradients_in_eval_mode():
        torch.default_generator.manual_seed(seed)
        yield
