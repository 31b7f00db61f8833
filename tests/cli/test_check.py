import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grammarc
from grammarc.cli.marks import marked
from tests.cli.harness import COMMAND, cli

COUNT_RULE = 'require count("a", output) == 3 * count("a", input)'


def test_a_valid_output():
    assert cli("check", "azbz", "--input", "azbz", "--output", "aaazb") == (0, "valid, g = 0\n", "")


def test_an_invalid_output_shows_its_edits_and_the_rules_that_it_breaks():
    status, out, _ = cli("check", "azbz", "--input", "azbz", "--output", "aaazbaaa")
    assert status == 1
    assert "g = 3" in out
    assert COUNT_RULE in out
    assert "require Target" not in out
    assert "a[-x-]{+a+}azb" in cli("check", "azbz", "--input", "azbz", "--output", "axazb").out


@given(st.text("abz", max_size=8), st.sampled_from(["chars", "words"]))
def test_the_marks_spell_both_the_output_and_its_repair(letters, unit):
    output = grammarc.join(list(letters), unit)
    repair = grammarc.compile(f'%output {unit}\nS -> "a" ("z" "b")+ "a"').bind().repair(output)
    text = marked(output, repair.edits, unit).plain
    before = re.sub(r"\{\+.*?\+\}|\[-|-\]", "", text)
    after = re.sub(r"\[-.*?-\]|\{\+|\+\}", "", text)
    assert grammarc.split(before, unit) == list(letters)
    assert grammarc.split(after, unit) == grammarc.split(repair.output, unit)


def test_json_has_a_line_for_every_record_however_bad(tmp_path):
    rows = [
        '{"input": "a b", "output": "ssrr!r!"}',
        "{oops",
        '{"input": "", "output": "s"}',
        '{"input": "a", "output": "sr!"}',
    ]
    (tmp_path / "d.jsonl").write_text("\n".join(rows))
    result = cli("check", "shift_reduce", tmp_path / "d.jsonl", "--json")
    assert [(line["index"], line["valid"], "error" in line) for line in result.lines][1:] == [
        (1, False, True),
        (2, False, True),
        (3, True, False),
    ]
    assert (result.status, result.lines[3]["g"], result.lines[3]["repair"]) == (1, 0, "sr!")
    assert "d.jsonl:2: not valid JSON" in result.err
    assert "2 failed" in result.err


def test_plain_text_on_standard_input():
    result = cli("check", "json", "-", "--json", stdin="[1, 2]\n[[1,2],[3\n")
    assert [line["g"] for line in result.lines] == [0, 2]
    json.loads(result.lines[1]["repair"])


def test_params_come_from_columns_or_from_the_command(tmp_path):
    (tmp_path / "s.cfg").write_text('%output chars\nparam most = 2\nrequire "a"{0,most}')
    (tmp_path / "d.csv").write_text("Output;Most\naaa;3\naaa;\naaa;1\n")
    arguments = ["check", tmp_path / "s.cfg", tmp_path / "d.csv", "--json"]
    assert [line["g"] for line in cli(*arguments).lines] == [0, 1, 2]
    assert [line["g"] for line in cli(*arguments, "--param", "most=0").lines] == [3, 3, 3]


def test_text_is_neither_markup_nor_terminal_control(tmp_path):
    (tmp_path / "s.cfg").write_text('%output chars\nrequire .* "!"')
    out = cli("check", tmp_path / "s.cfg", "--output", "[bold]:smile:[/x]\x1b[2J").out
    assert "[bold]:smile:[/x]\\x1b[2" in out
    assert "\x1b" not in out


def test_a_spec_in_the_wrong_unit_gets_a_hint(tmp_path):
    (tmp_path / "s.cfg").write_text('S -> "a" S "b" | ε')
    assert "%output chars" in cli("check", tmp_path / "s.cfg", "--output", "aabb").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check azbz", "either DATA or --output"),
        ("check azbs --output a", "azbz"),
        ("check azbz missing.jsonl", "missing.jsonl: no such file"),
        ("check azbz --output aaa", "--input"),
        ("check azbz - --field output", "NAME=VALUE"),
        ("check azbz - --field ouput=x", "did you mean 'output'"),
        ("check json --output 1 --param x=1", "no param named 'x'"),
        ("check json --output 1 --max wrok=1", "did you mean 'work'"),
        ("check json --output 1 --max work=many", "whole number"),
        ("check json --output 12345 --max output_length=3", "output_length=3"),
        ("sample slots --input a", "--param 'slots=["),
        ("sample shift_reduce --input=", "require"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, cause):
    status, out, err = cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert "unexpected" not in err


def test_a_real_process_colours_the_edits_and_never_loads_torch():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "check", "azbz", "--input", "az", "--output", "aaax"]
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment | {"FORCE_COLOR": "1", "TERM": "xterm"}
    )
    assert done.returncode == 1
    assert "aaa\x1b[1;31m[-x-]" in done.stdout
    assert "grammarc.cli.commands.check" in done.stderr
    assert not re.search(r"\| +(torch|grammarc_runtime)\b", done.stderr)
