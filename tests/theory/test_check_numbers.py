"""Bounds that are built from several formulas, against values worked out to 50 digits."""

import numpy as np
import pytest

from regretless import bounds


@pytest.mark.parametrize(
    ("cells", "horizon", "lipschitz", "guarded", "free", "uniform"),
    [
        (10, 10**4, 1, 4368.06, 4463.80, 2715.57),
        (22, 10**4, 5, 8065.50, 10420.80, 4204.82),
        (100, 10**6, 1, 94699.00, 127884.48, 86318.33),
    ],
)
def test_fixed_and_nested_grids(cells, horizon, lipschitz, guarded, free, uniform):
    found = [
        2 * lipschitz * horizon / cells + bounds.log_free(horizon, cells, "kl-ucb++", guard=1),
        bounds.nested(horizon, lipschitz, index="kl-ucb++"),
        bounds.nested(horizon, lipschitz, index="moss", uniform=True),
    ]
    assert found == pytest.approx([guarded, free, uniform], abs=0.005)


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0.01, 0.02, 0.3, 0.4, 0.5, 0.6, 0.795, 0.8, 0.805], 23226.24),
        ([0.01] * 3 + [0.02] * 3 + [0.05] * 2 + [0.1], 8167.72),
    ],
)
def test_the_gap_dependent_bound_on_the_benchmark_arms(means, expected):
    gaps = max(means) - np.array(means)
    assert bounds.ucb_gap_dependent(10**4, gaps) == pytest.approx(expected, abs=0.005)
