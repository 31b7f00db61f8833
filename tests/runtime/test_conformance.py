"""Each check of the conformance suite finds the fault that it is there for."""

import pytest
import torch
from torch import nn

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import SPECIALS, chars

SYMBOLS, SPEC, INPUTS = [*SPECIALS, "a", "b"], chars('S -> "abba"'), ["a", "bab"]


class Sums(rt.Model):
    """Its state is the sum of what it has read."""

    def __init__(self):
        random = torch.Generator().manual_seed(0)
        super().__init__(nn.Embedding.from_pretrained(torch.randn(5, 5, generator=random)))

    def encode(self, text, unit):
        return [SYMBOLS.index(symbol) for symbol in text]

    def vocabulary(self, unit):
        return rt.Vocabulary(SYMBOLS, unit, bos=1, eos=2, silent=[0])

    def start(self, sources):
        return torch.stack([self.module(torch.tensor(source)).sum(0) for source in sources])

    def advance(self, state, tokens):
        sums = state[:, None] + self.module(tokens).cumsum(1)
        return sums.sin(), sums[:, -1]


class ReadsPadding(Sums):
    def start(self, sources):
        width = max(map(len, sources))
        return super().start([source + [0] * (width - len(source)) for source in sources])


class NotCausal(Sums):
    def advance(self, state, tokens):
        logits, state = super().advance(state, tokens)
        return logits.flip(1), state


class LosesOrder(Sums):
    def select(self, state, rows):
        return state[rows.sort().values]


class SpoilsState(Sums):
    def select(self, state, rows):
        chosen = state[rows]
        state.data.zero_()
        return chosen


class OtherLogits(Sums):
    def logits(self, sources, prefix):
        return self.module(prefix)


class Detached(Sums):
    def advance(self, state, tokens):
        return tuple(part.detach() for part in super().advance(state, tokens))


class WritesWeights(Sums):
    def start(self, sources):
        with torch.no_grad():
            self.module.weight.mul_(1)
        return super().start(sources)


class CountsBatch(rt.GeneratesText):
    def generate_text(self, requests):
        return ["a" * len(requests)] * len(requests)


class Fails(rt.GeneratesText):
    def generate_text(self, requests):
        raise KeyError("weights")


def test_a_sound_model_passes():
    assert rt.check_conformance(Sums(), SPEC, INPUTS, max_length=5) == []


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (ReadsPadding, "stepping: the logits differ in a batch"),
        (NotCausal, "stepping: the logits differ when tokens are read together"),
        (LosesOrder, "stepping: the logits differ after selecting the rows [1, 0, 0]"),
        (SpoilsState, "stepping: the logits differ in a state that rows were selected from"),
        (OtherLogits, "stepping: the logits differ from those of `logits`"),
        (OtherLogits, "stepping: the gradient differs from that of `logits`"),
        (Detached, "stepping: the logits have no gradient in the weights of `module`"),
        (WritesWeights, "the model's weights changed"),
        (CountsBatch, "method 'none': it gives 'aa' in a batch, and 'a' alone"),
        (Fails, "plain decoding: KeyError: 'weights'"),
    ],
)
def test_a_fault_is_named(kind, fault):
    assert fault in rt.check_conformance(kind(), SPEC, INPUTS, max_length=5)


def test_other_outputs_than_expected_are_faults():
    faults = rt.check_conformance(CountsBatch(), SPEC, INPUTS, expected=["aa", "b"])
    assert [fault for fault in faults if fault.startswith("plain")] == [
        "plain decoding: it gives 'aa', where the model's own gives 'b'"
    ]


def test_a_check_that_would_try_nothing_says_so():
    [fault] = rt.check_conformance(Sums(), chars("S -> .*"), INPUTS, max_length=5)
    assert "no method is tried" in fault
    with pytest.raises(grammarc.InputError, match="at least two inputs"):
        rt.check_conformance(Sums(), SPEC, INPUTS[:1])
