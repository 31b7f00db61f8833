"""The ways in which chat models write a call: as JSON inside a wrapper, or with tags around each argument.

A format is learnt from how a template writes a made-up call, and then reads the model's calls as plain JSON.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from grammarc.chat import parsed_cell
from grammarc_runtime.prompting import Tools

PROBE_NAME = "probe_tool"
PROBE_ARGUMENTS = {"probe_a": "probe_text", "probe_b": 4242}

_CALL_START = r'\{\s*"name"\s*:'  # no JSON string can hold this, as its quotes would be escaped
_TAGGED_PROBE = re.compile(r"(.+)probe_tool(.+)probe_a(.+)probe_text(.*<.*)probe_b\3(?:4242)(.+)", re.S)
_PYTHON_CONSTANTS = {"True": True, "False": False, "None": None}  # as Jinja writes them


class WrappedJson(NamedTuple):
    """The text on either side of the JSON, and its key for the arguments."""

    opening: str
    closing: str
    arguments_key: str

    def calls(self, text: str, tools: Tools) -> list[str]:
        """Each call in `text`, which may be faulty JSON; none if the text has another form."""
        opening, closing = re.escape(self.opening), re.escape(self.closing)
        wrapped = re.fullmatch(rf"\s*{opening}\s*(\{{.*)", text, re.S)
        if not wrapped:
            return []
        body = wrapped[1].rstrip().removesuffix(self.closing).rstrip()
        calls = re.split(rf"(?<=\}})\s*{closing}\s*{opening}\s*(?={_CALL_START})", body) if self.opening else [body]
        key = re.compile(rf'\A({_CALL_START}\s*"[^"]*"\s*,\s*)"{re.escape(self.arguments_key)}"')
        return [key.sub(r'\1"arguments"', call) for call in calls]


class TaggedArguments(NamedTuple):
    """The texts around the name, the keys and the values. A string is written bare, and any other value as JSON."""

    opening: str
    after_name: str
    after_key: str
    after_value: str
    closing: str
    empty_closing: str  # follows the name where there are no arguments

    def calls(self, text: str, tools: Tools) -> list[str]:
        """Each call in `text`, as JSON; none if the text holds anything else."""
        opening, after_name, _, _, closing, empty_closing = map(re.escape, self)
        call = re.compile(rf'\s*{opening}([^\s<>"]+)(?:{after_name}(.*?){closing}|{empty_closing})\s*', re.S)
        calls, position = [], 0
        while found := call.match(text, position):
            pairs = [pair.partition(self.after_key) for pair in found[2].split(self.after_value)] if found[2] else []
            if not all(separator for _, separator, _ in pairs):
                return []
            schemas = _argument_schemas(tools, found[1])
            members = ", ".join(f"{_json(key)}: {_json(_typed(value, schemas.get(key)))}" for key, _, value in pairs)
            calls.append(f'{{"name": {_json(found[1])}, "arguments": {{{members}}}}}')
            position = found.end()
        return calls if position == len(text) else []


CallFormat = WrappedJson | TaggedArguments


def format_of(call: str, empty_call: str) -> CallFormat | None:
    """The format of the made-up call, as a model would write it with its arguments and without any."""
    if start := re.search(rf'{_CALL_START}\s*"{PROBE_NAME}"', call):
        return _wrapped_json(call, start.start())
    if tagged := _TAGGED_PROBE.fullmatch(call):
        opening, after_name, after_key, after_value, closing = tagged.groups()
        empty_closing = empty_call.partition(PROBE_NAME)[2] or closing
        return TaggedArguments(opening, after_name, after_key, after_value, closing, empty_closing)
    return None


def _wrapped_json(call: str, start: int) -> WrappedJson | None:
    try:
        fields, end = json.JSONDecoder().raw_decode(call, start)
    except ValueError:
        return None
    key = next((key for key, value in fields.items() if value == PROBE_ARGUMENTS), "arguments")
    return WrappedJson("".join(call[:start].split()[-1:]), "".join(call[end:].split()[:1]), key)


def _argument_schemas(tools: Tools, name: str) -> Mapping[str, Any]:
    functions = (tool["function"] for tool in tools)
    return next((function["parameters"]["properties"] for function in functions if function["name"] == name), {})


def _typed(text: str, schema: Any) -> Any:
    """Only the schema can say whether `42` is a number or a string."""
    value = _PYTHON_CONSTANTS.get(text, parsed_cell(text))
    ways = [way for way in schema.get("anyOf", [schema]) if isinstance(way, dict)] if isinstance(schema, dict) else []
    if value is None and any("null" in way.get("type", ()) for way in ways):
        return None
    return text if any("string" in way.get("type", ()) or text in way.get("enum", ()) for way in ways) else value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
