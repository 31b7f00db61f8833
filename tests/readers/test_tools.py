import itertools
import json
import pickle
from typing import Literal

import jsonschema
import pydantic
import pytest

import grammarc
from grammarc import InputError, SpecError

SIDES = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "number"}}, "required": ["a"]}
ADD = {"name": "add", "description": "Adds.", "parameters": SIDES}
PING = {"name": "ping", "description": "Takes nothing."}


def add(a: int, b: float = 0):
    """Adds."""


class McpTool(pydantic.BaseModel):
    name: str
    description: str | None = None
    input_schema: dict = pydantic.Field(alias="inputSchema")


def call(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize(
    "tool",
    [
        ADD,
        {"type": "function", "function": ADD | {"strict": True}},
        {"type": "function", **ADD},
        {"name": "add", "input_schema": SIDES},
        {"name": "add", "inputSchema": SIDES | {"$schema": "http://json-schema.org/draft-07/schema#"}},
        McpTool(name="add", inputSchema=SIDES),
        {
            "name": "add",
            "parameters": {
                "type": "dict",
                "properties": {
                    "a": {"type": "integer", "enum": None},
                    "b": {"type": "float", "optional": True},
                    "c": None,
                },
                "required": ["a"],
            },
        },
        add,
    ],
)
def test_every_dialect_gives_the_same_language(tool):
    constraint = grammarc.from_tools([tool, PING])
    language = constraint.bind()
    assert constraint.warnings == ()
    assert [it["function"]["name"] for it in constraint.tools] == ["add", "ping"]
    assert all(map(language.accepts, [call("add", a=1), call("add", b=0.5, a=2), call("ping")]))
    wrong = [call("add"), call("add", a=1.5), call("add", a=1, c=2), call("ping", a=1), call("sub", a=1)]
    assert not any(map(language.accepts, [*wrong, '{"name": "ping"}', f"[{call('ping')}]"]))


def test_many_is_an_array_of_one_or_more_calls_and_pickles():
    constraint = pickle.loads(pickle.dumps(grammarc.from_tools([add, PING], many=True)))
    assert constraint.many_calls and constraint.tools[0]["function"]["description"] == "Adds."
    texts = [f"[{call('ping')}, {call('add', a=1)}]", "[]", call("ping")]
    assert list(map(constraint.bind().accepts, texts)) == [True, False, False]


def test_names_and_values_are_not_taken_for_keywords():
    properties = {"type": {"enum": [{"type": "dict"}]}, "optional": {"type": "any"}}
    language = grammarc.from_tools([{"name": "f", "parameters": {"type": "dict", "properties": properties}}]).bind()
    assert language.accepts(call("f", type={"type": "dict"}, optional=[None]))
    assert not language.accepts(call("f", type={"type": "object"}))


def test_each_tool_keeps_its_own_definitions():
    def tool(name, kind):
        schema = {"properties": {"x": {"$ref": "#/$defs/X"}}, "$defs": {"X": {"type": kind}}}
        return {"name": name, "parameters": schema}

    language = grammarc.from_tools([tool("f", "integer"), tool("g", "boolean")]).bind()
    calls = [call("f", x=1), call("g", x=True), call("f", x=True), call("g", x=1)]
    assert list(map(language.accepts, calls)) == [True, True, False, False]
    assert language.recover(call("f", x="1")).value == {"name": "f", "arguments": {"x": 1}}


@pytest.mark.parametrize(
    ("parameters", "takes_others"),
    [
        ({"anyOf": [{"properties": {"a": {"type": "integer"}}}, {"required": ["b"]}]}, False),
        ({"$ref": "#/$defs/A", "$defs": {"A": SIDES}}, False),
        ({"required": ["a"]}, False),
        (SIDES | {"additionalProperties": {"type": "integer"}}, True),
    ],
)
def test_an_argument_is_listed_wherever_the_schema_names_it(parameters, takes_others):
    language = grammarc.from_tools([{"name": "f", "parameters": parameters}]).bind()
    assert language.accepts(call("f", a=1))
    assert language.accepts(call("f", a=1, other=2)) == takes_others


def test_a_function_may_take_models_choices_and_quotes():
    class Place(pydantic.BaseModel):
        city: grammarc.Quote

    def weather(place: Place, unit: Literal["C", "F"] = "C"): ...

    language = grammarc.from_tools([weather]).bind_example({"messages": [{"role": "user", "content": "Is Oslo cold?"}]})
    assert language.accepts(call("weather", place={"city": "Oslo"}, unit="F"))
    assert not language.accepts(call("weather", place={"city": "Rome"}))


def test_calls_are_recovered_explained_and_masked():
    language = grammarc.from_tools([ADD, PING]).bind()
    found = language.recover("<tool_call>\n{name: 'add', arguments: {a: '2',}}\n</tool_call>")
    assert found.value == {"name": "add", "arguments": {"a": 2}}
    [problem] = language.explain(call("add", a="two"))
    assert problem.path == "/arguments/a"
    problem = language.explain(call("sub", a=1))[0]
    assert problem.path == "/name" and "add" in problem.message and "ping" in problem.message
    matcher = language.matcher([b'{"name": "', b"add", b"sub"])
    assert [matcher.advance(token) for token in (0, 2, 1)] == [True, False, True]


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([], "one or more"),
        (ADD, "must be a list"),
        ("[{", "not JSON"),
        ([ADD, "ping"], r"tools\[1\]: a tool is a definition or a function"),
        ([{"parameters": SIDES}], "needs a text as its 'name'"),
        ([ADD, add], "2 tools are named 'add'"),
        ([{"name": "f", "params": SIDES}], "'f' has 'params'"),
        ([{"name": "f", "parameters": {"type": "array"}}], "must be named"),
        ([{"name": "f", "parameters": {"a": {"type": "string"}}}], "is not a JSON Schema"),
        ([{"type": "web_search"}], "does not say what its arguments are"),
    ],
)
def test_a_faulty_tool_is_named(tools, message):
    with pytest.raises(InputError, match=message):
        grammarc.from_tools(tools)


