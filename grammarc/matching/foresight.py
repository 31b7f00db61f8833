"""The tokens that a requirement allows, found without stepping it through each of them.

An *outlook* is what a state comes to once it forgets whatever the next few characters are unlikely to depend on. Many
states share one. Outlooks make an automaton, with a move to ASK wherever only the state itself can tell. The engine
runs that automaton over the trie of tokens, once for each outlook. A mask is then the tokens that passed, and those
below the few nodes that were asked about, which are found in the same way from the states there.
"""

from __future__ import annotations

import codecs
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from grammarc import memory
from grammarc.engine import ASKED, BARRED, NO_BYTE, PASSED, Ints, follow_table
from grammarc.forking import new_lock
from grammarc.matching.vocabulary import TokenTrie
from grammarc.units import MAX_CODE_POINT

ASK = "ask"
ROOT = -1
"""The node above the trie's first ones."""

_ASCII = 128
_NO_CHARACTER, _NOT_UTF8, _FIRST_PARTIAL = -1, -2, -3  # in place of a node's code point; further partials count down
_FEW_TOKENS = 64  # up to so many are quicker to set one by one than as a whole mask
_SIGHT_BYTES = 500
_KEPT_MASKS = 128


class Foresight(Protocol):
    """What a requirement can tell of its next characters. Examples may share it, and its tables with it."""

    def outlooks(self, state: Any) -> Iterable[Hashable]:
        """A text can follow the state if it can follow one of these. If it can follow none, and none leads to ASK on
        the way, it cannot."""

    def moves(self, outlook: Any) -> Iterable[tuple[int | str, Hashable]]:
        """A class or an ASCII character, with the next outlook or ASK. A character's move overrules that of its class,
        unless that is to ASK."""

    def symbol_classes(self) -> tuple[Ints, Ints]:
        """The code points at which the class changes, and the class from each on."""


class Borrowed(NamedTuple):
    """An outlook of another foresight, which more examples share."""

    foresight: Foresight
    outlook: Hashable


class Sight(NamedTuple):
    """What one outlook sees below one node: the tokens that pass, and each node to ask about, with the way to it."""

    few: list[int]
    many: Ints | None
    asked: list[tuple[int, bytes]]


class CharacterTrie:
    """The whole trie of a vocabulary, with the character that each node completes."""

    def __init__(self, vocabulary: TokenTrie) -> None:
        tables, self._pieces = vocabulary.tables, vocabulary.pieces
        self.nodes = tables.tries[tables.starts[-2] :]
        self.values, self.depths, self.skips, self.tokens = self.nodes.T.tolist()
        partials, pending, codes = dict[bytes, int](), [b""] * (vocabulary.longest + 2), []
        for value, depth in zip(self.values, self.depths, strict=True):
            data = pending[depth] + (b"" if value == NO_BYTE else bytes([value]))
            text, pending[depth + 1] = split_off_partial(data) or (None, b"")
            if pending[depth + 1]:
                codes.append(_FIRST_PARTIAL - partials.setdefault(data, len(partials)))
            else:
                codes.append(_NOT_UTF8 if text is None else ord(text) if text else _NO_CHARACTER)
        self.codes, self.partials = np.array(codes, np.int32), list(partials)

    @staticmethod
    def of(vocabulary: TokenTrie) -> CharacterTrie:
        return memory.kept(vocabulary, CharacterTrie, lambda: CharacterTrie(vocabulary), lambda it: 8 * it.nodes.nbytes)

    def below(self, node: int) -> range:
        return range(node + 1, len(self.skips) if node == ROOT else self.skips[node])

    def children(self, node: int) -> list[tuple[int, bytes]]:
        children, below = [], self.below(node)
        while below:
            children.append((below.start, self.way(node, below.start)))
            below = range(self.skips[below.start], below.stop)
        return children

    def way(self, node: int, lower: int) -> bytes:
        """The bytes that lead from one node down to another."""
        token = next(self.tokens[it] for it in range(lower, self.skips[lower]) if self.tokens[it] < len(self._pieces))
        piece: bytes = self._pieces[token]
        return piece[0 if node == ROOT else self.depths[node] + 1 : self.depths[lower] + 1]


