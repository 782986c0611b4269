"""The constants of docs/bounds.md, and the bound for nested grids."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import erfc

from regretless import Refine, bounds
from regretless.policies.setting import Facts, Setting
from regretless.theory.bounds.finite import INDEX_CONSTANTS


def larger_g(x):
    return np.log(x * (1 + np.log(x) ** 2))


def dip_of_moss():
    x = 7.0 ** -np.arange(60)
    b = np.sqrt(x * np.log(1 / x) / 2)
    w = np.diff(b) / np.diff(x)
    u = b[1:] - w * x[1:]
    assert (w + 0.46 > 0).all()
    return 0.46 + np.sum(np.exp(-8 * u * (w + 0.46)) / (8 * u))


def dip_of_kl(g, start):
    x, kappa = 1.2 ** -np.arange(1000), np.sqrt(np.e / 2)
    reach = np.sqrt(x[1:]) * (np.sqrt(g(1 / x) / x)[:-1] + kappa * start)
    series = np.sum(np.sqrt(np.pi / x[1:]) / (2 * kappa) * erfc(reach))
    return start + np.sqrt(np.pi / 8) * erfc(np.sqrt(2) * start) + series


@pytest.mark.parametrize(
    ("index", "g", "dip"),
    [
        ("moss", np.log, dip_of_moss()),
        ("moss-phi", larger_g, dip_of_moss()),
        ("kl-ucb+", np.log, dip_of_kl(np.log, 1.4)),
        ("kl-ucb++", larger_g, dip_of_kl(larger_g, 1.0)),
    ],
)
def test_constants_are_the_proofs_values_rounded_up(index, g, dip):
    excess = quad(lambda x: np.sqrt(g(1 / x) / (2 * x)), 0, 1)[0] + np.sqrt(2)
    low, high = INDEX_CONSTANTS[index]
    assert 0 <= low - dip < 0.01
    assert 0 <= high - excess < 0.01


@pytest.mark.parametrize(
    ("horizon", "lipschitz", "free", "uniform"),
    [(1e4, 1, 4463.80, 2715.57), (1e4, 5, 10420.80, 4204.82), (1e6, 1, 127884.48, 86318.33)],
)
def test_nested_values(horizon, lipschitz, free, uniform):
    assert bounds.nested(horizon, lipschitz, index="kl-ucb++") == pytest.approx(free, abs=0.01)
    found = bounds.nested(horizon, lipschitz, index="moss", uniform=True)
    assert found == pytest.approx(uniform, abs=0.01)


def refine_bound(times, lipschitz, dimension=1, exponent=1.0, missing=0):
    setting = Setting(0, dimension, None, lipschitz, exponent)
    return Refine().guarantee(Facts(setting, 1.0, missing=missing), np.asarray(times, float))


def test_refines_bound_by_hand():
    # One cell up to round 31, then two. The clock may reach 17/16 · 48 = 51.
    first = 3 + 2 * 31 + 2 * 2.42 * 31**0.5 + 3.19 * 31**0.5
    second = 7 + 17 + 2 * 2.42 * 2**0.5 * (48**0.5 - 31**0.5) + 3.19 * (2 * 51) ** 0.5
    assert refine_bound(48, 1, missing=3) == pytest.approx(first + second + 4 * 96**0.5)


def test_refines_closed_form():
    starts = 4 * 8.0 ** np.arange(1, 16)
    times = np.unique(np.r_[1:5000, starts, starts - 1, np.geomspace(1, 1e15, 5000).round()])
    flat = refine_bound(times, 0)
    assert (flat <= 12.2 * times ** (2 / 3)).all()
    assert (refine_bound(times, 1) - flat <= 7.5 * times ** (2 / 3)).all()


@pytest.mark.parametrize(("dimension", "exponent"), [(1, 1), (1, 0.5), (2, 1), (3, 0.5)])
def test_refines_bound_has_the_rate_of_the_lower_bound(dimension, exponent):
    times = 1e9 * 2 ** ((dimension + 2 * exponent) * np.array([0, 3]))
    upper = refine_bound(times, 1, dimension, exponent)
    ratios = upper / bounds.minimax_lipschitz(times, 1, dimension, exponent)
    assert 1 < ratios[0] == pytest.approx(ratios[1], rel=0.03)
