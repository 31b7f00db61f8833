"""The losses of taggers, on a token classifier's own logits."""

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import SemanticLoss
from tests.runtime.backends.test_token_classifier import BIO, TAGS, tiny, word_logits

SENTENCES = ["Zbigniew's cat, in Oslo .", "two words"]


def subword_logits(net, words, side="right"):
    rows = [[f" {word}" for word in text.split()] for text in SENTENCES]
    batch = words(rows, is_split_into_words=True, padding=True, padding_side=side, return_tensors="pt")
    return net(**batch).logits, [batch.word_ids(row) for row in range(len(rows))]


@pytest.mark.parametrize(("kind", "side"), [("bert", "right"), ("roberta", "right"), ("roberta", "left")])
def test_subwords_give_what_words_do(kind, side):
    net, words = tiny(kind)
    model, loss = rt.from_transformers(net, words), SemanticLoss(BIO, net.config.id2label, reduction="none")
    logits, word_ids = subword_logits(net, words, side)
    expected = loss(word_logits(model, SENTENCES), SENTENCES, [5, 2])
    torch.testing.assert_close(loss(logits, SENTENCES, word_ids=word_ids), expected, atol=1e-3, rtol=0)
    best = [result.output for result in rt.enforce(model, BIO, SENTENCES, "mask")]
    assert rt.best_valid(BIO, logits, net.config.id2label, SENTENCES, word_ids=word_ids) == best


def test_a_taggers_own_types_are_kept_unless_the_record_lists_some():
    net, words = tiny("bert")
    net.config.id2label |= {1: "B-drug", 2: "I-drug"}
    net.classifier.bias.data[2] = 99
    model, logits = rt.from_transformers(net, words), torch.tensor([[[1.0, 9, 0, 0, 0]]])
    assert rt.best_valid(BIO, logits, model.tags, ["a"]) == ["B-drug"]
    assert rt.enforce(model, BIO, ["a b"])[0].output == "B-drug I-drug"
    assert rt.best_valid(BIO, logits, model.tags, [{"input": "a", "types": ["PER"]}]) == ["O"]


def test_only_first_subwords_get_a_gradient():
    logits = torch.zeros(1, 6, len(TAGS), requires_grad=True)
    SemanticLoss(BIO, TAGS)(logits, ["a b"], word_ids=torch.tensor([[-100, 0, 0, 1, 1, -100]])).backward()
    assert logits.grad[0].any(-1).tolist() == [False, True, False, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"word_ids": [None, 0, 1]}, "a list for each of the 1 rows"),
        ({"word_ids": [[0, 1]]}, "each of the 3 positions"),
        ({"word_ids": [[0, 1, None]], "lengths": [2]}, "not both"),
        ({"word_ids": [[0, 0, None]]}, "`word_ids` of every word"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(grammarc.GrammarcError, match=message):
        SemanticLoss(BIO, TAGS)(torch.zeros(1, 3, len(TAGS)), ["a b"], **arguments)
