"""Trying a user's noise before it is used."""

from collections.abc import Callable

import numpy as np

Noise = Callable[[float, np.random.Generator], float]

DRAWS = 200
BIAS = 0.05  # leaves room for mild clipping at 0 and 1


def faulty_noise(mean: float, outcome: float | Exception) -> ValueError:
    told = f"raised {outcome!r}" if isinstance(outcome, Exception) else f"gave {outcome:.9g}"
    return ValueError(f"noise must give a reward in [0, 1], but at mean {mean:.9g} it {told}")


def check_noise(noise: Noise, means: list[float]) -> None:
    """Refuse noise that would make the regret plainly wrong, or the seed meaningless."""
    for mean in means:
        rewards = _draws(noise, mean)
        if abs(np.mean(rewards) - mean) > BIAS + 5 * np.sqrt(mean * (1 - mean) / DRAWS):
            raise ValueError(
                f"noise must keep the mean, but at mean {mean:.6g} "
                f"its rewards average {np.mean(rewards):.3g}"
            )
        if _draws(noise, mean) != rewards:
            raise ValueError("noise must draw only from the rng that it is given")


def _draws(noise: Noise, mean: float) -> list[float]:
    rng = np.random.default_rng(0)
    try:
        rewards = [float(noise(mean, rng)) for _ in range(DRAWS)]
    except Exception as error:
        raise faulty_noise(mean, error) from error
    for reward in rewards:
        if not 0 <= reward <= 1:
            raise faulty_noise(mean, reward)
    return rewards
