import json
import re
from collections import Counter

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc.cli.loading import MODEL_FIELDS, load_records
from grammarc.cli.records.record import input_to_show
from tests.cli.harness import AZBZ_MODEL, ROOT, azbz_data, cli, results_in


def run(*arguments, **options):
    return cli("run", "azbz", "--model", AZBZ_MODEL, "--max-length", 64, *arguments, **options)


@pytest.fixture
def data(tmp_path):
    return azbz_data(tmp_path / "data.jsonl", 12)


@pytest.fixture
def hard_input(data):
    return next(line["record"]["input"] for line in run(data, "--method", "none").lines if not line["valid"])


def test_results_are_those_of_enforce_and_the_summary_counts_them(data):
    result = run(data)
    records = results_in(data)
    expected = rt.enforce(rt.from_pretrained(AZBZ_MODEL), grammarc.load("azbz"), records, max_length=64)
    assert result.status == 0
    for index, (line, record, wanted) in enumerate(zip(result.lines, records, expected, strict=True)):
        assert line == {"format": 1, "index": index, "record": record, **wanted.to_dict(), "job": line["job"]}
    methods = Counter(line["method"] for line in result.lines)
    assert 0 < methods["none"] < 12
    labels = {"none": "valid at first", "nudge": "converted by nudging", "mask": "masked", "repair": "repaired"}
    for method, label in labels.items():
        assert f" {methods[method]} {label}\n" in result.err
    right = sum(line["output"] == line["record"]["target"] for line in result.lines)
    assert f"{right / 12:.1%} now" in result.err


def test_invalid_outputs_give_status_1(data):
    result = run(data, "--method", "none")
    assert result.status == 1
    assert f" {sum(not line['valid'] for line in result.lines)} still invalid" in result.err


def test_a_bad_record_costs_no_other_its_result(tmp_path):
    (tmp_path / "s.cfg").write_text("%input chars\n%output chars\nrequire .*\nrequire len(output) < 9 - len(input)")
    lines = [
        '{"input": "az"}',
        "{oops",
        '{"input": "azazazazaz"}',
        '{"text": "az"}',
        '{"input": "bz", "note": "\\ud800\\u2028"}',
    ]
    result = cli("run", tmp_path / "s.cfg", "-", "--model", AZBZ_MODEL, stdin="\n".join(lines))
    assert result.status == 1
    assert [line.get("output") for line in result.lines] == ["aaa", None, None, None, "zb"]
    assert "require len(output)" in result.lines[2]["error"]
    assert result.lines[4]["record"]["note"] == "\ud800\u2028"
    assert "standard input:2: not valid JSON" in result.err


def test_check_reads_results_with_the_fields_and_params_of_their_run(tmp_path):
    (tmp_path / "s.cfg").write_text('%input chars\n%output chars\nparam more: int\nrequire "a"{len(input) + more}')
    (tmp_path / "d.csv").write_text("input,Source\nnot this,az\nnor this,azaz\n")
    arguments = ["--model", AZBZ_MODEL, "--method", "none", "--field", "input=source", "--param", "more=1"]
    cli("run", tmp_path / "s.cfg", tmp_path / "d.csv", *arguments, "-o", tmp_path / "out.jsonl")
    assert [line["g"] for line in results_in(tmp_path / "out.jsonl")] == [0, 1]
    assert [line["g"] for line in cli("check", tmp_path / "s.cfg", tmp_path / "out.jsonl", "--json").lines] == [0, 1]


def test_the_prompt_finds_its_fields_in_any_case(tmp_path):
    (tmp_path / "d.csv").write_text("Input,Tail\naz,bz\n")
    assert run(tmp_path / "d.csv", "--prompt", "{input}{tail}").lines[0]["output"] == "aaazb"
    assert run("--input", "az", "--prompt", "{input}{tail}", "--param", "tail=bz").out == "aaazb\n"


def test_one_input_shows_its_trace(hard_input):
    status, out, err = run("--input", hard_input, "--method", "nudge")
    header, *rows = [line.split() for line in err.splitlines() if re.match(r" *(step|\d+) ", line)]
    assert (status, header) == (0, ["step", "output", "g"])
    assert rows[0][0] == "0"
    assert re.search(r"\[-|\{\+", rows[0][1])
    assert int(rows[0][2]) > 0
    assert rows[-1][1:] == [out.strip(), "0"]
    assert "converted by nudging" in err


