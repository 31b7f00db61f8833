"""Statuses, refusals and confidence in the result file, the summary, the exit status, the report and `compare`."""

import json
import math
from pathlib import Path

import pytest

from tests.cli.harness import cli, results_in
from tests.runtime.meaning.models import DOSE_SCHEMA, REFUSAL, dose
from tests.runtime.servers.scripted import Scripted, asked, completion, cut_off

pytest.importorskip("openai", reason="needs the server extra")


def unsure(text):
    reply = completion(text)
    reply.body["choices"][0]["logprobs"] = {"content": [{"token": text, "logprob": math.log(0.25)}]}
    return reply


REPLIES = {
    "declined": completion(None, refusal=REFUSAL),
    "500": unsure(dose()),
    "1500": dose(dose_mg=1500),
    "long": cut_off(dose()[:20]),
}
INPUTS = ["declined"] * 20 + ["500", "1500", "long"]


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dose.json").write_text(json.dumps(DOSE_SCHEMA))
    Path("data.txt").write_text("\n".join(INPUTS))
    with Scripted(lambda body: REPLIES[asked(body)]) as server:
        yield ["dose.json", "data.txt", "--model", server.url]


def test_a_job_with_many_records_unanswered_runs_to_its_end_and_counts_them(job):
    status, _, err = cli("run", *job, "-o", "out.jsonl")
    lines = results_in(Path("out.jsonl"))
    assert [line["status"] for line in lines] == ["no_answer"] * 20 + ["ok", "conflict", "cut_off"]
    assert [bool(line["refusal"]) for line in lines] == [not line["valid"] for line in lines]
    assert lines[20]["confidence"]["/dose_mg"] == pytest.approx(0.25)
    assert (status, err.splitlines()[-1]) == (1, "status: 1 ok, 20 no_answer, 1 conflict, 1 cut_off, 0 invalid")
    assert "1500 is above the maximum" in err and "1 valid result had a `confidence` under 0.5" in err
    assert cli("run", *job, "-o", "out.jsonl", "--resume").err.splitlines()[-1] == err.splitlines()[-1]

    page = cli("report", "out.jsonl").out
    assert all(it in page for it in ("<b>20</b> with no answer", "the model refused to answer", '"/dose_mg":0.25'))


def test_one_input_shows_why_it_has_no_answer(job):
    status, out, err = cli("run", "dose.json", "--input", "declined", *job[2:])
    assert (status, out) == (1, f"{REFUSAL}\n")
    assert "no_answer: the model refused to answer" in err


def test_compare_counts_the_statuses(job):
    _, row = cli("compare", *job, "--method", "auto", "--json").lines
    assert row["statuses"] == {"no_answer": 20, "ok": 1, "conflict": 1, "cut_off": 1}
    assert (row["confidence"], row["refusals"]["no_answer"]) == (pytest.approx(0.25), "the model refused to answer")
    assert "| no_answer | conflict | cut_off |" in cli("compare", *job, "--method", "auto").out


def test_lines_without_a_status_are_resumed_and_reported(job):
    cli("run", *job, "-o", "out.jsonl", "--limit", 21, "--max-length", 256)
    old = (
        {key: it for key, it in line.items() if key not in ("status", "confidence")}
        for line in results_in(Path("out.jsonl"))
    )
    Path("out.jsonl").write_text("".join(json.dumps(line) + "\n" for line in old))
    for _ in range(2):
        done = cli("run", *job, "-o", "out.jsonl", "--resume")
        assert done.err.splitlines()[-1] == "status: 1 ok, 0 no_answer, 1 conflict, 1 cut_off, 20 invalid"
    assert "<b>20</b> still invalid" in cli("report", "out.jsonl").out
