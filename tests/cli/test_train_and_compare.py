import json

import pytest

from examples.azbz.run import TASK
from tests.cli.harness import cli

ROWS = "input\ttarget\naz\taaa\nbz\tzb\nazbz\taaazb\nbzaz\tzbaaa\n"


def test_a_trained_model_runs(tmp_path):
    (data := tmp_path / "train.tsv").write_text(ROWS)
    shape = ["--units", 16, "--layers", 2, "--attention", "--epochs", 120, "--rate", 0.02]
    trained = cli("train", "seq2seq", data, "-o", tmp_path / "model", "--spec", "azbz", *shape)
    assert (trained.status, trained.out) == (0, "") and "4 examples" in trained.err
    config = json.loads((tmp_path / "model" / "grammarc.json").read_text())["config"]
    assert (config["layers"], config["attention"], config["target_symbols"]) == (2, True, ["a", "b", "z"])

    compared = cli("compare", "azbz", data, "--model", tmp_path / "model", "--method", "auto", "--json")
    assert compared.status == 0
    assert [(row["method"], row["accuracy"]) for row in compared.lines] == [("none", 1), ("auto", 1)]


def test_training_names_bad_records_and_a_forgotten_spec(tmp_path):
    lines = '{"input": "az", "target": ["aaa", "aa"]}\n{"input": "bz"}\n'
    trained = cli("train", "seq2seq", "-", "-o", tmp_path, "--epochs", 1, stdin=lines)
    assert trained.status == 0
    assert all(text in trained.err for text in ("left out", "%output chars", "2 examples"))


@pytest.mark.parametrize(
    ("options", "message"), [(["--dropout", 2], "dropout"), (["--rate", 0], "rate"), (["--device", "tpu"], "tpu")]
)
def test_training_refuses_bad_options(tmp_path, options, message):
    trained = cli("train", "seq2seq", "-", "-o", tmp_path, "--spec", "azbz", *options, stdin=ROWS)
    assert trained.status == 2 and message in trained.err and "Traceback" not in trained.err


def test_compare_prints_a_row_per_method_and_names_what_it_left_out():
    lines = '{"input": "az", "target": "aaa"}\n{"input": \n{"input": "azazaz", "target": "aaaaaaaaa"}\n'
    compared = cli("compare", "azbz", "-", "--model", TASK.model_name, "--max-length", 6, stdin=lines)
    assert compared.status == 1
    assert compared.out.startswith("2 examples, 1 initially invalid")
    valid = {cells[1].strip(): cells[2].strip() for line in compared.out.splitlines()[4:] if (cells := line.split("|"))}
    assert valid == {
        "none": "50.0",
        "mask": "50.0",
        "mask:5": "50.0",
        "repair": "100.0",
        "nudge": "50.0",
        "auto": "100.0",
    }
    assert "left out" in compared.err and "mask failed on 1 example" in compared.err


def test_compare_without_targets_says_so():
    compared = cli("compare", "azbz", "-", "-m", TASK.model_name, "--method", "mask,repair", "--json", stdin="az\nbz\n")
    assert [(row["method"], row["accuracy"]) for row in compared.lines] == [
        ("none", None),
        ("mask", None),
        ("repair", None),
    ]
    assert "no record has a `target`" in compared.err
