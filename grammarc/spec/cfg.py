"""Reads a `.cfg` spec: gathers its statements, links its imports and adds the start rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import TypeVar

from grammarc.errors import SpecError, did_you_mean
from grammarc.spec import tree
from grammarc.spec.names import with_names_as_rules
from grammarc.spec.syntax.build import NOTHING, alt, reachable
from grammarc.spec.syntax.diagnosis import if_undefined
from grammarc.spec.syntax.module import Module, rewrite
from grammarc.spec.syntax.source import Source
from grammarc.spec.syntax.statements import (
    DataLine,
    IgnoreLine,
    ImportedName,
    ImportLine,
    RecoverLine,
    StartLine,
    UndefinedLine,
    UnitLine,
    read_statements,
)
from grammarc.spec.tree import Let, Node, Origin, Param, Ref, Require, Rule, Spec, Variable

_Kind = TypeVar("_Kind", bound=Node)
_RESERVED = {"input": "always exists", "output": "is reserved", "target": "is reserved"}


def read(source: Source, load: Callable[[ImportLine], Module]) -> Module:
    statements = with_names_as_rules(read_statements(source), source.name)

    def lines(kind: type[_Kind]) -> tuple[_Kind, ...]:
        return tuple(statement for statement in statements if isinstance(statement, kind))

    _check_variables([line for line in statements if isinstance(line, Let | Param)])
    spec = Spec(
        Origin(source.name, "cfg", source.text),
        lines(Rule),
        lines(Require),
        _unit(lines(UnitLine), "input"),
        _unit(lines(UnitLine), "output"),
        lines(Let),
        lines(Param),
        lines(tree.Cost),
        tuple(source.warnings),
        data=alt(*(line.tokens for line in lines(DataLine))) if lines(DataLine) else None,
        is_json=any(line.is_json for line in lines(UnitLine)),
        names_input_unit=any(line.side == "input" for line in lines(UnitLine)),
    )
    ignores = lines(IgnoreLine)
    if ignores and spec.output_unit != "chars":
        raise SpecError("%ignore needs %output chars; under words, whitespace already separates symbols", ignores[0].at)
    filler = alt(*(line.filler for line in ignores)) if ignores else None
    start = _start(spec, lines(StartLine), filler)
    doubts = _if_a_helper(spec) if start and not lines(StartLine) else ()
    spec = replace(spec, requires=(*start, *spec.requires), warnings=(*spec.warnings, *doubts))

    productions = tuple(line.rule for line in lines(RecoverLine))
    if productions and spec.output_unit != "chars":
        raise SpecError("%recover needs %output chars", productions[0].at)
    imports = [(line, load(line)) for line in _by_target(lines(ImportLine))]
    if lines(UndefinedLine):
        spec = _with_empty_rules(spec, {name.alias for line, _ in imports for name in line.names})
        imports = [(line, replace(module, spec=_with_empty_rules(module.spec, set()))) for line, module in imports]
    lenient = _lenient(spec, productions, imports)
    for line, module in imports:
        spec = _link(spec, line, module)
    return Module(replace(spec, lenient=lenient), filler)


def _with_empty_rules(spec: Spec, imported: set[str]) -> Spec:
    """With a rule that matches nothing for each name that is never defined, which is what such a name is to NLTK."""
    defined = imported | {rule.head for rule in spec.rules}
    used = (node for node in tree.walk(*spec.rules, *spec.requires) if isinstance(node, Ref))
    missing = {
        node.name: Rule(node.name, NOTHING, hidden=True, at=node.at) for node in used if node.name not in defined
    }
    if not missing:
        return spec
    warning = (
        f"{spec.origin.name}: these names are never defined, and match nothing: {shorten(', '.join(missing), 200)}"
    )
    lenient = spec.lenient and _with_empty_rules(spec.lenient, imported)
    return replace(spec, rules=(*spec.rules, *missing.values()), warnings=(*spec.warnings, warning), lenient=lenient)


def _by_target(lines: Sequence[ImportLine]) -> list[ImportLine]:
    """One line for each spec that is imported."""
    by_target: dict[str, list[ImportLine]] = {}
    for line in lines:
        by_target.setdefault(line.target, []).append(line)
    return [replace(same[0], names=tuple(name for line in same for name in line.names)) for same in by_target.values()]


def _lenient(spec: Spec, productions: tuple[Rule, ...], imports: Sequence[tuple[ImportLine, Module]]) -> Spec | None:
    """`spec` with its own error productions, and with those of the rules that it imports."""
    if not productions and not any(module.spec.lenient for _, module in imports):
        return None
    for line, module in imports:
        spec = _link(spec, line, replace(module, spec=module.spec.lenient or module.spec))
    return replace(spec, rules=(*spec.rules, *productions))


def _unit(lines: Sequence[UnitLine], side: str) -> tree.Unit:
    mine = [line for line in lines if line.side == side]
    for line in mine:
        if line.unit != mine[0].unit:
            raise SpecError(f"%{side} is already {mine[0].unit}", line.at)
    return mine[0].unit if mine else "words"


def _check_variables(lines: Sequence[Let | Param]) -> None:
    seen = set()
    for line in lines:
        if line.name in _RESERVED:
            raise SpecError(f"the name {line.name!r} {_RESERVED[line.name]}; choose another", line.at)
        if line.name in seen:
            raise SpecError(f"{line.name!r} is already defined", line.at)
        seen.add(line.name)


def _start(spec: Spec, lines: Sequence[StartLine], filler: tree.Expr | None) -> tuple[Require, ...]:
    """The requirement that goes without saying, if there is one."""
    if len({line.rule.name for line in lines}) > 1:
        raise SpecError(f"there is already a %start rule, {lines[0].rule.name}", lines[-1].at)
    if lines:
        return (Require(lines[0].rule, f"%start {lines[0].rule.name}", at=lines[0].at),)
    if not spec.rules or spec.rules[0].role:
        return ()
    first = spec.rules[0]
    roots: list[Node] = [*spec.requires, filler] if filler and spec.requires else [*spec.requires]
    if first in reachable(roots, spec.rules, spec.lets):
        return ()
    return (Require(Ref(first.head, at=first.at), f"require {first.head}", at=first.at),)


def _if_a_helper(spec: Spec) -> tuple[str, ...]:
    """A warning, if the first rule is required without saying though a `require` reads like the whole language."""
    first = spec.rules[0]
    is_leaf = not any(isinstance(node, Ref) for node in tree.walk(*(it for it in spec.rules if it.head == first.head)))
    for line in spec.requires:
        only_limits = isinstance(line.body, tree.Tally | tree.Beside | tree.Not | tree.Each)
        if not only_limits and (is_leaf or any(isinstance(node, Ref) for node in tree.walk(line))):
            advice = f"if it is only a helper, move it down or remove it; if not, add `%start {first.head}`"
            return (f"{first.at}: {first.head!r} is required too, as it is the first rule; {advice}",)
    return ()


def _root(module: Module, wanted: ImportedName, target: str) -> Require:
    spec = module.spec
    if wanted.name == "Start" and spec.origin.syntax != "cfg":
        return spec.requires[0]
    visible = {rule.head for rule in spec.rules if not rule.hidden}
    if spec.origin.syntax != "cfg":
        visible.add("Start")
    if wanted.name not in visible:
        hint = did_you_mean(wanted.name, visible) or f"; it has {', '.join(sorted(visible)[:8]) or 'none'}"
        raise SpecError(f"{target} has no rule named {wanted.name!r}{hint}", wanted.at)
    return Require(Ref(wanted.name, at=wanted.at), wanted.name)


def _link(spec: Spec, line: ImportLine, module: Module) -> Spec:
    """`spec` with the listed rules, and with all that they use under names that no spec can spell."""
    if module.spec.output_unit != spec.output_unit:
        message = f"{line.target} has %output {module.spec.output_unit}, but this spec has %output {spec.output_unit}"
        raise SpecError(message, line.at)
    if keywords := module.spec.checked_keywords:
        message = f"{line.target} needs a check for the keyword {keywords[0]!r}, and only rules can be imported"
        raise SpecError(f'{message}; to go on without it, add "x-grammarc-ignore": ["{keywords[0]}"] there', line.at)
    roots = tuple(_root(module, name, line.target) for name in line.names)
    other = replace(module, spec=replace(module.spec, requires=roots, lenient=None)).folded()
    used = reachable(other.requires, other.rules, other.lets)
    if other.input_unit != spec.input_unit and any(isinstance(node, tree.Measure) for node in used):
        message = f"{line.target} measures text in {other.input_unit}, but this spec has %input {spec.input_unit}"
        raise SpecError(message, line.at)
    _check_closed(other, used)

    names: dict[tuple[type, str], str] = {(Ref, rule.head): f"{line.target}:{rule.head}" for rule in other.rules}
    names |= {(Variable, let.name): f"{line.target}:{let.name}" for let in other.lets}
    rules = list(spec.rules)
    defined = {rule.head: rule for rule in rules}
    for name, root in zip(line.names, other.requires, strict=True):
        if name.alias in defined:
            message = f"{name.alias!r} is imported from {line.target}, so it cannot be defined again"
            raise SpecError(f"{message}; import it under another name with 'as'", defined[name.alias].at)
        defined[name.alias] = Rule(name.alias, tree.Token(rewrite(root.body, names), at=name.at), at=name.at)
        rules.append(defined[name.alias])
    rules += (
        replace(rewrite(r, names), head=names[Ref, r.head], hidden=True, label=None) for r in other.rules if r in used
    )
    lets = [replace(rewrite(let, names), name=names[Variable, let.name]) for let in other.lets if let in used]
    variables = {node.name for node in used if isinstance(node, Variable)}
    return replace(
        spec,
        origin=replace(spec.origin, imports={**spec.origin.imports, line.target: other.origin}),
        rules=tuple(rules),
        lets=(*lets, *spec.lets),
        params=_shared_params(spec, [param for param in other.params if param.name in variables], line),
        warnings=spec.warnings + other.warnings,
    )


def _check_closed(spec: Spec, used: set[Node]) -> None:
    """A name that an imported spec leaves undefined must not come to mean one of the importer's."""
    heads = {rule.head for rule in spec.rules}
    variables = {"input", *(let.name for let in spec.lets), *(param.name for param in spec.params)}
    variables |= {node.variable for node in used if isinstance(node, tree.Each)}
    for line in (*spec.rules, *spec.lets):
        for node in tree.walk(line) if line in used else ():
            kind, known = ("rule", heads) if isinstance(node, Ref) else ("variable", variables)
            if isinstance(node, Ref | Variable) and node.name not in known:
                advice = if_undefined(spec, node.name, known) if kind == "rule" else did_you_mean(node.name, known)
                raise SpecError(f"no {kind} named {node.name!r}{advice}", node.at)


def _shared_params(spec: Spec, imported: Sequence[Param], line: ImportLine) -> tuple[Param, ...]:
    """Params go by their own names, as records supply them. The importer's declaration, and its default, wins."""
    params = {param.name: param for param in spec.params}
    for param in imported:
        if params.setdefault(param.name, param).kind != param.kind or any(v.name == param.name for v in spec.lets):
            message = f"{line.target} needs {param.name!r} to be a param of kind {param.kind}"
            raise SpecError(message, line.at)
    return tuple(params.values())
