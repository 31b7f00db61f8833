"""The errors and warnings that grammarc raises, and the place in a spec that an error points at."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

_QUOTED_WIDTH = 100


@dataclass(frozen=True)
class Position:
    """A place in a spec's text. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str = field(default="", repr=False, compare=False)  # the whole file

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def quote(self) -> str:
        """Returns the line at this position, cut to a readable width, with a caret under the column."""
        lines = re.split(r"\r\n|\r|\n", self.text)
        line = lines[self.line - 1].replace("\t", " ") if self.line <= len(lines) else ""
        start = max(0, self.column - 1 - _QUOTED_WIDTH // 2) if len(line) > _QUOTED_WIDTH else 0
        lead = f"{self.line} | " + ("…" if start else "")
        shown = "".join(c if c.isprintable() else "·" for c in line[start : start + _QUOTED_WIDTH])
        width = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown[: self.column - 1 - start])
        more = "…" if len(line) > start + _QUOTED_WIDTH else ""
        return f"{lead}{shown}{more}\n{' ' * (len(lead) + width)}^"


class GrammarcError(Exception):
    """The base of every error that a spec, an example or a limit can cause."""


class SpecError(GrammarcError):
    """A mistake in a spec: `message` says what it is, and `at` where. Without an `at`, `line` and `column` are None."""

    def __init__(self, message: str, at: Position | None = None) -> None:
        super().__init__(message if at is None else f"{at}: {message}\n{at.quote()}")
        self.message = message
        self.at = at
        self.line = at.line if at else None
        self.column = at.column if at else None


class EmptyLanguageError(GrammarcError):
    """Nothing satisfies the spec for this example."""


class LimitError(GrammarcError):
    """A limit in `Limits` was reached."""


class InputError(GrammarcError):
    """An example, a file or an argument that cannot be used."""


class RecoveryError(GrammarcError):
    """A text holds no valid answer that can be had without changing, losing or inventing data."""

    declined = False
    """Whether the text says that there is no answer, in the words that the question offered for saying so."""
    recovery: Any = None
    """The answer's `Recovery`, with no value, if only its names or a check are at fault; otherwise None."""


class NoRepairError(GrammarcError):
    """No output was found that passes the checks. Unlike a grammar, a check does not say what would."""


class InexactWarning(UserWarning):
    """The search reached `Limits.work` before it finished, so a distance is only an upper bound."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the one of the `known` names nearest to `name`, or "" if none is near."""
    by_case = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_case, n=1)
    return f"; did you mean {by_case[close[0]]!r}?" if close else ""
