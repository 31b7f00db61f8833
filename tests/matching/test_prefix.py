import pytest

import grammarc

WORDS = grammarc.compile('S -> ("cat" | "cart") /x[0-9]+/ "."')


@pytest.mark.parametrize(
    ("text", "completion"),
    [
        ("", "cat x0 ."),
        (" car", "t x0 ."),
        ("cat", " x0 ."),
        ("cat \n", "x0 ."),
        ("cat x", "0 ."),
        ("cat x77", " ."),
        ("cat x7 . ", ""),
    ],
)
def test_a_half_written_word_can_be_finished(text, completion):
    prefix = WORDS.bind().prefix().extend(text)
    assert prefix.completion() == completion
    assert prefix.valid == (not completion)


@pytest.mark.parametrize("text", ["ca ", "cow", "cat x ", "cat xy", "cat x7 .."])
def test_a_word_that_leads_nowhere_is_refused(text):
    assert WORDS.bind().prefix().extend(text) is None


def test_texts_with_one_future_share_a_prefix():
    start = grammarc.load("json").bind().prefix()
    assert start.extend('{"a": [1, "x') is start.extend('{"b": true, "c": ["yz')
    assert start.extend('{"a": [1, "x') is not start.extend('[[1, "x')
    assert WORDS.bind().prefix().extend("cat x1").completion() == " ."


def test_a_prefix_sees_a_dead_end_that_only_the_intersection_has():
    start = grammarc.compile('%output chars\nS -> ("(" S ")")*\nrequire S\nrequire len(output) <= 4').bind().prefix()
    assert start.extend("((").completion() == "))"
    assert start.extend("(((") is None


def test_only_the_symbols_at_hand_are_written():
    language = grammarc.compile('%output chars\nS -> "{" [a-z] "}" | "(" [a-z]{2} ")"').bind()
    start = language.prefix("()q")
    assert start.completion() == "(qq)"
    assert start.extend("{") is start.extend("(a") is None
    with pytest.raises(grammarc.EmptyLanguageError, match=r"'\{', '\}'"):
        language.prefix("abc")


@pytest.mark.parametrize("unit", ["chars", "words"])
def test_a_range_of_code_points_can_be_probed(unit):
    start = grammarc.compile(f'%output {unit}\nS -> "🦊" | [一-龥]').bind().prefix()
    assert start.first_in(0x1F980, 0x1F9BF) == "🦊"
    assert start.first_in(0x9000, 0x9FFF) == "\u9000"
    assert start.first_in(0x100, 0x7FF) is None


@pytest.mark.parametrize("text", [3, None, b"cat", ["cat"]])
def test_only_a_text_extends_a_prefix(text):
    with pytest.raises(grammarc.InputError, match="extended by a text"):
        WORDS.bind().prefix().extend(text)
