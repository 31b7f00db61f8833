"""Quotes: where they may start and end, how they are cited and repaired, and the one that a sentence points to."""

import json
import random

import pytest

import grammarc
from grammarc.recovery import pointing

SPAN = grammarc.load("span")
QUOTES = grammarc.from_json_schema({"type": "array", "items": {"type": "string", "x-grammarc": "span(input)"}})


def test_a_repeated_quote_is_cited_at_its_next_place():
    language = QUOTES.bind("Ivo took aspirin. Ivo took aspirin again.")
    citations = language.citations(json.dumps(["Ivo", "aspirin"] * 3))
    assert [citation.start for citation in citations[:4]] == [0, 9, 18, 27] and len(citations) == 6


@pytest.mark.parametrize(
    ("passage", "whole", "part"),
    [
        ("It cost $1,500 in all.", "1,500", "500"),
        ("It has 3.5 million.", "3.5 million", "5 million"),
        ("It has 3.5 million.", "has 3.5", "has 3"),
        ("It fell to -40 there.", "-40", "40"),
    ],
)
def test_a_span_does_not_cut_a_number(passage, whole, part):
    assert (SPAN.bind(passage).accepts(whole), SPAN.bind(passage).accepts(part)) == (True, False)


def test_a_repair_restores_a_word_and_does_not_split_the_quote():
    language = QUOTES.bind("Ivo took two large aspirin tablets.")
    assert json.loads(language.repair('["Ivo took two aspirin tablets"]').output) == [
        "Ivo took two large aspirin tablets"
    ]


def test_a_quote_is_recovered_with_the_passages_line_break():
    passage = "Ivo took two\naspirin tablets."
    assert SPAN.bind(passage).recover("two aspirin").output == "two\naspirin"
    assert QUOTES.bind(passage).recover('["two aspirin"]').value == ["two\naspirin"]


PASSAGE = "Ada King, born in London in 1815, wrote her notes with Charles Babbage's engine in mind."


@pytest.mark.parametrize(
    ("question", "sentence", "span"),
    [
        ("Where was Ada born?", "Ada was born in London.", "in London"),
        ("When was Ada born?", "According to the text, she was born in 1815.", "in 1815"),
        ("Who wrote the notes?", "The notes were written by Ada King.", "Ada King"),
        ("Who wrote the notes?", "The notes were written by Ada Byron.", None),
        ("Who wrote notes?", "Ada King wrote notes, as did Charles Babbage.", "Ada King"),
        ("Where was she raised?", "Ada King was raised in London.", "in London"),
        ("When did she die?", "I don't know when Ada King died.", None),
        ("When did she die?", "Ada King died in 1852.", None),
        ("Which city did Ada visit?", "Ada did not visit London.", None),
        ("Which city does Ada like?", "Ada doesn't like London.", None),
        ("Where did Ada die?", "The text does not mention where Ada died.", None),
        ("Where did Ada die?", "I cannot tell that from what you have given me, which is only about London.", None),
    ],
)
def test_a_sentence_points_to_its_answer_or_to_nothing(question, sentence, span):
    assert next(pointing.pointed_to(sentence, PASSAGE, question), None) == span


@pytest.mark.parametrize("seed", range(60))
def test_the_best_run_is_the_heaviest_of_all_common_stretches(seed):
    rng = random.Random(seed)
    words = ["of", "the", "silver", "Bridge", "1945", "chains", "held"]
    text, passage, question = (" ".join(rng.choices(words, k=size)) for size in (7, 12, 2))
    pointer = pointing._Pointer(text, passage, question)
    ours, theirs = text.split(), passage.split()
    substance = [word.substance * is_new for word, is_new in zip(pointer._words, pointer._is_new, strict=True)]
    faded = [pointer._weight(index) * pointing._FADING ** sum(substance[:index]) for index in range(len(ours))]
    weights = [
        sum(faded[start:end])
        for start in range(len(ours))
        for end in range(start + 1, len(ours) + 1)
        if any(theirs[place : place + end - start] == ours[start:end] for place in range(len(theirs)))
        and sum(faded[start:end]) >= pointing._LEAST_WEIGHT * pointing._FADING ** sum(substance[:start])
    ]
    assert max((run.weight for run in pointer._runs()), default=0) == pytest.approx(max(weights, default=0))


def test_a_subject_that_is_named_again_is_still_no_answer():
    language = grammarc.load("span").bind("The Orion plant opened in 1987 and employs 1,250 people.")
    reply = "Based on the information provided, the number of people working at the Orion plant is 1,250."
    assert language.recover(reply, question="How many people work there?").output == "1,250"
