"""Masks under schemas, and with a real tokenizer, whose slices and long tokens the small cases never reach."""

import gc
import json
import random

import pytest
import torch

import grammarc
from grammarc_runtime.backends.subwords import read_pieces
from tests.matching.masks import allowed, finished, token_sequences
from tests.runtime.small_models import tokenizer

BYTES = [None, *(bytes([byte]) for byte in range(1, 256))]
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "role": {"enum": ["admin", "añejo"]},
        "home": {"type": "string", "format": "uri", "maxLength": 30},
        "tags": {"type": "array", "items": {"type": "string", "minLength": 2}, "maxItems": 9},
    },
    "required": ["name", "role"],
}
TEXT = '{"role": "añejo", "home": "https://example.org/a1", "x": 1.5, "tags": ["雪 🦊\\n"], "name": "Ada Lovelace"}'
REAL = {
    "a schema": (lambda: grammarc.from_json_schema(PERSON).bind(), TEXT),
    "json": (lambda: grammarc.load("json").bind(), '[{"a": "b c"}]'),
    "a pattern": (lambda: grammarc.from_regex(r".{3,25}\w{2}|\w*").bind(), "the quick brown fox jumps"),
    "terms": (lambda: grammarc.load("terms").bind(terms=["dog", "run"]), "a dog can run."),
    "span": (lambda: grammarc.load("span").bind("Der Bär ist 3 m groß, sagt er."), "Bär ist 3 m groß"),
    "brackets": (lambda: grammarc.load("brackets").bind("the cat sat"), "(S (NP the cat) (VP sat))"),
    "words": (lambda: grammarc.compile('S -> . /[a-z]+/ "naïve" copy(input)').bind("x y"), "1 two naïve x y"),
}


@pytest.fixture(scope="module")
def real():
    words = tokenizer("distilbert/distilgpt2")
    return words, read_pieces(words, len(words))


def reads(matcher, text):
    fork = matcher.fork()
    return all(map(fork.advance, text.encode())) and fork.valid


@pytest.mark.parametrize("name", REAL)
def test_a_mask_has_just_the_tokens_that_advance(real, name):
    """`advance` reads a token byte by byte, and knows nothing of tries or slices."""
    (words, pieces), (make, text), rng = real, REAL[name], random.Random(0)
    matcher = make().matcher(pieces, [words.eos_token_id])
    unusual = [token for token, piece in enumerate(pieces) if len(piece) > 15 or not piece.isascii() or b'"' in piece]
    for token in [*words.encode(text), words.eos_token_id]:
        mask, tried = allowed(matcher, len(pieces)), [*range(256), *unusual, *rng.sample(range(len(pieces)), 1_000)]
        assert mask.intersection(tried) == {it for it in tried if matcher.fork().advance(it)}
        assert token in mask and matcher.advance(token)


@pytest.mark.parametrize("name", REAL)
def test_a_real_vocabulary_always_finishes_in_time(real, name):
    (words, pieces), (make, text), rng = real, REAL[name], random.Random(0)
    language, tokens = make(), words.encode(text)
    start = language.matcher(pieces, [words.eos_token_id], max_tokens=len(tokens))
    assert all(map(start.fork().advance, tokens))
    matcher, written = start.fork(), []
    while choices := sorted(allowed(matcher, len(pieces)) - {words.eos_token_id}):
        written.append(rng.choice(choices))
        assert matcher.advance(written[-1])
    assert len(written) <= len(tokens) and language.accepts(b"".join(pieces[it] for it in written).decode())


