"""`grammarc recover`: the answers that given outputs meant."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from grammarc.cli.escaping import visible
from grammarc.cli.judging import Judge, judging_command, print_json, print_verdict, problem_fields
from grammarc.cli.marks import with_fixes
from grammarc.cli.records import Record
from grammarc.errors import RecoveryError

if TYPE_CHECKING:
    from grammarc import Language, Recovery


class _Recoverer(Judge):
    """Find the valid answer that each given output meant, without changing its data."""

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


recover = judging_command(_Recoverer)
