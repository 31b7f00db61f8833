"""A Pydantic model's schema, corrected wherever the one that Pydantic exports is not what Pydantic checks in JSON mode.

Each value is taken in its own JSON type. Lax mode's conversions, such as "1" for an `int`, are left out.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from grammarc.json.schemas.aliases import with_aliases
from grammarc.json.schemas.document import FINITE, NO_FRACTION, NUMERAL, UNCHECKED
from grammarc.json.schemas.formats import OF_PYDANTIC

Json = dict[str, Any]

_ITS_OWN_FORMATS = re.compile(r"uuid\d|ipv[46](network|interface)|ipvany\w+|name-email|base64(url)?|\w+-path|fraction")
_LEADING_FLAGS = re.compile(r"\(\?([imsx]+)\)")
_BOUNDS = ("gt", "ge", "lt", "le")
_KEYWORDS = {
    "gt": ["exclusiveMinimum"],
    "ge": ["minimum"],
    "lt": ["exclusiveMaximum"],
    "le": ["maximum"],
    "multiple_of": ["multipleOf"],
    "min_length": ["minLength", "minItems"],
    "max_length": ["maxLength", "maxItems"],
}
_BOOLEAN_KEYS = ["true", "false"]


class ExactSchema(GenerateJsonSchema):
    """Each method is given a core schema, which is what Pydantic validates by."""

    def generate_inner(self, schema: Any) -> Json:
        exported = super().generate_inner(schema)
        for each in (exported, *exported.get("anyOf", ())):
            if _ITS_OWN_FORMATS.fullmatch(str(each.get("format"))):
                each["format"] = OF_PYDANTIC + each["format"]
        for own, keywords in _KEYWORDS.items():  # it leaves its own names on a union, and after a validator
            if isinstance(exported.get(own), int | float | Decimal):
                bound = exported.pop(own)
                exported |= dict.fromkeys(keywords, float(bound) if isinstance(bound, Decimal) else bound)
        return exported

    def model_fields_schema(self, schema: Any) -> Json:
        return with_aliases(super().model_fields_schema(schema), schema["fields"], self._config)

    def dataclass_args_schema(self, schema: Any) -> Json:
        fields = {field["name"]: field for field in schema["fields"]}
        return with_aliases(super().dataclass_args_schema(schema), fields, self._config)

    def typed_dict_schema(self, schema: Any) -> Json:
        with self._config_wrapper_stack.push(getattr(schema.get("cls"), "__pydantic_config__", None)):
            return with_aliases(super().typed_dict_schema(schema), schema["fields"], self._config)

    def tagged_union_schema(self, schema: Any) -> Json:
        """A function may choose a branch for a value that fits several."""
        exported = super().tagged_union_schema(schema)
        if callable(schema["discriminator"]) and "oneOf" in exported:
            exported |= {"anyOf": exported.pop("oneOf"), UNCHECKED: "which branch its discriminator chooses"}
        return exported

    def chain_schema(self, schema: Any) -> Json:
        """A pattern that follows a validator is a later step."""
        first, *later = schema["steps"]
        strings = (inner for step in later if (inner := step.get("schema", step))["type"] == "str")
        checks = [{key: it for key, it in self.str_schema(inner).items() if key != "type"} for inner in strings]
        exported = self.generate_inner(first)
        for check in checks:
            exported = (
                exported | check if exported.keys().isdisjoint([*check, "$ref"]) else {"allOf": [exported, check]}
            )
        return exported

    def int_schema(self, schema: Any) -> Json:
        is_strict = schema.get("strict", self._config.strict)
        return super().int_schema(schema) | ({NO_FRACTION: True} if is_strict else {})

    def float_schema(self, schema: Any) -> Json:
        may_overflow = schema.get("allow_inf_nan", self._config.allow_inf_nan)
        return super().float_schema(schema) | ({} if may_overflow else {FINITE: True})

    def decimal_schema(self, schema: Any) -> Json:
        bounds = {key: float(schema[key]) for key in (*_BOUNDS, "multiple_of") if key in schema}
        number = self.float_schema(bounds | {"allow_inf_nan": False})
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        if digits is not None:
            splits = range(digits + 1) if places is None else [min(places, digits)]
            number["anyOf"] = [_with_digits(digits - after, after) for after in splits]
        elif places is not None:
            number["allOf"] = [{"multipleOf": _unit(places)}]
        return {"anyOf": [number, {"type": "string", NUMERAL: number}]}

    def fraction_schema(self, schema: Any) -> Json:
        return super().fraction_schema(schema) | {FINITE: True} | _unchecked_bounds(schema)

    def str_schema(self, schema: Any) -> Json:
        exported = super().str_schema(schema)
        if "pattern" in exported:
            exported["pattern"] = _in_unicode(schema["pattern"])
        if schema.get("strip_whitespace", self._config.str_strip_whitespace) and len(exported) > 1:
            exported[UNCHECKED] = "its length and pattern after stripping"
        return exported

    def date_schema(self, schema: Any) -> Json:
        return super().date_schema(schema) | _unchecked_bounds(schema)

    def time_schema(self, schema: Any) -> Json:
        return _moment("time", schema)

    def datetime_schema(self, schema: Any) -> Json:
        return _moment("date-time", schema)

    def timedelta_schema(self, schema: Any) -> Json:
        exported = super().timedelta_schema(schema) | _unchecked_bounds(schema)
        return exported | ({"format": f"{OF_PYDANTIC}duration"} if "format" in exported else {})

    def url_schema(self, schema: Any) -> Json:
        exported = super().url_schema(schema) | {"format": f"{OF_PYDANTIC}url"}
        schemes = "|".join(map(re.escape, schema.get("allowed_schemes") or ())) or "[^:]+"
        host = "//[^/]" if schema.get("host_required") else ""
        return exported | {"pattern": f"(?i)^({schemes}):{host}"}

    def complex_schema(self, schema: Any) -> Json:
        return super().complex_schema(schema) | {UNCHECKED: "that it is a complex number"}

    def json_schema(self, schema: Any) -> Json:
        return super().json_schema(schema) | {UNCHECKED: "the JSON inside the string"}

    def set_schema(self, schema: Any) -> Json:
        return _as_set(super().set_schema(schema))

    def frozenset_schema(self, schema: Any) -> Json:
        return _as_set(super().frozenset_schema(schema))

    def dict_schema(self, schema: Any) -> Json:
        exported = super().dict_schema(schema)
        for values in exported.pop("patternProperties", {}).values():
            exported["additionalProperties"] = values
        if "keys_schema" in schema and (keys := self._as_key(self.generate_inner(schema["keys_schema"]))):
            exported["propertyNames"] = keys
        return exported

    def _as_key(self, exported: Json) -> Json:
        """A key is a string, which Pydantic converts. Empty if any will do."""
        if exported.get("type") in ("integer", "number"):
            return {NUMERAL: exported}
        if exported.get("type") == "boolean":
            return {"enum": _BOOLEAN_KEYS}
        if "anyOf" in exported:
            return {"anyOf": [*map(self._as_key, exported["anyOf"])]}
        if "$ref" in exported:  # an enum, of strings or of numbers
            return {"anyOf": [exported, {NUMERAL: exported}]}
        return {} if exported == {"type": "string"} else exported


def _unit(places: int) -> float:
    """The step between numbers with so many places. JSON text gets it exactly, as floats are written shortest."""
    return float(Decimal(1).scaleb(-places))


def _with_digits(before: int, after: int) -> Json:
    return {"exclusiveMinimum": -(10**before), "exclusiveMaximum": 10**before, "multipleOf": _unit(after)}


def _in_unicode(pattern: str | re.Pattern[str]) -> str:
    """Pydantic's `\\w` and `\\d` are not ASCII, as JSON Schema's are."""
    text = pattern if isinstance(pattern, str) else pattern.pattern
    flags = {
        letter for letter in "aisx" if not isinstance(pattern, str) and pattern.flags & re.RegexFlag[letter.upper()]
    }
    if leading := _LEADING_FLAGS.match(text):
        text, flags = text[leading.end() :], {*flags, *leading[1]}
    if "a" not in flags and ("i" in flags or re.search(r"\\[wWdDsS]", text)):
        flags.add("u")
    return f"(?{''.join(sorted(flags))}:{text}{chr(10) * ('x' in flags)})" if flags else text


def _moment(kind: str, schema: Mapping[str, Any]) -> Json:
    zone = {None: "", "naive": "naive-"}.get(schema.get("tz_constraint"), "aware-")
    return {"type": "string", "format": f"{OF_PYDANTIC}{zone}{kind}"} | _unchecked_bounds(schema)


def _unchecked_bounds(schema: Mapping[str, Any]) -> Json:
    return {UNCHECKED: "its bounds"} if any(key in schema for key in (*_BOUNDS, "now_op")) else {}


def _as_set(exported: Json) -> Json:
    """Pydantic drops an item that comes twice, and only then counts."""
    return exported | {"uniqueItems": exported.get("minItems", 0) > 1}
