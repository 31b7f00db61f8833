"""A joint language as productions: a rule for each joint prefix, so it must have finitely many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from grammarc.export.productions import Body, Naming, Productions, check_size, generated
from grammarc.joint.prefix import JointPrefix
from grammarc.limits import Limits
from grammarc.spec.syntax import charsets
from grammarc.units import Ranges


def productions(start: JointPrefix, limits: Limits) -> Productions[Ranges]:
    tried = 0

    def bodies(prefix: JointPrefix, name: Naming[JointPrefix]) -> Iterator[Body[Ranges]]:
        nonlocal tried
        ways: dict[JointPrefix, list[tuple[int, int]]] = defaultdict(list)
        for ranges, after in prefix.moves():
            tried += 1
            check_size(tried, limits)
            if after is not None:
                ways[after] += ranges
        yield from ((charsets.merged(ranges), name(after)) for after, ranges in ways.items())
        if prefix.valid:
            yield ()

    return generated(start, bodies, limits)
