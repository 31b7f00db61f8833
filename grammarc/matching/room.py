"""Whether a valid output can be finished in the tokens that are left.

A yes is always proven by a way to finish, so a matcher never runs into a dead end. In order of cost, these tell:

1. the distance, where the vocabulary can write each byte; and the longest token, which bounds what any can write;
2. the longest token along a shortest ending, again and again;
3. a best-first search over all tokens, since a longer text may take fewer of them.

With a small vocabulary the search runs to its end, and a no is proven too. With a model's it would never end, as any
token can go on a string. So there it is made only for a near miss, and is cut short.
"""

from __future__ import annotations

import heapq
import math

import numpy as np

from grammarc.jit import Ints
from grammarc.matching.masks import Masks, Point

_SMALL_TRIE = 2_000  # nodes
_LONG_SEARCH, _SHORT_SEARCH = 20_000, 12  # points that are looked into, with a small vocabulary and with a large one
_NEAR_MISS = 2  # tokens
_BYTES_PER_TOKEN = 3  # about what subwords write; it only orders the search


class Finisher:
    """What one matcher and its forks have learnt. Others do not share it, so results never depend on them."""

    def __init__(self, masks: Masks) -> None:
        self._masks, self._by_bytes = masks, masks.spells_by_bytes
        self._is_thorough = masks.vocabulary.nodes <= _SMALL_TRIE
        self._enough: dict[int, float] = {}  # by position: the tokens of the best ending found; infinite for none
        self._too_few: dict[int, int] = {}

    def mask(self, position: int, valid: bool, room: int) -> Ints:
        """The tokens after which `room` more will do."""
        if self._by_bytes:
            mask, farthest = self._masks.mask(position)
            if farthest <= room:
                return mask
        vocabulary = self._masks.vocabulary
        allowed = np.zeros(vocabulary.size, np.bool_)
        if room >= 0:
            points, tokens, leads_to = self._masks.successors(position)
            for point in points:  # one search may find an ending for a point that another has given up
                self.fits(point, room)
            allowed[tokens] = np.array([self._known(point) <= room for point in points], np.bool_)[leads_to]
        allowed[vocabulary.tables.stops] = valid
        return vocabulary.bitmask(allowed)[:-1]

    def fits(self, point: Point, room: int) -> bool:
        if self._known(point) <= room:
            return True
        if self._is_hopeless(point, room):
            return False
        usual = self.greedy(point)
        if usual > room and (self._is_thorough or not room + _NEAR_MISS < usual < math.inf):
            self._search(point, room)
        return self._known(point) <= room

    def greedy(self, start: Point) -> float:
        """The tokens of an ending that always takes the longest token towards the end; infinite if it gets stuck."""
        path = [start]
        while not path[-1].valid and path[-1].position not in self._enough:
            points = self._nearer(path[-1])
            if not points:
                self._enough[path[-1].position] = math.inf
                break
            path.append(min(points, key=lambda point: (not point.valid, point.distance)))
        self._record(path)
        return self._known(start)

    def _nearer(self, point: Point) -> list[Point]:
        """Few tokens keep to a shortest ending, so they are quick to find. Others are looked at only if none does."""
        points = self._masks.successors(point.position, nearing=True).points
        return points or [it for it in self._masks.successors(point.position).points if it.distance < point.distance]

    def _known(self, point: Point) -> float:
        if point.valid:
            return 0
        return min(self._enough.get(point.position, math.inf), point.distance if self._by_bytes else math.inf)

    def _is_hopeless(self, point: Point, room: int) -> bool:
        too_far = self._masks.needed_bytes(point) > room * self._masks.vocabulary.longest
        return too_far or room <= self._too_few.get(point.position, 0)

    def _record(self, path: list[Point]) -> None:
        """Each point of `path` leads to the next by one token."""
        for point, after in zip(path[-2::-1], path[:0:-1], strict=True):
            self._enough[point.position] = min(self._known(point), 1 + self._known(after))

    def _search(self, start: Point, room: int) -> None:
        used, parents = {start: 0}, dict[Point, Point]()
        queue = [(0.0, start)]
        for _ in range(_LONG_SEARCH if self._is_thorough else _SHORT_SEARCH):
            if not queue:
                self._too_few |= {
                    point.position: max(room - count, self._too_few.get(point.position, 0))
                    for point, count in used.items()
                }
                return
            point = heapq.heappop(queue)[1]
            count = used[point] + 1
            for after in (
                self._masks.successors(point.position).points if self.greedy(point) > room - used[point] else ()
            ):
                if count < used.get(after, math.inf):
                    used[after], parents[after] = count, point
                    if self._known(after) <= room - count:
                        point = after
                        break
                    if not self._is_hopeless(after, room - count):
                        heapq.heappush(queue, (count + after.distance / _BYTES_PER_TOKEN, after))
            if self._known(point) <= room - used[point]:
                path = [point]
                while path[-1] in parents:
                    path.append(parents[path[-1]])
                return self._record(path[::-1])
        self._too_few[start.position] = room
