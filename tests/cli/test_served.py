"""`run`, `compare` and `report` with a server's URL."""

import functools
import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.cli.harness import AZBZ_MODEL, COMMAND, cli, results_in
from tests.runtime.servers.scripted import Raw, Scripted, asked, in_turn

pytest.importorskip("openai", reason="needs the server extra")

KEY = "sk-0123456789abcdef"
WORDS = [f"w{number}" for number in range(40)]


def obedient(body):
    return asked(body) if "grammar" in body else f"```\n{asked(body)}\n```"


def failing_for(words):
    return lambda body: Raw(429, {"error": f"no more for {KEY}"}) if asked(body) in words else obedient(body)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAMMARC_API_KEY", KEY)
    (tmp_path / "data.jsonl").write_text("".join(json.dumps({"input": it, "target": it}) + "\n" for it in WORDS))
    with Scripted(obedient) as server:
        yield server


def job(server, *more):
    return ["run", "span", "data.jsonl", "--model", server.url, "-o", "out.jsonl", *more]


def test_resume_asks_again_for_just_the_unanswered_records(server, tmp_path):
    out = tmp_path / "out.jsonl"
    assert cli(*job(server)).status == 0
    whole = out.read_bytes()
    assert server.headers[-1]["Authorization"] == f"Bearer {KEY}"

    server.script = failing_for({"w3", "w7"})
    first = cli(*job(server, "--force", "--limit", 20))
    assert (first.status, "did not answer for 2 records" in first.err) == (1, True)
    assert [line["index"] for line in results_in(out) if line.get("unanswered")] == [3, 7]
    assert cli("report", out, "-o", "page.html").status == 0
    assert KEY not in out.read_text() + first.err + (tmp_path / "page.html").read_text()

    out.chmod(0o600)
    server.script, server.bodies = obedient, []
    again = cli(*job(server, "--resume", "--concurrency", 2))
    assert (again.status, out.read_bytes(), out.stat().st_mode & 0o777) == (0, whole, 0o600)
    assert sorted(map(asked, server.bodies)) == sorted(["w3", "w7", *WORDS[20:]])
    assert "40 of 40 records valid" in again.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.jsonl", "out.jsonl", "page.html"]


def test_a_job_stops_while_the_server_is_down_and_then_goes_on(server, tmp_path):
    server.script = failing_for(WORDS[2:])
    down = cli(*job(server))
    assert (down.status, len(results_in(tmp_path / "out.jsonl"))) == (2, 18)
    assert "failed on 16 records in a row" in down.err and "--resume goes on" in down.err
    server.script = obedient
    assert cli(*job(server, "--resume")).status == 0
    assert [line["output"] for line in results_in(tmp_path / "out.jsonl")] == WORDS


def test_another_model_at_the_same_url_is_not_resumed(server):
    cli(*job(server, "--limit", 1))
    assert cli(*job(server, "--limit", 2, "--resume", "--model-name", "small", "--dialect", "llama.cpp")).status == 0
    server.models = ["large"]
    assert '--model-name was "small" and is now "large"' in cli(*job(server, "--resume")).err


def test_ctrl_c_does_not_wait_for_the_server(server, tmp_path):
    hanging, released = threading.Event(), threading.Event()

    def script(body):
        if asked(body) == "w2":
            hanging.set()
            released.wait(300)
        return obedient(body)

    server.script = script
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    command = [*COMMAND, *job(server, "--concurrency", "1")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        try:
            assert hanging.wait(200)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            released.set()
    assert [line["output"] for line in results_in(tmp_path / "out.jsonl")] == ["w0", "w1"]


def test_one_input_shows_how_its_answer_came(server):
    server.script = in_turn("Hmm.", Raw(400, "no long chats here"), '{"n": 3}')
    (schema := Path("schema.json")).write_text('{"type": "object", "required": ["n"]}')
    status, out, err = cli("run", schema, "--input", "n is 3", "--model", server.url)
    assert (status, out) == (0, '{"n": 3}\n')
    assert "masked" in err and "no long chats here" in err


def test_compare_runs_the_methods_that_a_server_has(server):
    done = cli("compare", "span", "data.jsonl", "--model", server.url, "--limit", 3, "--json")
    accuracies = {line["method"]: line["accuracy"] for line in done.lines}
    assert list(accuracies) == ["none", "recover", "repair", "mask", "auto"]
    assert (accuracies["none"], accuracies["mask"], accuracies["auto"]) == (0, 1, 1)


@pytest.mark.parametrize("flag", [("--workers", 2), ("--device", "cuda"), ("--dtype", "float16")])
def test_flags_for_a_loaded_model_are_refused(server, flag):
    status, _, err = cli(*job(server, *flag))
    assert (status, f"{flag[0]} is for a model that grammarc loads" in err, server.headers) == (2, True, [])


def test_flags_for_a_server_need_one():
    assert "--dialect goes with" in cli("run", "azbz", "--input", "az", "-m", AZBZ_MODEL, "--dialect", "vllm").err
