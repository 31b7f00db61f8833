import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import chars, tiny_transformer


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
