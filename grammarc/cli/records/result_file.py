"""A result file being written: nothing is overwritten by accident, and a stopped job can go on from its last line."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from grammarc.cli.files import replacing
from grammarc.cli.records.json_rows import parse
from grammarc.cli.records.record import Record
from grammarc.cli.records.results import LINE_START, check_version, damage, encode, is_result
from grammarc.errors import InputError

_FORMER_MAX_LENGTH = 256


class ResultFile:
    """The result file at `path`, open and locked. `force` discards its lines only once a new result is ready.

    Raises `InputError` if another run is writing it, or if it is not empty and neither `resume` nor `force` is set."""

    def __init__(self, path: Path, *, resume: bool, force: bool) -> None:
        self.path = path
        self._created = not path.exists()
        self._regular = self._created or path.is_file()
        self._kept = 0  # the length in bytes of the lines that are to stay
        self._trimmed = not self._regular
        with ExitStack() as opened:
            self._file = opened.enter_context(path.open("ab", buffering=0))
            if self._regular:
                opened.enter_context(_locked(path))
                if path.stat().st_size and not (resume or force):
                    raise InputError(f"{path} already exists; add --resume to finish its job, or --force to replace it")
            self._opened = opened.pop_all()

    def replay(self, job: Mapping[str, Any], records: Iterator[Record]) -> Iterator[tuple[dict[str, Any], Record]]:
        """Yields each stored line with its record, which it takes from `records`, and drops a half-written last line.

        Raises `InputError` if a line is damaged, or does not come from this `job` and these records."""
        if not self._regular:
            raise InputError(f"cannot resume {self.path}: it is not an ordinary file")
        with self.path.open("rb") as file:
            for number, raw in enumerate(file, 1):
                if not raw.endswith(b"\n") and LINE_START.startswith(raw.rstrip(b"\0")[: len(LINE_START)]):
                    break  # the line that was being written when the job stopped
                _, line, unreadable = parse(number, raw.decode(errors="replace"))
                if is_result(line):
                    check_version(line)
                if cause := unreadable or damage(line) or (not raw.endswith(b"\n") and "it has no line break"):
                    raise self._refusal(f"line {number} is not a result that grammarc wrote ({cause})")
                if difference := _difference(_job_of(line, job), job):
                    raise self._refusal(f"it was written with {difference}")
                if line["index"] != number - 1:
                    raise self._refusal(f"line {number} holds record {line['index']}, so lines were moved or removed")
                record = next(records, None)
                if record is None:
                    raise self._refusal(f"it holds more results than the {number - 1:,} asked for")
                if record.raw != line["record"]:
                    raise self._refusal(
                        f"it was written with other data: {record.where} differs from its line {number}"
                    )
                self._kept += len(raw)
                yield line, record
        self._trim()

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot resume {self.path}: {reason}; choose another -o, or start again with --force")

    def _trim(self) -> None:
        self._file.truncate(self._kept)
        self._trimmed = True

    def write(self, line: Mapping[str, Any]) -> None:
        """Appends the result `line`. If that fails, takes back any part that was written, and raises `InputError`."""
        data = encode(line)
        try:
            if not self._trimmed:
                self._trim()
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
        except BrokenPipeError:
            raise
        except OSError as error:
            with suppress(OSError):
                self._trim()
            raise InputError(f"cannot write {self.path}: {error.strerror}") from None
        self._kept += len(data)

    def replace(self, lines: Mapping[int, Mapping[str, Any]]) -> None:
        """Puts each of `lines` in place of the line with its index, all at once. Raises `InputError` if that fails."""
        path = self.path.resolve()
        self._file.close()  # Windows cannot replace a file that is open
        try:
            with replacing(path) as draft, path.open("rb") as old, draft.open("wb") as new:
                shutil.copymode(path, draft)
                new.writelines(encode(lines[index]) if index in lines else raw for index, raw in enumerate(old))
                new.flush()
                os.fsync(new.fileno())
        finally:
            self._file = self._opened.enter_context(path.open("ab", buffering=0))
        self._kept = path.stat().st_size

    def close(self) -> None:
        """Flushes the file to disk and unlocks it. A file that was created here and is still empty is removed."""
        with self._opened:
            if self._regular:
                os.fsync(self._file.fileno())
        if self._created and not self.path.stat().st_size:
            self.path.unlink()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keeps other runs from writing `path`. The lock is a file beside it, as on Windows a lock also bars readers."""
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing {path}") from None
    except OSError:
        pass  # the run goes on unlocked where the folder is read-only, or its file system has no locks
    try:
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):  # on Windows this fails, and `release` removes the file
                os.unlink(lock.lock_file)
            lock.release()


def _job_of(line: Mapping[str, Any], now: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns the job of `line`, without a `max_length` that may be only the default of release 0.1.0.

    That release, whose lines have no `status`, recorded its default even where the user had set no length."""
    job = line.get("job") or {}
    options = job.get("options", {})
    if "status" in line or options.get("max_length") != _FORMER_MAX_LENGTH or "max_length" in now.get("options", {}):
        return job
    return job | {"options": {name: value for name, value in options.items() if name != "max_length"}}


def _difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """Says how two jobs differ, or returns None. Digests decide where both have one, so files may be moved."""
    if old == new:
        return None
    for part, other in (("spec", "another spec"), ("model", "another model"), ("data", "other data")):
        digests = old.get(f"{part}_digest"), new.get(f"{part}_digest")
        named_alike = old.get(part) == new.get(part)
        if digests[0] != digests[1] if all(digests) else not (named_alike or part == "data"):
            return f"{other} ({old.get(part)}{', which has changed since' if named_alike else ''})"
    for part, flag in (("fields", "--field "), ("params", "--param "), ("limits", "--max "), ("options", "--")):
        before, now = old.get(part, {}), new.get(part, {})
        for name in {**before, **now}:
            if before.get(name) != now.get(name):
                shown = f"{flag}{name.replace('_', '-') if part == 'options' else name}"
                was, asked = (json.dumps(side[name]) if name in side else "unset" for side in (before, now))
                return f"other options ({shown} was {was} and is now {asked})"
    return None
