import copy
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import grammarc
import grammarc_runtime as rt
from examples.azbz.run import strings
from tests.runtime.small_models import AZBZ_MODEL, chars, gru, table

FIXTURES = Path(__file__).parents[2] / "fixtures"
AZBZ = grammarc.load("azbz")
LONG = [record["input"] for record in random.Random(0).sample(strings([14]), 400)]
INPUTS = [f"x{'x' * count}" for count in range(20)]
ENDS_IN_B = chars('require .* "b"')


class Killed(Exception):
    pass


def kill_at(step):
    def on_step(done, total, loss):
        if done == step:
            raise Killed

    return on_step


def plain(model, spec=ENDS_IN_B, inputs=("x",)):
    return [result.output for result in rt.enforce(model, spec, inputs, "none", max_length=64)]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_plain_decoding_obeys_the_spec_more_often_and_the_base_is_untouched(tmp_path):
    base = rt.from_pretrained(AZBZ_MODEL)
    weights = copy.deepcopy(base.module.state_dict())
    taught = rt.teach(base, AZBZ, LONG, tmp_path, max_length=64, rate=0.001, hold_out=0.25)
    held_out = [LONG[index] for index in taught.held_out]

    def share_valid(model):
        return np.mean([result.valid for result in rt.enforce(model, AZBZ, held_out, "none", max_length=64)])

    assert (len(held_out), taught.steps, taught.left_out) == (100, 3 * 19, {})
    assert (taught.valid_before, taught.valid_after) == (share_valid(base), share_valid(rt.from_pretrained(tmp_path)))
    assert 1 - taught.valid_after < (1 - taught.valid_before) / 2
    assert same_weights(base.module.state_dict(), weights)
    assert all(weight.grad is None for weight in base.module.parameters())


def test_it_learns_the_likeliest_valid_output_and_the_control_its_own(tmp_path):
    model = table({"aa": 0.6, "ab": 0.3, "bb": 0.1})
    taught = rt.teach(model, ENDS_IN_B, INPUTS, tmp_path / "spec", rate=0.3)
    control = rt.teach(model, ENDS_IN_B, INPUTS, tmp_path / "control", rate=0.3, method="none")
    assert [plain(it) for it in (model, taught.model, control.model)] == [["aa"], ["ab"], ["aa"]]
    assert same_weights(load_file(tmp_path / "spec" / "model.safetensors"), taught.model.module.state_dict())


def test_a_valid_label_is_taught_and_an_invalid_one_is_not(tmp_path):
    records = [{"input": text, "target": ["aa", "bb"]} for text in INPUTS] + [{"input": "y", "target": "aa"}]
    taught = rt.teach(table({"aa": 0.6, "ab": 0.3, "bb": 0.1}), ENDS_IN_B, records, tmp_path, rate=0.5, hold_out=0)
    assert plain(taught.model) == ["bb"]
    assert (taught.labelled, taught.bad_labels, taught.valid_after) == (tuple(range(20)), (20,), None)


@pytest.mark.parametrize(("target", "text"), [({"a": 1}, '{"a": 1}'), (["a"], '["a"]')])
def test_a_label_that_is_no_text_stands_for_its_json(tmp_path, target, text):
    model, spec = table({"[]": 0.9, text: 0.1}), grammarc.load("json")
    taught = rt.teach(model, spec, [{"input": "x", "target": target}], tmp_path, rate=1)
    assert plain(taught.model, spec) == [text]


def test_the_last_turn_of_a_chat_is_its_label(tmp_path):
    chat = [{"role": "user", "content": "x"}, {"role": "assistant", "content": "bb"}]
    taught = rt.teach(table({"ab": 0.8, "bb": 0.2}), ENDS_IN_B, [{"messages": chat}], tmp_path, rate=1)
    assert (taught.labelled, plain(taught.model)) == ((0,), ["bb"])


def test_weights_that_no_longer_decode_are_not_saved(tmp_path):
    with pytest.raises(grammarc.InputError, match="diverged at step 1"):
        rt.teach(rt.from_pretrained(AZBZ_MODEL), AZBZ, ["az", "bz", "azbz"], tmp_path / "new", rate=1e30, hold_out=0)
    assert not (tmp_path / "new").exists()


def test_no_held_out_input_is_also_trained_on(tmp_path):
    inputs = INPUTS[:4] * 3
    taught = rt.teach(table({"b": 1}), ENDS_IN_B, inputs, tmp_path, hold_out=0.25)
    assert [inputs[index] for index in taught.held_out] == [inputs[taught.held_out[0]]] * 3


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    def run(folder, **more):
        return rt.teach(gru("xab"), ENDS_IN_B, INPUTS, tmp_path / folder, max_length=5, batch_size=6, **more)

    whole = run("whole")
    with pytest.raises(Killed):
        run("broken", on_step=kill_at(5))
    resumed, again = run("broken"), run("broken")
    assert (whole.resumed_at, resumed.resumed_at, again.resumed_at, whole.steps) == (0, 3, 9, 9)
    assert same_weights(resumed.model.module.state_dict(), whole.model.module.state_dict())
    assert same_weights(again.model.module.state_dict(), whole.model.module.state_dict())


def test_a_resumed_run_searches_no_input_again(tmp_path):
    model, records, calls = table({"aa": 0.6, "ab": 0.4}), [{"input": "x", "want": it} for it in ("ab", "c")], []
    job = model, chars("param want\nrequire copy(want)"), records, tmp_path
    with pytest.raises(Killed):
        rt.teach(*job, on_step=kill_at(1))
    base = model.module
    base.register_forward_hook(lambda module, *_: calls.append(module is base))
    assert list(rt.teach(*job).left_out) == [1]
    assert set(calls) == {False}


