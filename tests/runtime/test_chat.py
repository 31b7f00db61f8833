"""Messages and tools on their way to a model, and calls on their way back."""

import copy
import json

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc import InputError
from grammarc_runtime.request import RequestReader
from tests.runtime.small_models import chars, tiny_transformer

CITY = {"type": "string", "x-grammarc": "span(input)"}
WEATHER = {
    "name": "weather",
    "description": "Looks it up.",
    "parameters": {"type": "dict", "properties": {"city": CITY}},
}
CALL = '{"name": "weather", "arguments": {"city": "Oslo"}}'
ASK = {"role": "user", "content": "Is Oslo cold?"}
ANYTHING = chars("require .*")

TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}CALLS<|endoftext|>{% endfor %}"
PLAIN = TURNS + "{% if add_generation_prompt %}<assistant>{% if think %}<think>{% endif %}{% endif %}"
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}" + PLAIN
BODY = '{"name": "{{ c.function.name }}", "KEY": {{ c.function.arguments | tojson }}}'


def with_calls(call):
    tools = "{% for tool in tools or [] %}<tool>{{ tool | tojson }}{% endfor %}"
    return tools + PLAIN.replace("CALLS", "{% for c in m.tool_calls %}" + call + "{% endfor %}")


TAGGED = with_calls("<think>\n</think>\n<tool_call>\n" + BODY.replace("KEY", "arguments") + "\n</tool_call>")
RENAMED = with_calls(BODY.replace("KEY", "parameters"))
LISTED = with_calls("<|endoftext|>[" + BODY.replace("KEY", "arguments") + "]")  # opens with a special token
ARGUMENTS = (
    "{% for key, value in c.function.arguments.items() %}<parameter={{ key }}>{{ value }}</parameter>{% endfor %}"
)
XML = with_calls("<function={{ c.function.name }}>" + ARGUMENTS + "</function>")


class Echo(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.prompt for request in requests]


def chat_model(template):
    net, tokenizer = tiny_transformer("mistral")
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template = template.replace("CALLS", "")
    return rt.from_transformers(net, tokenizer), tokenizer


def read_by(template, record, constraint=ANYTHING, **options):
    model, tokenizer = chat_model(template)
    request = RequestReader(constraint, "input", None, 8, **options).read(record)
    return tokenizer.decode(model.encode_request(request)).replace("<|endoftext|>", "")


def echoed(record, constraint=ANYTHING, **options):
    return rt.enforce(Echo(), constraint, [record], "none", **options)[0].output


def test_the_spec_reads_the_last_user_message_and_the_prompt_rewrites_it():
    parts = [{"type": "text", "text": "a "}, {"type": "text", "text": "b"}]
    chat = [ASK, {"role": "assistant", "content": "Yes."}, {"role": "user", "content": parts}]
    given = copy.deepcopy(chat)
    assert (
        echoed({"messages": chat}, prompt="{input}?")
        == "user: Is Oslo cold?\n\nassistant: Yes.\n\nuser: a b?\n\nassistant:"
    )
    assert rt.enforce(Echo(), chars("require copy(input)"), [{"messages": chat}])[0].output == "a b"
    assert chat == given


def test_a_records_own_system_message_stands():
    assert read_by(PLAIN, "Hi", system="Be brief.") == "<system>Be brief.<user>Hi<assistant>"
    own = {"messages": [{"role": "system", "content": "Own."}, ASK]}
    assert read_by(PLAIN, own, system="Be brief.") == "<system>Own.<user>Is Oslo cold?<assistant>"
    assert read_by(NO_SYSTEM, "Hi", system="Be brief.") == "<user>Be brief.\n\nHi<assistant>"


