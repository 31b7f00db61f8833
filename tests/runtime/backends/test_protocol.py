import itertools

import pytest
import torch
from torch import nn

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import SPECIALS, Gru, chars

TAGS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]


class Letters(rt.Tagger):
    def __init__(self):
        logits = torch.randn(26, len(TAGS), generator=torch.Generator().manual_seed(0))
        super().__init__(nn.Embedding.from_pretrained(2 * logits), TAGS)

    def encode(self, text, unit):
        return [ord(word) - ord("a") for word in text.split()]

    def tag_logits(self, sources):
        return self.module(nn.utils.rnn.pad_sequence([torch.tensor(row).long() for row in sources], batch_first=True))


SENTENCES = [" ".join(word) for word in ["", "q", "fox", "jump", "over", "lazy", "black", "quart", "sphnx"]]


@pytest.mark.parametrize("method", ["mask", "auto"])
def test_a_tagger_gets_the_likeliest_valid_tags(method):
    model = Letters()

    def is_valid(tags):
        return all(tag[0] != "I" or before[1:] == tag[1:] for before, tag in zip(("O", *tags), tags, strict=False))

    results = rt.enforce(model, grammarc.load("bio"), SENTENCES, method, max_length=2)
    assert sum(result.initial_g > 0 for result in results) >= 4
    for text, result in zip(SENTENCES, results, strict=True):
        rows = model.module.weight[model.encode(text, "words")].tolist()
        valid = filter(is_valid, itertools.product(TAGS, repeat=len(rows)))
        best = max(valid, key=lambda tags: sum(row[TAGS.index(tag)] for row, tag in zip(rows, tags, strict=True)))
        assert (result.output, result.over_length) == (" ".join(best), False)


@pytest.mark.parametrize("method", ["nudge", "repair"])
def test_other_methods_keep_one_tag_for_each_word(method):
    results = rt.enforce(Letters(), grammarc.load("bio"), SENTENCES, method)
    assert all(result.valid for result in results)
    assert [len(result.output.split()) for result in results] == [len(text.split()) for text in SENTENCES]


def test_a_torch_transformer_can_be_nudged():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding, self.head = nn.Embedding(5, 8), nn.Linear(8, 5)
            self.positions = nn.Parameter(torch.randn(8, 8))
            self.body = nn.Transformer(8, 2, 1, 1, 16, batch_first=True)

        def forward(self, source, prefix):
            causal = nn.Transformer.generate_square_subsequent_mask(prefix.shape[1])
            inputs = self.embedding(source), self.embedding(prefix) + self.positions[: prefix.shape[1]]
            padding = {"src_key_padding_mask": source == 0, "memory_key_padding_mask": source == 0}
            return self.head(self.body(*inputs, tgt_mask=causal, **padding))

    torch.manual_seed(0)
    model = rt.from_module(Net(), [*SPECIALS, "a", "b"], [*SPECIALS, "a", "b"])
    for weights in ("all", "attention"):
        results = rt.enforce(model, chars('S -> "ab"'), ["a", "bab"], "nudge", weights=weights, max_length=2)
        assert [result.output for result in results] == ["ab", "ab"]


def test_a_module_without_weights_can_be_masked_and_repaired():
    class Constant(nn.Module):
        def forward(self, source, prefix):
            return torch.tensor([0.0, 0, 1, 2]).expand(*prefix.shape, -1)

    model = rt.from_module(Constant(), SPECIALS, [*SPECIALS, "a"])
    assert rt.enforce(model, chars('S -> "aa"'), [""], max_length=4)[0].output == "aa"


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (["a"], [*SPECIALS, "a"], "pad='<pad>' is not in source_vocab"),
        (SPECIALS, ["<s>", "a"], "eos='</s>' is not in target_vocab"),
        ({"<pad>": 0}, SPECIALS, "source_vocab must be a list"),
        (SPECIALS, SPECIALS, "4 logits, but has 3 output tokens"),
    ],
)
def test_vocabularies_that_do_not_fit(source, target, message):
    with pytest.raises(grammarc.InputError, match=message):
        rt.enforce(rt.from_module(Gru(4), source, target), chars('S -> "a"'), [""])


class Positional(nn.Module):
    """Writes a for ever, and can read eight positions."""

    def __init__(self):
        super().__init__()
        self.positions = nn.Embedding.from_pretrained(torch.tensor([[0.0, 0, 0, 9, 0]] * 8), freeze=False)

    def forward(self, source, prefix):
        return self.positions(torch.ones_like(prefix).cumsum(1) - 1)


SYMBOLS = ["<pad>", "<s>", "</s>", "a", "b"]
COPY = grammarc.compile("%input chars\n%output chars\nrequire copy(input)")


@pytest.mark.parametrize("method", ["nudge", "mask", "repair", "auto"])
def test_a_module_is_never_read_past_its_positions(method):
    model = rt.from_module(Positional(), SYMBOLS, SYMBOLS, positions=8)
    assert rt.enforce(model, COPY, ["aaaaaab"], method)[0].output == "aaaaaab"
    if method in ("repair", "auto"):
        [result] = rt.enforce(model, COPY, ["ab" * 6], method)
        assert (result.valid, result.over_length) == (True, True)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_module_is_nudged_and_handed_back():
    net = torch.jit.trace(Positional(), (torch.ones(1, 2).long(), torch.ones(1, 3).long()))
    before = list(net.parameters())
    [result] = rt.enforce(rt.from_module(net, SYMBOLS, SYMBOLS, positions=8), COPY, ["aaaaaab"], "nudge")
    assert result.valid
    assert all(now is old and now.requires_grad for now, old in zip(net.parameters(), before, strict=True))
