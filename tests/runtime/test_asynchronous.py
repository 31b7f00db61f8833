"""`aenforce`, `stream` and `astream`."""

import asyncio
import contextlib
import copy
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest

import grammarc
import grammarc_runtime as rt
from tests.cli.harness import AZBZ_MODEL
from tests.runtime.servers.scripted import DROP, Scripted, Streamed, asked, chunk, in_turn
from tests.runtime.servers.test_dialogue import ADA, ASKED, PERSON, PROSE, SPAN, TOO_OLD
from tests.runtime.teaching.test_teach import same_weights

AZBZ, LONG = grammarc.load("azbz"), ["azbz" * 10 + "az" * count for count in range(40)]


def streamed(script, constraint=PERSON, record=ASKED):
    with Scripted(script) as server:
        *updates, result = rt.stream(rt.from_server(server.url, "small"), constraint, record)
    assert isinstance(result, rt.Result) and all(isinstance(update, rt.Update) for update in updates)
    return updates, result


def test_the_limit_holds_across_tasks_and_threads():
    together, running, most = threading.Barrier(3, timeout=60), [], []

    def script(body):
        running.append(None)
        most.append(len(running))
        together.wait()
        running.pop()
        return asked(body)

    async def main(model):
        return await asyncio.gather(*(rt.aenforce(model, SPAN, [f"w{number}"]) for number in range(12)))

    with Scripted(script) as server, ThreadPoolExecutor() as pool:
        model = rt.from_server(server.url, "small", concurrency=3)
        others = [pool.submit(rt.enforce, model, SPAN, ["a", "b", "c"]) for _ in range(2)]
        results = asyncio.run(main(model))
        assert all(result.valid for call in others for result in call.result())
    assert ([result.output for [result] in results], max(most)) == ([f"w{number}" for number in range(12)], 3)


@pytest.mark.parametrize("has_own_client", [False, True])
def test_a_cancelled_task_cancels_its_requests_and_no_others(has_own_client):
    arrived, left = threading.Semaphore(0), []

    def script(body):
        if asked(body) == "wanted":
            return "wanted"
        arrived.release()
        left.append(server.until_the_client_leaves())
        arrived.release()
        return DROP

    async def twice():
        assert all([await asyncio.to_thread(arrived.acquire, timeout=60) for _ in range(2)])

    async def main():
        client = pytest.importorskip("openai").AsyncOpenAI(base_url=server.url, api_key="none")
        model = rt.from_server(
            **{"client": client} if has_own_client else {"url": server.url}, model="m", concurrency=2
        )
        unwanted = asyncio.create_task(rt.aenforce(model, SPAN, ["unwanted"] * 9))
        await twice()
        wanted = asyncio.create_task(rt.aenforce(model, SPAN, ["wanted"]))
        unwanted.cancel()
        await twice()
        return unwanted.cancelled(), (await wanted)[0].output

    with Scripted(script) as server:
        assert asyncio.run(main()) == (True, "wanted")
    assert (left, len(server.bodies)) == ([True, True], 3)


def test_tasks_share_a_local_model_and_hear_of_results_on_their_loop():
    model, threads = rt.from_pretrained(AZBZ_MODEL), set()

    async def on_result(index, result):
        threads.add(threading.current_thread())

    async def main():
        return await asyncio.gather(*(rt.aenforce(model, AZBZ, [text], on_result=on_result) for text in LONG[:4]))

    assert asyncio.run(main()) == [rt.enforce(model, AZBZ, [text]) for text in LONG[:4]]
    assert threads == {threading.main_thread()}


