import numpy as np


def binomial(count: int, chance: float, rng: np.random.Generator) -> int:
    return rng.binomial(count, chance)
