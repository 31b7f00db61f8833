"""Reads a JSON Schema as the language of the JSON texts that satisfy it.

`document` checks keywords and follows references; `shapes` turns the keywords that combine schemas into a union of
plain shapes; `writer` writes rules for those, with `objects`, `arrays`, `strings` and `numbers`.
"""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from grammarc.errors import InputError
from grammarc.json.schemas.document import IGNORE, Document
from grammarc.json.schemas.writer import RuleWriter
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Origin, Require, Spec

_OBJECT_START = re.compile(r'\s*\{(?=\s*")')  # of an object that has keys


def read(source: Source) -> Module:
    """Raises `SpecError` if the text is not a schema, or uses a keyword that is neither supported nor ignored."""
    writer = RuleWriter(Document(source))
    rules, text = writer.build()
    check_nesting(rules, source.limits, source.name)
    origin = Origin(source.name, "json-schema", source.text)
    require = Require(text, "the JSON Schema", at=source.at_offset(0))
    warnings = tuple(dict.fromkeys(source.warnings))
    params = writer.groundings.params()
    spec = Spec(origin, rules, (require,), "words", "chars", params=params, warnings=warnings, counts=True)
    return Module(replace(spec, is_json=True, checked_keywords=tuple(writer.document.left_to_a_check)))


def as_text(schema: Any, ignore: Collection[str] = ()) -> str:
    """JSON text for a mapping, a boolean, a Pydantic model or a Pydantic `TypeAdapter`. The keywords to `ignore` are
    written into it, so that they last as long as the text does."""
    if isinstance(ignore, str) or not all(isinstance(keyword, str) for keyword in ignore):
        raise InputError(f"ignore must be a list of keywords, not {ignore!r:.60}")
    text = schema if isinstance(schema, str) else _dumped(schema)
    root = _OBJECT_START.match(text)
    if not ignore or not root:
        return text
    return f'{root[0]}"{IGNORE}": {json.dumps(sorted(ignore))}, {text[root.end() :]}'


def _exported(model: Any) -> Any:
    export = getattr(model, "model_json_schema", None) or getattr(model, "json_schema", None)
    if export is None:
        raise InputError(f"a schema is a dict, a boolean or a Pydantic model, not a {type(model).__name__}")
    try:
        if "schema_generator" not in inspect.signature(export).parameters:  # its author has taken the export over
            return export()
        from grammarc.json.schemas.models import ExactSchema  # imports Pydantic

        return export(schema_generator=ExactSchema)
    except (AttributeError, TypeError, RuntimeError) as error:
        raise InputError(f"Pydantic cannot give a schema for this model: {str(error).splitlines()[0]}") from None


def _dumped(schema: Any) -> str:
    if not isinstance(schema, Mapping | bool):
        schema = _exported(schema)
    try:
        return json.dumps(schema, indent=1, ensure_ascii=False, default=_as_dict)
    except (TypeError, ValueError) as error:
        raise InputError(f"the schema is not JSON: {error}") from None


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"it holds a {type(value).__name__}")
    return dict(value)
