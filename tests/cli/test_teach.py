import re
import subprocess
import time

import pytest

from tests.cli.harness import AZBZ_MODEL, COMMAND, azbz_data, cli


def teach(data, folder, *more):
    return ["teach", "azbz", data, "--model", AZBZ_MODEL, "-o", folder, "--max-length", "64", *more]


def test_it_reports_validity_and_the_folder_is_a_model(tmp_path):
    data = azbz_data(tmp_path / "data.jsonl", 200)
    with data.open("a") as file:
        file.write('{"text": "az"}\n{"input": "azbz", "target": "a"}\n')
    outcome = cli(*teach(data, tmp_path / "taught", "--hold-out", "0.2"))
    assert outcome.status == 0
    assert "taught on 160 inputs (159 labelled)" in outcome.out
    before, after = map(float, re.search(r"41 held-out inputs: (.*)% before, (.*)% after", outcome.out).groups())
    assert after > before
    assert re.search(r"201.*left out\n.*1 record had no valid `target`", outcome.err)
    assert cli("run", "azbz", "--input", "azbz", "--model", tmp_path / "taught", "--method", "none").status == 0


def test_a_killed_run_resumes(tmp_path):
    arguments = teach(azbz_data(tmp_path / "data.jsonl", 20), tmp_path / "taught", "--no-labels", "--epochs", "30")
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        while process.poll() is None and not (tmp_path / "taught" / "teaching.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    outcome = cli(*arguments)
    assert (outcome.status, "(0 labelled)" in outcome.out) == (0, True)
    assert 0 < int(re.search(r"resumed after step (\d+) of 60", outcome.err)[1]) < 60


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("", [], "no records"),
        ('{"input": ["az"]}\n', [], "must be text"),
        ('{"input": "azaz"}\n', ["--max-length", "2"], "raise max_length"),
        ('{"input": "az"}\n', ["--model", "http://localhost:8080/v1"], "needs the model's weights"),
    ],
)
def test_bad_input_stops_with_its_cause(tmp_path, text, more, message):
    (tmp_path / "data.jsonl").write_text(text)
    outcome = cli(*teach(tmp_path / "data.jsonl", tmp_path / "taught", *more))
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
