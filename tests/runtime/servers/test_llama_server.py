"""A real llama-server."""

import re
import shutil

import pytest

import grammarc
import grammarc_runtime as rt
from examples.agent import run as agent_example
from examples.documents import run as documents_example
from grammarc_runtime.questions import ExportedSpec, Question
from grammarc_runtime.request import RequestReader
from tests.cli.harness import cli

pytest.importorskip("openai", reason="needs the server extra")
pytest.importorskip("huggingface_hub", reason="needs the hf extra")
if not shutil.which("llama-server"):
    pytest.skip("llama-server is not on the PATH; conda-forge's llama.cpp has it", allow_module_level=True)

from tests.runtime.servers.conversion import write_gguf
from tests.runtime.servers.engines import llama_server

KEY = "sk-a-key-for-the-tests"
PASSAGE = "Ada Lovelace was born in London in 1815."


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    try:
        write_gguf(folder / "smol.gguf")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    with llama_server(folder, "--api-key", KEY) as (url, _):
        yield url
    (folder / "smol.gguf").unlink()


@pytest.fixture(scope="module")
def model(url):
    return rt.from_server(url, api_key=KEY)


def test_the_converted_model_makes_sense(model):
    [result] = rt.enforce(model, grammarc.from_regex(".*"), ["What is the capital of France?"], max_length=10)
    assert (model.model, result.method) == ("smol.gguf", "none")
    assert "Paris" in result.output


def weather(city: str, days: int):
    """The forecast for a city."""


TASKS = {
    "span": (grammarc.load("span"), {"input": PASSAGE}),
    "words": (grammarc.load("bio"), {"input": "Ada saw Paris"}),
    "an intersection": (grammarc.load("shift_reduce_exact"), {"input": "the ball is red"}),
    "a permutation": (grammarc.load("ranking"), {"input": "Rank the fruit.", "ids": ["fig", "date", "plum"]}),
    "a tool": (grammarc.from_tools([weather]), {"input": "What is the weather in Oslo for the next 3 days?"}),
    "a quote": (grammarc.from_json_schema({"type": "string", "x-grammarc": "span(input)"}), {"input": PASSAGE}),
    "left recursion": (
        grammarc.compile('%output chars\nS -> N T "x" | "("\nT -> N S "y" | T S "z"\nN -> "n"?\nrequire S & .{4,6}'),
        {"input": "Say something."},
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_the_server_obeys_the_exported_grammar(model, task):
    constraint, record = TASKS[task]
    request = RequestReader(constraint, "input", None, 48).read(record)
    grammar = ExportedSpec("gbnf", request.language.export(exact=False, whitespace=1))
    reply = model.ask(Question(request, grammar=grammar)).result().reply
    prefix = request.language.prefix().extend(reply.output)
    assert prefix and (prefix.valid or reply.cut_off), reply


def test_it_reads_every_escape_as_text(model):
    text = '"]\\^-\n\t\x01# <s> é🦊\u2028 root ::= .*'
    constraint = grammarc.compile("%output chars\nrequire copy(input) [\\]\\\\^-]")
    [result] = rt.enforce(
        model, constraint, [{"input": text, "greeting": "Hi."}], "mask", prompt="{greeting}", max_length=48
    )
    assert result.replies[1].output[:-1] == text
    assert result.replies[1].output[-1] in "]\\^-"


def test_it_speaks_the_schema_dialects_too(url):
    schema = {"type": "object", "properties": {"year": {"enum": [1815, 1816]}}, "required": ["year"]}
    constraint = grammarc.from_json_schema(schema | {"additionalProperties": False})
    for dialect in ("ollama", "openai"):
        model = rt.from_server(url, "any", KEY, dialect, extra_body={"temperature": 0})
        [result] = rt.enforce(model, constraint, [PASSAGE], "mask", max_length=24)
        assert result.replies[1].under == "schema"
        assert constraint.bind().accepts(result.replies[1].output)


def test_a_seed_repeats_a_sample(url):
    model = rt.from_server(url, api_key=KEY, extra_body={"cache_prompt": False})  # the cache changes the rounding

    def sample(seed):
        anything = grammarc.from_regex("(?s).*")
        return rt.enforce(model, anything, ["Tell a story."], temperature=1.5, seed=seed, max_length=8)[0].output

    assert sample(1) == sample(1) != sample(2)


def test_a_stream_ends_in_the_result_of_enforce(url):
    model, record = rt.from_server(url, api_key=KEY, extra_body={"cache_prompt": False}), "Name a big city."
    anything = grammarc.from_regex("(?s).*")
    *updates, result = rt.stream(model, anything, record, max_length=12)
    [whole] = rt.enforce(model, anything, [record], max_length=12)
    assert (len(updates) > 5, updates[-1].value, result.usage) == (True, whole.output, whole.usage)
    assert result.confidence == pytest.approx(whole.confidence, rel=0.01) and result.usage.completion_tokens > 5


def test_the_command_runs_a_job(url, tmp_path, monkeypatch):
    inputs = [PASSAGE, "word " * 5_000, "The sky is blue."]
    (tmp_path / "data.txt").write_text("\n".join(inputs))
    job = ["run", "span", tmp_path / "data.txt", "--model", url, "--max-length", 16]
    monkeypatch.setenv("GRAMMARC_API_KEY", KEY[:-1])
    assert "refused the key" in cli(*job, "--model-name", "any").err
    monkeypatch.setenv("GRAMMARC_API_KEY", KEY)
    done = cli(*job)
    first, too_long, last = done.lines
    for line, passage in ((first, inputs[0]), (last, inputs[2])):
        assert line["status"] == ("ok" if line["output"] in passage else "no_answer")
    assert "context" in too_long["error"] and "unanswered" not in too_long
    assert KEY not in done.out + done.err


def test_the_example_of_an_agent_answers(url, monkeypatch, capsys):
    monkeypatch.setenv("GRAMMARC_API_KEY", KEY)
    agent_example.main(["Who owns the pet Rex?", "--model", url])
    asked, answered, *_ = capsys.readouterr().out.splitlines()
    assert asked == "user: Who owns the pet Rex?" and answered.startswith(("  find_owner(", "assistant: ", "! "))


def test_the_example_of_documents_cites_its_quotes(url, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("GRAMMARC_API_KEY", KEY)
    (path := tmp_path / "note.txt").write_text(note := "Ada Byron was given aspirin, 75 mg.")
    documents_example.main([str(path), "--model", url])
    printed = capsys.readouterr().out
    cited = re.findall(r"patient='(.*?)'.* at (\d+):(\d+)", printed)
    assert all(note[int(start) : int(end)] == name for name, start, end in cited)
    assert f"{len(cited)} items, from" in printed
