"""What a stopped run goes on from: `teaching.safetensors`, beside the model in its folder.

Its tensors are `weight/NAME` and Adam's `exp_avg/NAME`, `exp_avg_sq/NAME` and `step/NAME`, for each trained weight, and
optionally `searched`: the bytes of the teacher's state, as JSON. Its metadata are `format`, the steps `done`, and
`job`: a digest of all that decides the result. It cannot run code.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from grammarc import InputError
from grammarc_runtime import storage
from grammarc_runtime.options import Record, first_line
from grammarc_runtime.seeds import record_as_text
from grammarc_runtime.teaching.student import save_student, trainable
from grammarc_runtime.teaching.teacher import Teacher

FORMAT = 1
FILE = "teaching.safetensors"

_MODEL_FILES = (
    "config.json",
    "adapter_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    storage.MANIFEST,
    storage.WEIGHTS,
)
_SAMPLED = 256  # numbers of each weight: enough to tell two models apart, without reading gigabytes


class Checkpoint:
    def __init__(self, folder: Path, job: str, teacher: Teacher, optimizer: torch.optim.Optimizer) -> None:
        self._folder, self._job, self._teacher, self._optimizer = folder, job, teacher, optimizer
        self._student = teacher.policy.model

    def restore(self) -> int:
        """Gives teacher, student and optimiser their saved state, if there is one. Returns the steps done."""
        path = self._folder / FILE
        if not path.exists():
            self._check_free()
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
        searched = bytearray(json.dumps(self._teacher.state()).encode())
        tensors["searched"] = torch.frombuffer(searched, dtype=torch.uint8)
        metadata = {"format": str(FORMAT), "done": str(done), "job": self._job}
        with storage.replacing(self._folder) as scratch:
            (scratch / FILE).write_bytes(storage.as_bytes(tensors, metadata))
        save_student(self._student, self._folder)

    def _check_free(self) -> None:
        for name in _MODEL_FILES:
            if (self._folder / name).exists():
                raise InputError(f"{self._folder} holds a model already, or its {name}; choose another folder")
        base_name = getattr(self._teacher.base.module, "name_or_path", None)
        if base_name and Path(base_name).resolve() == self._folder.resolve():
            raise InputError(f"a folder named {base_name} would hide the base model of that name; choose another")

    def _steps_done(self, metadata: dict[str, str]) -> int:
        if int(metadata["format"]) > FORMAT:
            found = f"{self._folder / FILE} has format {metadata['format']}"
            raise InputError(f"{found}, and this grammarc reads up to {FORMAT}; upgrade grammarc")
        if metadata["job"] != self._job:
            found = f"{self._folder} was taught with another model, spec, data or options"
            raise InputError(f"{found}; choose another folder, with this one as the model to teach it further")
        return int(metadata["done"])

    @torch.no_grad()
    def _load(self, tensors: dict[str, torch.Tensor]) -> None:
        if "searched" in tensors:
            self._teacher.restore(json.loads(tensors["searched"].numpy().tobytes()))
        adam = {}
        for number, (name, weight) in enumerate(trainable(self._student).items()):
            weight.copy_(tensors[f"weight/{name}"])
            if f"step/{name}" in tensors:  # a weight that has had no gradient has no state
                adam[number] = {part: tensors[f"{part}/{name}"] for part in ("exp_avg", "exp_avg_sq", "step")}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": adam})


def job_digest(teacher: Teacher, options: Mapping[str, object]) -> str:
    digest = hashlib.sha256()
    for fingerprint in dict.fromkeys(teacher.fingerprints):
        digest.update(ascii(fingerprint).encode())
    for record in [options, *teacher.records]:
        digest.update(record_as_text(record).encode() + _media_bytes(record))
    for weight in teacher.base.module.parameters():
        digest.update(repr(weight.detach().flatten()[:_SAMPLED].tolist()).encode())
    return digest.hexdigest()


def _media_bytes(record: Record) -> bytes:
    """A sound or an image that is given in memory."""
    values = record.values() if isinstance(record, Mapping) else ()
    arrays = (it.detach().cpu().float() if isinstance(it, torch.Tensor) else it for it in values)
    return b"".join(np.asarray(it).tobytes() for it in arrays if hasattr(it, "tobytes") or hasattr(it, "numpy"))
