import pytest

from grammarc_runtime.options import fill_prompt

RECORD = {"input": "a {question}", "question": "why?", "names": ["mia", "bo"], "n": 0}


@pytest.mark.parametrize(
    ("prompt", "filled"),
    [
        (None, "a {question}"),
        ("{input} Q: {question}", "a {question} Q: why?"),
        ("{names}/{n}", "mia, bo/0"),
        ('Like {"a": {"b": 1}}: {question}', 'Like {"a": {"b": 1}}: why?'),
        ('Like {{"a": 1}} {{n}}: {question}', 'Like {"a": 1} {n}: why?'),
        ("{input.__class__} {0} {", "{input.__class__} {0} {"),
    ],
)
def test_prompts(prompt, filled):
    assert fill_prompt(prompt, RECORD) == ("a {question}", filled)
