"""Each value's probability under the unmasked model."""

import math

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import Says, one_key, served
from tests.runtime.servers.scripted import completion, in_turn
from tests.runtime.small_models import table

ANY_OBJECT = grammarc.from_json_schema({"type": "object"})


def test_each_value_has_its_own_probability():
    firsts, seconds = {"1": 0.8, "2": 0.2}, {"3": 0.6, "4": 0.4}
    texts = {f'{{"a/b":{a},"c":[{b}]}}': p * q for a, p in firsts.items() for b, q in seconds.items()}
    [result] = rt.enforce(table(texts), ANY_OBJECT, ["x"])
    assert result.confidence == pytest.approx({"": 0.48, "/a~1b": 0.8, "/c": 0.6, "/c/0": 0.6}, abs=1e-3)


def test_the_mask_does_not_raise_it():
    model = table({'{"n":9}': 0.9, '{"n":1}': 0.1}, extra="0 ,a")
    [result] = rt.enforce(model, one_key(n={"enum": [0, 1]}), ["x"], "mask")
    assert result.confidence == pytest.approx({"": 0.1, "/n": 0.1}, abs=1e-3)


def test_a_recovered_value_has_that_of_the_tokens_in_which_it_was_written():
    [result] = rt.enforce(table({"So: {n: 7}": 0.7, "So: {n: 8}": 0.3}), ANY_OBJECT, ["x"])
    assert (result.method, result.confidence["/n"]) == ("recover", pytest.approx(0.7, abs=1e-3))


def test_a_servers_scores_are_used():
    pytest.importorskip("openai", reason="needs the server extra")
    tokens = {'{"n": ': 1.0, "7": 0.25, ', "m": ': 1.0, "8": 0.5, "}": 1.0}
    reply = completion("".join(tokens))
    reply.body["choices"][0]["logprobs"] = {
        "content": [{"token": it, "logprob": math.log(p)} for it, p in tokens.items()]
    }
    assert served(in_turn(reply), ANY_OBJECT, "x")[0].confidence == pytest.approx({"": 0.125, "/n": 0.25, "/m": 0.5})
    assert served(in_turn("{}"), ANY_OBJECT, "x")[0].confidence is None


def test_a_back_end_without_scores_has_none():
    [result] = rt.enforce(Says('{"n": 7}'), ANY_OBJECT, ["x"])
    assert (result.valid, result.confidence) == (True, None)
