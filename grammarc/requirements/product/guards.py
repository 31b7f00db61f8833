"""Narrows a matcher's masks by the requirements that have a foresight. It bars only what one of them bars by itself."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from grammarc.engine import Ints
from grammarc.matching.foresight import ROOT, Sights, code_points_from, split_off_partial
from grammarc.matching.vocabulary import TokenTrie
from grammarc.requirements.product.masks import SPACE_MAY_COME
from grammarc.requirements.protocol import Requirement


class Guard(NamedTuple):
    """One requirement, after some bytes: its `state`, and the `partial` character that follows. It never changes."""

    requirement: Requirement[Any]
    sights: Sights
    state: Hashable
    partial: bytes

    @property
    def valid(self) -> bool:
        return self.partial in (b"", SPACE_MAY_COME) and self.requirement.valid(self.state)

    @property
    def distance(self) -> int:
        return self.requirement.distance(self.state)

    def after(self, data: bytes) -> Guard | None:
        requirement, sights, state, partial = self
        read = split_off_partial(data.removeprefix(b" ") if partial == SPACE_MAY_COME else partial + data)
        if read is None:
            return None
        for char in read[0]:
            if (state := requirement.step(state, char)) is None:
                return None
        return Guard(requirement, sights, state, read[1]) if not read[1] or self._may_end(state, read[1]) else None

    def mask(self) -> Ints:
        """The tokens that it allows next, and the stops, whether or not it is valid."""
        mask = self.sights.masks.get(self[2:])
        return self.sights.keep(self[2:], self._walked()) if mask is None else mask

    def _may_end(self, state: Hashable, partial: bytes) -> bool:
        """Whether these first bytes can become a character that it reads."""
        requirement, (low, high) = self.requirement, code_points_from(partial)
        codes = [low, *self.sights.starts_between(low, high), *map(ord, requirement.remembered(state))]
        return any(requirement.step(state, chr(code)) is not None for code in codes if low <= code <= high)

    def _walked(self) -> Ints:
        sights, foresight, trie = self.sights, self.sights.foresight, self.sights.trie
        bits = bytearray(4 * (sights.vocabulary.words + 1))  # the spare word takes the nodes where no token ends
        mask, tokens, waiting = np.frombuffer(bits, "<i4"), [*sights.vocabulary.stops], [(ROOT, self)]
        while waiting:
            node, guard = waiting.pop()
            asked = dict(trie.children(node) if guard.partial else ())
            for outlook in () if guard.partial else foresight.outlooks(guard.state):
                few, many, further = sights.below(node, outlook)
                tokens += few
                asked.update(further)
                if many is not None:
                    mask |= many
            for lower, way in asked.items():
                if after := guard.after(way):
                    tokens.append(trie.tokens[lower])
                    if trie.skips[lower] > lower + 1:
                        waiting.append((lower, after))
        for token in tokens:
            bits[token >> 3] |= 1 << (token & 7)
        return mask[:-1]


def guards_of(requirements: Sequence[Requirement[Any]], vocabulary: TokenTrie, strip_space: bool) -> list[Guard]:
    """At the start of an output."""
    partial = SPACE_MAY_COME * strip_space
    return [Guard(it, Sights.of(it.foresight(), vocabulary), it.start(), partial) for it in requirements]
