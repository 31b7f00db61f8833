"""What a schema has against a JSON text, keyword by keyword.

The language's own `accepts` says whether a text is valid. `jsonschema` is asked where and why it is not, and about the
keywords that no grammar can state.
"""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Hashable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
from jsonschema import ValidationError

from grammarc.compiler.binding import Binding
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.errors import GrammarcError, RecoveryError
from grammarc.json import schemas
from grammarc.json.schemas.document import IGNORE, LAST_DRAFT_OF_LONE_REFS, MATCHING, draft_of
from grammarc.json.schemas.patterns import for_an_engine
from grammarc.json.spans import folded
from grammarc.limits import Limits
from grammarc.recovery.quotes import stretches_meant
from grammarc.recovery.recovering import Subject
from grammarc.spec.syntax.source import Source

_KEPT_STRING_RULES = 256
_REGEX_SECONDS = 2  # an engine that backtracks may otherwise take for ever
_MOST_ZEROS = 3_000  # more factors of 2 or 5 than a number of a schema can have
_PLAIN_KEYWORDS = {"type", "enum", "properties", "required", "additionalProperties", "title", "description"}
_KINDS = {str: "string", int: "integer", Decimal: "number", bool: "boolean", dict: "object", list: "array"}
_UNREADABLE = re.error, referencing.exceptions.Unresolvable, ArithmeticError, RecursionError, TypeError, TimeoutError


def exact(text: str) -> Any:
    """The value of a JSON text, with no number rounded."""
    try:
        return json.loads(text, parse_float=Decimal)
    except ArithmeticError:
        raise RecoveryError("the answer has a number whose exponent is too large to work with") from None


class SchemaChecker:
    def __init__(self, text: str) -> None:
        self.root = json.loads(
            text, parse_float=Decimal, object_hook=partial(_in_any_draft, draft_of(json.loads(text)))
        )
        self._ignored = self.root.get(IGNORE, ()) if isinstance(self.root, dict) else ()
        self.validator = _Validator(self.root, registry=_registry(self.root))
        self._example: Subject | None = None

    def for_example(self, example: Subject) -> SchemaChecker:
        """The same, with its grounded strings checked too."""
        grounded = copy.copy(self)
        check = _string_keyword(MATCHING, example.scope, example.forms.limits)
        grounded.validator, grounded._example = self.validator_with({MATCHING: check}), example
        return grounded

    def quote_meant(self, violation: ValidationError) -> str | None:
        """For a string that is no quote though one is due, the stretch of the passage that it stands for."""
        example = self._example
        if example is None or violation.validator != MATCHING:
            return None
        forms = string_forms(MATCHING, str(violation.validator_value), example.forms.limits)
        stretches = stretches_meant(str(violation.instance), forms, example.scope, example.question) if forms else ()
        return next(filter(self.validator.evolve(schema=violation.schema).is_valid, stretches), None)

    def validator_with(self, keywords: dict[str, Any]) -> Any:
        extended: Any = jsonschema.validators.extend(type(self.validator), keywords)
        return extended(self.root, registry=_registry(self.root))

    def violations(self, value: Any) -> list[ValidationError]:
        """Empty where `jsonschema` cannot read the schema as the language does."""
        try:
            return self.all_violations(value)
        except _UNREADABLE:
            return []

    def all_violations(self, value: Any) -> list[ValidationError]:
        return [it for it in self.validator.iter_errors(value) if it.validator not in self._ignored]

    def allows(self, part: Any, value: Any) -> bool:
        """Whether a part of the schema allows the value, as far as `jsonschema` can tell."""
        try:
            return bool(self.validator.evolve(schema=part).is_valid(value))
        except _UNREADABLE:
            return True

    @cached_property
    def choices(self) -> list[str]:
        """The strings that it lists for the whole answer."""
        waiting = self.violations("\0")
        for violation in waiting:
            waiting += violation.context
        return [choice for violation in waiting for choice in choices(violation) if isinstance(choice, str)]

    @cached_property
    def names(self) -> set[str]:
        """Every key that it lists, at any depth, folded."""
        names, waiting = set[str](), [self.root]
        while waiting:
            part = waiting.pop()
            if isinstance(part, dict) and isinstance(part.get("properties"), dict):
                names.update(map(folded, part["properties"]))
            waiting += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        return names


