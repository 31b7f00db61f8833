"""An agent's turn: tools, their results, and messages."""

import json

import pydantic
import pytest

import grammarc
from tests.runtime.servers.scripted import Raw, called, completion, in_turn
from tests.runtime.servers.test_dialogue import enforce

chat = pytest.importorskip("openai.types.chat", reason="needs the server extra")


def find_owner(pet: str):
    """Looks up who owns a pet."""


def pay(to: grammarc.Quote, amount: pydantic.conint(le=150)):
    """Sends money."""


TOOLS = grammarc.from_tools([find_owner, pay])
QUESTION = {"role": "user", "content": "Pay 20 to the owner of Rex."}
LOOK_UP = called("find_owner", '{"pet": "Rex"}', "call_abc")
LOOKED_UP = [
    QUESTION,
    {"role": "assistant", "content": "", "tool_calls": [LOOK_UP]},
    {"role": "tool", "tool_call_id": "call_abc", "content": "Rex belongs to Mia Roth."},
]


def turn(script, messages=(QUESTION,), constraint=TOOLS, dialect="openai"):
    [result], bodies = enforce(script, constraint, [{"messages": list(messages)}], dialect)
    return result, bodies


def test_a_call_keeps_its_id_and_its_message_can_be_sent_back():
    result, [body] = turn(in_turn(completion("One moment.", tool_calls=[LOOK_UP])))
    assert (body["messages"], [tool["function"]["name"] for tool in body["tools"]]) == (
        [QUESTION],
        ["find_owner", "pay"],
    )
    assert result.message == {"role": "assistant", "content": "One moment.", "tool_calls": [LOOK_UP]}
    assert chat.ChatCompletionMessage(**result.message).tool_calls[0].id == "call_abc"
    _, [body] = turn(in_turn("Done."), [QUESTION, result.message, LOOKED_UP[2]])
    assert body["messages"] == [QUESTION, result.message, LOOKED_UP[2]]


def test_calls_in_text_get_ids_and_keep_their_digits():
    text = '[{"arguments": {"to": "Rex", "amount": 20.0}, "name": "pay"}, '
    text += '{"name": "find_owner", "arguments": {"pet": "é"}}]'
    result, _ = turn(in_turn(text), constraint=grammarc.from_tools([find_owner, pay], many=True))
    calls = result.message["tool_calls"]
    assert [call["function"]["arguments"] for call in calls] == ['{"to": "Rex", "amount": 20.0}', '{"pet": "é"}']
    assert len({call["id"] for call in calls}) == 2


def test_a_call_that_is_not_valid_is_not_offered_for_running():
    result, _ = turn(in_turn(completion(None, tool_calls=[called("pay", '{"to": "Rex", "amount": 1500}')])))
    assert result.status == "conflict" and "tool_calls" not in result.message


@pytest.mark.parametrize(("messages", "takes_tools"), [([QUESTION], True), (LOOKED_UP, True), (LOOKED_UP, False)])
def test_prose_ends_the_turn(messages, takes_tools):
    result, bodies = turn(lambda body: "It is done." if takes_tools or "tools" not in body else Raw(400), messages)
    assert (result.status, result.message) == ("no_answer", {"role": "assistant", "content": "It is done."})
    assert len(bodies) == 2 - takes_tools


def test_a_server_that_refuses_tools_gets_them_as_text_and_soon_only_so():
    call = '{"name": "find_owner", "arguments": {"pet": "Rex"}}'
    results, bodies = enforce(
        lambda body: Raw(400) if "tools" in body else call, TOOLS, ["Rex?"] * 5, "vllm", {"concurrency": 1}
    )
    assert [result.output for result in results] == [call] * 5
    assert ["tools" in body for body in bodies] == [True, False] * 2 + [False] * 3
    assert "Sends money." in bodies[-1]["messages"][0]["content"]


def test_a_server_that_masks_by_tools_cannot_change_a_value():
    _, [body] = turn(in_turn(completion(None, tool_calls=[LOOK_UP])), dialect="llama.cpp")
    amount = body["tools"][1]["function"]["parameters"]["properties"]["amount"]
    assert amount == {"type": "number", "description": "(maximum 150, an integer)"}


class Block(pydantic.BaseModel, extra="allow"):
    """Like the messages and the parts of Anthropic's SDK."""


