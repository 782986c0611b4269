import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless import bounds
from regretless.theory.grids import ceil_root, regimes
from regretless.theory.optimism import kl_upper

# Computed at 50 digits, at (K, T, L) = (10, 10⁴, 1), (22, 10⁴, 5) and (100, 10⁶, 1).
CHECK_NUMBERS = [
    (lambda k, t, _: bounds.ucb_gap_free(t, k), (2751.05, 4080.47, 106077.37)),
    (lambda k, t, _: bounds.ucb_loose_product(t, k), (8699.58, 19139.08, 1060773.70)),
    (lambda k, t, _: bounds.ucb_loose_split(t, k), (8603.86, 18928.50, 1051504.35)),
    (lambda k, t, slope: bounds.master(t, k, slope), (3251.05, 5216.83, 111077.37)),
    (lambda _, t, slope: bounds.master_known_horizon(t, slope), (5190.03, 6318.34, 122185.11)),
    (lambda _, t, slope: bounds.doubling_sum(t, slope), (7280.87, 8782.79, 179034.50)),
    (lambda _, t, slope: bounds.doubling_closed_form(t, slope), (25622.41, 31192.31, 666466.22)),
    (lambda k, t, _: bounds.log_free(t, k, "moss", anytime=False), (1289.72, 1920.62, 40599.00)),
    (lambda k, t, _: bounds.log_free(t, k, "kl-ucb++"), (2051.83, 3051.01, 64699.00)),
    (lambda k, t, _: bounds.tsallis_inf(t, k), (1265.91, 1877.17, 40001.00)),
]


@pytest.mark.parametrize(("bound", "values"), CHECK_NUMBERS)
def test_check_numbers_alone_and_broadcast(bound, values):
    found = bound(10, 10**4, 1), bound(22, 10**4, 5), bound(100, 10**6, 1)
    assert found == pytest.approx(values, abs=0.0051)
    table = bound(10, [[1, 50], [10**4, 10**15]], 1)
    assert table.shape == (2, 2)
    assert table[1, 0] == found[0]


def test_gap_dependent_bounds():
    assert bounds.ucb_gap_dependent(10**4, np.arange(9) / 10) == pytest.approx(2009.79, abs=0.005)
    assert bounds.ucb_gap_dependent(10**4, [0, 0]) == 0
    assert bounds.ucb_pulls(np.e, 0.5) == pytest.approx(34)


def test_where_the_closed_forms_first_say_something():
    assert bounds.master_known_horizon(1214, 1) > 1214
    assert bounds.master_known_horizon(1215, 1) <= 1215
    assert bounds.doubling_closed_form(255_857, 1) > 255_857
    assert bounds.doubling_closed_form(255_858, 1) <= 255_858


@given(st.integers(1, 10**12), st.floats(0, 100))
def test_each_closed_form_is_above_what_it_simplifies(horizon, slope):
    exact = bounds.master(horizon, ceil_root(horizon, 3), slope)
    assert exact <= bounds.master_known_horizon(horizon, slope)
    assert bounds.doubling_sum(horizon, slope) <= bounds.doubling_closed_form(horizon, slope)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bounds.ucb_gap_free(0, 2), "horizon"),
        (lambda: bounds.ucb_gap_free([10, np.nan], 2), "horizon.*nan"),
        (lambda: bounds.ucb_gap_free(10, 2.5), "arms.*2.5"),
        (lambda: bounds.master(10, 2, -1), "lipschitz.*-1"),
        (lambda: bounds.ucb_pulls(10, 0), "gap"),
        (lambda: bounds.log_free(10, 2, "ucb"), "index.*'moss'"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@given(st.integers(1, 10**5), st.integers(2, 6), st.sampled_from([-1, 0, 1]))
def test_roots_are_exact_beside_perfect_powers(root, degree, step):
    value = max(1, root**degree + step)
    found = ceil_root(value, degree)
    assert (found - 1) ** degree < value <= found**degree


def test_regimes_are_those_of_the_notes():
    assert list(regimes(17)) == [(0, 2), (2, 2), (4, 4), (8, 8), (16, 16)]


@given(st.floats(0, 1), st.floats(-30, 3))
def test_the_index_inverts_kl(p, log_level):
    def kl(q):
        one = mpmath.mpf(1)
        return sum(a * mpmath.log(a / b) for a, b in ((one * p, q), (one - p, one - q)) if a)

    with mpmath.workdps(60):
        low, high = mpmath.mpf(p), mpmath.mpf(1)
        for _ in range(70 * (p < 1)):
            middle = (low + high) / 2
            low, high = (middle, high) if kl(middle) <= np.exp(log_level) else (low, middle)
    assert kl_upper(p, np.exp(log_level)) == pytest.approx(float(low), abs=1e-13)
