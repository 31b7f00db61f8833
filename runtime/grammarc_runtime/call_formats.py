"""The ways in which chat models write a call: as JSON inside a wrapper, or with tags around each argument.

A format is learnt from how a template writes a made-up call, and then reads the model's calls as plain JSON.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from grammarc.chat import parsed_cell
from grammarc_runtime.outline import target_of
from grammarc_runtime.prompting import Tools
from grammarc_runtime.request import Request

PROBE_NAME = "probe_tool"
PROBE_ARGUMENTS = {"probe_a": "probe_text", "probe_b": 4242}

_CALL_START = r'\{\s*"name"\s*:'  # no JSON string can hold this, as its quotes would be escaped
_TAGGED_PROBE = re.compile(r"(.+)probe_tool(.+)probe_a(.+)probe_text(.*<.*)probe_b\3(?:4242)(.+)", re.S)
_PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}  # as Jinja writes them


class WrappedJson(NamedTuple):
    """The text on either side of the JSON, and its key for the arguments."""

    opening: str
    closing: str
    arguments_key: str

    def calls(self, text: str, tools: Tools) -> list[str]:
        """Each call in `text`, which may be faulty JSON; none if the text has another form. Prose may stand around
        the calls, if a tag sets them off."""
        opening = re.search(rf"{re.escape(self.opening)}\s*(?=\{{)" if self.opening else r"\A\s*(?=\{)", text)
        if not opening:
            return []
        body = text[opening.end() :].rstrip().removesuffix(self.closing).rstrip()
        key = re.compile(rf'\A({_CALL_START}\s*"[^"]*"\s*,\s*)"{re.escape(self.arguments_key)}"')
        return [key.sub(r'\1"arguments"', call) for call in _json_calls(body) or [body]]


class TaggedArguments(NamedTuple):
    """The texts around the name, the keys and the values. A string is written bare, and any other value as JSON."""

    opening: str
    after_name: str
    after_key: str
    after_value: str
    closing: str
    empty_closing: str  # follows the name where there are no arguments

    def calls(self, text: str, tools: Tools) -> list[str]:
        """Each call in `text`, as JSON; none if one of them is malformed."""
        opening, after_name, _, _, closing, empty_closing = map(re.escape, self)
        call = re.compile(rf'{opening}([^\s<>"]+)(?:{after_name}(.*?){closing}|{empty_closing})', re.S)
        calls = []
        for name, arguments in call.findall(text):
            pairs = [pair.partition(self.after_key) for pair in arguments.split(self.after_value)] if arguments else []
            if not all(separator for _, separator, _ in pairs):
                return []
            schema: Any = next((it["function"]["parameters"] for it in tools if it["function"]["name"] == name), {})
            members = ", ".join(f"{_json(key)}: {_typed(value, _ways(schema, key))}" for key, _, value in pairs)
            calls.append(f'{{"name": {_json(name)}, "arguments": {{{members}}}}}')
        return [] if self.opening.split()[0] in call.sub("", text) else calls


CallFormat = WrappedJson | TaggedArguments


def as_answer(calls: Sequence[str], many: bool) -> str:
    """Several calls are an array even where one is due, so that none is taken for the whole answer."""
    return f"[{', '.join(calls)}]" if many or len(calls) > 1 else calls[0]


def as_open_answer(calls: Sequence[str], many: bool) -> str:
    """The same without the brackets that close the last call, where the model has not reached its end."""
    return as_answer(calls, many).removesuffix("]")[:-1]


def with_calls_joined(request: Request, text: str) -> str:
    """A text with several calls that stand apart, as one array of them. Any other text comes back as it is."""
    answer = request.after_thinking(text)
    if not request.language.constraint.tools or re.search(rf"\[\s*{_CALL_START}", answer):
        return text
    names = [tool["function"]["name"] for tool in request.language.constraint.tools]
    calls = [call for call in _json_calls(answer) if '"description"' not in call[:200] or '"arguments"' in call]
    calls = [call for call in calls if any(_json(name) in call for name in names)]
    return as_answer(calls, many=True) if len(calls if request.many_calls else set(calls)) > 1 else text


def _json_calls(text: str) -> list[str]:
    """Each object that starts with a name. One that is faulty runs to the last brace before the next call."""
    calls, position = [], 0
    while start := re.compile(_CALL_START).search(text, position):
        try:
            position = json.JSONDecoder().raw_decode(text, start.start())[1]
        except (ValueError, RecursionError):
            following = re.compile(rf"\}}(?=[^{{}}]*[>\n]\s*{_CALL_START})").search(text, start.end())
            position = following.end() if following else len(text)
        calls.append(text[start.start() : position])
    return calls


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


def _ways(parameters: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    """The schemas that an argument may have to fit, through references and alternatives."""
    ways: list[Mapping[str, Any]] = []
    waiting = [parameters.get("properties", {}).get(key)]
    while waiting:
        way = waiting.pop()
        if isinstance(way, dict) and way not in ways:
            ways.append(way)
            waiting += [inner for keyword in ("anyOf", "oneOf", "allOf") for inner in way.get(keyword, ())]
            waiting += [target_of(way["$ref"], parameters)] if "$ref" in way else []
    return ways


def _typed(text: str, ways: Sequence[Mapping[str, Any]]) -> str:
    """The value as JSON. Only the schema can say whether `42` is a number or a string, and either keeps its digits."""
    written = _PYTHON_CONSTANTS.get(text, text)
    if written == "null" and any("null" in way.get("type", ()) for way in ways):
        return written
    is_string = any("string" in way.get("type", ()) or text in way.get("enum", [way.get("const")]) for way in ways)
    return _json(text) if is_string or parsed_cell(written) is written else written


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
