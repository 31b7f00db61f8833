"""A real vLLM with the logits processor. `make test-vllm` installs one, and runs these."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import grammarc
import grammarc_runtime as rt

if "GRAMMARC_VLLM" not in os.environ:
    pytest.skip("`make test-vllm` runs these", allow_module_level=True)

import openai

from tests.runtime.servers.conversion import MODEL
from tests.runtime.servers.engines import vllm_server
from tests.runtime.test_vllm_masks import BEYOND_EXPORT

PASSAGE = "Ada Lovelace was born in London in 1815."


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with vllm_server(tmp_path_factory.mktemp("vllm")) as (url, _):
        yield url


def complete(url, xargs, max_tokens=24, **options):
    messages, client = (
        [{"role": "user", "content": PASSAGE}],
        openai.OpenAI(base_url=url, api_key="none", max_retries=0),
    )
    return client.chat.completions.create(
        model=MODEL, messages=messages, max_tokens=max_tokens, extra_body={"vllm_xargs": xargs}, **options
    ).choices


def test_requests_in_one_batch_each_keep_to_their_own_spec_and_end_in_time(url):
    cases = [(*case, seed) for case in BEYOND_EXPORT.values() for seed in range(3)]

    def run(constraint, record, seed):
        return complete(
            url, rt.vllm_xargs(constraint, record), 24 + 4 * seed, seed=seed, temperature=1, n=1 + seed // 2
        )

    with ThreadPoolExecutor(len(cases) + 1) as pool:
        unmasked = pool.submit(complete, url, {}, temperature=0)
        for (constraint, record, _), choices in zip(cases, pool.map(run, *zip(*cases, strict=True)), strict=True):
            for choice in choices:
                assert constraint.bind_example(record).accepts(choice.message.content), choice
    assert "Ada" in unmasked.result()[0].message.content


@pytest.mark.parametrize("dialect", ["vllm", "vllm-grammarc"])
def test_enforce_masks_by_either_dialect(url, dialect):
    [result] = rt.enforce(rt.from_server(url, dialect=dialect), grammarc.load("span"), [PASSAGE], "mask", max_length=16)
    assert result.valid and result.replies[-1].under == {"vllm": "gbnf", "vllm-grammarc": "spec"}[dialect]
    assert result.usage.requests == 2 and result.confidence


def test_tools_go_as_text_where_the_server_has_no_parser_for_them(url):
    tools = grammarc.from_tools([{"name": "greet", "description": "Says hello."}])
    [result] = rt.enforce(rt.from_server(url, dialect="vllm-grammarc"), tools, ["Say hello."], "mask", max_length=24)
    assert (result.value, result.usage.requests) == ({"name": "greet", "arguments": {}}, 3)


def test_a_bad_spec_fails_only_its_own_request(url):
    good = rt.vllm_xargs(grammarc.from_regex("[0-9]{40}"))
    broken = json.loads(good["grammarc"])
    broken["spec"]["text"] = "("
    for xargs in ({"grammarc": 7}, {"grammarc": json.dumps(broken)}):
        with pytest.raises(openai.BadRequestError, match="grammarc"):
            complete(url, xargs)
    assert complete(url, good, max_tokens=5)[0].message.content == ""  # no valid output fits
    assert complete(url, good, max_tokens=50)[0].message.content.isdigit()


def test_the_second_interface_is_served():
    """It needs a GPU to run in a server. This drives it with vLLM's own classes, in vLLM's environment."""
    python = os.environ["GRAMMARC_VLLM"]
    done = subprocess.run([python, Path(__file__).with_name("second_runner.py"), MODEL], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
