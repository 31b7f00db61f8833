"""Runs the examples in the README and the manual, and follows their links.

A block whose first line is a comment with a file name is saved under that name. A `cfg` block is compiled, and checked
against its closing comments. `console` and `pycon` blocks must print what they show, where `...` stands for anything.
A page's `python` blocks run in order. A server is a real llama-server.
"""

import ast
import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch

import grammarc
import grammarc_runtime
from benchmarks import tables
from grammarc.json.schemas.document import REFUSED
from grammarc.json.schemas.formats import STRING_FORMATS
from grammarc.spec.library import shipped
from tests.cli.harness import cli
from tests.spec.syntax.tables import check

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *(page for page in sorted(DOCS.glob("*.md")) if "```" in page.read_text(encoding="utf-8"))]
SERVER = "http://localhost:8080/v1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("openai", reason="needs the server extra")
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH; conda-forge's llama.cpp has it")
    from tests.runtime.servers.engines import llama_server

    with llama_server(folder := tmp_path_factory.mktemp("llama")) as (url, _):
        yield url
    shutil.rmtree(folder)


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
        if (model := re.search(r"--model (\S+)", command)) and not (Path(model[1]).exists() or "://" in model[1]):
            pretrained(model[1])
        outcome = cli(*shlex.split(command))
        printed = outcome.out + outcome.err
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"


def pretrained(name):
    try:
        pytest.importorskip("transformers").AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text = page.read_text(encoding="utf-8")
    text = text.replace(SERVER, request.getfixturevalue("server")) if SERVER in text else text
    if "whisper" in text:
        pytest.importorskip("soundfile", reason="needs the media extra")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert {kind for kind, _ in blocks} & {"cfg", "console", "python", "pycon"}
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
            example = doctest.DocTestParser().get_doctest(text, names, page.stem, page.name, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names |= example.globs


def test_the_pages_list_all_that_there_is():
    reference, readers, limits = (
        (DOCS / f"{page}.md").read_text(encoding="utf-8") for page in ("spec-reference", "readers", "limits")
    )
    assert [name for name in shipped() if f"`{name}`" not in reference] == []
    assert [name for name in STRING_FORMATS if f"`{name}`" not in readers] == []
    assert [name for name in REFUSED if f"`{name}`" not in limits] == []
    listed = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("reference/*.md"))
    assert [name for name in grammarc_runtime.__all__ if not re.search(rf"\b{name}\b", listed)] == []


def test_every_table_has_the_committed_scores():
    assert [page.name for page, text in tables.pages().items() if text != page.read_text(encoding="utf-8")] == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), ROOT / "examples/README.md", *DOCS.rglob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.parent.name != "reference" and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
