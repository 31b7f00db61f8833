import json

import pytest

import grammarc_runtime as rt
from tests.cli.harness import cli
from tests.runtime.energy.toy import conll, sentences

QUICK = ["--units", 12, "--batch-size", 12, "--rate", 0.01]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.conll").write_text(conll(sentences(48)), "utf-8")
    (tmp_path / "dev.conll").write_text(conll(sentences(12, seed=1)), "utf-8")


def train(*options, data="train.conll", dev="dev.conll"):
    return cli("train", "tagger", data, "--dev", dev, "-o", "model", *QUICK, *options)


def test_trained_tagger_runs_from_the_command():
    trained = train("--epochs", 16)
    assert (trained.status, trained.out) == (0, "")
    assert "epoch 1: dev F1" in trained.err and "(dev F1 100.00) in model" in trained.err
    ran = cli("run", "bio", "dev.conll", "--model", "model", "--method", "none")
    assert [line["output"] for line in ran.lines] == [" ".join(tags) for _, tags in sentences(12, seed=1)]


def test_seed_decides_the_weights(tmp_path):
    weights = []
    for seed in (1, 1, 2):
        assert train("--epochs", 1, "--seed", seed).status == 0
        weights.append((tmp_path / "model" / "model.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]


def test_word_vectors_are_kept_in_the_folder(tmp_path):
    (tmp_path / "v.txt").write_text("2 2\r\nwe 1 0\r\njosé 0 1\r\n", "utf-16")
    assert train("--epochs", 1, "--vectors", "v.txt").status == 0
    (tmp_path / "v.txt").unlink()
    assert rt.from_pretrained("model").parts.features.vectors([["José"]])[0].tolist() == [[0, 1]]


def test_misaligned_records_are_named_and_left_out(tmp_path):
    records = [{"input": "a b", "target": ["X", "Y"]}, {"input": "a b", "target": "X"}]
    (tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, records)))
    trained = train("--epochs", 1, data="train.jsonl")
    assert trained.status == 0 and "trained on 1 sentence;" in trained.err
    assert "train.jsonl:2: 2 words but 1 tag" in trained.err
    assert "dev.conll has tags that the training sentences lack: B-LOC" in trained.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--form", "stack"], "form must be one of stacked, shared"),
        (["--vectors", "a", "--encoder", "b"], "not both"),
        (["--vectors", "none.txt"], "cannot read none.txt"),
        (["--vectors", "dev.conll"], "dev.conll:1: expected a word and"),
        (["--device", "abacus"], "cannot use the device"),
        (["--param", "types=[]"], "give --spec too"),
        (["--spec", "json"], "%output words"),
        (["--spec", "bio", "--param", 'types=["PER"]'], "rejects every training sentence with the tags B-LOC I-LOC"),
        (["-o", "dev.conll"], "it is a file"),
    ],
)
def test_mistakes(options, message):
    outcome = train(*options)
    assert outcome.status == 2 and message in outcome.err
