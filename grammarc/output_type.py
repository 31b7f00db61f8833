"""What depends on the type of a spec's outputs. This class is for plain text, and `json/output_type.py` extends it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from typing import Any

from grammarc.automata.passages import BOUNDARIES, places
from grammarc.compiler.arrangements import Arrangement
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.explanation.explaining import Explainer
from grammarc.recovery.quotes import quoted_texts
from grammarc.recovery.recovering import Recoverer
from grammarc.repair.strategies import Strategy, repairing
from grammarc.spec import tree


@dataclass(frozen=True)
class Citation:
    """The value at the JSON Pointer `path` is `text`, which is `passage[start:end]`. `source` names the passage:
    "input", a param, or a tool's result in a chat, such as "messages[2]"."""

    path: str
    text: str
    start: int
    end: int
    source: str = "input"


@dataclass(frozen=True)
class MaybeQuote:
    """A value of an output, with the nodes of the spec that read it. The items of one list share a `field`."""

    path: str
    field: object
    text: str
    nodes: Sequence[tree.Node]


class OutputType:
    recoverer: type[Recoverer] = Recoverer
    explainer: type[Explainer] = Explainer
    strategies: Sequence[Strategy] = repairing()

    def __init__(self, forms: Forms) -> None:
        self.forms = forms

    @property
    def keeps_quotes(self) -> bool:
        """Whether a repair must leave the number of quotes as it is."""
        return False

    @property
    def first_arrangement(self) -> Arrangement:
        """That of a repair's first search."""
        return Arrangement()

    def value(self, output: str) -> Any:
        """A valid output as a Python value. Raises `RecoveryError` if it cannot be one."""
        return output

    def citations(self, scope: Scope, output: str, everywhere: bool) -> list[Citation]:
        """A text that comes again in the same field of a list is at its next place in the passage, if there is one."""
        boundaries = cache(lambda function, source: BOUNDARIES[function](str(scope[source])))

        def all_places(text: str, function: str, source: str) -> Iterator[int]:
            return places(text, str(scope[source]), boundaries(function, source))

        unused_places = cache(lambda field, *quote: cycle(all_places(*quote)))
        found: list[Citation] = []
        for value in self.maybe_quotes(scope, output):
            for function, source in quoted_texts(value.nodes, scope):
                quote = value.text, function, source
                if starts := list(all_places(*quote) if everywhere else islice(unused_places(value.field, *quote), 1)):
                    found += (Citation(value.path, value.text, at, at + len(value.text), source) for at in starts)
                    break
        return found

    def maybe_quotes(self, scope: Scope, output: str) -> Iterable[MaybeQuote]:
        """In plain text, only the whole output is cited."""
        is_chars = self.forms.spec.output_unit == "chars"
        return [MaybeQuote("", None, output, self.forms.program.rules.nodes)] if is_chars else []
