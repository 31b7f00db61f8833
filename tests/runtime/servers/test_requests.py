"""What each dialect sends, where it goes, and where the key does not."""

import datetime
import decimal
import json
import pickle
import re
import traceback

import pydantic
import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.questions import ExportedSpec, Question
from grammarc_runtime.request import RequestReader
from grammarc_runtime.servers.clients import is_openai
from tests.runtime.servers.scripted import Raw, Scripted, asked, completion, in_turn
from tests.runtime.servers.test_dialogue import ADA, ASKED, PERSON, PROSE, SCHEMA, SPAN, enforce, ways

KEY = "sk-0123456789abcdef"
CHAT = {"model": "small", "messages": [{"role": "user", "content": ASKED}]}
SCORES = {"logprobs": True, "top_logprobs": 1}
GREEDY = CHAT | SCORES | {"max_tokens": 256, "temperature": 0}
GBNF = PERSON.bind().export("gbnf", exact=False, whitespace=16)
FORMAT = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA, "strict": False}}


@pytest.mark.parametrize(
    ("dialect", "plain", "added"),
    [
        ("llama.cpp", GREEDY, {"grammar": GBNF}),
        ("vllm", GREEDY, {"structured_outputs": {"grammar": GBNF}}),
        ("ollama", GREEDY, {"response_format": FORMAT}),
        ("openai", CHAT | {"max_completion_tokens": 256}, {"response_format": FORMAT}),
    ],
)
def test_each_dialect_sends_its_documented_fields(dialect, plain, added):
    _, bodies = enforce(in_turn(PROSE, ADA), dialect=dialect, method="mask")
    assert bodies == [plain, plain | added]


def test_openai_takes_any_other_spec_as_a_custom_tool():
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
    from pydantic import TypeAdapter

    call = {"id": "1", "type": "custom", "custom": {"name": "answer", "input": "Who"}}
    script = in_turn(PROSE, completion(None, tool_calls=[call]))
    [result], [_, body] = enforce(script, SPAN, dialect="openai", method="mask")
    assert (result.output, ways(result)) == ("Who", ["plain", "lark"])
    documented = (adapter := TypeAdapter(CompletionCreateParamsNonStreaming)).validate_python(body)
    assert adapter and list(documented["tools"]) == body["tools"] and documented["tool_choice"] == body["tool_choice"]
    assert body["tools"][0]["custom"]["format"]["grammar"]["definition"] == SPAN.bind(ASKED).export("lark")


def test_the_next_form_is_tried_where_one_is_refused():
    [result], _ = enforce(in_turn(PROSE, Raw(400), ADA), dialect="openai", method="mask")
    assert ways(result) == ["plain", "schema refused", "lark"]


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (closed(a={"anyOf": [closed(b={"const": 1}), {"type": "null"}]}), True),
        (closed(a={"type": "string", "x-grammarc": "span(input)"}), True),
        (closed(a={"$ref": "#/$defs/b"}) | {"$defs": {"b": {"type": "array", "items": {"type": "number"}}}}, True),
        (closed(a=closed(b={"type": "string"}) | {"required": []}), False),
        (closed(a={"type": "array"}), False),
        (closed(a={}), False),
        (closed(a={"type": "object"}), False),
        (closed(a={"enum": list(range(1001))}), False),
        ({"anyOf": [closed(a={"type": "string"}), closed(b={"type": "string"})]}, False),
        ({"type": "array", "items": {"type": "string"}}, False),
    ],
)
def test_a_schema_is_strict_only_where_openai_allows_that(schema, strict):
    _, bodies = enforce(in_turn(PROSE), grammarc.from_json_schema(schema), dialect="ollama", method="mask")
    assert bodies[1]["response_format"]["json_schema"]["strict"] == strict


