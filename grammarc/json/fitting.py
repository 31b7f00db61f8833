"""Fits a JSON text to its schema by the cheapest changes that leave its data as it is.

Each violation has at most one remedy, which writes the same value as the schema wants it. Of alternatives, the
cheapest that can be remedied wins. A remedy can bring a value under further keywords, so this goes on in rounds.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from jsonschema import ValidationError

from grammarc.errors import RecoveryError
from grammarc.json.spans import Span, folded, pointer, spans
from grammarc.json.violations import SchemaChecker, branches, choices, exact, wanted_types
from grammarc.recovery.result import Fix, composed, fixed, quoted

_ROUNDS = 4  # a key is renamed, its value put in a list, and that value respelled; then nothing is left to do
_COSTS = {"respell": 1, "default": 2, "insert": 2, "quote": 3, "drop": 5}
"""A list takes two insertions and loses nothing, so it is cheaper than a drop."""
_LIKENESS = 0.85  # one wrong letter in seven, or one missing of four
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?")
_KEY = re.compile(r'"((?:[^"\\]|\\.)*)"\s*:')
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.000")  # as many languages write them
_WORDS = {"true": "boolean", "false": "boolean", "null": "null"}


def fit(
    schema: SchemaChecker, text: str, accepts: Callable[[str], bool]
) -> tuple[list[Fix], list[ValidationError] | None]:
    """The fixes of an invalid text, and the violations that are left after them; None if it is then valid."""
    fixes: list[Fix] = []
    current = text
    for _ in range(_ROUNDS):
        violations = schema.violations(exact(current))
        remedies = _Remedies(schema, current, violations)
        found = [fix for violation in violations for fix in remedies.of(violation) or ()]
        if not found:
            return fixes, violations
        apart = _apart(found)
        fixes, current = composed(text, fixes, apart), fixed(current, apart)
        if accepts(current):
            return fixes, None
    return fixes, schema.violations(exact(current))


def without(text: str, gone: Sequence[Span]) -> list[Fix]:
    """Drops some members of one object or array, each with one comma, so that the rest is well formed."""
    members, dropped = gone[0].parent.members if gone and gone[0].parent else [], set(map(id, gone))
    fixes, is_first = [], True
    for index, member in enumerate(members):
        if id(member) not in dropped:
            is_first = False
            continue
        start = member.first if is_first else members[index - 1].end
        end = members[index + 1].first if is_first and index + 1 < len(members) else member.end
        fixes.append(Fix("drop", start, text[start:end], ""))
    return fixes


def _apart(fixes: list[Fix]) -> list[Fix]:
    """In order. One that overlaps another waits for the next round."""
    kept: list[Fix] = []
    for fix in sorted(dict.fromkeys(fixes), key=lambda it: (it.position, len(it.old))):
        if not kept or kept[-1].end <= fix.position:
            kept.append(fix)
    return kept


class _Remedies:
    def __init__(self, schema: SchemaChecker, text: str, violations: list[ValidationError]) -> None:
        self.schema, self.text = schema, text
        waiting = list(violations)
        for violation in waiting:
            waiting += violation.context
        paths = {tuple(violation.absolute_path) for violation in waiting}
        self._root = spans(text, {path[:length] for path in paths for length in range(len(path) + 1)})[0]

    def of(self, violation: ValidationError) -> list[Fix] | None:
        """None if there is no remedy."""
        span = self._root.find(tuple(violation.absolute_path))
        if violation.context:
            return self._cheapest_branch(violation)
        if violation.validator == "required":
            return self._supply(violation, span)
        if violation.validator == "additionalProperties":
            return self._remove(violation, span)
        written = self.text[span.start : span.end]
        if (new := _respelled(violation, written)) is not None:
            return [Fix("respell", span.start, written, new)]
        if (quote := self.schema.quote_meant(violation)) is not None:
            return [Fix("quote", span.start, written, json.dumps(quote, ensure_ascii=False))]
        if "array" in wanted_types(violation) and _may_be_an_item(violation.instance):
            return [Fix("insert", span.start, "", "["), Fix("insert", span.end, "", "]")]
        return None

    def _cheapest_branch(self, violation: ValidationError) -> list[Fix] | None:
        ways = []
        for branch in branches(violation):
            remedies = [self.of(inner) for inner in branch]
            if None not in remedies:
                ways.append(_apart([fix for remedy in remedies for fix in remedy or ()]))
        if not ways:
            return None
        best, *others = sorted(ways, key=_cost)
        for other in others:
            if _cost(other) == _cost(best) and other != best:
                one, another = (quoted(fixed(self.text, way)) for way in (best, other))
                where = pointer(tuple(violation.absolute_path)) or "the answer"
                raise RecoveryError(f"{where} can be read in two ways: {one} and {another}")
        return best

    def _supply(self, violation: ValidationError, span: Span) -> list[Fix] | None:
        """A missing key may be there under another name, or have a default."""
        name, listed = str(violation.validator_value), _listed(violation)
        unlisted = [it for it in span.members if it.name not in listed]
        if alike := [it for it in unlisted if _is_named(it, name, violation)]:
            return [self._renamed(alike[0], name)] if len(alike) == 1 else None
        has_default = span.members and isinstance(listed.get(name), dict) and "default" in listed[name]
        if not has_default or unlisted:  # an unlisted key may hold the value in other words
            return None
        member = json.dumps({name: listed[name]["default"]}, ensure_ascii=False, default=float)[1:-1]
        return [Fix("default", span.members[-1].end, "", f", {member}")]

    def _remove(self, violation: ValidationError, span: Span) -> list[Fix] | None:
        """Unlisted keys go, unless one is or may be a listed key, here or elsewhere, or none would be left."""
        names: Any = violation.validator_value
        unlisted = [span.by_name[name] for name in names]
        absent = [name for name in _listed(violation) if name not in span.by_name]
        if renamed := [self._renamed(it, name) for name in absent for it in unlisted if _is_named(it, name, violation)]:
            return renamed
        inner = (name for it in unlisted for name in _KEY.findall(self.text, it.first, it.end))
        is_misplaced = any(folded(name) in self.schema.names for name in inner)
        schema: Any = violation.schema
        is_needed = not set(absent).isdisjoint(schema.get("required", ()))  # which a default would then fill
        if is_misplaced or is_needed or any(self._may_be(it, name, violation) for name in absent for it in unlisted):
            return None
        return None if len(unlisted) == len(span.members) else without(self.text, unlisted)

    def _may_be(self, member: Span, name: str, violation: ValidationError) -> bool:
        """Whether a member may be meant as the absent key `name`: it is spelt much like it, or its value would do."""
        value = exact(written := self.text[member.start : member.end])
        values = [value, *(exact(text) for _, text in _spellings(value, written) if isinstance(value, str))]
        values += [[value]] * _may_be_an_item(value)
        is_misspelt = difflib.get_close_matches(name, [str(member.name)], 1, _LIKENESS)
        return bool(is_misspelt) or any(self.schema.allows(_listed(violation)[name], it) for it in values)

    def _renamed(self, member: Span, name: str) -> Fix:
        return Fix("respell", member.first, self.text[member.first : member.key_end], json.dumps(name))


def _is_named(member: Span, name: str, violation: ValidationError) -> bool:
    """Whether it is the key `name` in another spelling. Beside a tool's name, a lone object is its arguments."""
    objects = [key for key, value in violation.instance.items() if isinstance(value, dict)]
    are_arguments = (
        name == "arguments" and list(_listed(violation)) == ["name", "arguments"] and objects == [member.name]
    )
    return are_arguments or folded(str(member.name)) == folded(name)