def branches(violation: ValidationError) -> list[list[ValidationError]]:
    """What each branch of an `anyOf` or a `oneOf` has against the value."""
    by_branch: dict[Any, list[ValidationError]] = {}
    for inner in violation.context:
        by_branch.setdefault(inner.relative_schema_path[0] if inner.relative_schema_path else None, []).append(inner)
    return list(by_branch.values())


def choices(violation: ValidationError) -> list[Any]:
    """The values that an `enum` or a `const` lists."""
    listed: Any = violation.validator_value
    return list(listed) if violation.validator == "enum" else [listed] if violation.validator == "const" else []


def wanted_types(violation: ValidationError) -> list[str]:
    """The types that a `type` lists."""
    kinds: Any = violation.validator_value
    return [] if violation.validator != "type" else [kinds] if isinstance(kinds, str) else kinds


def is_of_wrong_type(violation: ValidationError) -> bool:
    """Whether it rules out every value of this type, at its own place."""
    if violation.relative_path:
        return False
    if violation.context:
        return all(any(map(is_of_wrong_type, branch)) for branch in branches(violation))
    if listed := choices(violation):
        return not any(type(choice) is type(violation.instance) for choice in listed)
    return str(violation.validator) == "type"


def _in_any_draft(draft: int, part: dict[str, Any]) -> dict[str, Any]:
    """Given `$schema`, `jsonschema` would switch to a validator of its own. In old drafts, a `$ref` stands alone."""
    is_lone = draft <= LAST_DRAFT_OF_LONE_REFS and isinstance(part.get("$ref"), str)
    kept = (key for key in part if key == "$ref" or not (is_lone and key in _STANDARD))
    return {key: part[key] for key in kept if not (key == "$schema" and isinstance(part[key], str))}


def _registry(root: Any) -> Any:
    """It fetches nothing. Draft 4 names a schema by `id`."""
    if not (isinstance(root, dict) and isinstance(root.get("id"), str)):
        return referencing.Registry()
    return referencing.Registry().with_resource(root["id"].rstrip("#"), referencing.Resource.opaque(root))


@lru_cache(_KEPT_STRING_RULES)
def string_forms(keyword: str, argument: str, limits: Limits) -> Forms | None:
    """The strings that one keyword allows, as our own reader has it; None if it cannot say."""
    try:
        spec = schemas.read(Source("<schema>", json.dumps({keyword: argument}), limits)).spec
        return None if spec.checked_keywords else Forms(spec, limits)
    except GrammarcError:
        return None


