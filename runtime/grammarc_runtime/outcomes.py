"""Gathers each input's result or error, so that one input's failure costs no other its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from grammarc import GrammarcError, InputError
from grammarc_runtime.options import Record, first_line
from grammarc_runtime.result import Result

Outcome = Result | GrammarcError


class _Abort(Exception):
    """Ends the whole call with its cause, where another exception would only have the inputs run again."""


class Outcomes:
    """`errors` and `on_result` are those of `enforce`."""

    def __init__(self, errors: str, on_result: Callable[[int, Outcome], object] | None) -> None:
        if errors not in ("raise", "return"):
            raise InputError(f"errors must be 'raise' or 'return', not {errors!r}")
        if on_result is not None and not callable(on_result):
            raise InputError(f"on_result must be a function of (index, result), not {on_result!r}")
        self._raises = errors == "raise"
        self._on_result = on_result
        self._reported: dict[int, Outcome] = {}
        self.count_one: Callable[[], object] = lambda: None
        """Is called for each outcome, to move a progress bar."""

    def __contains__(self, index: int) -> bool:
        return index in self._reported

    def report(self, index: int, outcome: Outcome) -> None:
        if self._raises and isinstance(outcome, GrammarcError):
            outcome.add_note(f"while enforcing inputs[{index}]")
            raise _Abort from outcome
        self._reported[index] = outcome
        self.count_one()
        try:
            if self._on_result:
                self._on_result(index, outcome)
        except Exception as error:
            raise _Abort from error

    def fail(self, index: int, error: Exception) -> None:
        """Report that the input at `index` failed with `error`, which may be an exception of any kind."""
        if isinstance(error, _Abort) or (self._raises and not isinstance(error, GrammarcError)):
            raise error
        self.report(index, _as_grammarc_error(error))

    def collect(
        self, records: Sequence[Record], group_size: int, run: Callable[[Mapping[int, Record]], None]
    ) -> list[Outcome]:
        """Every record's outcome, in order. `run` takes a group of records by index, and reports on each."""
        indices = range(len(records))
        pending: list[Sequence[int]] = [indices[first : first + group_size] for first in indices[::group_size]]
        pending.reverse()  # a stack, with the first group on top
        try:
            while pending:
                group = pending.pop()
                try:
                    run({index: records[index] for index in group})
                except Exception as error:
                    if self._raises or isinstance(error, _Abort):
                        raise
                    pending += self._to_retry(group, error)[::-1]
        except _Abort as abort:
            assert abort.__cause__ is not None
            raise abort.__cause__ from None
        return [self._reported[index] for index in indices]

    def _to_retry(self, group: Sequence[int], error: Exception) -> list[list[int]]:
        """An error in a batch does not say which input caused it. So the unfinished inputs are run again in halves."""
        left = [index for index in group if index not in self]
        if len(group) == 1 and left:
            self.report(left[0], _as_grammarc_error(error))
            return []
        return [half for half in (left[: len(left) // 2], left[len(left) // 2 :]) if half]


def _as_grammarc_error(error: Exception) -> GrammarcError:
    if isinstance(error, GrammarcError):
        return error
    return InputError(f"{type(error).__name__}: {first_line(error)}")
