import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest

from regretless.theory.divergence import kl_bernoulli, kl_bernoulli_inverse

SMALLEST_NORMAL = sys.float_info.min


def exact(p, q):
    with mpmath.workdps(400):
        p, q = mpmath.mpf(p), mpmath.mpf(q)
        pairs = [(a, b) for a, b in ((p, q), (1 - p, 1 - q)) if a]
        return sum(a * mpmath.log(a / b) if b else mpmath.inf for a, b in pairs)


def awkward_chances(rng, size):
    """Spread over the interval, and over every scale at both of its ends."""
    kinds = [
        rng.random(size),
        10 ** rng.uniform(-323, 0, size),
        10 ** rng.uniform(-12, 0, size),
        1 - 10 ** rng.uniform(-17, 0, size),
    ]
    return np.choose(rng.integers(4, size=size), kinds)


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (0, 0.2, 0.223143551314),
        (1, 0.2, 1.60943791243),
        (0, 0, 0),
        (1, 1, 0),
        (0.3, 0.3, 0),
        (0.2, 0, math.inf),
        (0.2, 1, math.inf),
        (0, 1, math.inf),
        (0.5, 2.0**-1070, 370.140594419),
        (0.25, 0.25 + 2.0**-32, 1.44560289605e-19),
        (0.1, 0.9, 1.7577796619),
        (0, 0.5, 0.6931471806),
        (0.5, 5e-324, 371.5268887801),
    ],
)
def test_known_values(p, q, expected):
    for found in (kl_bernoulli(float(p), float(q)), kl_bernoulli([p], [q])[0]):
        assert found == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_billionth_apart():
    assert kl_bernoulli(0.3, 0.3 + 1e-9) == pytest.approx(2.38095e-18, rel=1e-5, abs=0)


def test_twelve_digits_over_the_whole_range():
    rng = np.random.default_rng(0)
    p = awkward_chances(rng, 2400)
    nudge = rng.choice([-1, 1], 2400) * 10 ** rng.uniform(-16, 0, 2400)
    nudge[::2] = rng.uniform(-0.3, 0.3, 1200)
    q = np.clip(p + np.minimum(p, 1 - p) * nudge, 0, 1)
    q[::3] = awkward_chances(rng, 800)
    expected = [float(exact(a, b)) for a, b in zip(p, q, strict=True)]
    for found in (kl_bernoulli(p, q), list(map(kl_bernoulli, p, q))):
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12 * SMALLEST_NORMAL)


@pytest.mark.parametrize(
    ("p", "level", "expected"),
    [
        (0, 0.2, 0.1812692469),
        (0.1, 0.2, 0.3783915488),
        (0.5, 0.2, 0.7870888164),
        (0.9, 0.2, 0.9944894894),
        (0, 3, 1 - math.exp(-3)),
        (0.3, 0, 0.3),
        (1, 0.2, 1),
        (0.3, math.inf, 1),
        (0.3, 1e300, 1),
    ],
)
def test_known_inverses(p, level, expected):
    assert kl_bernoulli_inverse(p, level) == pytest.approx(expected, rel=1e-9)
    assert kl_bernoulli_inverse([p], [level])[0] == pytest.approx(expected, rel=1e-9)


def test_the_inverse_brackets_its_level_to_twelve_digits():
    rng = np.random.default_rng(1)
    p = awkward_chances(rng, 1500).clip(1e-300)
    levels = np.minimum(p, 1 - p) * 10 ** rng.uniform(-30, 8, 1500)
    levels[::3] = 10 ** rng.uniform(-8, 2, 500)
    levels[1::9] = 10 ** rng.uniform(-300, 0, len(levels[1::9]))
    for mean, level, q in zip(p, levels, kl_bernoulli_inverse(p, levels), strict=True):
        assert mean <= q <= 1
        assert exact(mean, max(mean, q * (1 - 1e-12))) <= level
        assert q * (1 + 1e-12) >= 1 or exact(mean, q * (1 + 1e-12)) >= level


@pytest.mark.parametrize("function", [kl_bernoulli, kl_bernoulli_inverse])
def test_broadcasting(function):
    rows, columns = np.linspace(0, 1, 101)[:, None], np.linspace(0.1, 0.9, 97)
    table = function(rows, columns)
    assert table.shape == (101, 97)
    assert table[99, 5] == pytest.approx(function(0.99, columns[5]), rel=1e-12)
    assert isinstance(function(0, 1), float)
    assert function([], 0.5).shape == (0,)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (kl_bernoulli, (1.2, 0.5), r"p must be a number in \[0, 1\], got 1.2"),
        (kl_bernoulli, (0.5, [0.1, math.nan]), "q must be .* got nan"),
        (kl_bernoulli, ([0.1, 0.2], [0.1] * 3), r"p of shape \(2,\) and q of shape \(3,\)"),
        (kl_bernoulli_inverse, (0.5, -1.0), "level must be"),
        (kl_bernoulli_inverse, (0.5, math.nan), "level must be"),
        (kl_bernoulli_inverse, (0.5, "high"), "level must be"),
        (kl_bernoulli_inverse, (0.5, [[1], [1, 2]]), "level must be"),
    ],
)
def test_refusals(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_neither_scipy_nor_numba_is_loaded():
    code = (
        "import sys, regretless as rl; rl.kl_bernoulli([0.1], rl.kl_bernoulli_inverse(0.1, 1)); "
        "assert not {'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
