"""`compile`, `sample` and `export`."""

import runpy

import pytest

from tests.cli.harness import cli


def test_compile_summarises_and_warns(tmp_path):
    (tmp_path / "s.cfg").write_text('S -> "a" | Endless\nEndless -> "b" Endless\nSpare -> "c"\n')
    status, out, err = cli("compile", tmp_path / "s.cfg")
    assert status == 0
    assert "words" in out
    assert err.count("warning: ") == 2
    assert "Endless" in err
    assert "Spare" in err


def test_a_broken_spec_is_quoted_with_a_caret(tmp_path):
    (tmp_path / "s.cfg").write_text('Tree -> "(" nod ")"\nnode -> "x"\n')
    status, _, err = cli("compile", tmp_path / "s.cfg")
    first, quoted, caret = err.splitlines()
    assert status == 2
    assert "did you mean 'node'" in first
    assert quoted[caret.index("^") :].startswith("nod ")


def test_samples_are_seeded_varied_and_valid():
    arguments = ["sample", "shift_reduce", "--input", "the ball is red", "-n", "8"]
    first = cli(*arguments).out
    assert first == cli(*arguments).out != cli(*arguments, "--seed", "1").out
    assert len(first.splitlines()) == 8
    assert len(set(first.splitlines())) > 3
    assert cli("check", "shift_reduce", "-", "--input", "the ball is red", stdin=first).status == 0


def test_samples_as_records_keep_line_breaks_and_params(tmp_path):
    (tmp_path / "s.cfg").write_text('%output chars\nparam word\nrequire (copy(word) "\\n")+')
    samples = cli("sample", tmp_path / "s.cfg", "--param", "word=hi", "--json")
    assert all(line["output"].startswith("hi\n") for line in samples.lines)
    assert "10 valid" in cli("check", tmp_path / "s.cfg", "-", stdin=samples.out).err
    plain = cli("sample", tmp_path / "s.cfg", "--param", "word=hi")
    assert plain.out.splitlines() == [line["output"].replace("\n", "\\n") for line in samples.lines]
    assert "--json" in plain.err


def test_export_prints_the_examples_grammar(tmp_path):
    exported = cli("export", "slots", "--input", "to Oslo", "--param", 'slots=["city"]')
    (tmp_path / "it.gbnf").write_text(exported.out)
    assert [cli("check", tmp_path / "it.gbnf", "--output", it).status for it in ("city=Oslo", "city=Rome")] == [0, 1]
    small = ["export", "ranking", "--param", "ids=[1,2,3,4,5,6]", "--max", "productions=50"]
    assert (cli(*small).status, cli(*small, "--for-decoding").status) == (2, 0)
    assert "--max productions=N" in cli(*small).err
    assert "'gbnf' or 'lark'" in cli("export", "json", "--to", "ebnf").err


def test_compile_writes_a_module_and_replaces_only_its_own(tmp_path):
    module = tmp_path / "rule.py"
    assert cli("compile", "json", "-o", module).status == cli("compile", "azbz", "-o", module).status == 0
    assert runpy.run_path(str(module))["g"]("aaab", "azbz") == 1
    module.write_text("mine = 1\n")
    for name, cause in (("rule.py", "left alone"), ("a-b.py", "cannot import"), ("json.py", "hide"), ("s.cfg", ".py")):
        status, _, err = cli("compile", "azbz", "-o", tmp_path / name)
        assert status == 2
        assert cause in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine = 1\n"]


@pytest.mark.parametrize(
    "command", ["run", "check", "compile", "sample", "export", "compare", "report", "train tagger"]
)
def test_every_command_has_help(command):
    status, out, _ = cli(*command.split(), "--help")
    assert status == 0
    assert out.startswith(f"Usage: grammarc {command} ")