def test_a_faulty_schema_is_pointed_at():
    with pytest.raises(SpecError, match="anyOf/1/properties/arguments/properties/a: 'type' must be"):
        grammarc.from_tools([PING, {"name": "f", "parameters": {"properties": {"a": {"type": "text"}}}}])


def bfcl_values(listed):
    """Each value that an answer allows. An object lists the values of each key, where "" leaves the key out."""
    if isinstance(listed, list):
        return [list(items) for items in itertools.product(*map(bfcl_values, listed))]
    if not isinstance(listed, dict):
        return [listed]
    choices = [
        [value for option in (options if isinstance(options, list) else [options]) for value in bfcl_values(option)]
        for options in listed.values()
    ]
    rows = itertools.islice(itertools.product(*choices), 200)
    return [{key: value for key, value in zip(listed, row, strict=True) if value != ""} for row in rows]


def bfcl_verdicts(record):
    """For each right answer: whether we take it, and whether `jsonschema` does."""
    [(name, listed)] = record["answers"][0].items()
    text = json.dumps(next(tool["parameters"] for tool in record["tools"] if tool["name"] == name))
    for old, new in {"dict": '"object"', "float": '"number"', "tuple": '"array"'}.items():
        text = text.replace(f'"type": "{old}"', f'"type": {new}')
    text = text.replace('"type": "any"', '"$comment": ""')
    validator = jsonschema.Draft202012Validator(json.loads(text) | {"additionalProperties": False})
    language = grammarc.from_tools(record["tools"]).bind_example(record)
    return [
        (language.accepts(json.dumps({"name": name, "arguments": arguments})), validator.is_valid(arguments))
        for arguments in bfcl_values(listed)
    ]


@pytest.mark.parametrize("name", ["simple_python", "multiple"])
def test_bfcl_answers_are_judged_as_jsonschema_judges_them(shared, name):
    for line in shared(f"data/bfcl/{name}.jsonl").read_text(encoding="utf-8").splitlines()[::8]:
        ours, theirs = zip(*bfcl_verdicts(json.loads(line)), strict=True)
        assert ours == theirs, line
