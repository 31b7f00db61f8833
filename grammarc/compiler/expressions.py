"""From the regular operators of the syntax tree to automata. Names and values are for a subclass to resolve."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from grammarc import memory
from grammarc.automata import nfa, texts
from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.automata.dfa import complement, reduce
from grammarc.automata.escapes import NEVER_BARE, SPELLING_CHARS, Escaper
from grammarc.automata.nfa import Nfa
from grammarc.engine import ANY, EPSILON
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.automaton import Automaton
from grammarc.spec.grounded import Grounded
from grammarc.units import symbols_of

Context = TypeVar("Context")
_SMALL = 200  # states up to which an operand is worth making deterministic for one example
_SMALL_PRODUCT = 5_000  # states up to which a bound on a length is written out, even where it need not be
_LEXEME_BYTES = 20_000  # a guess at the sets of a compiled lexeme


class Style(NamedTuple):
    """How to spell JSON: whether `Escaped.plain` is heeded, and the most characters in a `Space`."""

    plain: bool
    whitespace: int | None


EVERY_SPELLING = Style(plain=False, whitespace=None)


class CompiledLexeme(NamedTuple):
    """`sets` has the characters of each label. In an escaped string, the states below `between_characters` are not
    inside an escape, and no edge enters state 0."""

    automaton: Nfa
    sets: dict[int, tree.Ranges]
    between_characters: int


def lexeme(node: tree.Lexeme, limits: Limits) -> CompiledLexeme:
    """Built once, over an alphabet of its own."""

    def build() -> CompiledLexeme:
        alphabet = char_alphabet(tree.walk(node.body), limits)
        builder = Expressions[None](alphabet, limits)
        text = node.body.body if isinstance(node.body, tree.Escaped) else node.body
        automaton = unescaped = reduce(builder.build(text, None), alphabet.labels)
        if isinstance(node.body, tree.Escaped):
            unescaped = nfa.with_fresh_start(unescaped, bool(unescaped.final[0]))
            automaton = builder.escape(unescaped, node.body)
        used = set(automaton.edges[:, 1].tolist()) - {EPSILON}
        sets = {label: alphabet.ranges(alphabet.labels.mask(label)) for label in used}
        return CompiledLexeme(automaton, sets, unescaped.states)

    return memory.kept(node.body, limits.states, build, lambda it: _LEXEME_BYTES + it.automaton.edges.nbytes)


def char_alphabet(nodes: Iterable[tree.Node], limits: Limits, extra: Sequence[tree.Ranges] = ()) -> CharAlphabet:
    """The alphabet that tells apart all that `nodes` do."""
    sets, chars = set(extra), set[str]()
    for node in nodes:
        if isinstance(node, tree.Literal):
            chars.update(node.text)
        elif isinstance(node, tree.Chars):
            sets.add(node.ranges)
        elif isinstance(node, tree.Lexeme):
            sets.update(lexeme(node, limits).sets.values())
        elif isinstance(node, tree.Escaped):
            sets.add(NEVER_BARE)
            chars.update(SPELLING_CHARS)
    return CharAlphabet(sets, chars)


class Expressions(Generic[Context]):
    """Builds over `alphabet`. A subclass's `Context` is handed down the tree."""

    def __init__(self, alphabet: Alphabet, limits: Limits, style: Style = EVERY_SPELLING) -> None:
        self.alphabet, self.labels, self.limits, self.style = alphabet, alphabet.labels, limits, style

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
            case Grounded(body, longest=int(longest)):
                text = self.operand(body, context)
                if node.enforced or text.states * longest <= _SMALL_PRODUCT:
                    text = self.intersection([text, nfa.tidy(nfa.repeat(nfa.chain([ANY]), 0, longest, self.limits))])
                return self.escape(text, node)
            case tree.Escaped(body):
                return self.escape(self.operand(body, context), node)
            case tree.Space(character):
                return nfa.repeat(self.repeated(character, context), 0, self.style.whitespace, self.limits)
            case tree.Lexeme():
                return self._relabelled(lexeme(node, self.limits))
            case Automaton(sets):
                return node.labelled([self.spelling(characters) for characters in sets])
            case tree.Token(body):
                return self.build(body, context)
            case tree.Pattern(body) if self.alphabet.unit == "chars":
                return self.build(body, context)
        string = self.spelling(node)
        return nfa.NOTHING if string is None else nfa.chain(string)

    def escape(self, body: Nfa, node: tree.Escaped) -> Nfa:
        return self._escaper.escape(body, plain=node.plain and self.style.plain)

    @cached_property
    def _escaper(self) -> Escaper:
        assert isinstance(self.alphabet, CharAlphabet)
        return Escaper(self.alphabet, self.limits)

    def _relabelled(self, compiled: CompiledLexeme) -> Nfa:
        assert isinstance(self.alphabet, CharAlphabet)
        labels = {old: self.labels.label(self.alphabet.mask(ranges)) for old, ranges in compiled.sets.items()}
        edges = compiled.automaton.edges.copy()
        edges[:, 1] = [labels.get(label, EPSILON) for label in edges[:, 1].tolist()]
        return Nfa(edges, compiled.automaton.final)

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
