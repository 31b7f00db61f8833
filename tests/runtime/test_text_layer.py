"""Servers and models of text are used without torch. Each case runs in a process of its own."""

import json
import subprocess
import sys

import pytest

import grammarc_runtime as rt
from tests.runtime.servers.scripted import Scripted, asked

PROGRAM = """
import sys

import grammarc
import grammarc_runtime as rt
from grammarc.cli import main
from grammarc_runtime.compare import compare

class Echo(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.input for request in requests]

url, data, out = sys.argv[1:]
spec, texts = grammarc.load("json"), ["[1]", "Sure: [1]", "no"]
for model in (Echo(), rt.from_server(url)):
    assert [result.to_dict()["valid"] for result in rt.enforce(model, spec, texts)] == [True, True, False]
    assert rt.enforce(model, grammarc.from_regex("abcd"), ["abc"])[0].output == "abcd"
    assert compare(model, spec, texts, ["recover", "repair"]).rows[-1].valid == 1
for command in (["run", "-o", out], ["compare"]):
    sys.argv = ["grammarc", *command, "json", data, "--model", url]
    try:
        main()
    except SystemExit as end:
        assert not end.code, end.code
assert "torch" not in sys.modules
"""


def test_servers_and_models_of_text_import_no_torch(tmp_path):
    pytest.importorskip("openai", reason="needs the server extra")
    data, out = tmp_path / "data.jsonl", tmp_path / "out.jsonl"
    data.write_text('{"input": "[1]"}\n')
    with Scripted(asked) as server:
        ran = subprocess.run([sys.executable, "-c", PROGRAM, server.url, data, out], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(out.read_text())["output"] == "[1]"


def test_every_public_name_can_be_found():
    assert all(hasattr(rt, name) and name in dir(rt) for name in rt.__all__)
    assert callable(rt.seq2seq.train) and not hasattr(rt, "no_such_name")
