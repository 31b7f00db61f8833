"""What each kind of server adds to OpenAI's chat completions."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from grammarc_runtime.servers.connection import Connection, Exchange
from grammarc_runtime.servers.strictness import is_strict
from grammarc_runtime.wire import ARGUMENT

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
    knows_tools: Callable[[Connection, str], Awaitable[bool]] | None = None
    """Asks the server whether the model of this name was trained to call tools."""
    beside_tools: Mapping[str, Any] = {}
    """The fields without which it would keep a model from making several calls."""
    shows_whole_tools: bool = True
    """Whether a tool's schema reaches the model as it is. llama.cpp also masks by it, and Ollama drops most of it."""
    masks_thinking: bool = False
    """Whether a grammar holds from the first token on, though the server sets the thinking apart."""


async def _llama_knows_tools(connection: Connection, model: str) -> bool:
    page = await connection.send(Exchange(connection.beside(f"/props?model={quote(model)}")))
    return bool(page["chat_template_caps"]["supports_tools"])


async def _ollama_knows_tools(connection: Connection, model: str) -> bool:
    return (
        "tools" in (await connection.send(Exchange(connection.beside("/api/show"), {"model": model})))["capabilities"]
    )


def _response_format(text: str) -> Body:
    schema = json.loads(text)
    described = {"name": _NAME, "schema": schema, "strict": is_strict(schema)}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _custom_tool(lark: str) -> Body:
    form = {"type": "grammar", "grammar": {"syntax": "lark", "definition": lark}}
    tool = {"name": _NAME, "description": "Takes your whole answer.", "format": form}
    return {"tools": [{"type": "custom", "custom": tool}], "tool_choice": {"type": "custom", "custom": {"name": _NAME}}}


_VLLM = Dialect({"gbnf": lambda gbnf: {"structured_outputs": {"grammar": gbnf}}}, takes_template_options=True)
DIALECTS = {
    "llama.cpp": Dialect(
        {"gbnf": lambda gbnf: {"grammar": gbnf}},
        takes_template_options=True,
        knows_tools=_llama_knows_tools,
        beside_tools={"parallel_tool_calls": True},
        shows_whole_tools=False,
        masks_thinking=True,
    ),
    "vllm": _VLLM,
    "vllm-grammarc": _VLLM._replace(grammars={"spec": lambda spec: {"vllm_xargs": {ARGUMENT: spec}}, **_VLLM.grammars}),
    "ollama": Dialect({"schema": _response_format}, knows_tools=_ollama_knows_tools, shows_whole_tools=False),
    # Its reasoning models refuse `max_tokens`, a temperature and `logprobs`.
    "openai": Dialect({"schema": _response_format, "lark": _custom_tool}, "max_completion_tokens", {}, scores={}),
}
