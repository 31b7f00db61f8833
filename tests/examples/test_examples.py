import importlib
from pathlib import Path

import pytest

import grammarc
import grammarc_runtime as rt
from examples.azbz import run as azbz
from examples.common import task as tasks
from examples.common.treebank import bracket_f1, parse_tree
from examples.snips.run import slot_f1
from examples.span_qa.run import answer_f1

DATA = {
    "shift_reduce": "treebank",
    "typed_shift_reduce": "treebank",
    "geoquery": "geoquery",
    "span_qa": "qa",
    "snips": "snips",
}


def task_named(name):
    return importlib.import_module(f"examples.{name}.run").TASK


def test_the_demo_shows_invalid_outputs_becoming_valid(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tasks, "RUNS", tmp_path)
    tasks.main(azbz.TASK, ["--limit", "300", "--method", "auto"])
    shown = capsys.readouterr().out
    assert shown.count("(invalid: g = ") == shown.count("(g = 0)") == 3 and "require Target" in shown
    assert ["|", "auto", "|", "100.0", "|", "100.0"] in [line.split()[:6] for line in shown.splitlines()]


def test_nudging_converts_98_percent_on_azbz():
    model, examples = rt.from_pretrained(azbz.TASK.model_name), azbz.generate(None)["test"]
    results = rt.enforce(model, grammarc.load("azbz"), examples, "nudge", **azbz.TASK.options)
    converted = [result.valid for result in results if result.initial_g]
    assert len(converted) >= 100 and sum(converted) >= 0.98 * len(converted)


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in Path(azbz.TASK.model_name).iterdir()) < 300_000


def test_missing_data_says_where_to_get_it(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        tasks.main(task_named("snips"), [str(tmp_path)])
    assert stop.value.code == 2 and "github.com/sonos/nlu-benchmark" in capsys.readouterr().err


@pytest.mark.parametrize("name", DATA)
def test_each_spec_accepts_its_targets(shared, name):
    task = task_named(name)
    examples = task.read(shared(f"data/{DATA[name]}"))["dev"][:60]
    constraint = grammarc.load(task.spec)
    targets = [example["target"][0] if name == "span_qa" else example["target"] for example in examples]
    accepted = [constraint.bind_example(e).accepts(target) for e, target in zip(examples, targets, strict=True)]
    assert sum(accepted) >= 58  # a few published answers cut a word in two, or reword a name


def test_a_tree_becomes_the_papers_program():
    parse = parse_tree("(ROOT (S (NP-SBJ (DT The) (NN ball)) (VP (VBZ is) (NP (JJ red)))))")
    assert " ".join(parse.program) == "s s r r !NP s s r !NP r r !VP r r !S"
    assert [word for word, _ in parse.words] == ["the", "ball", "is", "red"]
    assert parse_tree("(ROOT (INTJ (UH Oh)) (. !))").program == ["s", "r", "!INTJ", "s", "r", "r", "!ROOT"]


@pytest.mark.parametrize(
    ("metric", "output", "target", "score"),
    [
        (bracket_f1, "ssrr!ssrrr!", "ssrr!ssr!rr!rr!", 2 * 2 / 6),
        (bracket_f1, "s s r r !VP", "s s r r !NP", 0),
        (bracket_f1, "r!ssrr!s", "ssrr!srr!", 2 / 3),
        (answer_f1, "the Denver Broncos.", "Broncos", 2 / 3),
        (
            slot_f1,
            '{"intent": "A", "slots": {"x": "\\"1", "y": "',
            '{"intent": "A", "slots": {"x": "\\"1", "y": "2"}}',
            0.8,
        ),
    ],
)
def test_task_metrics(metric, output, target, score):
    assert metric(output, target) == pytest.approx(score)
