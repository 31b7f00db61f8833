"""Reads tool definitions as the JSON Schema of a call: `{"name": ..., "arguments": {...}}`.

Every dialect is first brought to OpenAI's, which is the one that chat templates take.
"""

from __future__ import annotations

import importlib.util
import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from grammarc.errors import InputError
from grammarc.json.schemas import as_text
from grammarc.json.schemas.formats import OF_PYDANTIC

Json = dict[str, Any]

_PARAMETER_KEYS = ("parameters", "input_schema", "inputSchema")  # OpenAI and BFCL, Anthropic, MCP
_PARAMETER_STEMS = ("param", "arg", "input")  # of a key that was meant as one of those
_FUNCTION_TYPES = (None, "function", "custom")  # any other is a vendor's own tool, whose arguments are not given
_BFCL_TYPES = {
    name: standard
    for standard, names in {
        "object": "dict hashmap hashtable",
        "array": "tuple list arraylist",
        "number": "float double",
        "integer": "int long short byte",
        "string": "str char",
        "boolean": "bool",
    }.items()
    for name in (standard, *names.split())
}
_DROPPED = ("$schema", "optional")  # BFCL's `optional` repeats what `required` says
_HOLD_DATA = ("const", "default", "enum", "examples", "example", "dependentRequired")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")


def is_tool(tool: object) -> bool:
    """Whether it is meant as one, though it may be a faulty one."""
    if isinstance(tool, Mapping):
        return any(key in tool for key in ("function", *_PARAMETER_KEYS)) or {"name", "description"} <= tool.keys()
    return callable(tool) or hasattr(tool, "inputSchema")


def definitions(tools: Any) -> tuple[Json, ...]:
    """Each tool as `{"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}`."""
    if isinstance(tools, str):
        try:
            tools = json.loads(tools)
        except ValueError as error:
            raise InputError(f"the tools are not JSON: {error}") from None
    if not isinstance(tools, list | tuple) or not tools:
        raise InputError(f"tools must be a list of one or more definitions or functions, not {tools!r:.60}")
    functions = []
    for index, tool in enumerate(tools):
        try:
            functions.append(_function(tool))
        except InputError as error:
            raise InputError(f"tools[{index}]: {error}") from None
    [(name, count)] = Counter(function["name"] for function in functions).most_common(1)
    if count > 1:
        raise InputError(f"{count} tools are named {name!r}")
    return tuple({"type": "function", "function": function} for function in functions)


def for_prompt(tools: Sequence[Json]) -> tuple[Json, ...]:
    """Definitions without the keywords and formats that only grammarc knows."""

    def plain(schema: Json) -> Json:
        if isinstance(schema.get("format"), str):
            schema = schema | {"format": schema["format"].removeprefix(OF_PYDANTIC)}
        return {keyword: value for keyword, value in schema.items() if not keyword.startswith("x-grammarc")}

    functions = (tool["function"] for tool in tools)
    shown = (function | {"parameters": _rewritten(function["parameters"], plain)} for function in functions)
    return tuple({"type": "function", "function": function} for function in shown)


def schema_of(tools: Sequence[Json], many: bool) -> Json:
    """The schema of one call of `tools`, which come from `definitions`; or of an array of one or more calls."""
    calls = [_call(index, tool["function"]) for index, tool in enumerate(tools)]
    call = calls[0] if len(calls) == 1 else {"anyOf": calls}
    return {"type": "array", "items": call, "minItems": 1} if many else call


def _function(tool: Any) -> Json:
    if callable(tool):
        tool = _from_python(tool)
    elif hasattr(tool, "model_dump"):  # an object of a vendor's client, such as MCP's `Tool`
        tool = tool.model_dump(by_alias=True)
    if not isinstance(tool, Mapping):
        raise InputError(f"a tool is a definition or a function, not {tool!r:.60}")
    if tool.get("type") not in _FUNCTION_TYPES:
        raise InputError(f"a tool of the type {tool['type']!r:.60} does not say what its arguments are")
    function = tool["function"] if isinstance(tool.get("function"), Mapping) else tool
    name = function.get("name")
    if not isinstance(name, str) or not name:
        raise InputError(f"a tool needs a text as its 'name'; its keys are {', '.join(map(str, function)) or 'none'}")
    return {"name": name, "description": function.get("description") or "", "parameters": _parameters(name, function)}


