"""Every family passes the conformance suite, on the path that the self-check should choose for it."""

import contextlib

import pytest
import torch

import grammarc_runtime as rt
from tests.runtime.backends.families import FAMILIES, INPUTS, MAX_LENGTH, SPEC, generated, letters, tiny

SLOW = {"fsmt", "minimax", "openai-gpt", "recurrent_gemma", "rwkv"}

pytestmark = pytest.mark.filterwarnings("error:.* is decoded slowly")


@torch.no_grad()
def assert_scores_are_those_of_generate(model, net):
    """A random model's text may be the same by chance, but its logits cannot."""
    source, options = model.encode(INPUTS[1], "chars"), {"return_dict_in_generate": True, "output_logits": True}
    own = net.generate(torch.tensor([source]), min_new_tokens=6, max_new_tokens=6, suppress_tokens=[1], **options)
    logits, _ = model.advance(model.start([source]), own.sequences[:, -7:-1])
    torch.testing.assert_close(logits, torch.stack(own.logits, dim=1), atol=1e-3, rtol=0)


@pytest.mark.parametrize("family", sorted(FAMILIES))
def test_a_family_conforms(family):
    net = tiny(family)
    expected = [generated(net, letters(), text) for text in INPUTS]
    with pytest.warns(UserWarning, match="decoded slowly") if family in SLOW else contextlib.nullcontext():
        model = rt.from_transformers(net, letters())
    assert bool(model.batched_layers()) == (family not in SLOW)
    assert_scores_are_those_of_generate(model, net)
    assert rt.check_conformance(model, SPEC, INPUTS, expected=expected, max_length=MAX_LENGTH) == []
