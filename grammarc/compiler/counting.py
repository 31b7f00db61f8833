"""A schema's grammar as it is written, in one pass, with its counts and sets left to the machine's counters.

Nothing is made minimal or written out, so this takes a few milliseconds. The closure reads it as fast as it would a
tidy grammar, as it meets each of its states only once. The sweep cannot read it: see `unrolled.py`.
"""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from grammarc.automata import nfa, texts
from grammarc.automata.alphabet import CharAlphabet
from grammarc.automata.dfa import complement
from grammarc.automata.escapes import NEVER_BARE, plain_spelling
from grammarc.automata.nfa import Nfa
from grammarc.compiler.builder import NO_CALLS, Builder, Context
from grammarc.compiler.expressions import lexeme
from grammarc.engine import ANY, CALL, EPSILON, NO_BOUND, OPTIONAL, REPEATED, REQUIRED
from grammarc.machine.counters import CountingMachine, Loop, Member
from grammarc.machine.tables import Costs, Machine
from grammarc.spec import tree
from grammarc.spec.grounded import Grounded
from grammarc.spec.syntax.build import EMPTY

_LONGEST_SPACE_IN_PLACE = 4  # a higher bound on whitespace is one rule, or its copies would be most of the grammar
_NEEDED_ESCAPE = tree.Lexeme(tree.Escaped(tree.Chars(NEVER_BARE)))


class _Rule:
    """An automaton that is being written. State 0 is its start."""

    def __init__(self) -> None:
        self.edges: list[tuple[int, int, int]] = []
        self.states = 1

    def add(self, source: int, label: int) -> int:
        """An edge to a new state, which it returns."""
        self.edges.append((source, label, self.states))
        self.states += 1
        return self.states - 1

    def chain(self, source: int, labels: list[int]) -> int:
        """Edges for `labels` in a row, through new states. Returns the last state."""
        for label in labels:
            self.edges.append((source, label, self.states))
            source, self.states = self.states, self.states + 1
        return source

    def join(self, sources: list[int]) -> int:
        """A new state that each of `sources` leads to."""
        self.edges += [(source, EPSILON, self.states) for source in sources]
        self.states += 1
        return self.states - 1

    def ending_in(self, *finals: int) -> Nfa:
        return nfa.from_edges(sorted(self.edges), self.states, finals)


class _Spelled(Nfa):
    """The inside of a string. The states below `between_characters` are not inside an escape."""

    between_characters: int


