"""JSON as a type of output: that of a schema, of tools, and of a spec that says `%output json`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from grammarc.automata.escapes import plainly_spelled
from grammarc.compiler.arrangements import Arrangement
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.json import repairing
from grammarc.json.explaining import JsonExplainer
from grammarc.json.recovering import JsonRecoverer, is_grounded
from grammarc.json.spans import pointer, spans
from grammarc.json.values import value_of
from grammarc.output_type import MaybeQuote, OutputType
from grammarc.parsing.events import Parse
from grammarc.spec import tree
from grammarc.spec.grounded import Grounded


class JsonOutput(OutputType):
    recoverer, explainer = JsonRecoverer, JsonExplainer

    def __init__(self, forms: Forms, model: Any) -> None:
        """`model` is the Pydantic model or adapter that the schema was made from, or None."""
        super().__init__(forms)
        self._model = model
        if forms.spec.counts:
            self.strategies = repairing.STRATEGIES

    @property
    def keeps_quotes(self) -> bool:
        return is_grounded(self.forms)

    @property
    def first_arrangement(self) -> Arrangement:
        return repairing.first_arrangement(self.forms)

    def value(self, output: str) -> Any:
        return value_of(output, self._model)

    def maybe_quotes(self, scope: Scope, output: str) -> Iterable[MaybeQuote]:
        """Each string that some parse reads by an `x-grammarc`. Of an `anyOf`, every branch that fits counts."""
        if not is_grounded(self.forms):
            return
        text, readers = plainly_spelled(output), defaultdict[int, list[tree.Node]](list)
        for position, node in Parse(self.forms.bind(self.forms.first, scope), text).beginnings():
            if isinstance(node, Grounded):
                readers[position - 1] += _unless_negated(node)  # by where the string's opening quote is
        for span in (span for span in spans(text) if span.start in readers):
            path = span.path()
            field = tuple(name for name in path if isinstance(name, str))
            yield MaybeQuote(pointer(path), field, json.loads(text[span.start : span.end]), readers[span.start])


def _unless_negated(node: tree.Node) -> Iterator[tree.Node]:
    """The node, and all below it that is not under a complement."""
    yield node
    for child in () if isinstance(node, tree.Not) else tree.children(node):
        yield from _unless_negated(child)
