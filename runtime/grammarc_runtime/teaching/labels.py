"""The answers that a record brings with it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from grammarc import GrammarcError, InputError
from grammarc.chat import answer_in, messages_of
from grammarc.per_record import Constraints, constraint_for
from grammarc_runtime.options import Record, targets_of


def with_answer_as_target(constraint: Constraints, record: Record) -> Record:
    """A chat that ends with the assistant's turn, as those for fine-tuning do, has that turn as its label."""
    if not isinstance(record, Mapping) or "messages" not in record:
        return record
    with suppress(GrammarcError):  # the teacher meets the same error, and reports it
        messages = messages_of(record)
        if messages[-1]["role"] == "assistant":
            spec = constraint_for(constraint, record)
            answer = answer_in(messages[-1], as_calls=bool(spec.tools), many=spec.many_calls)
            return {"target": answer, **record, "messages": messages[:-1]}
    return record


def labels_of(record: Record) -> list[list[str]]:
    """The ways to read `target`, in order: as one or several answers, and as a value that stands for its JSON."""
    if isinstance(record, str) or record.get("target") in (None, ""):  # an empty cell is no label
        return []
    readings = []
    with suppress(InputError):
        readings.append(targets_of(record))
    if not isinstance(record["target"], str):
        readings.append([json.dumps(record["target"], ensure_ascii=False, default=str)])
    return readings
