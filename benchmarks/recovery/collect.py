"""Collects a small chat model's invalid answers to BFCL and SNIPS requests, each with the schema that it broke.

python benchmarks/recovery/collect.py DATA runs/recovery/outputs.jsonl

DATA holds `bfcl/simple_python.jsonl` and `snips/test.jsonl`. Every fourth request is for development.
"""

from __future__ import annotations

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH, NEW_TOKENS, SNIPS_REQUESTS = 48, 96, 320
_BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_ASKS = (
    "{request}\n\nAnswer with one JSON object that has these keys: {keys}.",
    "Extract {keys} from this request, as a JSON object.\n\nRequest: {request}",
    "Request: {request}\n\nFill in this JSON for the request: {template}",
)


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def standard(schema: dict[str, Any]) -> dict[str, Any]:
    """One of BFCL's parameter lists as a JSON Schema."""
    result = {key: schema[key] for key in ("enum", "required") if key in schema}
    if schema.get("type", "any") != "any":
        result["type"] = _BFCL_TYPES.get(schema["type"], schema["type"])
    if "items" in schema:
        result["items"] = standard(schema["items"])
    if "properties" in schema:
        result["properties"] = {name: standard(inner) for name, inner in schema["properties"].items()}
        result["additionalProperties"] = False
    return result


def requests(data: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The source, the text and the schema of each."""
    for record in read_lines(data / "bfcl/simple_python.jsonl"):
        yield "bfcl", record["messages"][-1]["content"], standard(record["tools"][0]["parameters"])
    for record in random.Random(0).sample(read_lines(data / "snips/test.jsonl"), SNIPS_REQUESTS):
        slots = {slot["slot"]: {"type": "integer" if slot["value"].isdigit() else "string"} for slot in record["slots"]}
        yield "snips", record["input"], standard({"type": "object", "properties": slots, "required": list(slots)})


def prompt(number: int, request: str, schema: dict[str, Any]) -> str:
    names = list(schema["properties"])
    template = "{" + ", ".join(f'"{name}": ...' for name in names) + "}"
    return _ASKS[number % len(_ASKS)].format(request=request, keys=", ".join(map(json.dumps, names)), template=template)


def is_valid(text: str, schema: dict[str, Any]) -> bool:
    try:
        return bool(jsonschema.Draft202012Validator(schema).is_valid(json.loads(text)))
    except ValueError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    records = [
        {"id": n, "source": source, "split": "test" if n % 4 else "dev", "prompt": prompt(n, text, it), "schema": it}
        for n, (source, text, it) in enumerate(requests(arguments.data))
    ]
    records.sort(key=lambda record: len(record["prompt"]))
    with arguments.output.open("w", encoding="utf-8", buffering=1) as file:
        for start in range(0, len(records), BATCH):
            batch = records[start : start + BATCH]
            chats = [[{"role": "user", "content": record["prompt"]}] for record in batch]
            inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
            written = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
            texts = tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
            for record, text in zip(batch, texts, strict=True):
                if not is_valid(text, record["schema"]):
                    print(json.dumps({**record, "output": text}), file=file)


if __name__ == "__main__":
    main()
