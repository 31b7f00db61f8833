"""What `auto` and `mask` ask of a server, and what they make of each fault."""

import json
import threading
from collections import Counter

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.servers.scripted import DROP, Raw, Scripted, asked, completion, cut_off, in_turn

pytest.importorskip("openai", reason="needs the server extra")

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "maximum": 120}},
    "required": ["name", "age"],
}
PERSON, SPAN = grammarc.from_json_schema(SCHEMA), grammarc.load("span")
ADA, TOO_OLD, PROSE = '{"name": "Ada", "age": 36}', '{"name": "Ada", "age": 360}', "Let me see."
ASKED = "Who is Ada, who is 36?"


def enforce(script, constraint=PERSON, inputs=(ASKED,), dialect="llama.cpp", serving=None, **options):
    with Scripted(script) as server:
        model = rt.from_server(server.url, "small", dialect=dialect, **serving or {})
        return rt.enforce(model, constraint, inputs, errors="return", **options), server.bodies


def ways(result):
    return [
        f"{reply.under or 'plain'}{' retry' * reply.retry}{' refused' * bool(reply.error)}" for reply in result.replies
    ]


RETRIED = ["plain", "plain retry"]
MASKED = [*RETRIED, "gbnf retry", "gbnf"]  # the third asks only whether it takes the way out
LADDER = {
    "valid at once": ([ADA], "none", ["plain"]),
    "recovered": ([f"Sure!\n```json\n{ADA}\n```"], "recover", ["plain"]),
    "told its fault": ([PROSE, ADA], "retry", RETRIED),
    "an empty reply": (["", ADA], "retry", RETRIED),
    "no content at all": ([completion(None), ADA], "retry", RETRIED),
    "a cut-off reply gets more room": ([cut_off('{"age": 36, "name": "A'), ADA], "none", ["plain", "plain"]),
    "the retry is recovered": ([PROSE, f"Here: {ADA}"], "retry", RETRIED),
    "under the grammar": ([PROSE, PROSE, cut_off("{"), ADA], "mask", MASKED),
    "half a character": ([PROSE, "\ud83e", cut_off("{"), ADA], "mask", MASKED),
    "the retry is refused": ([PROSE, Raw(400), ADA], "mask", ["plain", "plain retry refused", "gbnf"]),
    "a grammar is too much": (
        [PROSE, PROSE, Raw(500), ADA],
        "mask",
        [*RETRIED, "gbnf retry refused", "gbnf"],
    ),
    "rate limits": ([Raw(429), Raw(503), PROSE, Raw(429), ADA], "retry", RETRIED),
    "a dropped connection": ([DROP, ADA], "none", ["plain"]),
}


@pytest.mark.parametrize("case", LADDER)
def test_auto_stops_at_the_first_valid_answer_and_says_how_it_came(case):
    answers, method, expected = LADDER[case]
    [result], bodies = enforce(in_turn(*answers))
    assert (result.output, result.valid, result.value) == (ADA, True, {"name": "Ada", "age": 36})
    assert (result.method, ways(result), result.truncated, len(bodies)) == (method, expected, False, len(answers))
    assert bool(result.fixes) == (method == "recover")
    assert json.loads(json.dumps(result.to_dict()))["replies"][-1]["output"] == result.replies[-1].output


def test_a_retry_shows_the_answer_its_explanation_and_the_way_out():
    _, bodies = enforce(in_turn(TOO_OLD, ADA), system="Be brief.")
    assert bodies[0]["messages"] == bodies[1]["messages"][:2]
    answer, correction = bodies[1]["messages"][2:]
    assert answer == {"role": "assistant", "content": TOO_OLD}
    assert "/age: 360 is above the maximum, 120" in correction["content"] and "NO_ANSWER" in correction["content"]


def test_the_nearest_attempt_is_the_output_of_a_conflict():
    [result], _ = enforce(in_turn(PROSE, TOO_OLD, ""))
    assert (result.status, result.output) == ("conflict", TOO_OLD)


def test_a_server_that_says_nothing_gives_no_answer():
    [result], bodies = enforce(in_turn(""))
    assert (result.status, result.refusal) == ("invalid", "the model's answer is empty")
    assert all(message["content"] for body in bodies for message in body["messages"])


@pytest.mark.parametrize(
    ("constraint", "text", "kept"),
    [
        (PERSON, '{"age": 36, "name": "Ada Lov', '{"age": 36, "name": "Ada Lov"}'),
        (PERSON, '{"name": "Ada Lov', '{"name": "Ada Lov"'),
        (SPAN, "Ada L", "Ada Lovelace"),  # the fewest edits would give "Ada"
    ],
)
def test_a_reply_that_is_always_cut_off_loses_nothing(constraint, text, kept):
    [forced], _ = enforce(in_turn(cut_off(text)), constraint, ["Ada Lovelace"], method="mask")
    assert forced.output.startswith(kept) and forced.valid and forced.truncated
    [result], _ = enforce(in_turn(cut_off(text)), constraint, ["Ada Lovelace"])
    assert (result.status, result.truncated) == ("cut_off", True)


def test_a_quote_that_is_cut_off_is_not_taken_for_the_whole():
    [result], _ = enforce(in_turn(cut_off("Ada")), SPAN, ["Ada Lovelace"])
    assert (result.status, result.output, result.truncated) == ("cut_off", "Ada", True)


