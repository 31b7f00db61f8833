import json

from grammarc.spec.library import shipped
from tests.cli.harness import cli


def test_recover_prints_each_verdict():
    texts = ["[1]", "Here: {'a': None}", '["cut', "No.\x1b[2J"]
    data = "\n".join(json.dumps({"output": text}) for text in texts)
    outcome = cli("recover", "json", "-", "--json", stdin=data)
    assert (outcome.status, outcome.err) == (1, "4 records: 1 valid, 2 recovered, 1 refused\n")
    assert [line["recovered"] for line in outcome.lines] == ["[1]", '{"a": null}', '["cut"]', None]
    assert outcome.lines[1]["fixes"][0] == {"kind": "surroundings", "position": 0, "old": "Here: ", "new": ""}
    assert outcome.lines[2]["truncated"] and outcome.lines[3]["problems"][0]["column"] == 1
    printed = cli("recover", "json", "-", stdin=data).out
    assert "[-None-]{+null+}" in printed and "cut off" in printed and "\x1b" not in printed
    assert cli("recover", "json", "--output", "[1,]").status == 0


def test_every_shipped_spec_passes_its_own_cases():
    outcome = cli("test", *shipped())
    assert (outcome.status, outcome.out.count("passed")) == (0, len(shipped()))


def test_a_failing_case_and_a_spec_without_cases_fail(tmp_path):
    spec = tmp_path / "a.cfg"
    spec.write_text('require copy(input)\n# example: {"input": "a"}\n# valid: "a", "b"\n# invalid: "a"\n')
    outcome = cli("test", spec)
    assert outcome.status == 1
    assert ":3: 'b' should be valid" in outcome.out and ":4: 'a' should be invalid" in outcome.out
    spec.write_text('S -> "a"\n')
    assert cli("test", spec).status == 1
    spec.write_text('S -> "a"\n# valid: a\n')
    outcome = cli("test", spec)
    assert outcome.status == 2 and ":2: cases are quoted" in outcome.err
