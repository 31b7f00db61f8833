"""vLLM's tokens a second, with 16 requests at once: `python -m benchmarks.applications.throughput`.

Set GRAMMARC_VLLM as `make test-vllm` does. The schema asks for more than fits, so every request writes the same number
of tokens. The arms take turns, and each has the median of its rounds.
"""

from __future__ import annotations

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import openai

import grammarc
from benchmarks import tables
from grammarc_runtime.wire import ARGUMENT, SentMask
from tests.runtime.servers.conversion import MODEL
from tests.runtime.servers.engines import vllm_server

REQUESTS, TOKENS, ROUNDS = 16, 64, 7
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer"},
        "role": {"enum": ["cook", "pilot", "judge"]},
    },
    "required": ["name", "age", "role"],
    "additionalProperties": False,
}
SCHEMA = {"type": "array", "items": PERSON, "minItems": 10}
ARMS = {
    "no mask": {"ignore_eos": True},
    "XGrammar": {"structured_outputs": {"json": SCHEMA}},
    "grammarc": {"vllm_xargs": {ARGUMENT: SentMask(grammarc.from_json_schema(SCHEMA).bind(), 16, False).as_text()}},
}


def tokens_a_second(client: openai.OpenAI, fields: dict[str, Any]) -> float:
    def tokens(number: int) -> int:
        messages = [
            {"role": "user", "content": f"Invent crew {number}, as JSON with {json.dumps(PERSON['required'])}."}
        ]
        options = {"max_tokens": TOKENS, "temperature": 0, "extra_body": fields}
        return client.chat.completions.create(model=MODEL, messages=messages, **options).usage.completion_tokens

    began = time.perf_counter()
    with ThreadPoolExecutor(REQUESTS) as pool:
        assert sum(pool.map(tokens, range(REQUESTS))) == REQUESTS * TOKENS
    return REQUESTS * TOKENS / (time.perf_counter() - began)


def main() -> None:
    backend = "--structured-outputs-config", '{"backend": "xgrammar"}'
    with tempfile.TemporaryDirectory() as folder, vllm_server(folder, *backend) as (url, _):
        client = openai.OpenAI(base_url=url, api_key="none")
        _, *rounds = [{arm: tokens_a_second(client, it) for arm, it in ARMS.items()} for _ in range(1 + ROUNDS)]
    rates = {arm: sorted(own[arm] for own in rounds) for arm in ARMS}
    rows = [
        [arm, f"{median(own):.1f} ({own[0]:.1f}…{own[-1]:.1f})", f"{median(own) / median(rates['no mask']):.2f}×"]
        for arm, own in rates.items()
    ]
    tables.save("applications-throughput", ["Mask", "Tokens a second", "Of no mask's"], rows)


if __name__ == "__main__":
    main()
