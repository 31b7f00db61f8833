"""What a stopped run goes on from: `teaching.safetensors`, beside the model in its folder.

Its tensors are `weight/NAME` and Adam's `exp_avg/NAME`, `exp_avg_sq/NAME` and `step/NAME`, for each trained weight. Its
metadata are `format`, the steps `done`, and `job`: a digest of all that decides the result. It cannot run code.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import nn

from grammarc import InputError
from grammarc.per_record import Constraints, name_of
from grammarc_runtime import storage
from grammarc_runtime.backends.capabilities import GivesGradients
from grammarc_runtime.options import Record, first_line
from grammarc_runtime.seeds import record_as_text
from grammarc_runtime.teaching.student import save, trainable

FORMAT = 1
FILE = "teaching.safetensors"

_MODEL_FILES = ("config.json", "adapter_config.json", storage.MANIFEST, storage.WEIGHTS)
_SAMPLED = 256  # numbers of each weight: enough to tell two models apart, without reading gigabytes


class Checkpoint:
    def __init__(self, folder: Path, job: str, student: GivesGradients, optimizer: torch.optim.Optimizer) -> None:
        self._folder, self._job, self._student, self._optimizer = folder, job, student, optimizer

    def restore(self) -> int:
        """Gives the student and the optimiser their saved state, if there is one. Returns the steps done."""
        path = self._folder / FILE
        if not path.exists():
            if any((self._folder / name).exists() for name in _MODEL_FILES):
                raise InputError(
                    f"{self._folder} holds a model already, and teach replaces none; choose another folder"
                )
            return 0
        try:
            with safe_open(path, "pt") as file:
                done = self._steps_done(file.metadata() or {})
            self._load(load_file(path))
        except (OSError, SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)}); delete its folder to start again") from error
        return done

    def save(self, done: int) -> None:
        """The checkpoint comes first, as it marks the folder as this job's."""
        tensors = {
            f"{part}/{name}": tensor
            for name, weight in trainable(self._student).items()
            for part, tensor in {"weight": weight, **self._optimizer.state[weight]}.items()
        }
        metadata = {"format": str(FORMAT), "done": str(done), "job": self._job}
        with storage.replacing(self._folder) as scratch:
            (scratch / FILE).write_bytes(storage.as_bytes(tensors, metadata))
        save(self._student, self._folder)

    def _steps_done(self, metadata: dict[str, str]) -> int:
        if int(metadata["format"]) > FORMAT:
            found = f"{self._folder / FILE} has format {metadata['format']}"
            raise InputError(f"{found}, and this grammarc reads up to {FORMAT}; upgrade grammarc")
        if metadata["job"] != self._job:
            found = f"{self._folder} was taught with another model, spec, data or options"
            raise InputError(f"{found}; choose another folder, or delete it")
        return int(metadata["done"])

    @torch.no_grad()
    def _load(self, tensors: dict[str, torch.Tensor]) -> None:
        adam = {}
        for number, (name, weight) in enumerate(trainable(self._student).items()):
            weight.copy_(tensors[f"weight/{name}"])
            if f"step/{name}" in tensors:  # a weight that has had no gradient has no state
                adam[number] = {part: tensors[f"{part}/{name}"] for part in ("exp_avg", "exp_avg_sq", "step")}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": adam})


def job_digest(base: nn.Module, constraint: Constraints, records: Sequence[Record], options: Record) -> str:
    """A function that gives each record its constraint is known by its name alone."""
    digest = hashlib.sha256(ascii(getattr(constraint, "fingerprint", None) or name_of(constraint)).encode())
    for record in [options, *records]:
        digest.update(record_as_text(record).encode())
    for weight in base.parameters():
        digest.update(repr(weight.detach().flatten()[:_SAMPLED].tolist()).encode())
    return digest.hexdigest()
