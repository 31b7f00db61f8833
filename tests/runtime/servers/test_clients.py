"""The user's own client, certificates, the log, and what a result has cost."""

import asyncio
import logging
import shutil
import ssl
import subprocess

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.servers import rejections
from tests.runtime.servers.scripted import Raw, Scripted, completion, in_turn
from tests.runtime.servers.test_dialogue import ADA, ASKED, PERSON, PROSE, enforce

openai = pytest.importorskip("openai", reason="needs the server extra")

KEY = "sk-0123456789abcdef"


@pytest.mark.parametrize("kind", ["OpenAI", "AsyncOpenAI"])
@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_client_brings_its_headers_and_its_key(kind, is_awaited):
    with Scripted(in_turn(PROSE, ADA)) as server:
        client = getattr(openai, kind)(base_url=server.url, api_key=KEY, default_headers={"X-Team": "blue"})
        model = rt.from_server(client=client)
        [result] = (
            asyncio.run(rt.aenforce(model, PERSON, [ASKED])) if is_awaited else rt.enforce(model, PERSON, [ASKED])
        )
        *_, streamed = rt.stream(model, PERSON, ASKED)
    assert (result.output, streamed.output, model.model) == (ADA, ADA, "small")
    assert {(it["X-Team"], it["Authorization"]) for it in server.headers} == {("blue", f"Bearer {KEY}")}


def test_an_async_client_runs_on_the_loop_of_its_task():
    loops = []

    async def note(request):
        loops.append(asyncio.get_running_loop())

    async def main(url):
        transport = openai.DefaultAsyncHttpxClient(event_hooks={"request": [note]})
        async with openai.AsyncOpenAI(base_url=url, api_key=KEY, http_client=transport) as client:
            await rt.aenforce(rt.from_server(client=client, model="small"), PERSON, [ASKED])
        return asyncio.get_running_loop()

    with Scripted(in_turn(ADA)) as server:
        assert [asyncio.run(main(server.url))] == loops


def test_a_client_brings_its_proxy():
    with Scripted(in_turn(ADA)) as proxy, Scripted() as server:
        transport = openai.DefaultHttpxClient(proxy=proxy.url.removesuffix("/v1"))
        client = openai.OpenAI(base_url=server.url, api_key=KEY, http_client=transport)
        [result] = rt.enforce(rt.from_server(client=client, model="small"), PERSON, [ASKED])
    assert (result.output, proxy.paths, server.paths) == (ADA, [f"{server.url}/chat/completions"], [])


def test_azure_gets_its_deployment_its_version_and_openais_dialect():
    with Scripted(in_turn(ADA)) as server:
        client = openai.AzureOpenAI(
            azure_endpoint=server.url.removesuffix("/v1"), api_key=KEY, api_version="2025-01-01"
        )
        rt.enforce(rt.from_server(client=client, model="mine"), PERSON, [ASKED])
    assert server.paths == ["/openai/deployments/mine/chat/completions?api-version=2025-01-01"]
    assert server.headers[0]["api-key"] == KEY and "max_completion_tokens" in server.bodies[0]


def test_a_clients_secrets_reach_no_error():
    with Scripted(in_turn(Raw(400, {"error": f"bad {KEY}"}))) as server:
        client = openai.OpenAI(base_url=server.url.replace("//", "//me:hunter2@"), api_key=KEY)
        model = rt.from_server(client=client, model="small")
        [error] = rt.enforce(model, PERSON, [ASKED], errors="return")
    assert str(error) == f"{server.url} answered HTTP 400: bad [key]" and "hunter2" not in repr(model)


@pytest.mark.parametrize("source", ["azure_ad_token", "azure_ad_token_provider", "api_key"])
@pytest.mark.parametrize(("token", "echo"), [(KEY, f"Bearer {KEY}"), ("eyJhbGc.eyJzdWI.c2ln", "eyJhbGc.eyJzdWI.c2ln")])
def test_a_token_from_a_provider_reaches_no_error_and_no_log(source, token, echo, caplog):
    given = {source: token if source == "azure_ad_token" else lambda: token}
    with Scripted(in_turn(Raw(400, {"error": f"bad {echo}"}))) as server, caplog.at_level(logging.INFO):
        client = openai.AzureOpenAI(azure_endpoint=server.url.removesuffix("/v1"), api_version="2025-01-01", **given)
        [error] = rt.enforce(rt.from_server(client=client, model="small"), PERSON, [ASKED], errors="return")
    assert token in str(server.headers[0].values())
    assert str(error).endswith("[key]") and token not in caplog.text


