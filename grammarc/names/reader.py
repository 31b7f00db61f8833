"""Earley's algorithm (1970), with a memory in each item.

A text is valid if some derivation of it keeps to the roles of its rules. So each item carries what its own derivation
has captured and declared, and two items are the same only if their memories are.

The items that have just read a symbol are a *kernel*. It is closed only when the next symbol is known, and only along
edges that can lead to that symbol. So a check is not asked about a text that could merely have ended where it stands.

Items that wait for a rule to end are kept in `Callers`. Equal kernels and
equal callers are one object, so `automaton.py` can keep the steps between kernels.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from grammarc.engine import DEAD
from grammarc.limits import Limits
from grammarc.names.rules import RECALLS, TESTS, Rules
from grammarc.names.sets import NO_NAMES, Recording, Symbols, Trie
from grammarc.spec.tree import Role

ANY_SYMBOL = -1
"""The mask of every class, and of the end."""
_ITEM_WORK = 1_000  # what one item of a closure counts for against `Limits.work`

Passes = Callable[[Role, Symbols], bool]
"""Whether a text passes the checks of the rule that has this role."""


class Trail:
    """The rules that have ended within one rule, as a list that grows at its head. Each has a trail of its own.

    All trails are equal, so that an item is kept only once, with the first derivation that was found for it.
    """

    def __init__(self, before: Trail | None = None, last: tuple[int, int, int, Trail] | None = None) -> None:
        """`last` is a rule, where it began and ended, and the trail within it."""
        self.before, self.last = before, last

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trail)

    def __hash__(self) -> int:
        return 0


class Memory(NamedTuple):
    """A capture is kept as the set of its one text. `recording` is None unless an open rule will need its own text,
    and `gap` counts the symbols of filler that it ends with."""

    captures: tuple[Trie, ...]
    sets: tuple[Trie, ...]
    recording: Recording | None = None
    gap: int = 0
    trail: Trail | None = None


class Item(NamedTuple):
    """The rule that `state` is in was called as `call`, by some of `callers`, which are None while they are being
    gathered. If the item is `reading` a known name, that is what is left of it, and `state` comes after it."""

    state: int
    callers: Callers | None
    call: Hashable
    memory: Memory | None
    reading: Trie | None = None


class Callers:
    """For some calls that were made at one place, the items that go on once each ends. A lone call is None."""

    def __init__(self, waiting: Mapping[Hashable, Iterable[Item]], fewest: list[int]) -> None:
        self.given = waiting
        self.forgetful: tuple[Callers, dict[Hashable, Hashable]] | None = None
        """The same without memories, and what each call is there, once `outlooks.py` has worked that out."""
        self.of = {call: [it._replace(callers=it.callers or self) for it in items] for call, items in waiting.items()}
        self.fewest: dict[Hashable, int] = dict.fromkeys(waiting, DEAD) or {None: 0}
        """For each call, the fewest symbols that finish the text after it."""
        while self._lower_fewest(fewest):
            pass

    def _lower_fewest(self, fewest: list[int]) -> bool:
        before = dict(self.fewest)
        for call, items in self.of.items():
            self.fewest[call] = min(fewest[it.state] + (it.callers or self).fewest[it.call] for it in items)
        return self.fewest != before


class Closure:
    """What a kernel leads to without reading a symbol."""

    def __init__(self) -> None:
        self.items: dict[Item, None] = {}
        self.waiting = defaultdict[Hashable, dict[Item, None]](dict)
        self.accepting: list[Item] = []
        self.refused: list[tuple[Role, Symbols, int]] = []
        """The tests that were failed, each with its text, and the number of symbols of filler after that."""
        self.recalled: list[tuple[Role, Trie]] = []
        """The known names that may start here."""
        self.has_untried_test = False


class Reader:
    """An item that has no memory gets past no test, and into no known name. `passes` is needed only for checks."""

    def __init__(self, rules: Rules, passes: Passes | None, catalogues: Mapping[str, Trie]) -> None:
        self.rules, self._passes, self._catalogues = rules, passes, catalogues
        self._slots = {kind: _slots(rules, kind) for kind in ("capture", "declare")}
        self._no_captures = (NO_NAMES,) * len(self._slots["capture"])
        self._nothing_yet, self.root = Recording(), Callers({}, rules.fewest)
        self._most_items = max(rules.limits.work, Limits.work) // _ITEM_WORK
        self._callers: dict[Hashable, Callers] = {}
        self._sums: dict[tuple[Trie, Symbols], Trie] = {}

    def first_item(self, *, with_trail: bool = False) -> Item:
        memory = Memory(self._no_captures, (NO_NAMES,) * len(self._slots["declare"]))
        memory = memory._replace(recording=self._nothing_yet, trail=Trail()) if with_trail else memory
        return Item(self.rules.starts[0], self.root, None, memory)

    def closure(self, kernel: Iterable[Item], ahead: int, *, tries_tests: bool = True) -> Closure:
        """Only with the items that may read one of the classes `ahead`."""
        rules, closure, stack = self.rules, Closure(), list(kernel)[::-1]
        ended = defaultdict[Hashable, list[Item]](list)  # the calls that have ended where they began
        while stack:
            item = stack.pop()
            state, callers, call, memory, reading = item
            if item in closure.items or not (reading or rules.ahead(state) & ahead):
                continue
            closure.items[item] = None
            if reading:
                stack += [Item(state, callers, call, memory)] * reading.is_end
                continue
            _, calls, skips, is_final = rules.moves(state)
            stack += [Item(target, callers, call, memory) for target in skips]
            for rule, target in calls:
                caller = Item(target, callers, call, memory)
                if (role := rules.roles[rule]) and role.function in RECALLS:
                    stack += self._recalling(role, caller, closure)
                    continue
                inner = memory and self._on_entering(role, memory)
                closure.waiting[rule, inner][caller] = None
                stack.append(Item(rules.starts[rule], None, (rule, inner), inner))
                stack += [
                    it for done in ended[rule, inner] for it in self._returns(done, [caller], closure, tries_tests)
                ]
            if is_final and callers is self.root:
                closure.accepting.append(item)
            elif is_final and rules.after_rule(rules.rule_of[state]) & ahead:
                ended[call] += [] if callers else [item]
                stack += self._returns(
                    item, callers.of[call] if callers else closure.waiting[call], closure, tries_tests
                )
            if len(closure.items) > self._most_items:
                raise rules.limits.exceeded("work", "the number of ways in which this text gives out its names")
        return closure

    def scanned(self, closure: Closure, symbol: str, of_class: int) -> list[Item]:
        """The next kernel."""
        items = []
        for state, callers, call, memory, reading in closure.items:
            if memory and memory.recording:
                memory = Memory(memory.captures, memory.sets, memory.recording.then(symbol), 0, memory.trail)
            if not reading:
                reads = self.rules.moves(state).reads
                items += [Item(target, callers, call, memory) for mask, target in reads if mask >> of_class & 1]
            elif rest := reading.children.get(symbol):
                items.append(Item(state, callers, call, memory, rest if rest.children else None))
        return self._with_callers(items, closure.waiting)

    def _with_callers(self, items: list[Item], waiting: Mapping[Hashable, Iterable[Item]]) -> list[Item]:
        """Each call gets `Callers` of its own, so that equal stacks are one object wherever their rules began. Only
        calls that wait for one another, as under left recursion, have to share theirs."""
        calls, needs = [item.call for item in items if not item.callers], dict[Hashable, list[Hashable]]()
        if not calls:
            return items
        while calls:
            if (call := calls.pop()) not in needs:
                needs[call] = [caller.call for caller in waiting[call] if not caller.callers]
                calls += needs[call]
        own: dict[Hashable, Callers] = {}

        def resolved(item: Item) -> Item:
            return item if item.callers else Item(item.state, own[item.call], None, item.memory, item.reading)

        try:
            for call in TopologicalSorter(needs).static_order() if any(needs.values()) else needs:
                own[call] = self.callers({None: list(map(resolved, waiting[call]))})
        except CycleError:
            shared = self.callers({call: waiting[call] for call in needs})
            return [item if item.callers else item._replace(callers=shared) for item in items]
        return list(map(resolved, items))

    def callers(self, waiting: Mapping[Hashable, Iterable[Item]]) -> Callers:
        key = frozenset((call, item) for call, items in waiting.items() for item in items)
        return self._callers.get(key) or self._callers.setdefault(key, Callers(waiting, self.rules.fewest))

    def _recalling(self, role: Role, caller: Item, closure: Closure) -> list[Item]:
        if caller.memory is None:
            names = NO_NAMES
        elif role.function == "catalogue":
            names = self._catalogues[role.name]
        else:
            kind, known = (
                ("capture", caller.memory.captures) if role.function == "copy" else ("declare", caller.memory.sets)
            )
            names = known[self._slots[kind][role[1:]]] if role[1:] in self._slots[kind] else NO_NAMES
        closure.recalled.append((role, names))
        return [caller._replace(reading=names)]

    def _on_entering(self, role: Role | None, memory: Memory) -> Memory:
        """The captures of one of the spec's own rules are not seen in those that it calls."""
        captures, sets, recording, gap, trail = memory
        function = role and role.function
        if function in ("capture", *TESTS):
            recording = recording or self._nothing_yet
        is_inside_its_rule = function in ("capture", "declare", "scope")
        return Memory(captures if is_inside_its_rule else self._no_captures, sets, recording, gap, trail and Trail())

    def _returns(self, done: Item, callers: Iterable[Item], closure: Closure, tries_tests: bool) -> list[Item]:
        rule = self.rules.rule_of[done.state]
        if self.rules.function_of(rule) in TESTS and not (tries_tests and done.memory):
            closure.has_untried_test = True
            return []
        if done.memory is None:
            return list(callers)
        after = ((it, self._on_leaving(rule, it.memory, done.memory, closure)) for it in callers if it.memory)
        return [Item(caller.state, caller.callers, caller.call, memory) for caller, memory in after if memory]

    def _on_leaving(self, rule: int, outer: Memory, inner: Memory, closure: Closure) -> Memory | None:
        """The caller's memory after the rule, or None if the rule fails its test."""
        role, (captures, sets, recording, gap, trail) = self.rules.roles[rule], inner
        function, start = role and role.function, outer.recording.length if outer.recording else 0
        text = recording.since(start) if recording and function in ("capture", *TESTS) else ()
        if role is None or function in ("check", "filler"):
            captures = outer.captures
        if role and function == "capture":
            captures = _with(captures, self._slots["capture"][role[1:]], self._sum(NO_NAMES, text))
        elif role and function in ("declare", "scope") and role[1:] in self._slots["declare"]:
            slot = self._slots["declare"][role[1:]]
            if function == "declare" and sets[slot].has(text):
                closure.refused.append((role, text, 0))
                return None
            sets = _with(sets, slot, self._sum(sets[slot], text) if function == "declare" else outer.sets[slot])
        elif role and function == "check" and self._passes:
            if not self._passes(role, own := text[: max(len(text) - gap, 0)]):
                closure.refused.append((role, own, len(text) - len(own)))
                return None
        elif function == "filler" and recording:
            gap = outer.gap + recording.length - start
        if trail and recording:
            trail = Trail(outer.trail, (rule, start, recording.length, trail))
        return Memory(captures, sets, recording, gap, trail) if outer.recording else Memory(captures, sets)

    def _sum(self, names: Trie, name: Symbols) -> Trie:
        return self._sums.get((names, name)) or self._sums.setdefault((names, name), names.adding(name))


def _slots(rules: Rules, function: str) -> dict[Any, int]:
    """A place in a memory for each name that a rule of this role gives a value."""
    names = dict.fromkeys(role[1:] for role in rules.roles if role and role.function == function)
    return {name: slot for slot, name in enumerate(names)}


def _with(tries: tuple[Trie, ...], slot: int, trie: Trie) -> tuple[Trie, ...]:
    return (*tries[:slot], trie, *tries[slot + 1 :])
