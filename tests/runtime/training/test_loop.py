import pytest
import torch
from torch import nn

from grammarc import InputError
from grammarc_runtime.training.loop import Updater, fit


def line(max_norm=None):
    """One weight, at 0, under plain descent whose rate halves from 1 at each step."""
    net = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(net.weight)
    optimizer = torch.optim.SGD(net.parameters(), lr=1.0)
    return net, Updater(optimizer, torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5), max_norm)


def test_steps_are_clipped_scheduled_and_reported():
    (net, updater), seen = line(max_norm=2.0), []
    fit(
        net,
        updater,
        lambda: [1.0, 8.0],
        lambda slope: slope * net.weight.sum(),
        epochs=2,
        after_step=lambda slope, loss: seen.append((loss / slope, net.training)),
        after_epoch=lambda: seen.append((net.weight.item(), net.training)),
    )
    weights, modes = zip(*seen, strict=True)
    assert weights == pytest.approx([0, -1, -2, -2, -2.25, -2.5])
    assert modes == (True, True, False) * 2


def test_a_loss_that_is_not_finite_never_reaches_the_weights():
    net, updater = line()
    with pytest.raises(InputError, match="diverged at step 2"):
        fit(net, updater, lambda: [1.0, torch.nan], lambda slope: slope * net.weight.sum())
    assert net.weight.item() == -1
