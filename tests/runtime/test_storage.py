import json

import pytest
import torch
from torch import nn

from grammarc import InputError
from grammarc_runtime import storage


def build(config):
    return nn.Linear(config["inputs"], 2)


@pytest.fixture
def folder(tmp_path):
    storage.save(tmp_path / "new" / "model", "linear", {"inputs": 3}, nn.Linear(3, 2))
    return tmp_path / "new" / "model"


def test_saving_again_replaces_the_model_and_leaves_nothing_else(folder):
    net = nn.Linear(5, 2)
    storage.save(folder, "linear", {"inputs": 5, "symbols": ["雪", "\ud800"]}, net)
    loaded = storage.load(folder, "linear", build)
    assert torch.equal(loaded.weight, net.weight) and not loaded.training
    assert storage.config_of(folder)["symbols"] == ["雪", "\ud800"]
    assert sorted(path.name for path in folder.iterdir()) == ["grammarc.json", "model.safetensors"]


def test_loading_leaves_the_random_state_alone(folder):
    before = torch.get_rng_state()
    storage.load(folder, "linear", build)
    assert torch.equal(torch.get_rng_state(), before)


def test_kind(folder):
    assert storage.kind_of(folder) == "linear"
    assert storage.kind_of("google/flan-t5-small") is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2.*upgrade"),
        ({"format": "1"}, "no 'format' number"),
        ({"kind": "tagger"}, "a 'tagger' model, not a 'linear'"),
        ({"config": None}, "needs a 'kind' and a 'config'"),
        ({"config": {}}, "'inputs' is missing"),
        ({"config": {"inputs": -1}}, "does not describe"),
        ({"config": {"inputs": 4}}, "disagree on 'weight'"),
    ],
)
def test_a_wrong_manifest_is_named(folder, change, message):
    path = folder / "grammarc.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        storage.load(folder, "linear", build)


@pytest.mark.parametrize("name", ["grammarc.json", "model.safetensors"])
def test_a_cut_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:20])
    with pytest.raises(InputError, match=name):
        storage.load(folder, "linear", build)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        storage.load(folder, "linear", build)


def test_other_peoples_files_are_not_overwritten(tmp_path):
    theirs = tmp_path / "model.safetensors"
    theirs.write_text("weights")
    with pytest.raises(InputError, match="did not train"):
        storage.save(tmp_path, "linear", {}, nn.Linear(1, 1))
    with pytest.raises(InputError, match="a file, not a folder"):
        storage.save(theirs, "linear", {}, nn.Linear(1, 1))
    assert theirs.read_text() == "weights"