def _parameters(name: str, function: Mapping[str, Any]) -> Json:
    given = [function[key] for key in _PARAMETER_KEYS if function.get(key) is not None]
    stray = [key for key, value in function.items() if value and str(key).lower().startswith(_PARAMETER_STEMS)]
    if stray and not given:
        raise InputError(f"{name!r} has {stray[0]!r}; its schema goes under one of {', '.join(_PARAMETER_KEYS)}")
    schema = given[0] if given else {}
    if not isinstance(schema, Mapping):
        raise InputError(f"the parameters of {name!r} must be a JSON Schema, not {schema!r:.60}")
    lists_schemas = schema and all(isinstance(value, Mapping) and "type" in value for value in schema.values())
    if lists_schemas and not schema.keys() & {"properties", "additionalProperties"}:
        raise InputError(f"what {name!r} has is not a JSON Schema; list its parameters under 'properties'")
    standard: Json = {"type": "object", "properties": {}} | _rewritten(json.loads(as_text(schema)), _in_standard_words)
    if standard["type"] != "object":
        raise InputError(f"the parameters of {name!r} must be named, so of the type 'object', not {standard['type']!r}")
    return standard


def _from_python(function: Any) -> Json:
    """Pydantic reads the signature. A Pydantic model stands for a tool whose arguments are its fields."""
    if importlib.util.find_spec("pydantic") is None:
        raise InputError("a Python function as a tool needs Pydantic: pip install 'grammarc[pydantic]'")
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(function)
    except (pydantic.PydanticUserError, NameError) as error:
        raise InputError(f"Pydantic cannot read the signature of {function!r:.60}: {error}".splitlines()[0]) from None
    description = inspect.cleandoc(function.__doc__ or "")
    parameters = json.loads(as_text(adapter))
    return {"name": getattr(function, "__name__", None), "description": description, "parameters": parameters}


def _rewritten(schema: Any, rewrite: Callable[[Json], Json]) -> Any:
    """`schema` with `rewrite` applied to it and to each schema inside it."""
    if isinstance(schema, list):
        return [_rewritten(each, rewrite) for each in schema]
    if not isinstance(schema, dict):
        return schema
    result = {}
    for keyword, value in rewrite(schema).items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            result[keyword] = {name: _rewritten(each, rewrite) for name, each in value.items() if each is not None}
        else:
            result[keyword] = value if keyword in _HOLD_DATA else _rewritten(value, rewrite)
    return result


def _in_standard_words(schema: Json) -> Json:
    """A null says nothing: a table, such as an Arrow data set, gives each tool the keys of all the others."""
    said = {
        key: value for key, value in schema.items() if key not in _DROPPED and (value is not None or key == "const")
    }
    types = said.get("type")
    if types == "any":
        del said["type"]
    elif types is not None:
        said["type"] = [*map(_standard_type, types)] if isinstance(types, list) else _standard_type(types)
    return said


def _standard_type(name: Any) -> Any:
    return _BFCL_TYPES.get(str(name).lower(), name)


def _call(index: int, function: Json) -> Json:
    arguments = _closed(function["parameters"])
    if '"$ref"' in json.dumps(arguments):  # its references start from its own root
        arguments = {"$id": f"urn:grammarc:tool:{index}"} | arguments
    return {
        "type": "object",
        "properties": {"name": {"const": function["name"]}, "arguments": arguments},
        "required": ["name", "arguments"],
        "additionalProperties": False,
    }


def _closed(parameters: Json) -> Json:
    """Bars the arguments that are named nowhere, unless the tool itself says what they may be."""
    parts = list(_parts(parameters, parameters, set()))
    if "additionalProperties" in parameters or not isinstance(parameters["properties"], dict):
        return parameters
    if any(part.get("additionalProperties") or part.get("patternProperties") for part in parts[1:]):
        return parameters
    listings = [part.get(keyword) for part in parts for keyword in ("properties", "required")]
    names = [name for listing in listings if isinstance(listing, dict | list) for name in listing]
    listed = {name: parameters["properties"].get(name, True) for name in names if isinstance(name, str)}
    return parameters | {"properties": listed, "additionalProperties": False}


def _parts(schema: Any, root: Json, seen: set[int]) -> Iterator[Json]:
    """`schema`, and each schema that it applies to the same object."""
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each, root, seen)
    elif isinstance(schema, dict) and id(schema) not in seen:
        seen.add(id(schema))
        yield schema
        dependent = schema.get("dependentSchemas") or schema.get("dependencies")
        inner = [schema.get(keyword) for keyword in ("allOf", "anyOf", "oneOf", "then", "else")]
        inner += dependent.values() if isinstance(dependent, dict) else ()
        yield from _parts([*inner, _referred(schema.get("$ref"), root)], root, seen)


def _referred(reference: object, root: Json) -> Any:
    """A reference that leads nowhere is left for the schema's reader to report."""
    from grammarc.json.schemas.references import BrokenReference, References  # slow to import

    try:
        return References(root).look_up(reference, ()) if isinstance(reference, str) else None
    except BrokenReference:
        return None