@pytest.mark.parametrize(
    ("dialect", "answers", "reason"),
    [
        ("llama.cpp", [PROSE], "ignored it"),
        ("llama.cpp", [PROSE, Raw(400, {"error": {"message": "Failed to parse grammar"}})], "Failed to parse grammar"),
        ("ollama", [PROSE], "takes no grammar"),
    ],
)
def test_mask_fails_where_the_server_does_not_mask(dialect, answers, reason):
    [error], _ = enforce(in_turn(*answers), SPAN, dialect=dialect, method="mask")
    assert isinstance(error, grammarc.InputError) and reason in str(error)


@pytest.mark.parametrize(("method", "valid"), [("none", False), ("recover", False), ("repair", True)])
def test_the_other_methods_ask_once(method, valid):
    [result], bodies = enforce(in_turn(TOO_OLD), method=method)
    assert (result.valid, len(bodies)) == (valid, 1)


@pytest.mark.parametrize("options", [{"method": "nudge"}, {"method": "guided"}, {"beams": 2}, {"n": 2}])
def test_what_a_server_cannot_do_is_refused_by_name(options):
    with pytest.raises(grammarc.InputError, match="which Server cannot"):
        enforce(None, **options)


def test_a_grammar_that_is_too_large_even_loosened_is_left_out():
    span = grammarc.load("span", limits=grammarc.Limits(productions=5))
    [error], bodies = enforce(in_turn(PROSE, "Lovelace"), span, ["Ada Lovelace wrote it"], method="mask")
    assert "takes no grammar" in str(error) and len(bodies) == 1


FAULTS = {
    "a rate limit": (Raw(429, {"error": {"message": "Slow down"}}), "HTTP 429: Slow down", 2),
    "a crash": (Raw(500, "<html>\n oops</html>"), "HTTP 500: <html> oops", 2),
    "too long": (Raw(400, {"error": "too long"}), "HTTP 400: too long", 1),
    "a dropped connection": (DROP, "dropped the connection", 2),
    "broken JSON": (Raw(200, '{"choices": ['), "broken JSON", 1),
    "no choices": (Raw(200, {"choices": []}), "did not answer with a chat completion", 1),
    "an error that calls itself a success": (Raw(200, {"error": {"message": "busy"}}), "completion: busy", 1),
    "content of another type": (completion(7), "did not answer with a chat completion", 1),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_request_fails_its_record_and_resends_no_other(fault):
    answer, message, tries = FAULTS[fault]
    inputs = list("abcdef")
    results, bodies = enforce(
        lambda body: answer if asked(body) == "c" else ADA if len(body["messages"]) > 2 else PROSE,
        inputs=inputs,
        serving={"max_retries": 1},
    )
    error = results.pop(2)
    assert isinstance(error, rt.ServerError) and message in str(error)
    assert error.may_pass == (fault != "too long")
    assert [result.output for result in results] == [ADA] * 5
    assert Counter(map(asked, bodies)) == dict.fromkeys(inputs, 2) | {"c": tries}


def test_an_outage_later_on_is_not_hidden_by_a_repair():
    [error], _ = enforce(in_turn(PROSE, Raw(503)))
    assert isinstance(error, rt.ServerError) and error.status == 503


def test_a_fault_of_ours_in_one_record_resends_no_other():
    def g(input, output):
        return 1 / (input != "b") - 1

    results, bodies = enforce(in_turn(ADA), inputs=["a", "b", "c\ud800", "d"], g=g)
    assert ["ZeroDivisionError" in str(results[1]), "surrogate" in str(results[2])] == [True, True]
    assert results[0].valid and results[3].valid
    assert sorted(map(asked, bodies)) == ["a", "b", "d"]


def test_requests_run_together_up_to_the_limit():
    together, running, most = threading.Barrier(3, timeout=60), [], []

    def script(body):
        running.append(None)
        most.append(len(running))
        together.wait()
        running.pop()
        return asked(body)

    inputs = [f"w{number}" for number in range(9)]
    results, _ = enforce(script, SPAN, inputs, serving={"concurrency": 3})
    assert ([result.output for result in results], max(most)) == (inputs, 3)


def test_a_slow_record_holds_up_no_other():
    others_done, order = threading.Event(), []

    def script(body):
        assert asked(body) != "slow" or others_done.wait(60)
        return ADA if "grammar" in body else PROSE

    def on_result(index, result):
        order.append((index, threading.current_thread() is threading.main_thread()))
        if len(order) == 3:
            others_done.set()

    enforce(script, inputs=["slow", "a", "b", "c"], serving={"concurrency": 2}, on_result=on_result)
    assert order == [(1, True), (2, True), (3, True), (0, True)]


def test_time_limits_apply():
    released = threading.Event()

    def hanging(body):
        return released.wait(60) and ADA

    try:
        [error], _ = enforce(hanging, serving={"timeout": 0.1, "max_retries": 0})
        [result], bodies = enforce(lambda body: hanging(body) if "grammar" in body else TOO_OLD, timeout=1)
    finally:
        released.set()
    assert "did not answer in time" in str(error)
    assert (result.status, result.timed_out, result.output) == ("conflict", True, TOO_OLD)
    assert len(bodies) <= 3
