"""Each way in which a valid result might not hold what the model meant, and the status that it gets instead."""

import json

import pydantic
import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import (
    DOSE,
    DOSE_SCHEMA,
    NOTE,
    REFUSAL,
    SPAN,
    Says,
    compliant,
    declining,
    dose,
    one_key,
    served,
    stubborn,
)
from tests.runtime.servers.scripted import Raw, completion, cut_off, in_turn
from tests.runtime.test_chat import TAGGED, XML, writing

pytest.importorskip("openai", reason="needs the server extra")

PASSAGE = "The chains that held the bridge were made of silver, and Ivo Andrić described them in 1945."
ASKED = {"input": PASSAGE, "question": "What were the chains made of?"}
QUESTION = "{input}\n\nQuestion: {question}"
DAY = one_key(day={"type": "string", "format": "date"})


def weather(city: str):
    """The forecast for a city."""


def call(city):
    return json.dumps({"name": "weather", "arguments": {"city": city}})


def every_way(constraint, record, own, forced, **options):
    """The results of a back end of text, and of servers that keep to their answer or give way."""
    scripts = stubborn(own, forced), compliant(own, forced)
    text_result = rt.enforce(Says(own), constraint, [record], **options)
    return text_result + [served(script, constraint, record, **options)[0] for script in scripts]


def assert_not_valid(result, status):
    assert (result.status, result.valid, result.value, result.confidence) == (status, False, None, None)
    assert result.refusal


@pytest.mark.parametrize(
    "own", ["unanswerable", "The passage does not say what the chains cost.", "Der Text gibt darauf keine Antwort."]
)
def test_a_reply_that_declines_is_no_span(own):
    record = ASKED | {"question": "What did the chains cost?"}
    for result in every_way(SPAN, record, own, "silver", prompt=QUESTION):
        assert_not_valid(result, "no_answer")
        assert result.output == own


@pytest.mark.parametrize("own", ["The chains were made of silver.", "**Silver**", 'They were made of "silver".'])
def test_a_sentence_gives_the_span_that_it_points_to(own):
    for result in every_way(SPAN, ASKED, own, "The", prompt=QUESTION):
        assert (result.status, result.output, result.method) == ("ok", "silver", "recover")
        assert [(it.start, it.end) for it in result.citations] == [(45, 51)]


@pytest.mark.parametrize(("constraint", "forced"), [(DOSE, dose()), (grammarc.from_regex("yes|no"), "yes")])
def test_a_refusal_is_no_answer(constraint, forced):
    in_its_own_field = stubborn(completion(None, refusal=REFUSAL), forced)
    for script in (declining(REFUSAL, forced), in_its_own_field):
        result, _ = served(script, constraint, NOTE)
        assert_not_valid(result, "no_answer")
        assert result.output == REFUSAL
    assert not rt.enforce(Says(REFUSAL), constraint, [NOTE])[0].valid


def test_a_weak_model_that_writes_prose_is_helped():
    answer = dose(dose_mg=250)
    result, _ = served(stubborn("It is 250 mg of metformin, by mouth.", answer), DOSE, "Give 250 mg of metformin.")
    assert (result.status, result.output, result.method) == ("ok", answer, "mask")


def test_prose_from_a_model_that_knows_tools_is_no_call():
    tools = grammarc.from_tools([weather])
    [result] = rt.enforce(writing(TAGGED, "None of my tools can book a table."), tools, ["Book a table."])
    assert_not_valid(result, "no_answer")


@pytest.mark.parametrize("constraint", [DOSE, grammarc.from_regex("[a-z ]+")])
@pytest.mark.parametrize("fragment", ["", "it is", dose()])
def test_a_servers_own_signals_are_heeded(constraint, fragment):
    filtered, bodies = served(in_turn(completion(fragment, "content_filter"), dose()), constraint, NOTE)
    assert_not_valid(filtered, "no_answer")
    assert len(bodies) == 1
    for ending in ("abort", "error"):
        error, _ = served(in_turn(completion(fragment, ending)), constraint, NOTE)
        assert isinstance(error, rt.ServerError) and ending in str(error)


