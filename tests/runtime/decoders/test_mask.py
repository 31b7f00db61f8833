"""The mask and beam search against enumeration."""

import itertools
import re

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.decoders.choosing import allowed_tokens
from grammarc_runtime.methods.spacing import respaced
from tests.runtime.small_models import chars, gru, log_probability, tiny_transformer

PATTERNS = ["(ab)+c?", "a*b{2}c*", "(a|bc){2,3}", "c[ab]*c", "abcab|cc", "(abc)*"]


def sequences(tokens, longest):
    return [row for length in range(longest + 1) for row in itertools.product(tokens, repeat=length)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_wide_masked_beam_finds_the_likeliest_valid_output(pattern):
    model, inputs = gru("abc", seed=1), ["a", "cab", "bb"]
    valid = [text for row in sequences("abc", 5) if re.fullmatch(pattern, text := "".join(row))]
    results = rt.enforce(model, chars(f"S -> /{pattern}/"), inputs, "mask", beams=64, max_length=5)
    for source, result in zip(inputs, results, strict=True):
        if result.initial_g:
            assert result.output == max(valid, key=lambda text: log_probability(model, source, text))
        assert result.output in valid


def test_a_leading_space_is_not_part_of_the_output():
    for kind in ("t5", "gpt2"):
        net, tokenizer = tiny_transformer(kind)
        vocabulary = rt.from_transformers(net, tokenizer).vocabulary("chars")
        token = tokenizer.convert_tokens_to_ids("▁yes" if kind == "t5" else "Ġyes")
        mask = vocabulary.matcher(chars('S -> "yes" | "no"').bind(), 1)
        assert vocabulary.decode([token]) == "yes"
        assert token in allowed_tokens(mask, len(tokenizer)) and mask.advance(token) and mask.valid


def test_a_character_of_several_tokens():
    net, tokenizer = tiny_transformer("gpt2")
    model, constraint = rt.from_transformers(net, tokenizer), chars('S -> "🦊" | "雪"')
    mask = model.vocabulary("chars").matcher(constraint.bind(), 4)
    for character, is_valid in (("🦊", True), ("雪", True), ("🦉", False)):
        fork, tokens = mask.fork(), tokenizer.encode(character)
        assert len(tokens) > 1 and (all(map(fork.advance, tokens)) and fork.valid) == is_valid
    assert constraint.bind().distance("🦉") == 1
    for result in rt.enforce(model, constraint, ["a", "b c"], "mask", max_length=4):
        assert result.output in ("🦊", "雪")


def test_words_written_in_subwords():
    constraint = grammarc.compile('S -> "unconstrained" ("inference" | "grammarc"){2}')
    for kind in ("t5", "gpt2"):
        [result] = rt.enforce(rt.from_transformers(*tiny_transformer(kind)), constraint, ["a"], "mask", max_length=11)
        assert re.fullmatch("unconstrained( inference| grammarc){2}", " ".join(result.output.split()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = b,b", "a=b, b"),
        ("a=b, b", "a=b, b"),
        (" a=b,\nb ", "a=b, b"),
        ("a=bb", None),
        ("a=c", None),
        ("a = c", "a=c"),
    ],
)
def test_respacing(text, expected):
    assert respaced(chars('S -> "a=b" (", b" | " b")*').bind(), text) == expected


def test_a_large_vocabulary_of_words_that_lacks_the_plainest():
    words = [f"word{number}" for number in range(3_000)]
    vocabulary = rt.Vocabulary(["", *words], "words", bos=0, eos=0)
    mask = vocabulary.matcher(grammarc.compile('S -> .{30} | "absent"').bind(), 30)
    assert all(mask.advance(token) for token in range(1, 31)) and mask.valid


def test_an_ending_goes_round_a_character_that_the_tokenizer_lacks():
    vocabulary = rt.from_transformers(*tiny_transformer("t5")).vocabulary("chars")
    mask = vocabulary.matcher(chars('S -> [a-z]+ ("{" | ("-" [0-9]){20})').bind(), 50)
    assert mask.distance == 41
