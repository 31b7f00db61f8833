"""What one would use in place of `auto`. This module runs under the release 0.1.0."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grammarc_runtime as rt
from benchmarks.accuracy.baselines import llguidance_greedy
from benchmarks.accuracy.trial import PLAIN, trial
from benchmarks.meaning.scoring import Answers
from benchmarks.meaning.tasks import QUOTE_SCHEMA, Row
from examples.common.task import Record
from grammarc_runtime.methods import REGISTRY

RELEASED = "released auto"
INSTRUCTOR_RETRIES = 2


def baselines(row: Row, model: Any, records: list[Record]) -> Answers:
    assert not hasattr(rt.Result, "status"), "the baselines run under the release 0.1.0; see --help"
    if row.served:
        return _served(row, model, records)
    numbered = [record | {"number": str(number)} for number, record in enumerate(records)]
    arms, _ = trial(row.task, model, numbered, {"llguidance": llguidance_greedy, RELEASED: REGISTRY["auto"].run})
    answers = {name: (arms[PLAIN].answers | arm.answers).values() for name, arm in arms.items()}
    return {name: [{"output": output, "valid": valid} for output, valid, *_ in own] for name, own in answers.items()}


def _served(row: Row, model: Any, records: list[Record]) -> Answers:
    """The server's own grammar mask stands where llguidance does for a local model."""
    answers: Answers = {}
    for name, method in {PLAIN: "none", "server's mask": "mask", RELEASED: "auto"}.items():
        results = rt.enforce(model, row.task.constraint(), records, method, errors="return", **row.task.options)
        answers[name] = [{"output": getattr(it, "output", ""), "valid": getattr(it, "valid", False)} for it in results]
    with ThreadPoolExecutor(model.concurrency) as pool:
        return answers | {"Instructor": list(pool.map(lambda record: _instructor(row, model, record), records))}


def _instructor(row: Row, model: Any, record: Record) -> dict[str, Any]:
    """A model with one field, which may be null, and whose validator demands a quote, as Instructor's manual has it."""
    import instructor.core
    import openai
    import pydantic

    class Answer(pydantic.BaseModel):
        answer: str | None = pydantic.Field(description=QUOTE_SCHEMA["properties"]["answer"]["description"])

        @pydantic.field_validator("answer")
        @classmethod
        def is_quote(cls, answer: str | None) -> str | None:
            if answer is not None and (not answer.strip() or answer not in record["input"]):
                raise ValueError("the answer must be copied exactly from the passage")
            return answer

    task = row.task
    system = [{"role": "system", "content": task.system}] if task.system else []
    client = openai.OpenAI(base_url=model.url, api_key="none")
    try:
        answer = (
            instructor.from_openai(client, mode=instructor.Mode.JSON_SCHEMA)
            .chat.completions.create(
                model=model.model,
                messages=[*system, {"role": "user", "content": task.prompt.format(**record)}],
                response_model=Answer,
                max_retries=INSTRUCTOR_RETRIES,
                max_tokens=2 * task.max_length,
                temperature=0,
            )
            .answer
        )
    except instructor.core.InstructorError:
        answer = None
    output = json.dumps({"answer": answer}) if task.system else answer or ""
    return {"output": output, "valid": answer is not None}
