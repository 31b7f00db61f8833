"""Runs the examples in the pages about specs.

A block whose first line is a comment with a file name is saved under that name. A `cfg` block is compiled, and checked
against its closing comments. `console` and `pycon` blocks must print what they show, where `...` stands for anything.
"""

import ast
import doctest
import json
import re
import shlex
from pathlib import Path

import pytest

import grammarc
from grammarc.readers import shipped
from grammarc.readers.schema.document import REFUSED
from grammarc.readers.schema.strings import FORMATS
from tests.cli.harness import cli
from tests.syntax.tables import check

DOCS = Path(__file__).parents[1] / "docs"


def run_spec(text):
    notes = dict(re.findall(r"^# (example|valid|invalid|error): (.*)", text, re.M))
    if "error" in notes:
        with pytest.raises(grammarc.SpecError) as caught:
            grammarc.compile(text)
        assert notes["error"] in caught.value.message
        return
    constraint = grammarc.compile(text)
    assert constraint.warnings == ()
    if "valid" in notes:
        language = constraint.bind_example(json.loads(notes.get("example", '{"input": ""}')))
        check(language, ast.literal_eval(f"[{notes['valid']}]"), ast.literal_eval(f"[{notes['invalid']}]"))


def run_commands(text):
    for command, shown in re.findall(r"^\$ grammarc (.*)\n((?:[^$].*\n)*)", text, re.M):
        if command.startswith("run"):
            pretrained(re.search(r"--model (\S+)", command)[1])
        outcome = cli(*shlex.split(command))
        printed = outcome.out + outcome.err
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"


def pretrained(name):
    try:
        pytest.importorskip("transformers").AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")


@pytest.mark.parametrize("page", ["tutorial.md", "spec-reference.md", "readers.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.M | re.S)
    assert len(blocks) > 5
    for kind, text in blocks:
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text[named.end() :] if kind == "text" else text, encoding="utf-8")
        if kind == "cfg":
            run_spec(text)
        elif kind == "console":
            run_commands(text)
        elif kind == "pycon":
            example = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, page, page, 0)
            assert doctest.DocTestRunner().run(example).failed == 0


def test_the_pages_list_all_that_there_is():
    reference, readers = ((DOCS / page).read_text(encoding="utf-8") for page in ("spec-reference.md", "readers.md"))
    assert [name for name in shipped() if f"../specs/{name}.cfg" not in reference] == []
    assert [name for name in [*REFUSED, *FORMATS] if f"`{name}`" not in readers] == []