def test_nothing_private_is_sent():
    class Visit(pydantic.BaseModel):
        who: grammarc.Quote = pydantic.Field(validation_alias=pydantic.AliasChoices("who", "name"))
        when: datetime.datetime
        fee: decimal.Decimal
        weight: float

    for constraint in (grammarc.from_json_schema(Visit), grammarc.from_tools([Visit])):
        _, bodies = enforce(in_turn(PROSE), constraint, dialect="openai", method="mask")
        sent = json.dumps([[body.get("tools"), body.get("response_format")] for body in bodies[:2]])
        assert '"who"' in sent and not re.search(r"x-grammarc|pydantic|urn:", sent)


@pytest.mark.parametrize("status", [400, 500])
def test_a_grammar_that_was_refused_twice_is_not_sent_again(status):
    results, bodies = enforce(
        lambda body: Raw(status) if "response_format" in body else PROSE,
        inputs=[ASKED] * 6,
        dialect="ollama",
        serving={"concurrency": 1},
    )
    assert {result.status for result in results} == {"no_answer"}
    assert sum("response_format" in body for body in bodies) == 2


def test_a_server_that_takes_no_grammar_is_soon_sent_none():
    inputs = [f"Ada {number}" for number in range(20)]
    _, bodies = enforce(
        lambda body: Raw(400) if "grammar" in body else PROSE, SPAN, inputs, method="mask", serving={"concurrency": 1}
    )
    assert sum("grammar" in body for body in bodies) == 8


def test_a_prompt_that_is_too_long_is_not_held_against_the_grammar():
    def script(body):
        return Raw(400, {"error": "the prompt is too long"}) if len(asked(body)) > 2000 else ADA

    grammar = ExportedSpec("gbnf", GBNF)
    long, short = (
        Question(RequestReader(PERSON, "input", None, 48).read(it), grammar=grammar) for it in (ASKED * 100, ASKED)
    )
    with Scripted(script) as server:
        model = rt.from_server(server.url, "small")
        assert [model.ask(long).exception().status for _ in range(9)] == [400] * 9
        assert model.ask(short).result().reply.output == ADA


def add(a: int, b: int):
    """Adds two numbers."""


