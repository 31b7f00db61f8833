"""What the report shows, gathered in one pass over the results."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import grammarc
from grammarc.cli.page.passages import marked_passage
from grammarc.cli.records import Record
from grammarc.cli.records.record import input_to_show
from grammarc.cli.records.tally import Tally, answers, last_step_label, least_confidence, matches, outcome_of
from grammarc.diff import marked_html

_SHOWN_IF_PRESENT = ("fixes", "problems", "refusal", "truncated", "citations", "confidence")


class Figures:
    """The counts and the examples of a report, from `results`, which are good records of `read_results`."""

    def __init__(self, results: Iterable[Record]) -> None:
        self.tally = Tally()
        self.jobs: list[Mapping[str, Any]] = []
        self.commands: set[str] = set()  # the commands that wrote the lines
        self.converted_at: Counter[int] = Counter()  # step -> outputs that nudging made valid there
        self.longest_nudging = 0
        self.first_g: Counter[tuple[float, str]] = Counter()  # (g, outcome) of the outputs that were invalid at first
        self.broken: Counter[str] = Counter()
        self.examples: list[dict[str, Any]] = []
        for result in results:
            self._add(result.raw, result.fields)

    def _add(self, line: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        target = fields.get("target")
        self.tally.add(line, target)
        self.commands.add(command := str(line.get("command", "run")))
        job = line.get("job")
        if job and job not in self.jobs:
            self.jobs.append(job)
        outcome = outcome_of(line)
        example = {
            "index": line["index"],
            "outcome": outcome,
            "input": input_to_show(fields),
            "targets": answers(target),
        }
        example["fields"] = _other_fields(line["record"], example["input"], target)
        self.examples.append(example)
        if outcome == "failed":
            example["error"] = line["error"]
            return
        broken = list(dict.fromkeys(" ".join(text.split()) for text in line["initial_broken"]))
        self.broken.update(broken)
        if line["initial_g"]:
            self.first_g[line["initial_g"], outcome] += 1
            self.longest_nudging = max(self.longest_nudging, line["steps"])
        if outcome == "nudged":
            self.converted_at[line["steps"]] += 1
        example |= {key: line[key] for key in ("output", "g", "steps", "initial_g", "over_length")}
        example |= {"broken": broken, "trace": [[step["step"], step["output"], step["g"]] for step in line["trace"]]}
        example |= {key: line[key] for key in _SHOWN_IF_PRESENT if line.get(key)}
        if (confidence := least_confidence(line)) is not None:
            example["doubt"] = 1 - confidence
        if passage := marked_passage(example["input"], line):
            example["passage"] = passage
        if command == "extract":
            example["items"] = [as_text(item) for item in line.get("value") or ()]
            example["failures"] = line.get("failures") or []
        if ending := last_step_label(line):
            example["ending"] = ending
        if command != "run":
            example |= {"command": command, "trace": None}
        if line["initial_output"] != line["output"]:
            example |= {"before": line["initial_output"], "difference": _difference(line)}
        if example["targets"]:
            example["right"] = matches(line["output"], target, line["unit"])


def _difference(line: Mapping[str, Any]) -> str:
    if not line.get("fixes"):
        return grammarc.diff_html(line["initial_output"], line["output"], line["unit"])
    changes = [(fix["position"], fix["position"] + len(fix["old"]), fix["new"]) for fix in line["fixes"]]
    return marked_html(line["initial_output"], changes, "chars")


def _other_fields(record: Any, input: str, target: Any) -> list[tuple[str, str]]:
    fields = record if isinstance(record, dict) else {"as read": record}
    return [(name, as_text(value)) for name, value in fields.items() if value not in (input, target)]


def as_text(value: Any) -> str:
    """Returns `value` itself if it is a text, and otherwise its JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
