"""Assembles the page.

A user's text reaches it in two ways only: escaped, here, or as JSON that the script puts into text nodes. Behind both
stands a content security policy that allows our one script and no request."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

from grammarc.cli.page import plots
from grammarc.cli.page.figures import Figures, as_text
from grammarc.cli.records import Record
from grammarc.cli.records.tally import FATES, Tally

_RULES_SHOWN = 12
_ALL_VALID = '<p class="empty">No first output was invalid.</p>'


def page(results: Iterable[Record]) -> str:
    """`results` are whole lines of a result file, and there is at least one."""
    figures = Figures(results)
    job = figures.jobs[0] if figures.jobs else {}
    script = _asset("report.js")
    data = {"fates": FATES, "examples": figures.examples}
    return Template(_asset("report.html")).substitute(
        title=escape(f"{job.get('spec')} on {job.get('model')}" if len(figures.jobs) == 1 else "Results"),
        jobs=_jobs(figures),
        headlines=_headlines(figures),
        fates=_fates(figures.tally),
        conversion=_conversion(figures),
        spread=plots.spread(figures.first_g) if figures.first_g else _ALL_VALID,
        rules=_rules(figures),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files("grammarc.cli.page").joinpath(name).read_text(encoding="utf-8")


def _share(part: int, whole: int) -> str:
    """A percentage that says 0% or 100% only when that is exact."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(part / whole, 0.001), 0.999):.1%}"


def _jobs(figures: Figures) -> str:
    lists = []
    for job in figures.jobs[:10]:
        parts = ("data",) if len(figures.jobs) == 1 else ("spec", "model", "data")
        settings = {part: job[part] for part in parts if job.get(part)} | job.get("options", {}) | job.get("params", {})
        items = (
            f"<div><dt>{escape(name)}</dt><dd>{escape(as_text(value))}</dd></div>" for name, value in settings.items()
        )
        lists.append(f'<dl class="job">{"".join(items)}</dl>')
    return "".join(lists)


def _headlines(figures: Figures) -> str:
    tally, invalid = figures.tally, figures.first_g.total()
    first, nudged = tally.total - tally.fates["failed"] - invalid, tally.fates["nudged"]
    cards = [
        ("Valid", _share(tally.valid, tally.total), f"{tally.valid:,} of {tally.total:,} records"),
        ("Valid at first", _share(first, tally.total), f"{first:,} by plain decoding"),
        ("Converted by nudging", _share(nudged, invalid) if invalid else "–", f"{nudged:,} of {invalid:,} invalid"),
    ]
    if invalid:
        mean = sum(g * count for (g, _), count in figures.first_g.items()) / invalid
        cards.append(("Mean g at first", f"{mean:,.2f}", "of the invalid outputs"))
    if tally.with_target:
        before = _share(tally.right_at_first, tally.with_target)
        cards.append(("Exact match", _share(tally.right, tally.with_target), f"from {before} at first"))
    return "".join(f"<div><h2>{name}</h2><b>{figure}</b><span>{note}</span></div>" for name, figure, note in cards)


def _fates(tally: Tally) -> str:
    present = [(kind, label, tally.fates[kind]) for kind, label in FATES.items() if tally.fates[kind]]
    bar = "".join(f'<i class="{kind}" style="flex:{count}"></i>' for kind, _, count in present)
    legend = "".join(f'<li class="{kind}"><b>{count:,}</b> {label}</li>' for kind, label, count in present)
    return f'<div class="stack">{bar}</div><ul class="legend">{legend}</ul>'


def _conversion(figures: Figures) -> str:
    if not figures.first_g:
        return _ALL_VALID
    if not figures.longest_nudging:
        return '<p class="empty">This run did no nudging.</p>'
    return plots.conversion(figures.converted_at, figures.first_g.total(), figures.longest_nudging)


def _rules(figures: Figures) -> str:
    if not figures.broken:
        return '<p class="empty">No first output broke a <code>require</code> line.</p>'
    invalid = max(figures.first_g.total(), *figures.broken.values())
    return "".join(
        f'<button class="rule" aria-pressed="false"><code>{escape(line)}</code>'
        f'<span class="meter"><i style="width:{count / invalid:.1%}"></i></span><b>{count:,}</b></button>'
        for line, count in figures.broken.most_common(_RULES_SHOWN)
    )
