"""The several names under which Pydantic may look for a field, as alternatives in the schema of its object."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from grammarc.json.schemas.document import FIRST_NAMES

Json = dict[str, Any]
Path = Sequence[str | int]

_MOST_CASES = 64
"""Each is a rule. Past this many, an object must use every field's first name, or every field's last."""


class _Field(NamedTuple):
    paths: list[Path]  # in the order in which Pydantic tries them
    schema: Json
    is_required: bool


def with_aliases(exported: Json, fields: Mapping[str, Any], config: Any) -> Json:
    """`fields` are the core schemas of the fields of which Pydantic has `exported` one name each."""
    properties, required, aliased = dict(exported.get("properties", {})), list(exported.get("required", ())), []
    for name, field in fields.items():
        paths = _paths(name, field.get("validation_alias"), config)
        shown = next((str(path[0]) for path in paths if len(path) == 1 and path[0] in properties), name)
        if shown in properties and paths != [[shown]]:
            aliased.append(_Field(paths, properties.pop(shown), shown in required))
            required = [it for it in required if it != shown]
    if not aliased:
        return exported
    if math.prod(len(field.paths) + (not field.is_required) for field in aliased) <= _MOST_CASES:
        choice = {"allOf": [{"anyOf": list(_ways(field, config.extra == "forbid"))} for field in aliased]}
    else:
        choice = {"anyOf": [{"allOf": [_only_at(field, field.paths[end]) for field in aliased]} for end in (0, -1)]}
    firsts = {field.paths[0][0]: _nested(field.paths[0][1:], field.schema) for field in aliased}
    plain = {
        "properties": properties | firsts,
        "required": required + [it.paths[0][0] for it in aliased if it.is_required],
    }
    names = {str(path[0]): True for field in aliased for path in field.paths}
    return exported | {"properties": names | properties, "required": required, **choice, FIRST_NAMES: plain}


def _paths(name: str, alias: Any, config: Any) -> list[Path]:
    listed = (
        [[alias]] if isinstance(alias, str) else [alias] if alias and not isinstance(alias[0], list) else alias or []
    )
    by_name = not listed or config.config_dict.get("validate_by_name", config.config_dict.get("populate_by_name"))
    paths = [*(listed if config.config_dict.get("validate_by_alias", True) else ()), *[[name]] * bool(by_name)]
    return [path for index, path in enumerate(paths) if path not in paths[:index]] or [[name]]


def _ways(field: _Field, is_closed: bool) -> Iterator[Json]:
    """The field is at one path, and at no earlier one; or it is optional, and at none. To a closed object, any other
    of its names is a key too many."""
    for index, path in enumerate(field.paths):
        barred = [other[:1] for other in field.paths if other[0] != path[0]] if is_closed else []
        yield {"allOf": [_nested(path, field.schema), *map(_absent, [*field.paths[:index], *barred])]}
    if not field.is_required:
        yield {"allOf": [_absent(path) for path in field.paths]}


def _only_at(field: _Field, path: Path) -> Json:
    found = _nested(path, field.schema) | ({} if field.is_required else {"required": []})
    return {"allOf": [found, *(_absent(other[:1]) for other in field.paths if other[0] != path[0])]}


def _absent(path: Path) -> Json:
    return {"properties": {path[0]: False}} if len(path) == 1 else {"not": _nested(path, True)}


def _nested(path: Path, schema: Any) -> Any:
    """A value that has a member at `path`, which fits `schema`."""
    if not path:
        return schema
    step, inner = path[0], _nested(path[1:], schema)
    if isinstance(step, str):
        return {"type": "object", "properties": {step: inner}, "required": [step]}
    if step < 0:  # no keyword counts from the end
        return {"type": "array", "minItems": -step}
    return {"type": "array", "prefixItems": [*[True] * step, inner], "minItems": step + 1}
