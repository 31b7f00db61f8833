"""An output with its edits marked, [-removed-]{+written+}, in colour on a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

import grammarc
from grammarc.cli.escaping import visible
from grammarc.recovery.result import shortened

if TYPE_CHECKING:
    from grammarc import Edit, Fix
    from grammarc.spec.tree import Unit


def marked(output: str | Sequence[str], edits: Sequence[Edit], unit: Unit) -> Text:
    """Returns `output`, whose symbols are of `unit`, with a repair's `edits` marked. Adjacent edits share a mark."""
    symbols = grammarc.split(output, unit) if isinstance(output, str) else list(output)
    gap = " " if unit == "words" else ""
    pieces: list[Text] = []
    removed: list[str] = []
    written: list[str] = []

    def keep(kept: Sequence[str]) -> None:
        piece = Text()
        if removed:
            piece.append(f"[-{visible(gap.join(removed))}-]", "bold red")
        if written:
            piece.append(f"{{+{visible(gap.join(written))}+}}", "bold green")
        pieces.extend(text for text in (piece, Text(visible(gap.join(kept)))) if text)
        removed.clear()
        written.clear()

    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.position, edit.kind != "insert")):
        if edit.position > done:
            keep(symbols[done : edit.position])
        done = edit.position + (edit.old is not None)
        removed.extend([] if edit.old is None else [edit.old])
        written.extend([] if edit.new is None else [edit.new])
    keep(symbols[done:])
    return Text(gap).join(pieces) or Text("(empty)", "dim")


def with_fixes(text: str, fixes: Sequence[Fix]) -> Text:
    """Returns `text` with a recovery's `fixes` marked. Long prose around the answer is shortened."""
    shown, done = Text(), 0
    for kind, position, old, new in fixes:
        shown.append(visible(text[done:position]))
        done = position + len(old)
        shown.append(f"[-{visible(shortened(old) if kind == 'surroundings' else old)}-]" if old else "", "bold red")
        shown.append(f"{{+{visible(new)}+}}" if new else "", "bold green")
    return shown.append(visible(text[done:]))