IN_EACH_SDK = {
    "dicts": LOOKED_UP,
    "openai": [
        QUESTION,
        chat.ChatCompletionMessage(role="assistant", tool_calls=[LOOK_UP], annotations=[]),
        LOOKED_UP[2],
    ],
    "anthropic": [
        QUESTION,
        {
            "role": "assistant",
            "content": [
                Block(type="thinking", thinking="Hm."),
                Block(type="tool_use", id="call_abc", name="find_owner", input={"pet": "Rex"}),
            ],
        },
        Block(
            role="user",
            content=[
                {
                    "type": "tool_result",
                    "tool_use_id": "call_abc",
                    "content": [{"type": "text", "text": LOOKED_UP[2]["content"]}],
                }
            ],
        ),
    ],
}


@pytest.mark.parametrize("sdk", IN_EACH_SDK)
def test_a_quote_may_come_from_a_tools_result(sdk):
    paid = called("pay", '{"to": "Mia Roth", "amount": 20}')
    result, [body] = turn(in_turn(completion(None, tool_calls=[paid])), IN_EACH_SDK[sdk])
    assert body["messages"] == LOOKED_UP
    assert result.citations == (grammarc.Citation("/arguments/to", "Mia Roth", 15, 23, "messages[2]"),)


def test_no_quote_runs_from_one_message_into_the_next_or_comes_from_the_model():
    said = {"role": "assistant", "content": "Perhaps Bob."}
    language = grammarc.load("span").bind_example({"messages": [QUESTION, said, *LOOKED_UP[1:]]})
    quotes = ["owner of Rex", "Mia", "Bob", *(f"Rex.{gap}Rex" for gap in ("", " ", "\n", "\n\n"))]
    assert list(filter(language.accepts, quotes)) == quotes[:2]
    assert [language.citations(quote)[0].source for quote in quotes[:2]] == ["input", "messages[3]"]


def test_a_sentence_does_not_point_across_two_messages():
    messages = [{"role": "user", "content": "Where is Ada"}, LOOKED_UP[1], LOOKED_UP[2] | {"content": "in London"}]
    result, _ = turn(in_turn("is Ada in London"), messages, grammarc.load("span"))
    assert not result.valid or result.output in ("is Ada", "in London")


def test_a_spec_that_does_more_than_quote_reads_only_the_users_message():
    language = grammarc.load("bio").bind_example({"messages": LOOKED_UP})
    assert language.accepts(" ".join("O" for _ in QUESTION["content"].split()))


def test_an_image_in_a_tools_result_is_refused():
    parts = [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "image", "source": {}}]}]
    error, _ = turn(None, [QUESTION, {"role": "user", "content": parts}])
    assert "messages[1] has a part of the type 'image'" in json.dumps(str(error))


CALL = '{"name": "find_owner", "arguments": {"pet": "Rex"}}'


@pytest.mark.parametrize(
    ("messages", "reply", "is_a_call"),
    [
        (LOOKED_UP, f"I have called {CALL}.", False),
        (LOOKED_UP, f"```json\n{CALL}\n```", True),
        (LOOKED_UP, f"Once more.\n<tool_call>{CALL}</tool_call>", True),
        ([QUESTION], f"Shall I run this?\n```json\n{CALL}\n```", False),
        ([QUESTION], f"I could use {CALL} if you like.", False),
        ([QUESTION], f"Here is the call:\n{CALL}", True),
    ],
)
def test_a_call_that_is_only_spoken_of_is_not_made(messages, reply, is_a_call):
    result, _ = turn(in_turn(reply), messages)
    assert (result.status, "tool_calls" in result.message) == ("ok" if is_a_call else "no_answer", is_a_call)


def test_an_argument_that_the_tool_lacks_is_not_dropped_in_silence():
    more = completion(None, tool_calls=[called("find_owner", '{"pet": "Rex", "dry_run": true}')])
    assert turn(in_turn(more))[0].status == "conflict"
    result, _ = turn(in_turn(more, completion(None, tool_calls=[LOOK_UP])))
    assert (result.output, result.method) == (CALL, "retry")


@pytest.mark.parametrize("many", [False, True])
def test_calls_that_were_cut_off_are_not_run(many):
    cut = completion(None, "length", tool_calls=[LOOK_UP])
    result, _ = turn(in_turn(cut), constraint=grammarc.from_tools([find_owner], many=many))
    assert result.status == "cut_off" and "tool_calls" not in result.message


def test_prose_gets_the_room_that_it_needs():
    result, _ = turn(in_turn(completion("It is paid, but", "length"), "It is paid, but late."), LOOKED_UP)
    assert result.message["content"] == "It is paid, but late."


def test_the_parts_of_a_result_do_not_run_together():
    parts = [{"type": "text", "text": "total 12"}, {"type": "text", "text": "34 left"}]
    _, [body] = turn(in_turn("Done."), [*LOOKED_UP[:2], LOOKED_UP[2] | {"content": parts}])
    assert body["messages"][-1]["content"] == "total 12\n34 left"
