"""A spec as an importable Python module.

The module holds the spec's sources as plain literals and hands them to `compiled_module`, so it has no logic that
could go stale. Text from a spec enters it only through `repr`. For the losses, the module imports the runtime itself.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from grammarc import readers
from grammarc.constraint import Constraint
from grammarc.errors import InputError
from grammarc.limits import Limits
from grammarc.repair.result import Repair
from grammarc.spec import library
from grammarc.spec.tree import Origin

FORMAT = 2

_TEMPLATE = '''"""A spec, compiled by `grammarc compile SPEC -o FILE`. To change it, edit the spec and compile again.

constraint                          the grammarc.Constraint
g(output, input="", **params)       the least cost of edits that make `output` valid
repair(output, input="", **params)  a nearest valid output, as a grammarc.Repair
EnergyLoss(), SemanticLoss(vocab), RiskLoss(), RepairLoss()
                                    the losses for this constraint; asking for one imports torch
"""

# fmt: off
import functools

import grammarc

FORMAT = {format}

# The spec comes first. Each import is given by its place in this list.
SOURCES = [
{sources}]

LIMITS = {limits}

_compiled = grammarc.compiled_module(FORMAT, SOURCES, LIMITS)
constraint = _compiled.constraint
g = _compiled.g
repair = _compiled.repair


{losses}'''

_LOSSES = """\
def __getattr__(name):
    if name not in ("EnergyLoss", "RepairLoss", "RiskLoss", "SemanticLoss"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from grammarc_runtime import losses

    return functools.partial(getattr(losses, name), constraint)
"""

_SOURCE = """    {{
        "name": {name!a},
        "syntax": {syntax!a},
        "imports": {imports!a},
        "lines": [
{lines}        ],
    }},
"""


def module_source(constraint: Constraint) -> str:
    """Returns the text of a module for `constraint`. It is ASCII, so no editor or locale can change its meaning."""
    program = constraint._program
    origins, sources = [program.spec.origin], []
    for origin in origins:
        origins += [imported for imported in origin.imports.values() if imported not in origins]
        imports = {target: origins.index(imported) for target, imported in origin.imports.items()}
        lines = "".join(f"            {line!a},\n" for line in origin.text.split("\n"))
        name = PurePath(origin.name).name  # the author's folders are no part of the spec
        sources.append(_SOURCE.format(name=name, syntax=origin.syntax, imports=imports, lines=lines))
    usual = dataclasses.asdict(Limits())
    limits = {name: value for name, value in dataclasses.asdict(program.limits).items() if value != usual[name]}
    return _TEMPLATE.format(format=FORMAT, sources="".join(sources), limits=limits, losses=_LOSSES)


class CompiledModule:
    """The `constraint`, `g` and `repair` that a generated module offers. They raise as `Constraint.bind` does."""

    def __init__(self, constraint: Constraint) -> None:
        self.constraint = constraint

    def g(self, /, output: str | Sequence[str], input: str = "", **params: object) -> int:
        """Returns the least cost of edits that make `output` valid for this `input` and these `params`."""
        return self.constraint.bind(input, **params).distance(output)

    def repair(self, /, output: str | Sequence[str], input: str = "", **params: object) -> Repair[Any]:
        """Returns a `Repair` with a valid output nearest to `output`, for this `input` and these `params`."""
        return self.constraint.bind(input, **params).repair(output)


def compiled_module(format: int, *data: Any) -> CompiledModule:
    """Compiles the spec in a module from `grammarc compile -o`. Such modules call this; nothing else needs to.

    `format` is the module's FORMAT, and `data` its SOURCES and LIMITS. Raises `InputError` if the format is newer than
    this release reads, or if the data is damaged."""
    if format not in (1, FORMAT):
        raise InputError(f"this module has format {format!r}, and this grammarc reads up to {FORMAT}; upgrade grammarc")

    def origin(source: Mapping[str, Any]) -> Origin:
        imports = {name: origin(sources[place]) for name, place in source["imports"].items()}
        return Origin(source["name"], source["syntax"], "\n".join(source["lines"]), imports)

    try:
        sources, changed = data
        root, limits = origin(sources[0]), Limits(**changed)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"this compiled module is damaged ({error!r:.100}); compile its spec again") from None
    if library.fingerprint(root) in library.EARLIER_JSON:  # which did not say `%output json`, though it was read so
        root = library.shipped_json()
    constraint = Constraint(readers.read_origin(root, limits), limits)
    module = CompiledModule(constraint)
    if format == 1:
        # Format 1 lacks the code for the losses, and ends with `__getattr__ = _compiled.loss`. It is given that code
        # as a module of today has it. Only our own fixed text runs here, and nothing from the module's data.
        scope: dict[str, Any] = {"__name__": constraint.name, "functools": functools, "constraint": constraint}
        exec(_LOSSES, scope)
        vars(module)["loss"] = scope["__getattr__"]
    return module
