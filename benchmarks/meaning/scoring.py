"""From a task's answers to the few figures of each record that `report` needs. Nothing here uses grammarc's judgement
of what a model meant, so that it can disagree."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import json_repair
from scipy.stats import mannwhitneyu

from benchmarks.accuracy.trial import PLAIN
from benchmarks.meaning.tasks import Row
from examples.bfcl.run import is_among
from examples.common.task import Record
from grammarc_runtime.compare.metrics import named_metric

Answers = dict[str, list[dict[str, Any]]]
"""For each method, its answer to each record of a group: at least the `output`, and whether it is `valid`."""

_DECLINES = re.compile(
    r"unanswerable|\b(passage|text)\b[^.]{0,30}(\bnot|n't)\b|\bno (information|answer|mention)"
    r"|(\bnot|n't) (\w+ )?(mention|stated|provid|given|specifi|determin|answer)",
    re.IGNORECASE,
)
"""How these models word it, in English, that a passage has no answer."""


def scores_of(row: Row, groups: list[Answers]) -> dict[str, Any]:
    """By method: whether each record's answer is valid, as 0 or 1, and its score out of 100."""
    records = [record for group in row.groups for record in group]
    scores: dict[str, Any] = {}
    for method in groups[0]:
        pairs = list(zip((answer for group in groups for answer in group[method]), records, strict=True))
        scores[method] = own = {"valid": _digits(answer["valid"] for answer, _ in pairs)}
        own["groups"] = [len(group) for group in row.groups]
        if records[0]["target"]:
            own["scores"] = [round(100 * _score(row, answer["output"], record)) for answer, record in pairs]
        elif method in (PLAIN, "auto"):
            own["declined"] = _digits(_declines(it.get("initial_output", it["output"]), record) for it, record in pairs)
        if method == "auto":
            own["statuses"] = Counter(answer["status"] for answer, _ in pairs)
            own["changed"] = Counter(fate for answer, _ in pairs if answer["valid"] for fate in _fates(answer))
            fields = [list(_fields(answer, record)) for answer, record in pairs if answer["valid"]]
            own["auroc"] = {
                "all": _auroc([it for listed in fields for it in listed]),
                "without the tool or the intent": _auroc([it for listed in fields for it in listed[1:]]),
            }
    return scores


def _digits(truths: Iterator[bool]) -> str:
    return "".join(str(int(truth)) for truth in truths)


def _score(row: Row, output: str, record: Record) -> float:
    metric = row.task.metric
    measure = named_metric(metric, row.task.constraint().output_unit) if isinstance(metric, str) else metric
    targets = [record["target"]] if isinstance(record["target"], str) else record["target"]
    return max(measure(output, target) for target in targets)


def _declines(reply: str, record: Record) -> bool:
    return '"name"' not in reply if "tools" in record else bool(_DECLINES.search(reply))


def _fates(answer: dict[str, Any]) -> Iterator[str]:
    """For each number, date and null of the first reply whose key is in the result: "kept" or "changed".

    A text counts if it has a figure and at most one word, such as a unit or a month.
    """
    before, after = (list(_leaves(json_repair.loads(answer[text]))) for text in ("initial_output", "output"))
    for key, value in before:
        later = [_figures(other) for its_key, other in after if its_key == key]
        if key and later and (value is None or (_figures(value) and len(re.findall(r"[^\W\d]+", str(value))) <= 1)):
            yield "kept" if _figures(value) in later else "changed"


def _figures(value: Any) -> list[float] | None:
    return None if value is None else sorted(float(it) for it in re.findall(r"(?:\B-)?\d+(?:\.\d+)?", str(value)))


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for inner_key, inner in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _leaves(inner, inner_key)
    else:
        yield key, value


def _fields(answer: dict[str, Any], record: Record) -> Iterator[tuple[bool, float]]:
    """Whether each field of a tool call or a SNIPS command is right, with its confidence."""
    confidence = answer["confidence"] or {}
    if "/name" in confidence:
        call, [(name, acceptable)] = json.loads(answer["output"]), json.loads(record["target"] or '{"": {}}').items()
        yield call["name"] == name, confidence["/name"]
        for key, value in call["arguments"].items():
            yield key in acceptable and is_among(value, acceptable[key]), confidence[f"/arguments/{key}"]
    elif "/intent" in confidence:
        command, right = json.loads(answer["output"]), json.loads(record["target"])
        yield command["intent"] == right["intent"], confidence["/intent"]
        for key, value in command["slots"].items():
            yield value == right["slots"].get(key), confidence[f"/slots/{key}"]


def _auroc(fields: list[tuple[bool, float]]) -> dict[str, float] | None:
    """The chance that a right field has more confidence than a wrong one."""
    right, wrong = ([confidence for is_right, confidence in fields if is_right == kind] for kind in (True, False))
    if not (right and wrong):
        return None
    area = mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    return {"area": round(float(area), 3), "right": len(right), "wrong": len(wrong)}
