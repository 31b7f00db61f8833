"""A valid output as a `lark.Tree`, built from the events of its parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from lark import Token, Tree

from grammarc.compiler.forms import Forms
from grammarc.compiler.program import Program
from grammarc.compiler.rules import regular_operands
from grammarc.compiler.values import Scope
from grammarc.parsing.events import Event, Parse
from grammarc.spec import tree
from grammarc.spec.syntax.build import ANYTHING
from grammarc.spec.syntax.module import FILLER
from grammarc.units import symbols_of

ROOT, LEAF = "start", "TEXT"
"""The name of the root where no one rule spans the output, and the type of every token."""


def tree_of(
    forms: Forms, scope: Scope, text: str, parsers: Mapping[tree.Expr, Callable[[str], list[Event]]]
) -> Tree[Token]:
    """A rule that the spec's author did not write gets no node, and the filler of `%ignore` gets no token. `parsers`
    are those of the operands that the main grammar holds only loosely."""
    symbols = symbols_of(text, forms.spec.output_unit)
    binding = forms.bind(forms.exact() if forms.spec.counts else forms.unrolled(len(symbols)), scope)
    rules, words = binding.program.rules.first, None if symbols is text else list(re.finditer(r"\S+", text))
    root = _node(ROOT, 0)
    open_nodes, done, fillers = [root], 0, 0
    operand = _operand_to_parse(binding.program)
    for begins, position, node in (
        parsers[operand](text) if operand in parsers else Parse(binding, symbols, operand).events()
    ):
        name = node.name if isinstance(node, tree.Ref) else None
        label = rules[name].node_name if name in rules and not fillers else None
        if not (label or name == FILLER.name):
            continue
        open_nodes[-1].children += [] if fillers else _tokens(text, words, done, position)
        done = position
        if label is None:
            fillers += 1 if begins else -1
        elif begins:
            start = position if words is None else words[position - 1].end() if position else 0
            open_nodes.append(_node(label, start))
        else:
            open_nodes[-2].children.append(_measured(open_nodes.pop()))
    root.children += _tokens(text, words, done, len(symbols))
    only = root.children[0] if len(root.children) == 1 else None
    return only if isinstance(only, Tree) else _measured(root)


def _operand_to_parse(program: Program) -> tree.Expr:
    """The context-free one; or else the first that uses a rule outside the operators that merge rules into one."""

    def has_nodes(node: tree.Node) -> bool:
        if isinstance(node, tree.Ref):
            return node.name != FILLER.name
        is_merged = regular_operands(node) or isinstance(node, tree.Value | tree.Tally)
        return not is_merged and any(map(has_nodes, tree.children(node)))

    bodies = [operand.body for operand in program.operands]
    return next(filter(program.rules.irregularity, bodies), None) or next(filter(has_nodes, bodies), ANYTHING)


def _tokens(text: str, words: list[re.Match[str]] | None, start: int, end: int) -> list[Token]:
    """One for each word from symbol `start` to `end`, or one for all those characters."""
    places = [word.span() for word in words[start:end]] if words is not None else [(start, end)] * (start < end)
    return [Token(LEAF, text[first:last], start_pos=first, end_pos=last) for first, last in places]


def _node(name: str, position: int) -> Tree[Token]:
    node: Tree[Token] = Tree(name, [])
    node.meta.start_pos = node.meta.end_pos = position
    node.meta.empty = False
    return node


def _measured(node: Tree[Token]) -> Tree[Token]:
    """The node, which now reaches from its first token to its last."""
    places = [child.meta if isinstance(child, Tree) else child for child in node.children]
    if filled := [(it.start_pos or 0, it.end_pos or 0) for it in places if it.start_pos != it.end_pos]:
        node.meta.start_pos, node.meta.end_pos = filled[0][0], filled[-1][1]
    return node
