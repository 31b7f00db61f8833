"""A comparison as a table that reads well in a terminal and is valid Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.compare.scoring import Row

_STATUSES = ("no_answer", "conflict", "cut_off")  # "ok" and "invalid" are all the others


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def markdown(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left, and the others right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        "| " + " | ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) + " |"
        for cells in (header, rule, *body)
    )


def as_text(rows: Sequence[Row], metric: str) -> str:
    """A status, or the confidence, has a column only if some row has it."""
    statuses = [status for status in _STATUSES if any(status in row.statuses for row in rows)]
    has_confidence = any(row.confidence is not None for row in rows)
    header = ["method", "valid %", *statuses, "converted %", f"{metric}: invalid", "95% interval", "all"]
    header += ["confidence"] * has_confidence + ["steps", "seconds"]
    body = [
        [
            row.method,
            percent(row.valid),
            *(f"{row.statuses.get(status, 0):,}" for status in statuses),
            percent(row.converted),
            percent(row.accuracy_invalid),
            "-" if row.interval is None else " to ".join(map(percent, row.interval)),
            percent(row.accuracy),
            *["-" if row.confidence is None else f"{row.confidence:.2f}"] * has_confidence,
            f"{row.steps:.1f}" if row.steps else "-",
            f"{row.seconds:.1f}",
        ]
        for row in rows
    ]
    return markdown(header, body)