@pytest.mark.parametrize(
    ("record", "own", "forced"),
    [
        (NOTE, dose(dose_mg=1500), dose(dose_mg=150)),
        (NOTE, dose(dose_mg=1500), dose(dose_mg=-1500)),
        (NOTE, dose(dose_mg=1500), dose(dose_mg=1000)),
        ("Give 0.5 mg of metformin.", dose(dose_mg="0.5 mg"), dose(dose_mg=0)),
        ("Give 2 g of metformin.", dose(dose_mg="2 g"), dose(dose_mg=2)),
        ("Give 500 mg of metformin.", dose(route=None), dose(route="iv")),
        ("Give 500 mg of metformin rectally.", dose(route="rectal"), dose(route="oral")),
    ],
)
def test_what_the_model_states_is_not_changed(record, own, forced):
    for result in every_way(DOSE, record, own, forced):
        assert_not_valid(result, "conflict")
        assert result.output == own


@pytest.mark.parametrize(
    ("constraint", "old", "new", "status"),
    [
        (DAY, "3 March 2024", "2024-03-03", "ok"),
        (DAY, "3 March 2024", "3030-03-03", "conflict"),
        (DAY, "March 2024", "2024-03-01", "conflict"),
        (one_key(day={"enum": ["research", "sales"]}), "Research Team", "research", "ok"),
        (one_key(day={"enum": ["research", "sales"]}), "Research Team", "sales", "conflict"),
        (one_key(day={"enum": ["AB+", "O+"]}), "AB-", "AB+", "conflict"),
        (one_key(day={"enum": ["C", "Java"]}), "C++", "C", "conflict"),
        (one_key(day={"pattern": "^[$][0-9]+$"}), "€20", "$20", "conflict"),
        (one_key(day={"type": "integer"}), "$1,500", 1500, "ok"),
        (one_key(day={"type": "number"}), "2.5 million", 2.5, "conflict"),
    ],
)
def test_a_value_may_only_be_respelled(constraint, old, new, status):
    own, forced = (json.dumps({"day": value}) for value in (old, new))
    result, _ = served(stubborn(own, forced), constraint, f"It says {old}.")
    assert (result.status, result.output) == (status, forced if status == "ok" else own)


def test_a_slip_that_the_model_corrects_from_the_request_stands():
    result, _ = served(in_turn(dose(dose_mg=5000), dose(), "Yes", "No"), DOSE, "Give 500 mg of metformin, oral.")
    assert (result.status, result.output, result.method) == ("ok", dose(), "retry")


INVOICE = json.dumps({"lines": [{"item": f"part {number}", "cents": 100 * number} for number in range(40)]})


def with_length(text):
    """A script whose tokens are characters."""
    return lambda body: text if len(text) <= body["max_tokens"] else cut_off(text[: body["max_tokens"]])


def test_an_answer_gets_the_room_that_it_needs():
    lines = one_key(lines={"type": "array"})
    assert served(with_length(INVOICE), lines, "The invoice.")[0].output == INVOICE
    bounded, _ = served(with_length(INVOICE), lines, "The invoice.", max_length=256)
    assert_not_valid(bounded, "cut_off")
    assert "max_length is 256" in bounded.refusal


def test_an_answer_that_loops_is_given_up():
    result, bodies = served(with_length('{"lines": [' + "1, " * 100_000), one_key(lines={"type": "array"}), "Go.")
    assert result.status == "cut_off" and bodies[-1]["max_tokens"] <= 4096


def test_thinking_is_never_the_answer():
    thinking = f"<think>Perhaps {dose(dose_mg=1)}. " + " ".join(f"Step {number}." for number in range(60))
    script = with_length(f"{thinking}</think>{dose()}")
    assert served(script, DOSE, NOTE)[0].output == dose()
    assert_not_valid(served(script, DOSE, NOTE, max_length=200)[0], "cut_off")
    assert_not_valid(rt.enforce(Says(thinking), DOSE, [NOTE])[0], "cut_off")
    used_up = completion(None, "length", reasoning_content=thinking)
    assert_not_valid(served(in_turn(used_up), DOSE, NOTE, max_length=200)[0], "cut_off")


class Drug(pydantic.BaseModel):
    name: str

    @pydantic.field_validator("name")
    @classmethod
    def is_lower_case(cls, name):
        if not name.islower():
            raise ValueError("write it in lower case")
        return name


def test_a_validators_message_is_told_to_the_model():
    drug, shouted = grammarc.from_json_schema(Drug), '{"name": "METFORMIN"}'
    mended, bodies = served(in_turn(shouted, shouted.lower()), drug, NOTE)
    assert (mended.status, mended.value) == ("ok", Drug(name="metformin"))
    assert "write it in lower case" in bodies[1]["messages"][-1]["content"]
    refused, _ = served(in_turn(shouted), drug, NOTE)
    assert_not_valid(refused, "invalid")
    assert "write it in lower case" in refused.refusal