def test_a_checkpoint_of_format_1_resumes(tmp_path):
    """It was written by this call, stopped after its second step."""
    folder = shutil.copytree(FIXTURES / "teaching-format-1", tmp_path / "taught")
    model = table({"aa": 0.5, "ab": 0.5})
    model.module.table.data = model.module.table.data.round()  # the same on every machine
    options = {"method": "auto", "epochs": 3, "rate": 0.5, "rank": 16, "batch_size": 16, "hold_out": 0.1, "seed": 0}
    taught = rt.teach(model, ENDS_IN_B, INPUTS, folder, max_length=4, **options)
    assert (taught.resumed_at, taught.steps, plain(taught.model)) == (2, 6, ["ab"])


@pytest.mark.parametrize(
    "change", [{"model": gru("xab", seed=1)}, {"constraint": chars('require "b"')}, {"inputs": INPUTS[1:]}, {"rate": 1}]
)
def test_the_folder_of_another_job_is_refused(tmp_path, change):
    job = {"model": gru("xab"), "constraint": ENDS_IN_B, "inputs": INPUTS, "max_length": 5, "epochs": 1}
    rt.teach(**job, folder=tmp_path)
    with pytest.raises(grammarc.InputError, match="another model, spec, data or options"):
        rt.teach(**job | change, folder=tmp_path)


def test_jobs_differ_by_what_a_function_gives_and_by_arrays(tmp_path):
    def run(rule, samples):
        rt.teach(table({"a": 0.5, "b": 0.5}), lambda _: chars(rule), [{"input": "x", "sound": samples}], tmp_path)

    run('require "a"', np.zeros(3))
    for other in (('require "b"', np.zeros(3)), ('require "a"', np.ones(3))):
        with pytest.raises(grammarc.InputError, match="another model, spec, data or options"):
            run(*other)


def test_the_base_models_folder_is_refused(tmp_path):
    folder = shutil.copytree(AZBZ_MODEL, tmp_path / "base")
    with pytest.raises(grammarc.InputError, match="holds a model already"):
        rt.teach(rt.from_pretrained(folder), AZBZ, LONG, folder)
    assert sorted(path.name for path in folder.iterdir()) == sorted(path.name for path in AZBZ_MODEL.iterdir())


@pytest.mark.parametrize(("metadata", "message"), [({"format": "2"}, "upgrade grammarc"), (None, "is damaged")])
def test_a_checkpoint_that_cannot_be_read_is_named(tmp_path, metadata, message):
    save_file({}, tmp_path / "teaching.safetensors", metadata)
    with pytest.raises(grammarc.InputError, match=message):
        rt.teach(table({"b": 1}), ENDS_IN_B, INPUTS, tmp_path)


def test_a_loss_that_turns_nan_keeps_the_last_good_checkpoint(tmp_path):
    model, steps = gru("xab"), []
    model.module.register_forward_hook(lambda _, __, logits: logits * torch.nan if len(steps) > 3 else logits)
    with pytest.raises(grammarc.InputError, match="diverged at step 5") as caught:
        rt.teach(model, ENDS_IN_B, INPUTS, tmp_path, max_length=5, batch_size=6, on_step=lambda *_: steps.append(1))
    assert "last good checkpoint" in caught.value.__notes__[0]
    assert all(weight.isfinite().all() for weight in load_file(tmp_path / "model.safetensors").values())
    assert rt.teach(gru("xab"), ENDS_IN_B, INPUTS, tmp_path, max_length=5, batch_size=6).resumed_at == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": []}, "no usable record"),
        ({"inputs": [{"text": "x"}, 7]}, "no usable record.*'input' field"),
        ({"constraint": chars('require "c"')}, "lacks the symbols for a valid output, such as 'c'"),
        ({"constraint": chars('require "a"{9}'), "max_length": 4}, "raise max_length"),
        ({"constraint": chars('require copy(input)\nrequire "b"')}, "can be taught|no usable record"),
        ({"model": "gpt2"}, "a model that can give gradients"),
        ({"method": "guess"}, "guess"),
        ({"rate": 0}, "rate must be above 0"),
        ({"epochs": 0}, "epochs must be"),
        ({"hold_out": 1}, "hold_out must be"),
    ],
)
def test_bad_input_stops_with_its_cause_and_writes_nothing(tmp_path, change, message):
    job = {"model": table({"aa": 0.5, "ab": 0.5}), "constraint": ENDS_IN_B, "inputs": INPUTS}
    with pytest.raises(grammarc.InputError, match=message):
        rt.teach(**job | change, folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_bad_record_costs_only_itself(tmp_path):
    def spec_of(record):
        return chars(f'require "{record["want"]}"')

    records = [{"input": "x", "want": "ab"}, {"input": "x"}, {"input": "x", "want": "c"}]
    taught = rt.teach(table({"aa": 0.6, "ab": 0.4}), spec_of, records, tmp_path, rate=0.5)
    assert (list(taught.left_out), plain(taught.model)) == ([1, 2], ["ab"])


def test_a_trained_tagger_gives_a_tagger_folder(tmp_path):
    base, spec = rt.from_pretrained(FIXTURES / "tagger-format-1" / "learned"), grammarc.load("bio")
    sentences = ["Ada left London", "she did", "London"]
    taught = rt.teach(base, spec, sentences, tmp_path, rate=0.01)
    loaded = rt.from_pretrained(tmp_path)
    assert same_weights(loaded.parts.state_dict(), taught.model.parts.state_dict())
    assert not same_weights(loaded.parts.state_dict(), base.parts.state_dict())
