"""What stands between an object's braces: its members, in any order.

Required keys come once. So do the optional keys of a small object; in a larger one they may come any number of times,
as unlisted keys may. Otherwise a repair would need a rule for each subset of the optional keys.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from grammarc.json.schemas import strings
from grammarc.json.schemas.document import Schema, Witness
from grammarc.json.schemas.regular import are_apart
from grammarc.json.schemas.rules import COLON, COMMA, QUOTE, RULE_PARTS, SPACE
from grammarc.json.schemas.shape import Shape
from grammarc.spec.sets import NamedMembers
from grammarc.spec.syntax.build import NOTHING, alt, both, seq
from grammarc.spec.tree import Expr, Literal, Not

if TYPE_CHECKING:
    from grammarc.json.schemas.writer import RuleWriter

MOST_KEYS = 6
"""Up to this many listed keys, none of them can come twice."""
_MOST_OVERLAPS = 128  # sets of patterns that one key might match; each is an automaton

_Roles = dict[str | int, tuple[Witness, ...]]
"""The witnesses that each member stands for: a listed one, by its key, or an unlisted one, by a number."""


class Object:
    def __init__(self, shape: Shape, writer: RuleWriter) -> None:
        self.shape, self.writer = shape, writer
        self.shapes, self.document = writer.shapes, writer.document
        self.naming = [self.document.schema(value) for value in shape.values("propertyNames")]
        self.patterns = strings.key_patterns(shape, self.document)
        self.witnesses = [schema.witness for schema in shape.schemas if schema.witness]
        listed = [name for properties in shape.values("properties") for name in properties]
        for key in [self.document.anything, *(witness.key for witness in self.witnesses)]:
            listed += self._listed_keys(key) or ()
        self.names = list(dict.fromkeys([*listed, *shape.required()]))
        self._members: dict[tuple[str | None, tuple[Witness, ...]], Expr] = {}

    def members(self) -> Expr:
        return alt(*map(self._in_any_order, self._assignments(self.witnesses, {})))

    def _assignments(self, witnesses: Sequence[Witness], roles: _Roles) -> Iterator[_Roles]:
        """Each way to share `witnesses` out among members."""
        if not witnesses:
            yield roles
            return
        unlisted = sum(isinstance(holder, int) for holder in roles)
        holders: list[str | int] = [*self.names, *range(unlisted + 1)]
        for holder in holders:
            held = (*roles.get(holder, ()), witnesses[0])
            if self._member(holder if isinstance(holder, str) else None, held) is not NOTHING:
                self.document.spend(len(self.names))
                yield from self._assignments(witnesses[1:], roles | {holder: held})

    def _in_any_order(self, roles: _Roles) -> Expr:
        required = {*self.shape.required(), *(holder for holder in roles if isinstance(holder, str))}
        listed = {name: self._member(name, roles.get(name, ())) for name in self.names}
        if any(listed[name] is NOTHING for name in required):
            return NOTHING
        unlisted = [self._member(None, held) for holder, held in roles.items() if isinstance(holder, int)]
        others = self._member(None, ())
        low, high = self.shape.bounds("Properties")
        counts_keys = low > len(required) + 1  # then a key that came twice would be counted twice
        if counts_keys and others is not NOTHING:
            self.document.leave_to_a_check(self.shape.having("minProperties")[0], "minProperties")
            low, counts_keys = 0, False
        if others is NOTHING and high is not None and high >= len(listed):
            high = None
        all_once = counts_keys or len(listed) <= MOST_KEYS
        once = [name for name, member in listed.items() if (all_once or name in required) and member is not NOTHING]
        return NamedMembers(
            others if all_once else alt(others, *(member for name, member in listed.items() if name not in required)),
            COMMA,
            low,
            high,
            (*(listed[name] for name in once), *unlisted),
            (*(name in required for name in once), *(True for _ in unlisted)),
            (*(("string", name) for name in once), *(None for _ in unlisted)),
        )

    def _member(self, name: str | None, witnesses: tuple[Witness, ...]) -> Expr:
        """A key, a colon and a value, which stand for all of `witnesses`. `name` is None for any unlisted key."""
        if (name, witnesses) not in self._members:
            self.document.spend(RULE_PARTS)
            keys, values = [*self.naming, *(it.key for it in witnesses)], [it.value for it in witnesses]
            built = self._unlisted(keys, values) if name is None else self._listed(name, keys, values)
            self._members[name, witnesses] = built
        return self._members[name, witnesses]

    def _listed(self, name: str, keys: list[Schema], values: list[Schema]) -> Expr:
        key: Expr = Literal(name)
        if keys:
            alone = Shape((Schema({}, "#", scalars=(("string", name),)),))
            fitting = (shape for shape in self._key_shapes(keys) if strings.choices(alone & shape, self.document))
            ways = dict.fromkeys(map(self.writer.groundings.of, fitting))
            key = key if () in ways else alt(*(both(key, *languages) for languages in ways))
        return self._pair(key, [*self.shapes.named_schemas(self.shape, name), *values])

    def _unlisted(self, keys: list[Schema], values: list[Schema]) -> Expr:
        """A member whose key the schema does not list. Its value depends on which patterns the key matches."""
        key: Expr = Not(alt(*self.names))
        if keys:
            if any(self._listed_keys(each) is not None for each in keys):  # so all are among `names`
                return NOTHING
            key = both(key, alt(*map(self.writer.text, self._key_shapes(keys))))
        ways = []
        for matched in self._overlaps():
            inside = [self.patterns[text] for text in matched]
            others = (found for text, found in self.patterns.items() if text not in matched)
            outside = (Not(found) for found in others if not any(are_apart(found, it) for it in inside))
            schemas = [*self.shapes.property_schemas(self.shape, None, matched), *values]
            ways.append(self._pair(both(key, *inside, *outside), schemas))
        return alt(*ways)

    def _overlaps(self) -> list[tuple[str, ...]]:
        """The sets of patterns that one key might match."""
        sets: list[tuple[str, ...]] = [()]
        for text, found in self.patterns.items():
            sets += [(*each, text) for each in sets if not any(are_apart(found, self.patterns[it]) for it in each)]
            if len(sets) > _MOST_OVERLAPS + len(self.patterns):
                reason = f"where its patterns can overlap in over {_MOST_OVERLAPS} ways"
                self.document.refuse(self.shape.having("patternProperties")[0], "patternProperties", reason)
                self.patterns = {}
                return [()]
        return sets

    def _key_shapes(self, keys: Sequence[Schema]) -> list[Shape]:
        return [shape for shape in self.shapes.of(keys) if "string" in shape.types()]

    def _listed_keys(self, key: Schema) -> list[str] | None:
        """All the keys that fit `key` and `propertyNames`, if those list them."""
        if key is self.document.anything and not self.naming:
            return None
        shapes = self._key_shapes([*self.naming, key])
        if any(shape.scalars() is None for shape in shapes):
            return None
        return [name for shape in shapes for name in strings.choices(shape, self.document)]

    def _pair(self, key: Expr, schemas: list[Schema]) -> Expr:
        if key is NOTHING or (self.witnesses and not self.shapes.may_exist(schemas)):
            return NOTHING
        return seq(QUOTE, self.writer.groundings.spelled(key), QUOTE, COLON, self.writer.value(schemas), SPACE)
