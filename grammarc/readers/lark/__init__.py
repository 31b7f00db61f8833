"""Reads Lark grammars, with the meaning that Lark's Earley parser gives them under `lexer="dynamic_complete"`.

Lark's own loader parses the text and resolves `%import`, `%override` and `%extend`. Its later passes multiply out
every optional item, so we take its trees before those, and expand templates here.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lark import Tree
from lark.exceptions import UnexpectedInput
from lark.grammar import Symbol
from lark.load_grammar import GrammarBuilder

from grammarc.errors import GrammarcError, Position, SpecError, did_you_mean
from grammarc.readers.lark.filler import Filler
from grammarc.readers.lark.terminals import Terminals
from grammarc.syntax.build import alt, quantified, repeat, seq
from grammarc.syntax.module import Module
from grammarc.syntax.source import Source, check_nesting
from grammarc.tree import Expr, Origin, Ref, Require, Rule, Spec

_WORDS = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?://|#).*|/(?:[^/\\\n]|\\.)+/|(\w+)(?=(\s*[:.{])?)')
_Bindings = Mapping[str, tuple[str, Expr]]  # a template's parameters, each with its argument's name and meaning


class _Loader(GrammarBuilder):
    def validate(self) -> None:
        """Lark's check can take exponential time and gives no line, so `_Rules` checks names as it meets them."""


def read(source: Source, fetch: Callable[[str], Origin]) -> Module:
    """`fetch` finds a grammar that this one imports by a relative path."""
    imports: dict[str, Origin] = {}

    def load_beside(folder: object, path: str) -> tuple[str, str]:
        if not isinstance(folder, str):
            raise OSError  # tells Lark to look in its own library
        target = posixpath.join(folder, path.replace("\\", "/"))
        imports[target] = fetch(target)
        return target, imports[target].text

    loader = _Loader(import_paths=[load_beside])
    try:
        loader.load_grammar(source.text, "the grammar")
        grammar = loader.build()
    except (GrammarcError, RecursionError):
        raise
    except Exception as error:  # Lark reports some mistakes by assertions, and by whatever it trips over
        raise _translated(error, source) from None
    rules, require = _Rules(source, grammar).convert()
    check_nesting(rules, source.limits, source.name)
    origin = Origin(source.name, "lark", source.text, imports)
    return Module(Spec(origin, rules, (require,), output_unit="chars", warnings=tuple(dict.fromkeys(source.warnings))))


def _translated(error: Exception, source: Source) -> SpecError:
    if isinstance(error, OSError):
        name = str(error.filename).removesuffix(".lark")
        return SpecError(f"{source.name}: Lark has no library {name!r}; for a file beside this one, write .{name}")
    message = str(error).partition("\n")[0] or "Lark cannot read this grammar"
    cause = error if isinstance(error, UnexpectedInput) else error.__context__
    if isinstance(cause, UnexpectedInput) and not _imports_files(source.text):
        message = re.sub(r",? at line \d+,? col.*", "", message)
        return SpecError(message, source.at_offset(min(cause.pos_in_stream or 0, len(source.text))))
    return SpecError(f"{source.name}: {message}")


def _imports_files(text: str) -> bool:
    """Lark does not say which file a syntax error is in."""
    return re.search(r"%import\s*\.", text) is not None


