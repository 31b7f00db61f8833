"""Under a user's own spec, a label is read from a sentence, and a mask supplies no value."""

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import Says, one_key, served, stubborn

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
QUESTION = "Do not explain. Review: {input}\nIs the writer happy, sad or not?"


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
    ],
)
def test_a_mask_supplies_no_value(note, own, forced, stands):
    record = {"input": note, "drugs": ["aspirin", "insulin"]}
    result, _ = served(stubborn(own, forced), LINE, record, prompt=PROMPT)
    assert result.valid == stands and (result.output == forced) == stands


@pytest.mark.parametrize(("note", "stands"), [("He took 30.", True), ("He slept.", False)])
def test_an_example_in_the_prompt_supports_no_value_of_a_schema(note, stands):
    script, schema = stubborn("Let me see.", '{"dose": 30}'), one_key(dose={"type": "integer"})
    assert served(script, schema, note, prompt="{input} Give the dose, such as 30.")[0].valid == stands


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("The writer is sad.", "sad"),
        ("The writer is **very sad**. Nothing is happy here.", "very sad"),
        ("The writer is not sad.", None),
        ("The writer is happy, sad.", None),
        ("I cannot tell if the writer is sad.", None),
        ("not happy", None),
        ("unhappy", None),
    ],
)
def test_a_label_may_end_a_sentence_that_takes_up_the_question(kind, reply, label):
    [result] = rt.enforce(Says(reply), LABELS[kind], ["Not good."], prompt=QUESTION)
    assert (result.output.strip('"') if result.valid else None) == label


@pytest.mark.parametrize(("masked", "is_taken"), [("sad", True), ("happy", False)])
def test_a_word_of_its_own_needs_the_same_label_under_a_mask(masked, is_taken):
    def script(body):
        return "NO_ANSWER" if len(body["messages"]) > 2 else masked if "grammar" in body else "The writer seems sad."

    result, _ = served(script, LABELS["chars"], "Not good.", prompt=QUESTION)
    assert (result.status, result.output == masked) == ("ok" if is_taken else "no_answer", is_taken)
