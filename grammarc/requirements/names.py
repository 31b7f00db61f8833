"""An operand whose rules remember names, use a catalogue, or have checks. `names/` reads it."""

from __future__ import annotations

import heapq
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from grammarc import memory
from grammarc.engine import Ints
from grammarc.explanation.problem import Fault
from grammarc.names.automaton import Automaton, Kernel
from grammarc.names.events import events_of
from grammarc.names.faults import Misuse, first_misuse
from grammarc.names.outlooks import Outlooks
from grammarc.names.reader import Reader
from grammarc.names.rules import Rules
from grammarc.names.sets import NO_NAMES, Catalogue, Symbols, Trie
from grammarc.names.words import WordOutlooks
from grammarc.parsing.events import Event
from grammarc.requirements.checks import Verdicts
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.requirements.protocol import Requirement
from grammarc.spec import tree
from grammarc.spec.builtins import texts_of
from grammarc.spec.lists import derived
from grammarc.spec.tree import Role
from grammarc.units import join, symbols_of

_RULES_BYTES = 200_000  # a guess
_MOST_FAULTS = 20
_DETOURS = 300  # kernels that the search for an ending may look into without getting nearer


class Names(Requirement[Any]):
    """Under `chars`. A state is a `Kernel`. `loose` is the main grammar, in which a known name is any name."""

    has_foresight = True

    def __init__(
        self, operand: tree.Require, roles: Mapping[str, Role], loose: CompiledGrammar, verdicts: Verdicts
    ) -> None:
        self.line, self.operand, self._roles, self._loose, self._verdicts = (
            operand.text,
            operand.body,
            roles,
            loose,
            verdicts,
        )
        self._binding, self._unit = loose.bound(loose.forms.exact()), loose.forms.spec.output_unit
        self._lists = {role.name: loose.scope[role.name] for role in roles.values() if role.function == "catalogue"}
        self._has_checks = any(role.function == "check" for role in roles.values())
        if self._has_checks:
            self.line = ", ".join(check.line for check in verdicts.checks if check.rule)
        self._key = operand.body, frozenset(roles.items())

    def foresight(self) -> Outlooks | WordOutlooks:
        return self._shared[1]

    def start(self) -> Any:
        return self._automaton.start

    def step(self, state: Kernel, char: str) -> Any:
        return state.after(char)

    def valid(self, state: Kernel) -> bool:
        return bool(state.accepting)

    def distance(self, state: Kernel) -> int:
        return state.fewest

    def symbol_classes(self) -> tuple[Ints, Ints] | None:
        return None if self._lists or self._has_checks else self._loose.symbol_classes()

    def remembered(self, state: Kernel) -> Iterable[str]:
        return {symbol for item in state.before_tests.items if item.reading for symbol in item.reading.children}

    def ending(self, state: Kernel) -> str:
        return "".join(self._ending(state))

    def problems(self, text: str) -> Iterable[Fault]:
        """Where the main grammar has none to tell, and no one name is at fault, it tells where reading stops."""
        return list(self._misused(text)) or (super().problems(text) if self._loose.accepts(text) else [])

    def _misused(self, text: str) -> Iterator[Fault]:
        """Each is mended before the next is looked for."""
        symbols, growth, invented = list(symbols_of(text, self._unit)), 0, set[tuple[str, ...]]()
        offsets = [*(word.start() for word in re.finditer(r"\S+", text)), len(text)] if self._unit == "words" else None
        for _ in range(_MOST_FAULTS):
            if (misuse := self._misuse(symbols)) is None:
                return
            start = max(misuse.start - growth, 0)
            if not (misuse.is_copy and tuple(misuse.others[0]) in invented):  # else it follows from a mending
                yield Fault(offsets[start] if offsets else start, misuse.what, misuse.expected)
            if (mended := next(self._mended(symbols, misuse), None)) is None:
                return
            invented.add(tuple(mended[misuse.start : misuse.end + len(mended) - len(symbols)]))
            growth, symbols = growth + len(mended) - len(symbols), mended

    def rewrites(self, text: str) -> Iterable[str]:
        symbols = list(symbols_of(text, self._unit))
        misuse = self._misuse(symbols)
        return (join(mended, self._unit) for mended in self._mended(symbols, misuse)) if misuse else ()

    def events(self, text: str) -> list[Event]:
        """Those of a parse of a valid text."""
        rules = Rules(self._binding, self.operand, self._roles, keeps_all=True)
        return events_of(self._reader(rules), symbols_of(text, self._unit))

    @cached_property
    def _shared(self) -> tuple[Rules, Outlooks | WordOutlooks]:
        def made() -> tuple[Rules, Outlooks | WordOutlooks]:
            rules = Rules(self._binding, self.operand, self._roles, keeps_all=False)
            return rules, Outlooks(rules) if self._unit == "chars" else WordOutlooks(rules)

        return memory.kept(self._binding, self._key, made, lambda _: _RULES_BYTES)

    @cached_property
    def _automaton(self) -> Automaton:
        """Examples with the same rules and catalogues share it, unless there are checks, which see the record."""
        if self._has_checks:
            return Automaton(self._reader(self._shared[0]))
        key = tuple(self._lists.values())
        return memory.kept(self._shared[1], key, lambda: Automaton(self._reader(self._shared[0])), lambda _: 0)

    def _reader(self, rules: Rules) -> Reader:
        catalogues = {name: _catalogue(items, self._unit) for name, items in self._lists.items()}
        return Reader(
            rules, (lambda role, text: not self._why_not(role, text)) if self._has_checks else None, catalogues
        )

    def _why_not(self, role: Role, symbols: Symbols) -> str:
        failure = self._verdicts.failure(join(symbols, self._unit), role.name)
        return failure[1] if failure else ""

    def _misuse(self, symbols: list[str]) -> Misuse | None:
        """None where the main grammar has a fault to tell at that place, or before it."""
        misuse = first_misuse(
            self._automaton, "".join(symbols) if self._unit == "chars" else tuple(symbols), self._why_not
        )
        read = sum(1 for _ in self._automaton.path(symbols)) if misuse else 0
        is_well_formed = self._loose.start().extend(join(symbols[:read], self._unit))
        is_cut_short = read > len(symbols) and is_well_formed and not is_well_formed.valid
        return misuse if is_well_formed and not is_cut_short else None

    def _mended(self, symbols: list[str], misuse: Misuse) -> Iterator[list[str]]:
        """With each other name after which reading goes on."""
        for other in misuse.others:
            mended, end = [*symbols[: misuse.start], *other, *symbols[misuse.end :]], misuse.start + len(other)
            path = list(self._automaton.path(mended[: end + 1]))
            if len(path) > end + 1 or (len(path) > len(mended) and path[-1].accepting):
                yield mended

    def _ending(self, start: Kernel) -> list[str]:
        """Best first, by what is left to write once any known name that is being read has ended."""
        ways: dict[Kernel, tuple[Kernel, str]] = {start: (start, "")}
        queue, least, detours = [(min(start.to_go), 0, start)], min(start.to_go), 0
        while queue and detours < _DETOURS:
            to_go, _, kernel = heapq.heappop(queue)
            least, detours = min(least, to_go), detours + 1 if to_go[0] >= least[0] and not to_go[1] else 0
            if kernel.accepting:
                backwards = []
                while kernel is not start:
                    kernel, symbol = ways[kernel]
                    backwards.append(symbol)
                return backwards[::-1]
            for symbol in self._next_symbols(kernel):
                if (after := kernel.after(symbol)) and after not in ways:
                    ways[after] = kernel, symbol
                    heapq.heappush(queue, (min(after.to_go), len(ways), after))
        return []

    def _next_symbols(self, kernel: Kernel) -> Iterator[str]:
        """Those of known names, and of each class that can be read enough for one of them to make a new name."""
        rules, items = self._shared[0], kernel.closure().items
        alphabet, mask, declared = rules.alphabet, 0, 0
        for item in items:
            yield from item.reading.children if item.reading else ()
            for classes, _ in () if item.reading else rules.moves(item.state).reads:
                mask |= classes
                declared = (
                    max([declared, *(it.count for it in item.memory.sets if item.memory.recording)])
                    if item.memory
                    else 0
                )
        for of_class in (it for it in range(mask.bit_length()) if mask >> it & 1):
            yield from itertools.islice(alphabet.members(of_class), declared + 1)


