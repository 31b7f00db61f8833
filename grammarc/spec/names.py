"""Turns each `capture`, `declare` and `scope`, and each use of their names, into a rule that has a `Role`.

The rules alone are a *loose* grammar, in which a use of a name is any text that the name could have been given. That
grammar is compiled like any other, and `names/` reads the same rules with their roles.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from grammarc.errors import SpecError
from grammarc.spec import tree
from grammarc.spec.syntax.build import alt
from grammarc.spec.syntax.statements import RecoverLine
from grammarc.spec.tree import Expr, Naming, Node, Ref, Role, Rule, Token


def with_names_as_rules(statements: Sequence[Node], owner: str) -> list[Node]:
    """The statements, followed by the new rules. Raises `SpecError` where a name is misused."""
    namings = [node for node in tree.walk(*statements) if isinstance(node, Naming)]
    if not namings:
        return list(statements)
    _check_names(statements, namings)
    rules = _NewRules({it.name for it in namings if it.function == "declare"}, owner)
    return [*map(rules.statement, statements), *rules.made]


def _check_names(statements: Sequence[Node], namings: Sequence[Naming]) -> None:
    values = {"input", "output", *(it.name for it in statements if isinstance(it, tree.Let | tree.Param))}
    values |= {node.variable for node in tree.walk(*statements) if isinstance(node, tree.Each)}
    sets = {it.name for it in namings if it.function == "declare"}
    for naming in namings:
        if naming.name in values or (naming.function == "capture" and naming.name in sets):
            kind = "a value" if naming.name in values else "a set"
            raise SpecError(f"{naming.name!r} already names {kind}; choose another name", naming.at)
        if naming.function == "scope" and naming.name not in sets:
            raise SpecError(f"nothing is declared in {naming.name!r}; write declare({naming.name}, ...)", naming.at)
    captures = {it.name for it in namings} - sets
    uses: dict[Node, str] = {it.value: it.function for it in tree.walk(*statements) if isinstance(it, tree.FromText)}
    for node in tree.walk(*statements):
        if isinstance(node, tree.Variable) and node.name in captures | sets:
            due = "one_of" if node.name in sets else "copy"
            if uses.get(node) != due:
                raise SpecError(f"{node.name!r} is known only as the output is read; write {due}({node.name})", node.at)
    names_in_values = (it for line in tree.walk(*statements) if isinstance(line, tree.Value) for it in tree.walk(line))
    if misplaced := next((it for it in names_in_values if isinstance(it, Naming)), None):
        raise SpecError(f"{misplaced.function} cannot stand inside a value", misplaced.at)


class _NewRules:
    def __init__(self, sets: set[str], owner: str) -> None:
        self.made: list[Node] = []
        self._sets, self._owner = sets, owner
        self._captured = defaultdict[str, list[Expr]](list)  # so far in this statement
        self._is_mistaken = False

    def statement(self, line: Node) -> Node:
        self._captured.clear()
        self._is_mistaken = isinstance(line, RecoverLine)
        if isinstance(line, RecoverLine):
            return replace(line, rule=tree.map_children(line.rule, self._expression))
        return tree.map_children(line, self._expression)

    def _expression(self, node: Expr) -> Expr:
        match node:
            case Naming(function, name, body):
                call = self._rule(function, name, self._expression(body), node)
                if function == "capture":
                    self._captured[name].append(call)
                elif function == "declare":
                    self._rule("one_of", name, call, node, head=f"one_of({name})")
                return call if function == "scope" else Token(call, at=node.at)
            case tree.FromText("one_of", tree.Variable(name)) if name in self._sets:
                return Token(Ref(f"one_of({name})", at=node.at), at=node.at)
            case tree.FromText("copy", tree.Variable(name)) if name in self._captured:
                return Token(self._rule("copy", name, alt(*self._captured[name]), node), at=node.at)
        return tree.map_children(node, self._expression)

    def _rule(self, function: Any, name: str, body: Expr, node: Node, head: str | None = None) -> Ref:
        """One that an error production makes is an error production too."""
        head = head or f"{function}({name}) #{len(self.made)}"
        rule = Rule(head, body, hidden=True, role=Role(function, name, self._owner), at=node.at)
        self.made.append(RecoverLine(rule, at=node.at) if self._is_mistaken else rule)
        return Ref(head, at=node.at)