def _string_keyword(keyword: str, scope: Scope, limits: Limits) -> Any:
    @lru_cache(_KEPT_STRING_RULES)
    def bound(argument: str) -> Binding | None:
        forms = string_forms(keyword, argument, limits)
        return forms.bind(forms.first, scope) if forms else None

    def check(validator: Any, argument: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        allowed = bound(argument) if isinstance(value, str) else None
        if allowed:
            fits = allowed.language.parses(allowed.alphabet.classify(json.dumps(value, ensure_ascii=False)))
        else:
            fits = not isinstance(value, str) or _fits_by_engine(keyword, argument, value)
        yield from () if fits else [ValidationError(keyword)]

    return check


def _fits_by_engine(keyword: str, argument: str, value: str) -> bool:
    """For what only a regex engine can tell: a pattern with a backreference, and the format "regex"."""
    if keyword == "pattern":
        pattern = for_an_engine(argument)
        return pattern is None or pattern.search(value, timeout=_REGEX_SECONDS) is not None
    return (keyword, argument) != ("format", "regex") or for_an_engine(value) is not None


def first_repeat(items: Any) -> int:
    """The index of the first item that equals an earlier one, or else 0. `jsonschema` would take quadratic time."""

    def key(value: Any) -> Hashable:
        if isinstance(value, dict):
            return frozenset((name, key(member)) for name, member in value.items())
        return tuple(map(key, value)) if isinstance(value, list) else (isinstance(value, bool), value)

    firsts: dict[Hashable, int] = {}
    return next((index for index, item in enumerate(items) if firsts.setdefault(key(item), index) != index), 0)


def _unique(validator: Any, is_due: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    yield from [ValidationError("")] if is_due and isinstance(value, list) and first_repeat(value) else ()


def _multiple(validator: Any, step: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """With no rounding. A number with a huge exponent is a multiple just if its digits with fewer zeros are."""
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        _, digits, exponent = Decimal(value).as_tuple()
        near = Decimal((0, digits, max(min(int(exponent), _MOST_ZEROS), -_MOST_ZEROS - len(digits))))
        yield from [ValidationError("")] if Fraction(near) % Fraction(step) else ()


def _bound_keyword(keyword: str, flag: str) -> dict[str, Any]:
    """A bound that later drafts write as a number, and draft 4 as a flag beside another."""

    def inclusive(validator: Any, bound: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if schema.get(flag) is True and value == bound:
            yield ValidationError(flag, validator=flag, validator_value=bound)
        yield from _STANDARD[keyword](validator, bound, value, schema)

    def exclusive(validator: Any, bound: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        yield from () if isinstance(bound, bool) else _STANDARD[flag](validator, bound, value, schema)

    return {keyword: inclusive, flag: exclusive}


def _items(validator: Any, items: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Drafts before 2020 list the first items here."""
    if isinstance(items, list):
        schema = {"prefixItems": items, "items": schema.get("additionalItems", True)}
        yield from _STANDARD["prefixItems"](validator, items, value, schema)
    rest = schema["items"]
    if not (isinstance(rest, dict) and isinstance(value, list)):
        yield from _STANDARD["items"](validator, rest, value, schema)
        return
    for index in range(len(schema.get("prefixItems", ())), len(value)):
        yield from () if _plainly_fits(value[index], rest) else validator.descend(value[index], rest, path=index)


def _plainly_fits(value: Any, schema: Any) -> bool:
    """True only if it does, by the commonest keywords. Most items of a list do, and this is ten times as fast."""
    if not isinstance(schema, dict) or not schema.keys() <= _PLAIN_KEYWORDS:
        return False
    if "enum" in schema and not (isinstance(value, str) and value in schema["enum"]):
        return False
    if schema.get("type", kind := _KINDS.get(type(value), "null")) != kind:
        return False
    listed = schema.get("properties", {})
    members = value.items() if isinstance(value, dict) else ()
    has_required = not isinstance(value, dict) or value.keys() >= set(schema.get("required", ()))
    return has_required and all(_plainly_fits(inner, listed.get(key)) for key, inner in members)


def _required(validator: Any, names: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """One violation for each key, with that key as its argument."""
    for name in names if isinstance(value, dict) and isinstance(names, list) else ():
        if name not in value:
            yield ValidationError(name, validator_value=name)


def _additional(validator: Any, allowed: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    """One violation for all the keys that are not allowed, with those keys as its argument."""
    if allowed is not False:
        yield from _STANDARD["additionalProperties"](validator, allowed, value, schema)
    elif isinstance(value, dict):
        listed, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
        names = [name for name in value if not (name in listed or any(re.search(it, name) for it in patterns))]
        yield from [ValidationError("", validator_value=names)] if names else ()


def _is_integer(checker: Any, value: Any) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value == value.to_integral_value())


_Draft: Any = jsonschema.Draft202012Validator
_STANDARD = _Draft.VALIDATORS
_Validator: Any = jsonschema.validators.extend(
    _Draft,
    {
        **{keyword: _string_keyword(keyword, {"input": ""}, Limits()) for keyword in ("pattern", "format")},
        "items": _items,
        "uniqueItems": _unique,
        "multipleOf": _multiple,
        "required": _required,
        "additionalProperties": _additional,
        "dependencies": jsonschema.Draft7Validator.VALIDATORS["dependencies"],
        **_bound_keyword("minimum", "exclusiveMinimum"),
        **_bound_keyword("maximum", "exclusiveMaximum"),
    },
    type_checker=_Draft.TYPE_CHECKER.redefine("integer", _is_integer),
)
