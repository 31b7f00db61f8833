"""Reads Lark grammars, with the meaning that Lark's Earley parser gives them under `lexer="dynamic_complete"`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from lark import Token

from grammarc.errors import Position, SpecError, did_you_mean
from grammarc.readers.lark.definitions import Definition, Definitions, ParsedBody
from grammarc.readers.lark.filler import Filler
from grammarc.readers.lark.terminals import Terminals
from grammarc.spec.syntax.build import alt, quantified, repeat, seq
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Expr, Origin, Ref, Require, Rule, Spec

_Argument = tuple[str, Expr | None]  # as written, and its language; None for a template handed to a template
_Arguments = Mapping[str, _Argument]
_NODE_SIZE = 20  # what each node of an expanded template counts for in `spec_size`


def read(source: Source, fetch: Callable[[str], Origin]) -> Module:
    """`fetch` finds a grammar that this one imports by a relative path."""
    definitions = Definitions(source, fetch)
    rules, require = _LarkRules(source, definitions).convert()
    check_nesting(rules, source.limits, source.name)
    origin = Origin(source.name, "lark", source.text, definitions.imports)
    return Module(Spec(origin, rules, (require,), output_unit="chars", warnings=tuple(dict.fromkeys(source.warnings))))


class _LarkRules:
    """Converts the main file's rules, and whatever they turn out to use: imported rules, and templates' instances."""

    def __init__(self, source: Source, definitions: Definitions) -> None:
        self.source = source
        self.definitions = definitions
        self.terminals = Terminals(definitions, source)
        self.filler = Filler([self.terminals.unnamed(body) for body in definitions.ignored], self.terminals)
        self.heads: set[str] = set()
        self.pending: list[tuple[str, Definition, _Arguments]] = []
        self.size = 0

    def convert(self) -> tuple[tuple[Rule, ...], Require]:
        known = self.definitions.by_name
        if "start" not in known:
            message = f"a Lark grammar starts from a rule named 'start', and has none{did_you_mean('start', known)}"
            raise SpecError(message, self.source.at_offset(0))
        start = self.named("start", [], known["start"].at)
        for name, definition in known.items():
            if name.isidentifier() and not definition.is_terminal and not definition.params:
                self.named(name, [], definition.at)
        rules = [  # `pending` grows meanwhile
            Rule(head, self.expr(body.tree, body.source, given), not head.isidentifier(), at=definition.at)
            for head, definition, given in self.pending
            for body in definition.bodies
        ]
        require = Require(seq(start, self.filler.at_end()), "require start", at=start.at)
        return (*rules, *self.terminals.rules), require

    def named(self, name: str, arguments: list[_Argument], at: Position) -> Expr:
        definition = self.definitions.find(name, at)
        if len(arguments) != len(definition.params):
            raise SpecError(f"the number of arguments to {name} must be {len(definition.params)}", at)
        if definition.is_terminal:
            return self.filler.before(self.terminals.named(name))
        head = f"{name}{{{', '.join(text for text, _ in arguments)}}}" if arguments else name
        if head not in self.heads:
            self.heads.add(head)
            self.pending.append((head, definition, dict(zip(definition.params, arguments, strict=True))))
            if arguments:
                nodes = sum(1 for body in definition.bodies for _ in body.tree.iter_subtrees())
                self.size += len(head) + _NODE_SIZE * nodes
                self.source.limits.check("spec_size", self.size, f"the expansion of the template {name}")
        return Ref(head, at=at)

    def expr(self, node: Any, source: Source, given: _Arguments) -> Expr:
        if node.data == "value":
            name, language = self.value(node.children[0], source, given)
            return language or self.named(name, [], source.at(node.children[0]))
        if node.data in ("expansions", "expansion"):
            items = (self.expr(item, source, given) for item in node.children)
            return alt(*items) if node.data == "expansions" else seq(*items)
        body = self.expr(node.children[0], source, given)
        if node.data == "maybe":
            return quantified(body, "?", body.at)
        operator, *counts = node.children[1:]
        if not counts:
            return quantified(body, operator, body.at)
        low, high = source.integer(counts[0]), source.integer(counts[-1])
        if low > high:
            raise SpecError(f"bad range of counts, {low}..{high}", source.at(operator))
        return repeat(body, low, high)

    def value(self, node: Any, source: Source, given: _Arguments) -> _Argument:
        if isinstance(node, Token):
            if node in given:
                return given[node]
            is_template = self.definitions.find(node.value, source.at(node)).params
            return node.value, None if is_template else self.named(node.value, [], source.at(node))
        if node.data != "template":
            return "..".join(node.children), self.filler.before(self.terminals.unnamed(ParsedBody(node, source)))
        name, *values = node.children
        arguments = [self.value(value.children[0], source, given) for value in values]
        instance = self.named(given[name][0] if name in given else name.value, arguments, source.at(name))
        assert isinstance(instance, Ref)
        return instance.name, instance
