"""From the regular operators of the syntax tree to automata. Names and values are for a subclass to resolve."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from grammarc.automata import nfa, texts
from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.automata.dfa import complement, reduce
from grammarc.automata.escapes import NEVER_BARE, SPELLING_CHARS, escape
from grammarc.automata.labels import ANY
from grammarc.automata.nfa import Nfa
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.units import symbols_of

Context = TypeVar("Context")
_SMALL = 200  # states up to which an operand is worth making deterministic for one example


def char_alphabet(nodes: Iterable[tree.Node], extra: Sequence[tree.Ranges] = ()) -> CharAlphabet:
    """The alphabet that tells apart all that `nodes` do."""
    sets, chars = list(extra), set[str]()
    for node in nodes:
        match node:
            case tree.Chars(ranges):
                sets.append(ranges)
            case tree.Literal(text):
                chars.update(text)
            case tree.Escaped():
                sets.append(NEVER_BARE)
                chars.update(SPELLING_CHARS)
    return CharAlphabet(sets, chars)


class Expressions(Generic[Context]):
    """Builds over `alphabet`. A subclass's `Context` is handed down the tree."""

    def __init__(self, alphabet: Alphabet, limits: Limits) -> None:
        self.alphabet, self.labels, self.limits = alphabet, alphabet.labels, limits

    def build(self, node: tree.Expr, context: Context) -> Nfa:
        built = self.construct(node, context)
        self.limits.check("states", built.states, "an automaton")
        return built

    def operand(self, node: tree.Expr, context: Context) -> Nfa:
        """`node` as the operand of an operator that needs a plain automaton, and works best on a small one."""
        built = self.build(node, context)
        return reduce(built, self.labels) if built.states <= _SMALL else nfa.tidy(built)

    def construct(self, node: tree.Expr, context: Context) -> Nfa:
        match node:
            case tree.Seq(items):
                return nfa.concatenate(self.bounded(self.build(item, context) for item in items))
            case tree.Alt(items):
                strings = [self.spelling(item) for item in items]
                others = (self.build(item, context) for item, it in zip(items, strings, strict=True) if it is None)
                listed = [string for string in strings if string is not None]
                return nfa.union(
                    self.bounded(others) + ([texts.trie(listed, self.labels, self.limits)] if listed else [])
                )
            case tree.Repeat(body, low, high):
                most = None if high is None else self.count(high, context)
                return nfa.repeat(self.repeated(body, context), self.count(low, context), most, self.limits)
            case tree.And(items):
                return self.intersection(self.operand(item, context) for item in items)
            case tree.Not(body):
                return complement(self.operand(body, context), self.labels, self.limits)
            case tree.Ignoring(filler, body):
                return nfa.interleave(self.operand(filler, context), self.operand(body, context), self.limits)
            case tree.Escaped(body):
                assert isinstance(self.alphabet, CharAlphabet)
                return escape(self.operand(body, context), self.alphabet, self.limits)
            case tree.Token(body):
                return self.build(body, context)
            case tree.Pattern(body) if self.alphabet.unit == "chars":
                return self.build(body, context)
        string = self.spelling(node)
        return nfa.NOTHING if string is None else nfa.chain(string)

    def spelling(self, node: tree.Expr) -> list[int] | None:
        """The labels of a node that is plainly one string of them."""
        match node:
            case tree.Literal(text):
                return [self.alphabet.class_of(symbol) for symbol in symbols_of(text, self.alphabet.unit)]
            case tree.AnySymbol():
                return [ANY]
            case tree.Chars(ranges) | tree.Pattern(tree.Chars(ranges)) if isinstance(self.alphabet, CharAlphabet):
                mask = self.alphabet.mask(ranges)
                return [self.labels.label(mask)] if mask else None
        return None

    def repeated(self, body: tree.Expr, context: Context) -> Nfa:
        return self.operand(body, context)

    def count(self, count: int | tree.Value, context: Context) -> int:
        value = count.value if isinstance(count, tree.Constant) else count
        assert isinstance(value, int)
        return value

    def intersection(self, parts: Iterable[Nfa]) -> Nfa:
        result = None
        for part in parts:
            result = part if result is None else nfa.intersect(result, part, self.labels, self.limits)
        return nfa.EVERYTHING if result is None else result

    def bounded(self, parts: Iterable[Nfa]) -> list[Nfa]:
        """The parts, refused as soon as they are too large together."""
        kept, states = [], 0
        for part in parts:
            states += part.states
            self.limits.check("states", states, "an automaton")
            kept.append(part)
        return kept
