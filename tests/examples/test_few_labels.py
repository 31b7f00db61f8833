import json
from pathlib import Path

import torch

import grammarc
from examples.few_labels import corpora, run
from tests.runtime.energy.toy import sentences

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def test_every_way_to_train_learns_a_toy_task():
    torch.manual_seed(0)
    examples = sentences(60)
    table = {word: torch.randn(32) for words, _ in examples for word in words}
    pool = [
        corpora.Sentence({"input": " ".join(words)}, torch.stack([table[it] for it in words]), tags)
        for words, tags in examples
    ]
    corpus = corpora.Corpus(grammarc.load("bio"), TAGS, {"train": pool[:40], "dev": pool[40:]})
    scores = [run.evaluate(net, corpus, "dev")[1] for _, net in run.taggers(corpus, labels=20, steps=80, seed=0)]
    assert len(scores) == 4
    assert min(scores) > 70


def test_a_commands_slots_become_tags_that_the_spec_accepts(tmp_path):
    command = {"input": "play Joni Mitchell!", "slots": [{"slot": "artist", "start": 5, "end": 18}]}
    for split in ("train", "test"):
        (tmp_path / f"{split}.jsonl").write_text(json.dumps(command))
    spec, splits = corpora.read_snips(tmp_path)
    assert splits["test"] == [{"input": "play Joni Mitchell !", "target": "O B-artist I-artist O"}]
    assert grammarc.load(Path(spec)).bind_example(splits["test"][0]).accepts("O B-artist I-artist O")