def test_tools_go_through_a_template_that_takes_them_and_else_in_the_system_message():
    record = {"messages": [ASK], "tools": [WEATHER]}
    shown = WEATHER | {"parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
    definition = json.dumps({"type": "function", "function": shown})
    assert read_by(TAGGED, record) == f"<tool>{definition}<user>Is Oslo cold?<assistant>"
    assert read_by(PLAIN, record).startswith(f"<system>You can call these tools:\n{json.dumps(shown)}\nAnswer only")
    assert read_by(PLAIN, {"messages": [ASK]}, grammarc.from_tools([WEATHER])) == read_by(PLAIN, record)
    assert "JSON array" in echoed("Hi", grammarc.from_tools([WEATHER], many=True))


def test_earlier_calls_and_their_results_reach_every_template():
    earlier = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    chat = [ASK, {"role": "assistant", "content": None, "tool_calls": [earlier]}, {"role": "tool", "content": "-3"}]
    assert read_by(PLAIN, {"messages": chat}).endswith(f"<assistant>{CALL}<user>Result: -3<assistant>")
    assert f"{CALL}\n</tool_call><tool>-3" in read_by(TAGGED, {"messages": chat, "tools": [WEATHER]})


def test_fields_with_other_uses_do_not_reach_the_model():
    assert echoed({"input": "Hi", "tools": ["hammer"], "messages": 3}) == "Hi"
    assert echoed({"input": "Hi", "tools": []}, grammarc.from_tools([WEATHER])) == "Hi"
    assert echoed({"input": "Hi", "tools": [WEATHER]}, prompt="{tools}") == str(WEATHER)


def test_template_options_are_passed_on_or_refused():
    assert read_by(PLAIN, "Hi", template_options={"think": True}) == "<user>Hi<assistant><think>"
    with pytest.raises(InputError, match="has no option 'thinking'"):
        rt.enforce(chat_model(PLAIN)[0], ANYTHING, [], template_options={"thinking": True})
    with pytest.raises(InputError, match="needs a model with a chat template"):
        rt.enforce(Echo(), ANYTHING, [], template_options={"think": True})


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ("Hi", "must be a list of messages"),
        ([{"from": "human", "value": "Hi"}], r"messages\[0\] must have a 'role'"),
        ([{"role": "system", "content": "Hi"}], "none with the role 'user'"),
        ([{"role": "user", "content": 3}], "a text or a list of parts"),
        ([ASK, {"role": "assistant", "content": "Yes."}], "ends with the assistant's turn"),
    ],
)
def test_faulty_messages_are_named(messages, message):
    with pytest.raises(InputError, match=message):
        echoed({"messages": messages})


def writing(template, text):
    """A chat model whose head is overridden so that it writes `text`."""
    model, tokenizer = chat_model(template)
    script = iter([*tokenizer.encode(text), tokenizer.eos_token_id])
    advance = model.advance

    def scripted(state, tokens):
        logits, state = advance(state, tokens)
        return torch.zeros_like(logits).index_fill(-1, torch.tensor(next(script)), 1), state

    model.advance = scripted
    return model


TAGS = f"<tool_call>\n{CALL}\n</tool_call>"


@pytest.mark.parametrize(
    ("template", "many", "written", "output"),
    [
        (TAGGED, False, TAGS, CALL),
        (TAGGED, False, CALL, CALL),
        (TAGGED, True, f"{TAGS}\n{TAGS}", f"[{CALL}, {CALL}]"),
        (RENAMED, False, CALL.replace("arguments", "parameters"), CALL),
        (RENAMED, True, CALL.replace("arguments", "parameters"), f"[{CALL}]"),
        (LISTED, False, f"[{CALL}]", CALL),
        (LISTED, True, f"[{CALL}, {CALL}]", f"[{CALL}, {CALL}]"),
        (PLAIN, False, TAGS, None),
    ],
)
def test_a_call_in_the_templates_own_wrapper_is_valid_at_first(template, many, written, output):
    [result] = rt.enforce(
        writing(template, written), grammarc.from_tools([WEATHER], many), [{"messages": [ASK]}], "none"
    )
    assert (result.valid, result.output) == (output is not None, output or written)


def test_tagged_arguments_are_typed_by_the_schema():
    properties = {"zip": {"type": "string"}, "days": {"type": "integer"}, "rain": {"type": "boolean"}}
    constraint = grammarc.from_tools([{"name": "f", "parameters": {"properties": properties}}], many=True)
    arguments = "<parameter=zip>42</parameter><parameter=days>42</parameter><parameter=rain>True</parameter>"
    written = f"<function=f>{arguments}</function>\n<function=f></function>"
    [result] = rt.enforce(writing(XML, written), constraint, ["Hi"], "none")
    assert [call["arguments"] for call in result.value] == [{"zip": "42", "days": 42, "rain": True}, {}]
    [cut_off] = rt.enforce(writing(XML, written[:-4]), constraint, ["Hi"], "none")
    assert (cut_off.valid, cut_off.output) == (False, written[:-4])


@pytest.mark.parametrize("whitespace", [0, 1])
def test_a_masked_call_is_valid_and_keeps_to_the_whitespace(whitespace):
    constraint = grammarc.from_tools([{"name": "f"}])
    [result] = rt.enforce(chat_model(TAGGED)[0], constraint, ["Hi"], "mask", max_length=40, whitespace=whitespace)
    assert result.value == {"name": "f", "arguments": {}}
    assert not any(result.output[at : at + whitespace + 1].isspace() for at in range(len(result.output) - whitespace))