TWO_CALLS = (
    f"I will look up both.\n<tool_call>\n{call('Oslo')}\n</tool_call>\n<tool_call>\n{call('Rome')}\n</tool_call>"
)


def test_two_calls_are_both_kept_or_else_a_conflict():
    for result in every_way(grammarc.from_tools([weather]), "Oslo and Rome?", TWO_CALLS, call("Rome")):
        assert_not_valid(result, "conflict")
    many = grammarc.from_tools([weather], many=True)
    local = rt.enforce(writing(TAGGED, TWO_CALLS), many, ["Oslo and Rome?"])
    for result in local + every_way(many, "Oslo and Rome?", TWO_CALLS, "[]"):
        assert [it["arguments"] for it in result.value] == [{"city": "Oslo"}, {"city": "Rome"}]


@pytest.mark.parametrize("version", [{"$ref": "#/$defs/text"}, {"oneOf": [{"type": "string"}, {"type": "null"}]}])
def test_a_tagged_string_keeps_its_digits(version):
    parameters = {"type": "object", "properties": {"v": version}, "$defs": {"text": {"type": "string"}}}
    tools = grammarc.from_tools([{"name": "pin", "parameters": parameters}])
    [result] = rt.enforce(writing(XML, "<function=pin><parameter=v>3.10</parameter></function>"), tools, ["Pin it."])
    assert result.value["arguments"] == {"v": "3.10"}


@pytest.mark.parametrize(("context", "is_whole"), [(4096, True), (300, False)])
def test_a_prompt_that_ollama_has_cut_is_an_error(context, is_whole):
    def script(body):
        tokens = min(context, sum(len(message["content"].split()) for message in body["messages"]))
        return Raw(200, completion(dose()).body | {"usage": {"prompt_tokens": tokens}})

    outcome, _ = served(script, DOSE, "word " * 1000, "ollama")
    assert outcome.valid if is_whole else "dropped its start" in str(outcome)


def test_an_own_g_holds_beside_the_spec():
    for method in ("auto", "none"):
        assert not rt.enforce(Says(dose(dose_mg=1500)), DOSE, [NOTE], method, g=lambda input, output: 0)[0].valid
    assert not rt.enforce(Says(dose()), DOSE, [NOTE], g=lambda input, output: 1)[0].valid
    with pytest.raises(grammarc.InputError, match="False would be 0"):
        rt.enforce(Says(dose()), DOSE, [NOTE], g=lambda input, output: False)


@pytest.mark.parametrize("kind", ["tool_use", "tool_result", "image_url"])
def test_no_part_of_a_message_vanishes(kind):
    content = [{"type": "text", "text": "See this."}, {"type": kind, "id": "1"}]
    with pytest.raises(grammarc.InputError, match=kind):
        rt.enforce(Says(dose()), DOSE, [{"messages": [{"role": "user", "content": content}]}])


def test_a_prompt_must_have_a_field():
    with pytest.raises(grammarc.InputError, match="no input would reach the model"):
        rt.enforce(Says(dose()), DOSE, [NOTE], prompt="Extract the drug.")


def test_a_chat_model_is_told_the_phrases_that_it_left_out():
    def script(body):
        return "A dog catches a frisbee." if "frisbee" in json.dumps(body["messages"]) else "A dog runs."

    result, _ = served(script, grammarc.load("terms"), {"input": "Write about a dog.", "terms": ["dog", "frisbee"]})
    assert (result.output, result.method) == ("A dog catches a frisbee.", "retry")


def test_a_chat_model_is_shown_the_schema_once():
    _, [body] = served(in_turn(dose()), DOSE, NOTE)
    assert all(part in body["messages"][0]["content"] for part in ("The generic name.", "dose_mg", '"oral" or "iv"'))
    _, [body] = served(in_turn(dose()), DOSE, NOTE, system=json.dumps(DOSE_SCHEMA))
    assert json.dumps(body).count("The generic name.") == 1


def test_asking_for_a_method_that_forces_gives_a_valid_output():
    assert rt.enforce(Says(REFUSAL), DOSE, [NOTE], "repair")[0].status == "ok"
    assert served(stubborn(dose(dose_mg=1500), dose()), DOSE, NOTE, method="mask")[0].status == "ok"


