"""What the compiler says of a spec that is being edited: its faults, and some strings of a rule."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from grammarc import readers
from grammarc.cases import first_example, verdicts
from grammarc.constraint import Constraint
from grammarc.errors import GrammarcError
from grammarc.limits import Limits
from grammarc.spec import tree

_DRAWN, _SHOWN = 12, 5  # samples; the shortest are shown, as they are the easiest to read


class Note(NamedTuple):
    """A fault on `line` (from 1), between two columns (from 0). With no `end`, it is about the word at `start`."""

    message: str
    line: int = 1
    start: int = 0
    end: int | None = None
    is_error: bool = True


class Analysis:
    """Of the successive texts of the file at `path`. It keeps the last one that could be read, for samples."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spec: tree.Spec | None = None

    def notes(self, text: str) -> Iterator[list[Note]]:
        """Yields all the notes so far, after each stage. The quick stages come first."""
        try:
            spec = readers.read_text(text, Limits(), self._path)
            constraint = Constraint(spec, Limits())
        except GrammarcError as error:
            yield [self._placed(str(error), text)]
            return
        self._spec = spec
        cases = [Note(it.failure, it.line, it.start, it.end) for it in verdicts(constraint) if it.failure]
        yield [*cases, *(self._placed(it, text)._replace(is_error=False) for it in constraint.quick_warnings())]
        if constraint.warnings != constraint.quick_warnings():
            yield [*cases, *(self._placed(it, text)._replace(is_error=False) for it in constraint.warnings)]

    def samples(self, rule: str) -> list[str]:
        """For the spec's first `# example:`, or else a made-up one. Raises `GrammarcError` if the rule has no
        string."""
        spec = self._spec
        if spec is None or all(it.head != rule for it in spec.rules):
            return []
        only_rule = replace(
            spec, requires=(tree.Require(tree.Ref(rule), rule),), lenient=None, data=None, is_json=False
        )
        constraint = Constraint(only_rule, Limits())
        language = constraint.bind_example(constraint.made_up_example() | first_example(spec.origin.text))
        return sorted({text.strip() or text for text in language.sample(_DRAWN)}, key=lambda it: (len(it), it))[:_SHOWN]

    def _placed(self, message: str, text: str) -> Note:
        """A message starts with its place, if it has one. One about an imported file goes to the line that imports
        it."""
        if own := re.match(rf"{re.escape(str(self._path))}:(\d+):(\d+): (.*)", message):
            return Note(own[3], int(own[1]), int(own[2]) - 1)
        source = Path(re.split(r":\d|, at |: ", message)[0]).stem
        lines = (
            number
            for number, line in enumerate(text.split("\n"), 1)
            if re.match(r"\s*% *import", line) and source in line
        )
        return Note(message, next(lines, 1))
