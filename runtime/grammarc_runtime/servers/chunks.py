"""Joins the chunks of a streamed chat completion into the completion that would have come whole."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from grammarc_runtime.call_formats import as_open_answer

_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")


class Chunks:
    """`on_text` is given the answer so far, whenever it grows. A malformed chunk raises `ValueError`."""

    def __init__(self, on_text: Callable[[str], None], many_calls: bool) -> None:
        self._on_text, self._many_calls = on_text, many_calls
        self._about: dict[str, Any] = {}  # the fields beside `choices`
        self._texts, self._calls = dict.fromkeys(_TEXTS, ""), list[dict[str, Any]]()
        self._latest_at: dict[object, dict[str, Any]] = {}  # the call that a chunk with this index goes on with
        self._scores: list[Any] = []
        self._ending: str | None = None

    def add(self, chunk: Any) -> None:
        try:
            self._about |= {name: value for name, value in chunk.items() if value}
            for choice in (chunk.get("choices") or ())[:1]:
                self._add_choice(choice)
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(chunk) from error

    def completion(self) -> dict[str, Any] | None:
        """None if the stream broke off before its end."""
        message = self._texts | {"tool_calls": self._calls}
        choice = {"message": message, "finish_reason": self._ending, "logprobs": {"content": self._scores}}
        return self._about | {"choices": [choice]} if self._ending else None

    def _add_choice(self, choice: Mapping[str, Any]) -> None:
        delta = choice.get("delta") or {}
        self._ending = choice.get("finish_reason") or self._ending
        self._scores += (choice.get("logprobs") or {}).get("content") or ()
        for name in _TEXTS:
            self._texts[name] += delta.get(name) or ""
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)
        if delta.get("content") or delta.get("tool_calls"):
            self._on_text(self._answer_so_far())

    def _add_to_call(self, part: Mapping[str, Any]) -> None:
        """Some servers give every call the same index, so a new id starts a new call too."""
        call = self._latest_at.get(part.get("index"))
        if call is None or (part.get("id") or call["id"]) != call["id"]:
            self._calls.append(call := {"id": part.get("id")})
            self._latest_at[part.get("index")] = call
        for kind in filter(part.get, ("function", "custom")):
            for name, text in part[kind].items():
                call[kind] = call.get(kind, {}) | {name: call.get(kind, {}).get(name, "") + (text or "")}

    def _answer_so_far(self) -> str:
        if self._calls and "custom" in self._calls[0]:
            return str(self._calls[0]["custom"].get("input", ""))
        functions = [call["function"] for call in self._calls if call.get("function", {}).get("arguments")]
        calls = [
            f'{{"name": {json.dumps(it.get("name"), ensure_ascii=False)}, "arguments": {it["arguments"]}}}'
            for it in functions
        ]
        return as_open_answer(calls, self._many_calls) if calls else self._texts["content"]
