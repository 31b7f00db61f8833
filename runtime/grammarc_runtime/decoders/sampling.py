"""Sampling, on the device of the scores. In a search it is a ranking: stochastic beam search (Kool et al., 2019).

Think of each whole output as arriving after an exponential time whose rate is its probability. The first to arrive is
a sample, and the first k are k samples without replacement. A prefix arrives with the first output that begins with
it, so a beam that keeps the earliest prefixes finds the earliest outputs. A mask only removes outputs from the race:
the first valid one is a sample of the model, given that its output is valid.

Given a prefix's time t, its token i arrives at t + Eᵢ/pᵢ − minⱼ Eⱼ/pⱼ, where pᵢ is the probability of the prefix with
that token, and each E is a standard exponential. A rank is the logarithm of a time, which is on the scale of −log p.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import softplus

from grammarc_runtime.decoders.cursor import IMPOSSIBLE
from grammarc_runtime.request import Sampling


def tempered(scores: Tensor, sampling: Sampling) -> Tensor:
    """The log-probabilities [..., V] to sample from. `top_p` cuts off the least likely, and the rest share their
    part."""
    scores = (
        ((scores - scores.amax(-1, keepdim=True)) / sampling.temperature).nan_to_num(neginf=IMPOSSIBLE).log_softmax(-1)
    )
    if sampling.top_p == 1:
        return scores
    ordered, tokens = scores.sort(dim=-1, descending=True, stable=True)
    shares = ordered.exp()
    is_cut = torch.zeros_like(tokens, dtype=torch.bool).scatter(
        -1, tokens, shares.cumsum(-1) - shares >= sampling.top_p
    )
    return (scores + IMPOSSIBLE * is_cut).log_softmax(-1)


def drawn(scores: Tensor, chances: Tensor) -> Tensor:
    """The token [...] at which the sum of the probabilities of `scores` [..., V] passes each of `chances`, from 0 to
    1."""
    sums = scores.exp().cumsum(-1)
    total = sums[..., -1:]
    goal = torch.minimum(chances[..., None] * total, total.nextafter(torch.zeros_like(total)))
    return torch.searchsorted(sums, goal, right=True)[..., 0]


def delays(lead: float, costs: Tensor, generator: torch.Generator) -> Tensor:
    """What each token adds to a prefix's rank. `costs` [V] are the tokens' −log p, and `lead` is that of the prefix,
    less its rank."""
    times = costs + torch.empty_like(costs).exponential_(generator=generator).log()
    return softplus(lead + times + (-(times.min() - times).expm1()).log())  # the first token arrives with the prefix
