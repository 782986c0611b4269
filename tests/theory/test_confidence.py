import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from regretless.theory.confidence import interval

LAWS = {
    "fair": stats.bernoulli(0.5),
    "rare": stats.bernoulli(0.01),
    "steady": stats.beta(300, 100),
    "skewed": stats.beta(0.1, 2),
}


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_it_holds_at_all_counts_where_the_usual_interval_does_not(law):
    rewards = law.rvs((300, 3000), random_state=0)
    counts = np.unique(np.geomspace(1, 3000, 150).astype(int))
    totals, squares = (np.cumsum(rewards**k, axis=1)[:, counts - 1] for k in (1, 2))
    low, high = interval(counts, totals, squares)
    assert ((low > law.mean()) | (high < law.mean())).any(axis=1).mean() <= 0.05
    usual = abs(totals / counts - law.mean()) > 1.96 * law.std() / np.sqrt(counts)
    assert usual.any(axis=1).mean() > 0.25


@pytest.mark.parametrize(("count", "total"), [(1000, 300), (10**5, 100), (10**7, 5 * 10**6)])
def test_it_contains_the_exact_binomial_interval_and_is_at_most_twice_as_wide(count, total):
    exact = stats.binomtest(total, count).proportion_ci()
    low, high = interval(count, total, total)
    assert low < exact.low < exact.high < high
    assert high - low < 2 * (exact.high - exact.low)


def test_a_small_variance_narrows_it():
    low, high = interval(1000, 300, 90.1)
    assert 0.28 < low < 0.3 < high < 0.32


def test_no_data_gives_the_whole_range():
    assert interval(0, 0, 0) == (0, 1)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=20), st.integers(1, 10**4))
def test_missing_rewards_only_widen_it(rewards, copies):
    def sums(values):
        return (copies * np.sum(np.power(values, k)) for k in range(3))

    low, high = interval(*sums(rewards))
    wide_low, wide_high = interval(*sums(rewards[1:]), missing=copies)
    assert 0 <= wide_low <= low + 1e-9
    assert low <= np.mean(rewards) <= high
    assert high - 1e-9 <= wide_high <= 1