def test_a_client_is_given_alone():
    with pytest.raises(grammarc.InputError, match="without url and api_key"):
        rt.from_server("http://127.0.0.1/v1", "small", client=object())
    with pytest.raises(grammarc.InputError, match="not a dict"):
        rt.from_server(client={}, model="small")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_ssl_cert_file_is_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run(
        [*command, "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Scripted(certificate=context) as server:
        with pytest.raises(rt.ServerError, match="CERTIFICATE_VERIFY_FAILED"):
            rt.from_server(server.url, max_retries=0)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert rt.from_server(server.url).model == "small"


def test_requests_are_logged_without_the_key(caplog):
    with caplog.at_level(logging.DEBUG):
        enforce(in_turn(f"Your key is {KEY}", Raw(400, {"error": KEY}), ADA), serving={"api_key": KEY})
    own = [(it.levelname, it.getMessage()) for it in caplog.records if it.name == "grammarc.requests"]
    assert [level for level, text in own if "/chat/completions took" in text] == ["INFO"] * 2
    assert [level for level, text in own if "HTTP 400" in text] == ["INFO"]
    assert {level for level, text in own if ASKED in text} == {"DEBUG"}
    assert KEY not in caplog.text


def test_usage_is_summed_over_the_attempts():
    def counted(text, read, written):
        return Raw(200, completion(text).body | {"usage": {"prompt_tokens": read, "completion_tokens": written}})

    [result], _ = enforce(in_turn(counted(PROSE, 10, 4), counted(ADA, 30, 9)))
    [uncounted], _ = enforce(in_turn(ADA))
    assert (result.usage, uncounted.usage) == (rt.Usage(40, 13, 2), rt.Usage(None, None, 1))
    assert result.to_dict()["usage"] == {"prompt_tokens": 40, "completion_tokens": 13, "requests": 2}


@pytest.mark.parametrize(
    "answer",
    [
        completion(ADA, reasoning_content="She is 36."),
        completion(ADA, reasoning="She is 36."),
        f"<think>She is 36.</think>{ADA}",
    ],
)
def test_thinking_is_kept_apart(answer):
    [result], _ = enforce(in_turn(answer))
    assert (result.reasoning, result.message) == ("She is 36.", {"role": "assistant", "content": ADA})


def test_a_grammar_leaves_room_for_thinking(tmp_path):
    thought = completion(PROSE, reasoning_content="Hm.")
    [result], [_, masked] = enforce(in_turn(thought, completion(ADA, reasoning_content="So.")), method="mask")
    (tmp_path / "sent.gbnf").write_text(masked["grammar"])
    sent = grammarc.load(tmp_path / "sent.gbnf").bind()
    assert sent.accepts(f"<think>1 < 2 </b></think>\n\n{ADA}") and not sent.accepts(f"a</think>{PROSE}</think>{ADA}")
    assert (result.output, result.reasoning) == (ADA, "So.")


def test_a_key_that_is_a_plain_word_changes_no_answer():
    [result], _ = enforce(in_turn("not anything"), grammarc.from_regex(".*"), serving={"api_key": "anything"})
    assert result.output == "not anything"


def test_a_task_does_not_wait_for_its_own_client_to_name_the_model():
    async def main(url):
        async with openai.AsyncOpenAI(base_url=url, api_key=KEY) as client:
            model = rt.from_server(client=client)
            assert server.headers == []
            return await rt.aextract(model, PERSON, ASKED)

    with Scripted(in_turn(f"[{ADA}]")) as server:
        assert [item.output for item in asyncio.run(main(server.url)).items] == [ADA]
    assert server.bodies[0]["model"] == "small"


def test_a_crash_bars_a_grammar_only_for_a_while(monkeypatch):
    monkeypatch.setattr(rejections, "_CRASH_SECONDS", -1)
    results, _ = enforce(
        in_turn(*[PROSE, Raw(500)] * 9, PROSE, ADA), inputs=[ASKED] * 10, method="mask", serving={"concurrency": 1}
    )
    assert results[-1].output == ADA


def test_scores_that_are_refused_in_a_stream_are_still_asked_for_elsewhere():
    with Scripted(lambda body: Raw(400, "no logprobs") if {"logprobs", "stream"} <= body.keys() else ADA) as server:
        model = rt.from_server(server.url, "small")
        assert all(list(rt.stream(model, PERSON, ASKED))[-1].valid for _ in range(9))
        rt.enforce(model, PERSON, [ASKED])
    assert ["logprobs" in body for body in server.bodies] == [True, *[False] * 9, True]
