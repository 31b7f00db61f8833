"""Explains JSON: first its syntax, and then what the schema has against each value."""

from __future__ import annotations

from collections.abc import Iterator

from grammarc.errors import RecoveryError
from grammarc.explanation.explaining import Explainer, Faults
from grammarc.explanation.problem import Fault
from grammarc.explanation.syntax import faults
from grammarc.json.recovering import JsonRecoverer, parsed
from grammarc.json.spans import pointer, spans


class JsonExplainer(Explainer):
    recoverer: JsonRecoverer
    free_space = " \t\n\r"

    def __init__(self, recoverer: JsonRecoverer) -> None:
        super().__init__(recoverer)
        self.root = "" if recoverer.has_schema else None

    def faults(self, output: str, of_requirements: Faults) -> Iterator[Fault]:
        try:
            parsed(output, parse_constant=int)  # which refuses NaN, as JSON does
        except RecoveryError:
            syntax = next(faults(self.recoverer.grammar.prefix(), output, "chars"), None)
            yield from [syntax._replace(path=self.root)] if syntax else self._unworded(output, of_requirements)
            return
        yield from self._of_values(output) or self._unworded(output, of_requirements)

    def _of_values(self, output: str) -> list[Fault]:
        if not self.recoverer.has_schema:
            return []
        from grammarc.json.violations import exact  # these are slow to import
        from grammarc.json.wording import complaints

        places, found = spans(output), complaints(self.recoverer.schema.violations(exact(output)))
        worded = [Fault(places[0].find(path).start, what, expected, pointer(path)) for path, what, expected in found]
        repeated = (span for span in places if span.parent and span.parent.by_name[span.name] is not span)
        return worded or [Fault(span.first, "the key comes twice", path=pointer(span.path())) for span in repeated]

    def _unworded(self, output: str, of_requirements: Faults) -> Iterator[Fault]:
        """For a fault that no keyword of a schema accounts for: where reading stops."""
        if not self.recoverer.has_schema:
            yield from of_requirements(output)
            return
        fault, places = next(faults(self.subject.prefix(), output, "chars")), spans(output)
        around = [span for span in places if span.start <= fault.position <= span.end] or places[:1]
        yield fault._replace(path=pointer(around[-1].path()))
