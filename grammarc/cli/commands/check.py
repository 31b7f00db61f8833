"""`grammarc check`: g and the repair of given outputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rich.text import Text

import grammarc
from grammarc import NoRepairError
from grammarc.cli.console import say
from grammarc.cli.escaping import visible
from grammarc.cli.judging import Judge, judging_command, print_json, print_verdict, problem_fields, problem_rows
from grammarc.cli.loading import Spec
from grammarc.cli.marks import marked
from grammarc.cli.records import Record

if TYPE_CHECKING:
    from grammarc import Language, Problem, Repair
    from grammarc.units import Unit


class _Checker(Judge):
    """Say what is wrong with given outputs, count the edits that they are from valid, and repair them."""

    verdicts = "valid", "invalid"
    failure = {"g": None, "repair": None}  # noqa: RUF012

    def __init__(self, constraint: Spec, as_json: bool) -> None:
        super().__init__(constraint, as_json)
        self.broken: Counter[str] = Counter()

    def judge_all(self, records: Iterable[Record]) -> None:
        super().judge_all(records)
        for line, count in self.broken.most_common():
            say(f"{count:>8,} break  {' '.join(line.split())}")

    def judge(self, record: Record) -> None:
        output = record.fields["output"]
        language = self.language(record)
        try:
            repair = language.repair(output)
        except NoRepairError:
            return self._judge_unmendable(record, language)
        broken = language.broken(output) if repair.cost else ()
        problems = language.explain(output) if repair.cost else []
        self.counts["invalid" if repair.cost else "valid"] += 1
        self.broken.update(broken)
        if repair.cost and isinstance(output, str):
            self.hint = self.hint or language.constraint.hint(output)
        if not self.as_json:
            self._show(record, repair, broken, problems, language.constraint.output_unit)
            return
        print_json(
            record,
            g=repair.cost,
            valid=repair.cost == 0,
            output=output,
            repair=repair.output,
            edits=[{key: getattr(edit, key) for key in ("kind", "position", "old", "new")} for edit in repair.edits],
            broken=broken,
            exact=repair.exact,
            lower_bound=repair.lower_bound,
            problems=problem_fields(problems),
            unit=language.constraint.output_unit,
        )

    def _judge_unmendable(self, record: Record, language: Language) -> None:
        """For an output of which no repair is known to pass the checks."""
        output = record.fields["output"]
        g, broken, problems = language.distance(output), language.broken(output), language.explain(output)
        self.counts["invalid"] += 1
        self.broken.update(broken)
        if self.as_json:
            known = {
                "g": g,
                "valid": False,
                "output": output,
                "repair": None,
                "edits": [],
                "broken": broken,
                "exact": False,
            }
            print_json(
                record, **known, lower_bound=g, problems=problem_fields(problems), unit=language.constraint.output_unit
            )
            return
        verdict = Text.assemble(("invalid", "red"), ", and no repair is known to pass the checks")
        print_verdict(record, verdict, problem_rows(problems))

    def _show(
        self, record: Record, repair: Repair[Any], broken: Iterable[str], problems: list[Problem], unit: Unit
    ) -> None:
        output = record.fields["output"]
        if not repair.cost:
            print_verdict(record, Text.assemble(("valid", "green"), ", g = 0"))
            return
        count = f"g = {repair.cost}"
        if not repair.exact:
            count = f"g is from {repair.lower_bound} to {repair.cost} (the search hit its limit; see --max work=N)"
        repaired = repair.output if isinstance(repair.output, str) else grammarc.join(repair.output, unit)
        rows = [("edits", marked(output, repair.edits, unit)), ("repair", marked(repaired, (), unit))]
        rows += [("breaks", Text(visible(" ".join(line.split())))) for line in broken]
        print_verdict(record, Text.assemble(("invalid", "red"), ", ", count), rows + problem_rows(problems))


check = judging_command(_Checker)
