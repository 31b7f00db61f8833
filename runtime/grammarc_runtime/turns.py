"""A result as the assistant's turn of a chat, in OpenAI's form."""

from __future__ import annotations

import hashlib
import json

from grammarc.chat import Message
from grammarc_runtime.example import Example
from grammarc_runtime.json_places import places

_ID_LENGTH = 9  # Mistral's templates take no other


def message_of(example: Example, is_valid: bool) -> Message:
    """Only valid calls become `tool_calls`, so that an application runs no other."""
    request, output = example.request, example.output
    if not (is_valid and request.language.constraint.tools):
        return {
            "role": "assistant",
            "content": output.text if is_valid else request.after_thinking(output.text).strip(),
        }
    functions = _functions(output.text)
    known = (it.asides for it in (output, example.initial) if len(it.asides.call_ids) == len(functions))
    asides = next(known, output.asides._replace(call_ids=()))
    ids = asides.call_ids or [_new_id(request.prompt, output.text, index) for index in range(len(functions))]
    calls = [{"id": id, "type": "function", "function": it} for id, it in zip(ids, functions, strict=True)]
    return {"role": "assistant", "content": asides.remark or None, "tool_calls": calls}


def _functions(output: str) -> list[dict[str, str]]:
    """The arguments stay the text that they are, so that no digit of a number is lost."""
    data, value = output.encode(errors="surrogatepass"), json.loads(output, parse_int=str)
    calls = {f"/{index}": call for index, call in enumerate(value)} if isinstance(value, list) else {"": value}
    texts = {it.pointer: data[it.start : it.end + 1] for it in places(data)}
    return [
        {"name": call["name"], "arguments": texts[f"{pointer}/arguments"].decode(errors="surrogatepass")}
        for pointer, call in calls.items()
    ]


def _new_id(*made_from: object) -> str:
    """It is the same in every run, and differs from those earlier in the chat."""
    return hashlib.sha256(json.dumps(made_from).encode()).hexdigest()[:_ID_LENGTH]
