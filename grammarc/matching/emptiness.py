"""Says why nothing satisfies a spec."""

from __future__ import annotations

import numpy as np

from grammarc.compiler.binding import Binding
from grammarc.errors import EmptyLanguageError
from grammarc.repair import search
from grammarc.spec import tree


def emptiness(binding: Binding) -> EmptyLanguageError:
    """The error that names the first `require` that leaves nothing, and those it conflicts with."""
    program = binding.program

    def is_empty(requires: list[tree.Require]) -> bool:
        operands = enumerate(program.operands)
        chosen = [number for number, operand in operands if any(line in requires for line in operand.requires)]
        return search.complete(binding.only(chosen), np.empty(0, np.int32)) is None

    requires = list(program.spec.requires)
    requires = next((requires[:end] for end in range(1, len(requires)) if is_empty(requires[:end])), requires)
    for line in requires[:-1]:
        if is_empty(fewer := [other for other in requires if other is not line]):
            requires = fewer
    *others, last = (f"`{line.text}`" + (f" (line {line.at.line})" if line.at else "") for line in requires)
    together = f" together with {' and '.join(others)}" if others else ""
    example = " for this example" if program.reads_input or program.spec.params else ""
    return EmptyLanguageError(f"no output satisfies {last}{together}{example}")
