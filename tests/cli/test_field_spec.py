"""`field:NAME`, `messages`, and the flags that go with them."""

import csv
import json

import pytest

from grammarc.cli.records.tally import last_step_label, outcome_of
from tests.cli.harness import cli, results_in

CALL = '{"name": "f", "arguments": {"city": "Oslo"}}'
TOOLS = [{"name": "f", "parameters": {"properties": {"city": {"type": "string", "x-grammarc": "span(input)"}}}}]
MESSAGES = [{"role": "user", "content": "Is Oslo cold?"}]


def written(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from tests.runtime.small_models import tiny_transformer

    folder = tmp_path_factory.mktemp("model")
    net, tokenizer = tiny_transformer("mistral")
    net.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.jinja").write_text("{% for m in messages %}{{ m.content }}{% endfor %}{{ think }}")
    return folder


@pytest.fixture
def data(tmp_path):
    rules = [{"enum": [1, 2]}, {"type": "text"}, [{"name": "f"}], {"const": "a"}]
    return written(tmp_path / "data.jsonl", [{"messages": MESSAGES, "rule": rule} for rule in rules])


def run(model, data, out, *more):
    options = ["--method", "mask", "--max-length", 16, "--whitespace", 0, "--batch-size", 2]
    return cli("run", "field:rule", data, "--model", model, "-o", out, *options, *more)


def test_check_and_recover_read_each_records_schema_or_tools(tmp_path):
    rules = [(TOOLS, CALL), (TOOLS, CALL.replace("Oslo", "Olso")), ({"type": "int"}, "1"), ({"type": "integer"}, '"1"')]
    path = written(tmp_path / "data.jsonl", [{"messages": MESSAGES, "rule": it, "output": text} for it, text in rules])
    checked = cli("check", "field:rule", path, "--json")
    assert [line["g"] for line in checked.lines] == [0, 2, None, 2] and checked.status == 1
    assert checked.lines[0]["input"] == "Is Oslo cold?" and "'type' must be" in checked.lines[2]["error"]
    assert cli("recover", "field:rule", path, "--json").lines[3]["recovered"] == "1"


def test_the_field_may_be_a_cell_or_a_param(tmp_path):
    with (tmp_path / "data.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["Messages", "Tools", "output"], [json.dumps(MESSAGES), json.dumps(TOOLS), f"[{CALL}]"]]
        )
    assert cli("check", "field:tools:many", tmp_path / "data.csv").status == 0
    assert cli("check", "field:tools", tmp_path / "data.csv").status == 1
    assert "did you mean 'type'" in cli("check", "field:s", "--param", 's={"typ": 1}', "--output", "1").err
    assert "--param s=VALUE" in cli("check", "field:s", "--output", "1").err
    assert "goes with run, compare" in cli("sample", "field:s").err


def test_a_run_resumes_to_the_same_results_and_a_bad_schema_fails_alone(model, data, tmp_path):
    whole, cut = tmp_path / "whole.jsonl", tmp_path / "cut.jsonl"
    chat = ["--system", "Be brief.", "--template-option", "think=False"]
    assert run(model, data, whole, *chat).status == 1
    lines = results_in(whole)
    assert [line.get("value") for line in lines[1:]] == [None, {"name": "f", "arguments": {}}, "a"]
    assert "'type' must be" in lines[1]["error"] and lines[0]["job"]["options"]["template_options"] == {"think": False}
    cut.write_bytes(b"".join(whole.read_bytes().splitlines(keepends=True)[:3]))
    assert "--system was" in run(model, data, cut, "--resume", *chat[2:]).err
    run(model, data, cut, "--resume", *chat)
    assert cut.read_bytes() == whole.read_bytes()
    assert "3 valid, 1 failed" in cli("check", "field:rule", whole).err
    assert '"input":"Is Oslo cold?"' in cli("report", whole).out


def test_compare_leaves_out_a_bad_schema(model, data):
    outcome = cli("compare", "field:rule", data, "--model", model, "--method", "mask", "--max-length", 16, "--json")
    assert [(line["examples"], line["valid"]) for line in outcome.lines] == [(3, 0), (3, 1)]
    assert "data.jsonl:2" in outcome.err


def test_a_method_of_a_later_release_is_not_taken_for_another():
    line = {"valid": True, "initial_g": 2, "method": "shortest"}
    assert (outcome_of(line), last_step_label(line)) == ("other", "shortest")
