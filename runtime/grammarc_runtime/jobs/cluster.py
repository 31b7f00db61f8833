"""The same job on Ray Data: a pool of actors, each with its own copy of the model.

Ray Data cannot read from an iterator in the driver, and other machines may not see the data file. So the chunks are
spooled to a temporary file, the dataset holds only their offsets, and a small actor on this machine serves them.
Ray restarts a worker that dies and gives it the same chunk again."""

from __future__ import annotations

import dataclasses
import logging
import math
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from grammarc import GrammarcError, InputError
from grammarc_runtime.jobs.job import Chunk, Emit, Job, T
from grammarc_runtime.jobs.ray_session import ray_session
from grammarc_runtime.jobs.worker import Worker

_ATTEMPTS = 4  # Ray would retry for ever a chunk that kills its worker


class Cluster:
    """Runs `job` as a `Worker` does, on the Ray cluster at `address`, or else on a private one.

    Without `workers`, there is one for each CPU of the cluster, or on CUDA for each GPU.
    """

    def __init__(self, job: Job, workers: int | None, address: str | None) -> None:
        if job.device and ":" in job.device:
            raise InputError("each worker is given its own GPU; use --device cuda, and CUDA_VISIBLE_DEVICES to choose")
        folder = Path(job.model).expanduser()
        self.job = dataclasses.replace(job, model=str(folder.resolve())) if folder.is_dir() else job
        self.workers = workers
        self.address = address

    def run(self, chunks: Iterable[Chunk[T]], emit: Emit[T]) -> None:
        """Call `emit` for every record, in order. Raises `GrammarcError` if the workers cannot start or go on."""
        with tempfile.TemporaryDirectory(prefix="grammarc-") as folder:
            spool = Path(folder, "chunks")
            with spool.open("wb") as file:
                extents = [{"start": file.tell(), "size": file.write(pickle.dumps(chunk))} for chunk in chunks]
            if not extents:
                return
            with ray_session(self.address, cpus=max(self.workers or 1, _cores())):
                import ray

                try:
                    for batch in self._dataset(spool, extents).iter_batches(batch_size=None, prefetch_batches=0):
                        for answer in map(pickle.loads, batch["answer"]):
                            if isinstance(answer, GrammarcError):
                                raise answer
                            for tag, outcome in answer:
                                emit(tag, outcome)
                except ray.exceptions.RayError as error:
                    cause = getattr(error, "cause", None) or str(error).strip().partition("\n")[0]
                    raise GrammarcError(f"the workers failed: {cause}") from error

    def _dataset(self, spool: Path, extents: list[dict[str, int]]) -> Any:
        import ray.data

        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        context.print_on_execution_start = False
        for name in ("ray", "ray.data"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        workers, needs = self._allocation(ray.cluster_resources(), len(extents))
        return ray.data.from_items(extents, override_num_blocks=len(extents)).map_batches(
            _Actor,
            fn_constructor_args=(self.job, _serve(str(spool))),
            batch_size=1,  # one chunk; with GPUs, Ray asks for a number
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
            **needs,
        )

    def _allocation(self, resources: dict[str, float], chunks: int) -> tuple[int, dict[str, Any]]:
        """How many workers to start, and what each takes. Ray would wait for ever for resources that do not exist."""
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        on_gpu = self.job.device == "cuda"
        if on_gpu and not gpus:
            raise InputError("--device cuda was asked for, but Ray sees no GPU")
        wanted = self.workers or (gpus if on_gpu else cpus)
        if not 0 < wanted <= cpus:
            raise InputError(f"{wanted} workers need a CPU each, and the Ray cluster has {cpus}")
        workers = min(wanted, chunks)
        needs: dict[str, Any] = {"num_cpus": 1 if self.address else cpus // workers}
        if on_gpu:
            sharing = math.ceil(workers / gpus)
            needs["num_gpus"] = 100 // sharing / 100  # rounded down, so that the shares fit one GPU
        return workers, needs


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(spool: str) -> Any:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    class Spool:  # defined here so that it travels by value, and its process need not import torch
        def __init__(self) -> None:
            self.attempts: Counter[int] = Counter()

        def read(self, start: int, size: int) -> bytes | None:
            self.attempts[start] += 1
            with open(spool, "rb") as file:
                file.seek(start)
                return file.read(size) if self.attempts[start] <= _ATTEMPTS else None

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    settings = {"num_cpus": 0, "scheduling_strategy": here, "max_restarts": -1, "max_task_retries": -1}
    return ray.remote(Spool).options(**settings).remote()


class _Actor:
    def __init__(self, job: Job, spool: Any) -> None:
        self.job = job
        self.spool = spool
        self.worker: Worker | None = None

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        answer: list[Any] = []
        try:
            for extent in zip(batch["start"].tolist(), batch["size"].tolist(), strict=True):
                chunk = self._fetch(*extent)
                self.worker = self.worker or Worker(self.job)  # after the fetch, so a death while loading counts too
                self.worker.run([chunk], lambda *pair: answer.append(pair))
        except GrammarcError as error:  # sent back as an answer, so that it reaches the user as it was worded
            return {"answer": [pickle.dumps(error)]}
        return {"answer": [pickle.dumps(answer)]}

    def _fetch(self, start: int, size: int) -> Chunk[Any]:
        import ray

        data = ray.get(self.spool.read.remote(start, size))
        if data is None:
            raise GrammarcError(
                f"{_ATTEMPTS} workers died on the next records; if memory is short, lower --workers or --batch-size"
            )
        chunk: Chunk[Any] = pickle.loads(data)
        return chunk
