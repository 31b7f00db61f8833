"""No command lets a spec, a record, a file's name or an argument drive the terminal."""

import io
import json

import pytest

from tests.cli import harness
from tests.cli.harness import AZBZ_MODEL, cli

TERMINAL_CODES = "\x1b\x07\x9b\x7f"
CONTROLS = TERMINAL_CODES + "\u202e"
TEXT = f"a{CONTROLS}b"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "dumb")  # so that none of the escape codes are our own colours
    monkeypatch.setattr(harness, "Stream", Terminal)
    (tmp_path / "spec.cfg").write_text(f'%output chars\nparam p = "{TEXT}"\nrequire "{TEXT}"\n', encoding="utf-8")
    (tmp_path / "bad.cfg").write_text(f'%import "{TEXT}.cfg" (A)', encoding="utf-8")
    (tmp_path / "data.jsonl").write_text(json.dumps({"input": "az", "output": CONTROLS, TEXT: TEXT}) + f"\n{TEXT}\n")
    result = {"format": 1, "index": 0, "record": TEXT, "error": TEXT, "job": {"spec": TEXT, "options": {TEXT: TEXT}}}
    (tmp_path / "results.jsonl").write_text(json.dumps(result))


MODEL = ["--model", AZBZ_MODEL, "--method", "repair"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["compile", "spec.cfg"],
        ["compile", "bad.cfg"],
        ["check", "spec.cfg", "data.jsonl"],
        ["check", "spec.cfg", "data.jsonl", "--json"],
        ["check", "spec.cfg", TEXT],
        ["compile", "spec.cfg", TERMINAL_CODES],
        ["check", f"--{TERMINAL_CODES}"],
        ["sample", "spec.cfg"],
        ["export", "spec.cfg"],
        ["sample", "spec.cfg", "--json"],
        ["run", "spec.cfg", "--input", "az", *MODEL],
        ["run", "spec.cfg", "data.jsonl", *MODEL],
        ["compare", "azbz", "data.jsonl", "--model", AZBZ_MODEL, "--method", TEXT],
        ["report", "results.jsonl"],
        ["train", "seq2seq", "data.jsonl", "-o", "model"],
        ["train", "tagger", "data.jsonl", "--dev", "data.jsonl", "-o", "model"],
    ],
    ids=lambda arguments: ascii(arguments[:4]),
)
def test_control_characters_are_spelled_out(files, arguments):
    _, out, err = cli(*arguments)
    assert not set(CONTROLS) & set(out + err)
    assert "x1b" in out + err or "u001b" in out + err


def test_escaped_json_reads_back_exactly(files):
    [line] = cli("check", "spec.cfg", "--output", CONTROLS + "\U000e0001\ud800", "--json").lines
    assert (line["output"], line["repair"]) == (CONTROLS + "\U000e0001\ud800", TEXT)