def test_a_cancelled_task_stops_a_local_model_and_hands_it_back():
    model, calls, has_begun = rt.from_pretrained(AZBZ_MODEL), [], threading.Event()
    weights = copy.deepcopy(model.module.state_dict())

    def never_content(input, output):
        calls.append(has_begun.set())
        return 1

    async def main():
        task = asyncio.create_task(rt.aenforce(model, AZBZ, LONG, "paper", g=never_content, max_steps=10**9))
        await asyncio.to_thread(has_begun.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert calls and same_weights(model.module.state_dict(), weights)
    assert all(weight.requires_grad for weight in model.module.parameters())


def test_updates_grow_and_show_no_part_of_a_number():
    updates, result = streamed(in_turn(Streamed(f"<think>{{}} first</think>```json\n{ADA}\n```")))
    values = [update.value for update in updates if update.value]
    assert {"name": "A"} in values and {"name": "Ada", "age": 3} not in values and values[-1] == result.value
    assert not any(update.takes_back or "first" in update.text or "<" in update.text for update in updates)
    assert (result.output, result.reasoning) == (ADA, "{} first")


def test_an_update_comes_while_the_server_still_writes():
    seen = threading.Event()

    def events():
        yield ADA[:12]
        yield ADA[12:] if seen.wait(60) else ""

    with Scripted(in_turn(Streamed(events()))) as server:
        updates = rt.stream(rt.from_server(server.url, "small"), PERSON, ASKED)
        assert next(updates).value == {"name": "Ad"}
        seen.set()
        assert list(updates)[-1].valid


def test_a_second_attempt_takes_back_the_first():
    updates, result = streamed(in_turn('{"nom": "Ada"}', ADA))
    assert result.output == ADA and [update.takes_back for update in updates].count(True) == 1


def test_what_turns_out_invalid_is_taken_back():
    updates, result = streamed(in_turn(TOO_OLD))
    assert (updates[-2].value["age"], updates[-1].value, updates[-1].takes_back) == (360, None, True)
    assert result.status == "conflict"


def test_the_way_out_and_other_questions_are_not_shown():
    updates, result = streamed(in_turn(PROSE, "NO_ANSWER"))
    assert (updates[-1].text, result.status) == (PROSE, "no_answer")


def test_native_calls_stream_and_keep_their_ids():
    class Greet(pydantic.BaseModel):
        name: str

    def part(index, **function):
        return chunk(
            tool_calls=[{"index": index, "function": function} | ({"id": f"id{index}"} if "name" in function else {})]
        )

    events = [part(0, name="Greet"), part(0, arguments='{"name": "A'), part(0, arguments='da"}')]
    events += [
        part(1, name="Greet", arguments='{"name": "Bo"}'),
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 5}},
    ]
    updates, result = streamed(in_turn(Streamed(events, "tool_calls")), grammarc.from_tools([Greet], many=True))
    assert [[call["arguments"]["name"] for call in it.value] for it in updates] == [["A"], ["Ada"], ["Ada", "Bo"]]
    assert ([call["id"] for call in result.message["tool_calls"]], result.usage) == (["id0", "id1"], (7, 5, 1))
    assert not any(update.takes_back for update in updates)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Streamed([ADA], None), "ended its stream"),
        (Streamed([ADA[:9], {"error": {"message": "out of memory"}}]), "broke off its answer: out of memory"),
        (Streamed([{"choices": [7]}]), "broken JSON"),
    ],
)
def test_a_stream_that_breaks_is_an_error(answer, message):
    with pytest.raises(rt.ServerError, match=message):
        streamed(in_turn(answer))


@pytest.mark.parametrize("is_awaited", [False, True])
def test_leaving_the_loop_ends_the_request(is_awaited):
    has_left = threading.Event()

    def events():
        yield '{"name": "A'
        if server.until_the_client_leaves():
            has_left.set()

    async def first(model):
        async with contextlib.aclosing(rt.astream(model, PERSON, ASKED)) as updates:
            return await anext(updates)

    with Scripted(in_turn(Streamed(events()))) as server:
        model = rt.from_server(server.url, "small")
        update = asyncio.run(first(model)) if is_awaited else next(rt.stream(model, PERSON, ASKED))
        assert update.value == {"name": "A"} and has_left.wait(60)


@pytest.mark.parametrize("method", ["auto", "mask"])
def test_a_local_model_streams_to_the_result_of_enforce(method):
    model = rt.from_pretrained(AZBZ_MODEL)
    for text in LONG[:6]:
        *updates, result = rt.stream(model, AZBZ, text, method)
        assert [result] == rt.enforce(model, AZBZ, [text], method) and len(updates) > 10
        assert result.output.startswith(updates[-1].value)
        assert all(new.takes_back != new.value.startswith(old.value) for old, new in itertools.pairwise(updates))
        assert result.usage.completion_tokens > len(result.output) and result.usage.prompt_tokens >= len(text)


def test_a_list_is_no_record():
    with pytest.raises(grammarc.InputError, match="one text or record"):
        next(rt.stream(rt.from_pretrained(AZBZ_MODEL), AZBZ, ["az"]))


def test_digits_in_a_string_take_nothing_back():
    updates, _ = streamed(in_turn(Streamed('{"name": "INV-1e5 \\" 2", "ok": true, "age": 36}')))
    assert not any(update.takes_back for update in updates) and {"name": "INV-1"} in [it.value for it in updates]


def test_a_call_inside_a_check_is_not_streamed():
    with Scripted(lambda body: "a verdict" if asked(body) == "a verdict" else ADA) as server:
        model = rt.from_server(server.url, "small")
        judged = PERSON.where(lambda text, record: rt.enforce(model, SPAN, ["a verdict"])[0].valid)
        *updates, result = rt.stream(model, judged, ASKED)
    assert result.valid and all(ADA.startswith(update.text) for update in updates)