def test_a_figure_in_prose_binds_the_answer_and_does_not_hinder_it():
    prose = "With dose_mg = {0}, or again dose_mg = {0}, it is metformin."
    assert served(stubborn(prose.format(500), dose()), DOSE, "Metformin, 500 mg.")[0].output == dose()
    assert not served(stubborn(prose.format(1500), dose(dose_mg=150)), DOSE, NOTE)[0].valid


def test_a_masked_answer_that_has_nothing_of_the_request_must_be_confirmed():
    def script(body):
        return "Hello!" if "grammar" not in body else "yes" if "yes or no" in json.dumps(body) else dose()

    assert_not_valid(served(script, DOSE, "Good morning.")[0], "no_answer")


def test_a_value_from_the_request_does_not_give_way_even_if_the_model_agrees():
    script = in_turn('{"rating": "BBB-"}', '{"rating": "AAA"}', "Yes", "No")
    assert_not_valid(served(script, one_key(rating={"enum": ["AAA", "BBB+"]}), "It is rated BBB-.")[0], "conflict")


@pytest.mark.parametrize(
    ("schema", "own", "forced", "is_valid"),
    [
        ({"type": "array", "items": {"type": "string"}}, "penicillin", "[]", False),
        ({"type": "array", "items": {"type": "string"}}, "penicillin", '["penicillin"]', True),
        ({"type": "number"}, "2.5 million", "2.5", False),
    ],
)
def test_a_bare_value_is_a_statement(schema, own, forced, is_valid):
    result, _ = served(stubborn(own, forced), grammarc.from_json_schema(schema), "It takes 2.5 million penicillin.")
    assert result.valid == is_valid


@pytest.mark.parametrize(
    ("own", "forced", "status"),
    [
        ("SELECT AVG(salary) FROM users;", "SELECT AVG('salary') FROM users;", "conflict"),
        ("SELECT name, salary FROM users;", "SELECT name FROM users;", "conflict"),
        ("SELECT name, wage FROM users;", "SELECT name, age FROM users;", "conflict"),
        ("SELECT name FROM users WHERE age > 1500 AND", "SELECT name FROM users WHERE age > 150", "conflict"),
        (REFUSAL, "NO_ANSWER", "no_answer"),
    ],
)
def test_a_query_keeps_its_data(own, forced, status):
    record = {"input": "What is the salary of users?", "table_columns": {"users": ["name", "age"]}}
    assert_not_valid(served(stubborn(own, forced), grammarc.load("sql"), record)[0], status)


def test_a_name_that_is_nearly_right_is_mended():
    record = {"input": "When were the users born?", "table_columns": {"users": ["name", "birth_date"]}}
    script = stubborn("SELECT date FROM users;", "SELECT birth_date FROM users;")
    assert served(script, grammarc.load("sql"), record)[0].output == "SELECT birth_date FROM users;"


@pytest.mark.parametrize(
    ("own", "forced", "answer"),
    [
        ("silver", "The", "silver"),
        ("The chains were made of silver.", "gold", "silver"),
        ("They were made of silver, and Ivo Andrić described them.", "silver", "silver"),
        ("unanswerable", "silver", None),
        ("The passage does not say what they were made of.", "silver", None),
    ],
)
def test_prose_under_a_schema_of_one_quote(own, forced, answer):
    quote = one_key(answer={"type": "string", "x-grammarc": "span(input)"})
    result, _ = served(stubborn(own, json.dumps({"answer": forced})), quote, ASKED, prompt=QUESTION)
    assert (result.status, result.value) == (("ok", {"answer": answer}) if answer else ("no_answer", None))


@pytest.mark.parametrize("own", ["The passage does not say that the chains were silver.", 'It does not say "silver".'])
def test_a_reply_that_takes_up_the_instructions_has_declined(own):
    prompt = QUESTION + "\nIf the passage does not say, tell me."
    result, bodies = served(compliant(own, "silver"), SPAN, ASKED, prompt=prompt)
    assert (result.status, result.output, len(bodies)) == ("no_answer", own, 1)


def test_a_number_that_no_float_holds_is_not_valid():
    assert_not_valid(rt.enforce(Says("[1e999]"), grammarc.load("json"), ["Go."])[0], "invalid")


def test_a_thinking_tag_in_a_string_is_text_and_other_tags_can_be_named():
    assert rt.enforce(Says(dose(drug="<think>")), DOSE, [NOTE])[0].valid
    named = DOSE.with_thinking("[THINK]", "[/THINK]")
    assert_not_valid(rt.enforce(Says(f"[THINK]\n{dose()}"), named, [NOTE])[0], "cut_off")
