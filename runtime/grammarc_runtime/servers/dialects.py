"""What each kind of server adds to OpenAI's chat completions."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from grammarc_runtime.servers.connection import Connection

Body = dict[str, Any]

_NAME = "answer"  # of the schema, or of the tool that takes the answer


class Dialect(NamedTuple):
    grammars: Mapping[str, Callable[[str], Body]]
    """For each form that it takes, best first, the fields that send a grammar."""
    length_field: str = "max_tokens"
    greedy: Mapping[str, Any] = {"temperature": 0}
    """The fields that ask for the likeliest output."""
    takes_template_options: bool = False
    scores: Mapping[str, Any] = {"logprobs": True, "top_logprobs": 1}
    """The fields that ask for each token's log-probability."""
    knows_tools: Callable[[Connection, str], bool] | None = None
    """Asks the server whether the model of this name was trained to call tools."""


def _llama_knows_tools(connection: Connection, model: str) -> bool:
    page = connection.get(connection.beside(f"/props?model={quote(model)}"))
    return bool(page["chat_template_caps"]["supports_tools"])


def _ollama_knows_tools(connection: Connection, model: str) -> bool:
    return "tools" in connection.post(connection.beside("/api/show"), {"model": model}, None)["capabilities"]


def _response_format(text: str) -> Body:
    schema = json.loads(text)
    described = {"name": _NAME, "schema": schema, "strict": _is_strict(schema)}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _is_strict(part: Any) -> bool:
    """OpenAI enforces a schema only if each object requires all of its keys and allows no other."""
    if not isinstance(part, dict):
        return not isinstance(part, list) or all(map(_is_strict, part))
    if part.get("type") == "object":
        is_closed = part.get("additionalProperties") is False
        if not is_closed or set(part.get("required", ())) != set(part.get("properties", ())):
            return False
    return "x-grammarc" not in part and all(map(_is_strict, part.values()))


def _custom_tool(lark: str) -> Body:
    form = {"type": "grammar", "grammar": {"syntax": "lark", "definition": lark}}
    tool = {"name": _NAME, "description": "Takes your whole answer.", "format": form}
    return {"tools": [{"type": "custom", "custom": tool}], "tool_choice": {"type": "custom", "custom": {"name": _NAME}}}


DIALECTS = {
    "llama.cpp": Dialect(
        {"gbnf": lambda gbnf: {"grammar": gbnf}}, takes_template_options=True, knows_tools=_llama_knows_tools
    ),
    "vllm": Dialect({"gbnf": lambda gbnf: {"structured_outputs": {"grammar": gbnf}}}, takes_template_options=True),
    "ollama": Dialect({"schema": _response_format}, knows_tools=_ollama_knows_tools),
    # Its reasoning models refuse `max_tokens`, a temperature and `logprobs`.
    "openai": Dialect({"schema": _response_format, "lark": _custom_tool}, "max_completion_tokens", {}, scores={}),
}
