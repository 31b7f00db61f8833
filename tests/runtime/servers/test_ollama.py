"""A real Ollama."""

import datetime
import decimal
import shutil
from typing import Annotated

import pydantic
import pytest

import grammarc
import grammarc_runtime as rt

pytest.importorskip("openai", reason="needs the server extra")
pytest.importorskip("huggingface_hub", reason="needs the hf extra")
if not shutil.which("ollama"):
    pytest.skip("ollama is not on the PATH; conda-forge has it", allow_module_level=True)

from tests.runtime.servers.conversion import write_gguf
from tests.runtime.servers.engines import ollama_server

PASSAGE = "Ada Lovelace was born in London on 1815-12-10. Her number is 555-0100."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ollama")
    try:
        write_gguf(folder / "smol.gguf")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    with ollama_server(folder, context=512) as (url, _):
        yield rt.from_server(url, dialect="ollama")
    shutil.rmtree(folder)


class City(pydantic.BaseModel):
    name: grammarc.Quote


class Birth(pydantic.BaseModel):
    city: City
    day: datetime.date
    at: datetime.datetime | None = None
    weight: Annotated[decimal.Decimal, pydantic.Field(gt=0)] | None = None


def register(birth: Birth):
    """Records a birth."""


def text(**keywords):
    field = {"type": "string", **keywords}
    return grammarc.from_json_schema({"type": "object", "properties": {"a": field}, "required": ["a"]})


HARD_FOR_OLLAMA = {
    "an escape in a pattern": text(pattern=r"^\d{3}-\d{4}$"),
    "classes and groups": text(pattern=r"^(?:\w+\s?){1,3}$"),
    "a pattern without anchors": text(pattern="[0-9]+"),
    "a large bound": text(maxLength=5000),
    "a Pydantic model": grammarc.from_json_schema(Birth),
    "references under a nested id": grammarc.from_tools([register]),
}


@pytest.mark.parametrize("case", HARD_FOR_OLLAMA)
def test_it_masks_by_each_schema_that_it_is_sent(model, case, caplog):
    with caplog.at_level("INFO", "grammarc.requests"):
        [outcome] = rt.enforce(model, HARD_FOR_OLLAMA[case], [PASSAGE], "mask", max_length=24, errors="return")
    assert "failed" not in caplog.text
    assert "as the server ignored it or a part" in str(outcome) or outcome.replies[-1].output.startswith("{")


def test_a_plain_pattern_holds_on_the_server(model):
    constraint = HARD_FOR_OLLAMA["an escape in a pattern"]
    [result] = rt.enforce(model, constraint, [PASSAGE], "mask", max_length=32)
    assert constraint.bind().prefix().extend(result.replies[-1].output)


def test_it_streams_and_counts(model):
    *updates, result = rt.stream(model, grammarc.from_regex("(?s).*"), "What is the capital of France?", max_length=10)
    assert "Paris" in result.output == updates[-1].value and len(updates) > 3
    assert result.usage.requests == 1 and 0 < result.usage.completion_tokens <= 10 < result.usage.prompt_tokens


def test_a_prompt_whose_start_it_would_drop_fails(model):
    [error] = rt.enforce(model, grammarc.load("span"), ["word " * 700], max_length=4, errors="return")
    assert "dropped its start" in str(error) and not error.may_pass
