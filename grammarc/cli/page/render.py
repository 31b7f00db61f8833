"""Assembles the page.

A user's text reaches it in two ways only: escaped by Jinja, or as JSON that the script puts into text nodes. Behind
both stands a content security policy that allows our one script and no request."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2
from jinja2.utils import htmlsafe_json_dumps

from grammarc.cli.console import counted
from grammarc.cli.escaping import html_without_controls, json_line
from grammarc.cli.page import plots
from grammarc.cli.page.figures import Figures, as_text
from grammarc.cli.records import Record
from grammarc.cli.records.results import FAILURES
from grammarc.cli.records.tally import DOUBTFUL, OUTCOMES

_RULES_SHOWN, _JOBS_SHOWN = 12, 10  # more would push the examples far down the page

_VERDICTS = {  # what each command calls the outcomes
    "check": {"first": "valid", "invalid": "invalid"},
    "recover": {"first": "valid", "invalid": "refused"},
    "extract": {"first": "read whole"}
    | {status: f"partly {OUTCOMES[status]}" for status in FAILURES}
    | {"invalid": "partly failed"},
}

_JINJA = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters |= {"as_text": as_text, "number": "{:,}".format}


def page(results: Iterable[Record]) -> str:
    """Returns the HTML of the report of `results`, which are one or more good records of `read_results`."""
    figures = Figures(results)
    job = figures.jobs[0] if figures.jobs else {}
    counts, invalid = figures.tally.outcomes, figures.first_g.total()
    command = min(figures.commands) if len(figures.commands) == 1 else "run"
    labels = OUTCOMES | _VERDICTS.get(command, {})
    general_title = "Results" if command == "run" else f"Results of {command}"
    script = _asset("report.js")
    html = _JINJA.from_string(_asset("report.html")).render(
        title=f"{job.get('spec')} on {job.get('model')}" if len(figures.jobs) == 1 else general_title,
        command=command,
        jobs=_jobs(figures),
        headlines=_findings(figures)
        if command == "extract"
        else _verdicts(figures, labels)
        if command in _VERDICTS
        else _headlines(figures),
        outcomes=[(outcome, label, counts[outcome]) for outcome, label in labels.items() if counts[outcome]],
        conversion=figures.longest_nudging and plots.conversion(figures.converted_at, invalid, figures.longest_nudging),
        histogram=invalid and plots.histogram(figures.first_g),
        rules=_rules(figures),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=htmlsafe_json_dumps({"outcomes": labels, "examples": figures.examples}, json_line, separators=(",", ":")),
    )
    return html_without_controls(html)


def _asset(name: str) -> str:
    return files("grammarc.cli.page").joinpath(name).read_text(encoding="utf-8")


def _share(part: int, whole: int) -> str:
    """A percentage that says 0% or 100% only when that is exact."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(part / whole, 0.001), 0.999):.1%}"


def _jobs(figures: Figures) -> list[dict[str, Any]]:
    """Each job's settings. The title names the spec and the model where there is only one."""
    parts = ("data",) if len(figures.jobs) == 1 else ("spec", "model", "data")
    return [
        {part: job[part] for part in parts if job.get(part)} | job.get("options", {}) | job.get("params", {})
        for job in figures.jobs[:_JOBS_SHOWN]
    ]


def _verdicts(figures: Figures, labels: dict[str, str]) -> list[tuple[str, str, str]]:
    counts = {label: figures.tally.outcomes[outcome] for outcome, label in labels.items()}
    counts["cut off"] = sum("truncated" in example for example in figures.examples)
    total = figures.tally.total
    return [(name.capitalize(), _share(n, total), f"{n:,} of {total:,} records") for name, n in counts.items() if n]


def _findings(figures: Figures) -> list[tuple[str, str, str]]:
    items, failures = (sum(len(it.get(name, ())) for it in figures.examples) for name in ("items", "failures"))
    return [
        ("Items", f"{items:,}", f"in {counted(figures.tally.total, 'document')}"),
        ("Failed stretches", f"{failures:,}", "whose items may be missing"),
    ]


def _headlines(figures: Figures) -> list[tuple[str, str, str]]:
    tally, invalid = figures.tally, figures.first_g.total()
    first, nudged = tally.total - tally.outcomes["failed"] - invalid, tally.outcomes["nudged"]
    cards = [
        ("Valid", _share(tally.valid, tally.total), f"{tally.valid:,} of {tally.total:,} records"),
        ("Valid at first", _share(first, tally.total), f"{first:,} by plain decoding"),
        ("Converted by nudging", _share(nudged, invalid) if invalid else "–", f"{nudged:,} of {invalid:,} invalid"),
    ]
    if declined := tally.outcomes["no_answer"]:
        cards.insert(1, ("No answer", _share(declined, tally.total), f"{declined:,} of {tally.total:,} records"))
    if tally.with_confidence:
        note = f"of the valid outputs have a value with confidence under {DOUBTFUL}"
        cards.append(("Doubtful", _share(tally.doubtful, tally.with_confidence), note))
    if invalid:
        mean = sum(g * count for (g, _), count in figures.first_g.items()) / invalid
        cards.append(("Mean g at first", f"{mean:,.2f}", "of the invalid outputs"))
    if tally.with_target:
        before = _share(tally.right_at_first, tally.with_target)
        cards.append(("Exact match", _share(tally.right, tally.with_target), f"from {before} at first"))
    return cards


def _rules(figures: Figures) -> list[tuple[str, int, str]]:
    """The lines broken most often, each with its count and its share of the invalid outputs."""
    invalid = max([figures.first_g.total(), *figures.broken.values()])
    return [(line, count, f"{count / invalid:.1%}") for line, count in figures.broken.most_common(_RULES_SHOWN)]