@pytest.mark.parametrize("many", [False, True])
def test_tools_are_shown_and_a_parsed_call_is_read(many):
    calls = [{"type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}}]
    [result], [body] = enforce(in_turn(completion(None, tool_calls=calls)), grammarc.from_tools([add], many))
    call = {"name": "add", "arguments": {"a": 1, "b": 2}}
    assert result.value == ([call] if many else call)
    assert body["tools"][0]["function"]["description"] == "Adds two numbers."


def test_options_reach_the_server():
    options = {"temperature": 0.7, "top_p": 0.9, "seed": 1, "max_length": 9, "template_options": {"think": False}}
    _, bodies = enforce(
        in_turn(ADA), inputs=[ASKED] * 2, method="none", serving={"extra_body": {"top_k": 20}}, **options
    )
    assert len({body.pop("seed") for body in bodies}) == 2
    expected = {
        "max_tokens": 9,
        "temperature": 0.7,
        "top_p": 0.9,
        "chat_template_kwargs": {"think": False},
        "top_k": 20,
    }
    assert bodies == [CHAT | SCORES | expected] * 2
    with pytest.raises(grammarc.InputError, match="'ollama' takes no template_options"):
        enforce(None, dialect="ollama", **options)


def test_the_only_model_needs_no_name():
    with Scripted() as one, Scripted(models=["a", "b"]) as two:
        assert rt.from_server(one.url + "/").model == "small"
        with pytest.raises(grammarc.InputError, match=r"name the model.* has a, b"):
            rt.from_server(two.url)


def test_nothing_goes_to_a_proxy_a_redirect_or_the_environments_url(monkeypatch):
    with Scripted(in_turn(ADA)) as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        [result], bodies = enforce(in_turn(ADA))
        [error], _ = enforce(in_turn(Raw(307, headers=[("location", f"{other.url}/chat/completions")])))
    assert (result.output, len(bodies), other.headers) == (ADA, 1, [])
    assert "redirects (HTTP 307)" in str(error)


@pytest.mark.parametrize(
    ("given", "in_environment", "sent"),
    [(KEY, "other", f"Bearer {KEY}"), (None, f"{KEY}\n", f"Bearer {KEY}"), ("", KEY, None)],
)
def test_the_key_is_the_one_given_or_else_the_environments(monkeypatch, given, in_environment, sent):
    monkeypatch.setenv("GRAMMARC_API_KEY", in_environment)
    with Scripted() as server:
        rt.from_server(server.url, api_key=given)
    assert server.headers[0]["Authorization"] == sent


@pytest.mark.parametrize("dialect", ["llama.cpp", "openai"])
@pytest.mark.parametrize("key", [None, "", "own"])
def test_openais_settings_reach_no_other_server(monkeypatch, dialect, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret-team\nAuthorization: Bearer secret-token")
    with Scripted(in_turn(ADA)) as server:
        rt.enforce(rt.from_server(server.url, None, key, dialect), PERSON, [ASKED])
    assert len(server.headers) == 2 and "secret" not in "".join(map(str, server.headers))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://example.org/api.openai.com", False),
    ],
)
def test_openai_is_known_by_its_host(url, expected):
    assert is_openai(url) == expected


def test_a_server_that_refuses_to_give_scores_is_asked_without():
    results, bodies = enforce(
        lambda body: Raw(400, {"error": "logprobs is not supported"}) if "logprobs" in body else ADA,
        inputs=[ASKED] * 2,
        serving={"concurrency": 1},
    )
    assert ([result.output for result in results], len(bodies)) == ([ADA] * 2, 3)


@pytest.mark.parametrize(
    "answers",
    [
        [Raw(401, {"error": {"message": f"Incorrect key: {KEY[:10]}***"}})],
        [Raw(500, "x" * 290 + KEY)],
        [Raw(200, {"echo": KEY})],
        [f"Your key is {KEY}"],
        [PROSE, Raw(400, {"detail": {"authorization": f"Bearer {KEY}"}})],
    ],
)
def test_a_server_that_echoes_the_key_does_not_leak_it(answers):
    with Scripted(in_turn(*answers)) as server:
        model = rt.from_server(server.url, "small", KEY, max_retries=0)
        try:
            shown = json.dumps(rt.enforce(model, PERSON, ["Who?"])[0].to_dict())
        except rt.ServerError as error:
            assert error.__context__ is None or isinstance(error.__context__.__cause__, rt.ServerError | None)
            assert pickle.loads(pickle.dumps(error)).status == error.status
            shown = "".join(traceback.format_exception(error))
    assert KEY[:8] not in shown + repr(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": "127.0.0.1:8080"}, "starts with http://"),
        ({"url": "http://"}, "starts with http://"),
        ({"url": "http://127.0.0.1:port/v1"}, "starts with http://"),
        ({"url": None}, "starts with http://"),
        ({"url": f"http://me:{KEY}@127.0.0.1/v1"}, "no user, password or query"),
        ({"url": f"http://127.0.0.1/v1?key={KEY}"}, "no user, password or query"),
        ({"api_key": f"{KEY}\n{KEY}"}, "printable ASCII"),
        ({"api_key": f"{KEY}é"}, "printable ASCII"),
        ({"dialect": "tgi"}, "choose from llama.cpp, vllm, vllm-grammarc, ollama, openai"),
        ({"model": ""}, "model must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"max_retries": -1}, "max_retries must be"),
        ({"extra_body": "top_k=2"}, "extra_body must be"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_sent(arguments, message):
    with Scripted() as server, pytest.raises(grammarc.InputError, match=message) as caught:
        rt.from_server(**{"url": server.url, "model": "small"} | arguments)
    assert KEY not in str(caught.value) and server.headers == []