class CountingGrammar:
    """Each name, loop and regular operator is a rule, and rule 0 is the root. An operator that depends on the example
    is a hole, and is built at `bind`. Rule i is that of `nodes[i]`."""

    def __init__(self, root: tree.Expr, builder: Builder) -> None:
        self._builder = builder
        self._numbers: dict[tree.Expr | str, int] = {}
        self.nodes: list[tree.Expr] = []
        self._loops: list[Loop] = []
        self._holes: dict[int, tree.Expr] = {}
        self._rules: list[Nfa] = []
        self._spellings: dict[tree.Expr | str, list[int] | None] = {}
        self._states = 0
        self._call(tree.Seq((root,)))
        for node in self.nodes:
            self._rules.append(self._rule(node))
            self._states += self._rules[-1].states
            builder.limits.check("states", self._states, "the grammar")

    @property
    def is_fixed(self) -> bool:
        return not self._holes

    def rules(self, builder: Builder) -> list[Nfa]:
        """Every rule, for the example that `builder` serves."""
        spelled = cache(partial(_spelled_for_counting, builder))

        def fill(hole: tree.Expr) -> Nfa:
            if isinstance(hole, Grounded) and hole.longest is not None:
                return spelled(hole.body)
            return nfa.searchable(builder.whole(hole))

        filled = dict(zip(self._holes, builder.bounded(map(fill, self._holes.values())), strict=True))
        return [filled.get(number, rule) for number, rule in enumerate(self._rules)]

    def machine(self, rules: list[Nfa], costs: Costs) -> Machine:
        loops = list(self._loops)
        for number, hole in self._holes.items():
            if isinstance(rule := rules[number], _Spelled) and isinstance(hole, Grounded):
                loops.append(_counting_characters(number, rule.between_characters, hole.longest or 0))
        return CountingMachine(rules, costs, loops)

    def _call(self, node: tree.Expr) -> int:
        """The label that calls the rule for `node`."""
        key = node.name if isinstance(node, tree.Ref) else node
        if key not in self._numbers:
            self._numbers[key] = len(self.nodes)
            self.nodes.append(node)
        return CALL + self._numbers[key]

    def _spelling(self, node: tree.Literal | tree.Chars) -> list[int] | None:
        key = node.text if isinstance(node, tree.Literal) else node
        if key not in self._spellings:
            self._spellings[key] = self._builder.spelling(node)
        return self._spellings[key]

    def _rule(self, node: tree.Expr) -> Nfa:
        builder, rule = self._builder, _Rule()
        match node:
            case tree.Ref(name):
                return rule.ending_in(self._write(builder.rules.bodies[name], rule, 0))
            case tree.Seq():
                return rule.ending_in(self._write(node, rule, 0))
            case tree.Members():
                return self._loop(node)
            case tree.Lexeme(longest=int(longest)):
                states = lexeme(node, builder.limits).between_characters
                self._loops.append(_counting_characters(len(self._rules), states, longest))
                return _by_source(builder.whole(node))
            case tree.Lexeme():
                return _by_source(builder.whole(node))
            case Grounded(longest=int()):
                pass
            case tree.Escaped(tree.Not(body)) if (names := _texts(body)) is not None:
                return _by_source(self._other_keys(names, node))
        if not builder.rules.is_dynamic(node):
            return nfa.tidy(builder.whole(node))
        self._holes[len(self._rules)] = node
        builder.prepare(node)
        return nfa.NOTHING

    def _other_keys(self, names: list[str], node: tree.Escaped) -> Nfa:
        """Any string but `names`. Where no name needs an escape, each escape leaves their trie, and is one call."""
        builder, labels = self._builder, self._builder.labels
        strings = (list(map(builder.alphabet.class_of, name)) for name in names)
        if not (node.plain and builder.style.plain and plain_spelling("".join(names)) == "".join(names)):
            return builder.escape(texts.all_but(strings, labels.mask(ANY), labels, builder.limits), node)
        assert isinstance(builder.alphabet, CharAlphabet)
        keys = texts.all_but(strings, labels.mask(ANY) & ~builder.alphabet.mask(NEVER_BARE), labels, builder.limits)
        escapes = [(state, EPSILON, keys.states) for state in range(keys.states)]
        escapes.append((keys.states, self._call(_NEEDED_ESCAPE), 1))
        return Nfa(np.concatenate([keys.edges, np.array(escapes, np.int32)]), np.append(keys.final, False))

    def _loop(self, node: tree.Members) -> Nfa:
        """The start and state 1 are final. A member is marked on the way in from either; from 1, before a separator."""
        rule, members = _Rule(), []
        after, separator = rule.join([]), self._call(tree.Seq((node.separator,)))
        kinds = [*(REQUIRED if required else OPTIONAL for required in node.required), REPEATED]
        for body, kind in zip([*node.once, node.repeated], kinds, strict=True):
            first, later = rule.add(0, EPSILON), rule.add(after, EPSILON)
            start = rule.add(later, EPSILON if node.separator is EMPTY else separator)
            rule.edges += [(first, EPSILON, start), (self._write(body, rule, start), EPSILON, after)]
            members.append(Member(kind, [later, first]))
        high = NO_BOUND if node.high is None else node.high
        self._loops.append(Loop(len(self._rules), members, node.low, high, separator - CALL))
        return rule.ending_in(0, after)

    def _write(self, node: tree.Expr, rule: _Rule, state: int) -> int:
        """Adds the strings of `node` from `state` on, and returns where they end. It adds no edge into `state`."""
        builder = self._builder
        match node:
            case tree.Seq(items):
                for item in items:
                    state = self._write(item, rule, state)
                return state
            case tree.Literal() | tree.Chars():
                labels = self._spelling(node)
                return rule.join([]) if labels is None else rule.chain(state, labels)
            case tree.Alt(items):
                ends = [self._write(item, rule, state) for item in items]
                return ends[0] if len(ends) == 1 else rule.join(ends)
            case tree.Space(character) if (builder.style.whitespace or 0) <= _LONGEST_SPACE_IN_PLACE:
                return self._repeat(character, 0, builder.style.whitespace, rule, state)
            case tree.Repeat(body, int(low), int() | None as high):
                return self._repeat(body, low, high, rule, state)
            case Grounded(longest=int()):
                pass
            case tree.Escaped(body, plain=True) if builder.style.plain and (choices := _texts(body)) is not None:
                spelled = (tree.Literal(text) for text in map(plain_spelling, choices) if text is not None)
                return self._write(tree.Alt(tuple(spelled)), rule, state)
        return rule.add(state, self._call(node))

    def _repeat(self, body: tree.Expr, low: int, high: int | None, rule: _Rule, state: int) -> int:
        if low or high:
            self._builder.limits.check("states", max(low, high or 0), "a count")
        for _ in range(low):
            state = self._write(body, rule, state)
        if high is None:
            loop = rule.add(state, EPSILON)
            if isinstance(body, tree.Chars):
                rule.edges += [(loop, label, loop) for label in self._spelling(body) or ()]
            else:
                rule.edges.append((self._write(body, rule, loop), EPSILON, loop))
            return loop
        ends = [state]
        for _ in range(high - low):
            ends.append(self._write(body, rule, ends[-1]))
        return rule.join(ends) if high > low else state


def _spelled_for_counting(builder: Builder, value: tree.Expr) -> _Spelled:
    text = builder.operand(value, Context(NO_CALLS, builder.scope))
    if (text.edges[:, 1] == EPSILON).any():  # it would count as a character, and a complement has none
        text = complement(complement(text, builder.labels, builder.limits), builder.labels, builder.limits)
    text = nfa.with_fresh_start(text, bool(text.final[0]))
    spelled = _Spelled(*_by_source(builder.escape(text, Grounded(value, plain=True))))
    spelled.between_characters = text.states
    return spelled


def _counting_characters(rule: int, between_characters: int, longest: int) -> Loop:
    characters = Member(REPEATED, range(1, between_characters))
    return Loop(rule, [characters] if characters.states else [], 0, longest, 0)


def _texts(node: tree.Expr) -> list[str] | None:
    """The texts of a node that just lists them."""
    items = node.items if isinstance(node, tree.Alt) else (node,)
    found = [item.text for item in items if isinstance(item, tree.Literal)]
    return found if len(found) == len(items) else None


def _by_source(automaton: Nfa) -> Nfa:
    return Nfa(automaton.edges.take(np.argsort(automaton.edges[:, 0], kind="stable"), axis=0), automaton.final)