def test_keys_constants_and_choices_have_their_plain_spelling():
    language = grammarc.from_json_schema({"properties": {"a\n": {"enum": ["add", 'é"']}}}).bind()
    matcher = language.matcher(BYTES, [0])
    for text in ('{"a\\n": "add"}', '{"a\\n": "é\\""}', '{"b\\t": "\\u0061\\/"}'):
        assert reads(matcher, text)
    for text in ('{"\\u0061\\n": "add"}', '{"a\\n": "\\u0061dd"}', '{"a\\n": "\\u00e9\\""}', '{"\\u0062": 1}'):
        assert language.accepts(text) and not reads(matcher, text)
    assert not reads(matcher, '{"a\\u000a": 1}')


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize(("whitespace", "longest"), [(None, 5), (0, 0), (2, 2)])
def test_whitespace_is_bounded(whitespace, longest, imported, tmp_path):
    (tmp_path / "list.json").write_text('{"items": {"type": "object"}}')
    (tmp_path / "list.cfg").write_text('%output chars\n%import "list.json" (Start)\nrequire Start & .{,99}')
    matcher = (
        grammarc.load(tmp_path / ("list.cfg" if imported else "list.json")).bind().matcher(BYTES, whitespace=whitespace)
    )
    parts = ["", "[", "{", '"a"', ":", "1", "}", ",", "{", "}", "]"]
    for gap in range(len(parts)):
        texts = ("".join(parts[: gap + 1]) + "\n" * run + "".join(parts[gap + 1 :]) for run in range(6))
        assert [reads(matcher, text) for text in texts] == [run <= longest for run in range(6)]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "items": {"const": 1}, "minItems": 2, "maxItems": 7},
        {"type": "string", "pattern": "^a*1$", "maxLength": 2},
        {
            "type": "object",
            "properties": {"a": {"const": 1}, "1": {}},
            "required": ["a"],
            "additionalProperties": False,
        },
    ],
)
def test_max_tokens_is_exact_under_counters(schema):
    language = grammarc.from_json_schema(schema).bind()
    pieces = [None, b"[1", b",1", b"]", b'"a', b'1"', b"a", b'{"a":', b"1", b',"1":', b"}"]
    rows = token_sequences(range(1, len(pieces)), 4)
    valid = {row for row in rows if language.accepts(b"".join(pieces[token] for token in row).decode())}
    assert valid and finished(language.matcher(pieces, [0], max_tokens=4), len(pieces)) == valid


def test_a_bound_on_characters_may_bar_the_ending_with_the_fewest_bytes():
    language = grammarc.from_json_schema({"type": "string", "maxLength": 2, "pattern": "^(aaa|😀)$"}).bind()
    assert language.matcher(BYTES, max_tokens=6).distance == 6
    with pytest.raises(grammarc.InputError, match="takes 6 tokens"):
        language.matcher(BYTES, max_tokens=5)


def test_long_counts_are_exact_without_being_written_out():
    text = {"type": "string", "maxLength": 65_535}
    fields = dict.fromkeys("abcdefgh", text) | {"i": {"type": "string", "maxLength": 2**31 - 1, "pattern": "^x*$"}}
    schema = {"properties": fields, "required": list(fields)[:8], "items": {"const": 0}, "maxItems": 1_000_000}
    language = grammarc.from_json_schema(schema, limits=grammarc.Limits(states=2_000, output_length=3_000_000)).bind()
    for extra in (0, 1):
        record = json.dumps(dict.fromkeys("abcdefgi", "x") | {"h": "\n" + "x" * (65_534 + extra)})
        assert language.accepts(record) == reads(language.matcher(BYTES), record) == (not extra)
        assert language.accepts("[0" + ",0" * (999_999 + extra) + "]") == (not extra)


def test_a_repair_writes_out_just_the_counts_that_it_could_break():
    schema = {"items": {"type": "string", "maxLength": 300}, "maxItems": 1_000_000}
    language = grammarc.from_json_schema(schema).bind()
    assert language.repair('["' + "x" * 300 + '", "' + "y" * 300).cost == 2
    repair = language.repair('["' + "x" * 302 + '"]')
    assert (repair.cost, repair.exact) == (2, True) and language.accepts(repair.output)


def test_a_tensor_is_filled_in_place():
    bitmask = torch.zeros(2, 8, dtype=torch.int32)
    grammarc.from_regex("!").bind().matcher(BYTES).fill(bitmask[1])
    assert bitmask.nonzero().tolist() == [[1, 1]] and bitmask[1, 1] == 2


def test_a_stream_of_schemas_stays_within_the_cache(memory_of):
    kept = memory_of(3 << 20)
    languages = [grammarc.from_json_schema({"const": f"key {number}"}).bind() for number in range(60)]
    matchers = [language.matcher(BYTES, [0]) for language in languages]
    for matcher in [*matchers, *(language.matcher(BYTES, [0]) for language in languages)]:
        assert ord('"') in allowed(matcher, 256)
    assert 0 < len(kept) < len(languages)
    del languages, matchers, matcher
    gc.collect()
    grammarc.from_regex("a").bind().matcher(BYTES)
    assert kept.currsize < 1 << 19
