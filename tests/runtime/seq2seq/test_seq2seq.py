import itertools
import random
from pathlib import Path

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime import seq2seq
from grammarc_runtime.seq2seq.config import Config
from grammarc_runtime.seq2seq.model import LstmModel
from grammarc_runtime.training.batches import length_batches

FIXTURE = Path(__file__).parents[2] / "fixtures" / "seq2seq-format-1"
ANYTHING = grammarc.compile("Any -> .*")
# Words that other tools reserve are ordinary symbols here.
REVERSALS = [
    (" ".join(words), " ".join(reversed(words)))
    for count in range(4)
    for words in itertools.product(["<s>", "</s>", "雪"], repeat=count)
]
SHAPES = [(1, False), (2, False), (1, True), (3, True)]


def random_model(layers, attention):
    torch.manual_seed(0)
    symbols = {"source_symbols": list("abc"), "target_symbols": list("xyz")}
    config = Config(input_unit="chars", output_unit="chars", units=8, layers=layers, attention=attention, **symbols)
    return LstmModel(config.network().eval(), config)


def decoded(folder, inputs):
    return [result.output for result in rt.enforce(rt.from_pretrained(folder), ANYTHING, inputs, "none")]


@pytest.mark.parametrize(("layers", "attention"), SHAPES)
def test_padded_stepwise_decoding_equals_torchs_lstm_on_each_example(layers, attention):
    model = random_model(layers, attention)
    sources = [model.encode(text, "chars") for text in ("abcab", "", "c?")]
    tokens = torch.randint(4, (3, 6))
    state, steps = model.start(sources), []
    for column in tokens.split(1, dim=1):
        logits, state = model.advance(state, column)
        steps.append(logits)

    net = model.module.train()
    for row, source in enumerate(sources):
        memory, first = net.encode(torch.tensor([source]))
        fused, _ = net.decode(memory, tokens[row : row + 1], first)
        torch.testing.assert_close(torch.cat(steps, dim=1)[row], fused[0])


def test_the_groups_divide_the_weights_and_every_weight_is_batched():
    model = random_model(3, True)
    groups = {
        group: {name for name, _ in model.module.named_parameters() if name.startswith(pattern.removesuffix("*"))}
        for group, (pattern,) in model.groups().items()
    }
    top = groups.pop("decoder_top")
    assert top == {f"decoder.layers.2.{name}" for name in ("input.weight", "input.bias", "hidden.weight")}
    assert set(groups) == {"encoder", "decoder", "attention", "output"}
    assert sorted(itertools.chain(*groups.values())) == sorted(dict(model.module.named_parameters()))
    assert {w for layer in model.batched_layers() for w in layer.parameters()} == set(model.module.parameters())


def test_training_learns_a_task(tmp_path):
    seen = []
    settings = seq2seq.Settings(units=24, layers=2, attention=True, epochs=80, batch_size=9, rate=0.02)
    loss = seq2seq.train(REVERSALS, tmp_path, settings, progress=lambda *step: seen.append(step))
    assert decoded(tmp_path, [source for source, _ in REVERSALS]) == [target for _, target in REVERSALS]
    assert seen[-1] == (len(seen), len(seen), loss)


def test_the_seed_alone_decides_the_weights(tmp_path):
    def weights(seed):
        seq2seq.train(REVERSALS, tmp_path, seq2seq.Settings(units=4, epochs=2, dropout=0.3, seed=seed))
        return (tmp_path / "model.safetensors").read_bytes()

    before = torch.get_rng_state()
    assert weights(1) == weights(1) != weights(2)
    assert torch.equal(torch.get_rng_state(), before)


def test_format_1_still_opens():
    assert decoded(FIXTURE, ["<s> 雪 </s>", ""]) == ["</s> 雪 <s>", ""]


def test_a_spec_with_other_symbols_is_refused():
    with pytest.raises(grammarc.InputError, match="trained to write words"):
        rt.enforce(seq2seq.load(FIXTURE), grammarc.load("azbz"), ["az"])


@pytest.mark.parametrize(
    "setting", [{"epochs": 0}, {"rate": float("nan")}, {"dropout": 1}, {"units": 0}, {"layers": -1}, {"seed": -1}]
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, setting):
    with pytest.raises(grammarc.InputError, match=next(iter(setting))):
        seq2seq.train(REVERSALS, tmp_path / "model", seq2seq.Settings(**setting))
    assert not (tmp_path / "model").exists()


def test_an_epoch_holds_each_example_once():
    rng = random.Random(0)
    batches = length_batches([rng.randrange(50) for _ in range(203)], 4, rng)
    assert sorted(itertools.chain(*batches)) == list(range(203))
    assert len(batches) == 51