class _Rules:
    def __init__(self, source: Source, grammar: Any) -> None:
        self.source = source
        self.places = _places(source)
        self.definitions = {str(name): (params, body) for name, params, body, _ in grammar.rule_defs}
        self.terminal_trees = {str(name): body for name, (body, _) in grammar.term_defs}
        self.terminals = Terminals(source)
        self.named: dict[str, Expr] = {}
        self.filler = Filler([self.terminal(name) for name in dict.fromkeys(grammar.ignore)], self.terminals)
        self.pending: list[tuple[str, Tree[Any], _Bindings]] = [
            (name, body, {}) for name, (params, body) in self.definitions.items() if body and not params
        ]
        self.instances: set[str] = set()
        self.size = 0

    def convert(self) -> tuple[tuple[Rule, ...], Require]:
        if "start" not in self.definitions:
            hint = did_you_mean("start", self.definitions)
            message = f"a Lark grammar starts from a rule named 'start', and has none{hint}"
            raise SpecError(message, self.source.at_offset(0))
        start = self.symbol("start", {})
        rules = [  # `pending` grows as templates are met
            Rule(head, self.expr(body, bindings), hidden=bool(bindings) or "__" in head, at=self.places.get(head))
            for head, body, bindings in self.pending
        ]
        require = Require(seq(start, self.filler.at_end()), "require start", at=start.at)
        return (*rules, *self.terminals.rules), require

    def undefined(self, name: str) -> SpecError:
        if name in self.definitions and self.definitions[name][0]:
            return SpecError(f"the template {name!r} needs arguments in braces", self.places.get(name))
        if name in self.terminal_trees or name in self.definitions:
            message = f"{name} comes from %declare, so only a lexer written in Python knows its text"
            return SpecError(message, self.places.get(name))
        hint = did_you_mean(name, [*self.definitions, *self.terminal_trees])
        return SpecError(f"no rule or terminal named {name!r}{hint}", self.places.get(name))

    def terminal(self, name: str) -> Expr:
        if self.terminal_trees.get(name) is None:
            raise self.undefined(name)
        if name not in self.named:
            self.named[name] = self.terminals.read(self.terminal_trees[name], name, self.places.get(name))
        return self.named[name]

    def symbol(self, name: str, bindings: _Bindings) -> Expr:
        if name in bindings:
            return bindings[name][1]
        if name not in self.definitions:
            return self.filler.before(self.terminal(name))
        if self.definitions[name][0] or self.definitions[name][1] is None:
            raise self.undefined(name)
        return Ref(name, at=self.places.get(name))

    def expr(self, node: Any, bindings: _Bindings) -> Expr:
        if isinstance(node, Symbol):
            return self.symbol(str(node.name), bindings)
        if node.data in ("literal", "range"):
            token = node.children[0]
            at = self.source.at(token) if self.source.text.startswith(token, token.start_pos) else None
            return self.filler.before(self.terminals.read(node, "..".join(node.children), at))
        if node.data == "template_usage":
            return self.instance(node, bindings)[1]
        if node.data in ("expansions", "expansion"):
            return (alt if node.data == "expansions" else seq)(*(self.expr(item, bindings) for item in node.children))
        body = self.expr(node.children[0], bindings)
        if node.data == "maybe":
            return quantified(body, "?", body.at)
        if node.data != "expr":  # a value, or an alternative with an alias
            return body
        operator, *counts = node.children[1:]
        if not counts:
            return quantified(body, operator, body.at)
        low, high = self.source.integer(counts[0]), self.source.integer(counts[-1])
        if not 0 <= low <= high:
            raise SpecError(f"bad range of counts, {low}..{high}", self.source.at(operator))
        return repeat(body, low, high)

    def instance(self, usage: Tree[Any], bindings: _Bindings) -> tuple[str, Expr]:
        name = str(usage.children[0].name)
        name = bindings[name][0] if name in bindings else name
        if name not in self.definitions:
            raise self.undefined(name)
        params, body = self.definitions[name]
        arguments = [self.argument(value.children[0], bindings) for value in usage.children[1:]]
        if len(arguments) != len(params):
            raise SpecError(f"{name} takes {len(params)} arguments, not {len(arguments)}", self.places.get(name))
        head = f"{name}{{{', '.join(text for text, _ in arguments)}}}"
        if head not in self.instances:
            self.instances.add(head)
            self.size += len(head) + 20 * sum(1 for _ in body.iter_subtrees())
            self.source.limits.check("spec_size", self.size, f"the expansion of the template {name}")
            self.pending.append((head, body, dict(zip(map(str, params), arguments, strict=True))))
        return head, Ref(head, at=self.places.get(name))

    def argument(self, node: Any, bindings: _Bindings) -> tuple[str, Expr]:
        if not isinstance(node, Symbol):
            if node.data == "template_usage":
                return self.instance(node, bindings)
            return "..".join(node.children), self.expr(node, bindings)
        name = str(node.name)
        if name in self.definitions and self.definitions[name][0] and name not in bindings:
            return name, Ref(name, at=self.places.get(name))  # a template handed to a template
        return bindings.get(name) or (name, self.symbol(name, bindings))


def _places(source: Source) -> dict[str, Position]:
    """Where each name is defined or, failing that, first used. Lark's loader keeps no positions for names."""
    used: dict[str, Position] = {}
    defined: dict[str, Position] = {}
    top = source.at_offset(0)
    for number, line in enumerate(source.text.split("\n"), 1):
        for index, word in enumerate(_WORDS.finditer(line)):
            if word[1]:
                at = replace(top, line=number, column=word.start() + 1)
                (defined if word[2] and not index else used).setdefault(word[1], at)
    return used | defined
