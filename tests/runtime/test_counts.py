"""g is counted only when it is read."""

import dataclasses
import gc
import pickle
import weakref

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.jobs import Job, Worker
from tests.runtime.servers.scripted import Scripted, asked

COPY = grammarc.compile('%input chars\n%output chars\nrequire "b"{len(input)}')


class Echo(rt.GeneratesText):
    def __init__(self):
        self.languages = []

    def generate_text(self, requests):
        self.languages += [weakref.ref(request.language) for request in requests]
        return [request.input for request in requests]


def test_g_is_counted_once_and_only_when_it_is_read(monkeypatch):
    counted, distance = [], grammarc.Language.distance
    monkeypatch.setattr(grammarc.Language, "distance", lambda self, text: counted.append(text) or distance(self, text))
    valid, repaired = rt.enforce(Echo(), COPY, ["bb", "bab"], "repair")
    assert (valid.initial_g, repaired.g, repaired.output, counted) == (0, 0, "bbb", [])
    assert (repaired.initial_g, repaired.trace, counted) == (1, ((0, "bab", 1), (0, "bbb", 0)), ["bab"])


def test_a_result_keeps_neither_its_language_nor_the_callers_record():
    model, record = Echo(), {"input": "bab"}
    [result] = rt.enforce(model, COPY, [record], "repair")
    record["input"] = "a"
    gc.collect()
    assert [language() for language in model.languages] == [None]
    assert (result.initial_g, result.initial_broken) == (1, COPY.bind("bab").broken("bab"))


def test_a_result_that_was_never_read_can_be_pickled_and_copied():
    first, second, third = rt.enforce(Echo(), COPY, ["bab"] * 3, "repair")
    assert pickle.loads(pickle.dumps(first)) == dataclasses.replace(second) == third
    assert dataclasses.asdict(third)["initial_g"] == 1


def test_a_count_that_fails_costs_a_job_only_its_record(monkeypatch):
    pytest.importorskip("openai", reason="needs the server extra")

    def distance(language, text):
        raise grammarc.InputError("too long to count")

    monkeypatch.setattr(grammarc.Language, "distance", distance)
    lines = {}
    with Scripted(asked) as server:
        worker = Worker(Job(constraint=COPY, model=server.url, options={"method": "repair"}, server={}))
        worker.run([[(text, {"input": text}) for text in ("bab", "bb")]], lines.__setitem__)
    assert lines["bab"] == {"error": "too long to count"} and lines["bb"]["valid"]
