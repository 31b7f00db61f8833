"""Reads a JSON Schema as the language of the JSON texts that satisfy it.

`document` checks keywords and follows references; `shapes` turns `allOf`, `anyOf`, `oneOf` and `enum` into a union of
plain shapes; `grammar` writes rules for those, with `objects`, `strings` and `numbers`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from grammarc.errors import InputError
from grammarc.spec.readers.schema.document import Document
from grammarc.spec.readers.schema.grammar import Grammar
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Origin, Require, Spec


def read(source: Source) -> Module:
    rules, text = Grammar(Document(source)).build()
    check_nesting(rules, source.limits, source.name)
    origin = Origin(source.name, "json-schema", source.text)
    require = Require(text, "the JSON Schema", at=source.at_offset(0))
    warnings = tuple(dict.fromkeys(source.warnings))
    return Module(Spec(origin, rules, (require,), output_unit="chars", warnings=warnings, counts=True))


def as_text(schema: Any) -> str:
    """JSON text for a mapping, a boolean, a Pydantic model or a Pydantic `TypeAdapter`."""
    if isinstance(schema, str):
        return schema
    if not isinstance(schema, Mapping | bool):
        export = getattr(schema, "model_json_schema", None) or getattr(schema, "json_schema", None)
        if export is None:
            raise InputError(f"a schema is a dict, a boolean or a Pydantic model, not a {type(schema).__name__}")
        try:
            schema = export()
        except (AttributeError, TypeError, RuntimeError) as error:
            raise InputError(f"Pydantic cannot give a schema for this model: {str(error).splitlines()[0]}") from None
    try:
        return json.dumps(schema, indent=1, ensure_ascii=False, default=_as_dict)
    except (TypeError, ValueError) as error:
        raise InputError(f"the schema is not JSON: {error}") from None


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"it holds a {type(value).__name__}")
    return dict(value)
