"""Runs the examples in the README and the manual, and follows their links.

A block whose first line is a comment with a file name is saved under that name. A `cfg` block is compiled, and checked
against its closing comments. `console` and `pycon` blocks must print what they show, where `...` stands for anything.
A page's `python` blocks run in order.
"""

import ast
import doctest
import json
import re
import shlex
from pathlib import Path

import pytest
import torch

import grammarc
from grammarc.json.schemas.document import REFUSED
from grammarc.json.schemas.formats import STRING_FORMATS
from grammarc.spec.library import shipped
from tests.cli.harness import cli
from tests.spec.syntax.tables import check

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
RUN = ["../README", "tutorial", "spec-reference", "readers", "python-api", "limits", "enforcing", "own-model"]
RUN += ["recovering", "tools", "grounding", "masks", "export", "losses", "teaching", "results"]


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
        if (model := re.search(r"--model (\S+)", command)) and not Path(model[1]).exists():
            pretrained(model[1])
        outcome = cli(*shlex.split(command))
        printed = outcome.out + outcome.err
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"


def pretrained(name):
    try:
        pytest.importorskip("transformers").AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")


@pytest.mark.parametrize("page", RUN)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / f"{page}.md").read_text(encoding="utf-8"), re.M | re.S)
    assert len(blocks) >= 2
    Path("examples").symlink_to(ROOT / "examples")
    names = {"__name__": "example"}
    torch.manual_seed(0)
    for kind, text in blocks:
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text[named.end() :] if kind == "text" else text, encoding="utf-8")
        if kind == "cfg":
            run_spec(text)
        elif kind == "console":
            run_commands(text)
        elif kind == "python":
            exec(text, names)
        elif kind == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names |= example.globs


def test_the_pages_list_all_that_there_is():
    reference, readers, limits = (
        (DOCS / f"{page}.md").read_text(encoding="utf-8") for page in ("spec-reference", "readers", "limits")
    )
    assert [name for name in shipped() if f"../specs/{name}.cfg" not in reference] == []
    assert [name for name in STRING_FORMATS if f"`{name}`" not in readers] == []
    assert [name for name in REFUSED if f"`{name}`" not in limits] == []
    assert [name for name, most in vars(grammarc.Limits()).items() if f"| `{name}` | {most:,} |" not in limits] == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "examples/README.md", *DOCS.rglob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