class Sights:
    """The table of one foresight's moves, and what it sees in one vocabulary. Threads may share it.

    Its columns are the ASCII characters, the classes, and then one for each set of classes that a character which is
    half written may turn out to be in.
    """

    def __init__(self, foresight: Foresight, vocabulary: TokenTrie) -> None:
        self.trie = trie = CharacterTrie.of(vocabulary)
        self.foresight, self.vocabulary, self._lock = foresight, vocabulary, new_lock()
        self.masks: dict[Hashable, Ints] = {}
        """Those of the latest states."""
        self._starts, _ = starts, classes = foresight.symbol_classes()

        def classes_of(codes: Any) -> Ints:
            return np.asarray(classes.take(starts.searchsorted(codes, "right") - 1))

        self._first_partial = _ASCII + int(classes.max()) + 1
        self._class_of_column = np.concatenate([classes_of(np.arange(_ASCII)), np.arange(classes.max() + 1)])
        spans = (starts.searchsorted(code_points_from(partial), "right") for partial in trie.partials)
        sets, set_of = dict[frozenset[int], int](), []
        for first, end in spans:
            set_of.append(sets.setdefault(frozenset(classes[first - 1 : end].tolist()), len(sets)))
        self._may_become = np.array([np.isin(np.arange(classes.max() + 1), list(it)) for it in sets], np.bool_)
        self._same, self._never = self._first_partial + len(sets), self._first_partial + len(sets) + 1
        special = np.array([self._same, self._never, *(self._first_partial + number for number in set_of)])
        whole = np.where(trie.codes < _ASCII, trie.codes, _ASCII + classes_of(trie.codes))
        self._columns = np.where(trie.codes < 0, special.take(~trie.codes, mode="clip"), whole).astype(np.int32)

        self._outlooks: list[Hashable] = [None, ASK]
        self._numbers: dict[Hashable, int] = {ASK: ASKED}
        self._moves, self._known = np.zeros((0, self._never + 1), np.int32), np.zeros(0, np.bool_)
        self._seen: dict[tuple[int, Hashable], Sight] = {}

    @staticmethod
    def of(foresight: Foresight, vocabulary: TokenTrie) -> Sights:
        return memory.kept(foresight, vocabulary, lambda: Sights(foresight, vocabulary), lambda it: it._columns.nbytes)

    def keep(self, state: Hashable, mask: Ints) -> Ints:
        self.masks = self.masks if len(self.masks) < _KEPT_MASKS else {}
        return self.masks.setdefault(state, mask)

    def starts_between(self, low: int, high: int) -> list[int]:
        """The code points there at which the class changes."""
        return list(self._starts[slice(*self._starts.searchsorted([low, high + 1]))].tolist())

    def below(self, node: int, outlook: Hashable) -> Sight:
        if isinstance(outlook, Borrowed):
            return Sights.of(outlook.foresight, self.vocabulary).below(node, outlook.outlook)
        if (sight := self._seen.get((node, outlook))) is None:
            with self._lock:
                sight = self._seen[node, outlook] = self._look(node, outlook)
            memory.charge(id(self), _SIGHT_BYTES + (0 if sight.many is None else sight.many.nbytes))
        return sight

    def _look(self, top: int, outlook: Hashable) -> Sight:
        trie, vocabulary, below = self.trie, self.vocabulary, self.trie.below(top)
        path = np.full(vocabulary.longest + 2, self._number(outlook), np.int32)
        marks, node = np.zeros(len(trie.nodes), np.uint8), below.start
        while (
            node := follow_table(trie.nodes, self._columns, self._moves, self._known, path, marks, node, below.stop)
        ) < below.stop:
            self._learn(int(path[trie.depths[node]]))
        reached = below.start + marks[below.start : below.stop].view(np.bool_).nonzero()[0]
        tokens = trie.nodes[reached[marks[reached] == PASSED], 3]
        tokens = tokens[tokens < vocabulary.size]
        asked = [(node, trie.way(top, node)) for node in reached[marks[reached] == ASKED].tolist()]
        if len(tokens) <= _FEW_TOKENS:
            return Sight(tokens.tolist(), None, asked)
        flags = np.zeros(vocabulary.size, np.bool_)
        flags[tokens] = True
        return Sight([], vocabulary.bitmask(flags), asked)

    def _number(self, outlook: Hashable) -> int:
        if outlook not in self._numbers:
            self._numbers[outlook] = len(self._outlooks)
            self._outlooks.append(outlook)
            if len(self._outlooks) > len(self._known):
                more = 2 * len(self._outlooks) - len(self._known)
                self._moves, self._known = np.pad(self._moves, ((0, more), (0, 0))), np.pad(self._known, (0, more))
                memory.charge(id(self), more * self._moves[0].nbytes)
        return self._numbers[outlook]

    def _learn(self, number: int) -> None:
        """Fills in the moves of one outlook."""
        by_class, by_character = [BARRED] * (self._first_partial - _ASCII), dict[int, int]()
        for read, outlook in self.foresight.moves(self._outlooks[number]):
            if isinstance(read, str):
                by_character[ord(read)] = self._number(outlook)
            else:
                by_class[read] = self._number(outlook)
        row, of_classes = self._moves[number], np.array(by_class)
        row[: self._first_partial] = of_classes.take(self._class_of_column)
        for column, target in by_character.items():
            row[column] = ASKED if row[column] == ASKED else target
        if len(self._may_become) and any(by_class):
            best = (self._may_become * of_classes).max(1)
            row[self._first_partial : self._same] = np.where(best > ASKED, number, best)
        row[self._same], self._known[number] = number, True


def split_off_partial(data: bytes) -> tuple[str, bytes] | None:
    """The whole characters, and the first bytes of one more. None if no UTF-8 starts so."""
    try:
        text, used = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    return text, data[used:]


@cache
def code_points_from(partial: bytes) -> tuple[int, int]:
    """The first and the last that these first bytes of a character can become. UTF-8 keeps their order."""
    codes = range(MAX_CODE_POINT + 1)

    def start(code: int) -> bytes:
        return chr(code).encode(errors="surrogatepass")[: len(partial)]

    return bisect_left(codes, partial, key=start), bisect_right(codes, partial, key=start) - 1