def _cost(fixes: list[Fix]) -> int:
    return sum(_COSTS[fix.kind] for fix in fixes)


def _listed(violation: ValidationError) -> dict[str, Any]:
    schema: Any = violation.schema
    return dict(schema.get("properties", {}))


def _may_be_an_item(value: Any) -> bool:
    """Not nothing, nor a string that itself spells a list or the lack of one."""
    is_no_item = isinstance(value, str) and re.fullmatch(r"\s*(\[.*|null|none|)\s*", value, re.I | re.S)
    return value is not None and value != {} and not is_no_item


def _respelled(violation: ValidationError, written: str) -> str | None:
    """The same value as one of the types or the choices that are asked for, if there is just one such."""
    value, kinds = violation.instance, wanted_types(violation)
    spellings = dict(_spellings(value, written))
    found = {spellings[kind] for kind in kinds if kind in spellings}
    for choice in choices(violation):
        if isinstance(choice, str) and isinstance(value, str):
            if choice.casefold() == value.casefold():
                found.add(json.dumps(choice, ensure_ascii=False))
        else:
            same = (text for text in spellings.values() if isinstance(exact(text), bool) == isinstance(choice, bool))
            found.update(text for text in same if exact(text) == choice)
    return found.pop() if len(found) == 1 else None


def _spellings(value: Any, written: str) -> Iterator[tuple[str, str]]:
    """The other JSON types that a value can be written as, each with its text."""
    if isinstance(value, str):
        word = value.strip()
        if _NUMBER.fullmatch(word) and not _THOUSANDS.fullmatch(word):
            yield "number", word
            if Decimal(word) == int(Decimal(word)):
                yield "integer", word
        elif (word := word.lower()) in _WORDS:
            yield _WORDS[word], word
        elif word[:1] in ("{", "["):
            with suppress(ValueError, RecursionError):
                yield "object" if isinstance(json.loads(value, parse_constant=int), dict) else "array", value.strip()
    elif type(value) in (int, Decimal):
        yield "string", f'"{written}"'
