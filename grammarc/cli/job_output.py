"""Where `run` and `extract` send their results, and what each result says about the job."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from grammarc.cli.console import counted, say
from grammarc.cli.files import replacing
from grammarc.cli.records import Record
from grammarc.cli.records.exports import export, is_export
from grammarc.cli.records.result_file import ResultFile
from grammarc.cli.records.results import LINE_START, encode, result_line
from grammarc.errors import InputError

if TYPE_CHECKING:
    from grammarc_runtime.jobs import Job

_DIGEST_LENGTH = 16  # hex digits: enough to tell two jobs apart, and short enough to repeat on every line


def is_file(data: str) -> bool:
    """Returns whether the argument `data` names a file that can be read twice, unlike a pipe."""
    return data != "-" and os.path.isfile(data) and not data.startswith("/dev/")


def describe_job(job: Job, data: str | None, **given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `job` field of each result of `job` on `data`. `given` has its `fields`, `params` and `limits`."""
    from grammarc_runtime.jobs import model_digest

    digests = {"spec": job.constraint.fingerprint, "model": None if job.server else model_digest(job.model)}
    if data is not None and is_file(data):
        with open(data, "rb") as file:
            digests["data"] = hashlib.file_digest(file, "sha256").hexdigest()
    server = job.server or {}
    options = {**job.options, "dtype": job.dtype, "model_name": server.get("model"), "dialect": server.get("dialect")}
    chosen = {name: value for name, value in options.items() if value is not None}
    return {
        "spec": job.constraint.name,
        "model": job.model,
        "data": data,
        **{f"{part}_digest": digest[:_DIGEST_LENGTH] for part, digest in digests.items() if digest},
        "options": chosen,
        **{part: values for part, values in given.items() if values},
    }


def _holds_results(path: Path) -> bool:
    """Returns whether `path` is a result file already, whatever its extension."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(LINE_START)) == LINE_START


def _check_is_not_the_data(path: Path, data: str | None) -> None:
    """Refuses to replace the data. The file behind a pipe is unknown, so piped data may replace only results."""
    if data is None or not (path.is_file() and path.stat().st_size):
        return
    try:
        source = os.fstat(sys.stdin.fileno()) if data == "-" else os.stat(data)
    except (OSError, ValueError):
        return
    if os.path.samestat(source, path.stat()):
        raise InputError(f"{path} is the data itself; choose another -o")
    if stat.S_ISFIFO(source.st_mode) and not (_holds_results(path) or _holds_results(Path(f"{path}.jsonl"))):
        raise InputError(f"{path} holds no results, and may be what is piped in; choose another -o, or remove it")


class Output:
    """Where results go: the file `path`, or standard output if that is None or "-". Use it in a `with` block.

    If `path` names a table, the result file is kept beside it, and the table is written as the block ends. Raises
    `InputError` if `path` is any of the `data`, or if it exists and neither `resume` nor `force` is set."""

    def __init__(self, path: Path | None, *data: str | None, resume: bool, force: bool) -> None:
        path = None if path == Path("-") else path
        if resume and force:
            raise InputError("--resume keeps the results and --force discards them; give only one")
        if path is None and (resume or force):
            raise InputError(f"{'--resume' if resume else '--force'} needs a result file: -o OUT.jsonl")
        self._export = path if path and is_export(path) and not (resume and _holds_results(path)) else None
        lines = path.with_name(f"{path.name}.jsonl") if path and self._export else path
        for written, source in product(filter(None, (self._export, lines)), data):
            _check_is_not_the_data(written, source)
        if self._export and self._export.exists() and not (force or (resume and lines and lines.exists())):
            raise InputError(f"{path} already exists; add --resume to finish its job, or --force to replace it")
        self.file = ResultFile(lines, resume=resume, force=force) if lines else None
        self.stream = sys.stdout
        self.resume = resume
        self.job: dict[str, Any] = {}
        self.saved = 0

    def finished(self, records: Iterator[Record]) -> Iterator[tuple[dict[str, Any], Record]]:
        """Takes from `records` those that an earlier run finished, and yields them as `ResultFile.replay` does."""
        return self.file.replay(self.job, records) if self.file and self.resume else iter(())

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keeps standard output for results: what Ray, a model or a user's function prints goes to standard error."""
        self.stream = sys.stdout
        with redirect_stdout(sys.stderr):
            yield

    def write(self, record: Record, result: Mapping[str, Any] | None) -> dict[str, Any]:
        """Writes and returns the `result_line` of `record` and its `result`. Raises `InputError` if writing fails."""
        line = result_line(record, result, self.job)
        if self.file:
            self.file.write(line)
        else:
            self.stream.write(encode(line).decode())
            self.stream.flush()
        self.saved = record.index + 1
        return line

    @contextmanager
    def amending(self) -> Iterator[Callable[[Record, Mapping[str, Any] | None], dict[str, Any]]]:
        """Yields a `write` for records that have a line already. It replaces those at the end, even on an error."""
        assert self.file is not None
        lines: dict[int, dict[str, Any]] = {}
        try:
            yield lambda record, result: lines.setdefault(record.index, result_line(record, result, self.job))
        finally:
            if lines:
                self.file.replace(lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.file:
            self.file.close()
            if failure and self.saved:
                say(f"{self.file.path} holds {counted(self.saved, 'result')}; the same command with --resume goes on")
            elif self._export and not failure:
                with replacing(self._export) as partial:
                    export(self.file.path, self._export.suffix.lower(), partial)
