"""Random specs, each with its meaning: the set of its strings up to a length, found by plain set operations.

The letters are a, b and c. Specs name only a and b, and the input may hold c, so c also stands for every other symbol.
"""

import itertools
import operator
from dataclasses import dataclass

from hypothesis import strategies as st

LONGEST = 5
UNIVERSE = frozenset("".join(it) for n in range(LONGEST + 1) for it in itertools.product("abc", repeat=n))
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
CLASSES = {"[ab]": "ab", "[^a]": "bc", "[bc]": "bc", ".": "abc", "/a|c/": "ac"}


def joined(left, right):
    by_length = [[it for it in right if len(it) <= room] for room in range(LONGEST + 1)]
    return {a + b for a in left for b in by_length[LONGEST - len(a)]}


def repeated(strings, low, high):
    found, power = set(), {""}
    for times in range((low + LONGEST if high is None else high) + 1):
        found |= power if times >= low else set()
        power = joined(power, strings)
    return found


def meaning(node, rules, text, unit):
    kind, *parts = node
    if kind in ("seq", "alt", "and", "ignoring"):
        left, right = (meaning(part, rules, text, unit) for part in parts)
        if kind == "ignoring":
            filler, found = repeated(left, 0, None), set()
            for string in right:
                padded = filler
                for letter in string:
                    padded = joined(padded, {letter + it for it in filler})
                found |= padded
            return found
        return {"seq": joined, "alt": operator.or_, "and": operator.and_}[kind](left, right)
    if kind == "repeat":
        low, high = (len(text) if count == "len(input)" else count for count in parts[1:])
        return repeated(meaning(parts[0], rules, text, unit), low, high)
    if kind == "not":
        return set(UNIVERSE) - meaning(parts[0], rules, text, unit)
    if kind == "rule":
        return rules[parts[0]]
    if kind == "literal":
        return {parts[0]}
    if kind == "class":
        return set(CLASSES[parts[0]])
    if kind == "copy":
        return {text}
    if kind == "escaped":  # letters have no other spelling this short
        return meaning(parts[0], rules, text, unit)
    if kind == "one_of":
        return set(text) if unit == "words" else {text} - {""}
    if kind == "span" and unit == "chars":  # the text is one word
        return {text} - {""}
    if kind in ("substring", "span"):
        return {text[i:j] for j in range(len(text) + 1) for i in range(j)}
    assert kind == "subsequence"
    return {"".join(it) for n in range(len(text) + 1) for it in itertools.combinations(text, n)}


def written(node, gap):
    kind, *parts = node
    if kind in ("seq", "alt", "and"):
        return "(" + {"seq": " ", "alt": " | ", "and": " & "}[kind].join(written(it, gap) for it in parts) + ")"
    if kind == "ignoring":
        return f"ignoring({written(parts[0], gap)}, {written(parts[1], gap)})"
    if kind == "repeat":
        return f"({written(parts[0], gap)}){{{parts[1]},{'' if parts[2] is None else parts[2]}}}"
    if kind == "not":
        return f"(~{written(parts[0], gap)})"
    if kind == "escaped":
        return f"{'token' if gap else 'escaped'}({written(parts[0], gap)})"
    if kind == "literal":
        return '"' + gap.join(parts[0]) + '"'
    return parts[0] if kind in ("rule", "class") else f"{kind}(input)"


def _grown(leaves, binary, unary, size):
    counts = st.sampled_from(
        [(0, None), (0, None), (1, None), (0, 1), (2, 2), (1, 3), (0, "len(input)"), ("len(input)",) * 2]
    )

    def grow(inner):
        repeats = st.tuples(inner, counts).map(lambda it: ("repeat", it[0], *it[1]))
        return st.one_of(
            st.tuples(st.sampled_from(binary), inner, inner), repeats, *(st.tuples(st.just(it), inner) for it in unary)
        )

    return st.recursive(leaves, grow, max_leaves=size)


