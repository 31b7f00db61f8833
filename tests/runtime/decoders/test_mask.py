"""The mask and beam search against enumeration."""

import itertools
import random
import re

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.decoders.mask import Mask
from grammarc_runtime.decoders.spacing import respaced
from tests.runtime.small_models import chars, gru, log_probability, tiny_transformer

PATTERNS = ["(ab)+c?", "a*b{2}c*", "(a|bc){2,3}", "c[ab]*c", "abcab|cc", "(abc)*"]


def sequences(tokens, longest):
    return [row for length in range(longest + 1) for row in itertools.product(tokens, repeat=length)]


def reachable(mask, vocabulary):
    """Every token sequence that the mask lets through; it must have no dead end."""
    found, stack = set(), [((), mask.start)]
    while stack:
        tokens, state = stack.pop()
        allowed = mask.allowed(state)
        assert allowed
        stepped = {token: mask.step(state, token) for token in range(1, len(vocabulary.pieces))}
        assert set(allowed) - {0} == {token for token, after in stepped.items() if after}
        found |= {tokens} if 0 in allowed else set()
        stack += [((*tokens, token), after) for token, after in stepped.items() if after]
    return found


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_mask_admits_valid_outputs_that_fit_and_no_others(pattern):
    language, rng = chars(f"S -> /{pattern}/").bind(), random.Random(pattern)
    pieces = ["".join(row) for row in sequences("abc", 3)[1:]]
    for symbols, room in itertools.product([list("abc"), *(rng.sample(pieces, 7) for _ in range(12))], (1, 2, 4)):
        vocabulary = rt.Vocabulary(["", *symbols], "chars", bos=0, eos=0)
        rows = sequences(range(1, len(symbols) + 1), room)
        valid = {row for row in rows if re.fullmatch(pattern, vocabulary.decode(row))}
        if not valid:
            with pytest.raises(grammarc.InputError, match="no valid output"):
                Mask(language, vocabulary, room)
            continue
        found = reachable(Mask(language, vocabulary, room), vocabulary)
        assert found == valid if symbols == list("abc") else found <= valid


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
        mask = Mask(chars('S -> "yes" | "no"').bind(), vocabulary, 1)
        assert vocabulary.decode([token]) == "yes"
        assert token in mask.allowed(mask.start) and mask.step(mask.start, token).valid


def test_a_character_of_several_tokens():
    net, tokenizer = tiny_transformer("gpt2")
    model, constraint = rt.from_transformers(net, tokenizer), chars('S -> "🦊" | "雪"')
    mask = Mask(constraint.bind(), model.vocabulary("chars"), 4)
    for character, is_valid in (("🦊", True), ("雪", True), ("🦉", False)):
        state, tokens = mask.start, tokenizer.encode(character)
        for token in tokens:
            state = state and mask.step(state, token)
        assert len(tokens) > 1 and bool(state and state.valid) == is_valid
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
