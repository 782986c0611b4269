"""The standard test functions, with Bernoulli rewards."""

from collections.abc import Callable

import numpy as np

from regretless.environments.continuum import Continuum


def tent() -> Continuum:
    """0.9 − |x − 0.37|."""
    return Continuum(lambda x: 0.9 - abs(x - 0.37), lipschitz=1, maximum=0.9, name="tent")


def garland() -> Continuum:
    """x(1 − x)(4 − √|sin 60x|): many cusps, Hölder with exponent ½."""
    # Over a step h the root moves f by at most √(60h)/4, and x(1 − x) by 4·min(h, ¼) ≤ 2√h.
    return Continuum(
        lambda x: x * (1 - x) * (4 - np.sqrt(abs(np.sin(60 * x)))),
        lipschitz=4,
        exponent=0.5,
        maximum=4 * np.pi / 6 * (1 - np.pi / 6),
        name="garland",
    )


def sines() -> Continuum:
    """(sin 13x · sin 27x + 1)/2: several peaks of nearly equal height."""
    return Continuum(
        lambda x: (np.sin(13 * x) * np.sin(27 * x) + 1) / 2, lipschitz=13.5, name="sines"
    )


def needle() -> Continuum:
    """0.5 + max(0, 0.05 − |x − 0.37|): flat but for one low, narrow peak."""
    return Continuum(
        lambda x: 0.5 + np.maximum(0.0, 0.05 - abs(x - 0.37)),
        lipschitz=1,
        maximum=0.55,
        name="needle",
    )


def pyramid() -> Continuum:
    """0.9 − 0.8·max(|x − 0.3|, |y − 0.8|), on the unit square."""
    return Continuum(
        lambda x: 0.9 - 0.8 * np.maximum(abs(x[0] - 0.3), abs(x[1] - 0.8)),
        lipschitz=0.8,
        dimension=2,
        maximum=0.9,
        name="pyramid",
    )


NAMED: dict[str, Callable[[], Continuum]] = {
    build.__name__: build for build in (tent, garland, sines, needle, pyramid)
}