class WordNames(Names):
    """Under `words`. A state is a kernel, with the start of the next word."""

    def start(self) -> Any:
        return self._automaton.start, ""

    def step(self, state: Any, char: str) -> Any:
        kernel, word = state
        if char.isspace():
            after = kernel.after(word) if word else kernel
            return after and (after, "")
        return (kernel, word + char) if self._words.may_start_with(kernel, word + char) else None

    def valid(self, state: Any) -> bool:
        after = self.step(state, " ")
        return bool(after and after[0].accepting)

    def distance(self, state: Any) -> int:
        return int(max(state[0].fewest - bool(state[1]), 0))

    def remembered(self, state: Any) -> Iterable[str]:
        return self._rests(state).children

    def ending(self, state: Any) -> str:
        kernel, word = state
        for whole in (word, *(word + "".join(rest) for rest in self._rests(state).names())) if word else [""]:
            after = kernel.after(whole) if whole else kernel
            if after and ((rest := self._ending(after)) or after.accepting):
                return " ".join([whole[len(word) :], *rest] if word else rest)
        return ""

    def _rests(self, state: Any) -> Trie:
        """What is left of the known words that start as this one does."""
        return self._words.next_words(state[0]).known.after(state[1]) or NO_NAMES

    @cached_property
    def _words(self) -> WordOutlooks:
        return cast(WordOutlooks, self.foresight())


def _catalogue(items: tree.Data, unit: Any) -> Trie:
    return derived(items, (Catalogue, unit), lambda: Catalogue.of(texts_of(items), unit))
