"""The scout: a descent of the tree, in which each node is a two-armed bandit between its halves.

It is tuned for small regret, and nothing is proven of it. No constant has the unit of a reward,
so it plays the same when all rewards are scaled or shifted.
"""

import math

import numpy as np

from regretless.policies.refine.census import Census

BOLDNESS = 4.0  # the weight of exploration at the root, before it falls with the rewards
FADING = 0.14  # the rate at which that weight falls with each halving of every axis
MEAN_PRIOR = 7.0  # a half starts with this many rewards at the mean of the whole
VARIANCE_PRIOR = 6.0  # and with this many at its variance
OWN_VARIANCE = 0.2  # the share of the half's own variance in its bonus
RUGGEDNESS = 6.0  # the weight of the squared lift, which stands for peaks yet to be found
KNEE = 0.1
BASE = 1.4
PERSISTENCE = 0.06  # keeps a half in play for a power of the rounds, not just a logarithm
ASIDE = 0.14  # more exploration in cells that get few of the rounds
LEAST_VARIANCE = 1e-18  # with equal rewards, the half with fewer trials wins
BONUS_PRIOR = 5.5


def descend(census: Census, node: int, rng: np.random.Generator) -> int:
    """The most promising leaf in a node."""
    tree, pulls, sums, squares, waiting, lift = census
    variance = _variance(pulls[0], sums[0], squares[0], 0.0) + LEAST_VARIANCE
    fading = math.exp(-FADING / tree.dimension)
    boldness, rounds = (
        BOLDNESS * math.exp(-FADING * tree.depth[node] / tree.dimension),
        pulls[0] + waiting[0] + 1.0,
    )
    while tree.lower[node]:
        lower, trials = tree.lower[node], pulls[node] + waiting[node] + 1.0
        variance = _variance(pulls[node], sums[node], squares[node], variance)
        prior = MEAN_PRIOR * sums[node] / pulls[node]
        rugged = max(0.0, lift[lower], lift[lower + 1])
        shared = (1.0 - OWN_VARIANCE) * variance + RUGGEDNESS * rugged * rugged
        weight = KNEE + boldness / math.sqrt(math.sqrt(trials))
        base = BASE + ASIDE * math.log(rounds / trials)
        lead = 0.0
        for half in range(lower, lower + 2):
            count, total = pulls[half], sums[half]
            spread = shared + OWN_VARIANCE * _variance(count, total, squares[half], variance)
            inverse = 1.0 / (count + waiting[half] + BONUS_PRIOR)
            level = (
                base
                + math.log(trials / (count + waiting[half] + 1.0))
                + PERSISTENCE * math.sqrt(trials * inverse)
            )
            bonus = math.sqrt(weight * spread * inverse * max(level, 0.0))
            lead = (total + prior) / (count + MEAN_PRIOR) + bonus - lead
        node = lower + (lead > 0.0 if lead else rng.random() < 0.5)
        boldness *= fading
    return node


def _variance(count: float, total: float, squares: float, prior: float) -> float:
    deviations = max(0.0, squares - total * total / count) if count else 0.0
    return (deviations + VARIANCE_PRIOR * prior) / (count + VARIANCE_PRIOR)
