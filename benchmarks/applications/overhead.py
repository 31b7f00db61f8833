"""The client's CPU time for a served record whose tools are new: `python -m benchmarks.applications.overhead BFCL`.

A scripted server, in a process of its own, answers each record with a right call. It needs the package instructor.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Union

import instructor
import openai
import pydantic

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from examples.common.task import Record, read_jsonl
from tests.runtime.servers.scripted import Scripted, asked, called, completion

RECORDS, WARM_UP = 100, 5
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


def right_call(record: Record) -> tuple[str, dict[str, Any]]:
    def first(choices: dict[str, list[Any]]) -> dict[str, Any]:
        return {
            key: first(own[0]) if isinstance(own[0], dict) else own[0] for key, own in choices.items() if own[0] != ""
        }

    [(name, arguments)] = record["answers"][0].items()
    return name, first(arguments)


def serve(records: list[Record], urls: multiprocessing.Queue) -> None:
    """Instructor asks for one tool that it calls Response, and whose content is any of the record's."""
    calls = {record["messages"][-1]["content"]: right_call(record) for record in records}

    def script(body: dict[str, Any]) -> Any:
        name, arguments = calls[asked(body)]
        if "tool_choice" in body:
            name = body["tool_choice"]["function"]["name"]
            arguments = {"content": arguments} if name == "Response" else arguments
        answer = completion(None, "tool_calls", tool_calls=[called(name, json.dumps(arguments))])
        return answer._replace(
            body=answer.body | {"usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}
        )

    with Scripted(script) as server:
        urls.put(server.url)
        time.sleep(3600)


def as_model(name: str, schema: dict[str, Any], description: str = "") -> type[pydantic.BaseModel]:
    """Instructor takes only Pydantic models, so making them is a part of its work."""

    def field(key: str, own: dict[str, Any]) -> tuple[Any, Any]:
        kind = Literal[tuple(own["enum"])] if "enum" in own else _TYPES.get(own.get("type"), Any)
        return kind, pydantic.Field(
            ... if key in schema.get("required", ()) else None, description=own.get("description")
        )

    fields = {key.lstrip("_"): field(key, own) for key, own in schema["properties"].items()}
    return pydantic.create_model(name, __doc__=description, **fields)


def milliseconds(run: Callable[[Record], object], records: list[Record]) -> float:
    for record in records[:WARM_UP]:
        run(record)
    began = time.process_time()
    for record in records[WARM_UP:]:
        run(record)
    return 1000 * (time.process_time() - began) / (len(records) - WARM_UP)


def is_usable(record: Record) -> bool:
    name, arguments = right_call(record)
    return grammarc.from_tools(record["tools"]).bind().accepts(json.dumps({"name": name, "arguments": arguments}))


def row(title: str, records: list[Record]) -> list[str]:
    urls: multiprocessing.Queue = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(records, urls), daemon=True).start()
    model = rt.from_server(urls.get(), "small", dialect="openai")
    client = instructor.from_openai(openai.OpenAI(base_url=model.url, api_key="none"))
    functions = {id(it): [tool["function"] for tool in grammarc.from_tools(it["tools"]).tools] for it in records}

    def ours(record: Record) -> None:
        [result] = rt.enforce(model, grammarc.from_tools(record["tools"]), [record])
        assert result.valid and result.usage.requests == 1

    def theirs(record: Record) -> None:
        models = tuple(as_model(it["name"], it["parameters"], it["description"]) for it in functions[id(record)])
        client.chat.completions.create(model="small", messages=list(record["messages"]), response_model=Union[models])  # noqa: UP007

    own, other = milliseconds(ours, records), milliseconds(theirs, records)
    return [title, f"{own:.1f}", f"{other:.1f}", f"{own / other:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bfcl", type=Path)
    folder, rows = parser.parse_args().bfcl, []
    for name, title in {"simple_python": "one tool", "multiple": "two to four tools"}.items():
        records = read_jsonl(folder / f"{name}.jsonl")[: 2 * RECORDS]
        rows.append(row(title, list(filter(is_usable, records))[: RECORDS + WARM_UP]))
    tables.save("applications-overhead", ["A record has", "grammarc, ms", "Instructor, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