def test_auto_is_valid_when_time_is_up(data):
    lines = run(data, "--timeout", "1e-9").lines
    assert any(line["initial_g"] for line in lines)
    assert all(line["valid"] and line["steps"] <= 1 for line in lines)


def test_a_function_of_the_user_replaces_g(tmp_path):
    (tmp_path / "mine.py").write_text(
        "print('hello')\ndef length(input, output):\n    print('noise')\n    return len(output) / 2\n"
    )
    [line] = run("-", "--method", "none", "--g", f"{tmp_path}/mine.py:length", stdin="azbz").lines
    assert (line["output"], line["g"], line["valid"]) == ("aaazb", 2.5, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "nugde"], "nugde"),
        (["--weights", "nothing*"], "nothing*"),
        (["--device", "gpu"], "gpu"),
        (["--model", "./no/such/model"], "no/such/model"),
        (["--prompt", "{input} {question}"], "no field 'question'"),
        (["--field", "input=context"], "no field 'context'"),
        (["--g", "missing.py:g"], "missing.py"),
        (["--timeout", "nan"], "--timeout"),
        (["--input", "az"], "either DATA or --input"),
        (["--resume", "--force"], "only one"),
        (["--workers", "2", "--device", "cuda:1"], "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(data, tmp_path, arguments, cause):
    status, out, err = run(data, "-o", tmp_path / "out.jsonl", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert "unexpected" not in err
    assert not (tmp_path / "out.jsonl").exists()


def test_the_result_format_is_still_the_fixture_s(data):

    stored = results_in(ROOT / "tests/fixtures/results_v1.jsonl")
    fresh = run(data, "--limit", 1).lines[0]
    assert stored[0].keys() <= fresh.keys()
    assert stored[0]["job"].keys() - {"fields"} <= fresh["job"].keys()
    checked = cli("check", "azbz", "-", "--json", stdin="\n".join(map(json.dumps, stored))).lines
    assert [line["g"] for line in checked] == [line.get("g") for line in stored]


def test_results_can_be_run_again_and_checked():
    again = run("-", stdin=run("-", "--field", "input=x", stdin='{"x": "azbz"}').out)
    assert cli("check", "azbz", "-", "--json", stdin=again.out).lines[0]["valid"]


def test_a_column_of_paths_stands_in_for_the_input(tmp_path):
    (tmp_path / "clips.csv").write_text("Audio\na.wav\nb.wav\n")
    (tmp_path / "scans.jsonl").write_text('{"path": "a.png"}\n{"path": null}\n')
    clips = load_records(str(tmp_path / "clips.csv"), optional=MODEL_FIELDS)
    assert [(it.fields["audio"], input_to_show(it.fields)) for it in clips] == [("a.wav",) * 2, ("b.wav",) * 2]
    good, bad = load_records(str(tmp_path / "scans.jsonl"), optional=MODEL_FIELDS, field=["image=path"])
    assert (good.fields["image"], good.error, bool(bad.error)) == ("a.png", None, True)


def test_like_records_get_their_own_samples_whatever_the_batch_size(tmp_path):
    (data := tmp_path / "same.txt").write_text("azbzaz\n" * 12)
    alone, together = (run(data, "--temperature", 9, "--seed", 0, "--batch-size", size).lines for size in (1, 12))
    assert [line["output"] for line in alone] == [line["output"] for line in together]
    assert len({line["output"] for line in alone}) > 1


def test_sampling_and_alternatives_are_recorded(data):
    result = run(data, "--limit", 2, "--temperature", 2, "--top-p", 0.99, "--seed", 3, "-n", 2)
    options = {"temperature": 2.0, "top_p": 0.99, "seed": 3, "n": 2}
    assert [len(line["alternatives"]) for line in result.lines] == [1, 1]
    assert options.items() <= result.lines[0]["job"]["options"].items()
    assert not options.keys() & run(data, "--limit", 1, "-n", 1).lines[0]["job"]["options"].keys()