_literals = st.tuples(st.just("literal"), st.sampled_from(["a", "b", "a", "b", "ab", "ba", ""]))
_leaves = st.one_of(
    _literals,
    st.tuples(st.just("class"), st.sampled_from(list(CLASSES))),
    st.sampled_from([("copy",), ("substring",), ("subsequence",), ("span",), ("one_of",)]),
)
regular = _grown(_leaves, ["seq", "seq", "alt", "alt", "and", "ignoring"], ["not", "escaped"], 5)
_names = st.tuples(st.just("rule"), st.sampled_from("STU"))
_parts = st.one_of(_names, _names, _literals, _literals, _grown(_names | _leaves, ["seq", "alt"], [], 3))


def _sequence(parts):
    return ("seq", parts[0], _sequence(parts[1:])) if len(parts) > 1 else parts[0]


@dataclass
class Case:
    spec: str
    unit: str
    input: str
    strings: frozenset
    costs: dict

    def text(self, letters):
        return (" " if self.unit == "words" else "").join(letters)

    def letters(self, text):
        """Every symbol but a and b counts as c."""
        return "".join(it if it in ("a", "b") else "c" for it in (text.split() if self.unit == "words" else text))

    def distance(self, before, after):
        row = list(itertools.accumulate((self.costs["insert"][it] for it in after), initial=0))
        for old in before:
            previous, row = row, [row[0] + self.costs["delete"][old]]
            for j, new in enumerate(after):
                change = previous[j] + (old != new) * self.costs["substitute"][old]
                row.append(min(change, previous[j + 1] + self.costs["delete"][old], row[j] + self.costs["insert"][new]))
        return row[-1]

    def nearest(self, output):
        """(g, the strings at g), or (a lower bound, None) where a longer string than we know might be as near."""
        beyond = (LONGEST + 1 - len(output)) * min(self.costs["insert"].values())
        distances = {it: self.distance(output, it) for it in self.strings}
        best = min(distances.values(), default=beyond)
        return (best, {it for it in distances if distances[it] == best}) if best < beyond else (beyond, None)


@st.composite
def cases(draw, weighted=True):
    unit = draw(st.sampled_from(["chars", "chars", "words"]))
    gap = " " if unit == "words" else ""
    text = draw(st.text("abc", max_size=3))
    lines = [f"%output {unit}", f"%input {unit}"]
    costs = {edit: dict.fromkeys("abc", 1) for edit in ("insert", "delete", "substitute")}
    if weighted and draw(st.booleans()):
        for edit, prices in costs.items():
            usual, special = draw(st.integers(1, 3)), draw(st.integers(1, 4))
            prices.update(a=special, b=usual, c=usual)
            lines += [f'%cost {edit} "a" {special}', f"%cost {edit} {usual}"]

    bodies = {
        name: draw(st.lists(st.lists(_parts, min_size=1, max_size=3).map(_sequence), min_size=1, max_size=3))
        for name in "STU"
    }
    for name in "STU":
        if draw(st.integers(0, 3)):
            bodies[name].append(draw(_literals))
    lines += [f"{name} -> {written(body, gap)}" for name in bodies for body in bodies[name]]
    rules, before = {name: set() for name in bodies}, None
    while rules != before:
        before = rules
        rules = {name: set().union(*(meaning(body, before, text, unit) for body in bodies[name])) for name in bodies}
    strings = set(rules["S"])

    # Only a, b and c may be written, so that the enumeration is the whole truth about symbols too.
    lines += ["require S", "require [abc]*"]
    for node in draw(st.lists(regular, max_size=2)) if draw(st.booleans()) else ():
        lines.append(f"require {written(node, gap)}")
        strings &= meaning(node, rules, text, unit)
    if not draw(st.integers(0, 2)):
        pattern, comparison, bound = (
            draw(st.sampled_from(list(CLASSES))),
            draw(st.sampled_from(list(COMPARISONS))),
            draw(st.integers(0, 3)),
        )
        lines.append(f'require count({pattern}, output) {comparison} {bound} + count("a", input) - 1')
        wanted = bound + text.count("a") - 1
        strings = {it for it in strings if COMPARISONS[comparison](sum(x in CLASSES[pattern] for x in it), wanted)}
    return Case("\n".join(lines) + "\n", unit, gap.join(text), frozenset(strings), costs)
