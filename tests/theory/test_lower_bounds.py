import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import rel_entr

from regretless import bounds, problems


def hidden_peak(horizon, regions, height):
    """The bound for one family, by a root finder on SciPy's divergence."""
    p = 1 / regions
    level = horizon / regions * (rel_entr(0.5, 0.5 + height) + rel_entr(0.5, 0.5 - height))

    def excess(q):
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q) - level

    top = 1 - 1e-15
    return horizon * height * (1 - (brentq(excess, p, top) if excess(top) > 0 else 1))


@pytest.mark.parametrize(
    ("means", "constant"),
    [
        (np.arange(1, 10) / 10, 7.5165),
        ([0.01, 0.02, 0.3, 0.4, 0.5, 0.6, 0.795, 0.8, 0.805], 101.0451),
        ([0.01] * 3 + [0.02] * 3 + [0.05] * 2 + [0.1], 14.4523),
        ([0.3, 1.0], 0),
        ([0.4, 0.4], 0),
        ([0.4], 0),
    ],
)
def test_lai_robbins_constants(means, constant):
    assert bounds.lai_robbins([1, math.e], means) == pytest.approx([0, constant], abs=1e-4)


def test_lipschitz_minimax_values_and_limit():
    horizons = [10**4, 10**5, 10**6]
    assert bounds.minimax_lipschitz(horizons, 1) == pytest.approx(
        [126.06, 623.39, 2999.18], abs=0.01
    )
    assert [len(problems.bumps(horizon)) for horizon in horizons] == [27, 55, 117]
    limit = (12 * math.e) ** (-1 / 3)
    assert bounds.minimax_lipschitz(1e15, 8) / 2e10 == pytest.approx(limit, rel=1e-3)


@given(st.integers(1, 10**5), st.floats(0.05, 20), st.integers(1, 4), st.floats(0.5, 1))
def test_lipschitz_minimax_takes_the_best_number_of_bumps(horizon, lipschitz, dimension, exponent):
    best = max(
        hidden_peak(horizon, sides**dimension, min(lipschitz * (2 * sides) ** -exponent, 0.49))
        for sides in np.unique(np.geomspace(2, 10**4, 150).round())
    )
    found = bounds.minimax_lipschitz(horizon, lipschitz, dimension, exponent)
    assert best * (1 - 1e-5) <= found <= best * 1.02


@pytest.mark.parametrize(
    ("arms", "horizon", "half_root"),
    [(10, 10**4, 67.21), (22, 10**4, 118.26), (100, 10**6, 2876.12)],
)
def test_finite_minimax_is_a_little_above_its_value_at_half_the_root(arms, horizon, half_root):
    assert half_root - 0.01 <= bounds.minimax_finite(horizon, arms) <= 1.05 * half_root


@given(st.integers(2, 10**4), st.floats(1, 1e9))
def test_finite_minimax_lies_between_the_closed_form_and_moss(arms, rounds_per_arm):
    horizon = arms * rounds_per_arm
    lower = bounds.minimax_finite(horizon, arms)
    assert math.sqrt(arms * horizon) / 18 <= lower
    assert lower <= bounds.log_free(horizon, arms, "moss", anytime=False)


def test_nothing_is_lost_with_one_arm_or_a_flat_function():
    assert bounds.minimax_finite(1000, 1) == 0
    assert bounds.minimax_lipschitz(1000, 0) == 0
