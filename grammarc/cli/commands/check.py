"""`grammarc check`: g and the repair of given outputs."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

import grammarc
from grammarc.cli import options
from grammarc.cli.console import counted, out, say, track
from grammarc.cli.escaping import json_line, visible
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.loading import load_records, load_spec, one_example
from grammarc.cli.marks import marked
from grammarc.cli.records import Record
from grammarc.errors import GrammarcError, InputError

if TYPE_CHECKING:
    from grammarc import Constraint, Repair


def check(
    spec: options.Spec,
    data: options.OptionalData = None,
    output: Annotated[str | None, typer.Option(metavar="TEXT", help="One output to check, in place of DATA.")] = None,
    input: Annotated[str | None, typer.Option(metavar="TEXT", help="The input, for every output.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line per record.")] = False,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    limit: options.Limit = None,
    maxima: options.Max = None,
) -> None:
    """Count the edits that given outputs are from valid, and repair them."""
    if (data is None) == (output is None):
        raise InputError("give either DATA or --output TEXT")
    constraint = load_spec(spec, maxima)
    checker = _Checker(constraint, as_json)
    if data is None:
        checker.judge(Record(0, "", None, one_example(constraint, input, param) | {"output": output}))
    else:
        required = ["output", "input"] if constraint.reads_input and input is None else ["output"]
        records = load_records(
            data, constraint, required=required, field=field, param=param, format=format, limit=limit
        )
        if input is not None:
            records = (dataclasses.replace(record, fields=record.fields | {"input": input}) for record in records)
        checker.judge_all(records)
    if checker.hint:
        say(checker.hint, "hint: ", "bold cyan")
    if checker.counts["invalid"] or checker.counts["failed"]:
        raise typer.Exit(SOME_INVALID)


class _Checker:
    def __init__(self, constraint: Constraint, as_json: bool) -> None:
        self.constraint = constraint
        self.as_json = as_json
        self.counts: Counter[str] = Counter()
        self.broken: Counter[str] = Counter()
        self.hint: str | None = None

    def judge_all(self, records: Iterable[Record]) -> None:
        for record in records if out.is_terminal else track(records, "checking"):
            try:
                if record.error is not None:
                    raise InputError(record.error)
                self.judge(record)
            except GrammarcError as error:
                self.counts["failed"] += 1
                say(f"{record.where}: {error}", "failed: ", "bold red")
                if self.as_json:
                    _print_json(index=record.index, g=None, valid=False, repair=None, error=str(error))
        parts = [f"{self.counts[kind]:,} {kind}" for kind in ("valid", "invalid", "failed") if self.counts[kind]]
        say(f"{counted(self.counts.total(), 'record')}: {', '.join(parts)}")
        for line, count in self.broken.most_common():
            say(f"{count:>8,} break  {' '.join(line.split())}")

    def judge(self, record: Record) -> None:
        output = record.fields["output"]
        language = self.constraint.bind_example(record.fields)
        repair = language.repair(output)
        broken = language.broken(output) if repair.cost else ()
        self.counts["invalid" if repair.cost else "valid"] += 1
        self.broken.update(broken)
        if repair.cost and isinstance(output, str):
            self.hint = self.hint or self.constraint.hint(output)
        if not self.as_json:
            self._show(record.where, output, repair, broken)
            return
        _print_json(
            index=record.index,
            g=repair.cost,
            valid=repair.cost == 0,
            output=output,
            repair=repair.output,
            edits=[{key: getattr(edit, key) for key in ("kind", "position", "old", "new")} for edit in repair.edits],
            broken=broken,
            exact=repair.exact,
            lower_bound=repair.lower_bound,
        )

    def _show(self, where: str, output: str | list[str], repair: Repair[Any], broken: Iterable[str]) -> None:
        unit = self.constraint.output_unit
        prefix = f"{visible(where)}: " if where else ""
        if not repair.cost:
            out.print(Text.assemble(prefix, ("valid", "green"), ", g = 0"))
            return
        count = f"g = {repair.cost}"
        if not repair.exact:
            count = f"g is from {repair.lower_bound} to {repair.cost} (the search hit its limit; see --max work=N)"
        repaired = repair.output if isinstance(repair.output, str) else grammarc.join(repair.output, unit)
        rows = [("edits", marked(output, repair.edits, unit)), ("repair", marked(repaired, (), unit))]
        rows += [("breaks", Text(visible(" ".join(line.split())))) for line in broken]
        lines = [Text.assemble((f"  {label:<8}", "dim"), text) for label, text in rows]
        out.print(Text("\n").join([Text.assemble(prefix, ("invalid", "red"), ", ", count), *lines]))


def _print_json(**line: Any) -> None:
    print(json_line(line), flush=True)
