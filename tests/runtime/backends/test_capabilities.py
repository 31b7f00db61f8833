"""New kinds of back end, each of which is one class here and nothing elsewhere."""

import math
import re

import pytest
import torch
from torch import nn

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.compare import compare
from grammarc_runtime.losses import RepairLoss
from tests.runtime.small_models import chars

ANSWERS = chars('S -> [bc] "a" | "a=b"')


class Echo(rt.GeneratesText):
    """No weights and no tokens: it answers with its prompt."""

    def generate_text(self, requests):
        if any(request.prompt == "!" for request in requests):
            raise ConnectionError("the line went dead")
        return [request.prompt for request in requests]


class Judge(Echo, rt.ScoresText):
    def score_text(self, request, outputs):
        return [float(output == request.record["likes"]) - 1 for output in outputs]


class Bigrams(rt.StepsTokens):
    """No weights, but logits: it likes "aa…", then "ca", then "ba"."""

    table = torch.tensor([[0, 0.5, 0.1, 0.4], [0.4, 0.6, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]]).log()

    def encode_request(self, request):
        return None

    def vocabulary(self, unit):
        return rt.Vocabulary(["", "a", "b", "c"], unit, bos=0, eos=0)

    def start(self, sources):
        return None

    def advance(self, state, tokens):
        return self.table[tokens], state


class Pitch(rt.Model):
    """Names a tone's pitch: "a" for 1 Hz, "b" for 2 Hz or "c" for 3 Hz."""

    input_field = "audio"

    def __init__(self):
        super().__init__(nn.Linear(4, 4, bias=False))
        nn.init.eye_(self.module.weight)

    def encode_request(self, request):
        second = torch.tensor(request.record["audio"][: request.record["sampling_rate"]])
        return torch.fft.rfft(second).abs()[:4]

    def vocabulary(self, unit):
        return rt.Vocabulary(["", "a", "b", "c"], unit, bos=0, eos=0)

    def logits(self, sources, prefix):
        ending = torch.tensor([20.0, 0, 0, 0])
        return torch.where(prefix[..., None] == 0, self.module(torch.stack(sources))[:, None], ending)


def tone(**loudness):
    hertz = {"a": 1, "b": 2, "c": 3}
    waves = [[level * math.sin(math.tau * hertz[name] * t / 8) for t in range(8)] for name, level in loudness.items()]
    return {"audio": [sum(samples) for samples in zip(*waves, strict=True)], "sampling_rate": 8}


def test_text_alone_is_checked_respaced_and_repaired():
    results = rt.enforce(Echo(), ANSWERS, ["ba", "a = b", "bax"], batch_size=2)
    assert [(result.output, result.method) for result in results] == [
        ("ba", "none"),
        ("a=b", "repair"),
        ("ba", "repair"),
    ]
    assert [result.g for result in rt.enforce(Echo(), ANSWERS, ["ba", "bax"], "none")] == [0, 1]


@pytest.mark.parametrize("method", ["repair", "auto"])
def test_scores_break_the_ties_between_repairs(method):
    records = [{"input": "xa", "likes": answer} for answer in ("ba", "ca")]
    results = rt.enforce(Judge(), chars('S -> "ba" | "ca"'), records, method)
    assert [result.output for result in results] == ["ba", "ca"]


@pytest.mark.parametrize(("method", "output"), [("none", "aaaa"), ("repair", "ca"), ("mask", "ca"), ("auto", "ca")])
def test_tokens_without_gradients(method, output):
    [result] = rt.enforce(Bigrams(), chars('S -> "ba" | "ca"'), ["x"], method, max_length=4)
    assert (result.output, result.steps) == (output, 0)


@pytest.mark.parametrize(
    ("backend", "options", "message"),
    [
        (Echo, {"method": "mask"}, "'mask' needs a model that can step token by token, which Echo cannot"),
        (Judge, {"method": "nudge"}, "give gradients, which Judge cannot; choose from none, repair, auto"),
        (Bigrams, {"method": "paper"}, "which Bigrams cannot; choose from none, repair, mask, auto"),
        (Echo, {"beams": 2}, "beams needs a model that can step token by token"),
        (Bigrams, {"weights": "decoder"}, "weights needs a model that can give gradients"),
        (Bigrams, {"soft": lambda text, output: 0}, "soft needs a model that can give gradients"),
        (nn.Identity, {}, "it is a Identity"),
    ],
)
def test_what_a_back_end_cannot_serve_is_refused_before_any_work(backend, options, message):
    with pytest.raises(grammarc.InputError, match=re.escape(message)):
        rt.enforce(backend(), ANSWERS, [], **options)


def test_a_failed_request_costs_no_other_its_result():
    first, failed, last = rt.enforce(Echo(), ANSWERS, ["ba", "!", "ca"], errors="return")
    assert (first.output, str(failed), last.output) == ("ba", "ConnectionError: the line went dead", "ca")


@pytest.mark.parametrize(("name", "reply"), [("generate_text", []), ("generate_text", [None]), ("score_text", [])])
def test_a_malformed_reply_is_named(name, reply):
    backend = Judge()
    setattr(backend, name, lambda *arguments: reply)
    with pytest.raises(grammarc.InputError, match=f"{name} must return"):
        rt.enforce(backend, ANSWERS, ["xa"])


def test_methods_can_be_compared_without_weights():
    comparison = compare(Echo(), ANSWERS, [{"input": "bax", "target": "ba"}], ["auto"])
    assert [row.accuracy for row in comparison.rows] == [0, 1]


@pytest.mark.parametrize("method", ["nudge", "repair", "mask", "auto"])
def test_audio_in_place_of_text(method):
    results = rt.enforce(Pitch(), chars('S -> "b" | "c"'), [tone(b=1), tone(a=1, c=0.8), tone(a=1, b=0.8)], method)
    assert [(result.initial_output, result.output) for result in results] == [("b", "b"), ("a", "c"), ("a", "b")]


def test_a_record_without_its_audio_fails_alone():
    heard, silent = rt.enforce(Pitch(), chars('S -> "b"'), [tone(b=1), "b"], errors="return")
    assert heard.valid
    assert str(silent) == "the model reads the field 'audio'; the record's fields are input"


def test_a_loss_on_audio():
    model, loss = Pitch(), RepairLoss(chars('S -> "c"'))
    loss(model, [tone(a=1)]).backward()
    assert model.module.weight.grad[3, 1] < 0 < model.module.weight.grad[1, 1]
    with pytest.raises(grammarc.InputError, match="give gradients"):
        loss(Echo(), ["a"])
