"""Under a user's own spec, a label is read from a sentence, and a mask supplies no value."""

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import Says, one_key, served, stubborn
from tests.runtime.servers.scripted import in_turn

pytest.importorskip("openai", reason="needs the server extra")

LINE = grammarc.compile("""%output chars
param drugs = ["aspirin", "insulin"]
Line -> one_of(drugs) " at " [0-9]+ " " ("mg" | "ml")
%data [0-9]""")
PROMPT = "{input}\nName one of {drugs}, as in: insulin at 30 mg"
LABELS = {
    "words": grammarc.compile('Label -> "happy" | "sad" | "very sad"'),
    "chars": grammarc.from_regex("happy|sad|very sad"),
    "json": grammarc.from_json_schema({"enum": ["happy", "sad", "very sad"]}),
}
RATING = grammarc.from_json_schema({"type": "integer"})
QUESTION = "Review: {input}\nSay whether or not this is so: is the writer happy, sad or very sad?"


@pytest.mark.parametrize(
    ("note", "own", "forced", "stands"),
    [
        ("Give Aspirin, 75mg daily.", "aspirin", "aspirin at 75 mg", True),
        ("Give two hundred mg.", "That is 200, surely aspirin, and no more than that.", "aspirin at 200 mg", True),
        ("Give aspirin 75 mg daily.", "aspirin", "aspirin at 30 mg", False),
        ("Start warfarin 5 mg.", "warfarin", "insulin at 5 mg", False),
        ("Start warfarin 5 mg.", "warfarin at 5 mg", "insulin at 5 mg", False),
        ("Insulin 10 units.", "insulin", "insulin at 10 mg", False),
        ("Insulin 10 mg.", "Insulin 10 mg was given, as in: insulin at 30 mg of it", "insulin at 30 mg", False),
        ("Aspirin 5 mg, insulin 9 ml.", "So 5 is what was given of the first drug.", "aspirin at 9 mg", False),
        ("Stop aspirin. Start warfarin 5 mg.", "warfarin at 5 mg", "aspirin at 5 mg", False),
        ("Aspirin for 3 days.", "The note does not give a dose of aspirin in mg.", "aspirin at 3 mg", False),
    ],
)
def test_a_mask_supplies_no_value(note, own, forced, stands):
    record = {"input": note, "drugs": ["aspirin", "insulin"]}
    result, _ = served(stubborn(own, forced), LINE, record, prompt=PROMPT)
    assert result.valid == stands and (result.output == forced) == stands


@pytest.mark.parametrize(
    ("note", "stands"), [("He took 30.", True), ("He slept.", False), ({"id": 30, "input": "Room 300."}, False)]
)
def test_an_example_in_the_prompt_supports_no_value_of_a_schema(note, stands):
    script, schema = stubborn("Let me see.", '{"dose": 30}'), one_key(dose={"type": "integer"})
    assert served(script, schema, note, prompt="{input} Give the dose, such as 30.")[0].valid == stands


def test_a_mask_does_not_drop_a_sign():
    spec = grammarc.compile('%output chars\nLine -> "temp=" "-"? [0-9]+\n%data [0-9]')
    results = [served(stubborn("temp: -5", it), spec, "It was -5 outside.")[0] for it in ("temp=5", "temp=-5")]
    assert [result.valid for result in results] == [False, True]


@pytest.mark.parametrize(
    ("example", "schema"), [('```json\n{"names": []}\n```', one_key(names={"type": "array"})), ("Rating: 5", RATING)]
)
def test_an_answer_may_equal_the_prompts_example(example, schema):
    assert rt.enforce(Says(example), schema, ["It rained."], prompt=f"For instance:\n{example}\n{{input}}")[0].valid


def label_from(kind, reply, masked):
    """From a model that gives up when it is told of a fault."""

    def script(body):
        is_told = any(it["role"] == "assistant" for it in body["messages"])
        spelt = f'"{masked}"' if kind == "json" else masked
        return "NO_ANSWER" if is_told else spelt if "grammar" in body else reply

    result, _ = served(script, LABELS[kind], "Is it not sad?", prompt=QUESTION)
    return result.output.strip('"') if result.valid else None


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(
    ("reply", "masked", "label"),
    [
        ("The writer is sad.", "sad", "sad"),
        ("The writer seems sad.", "sad", "sad"),
        ("The writer is **very sad**. Nothing is happy here.", "very sad", "very sad"),
        ("Sad, as nothing is happy here.", "happy", "sad"),
        ("The writer is sad.", "happy", None),
        ("The writer is not sad.", "sad", None),
        ("The writer is sad. Wait, the writer is happy.", "sad", None),
        ("Sad: 0.1\nHappy: 0.9", "sad", None),
        ("I cannot tell if the writer is sad.", "sad", None),
        ("Not sad.", "sad", None),
    ],
)
def test_a_label_is_taken_from_a_sentence_only_if_nothing_may_negate_it(kind, reply, masked, label):
    assert label_from(kind, reply, masked) == label


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [("happy|sad", "not happy"), ("happy|sad", "unhappy"), ("harmful|harm", "harmless"), ("typical|odd", "atypical")],
)
def test_the_fewest_edits_cut_no_negation_from_a_label(pattern, reply):
    assert not rt.enforce(Says(reply), grammarc.from_regex(pattern), ["Well?"])[0].valid


def test_a_chat_model_is_asked_again_for_a_label_that_words_lead_up_to():
    result, _ = served(in_turn("不是正面", "负面"), grammarc.from_regex("正面|负面"), "怎么样?")
    assert (result.output, result.method) == ("负面", "retry")


@pytest.mark.parametrize(
    ("spec", "input", "reply", "output"),
    [
        (LABELS["chars"], "Well?", "hapy", "happy"),
        (grammarc.from_regex("[ab]{3}"), "Well?", "aaaa", "aaa"),
        (grammarc.load("azbz"), "az", "aaaa", "aaa"),
        (grammarc.load("bio"), "It rains", "O O O", "O O"),
    ],
)
def test_a_slip_or_a_pattern_still_gets_the_fewest_edits(spec, input, reply, output):
    assert rt.enforce(Says(reply), spec, [input])[0].output == output
