import json

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import RepairLoss
from tests.cli.harness import cli
from tests.runtime.small_models import pretrained, tokenizer

hf = pytest.importorskip("transformers")

NER = "dslim/bert-base-NER"
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
BIO = grammarc.load("bio")
SENTENCES = ["Zbigniew's cat, in Oslo .", "two words", "a b c d e f g", ""]


def tiny(kind):
    """Random weights, a real tokenizer, and room for 18 tokens."""
    words = tokenizer(NER if kind == "bert" else "FacebookAI/roberta-base")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = hf.AutoConfig.for_model(
        kind,
        vocab_size=len(words),
        max_position_embeddings=18 if kind == "bert" else 20,
        initializer_range=0.5,
        id2label=dict(enumerate(TAGS)),
        **sizes,
    )
    with torch.random.fork_rng():
        torch.manual_seed(1)
        return hf.AutoModelForTokenClassification.from_config(config).eval(), words


@torch.no_grad()
def word_logits(model, texts):
    return model.tag_logits([model.encode(text, "words") for text in texts])


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_word_takes_its_first_subwords_logits(kind):
    net, words = tiny(kind)
    logits = word_logits(rt.from_transformers(net, words), SENTENCES)
    for row, text in enumerate(SENTENCES[:-1]):
        encoded = words([f" {word}" for word in text.split()], is_split_into_words=True, return_tensors="pt")
        firsts = [encoded.word_ids().index(word) for word in range(len(text.split()))]
        torch.testing.assert_close(logits[row, : len(firsts)], net(**encoded).logits[0, firsts], atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_long_sentence_is_read_in_windows(kind):
    model, letters = rt.from_transformers(*tiny(kind)), list("abcdefghijklmnopqrstuvwxyzabcdefghi")
    long, short = word_logits(model, [" ".join(letters), "a b"])
    first, middle, last = word_logits(model, [" ".join(letters[at : at + 16]) for at in (0, 8, 19)])
    torch.testing.assert_close(long[:12], first[:12], atol=1e-4, rtol=0)
    torch.testing.assert_close(long[12:20], middle[4:12], atol=1e-4, rtol=0)
    torch.testing.assert_close(long[-4:], last[-4:], atol=1e-4, rtol=0)
    torch.testing.assert_close(short[:2], word_logits(model, ["a b"])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["repair", "mask", "auto", "nudge"])
def test_every_word_gets_a_valid_tag(method):
    model, inputs = rt.from_transformers(*tiny("bert")), [*SENTENCES, "\u200b [SEP] \x07 x", "long " * 40]
    results = rt.enforce(model, BIO, inputs, method)
    assert any(result.initial_g for result in results)
    assert all(result.valid for result in (results[:4] if method == "nudge" else results))
    if method in ("mask", "auto"):
        lengths = [len(text.split()) for text in inputs]
        assert [it.output for it in results] == rt.best_valid(BIO, word_logits(model, inputs), TAGS, inputs, lengths)


def test_repair_loss_on_a_tagger():
    model = rt.from_transformers(*tiny("bert"))
    losses = RepairLoss(BIO, method="mask", reduction="none")(model, SENTENCES)
    results, scores = rt.enforce(model, BIO, SENTENCES, "mask"), word_logits(model, SENTENCES).log_softmax(-1)
    for loss, result, rows in zip(losses.tolist(), results, scores, strict=True):
        tags = [TAGS.index(tag) for tag in result.output.split()]
        assert loss == pytest.approx(-rows[range(len(tags)), tags].sum().item(), abs=1e-4)
    losses.sum().backward()
    assert model.module.classifier.weight.grad.isfinite().all()


def test_the_command_takes_a_token_classifier(tmp_path):
    for part in tiny("bert"):
        part.save_pretrained(tmp_path / "model")
    (tmp_path / "data.txt").write_text("\n".join(SENTENCES[:-1]))
    run = cli("run", "bio", tmp_path / "data.txt", "--model", tmp_path / "model")
    assert run.status == 0
    assert [len(json.loads(line)["output"].split()) for line in run.out.splitlines()] == [5, 2, 7]


def test_a_pretrained_tagger():
    (result,) = rt.enforce(pretrained(NER), BIO, ["Angela Merkel visited New York ."])
    assert result.output == "B-PER I-PER O B-LOC I-LOC O"
