import copy

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import chars, tiny_transformer, tokenizer


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_generate_gives_valid_outputs_within_the_cap(kind):
    net, tokenizer = tiny_transformer(kind)
    model, inputs = rt.from_transformers(net, tokenizer), ["cat", "dog"]
    constraint = chars('require "(" [0-9]+ copy(input) ")"')
    processor = rt.MaskProcessor(model, constraint, inputs, max_length=7)
    prompts = tokenizer(inputs, return_tensors="pt")

    def generate(**options):
        rows = net.generate(**prompts, logits_processor=[processor], max_new_tokens=7, **options)
        rows = rows if kind == "t5" else rows[:, prompts["input_ids"].shape[1] :]
        return [text.removeprefix(" ") for text in tokenizer.batch_decode(rows, skip_special_tokens=True)]

    assert generate() == [result.output for result in rt.enforce(model, constraint, inputs, "mask", max_length=7)]
    torch.manual_seed(0)
    for options in ({"num_beams": 3}, {"do_sample": True}):
        outputs = generate(num_return_sequences=3, **options)
        assert len(outputs) == 6
        assert all(constraint.bind(inputs[row // 3]).accepts(output) for row, output in enumerate(outputs))


def test_the_batch_must_match_the_inputs():
    model = rt.from_transformers(*tiny_transformer("gpt2"))
    with pytest.raises(grammarc.InputError, match=r"3 rows.*2 inputs"):
        rt.MaskProcessor(model, chars('S -> "a"'), ["", ""])(torch.zeros(3, 1).long(), torch.zeros(3, 50257))


SPEC = 'require "(" [0-9]{2,} copy(input) ")"'


def outputs(net, words, processor, prompt, **options):
    prompts = words([prompt], return_tensors="pt")
    rows = net.generate(**prompts, logits_processor=[processor], **options)
    rows = rows if net.config.is_encoder_decoder else rows[:, prompts["input_ids"].shape[1] :]
    return [text.removeprefix(" ") for text in words.batch_decode(rows, skip_special_tokens=True)]


@pytest.mark.parametrize("drafts", ["assistant", "lookup"])
def test_drafts_that_are_taken_back_change_nothing(drafts):
    net, words = tiny_transformer("gpt2")
    processor = rt.MaskProcessor(rt.from_transformers(net, words), chars(SPEC), ["cat"], max_length=9)
    assistant = copy.deepcopy(net)
    torch.manual_seed(1)
    assistant.transformer.h[1].mlp.c_proj.weight.data.normal_()
    assistant.generation_config.assistant_confidence_threshold = 0
    options = {"assistant_model": assistant} if drafts == "assistant" else {"prompt_lookup_num_tokens": 3}
    for prompt in ("(12 dog (3cat", "(7)(7)"):
        plain = outputs(net, words, processor, prompt, max_new_tokens=9)
        assert chars(SPEC).bind("cat").accepts(plain[0])
        assert outputs(net, words, processor, prompt, max_new_tokens=9, **options) == plain


@pytest.mark.parametrize("beams", [1, 3])
def test_forced_first_and_last_tokens_are_allowed_and_counted(beams):
    words = tokenizer("FacebookAI/roberta-base")
    net = copy.deepcopy(tiny_transformer("bart")[0])
    net.resize_token_embeddings(len(words), mean_resizing=False)
    net.generation_config.update(decoder_start_token_id=2, eos_token_id=2, pad_token_id=1, forced_eos_token_id=2)
    processor = rt.MaskProcessor(rt.from_transformers(net, words), chars(SPEC), ["cat"], max_length=9)
    [text] = outputs(net, words, processor, "a", max_new_tokens=9, forced_bos_token_id=0, num_beams=beams)
    assert chars(SPEC).bind("cat").accepts(text)


def test_a_longer_prompt_starts_another_output():
    net, words = tiny_transformer("gpt2")
    processor = rt.MaskProcessor(rt.from_transformers(net, words), chars(SPEC), ["cat"], max_length=6)
    [first] = outputs(net, words, processor, "a", max_new_tokens=6)
    [second] = outputs(net, words, processor, f"a{first} and again", max_new_tokens=6)
    assert chars(SPEC).bind("cat").accepts(second)


def test_the_spec_outranks_other_processors_and_keeps_the_scores_type():
    net, words = tiny_transformer("gpt2")
    processor = rt.MaskProcessor(
        rt.from_transformers(net, words), grammarc.from_json_schema({"const": 7}), [""], whitespace=0
    )
    scores = torch.full((1, len(words) + 47), -torch.inf, dtype=torch.float16)
    scores[0, :3] = 0
    masked = processor(torch.zeros(1, 1).long(), scores)
    assert masked.dtype == scores.dtype
    assert sorted(words.decode(token) for token in masked[0].isfinite().nonzero()) == [" ", " 7", "7"]
