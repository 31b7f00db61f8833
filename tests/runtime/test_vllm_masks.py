"""The masks of vLLM's logits processor, on a real tokenizer and without vLLM."""

import json
from types import SimpleNamespace

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.vllm.masking import Masker, check_request
from grammarc_runtime.wire import SentMask

FRUIT = ["fig", "date", "plum"]
BEYOND_EXPORT = {
    "names": (grammarc.compile('%output chars\nS -> capture(tag, [a-z]{2,5}) "=" copy(tag)'), ""),
    "distinct": (grammarc.from_json_schema({"type": "array", "items": {"enum": FRUIT}, "uniqueItems": True}), ""),
    "a permutation": (grammarc.load("ranking"), {"input": "", "ids": FRUIT}),
    "words": (grammarc.load("bio"), "Ada saw Paris"),
    "ending in time": (
        grammarc.from_json_schema({"properties": {"story": {"type": "string"}}, "required": ["story"]}),
        "",
    ),
    "a quote": (grammarc.load("span"), "Ada Lovelace was born in London."),
}


@pytest.fixture(scope="module")
def tokenizer():
    try:
        return pytest.importorskip("transformers").AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError:
        pytest.skip("the tokenizer cannot be downloaded")


@pytest.fixture(scope="module")
def masker(tokenizer):
    return Masker(tokenizer, len(tokenizer) + 7, [tokenizer.eos_token_id])


def params(xargs, max_tokens=24):
    return SimpleNamespace(extra_args=xargs, max_tokens=max_tokens)


def allowed(masker, tokenizer, mask, text):
    [row] = masker.apply(torch.zeros(1, len(tokenizer) + 7), {0: (mask, tokenizer.encode(text))}).isfinite()
    return "any" if row.all() else {tokenizer.decode([token]) for token in row.nonzero().flatten()}


def test_random_logits_give_valid_outputs_within_the_length(masker, tokenizer):
    cases, random = [*BEYOND_EXPORT.values()] * 3, torch.Generator().manual_seed(0)
    rows = {row: (masker.mask_of(params(rt.vllm_xargs(*case))), []) for row, case in enumerate(cases)}
    for _ in range(24):
        logits = masker.apply(torch.randn(len(cases) + 1, len(tokenizer) + 7, generator=random), rows)
        assert logits[-1].isfinite().all()
        for row, (_, tokens) in rows.items():
            tokens.append(int(logits[row].argmax()))
    for (constraint, record), (_, tokens) in zip(cases, rows.values(), strict=True):
        assert tokens[-1] == tokenizer.eos_token_id
        assert constraint.bind_example(record).accepts(tokenizer.decode(tokens, skip_special_tokens=True))


def test_tokens_may_be_taken_back_and_a_barred_one_ends_the_output(masker, tokenizer):
    mask = masker.mask_of(params(rt.vllm_xargs(grammarc.from_regex("12|34"))))
    expected = {"1": {"2"}, "3": {"4"}, "": {"1", "3"}, "19": {"<|im_end|>"}, "34": {"<|im_end|>"}}
    assert {text: allowed(masker, tokenizer, mask, text) for text in expected} == expected


@pytest.mark.parametrize("tag", ["</think>", "<repo_name>"])  # the second is a special token
def test_thinking_is_not_masked(masker, tokenizer, tag):
    mask = masker.mask_of(params(rt.vllm_xargs(grammarc.from_regex("1"), after=tag)))
    assert [allowed(masker, tokenizer, mask, text) for text in ("", "So 2", f"So 2{tag}")] == ["any", "any", {"1"}]


def test_the_way_out_stands_beside_the_spec(masker, tokenizer):
    mask = masker.mask_of(params({"grammarc": SentMask(grammarc.from_regex("1").bind(), 1, False, "23").as_text()}))
    assert [allowed(masker, tokenizer, mask, text) for text in ("", "2")] == [{"1", "2"}, {"3"}]


def test_a_request_that_cannot_fit_only_stops(masker, tokenizer, caplog):
    mask = masker.mask_of(params(rt.vllm_xargs(grammarc.from_regex("[0-9]{40}")), max_tokens=5))
    assert allowed(masker, tokenizer, mask, "") == {"<|im_end|>"} and "the shortest takes 40 tokens" in caplog.text
    assert masker.mask_of(params(None)) is masker.mask_of(params({"other": 1})) is None


def test_the_spec_wins_where_another_processor_bars_all_that_it_allows(masker, tokenizer):
    mask, logits = masker.mask_of(params(rt.vllm_xargs(grammarc.from_regex("")))), torch.zeros(1, len(tokenizer) + 7)
    logits[0, tokenizer.eos_token_id] = -torch.inf
    assert masker.apply(logits, {0: (mask, [])}).isfinite().nonzero().tolist() == [[0, tokenizer.eos_token_id]]


def sent(text, syntax="cfg", **fields):
    spec = {"name": "sent", "syntax": syntax, "text": text, "imports": {}}
    return json.dumps({"version": 1, "spec": spec, "whitespace": 1} | fields)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (7, "must be a text"),
        ("[" * 100_000, "must be a text"),
        (sent('S -> "a"', version=2), "version"),
        (sent('S -> "a"', spec="span"), "has the texts"),
        (sent('S -> "a"', example={"colour": 1}), "colour"),
        (sent('S -> "a"', example=[]), "`spec` and `example`"),
        (sent('S -> "a"', after=[]), "must be texts"),
        (sent("S -> T"), "no rule named 'T'"),
        (sent('%import "own.cfg" (T)\nS -> "a"'), "was not stored"),
        (sent("%import .own.A\nstart: A", "lark"), "was not stored"),
        (sent('{"$ref": "own.json"}', "json-schema"), "not in this document"),
        (sent("x", "python"), "unknown format"),
        (sent("(?![ab]*a[ab]{40}$)[ab]*", "regex"), "exceeds the limit"),
        (sent("#" * 200_000), "exceeds the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_spec_is_refused_and_no_file_is_read(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    for name, own in {"own.cfg": 'T -> "b"', "own.lark": 'A: "a"', "own.json": "{}"}.items():
        (tmp_path / name).write_text(own)
    with pytest.raises(ValueError, match=message):
        check_request(params({"grammarc": text}))


def test_imports_travel_and_checks_do_not(tmp_path):
    (tmp_path / "letter.cfg").write_text('%output chars\nLetter -> "b" | "c"')
    (tmp_path / "main.cfg").write_text('%output chars\n%import "letter.cfg" (Letter)\nS -> "a" Letter')
    xargs = rt.vllm_xargs(grammarc.load(tmp_path / "main.cfg").where(lambda text, record: False))
    (tmp_path / "letter.cfg").unlink()
    assert SentMask.from_text(xargs["grammarc"]).language.accepts("ab")
