"""What `check` and `recover` share: given outputs, each judged and printed."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Exit, Option

from grammarc.cli import options
from grammarc.cli.console import counted, out, say, track, warn
from grammarc.cli.escaping import json_line, visible
from grammarc.cli.failure import SOME_INVALID, cause
from grammarc.cli.loading import Spec, load_records, load_spec_or_field, one_example, reads_input
from grammarc.cli.records import Record
from grammarc.cli.records.record import input_to_show
from grammarc.errors import InputError
from grammarc.per_record import FromField, constraint_for

if TYPE_CHECKING:
    from grammarc import Language, Problem


class Judge(ABC):
    """Gives verdicts on outputs under `constraint`, and prints them as text or, with `as_json`, as JSON lines.

    A subclass names its `verdicts`, and sets `failure` to the fields of the JSON line of a record that failed."""

    verdicts: tuple[str, ...]
    failure: dict[str, Any]

    def __init__(self, constraint: Spec, as_json: bool) -> None:
        self.constraint, self.as_json = constraint, as_json
        self.counts: Counter[str] = Counter()
        self.hint: str | None = None
        self._warned: set[str] = set()

    @abstractmethod
    def judge(self, record: Record) -> None:
        """Prints and counts the verdict on the output in `record`. Raises `GrammarcError` if it cannot be judged."""

    def language(self, record: Record) -> Language:
        """Returns the language of `record`, and prints any new warning of its spec. Raises as `bind` does."""
        constraint = constraint_for(self.constraint, record.fields)
        for warning in constraint.warnings if isinstance(self.constraint, FromField) else ():
            if warning not in self._warned:
                self._warned.add(warning)
                warn(f"{record.where}: {warning}" if record.where else warning)
        return constraint.bind_example(record.fields)

    def judge_all(self, records: Iterable[Record]) -> None:
        """Judges each of `records`, going on after one that fails, and then prints a summary."""
        for record in records if out.is_terminal else track(records, "checking"):
            self._judge_or_fail(record)
        parts = [f"{self.counts[kind]:,} {kind}" for kind in (*self.verdicts, "failed") if self.counts[kind]]
        say(f"{counted(self.counts.total(), 'record')}: {', '.join(parts)}")

    def _judge_or_fail(self, record: Record) -> None:
        try:
            if record.error is not None:
                raise InputError(record.error)
            self.judge(record)
        except OSError:  # the results cannot be written
            raise
        except Exception as error:
            self.counts["failed"] += 1
            say(f"{record.where}: {cause(error)}", "failed: ", "bold red")
            if self.as_json:
                print_json(record, valid=False, **self.failure, error=cause(error))


def judging_command(judge_class: type[Judge]) -> Callable[..., None]:
    """Returns the command that applies a `judge_class` to DATA or to `--output`. The class's docstring is its help."""

    def command(
        spec: options.SpecOrField,
        data: options.OptionalData = None,
        output: Annotated[str | None, Option(metavar="TEXT", help="One output, in place of DATA.")] = None,
        input: Annotated[str | None, Option(metavar="TEXT", help="The input, for every output.")] = None,
        as_json: Annotated[bool, Option("--json", help="Print one JSON line per record.")] = False,
        param: options.Param = None,
        field: options.Field = None,
        format: options.DataFormat = None,
        encoding: options.Encoding = None,
        thinking: options.Thinking = None,
        limit: options.Limit = None,
        maxima: options.Max = None,
    ) -> None:
        if (data is None) == (output is None):
            raise InputError("give either DATA or --output TEXT")
        constraint = load_spec_or_field(spec, maxima, thinking)
        judge = judge_class(constraint, as_json)
        if data is None:
            judge.judge(Record(0, "", None, one_example(constraint, input, param) | {"output": output}))
        else:
            required = ["output", "input"] if reads_input(constraint) and input is None else ["output"]
            reading: dict[str, Any] = {"field": field, "param": param, "format": format, "encoding": encoding}
            records = load_records(data, constraint, required=required, optional=["messages"], limit=limit, **reading)
            shared = {} if input is None else {"input": input}
            judge.judge_all(dataclasses.replace(record, fields=record.fields | shared) for record in records)
        if judge.hint:
            say(judge.hint, "hint: ", "bold cyan")
        if judge.counts.keys() - {"valid", "recovered"}:
            raise Exit(SOME_INVALID)

    command.__doc__ = judge_class.__doc__
    return command


def print_json(record: Record, **line: Any) -> None:
    """Prints the fields in `line` as one JSON line, with the index and the input of `record`."""
    text = input_to_show(record.fields)
    print(json_line({"index": record.index, **line, **({"input": text} if text else {})}), flush=True)


def print_verdict(record: Record, verdict: Text, rows: Iterable[tuple[str, Text]] = ()) -> None:
    """Prints the place of `record` and its `verdict`, and under them `rows`, each a label and a text."""
    lines = [Text.assemble((f"  {label:<8}", "dim"), text) for label, text in rows]
    out.print(Text("\n").join([Text.assemble(f"{visible(record.where)}: " if record.where else "", verdict), *lines]))


def problem_rows(problems: Iterable[Problem]) -> list[tuple[str, Text]]:
    """Returns `problems` as rows for `print_verdict`."""
    return [("problem", Text(visible(str(problem)))) for problem in problems]


def problem_fields(problems: Iterable[Problem]) -> list[dict[str, Any]]:
    """Returns `problems` as dicts for `print_json`."""
    return [dataclasses.asdict(problem) for problem in problems]
