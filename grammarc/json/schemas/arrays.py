"""What stands between an array's brackets."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from grammarc.json.schemas import strings
from grammarc.json.schemas.document import Scalar, Schema
from grammarc.json.schemas.numbers import fits, integers
from grammarc.json.schemas.rules import COMMA, SPACE
from grammarc.json.schemas.shape import Shape, item_layout
from grammarc.spec.sets import NamedMembers
from grammarc.spec.syntax.build import EMPTY, NOTHING, alt, optional, repeat, seq
from grammarc.spec.tree import Expr, Members, Ref

if TYPE_CHECKING:
    from grammarc.json.schemas.writer import RuleWriter

_FEW_ITEMS = 4  # up to this many items are written out one by one, which costs less than a counter
_MOST_INTEGERS = 256  # under `uniqueItems`, a range of integers up to this wide is treated as a list of choices


class _Quota(NamedTuple):
    """From `low` to `high` of the items from `start` on must fit `schema`."""

    schema: Schema
    start: int
    low: int
    high: int | None

    def after(self, count: int, is_counted: bool) -> int:
        return min(count + is_counted, self.low) if self.high is None else count + is_counted


class _State(NamedTuple):
    """How many items have come, and how many for each quota. A count stops rising where no bound could tell."""

    length: int
    counts: tuple[int, ...]


class Array:
    def __init__(self, shape: Shape, writer: RuleWriter) -> None:
        self.shape, self.writer, self.document = shape, writer, writer.document
        self.layouts = [item_layout(schema) for schema in shape.schemas]
        self.fixed = max([0, *(len(first) for first, _ in self.layouts)])
        self.low, self.high = shape.bounds("Items")
        if any(rest is False for _, rest in self.layouts):
            ends = [len(first) for first, rest in self.layouts if rest is False]
            self.high = min(ends if self.high is None else [*ends, self.high])
        self.quotas = self._quotas()
        self._alike_from = max(1, self.fixed, *(quota.start for quota in self.quotas))
        self._kinds = cache(self._kinds_at)

    def items(self) -> Expr:
        may_repeat = self.high is None or self.high > 1
        if self.high is not None and self.high < self.low:
            return NOTHING
        for schema in self.shape.broken("uniqueItems"):
            if not may_repeat or True in self.shape.values("uniqueItems"):
                return NOTHING
            self.document.leave_to_a_check(schema, "uniqueItems")
        unique = [schema for schema in self.shape.having("uniqueItems") if schema.keywords["uniqueItems"]]
        if unique and may_repeat:
            if distinct := self._distinct():
                return distinct
            self.document.leave_to_a_check(unique[0], "uniqueItems")
        return self._with_quotas() if self.quotas else self._plain()

    def _schemas(self, index: int) -> list[Schema]:
        return [self.document.schema(first[index] if index < len(first) else rest) for first, rest in self.layouts]

    def _item(self, index: int, *more: Schema) -> Expr:
        return seq(COMMA if index else EMPTY, self.writer.value([*self._schemas(index), *more]), SPACE)

    def _plain(self) -> Expr:
        low, high = self.low, self.high
        fixed = max(self.fixed, 1) if high is None else min(max(self.fixed, 1), high)
        least, most = max(0, low - fixed), None if high is None else high - fixed
        is_long = max(least, most or 0) > _FEW_ITEMS
        items = Members(self._item(fixed), EMPTY, least, most) if is_long else repeat(self._item(fixed), least, most)
        for index in reversed(range(fixed)):
            items = seq(self._item(index), items)
            if index:  # a rule for each later item keeps the tree shallow, however many there are
                items = self.writer.rules.define(items)
            items = items if index < low else optional(items)
        return items

    def _distinct(self) -> Expr | None:
        """Items that all differ. None unless their values can be listed."""
        if self.fixed or self.quotas:
            return None
        ways: dict[Scalar, list[Expr]] = {}
        for shape in self.writer.shapes.of(self._schemas(0)):
            if (values := self._values(shape)) is None:
                return None
            for value in values:
                alone = Shape((Schema({}, self.shape.schemas[0].pointer, scalars=(value,)),))
                ways.setdefault(value, []).append(self.writer.reference(alone & shape))
        once = tuple(seq(alt(*spellings), SPACE) for spellings in ways.values())
        high = None if self.high is None or self.high >= len(once) else self.high
        return NamedMembers(NOTHING, COMMA, self.low, high, once, (False,) * len(once), tuple(ways))

    def _values(self, shape: Shape) -> list[Scalar] | None:
        types, listed = shape.types(), shape.scalars()
        if listed is not None:
            texts = strings.choices(shape, self.document) if "string" in types else []
            numbers = [
                value for kind, value in listed if kind == "number" and "integer" in types and fits(shape, value)
            ]
        else:
            whole = integers(shape, _MOST_INTEGERS) if "integer" in types else []
            if whole is None or types & {"string", "array", "object"}:
                return None
            texts, numbers = [], whole
        return [*shape.constants(), *(("number", value) for value in numbers), *(("string", text) for text in texts)]

    def _quotas(self) -> list[_Quota]:
        quotas = []
        for schema in self.shape.having("contains"):
            low, high = Shape((schema,)).bounds("Contains")
            low = low if "minContains" in schema.keywords else 1
            quotas.append(_Quota(self.document.schema(schema.keywords["contains"]), 0, low, high))
        for first, rest in map(item_layout, self.shape.broken("items")):
            quotas.append(_Quota(self.writer.shapes.negations.opposite(rest), len(first), 1, None))
        return quotas

    def _with_quotas(self) -> Expr:
        """The items under `contains` and its like, as an automaton with one rule for each `_State`."""
        rules, states = self.writer.rules, [_State(0, (0,) * len(self.quotas))]
        names: dict[_State, Ref] = {states[0]: rules.reserve()}
        for state in states:
            steps = self._steps(state)
            for after in steps:
                if after not in names:
                    names[after] = rules.reserve()
                    states.append(after)
            staying = repeat(alt(*steps.pop(state, ())))
            is_enough = all(count >= quota.low for count, quota in zip(state.counts, self.quotas, strict=True))
            ending = EMPTY if is_enough and state.length >= self.low else NOTHING
            leaving = (seq(alt(*items), names[after]) for after, items in steps.items())
            rules.add(names[state], seq(staying, alt(ending, *leaving)))
        return names[states[0]]

    def _steps(self, state: _State) -> dict[_State, list[Expr]]:
        """The items that lead to each next state."""
        steps: dict[_State, list[Expr]] = {}
        if state.length == self.high:
            return steps
        last = max(self._alike_from, self.low, self.high or 0)
        for item, counted in self._kinds(min(state.length, self._alike_from)):
            counts = tuple(map(_Quota.after, self.quotas, state.counts, counted))
            if all(quota.high is None or count <= quota.high for quota, count in zip(self.quotas, counts, strict=True)):
                steps.setdefault(_State(min(state.length + 1, last), counts), []).append(item)
        self.document.spend(len(steps))
        return steps

    def _kinds_at(self, index: int) -> list[tuple[Expr, tuple[bool, ...]]]:
        """The items that can stand at `index`, each with a flag for every quota that counts it."""
        shapes, kinds = self.writer.shapes, [(tuple[Schema, ...](), tuple[bool, ...]())]
        for quota in self.quotas:
            may_pass = index < quota.start or (quota.high is None and len(self.quotas) == 1)  # without being counted
            options = [(self.document.anything if may_pass else shapes.negations.opposite(quota.schema), False)]
            options += [(quota.schema, True)] if index >= quota.start else []
            split = (((*schemas, more), (*flags, flag)) for schemas, flags in kinds for more, flag in options)
            kinds = [kind for kind in split if shapes.may_exist([*self._schemas(index), *kind[0]])]
        return [(self._item(index, *schemas), flags) for schemas, flags in kinds]
