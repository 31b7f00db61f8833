import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import grammarc
from grammarc.codegen import FORMAT, module_source

FIXTURES = Path(__file__).parent / "fixtures"
STORED = [f"module_format_{number}" for number in range(1, FORMAT + 1)]


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def through_a_module(source, folder):
    (folder / "made.py").write_text(source, encoding="ascii")
    return imported(folder / "made.py")


def test_the_module_needs_none_of_the_specs_files(tmp_path):
    files = {
        "top.cfg": '%output chars\n%import "a.cfg" (A)\n%import "n.json" (Start as N)\nparam end\nS -> A N copy(end)',
        "a.cfg": '%output chars\n%import "n.json" (Start)\n%import json (String)\nA -> Start String copy(input)',
        "n.json": '{"type": "boolean"}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    constraint = grammarc.load(tmp_path / "top.cfg")
    for name in files:
        (tmp_path / name).unlink()
    source = module_source(constraint)
    module = through_a_module(source, tmp_path)
    assert source.count("boolean") == 1
    assert str(tmp_path) not in source
    assert module.constraint.fingerprint == constraint.fingerprint
    assert module.g('true"x"=false!', "=", end="!") == 0
    assert module.repair('true"x"=fals', input="=", end="!").output == 'true"x"=false!'


@pytest.mark.parametrize(
    "text", ['"""', "'''\\", "{sources} {0}", "\n]\nraise SystemExit", "\r\0\x0c\u2028雪\ud800", "# coding: utf-7"]
)
def test_text_stays_data(text, tmp_path):
    def shape(source):
        """The module without its literals."""
        return [type(it) for it in ast.walk(ast.parse(source)) if not isinstance(it, ast.Constant)]

    constraint = grammarc.from_regex("".join(it if it.isalnum() else f"\\{it}" for it in text))
    constraint._program.spec.origin.__dict__["name"] = text
    source = module_source(constraint)
    assert shape(source) == shape(module_source(grammarc.from_regex("a")))
    assert through_a_module(source, tmp_path).repair("").output == text


def test_raised_limits_are_kept(tmp_path):
    module = through_a_module(module_source(grammarc.load("json", limits=grammarc.Limits(output_length=3))), tmp_path)
    with pytest.raises(grammarc.LimitError):
        module.g("[1,2]")


@pytest.mark.parametrize("name", STORED)
def test_every_stored_format_loads(name):
    import torch

    module = imported(FIXTURES / f"{name}.py")
    assert (module.g("[1,2]", "a b"), module.g("[1,2]", "a"), module.g("[1;2]", "a b", gap=";")) == (0, 2, 0)
    assert module.repair("[1,2", "a b").output == "[1,2]"
    assert module.EnergyLoss(reduction="sum")(torch.zeros(1), ["[1"], ["a"]) == 1
    assert module.SemanticLoss("[]1")(torch.zeros(1, 3, 3), ["a"]).exp().item() == pytest.approx(27)
    assert module.RiskLoss().constraint is module.RepairLoss().constraint is module.constraint
    assert not hasattr(module, "other")


def test_the_latest_fixture_is_what_is_written_today():
    latest = FIXTURES / f"{STORED[-1]}.py"
    assert ast.dump(ast.parse(module_source(imported(latest).constraint))) == ast.dump(ast.parse(latest.read_text()))


@pytest.mark.parametrize("name", STORED)
def test_torch_is_imported_only_for_a_loss(name):
    script = (
        f"import sys; from {name} import constraint, g, repair; assert g('[1]', 'a') == 0\n"
        f"assert 'torch' not in sys.modules; from {name} import SemanticLoss; assert 'torch' in sys.modules"
    )
    subprocess.run([sys.executable, "-B", "-c", script], cwd=FIXTURES, check=True)


@pytest.mark.parametrize(
    ("old", "new", "message"), [("FORMAT = 1", "FORMAT = 99", "format 99.*upgrade"), ('"lines"', '"text"', "damaged")]
)
def test_a_newer_or_damaged_module_is_refused(old, new, message, tmp_path):
    with pytest.raises(grammarc.InputError, match=message):
        through_a_module((FIXTURES / "module_format_1.py").read_text().replace(old, new), tmp_path)


def test_the_json_spec_of_an_earlier_release_is_still_json():
    stored = imported(FIXTURES / "module_of_json.py").constraint
    assert stored.bind().recover("Sure: {a: 1}").value == {"a": 1}
    assert stored.fingerprint == grammarc.load("json").fingerprint and stored.fingerprint.startswith("f131a574")
