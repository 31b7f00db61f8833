"""A difference between two outputs, as HTML in which their text stays text."""

from __future__ import annotations

import difflib
import html
from collections.abc import Iterable, Sequence

from grammarc.units import join, symbols_of

_LONG_TEXT = 2000  # symbols; past this, difflib may ignore the commonest ones, since an exact comparison is quadratic
_STYLES = {"del": "background:#ffd7d5;color:#82071e", "ins": "background:#aceebb;color:#044317;text-decoration:none"}


def diff_html(before: str, after: str, unit: str) -> str:
    """Returns HTML that shows the text `before` turned into `after`, with `<del>` and `<ins>` around what differs.

    `unit` says whether to compare "chars" or "words". Raises `InputError` for any other unit."""
    old, new = symbols_of(before, unit), symbols_of(after, unit)
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=len(old) > _LONG_TEXT).get_opcodes()
    return marked_html(old, ((i, j, new[k:m]) for kind, i, j, k, m in blocks if kind != "equal"), unit)


def marked_html(symbols: Sequence[str], changes: Iterable[tuple[int, int, Sequence[str]]], unit: str) -> str:
    """Returns HTML of `symbols`, in `unit`, with `changes` marked: each is (start, end, what replaces that slice)."""
    runs: list[tuple[str, Sequence[str]]] = []
    done = 0
    for start, end, new in changes:
        runs += [("", symbols[done:start]), ("del", symbols[start:end]), ("ins", new)]
        done = end
    runs.append(("", symbols[done:]))
    texts = ((tag, html.escape(join(run, unit))) for tag, run in runs if run)
    marked = (f'<{tag} style="{_STYLES[tag]}">{text}</{tag}>' if tag else text for tag, text in texts)
    return f'<code style="white-space:pre-wrap">{join(marked, unit)}</code>'
