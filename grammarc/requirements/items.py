"""One item of a list, in `require all(A for item in list)`."""

from __future__ import annotations

from collections.abc import Iterable

from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.explanation.problem import Fault
from grammarc.recovery.result import quoted
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.spec import tree
from grammarc.spec.builtins import items_of


class ListItem(CompiledGrammar):
    """The `all` with just this item in its list. That list must be a variable, so that a scope can shorten it."""

    def __init__(self, each: tree.Each, item: tree.Item, forms: Forms, scope: Scope, line: str) -> None:
        assert isinstance(each.items, tree.Variable)
        self._list, self._variable, self._item = each.items.name, each.variable, item
        super().__init__(forms.requiring(each), {**scope, self._list: (item,)}, line)

    def problems(self, text: str) -> Iterable[Fault]:
        item = str(self._item)
        return [Fault(len(text), f"it fails for {self._variable} = {quoted(item)} ({self.line})", [item])]

    def joined(self, grammar: CompiledGrammar) -> CompiledGrammar:
        items = (*items_of(grammar.scope[self._list]), self._item)
        return CompiledGrammar(grammar.forms, {**grammar.scope, self._list: items})
