"""The two typed examples, on a model of random weights: whatever it writes, their results are valid."""

import pytest

from examples.extraction import run as extraction
from examples.tool_calls import run as tool_calls
from tests.runtime.small_models import tiny_transformer


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    for part in tiny_transformer("mistral"):
        part.save_pretrained(folder)
    return ["--model", str(folder), "--method", "mask"]


def test_extraction_quotes_the_passage(options, capsys):
    extraction.main(["Ada", *options])
    shown = capsys.readouterr().out
    assert "Hire(name='Ada', city='Ada', team=" in shown and "'Ada' is at 0:3" in shown


def test_tool_calls_are_valid(options, capsys):
    tool_calls.main(["--limit", "1", *options])
    assert capsys.readouterr().out.endswith("0 of 1 valid at first, 1 now\n")
