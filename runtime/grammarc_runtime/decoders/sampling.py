"""Sampling as a ranking: stochastic beam search (Kool, van Hoof and Welling, 2019).

Think of each whole output as arriving after an exponential time whose rate is its probability. The first to arrive is
a sample, and the first k are k samples without replacement. A prefix arrives with the first output that begins with
it, so a beam that keeps the earliest prefixes finds the earliest outputs. A mask only removes outputs from the race:
the first valid one is a sample of the model, given that its output is valid.

Given a prefix's time t, its token i arrives at t + Eᵢ/pᵢ − minⱼ Eⱼ/pⱼ, where pᵢ is the probability of the prefix with
that token, and each E is a standard exponential. A rank is the logarithm of a time, which is on the scale of −log p.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp

from grammarc_runtime.decoders.cursor import IMPOSSIBLE
from grammarc_runtime.request import Sampling

Floats = NDArray[np.float64]


def tempered(scores: Floats, sampling: Sampling, allowed: NDArray[np.intp] | None) -> Floats:
    """The log-probabilities to sample from. `top_p` cuts among the `allowed` tokens, and leaves their total alone."""
    scores = log_softmax(scores / sampling.temperature)
    if sampling.top_p < 1:
        tokens = np.arange(len(scores)) if allowed is None else allowed
        tokens = tokens[np.argsort(-scores[tokens], kind="stable")]
        shares = np.exp(log_softmax(scores[tokens]))
        kept = 1 + np.searchsorted(shares.cumsum(), sampling.top_p)
        scores[tokens[:kept]] += logsumexp(scores[tokens]) - logsumexp(scores[tokens[:kept]])
        scores[tokens[kept:]] += IMPOSSIBLE
    return scores


def arrivals(rank: float, costs: Floats, random: np.random.Generator) -> Floats:
    """The rank of each token after a prefix of this `rank`. `costs` is −log p of the prefix with each token."""
    times = costs + np.log(random.standard_exponential(len(costs)))
    with np.errstate(divide="ignore"):  # the first token arrives with the prefix
        waits = times + np.log(-np.expm1(times.min() - times))
    return np.logaddexp(rank, waits)  # type: ignore[no-any-return]
