"""`grammarc recover`: the answers that given outputs meant."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer
from rich.text import Text

from grammarc.cli import options
from grammarc.cli.escaping import visible
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.judging import Judge, check_source, print_json, print_verdict, problem_fields
from grammarc.cli.loading import load_spec_or_field
from grammarc.cli.marks import with_fixes
from grammarc.cli.records import Record
from grammarc.errors import RecoveryError

if TYPE_CHECKING:
    from grammarc import Language, Recovery


def recover(
    spec: options.SpecOrField,
    data: options.OptionalData = None,
    output: options.OneOutput = None,
    input: options.SharedInput = None,
    as_json: options.AsJson = False,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    thinking: options.Thinking = None,
    limit: options.Limit = None,
    maxima: options.Max = None,
) -> None:
    """Find the valid answer that each given output meant, without changing its data."""
    check_source(data, output)
    recoverer = _Recoverer(load_spec_or_field(spec, maxima, thinking), as_json)
    if data is None:
        recoverer.judge_one(output, input, param)
    else:
        recoverer.judge_file(data, input, field=field, param=param, format=format, encoding=encoding, limit=limit)
    if recoverer.counts["refused"] or recoverer.counts["failed"]:
        raise typer.Exit(SOME_INVALID)


class _Recoverer(Judge):
    verdicts = "valid", "recovered", "refused"
    failure = {"recovered": None}  # noqa: RUF012

    def judge(self, record: Record) -> None:
        language = self.language(record)
        try:
            found = language.recover(record.fields["output"])
        except RecoveryError as error:
            self._refuse(record, language, str(error))
        else:
            self._accept(record, found)

    def _accept(self, record: Record, found: Recovery) -> None:
        verdict = "recovered" if found.fixes else "valid"
        self.counts[verdict] += 1
        if self.as_json:
            fixes = [fix._asdict() for fix in found.fixes]
            fields = {"output": found.original, "recovered": found.output, "fixes": fixes, "truncated": found.truncated}
            print_json(record, valid=True, **fields)
            return
        rows = [("fixes", with_fixes(found.original, found.fixes)), ("answer", Text(visible(found.output)))]
        note = ", but cut off: its last value may be incomplete" if found.truncated else ""
        print_verdict(record, Text.assemble((verdict, "green"), note), rows if found.fixes else ())

    def _refuse(self, record: Record, language: Language, reason: str) -> None:
        self.counts["refused"] += 1
        output = record.fields["output"]
        if self.as_json:
            problems = problem_fields(language.explain(output))
            print_json(record, valid=False, output=output, recovered=None, refusal=reason, problems=problems)
        else:
            print_verdict(record, Text("refused", "red"), [("why", Text(visible(it))) for it in reason.split("\n")])
