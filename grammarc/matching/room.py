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

from grammarc.engine import Ints
from grammarc.matching.masks import MaskSource, Point

_SMALL_TRIE = 2_000  # nodes
# The points that the searches for one mask or token may meet. With a small vocabulary it is seldom reached.
_THOROUGH_WORK, _QUICK_WORK = 300_000, 3_000
_LEAST_WORK = 100  # of looking into one point with a large vocabulary, however few it leads to
_NEAR_MISS = 2  # tokens
_BYTES_PER_TOKEN = 3  # about what subwords write; it only orders the search


class Finisher:
    """What one matcher and its forks have learnt. Others do not share it, so results never depend on them."""

    def __init__(self, masks: MaskSource) -> None:
        self._masks = masks
        self._is_thorough = masks.vocabulary.nodes <= _SMALL_TRIE
        self._allowance = (_THOROUGH_WORK if self._is_thorough else _QUICK_WORK) // masks.point_cost
        self._enough: dict[int, float] = {}  # by position: the tokens of the best ending found; infinite for none
        self._too_few: dict[int, int] = {}
        self._work_left = 0

    def mask(self, position: int, valid: bool, room: int) -> Ints:
        """The tokens after which `room` more will do."""
        mask, enough = self._masks.mask(position)
        if enough <= room:
            return mask
        vocabulary = self._masks.vocabulary
        allowed = np.zeros(vocabulary.size, np.bool_)
        if room >= 0:
            points, leads_to = self._masks.successors(position)
            self._work_left = self._allowance
            for point in sorted(points, key=lambda point: point.distance):
                self._fits(point, room)
            # Only now, as one search may find an ending for a point that another has given up.
            allowed = np.array([False, *(self._known(point) <= room for point in points)]).take(leads_to)
        allowed[vocabulary.tables.stops] = valid
        return vocabulary.bitmask(allowed)[:-1]

    def fits(self, point: Point, room: int) -> bool:
        self._work_left = self._allowance
        return self._fits(point, room)

    def _fits(self, point: Point, room: int) -> bool:
        if self._known(point) <= room:
            return True
        if self._is_hopeless(point, room):
            return False
        usual = self.greedy(point)
        is_near_miss = not room + _NEAR_MISS < usual < math.inf
        if usual > room and (self._is_thorough or is_near_miss):
            self._search(point, room)
        if self._known(point) > room:
            self._too_few[point.position] = room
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
        return min(self._enough.get(point.position, math.inf), self._masks.enough_tokens(point))

    def _is_hopeless(self, point: Point, room: int) -> bool:
        too_far = self._masks.least_bytes(point) > room * self._masks.vocabulary.longest
        return too_far or room <= self._too_few.get(point.position, 0)

    def _record(self, path: list[Point]) -> None:
        """Each point of `path` leads to the next by one token."""
        for point, after in zip(path[-2::-1], path[:0:-1], strict=True):
            self._enough[point.position] = min(self._known(point), 1 + self._known(after))

    def _search(self, start: Point, room: int) -> None:
        """Records an ending if it finds one. If it runs out of points, none of those that it met has any."""
        paths, queue = {start: [start]}, [(0.0, 0, start)]
        while self._work_left > 0:
            path = paths[heapq.heappop(queue)[-1]]
            if self.greedy(path[-1]) <= room - (len(path) - 1):
                return self._record(path)
            points = self._masks.successors(path[-1].position).points
            self._work_left -= len(points) + (1 if self._is_thorough else _LEAST_WORK)
            for after in points:
                if self._known(after) <= room - len(path):
                    return self._record([*path, after])
                is_new = after not in paths or len(path) + 1 < len(paths[after])
                if is_new and not self._is_hopeless(after, room - len(path)):
                    paths[after] = [*path, after]
                    heapq.heappush(queue, (len(path) + after.distance / _BYTES_PER_TOKEN, len(paths), after))
            if not queue:
                for point, way in paths.items():
                    self._too_few[point.position] = max(self._too_few.get(point.position, 0), room - (len(way) - 1))
                return
