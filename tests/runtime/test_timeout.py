"""Time is counted in the model's passes here, so nothing depends on the machine's speed."""

import time

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime import example
from tests.runtime.small_models import LIST, chars, table

ENDLESS = "[" + "1," * 40


def ticking(model, monkeypatch):
    """Each pass of the model takes a second. Gives the list of passes."""
    passes = []
    model.module.register_forward_hook(lambda *_: passes.append(1))
    monkeypatch.setattr(example, "perf_counter", lambda: float(len(passes)))
    return passes


@pytest.mark.parametrize("method", rt.METHODS)
@pytest.mark.parametrize("timeout", [5, 45])
@pytest.mark.parametrize("options", [{}, {"beams": 2, "n": 2}, {"temperature": 0.1}])
def test_the_timeout_bounds_the_whole_example(method, timeout, options, monkeypatch):
    model = table({ENDLESS: 1}, "]")
    passes = ticking(model, monkeypatch)
    [result] = rt.enforce(model, chars(LIST), ["x"], method, max_length=40, timeout=timeout, **options)
    assert len(passes) <= timeout + 2
    assert result.timed_out or len(passes) <= timeout
    assert result.valid or method in ("none", "paper", "nudge", "recover")


def test_a_search_that_is_cut_short_keeps_its_best_prefix(monkeypatch):
    model = table({"no": 0.9, "[1,2,3,4,5,6,7,8]": 0.1})
    ticking(model, monkeypatch)
    [result] = rt.enforce(model, chars('S -> "[" [0-9] ("," [0-9])* "]"'), ["x"], timeout=9)
    assert (result.output, result.timed_out, result.log_probability) == ("[1,2,3]", True, None)


def test_examples_of_a_batch_share_its_time(monkeypatch):
    model = table({"[1,2,3,4]": 1})
    ticking(model, monkeypatch)
    assert not any(result.timed_out for result in rt.enforce(model, chars(LIST), ["x"] * 4, timeout=3))


@pytest.mark.parametrize(
    ("progress", "quiet_seconds", "is_shown"), [(None, 0, False), (True, 0, True), (True, 60, False)]
)
def test_long_work_shows_progress_if_asked(progress, quiet_seconds, is_shown, monkeypatch, capsys):
    monkeypatch.setattr("grammarc_runtime.progress.QUIET_SECONDS", quiet_seconds)
    monkeypatch.setenv("TERM", "xterm")
    rt.enforce(table({"[1]": 1}), chars(LIST), ["x"] * 3, progress=progress)
    assert ("3/3" in capsys.readouterr().err) == is_shown


def test_a_bar_appears_while_the_work_goes_on(monkeypatch, capsys):
    monkeypatch.setattr("grammarc_runtime.progress.QUIET_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    shown = []

    def wait_for_bar(index, result):
        deadline = time.monotonic() + 30
        while "/3" not in "".join(shown) and time.monotonic() < deadline:
            time.sleep(0.01)
            shown.append(capsys.readouterr().err)

    rt.enforce(table({"[1]": 1}), chars(LIST), ["x"] * 3, progress=True, on_result=wait_for_bar)
    assert "/3" in "".join(shown)


@pytest.mark.parametrize("method", rt.METHODS)
def test_nan_scores_fail_their_record_only(method):
    model = table({"[1]": 1})
    model.module.register_forward_hook(
        lambda _, inputs, logits: logits.masked_fill((inputs[0] > 0).sum(1)[:, None, None] == 2, torch.nan)
    )
    good, bad = rt.enforce(model, chars(LIST), ["x", "xx"], method, errors="return")
    assert good.valid and isinstance(bad, grammarc.InputError) and "NaN" in str(bad)
