"""`kl` against published figures, and against integrals and sums worked out by mpmath."""

import math

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from regretless import Density, kl

INF = math.inf
NewGamma = stats.make_distribution(stats.gamma)


def close_to(expected, rel=1e-9):
    return pytest.approx(float(expected), rel=rel, abs=0)


def integral(log_p, log_q, *breaks):
    with mp.workdps(20):
        return mp.quad(lambda x: mp.exp(log_p(x)) * (log_p(x) - log_q(x)), breaks)


def log_normal(mean=0, sd=1):
    return lambda x: -(((x - mean) / sd) ** 2) / 2 - mp.log(sd * mp.sqrt(2 * mp.pi))


def log_gamma(a, scale=1):
    return lambda x: (a - 1) * mp.log(x / scale) - x / scale - mp.loggamma(a) - mp.log(scale)


def log_von_mises(kappa, mean):
    return lambda x: kappa * mp.cos(x - mean) - mp.log(2 * mp.pi * mp.besseli(0, kappa))


def log_poisson(mean):
    return lambda k: k * mp.log(mean) - mean - mp.loggamma(k + 1)


def student_entropy(df):
    half = mp.mpf(df) / 2
    return (half + 0.5) * (mp.digamma(half + 0.5) - mp.digamma(half)) + mp.log(
        mp.sqrt(df) * mp.beta(half, 0.5)
    )


def student_from_normal(df):
    return mp.log(2 * mp.pi) / 2 + df / (df - 2) / 2 - student_entropy(df)


def exact_beta(a, b, c, d):
    with mp.workdps(60):
        a, b, c, d = map(mp.mpf, (a, b, c, d))
        slopes = (
            (a - c) * mp.psi(0, a) + (b - d) * mp.psi(0, b) + (c + d - a - b) * mp.psi(0, a + b)
        )
        return mp.log(mp.beta(c, d) / mp.beta(a, b)) + slopes


def exact_gamma(a, first, b, second):
    with mp.workdps(60):
        a, first, b, second = map(mp.mpf, (a, first, b, second))
        shapes = (a - b) * mp.psi(0, a) - mp.loggamma(a) + mp.loggamma(b)
        return shapes + b * mp.log(second / first) + a * (first / second - 1)


def disguised(law):
    """The same law, out of reach of the closed forms."""
    if hasattr(law, "logpmf"):
        return Density(law.logpmf, law.support(), measure="counting", log=True)
    return Density(law.logpdf, law.support(), log=True)


PUBLISHED = [
    (stats.norm(0, 1), stats.norm(1, 2), 0.4431471806),
    (stats.poisson(2), stats.poisson(5), 1.1674185363),
    (stats.expon(scale=1 / 2), stats.expon(scale=1 / 5), 0.5837092681),
    (stats.gamma(2, scale=1 / 3), stats.gamma(a=4), 4.0073066204),
    (stats.beta(2, 3), stats.beta(4, b=2), 1.0725077096),
    (stats.uniform(0, 1), stats.uniform(0, 2), math.log(2)),
    (stats.uniform(0, 2), stats.uniform(0, 1), INF),
]


@pytest.mark.parametrize(("p", "q", "expected"), PUBLISHED)
def test_published_values(p, q, expected):
    assert kl(p, q) == close_to(expected)
    assert kl(disguised(p), disguised(q)) == close_to(expected)
    assert kl(p, p) == 0


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (stats.laplace(1, 2), stats.laplace(-1, 0.5)),
        (stats.laplace(1, 2), stats.laplace(1.1, 2)),
        (stats.cauchy(1, 2), stats.cauchy(-3, 0.5)),
        (stats.lognorm(0.5, scale=3), stats.lognorm(2)),
        (stats.chi2(3, 1), stats.erlang(2, 1, 4)),
        (stats.arcsine(), stats.uniform()),
        (stats.bernoulli(0.3), stats.binom(1, 0.6)),
        (stats.binom(20, 0.3), stats.binom(20, 0.6)),
        (stats.geom(0.01), stats.geom(0.3)),
        (stats.nbinom(2.5, 0.2), stats.nbinom(2.5, 0.3)),
    ],
)
def test_closed_forms_agree_with_quadrature(p, q):
    assert kl(p, q) == close_to(kl(disguised(p), disguised(q)), 1e-8)


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (stats.norm(0, 1), stats.norm(0, 1 + 2.0**-30), 2.0**-60 * (1 - 5 / 3 * 2.0**-30)),
        (stats.norm(1e15, 1e-3), stats.norm(1e15 + 1, 1e-3), 5e5),
        (stats.beta(1e9, 2e9), stats.beta(1e9 + 9, 2e9), exact_beta(1e9, 2e9, 1e9 + 9, 2e9)),
        (stats.beta(1e-8, 3), stats.beta(1e5, 1e-3), exact_beta(1e-8, 3, 1e5, 1e-3)),
        (stats.gamma(1e12), stats.gamma(1e12 + 1e3), exact_gamma(1e12, 1, 1e12 + 1e3, 1)),
        (stats.gamma(2), stats.gamma(2 + 2.0**-30), exact_gamma(2, 1, 2 + 2.0**-30, 1)),
        (stats.poisson(0), stats.poisson(3), 3),
    ],
)
def test_closed_forms_keep_their_digits(p, q, expected):
    assert kl(p, q) == close_to(expected, 1e-7)


@given(st.lists(st.floats(-1.5, 3).map(lambda power: 10**power), min_size=4, max_size=4))
def test_generated_beta_and_gamma_laws(values):
    a, b, c, d = values
    expected = float(exact_beta(*values))
    assert kl(stats.beta(a, b), stats.beta(c, d)) == pytest.approx(expected, 1e-10, 1e-14)
    expected = float(exact_gamma(*values))
    assert kl(stats.gamma(a, 0, b), stats.gamma(c, 0, d)) == pytest.approx(expected, 1e-10, 1e-14)
    by_quadrature = kl(stats.gengamma(a, 1, 0, b), stats.gamma(c, 0, d))
    assert by_quadrature == pytest.approx(expected, 1e-8, 1e-11)


HALF_LOG_2PI = math.log(2 * math.pi) / 2
WORKED_OUT = {
    "other families": (
        stats.gamma(3, 1, 2),
        stats.norm(5, 3),
        lambda: integral(log_gamma(3, 2), log_normal(4, 3), 0, 5, mp.inf),
    ),
    "heavy tail": (stats.t(3), stats.norm(), lambda: student_from_normal(3)),
    "barely finite": (stats.t(2.01), stats.norm(), lambda: student_from_normal(2.01)),
    "tail beyond doubles": (
        stats.pareto(0.002),
        stats.pareto(0.01),
        lambda: math.log(0.2) + 5 - 1,
    ),
    "SciPy's density underflows": (
        stats.norm(2000),
        stats.laplace(),
        lambda: 2000 + math.log(2) - HALF_LOG_2PI - 0.5,
    ),
    "pole at 0": (stats.gamma(0.001), stats.weibull_min(1), lambda: exact_gamma(0.001, 1, 1, 1)),
    "pole at a loc": (
        stats.gamma(0.01, 7.3),
        stats.weibull_min(1, 7.3),
        lambda: exact_gamma(0.01, 1, 1, 1),
    ),
    "poles at both ends": (
        stats.beta(0.05, 0.02, 0.1, 0.7),
        stats.powerlaw(3, 0.1, 0.7),
        lambda: exact_beta(0.05, 0.02, 3, 1),
    ),
    "pole inside": (
        stats.dgamma(0.1, 3),
        stats.laplace(3),
        lambda: exact_gamma(0.1, 1, 1, 1),
    ),
    "narrow": (
        stats.norm(3, 1e-12),
        stats.cauchy(),
        lambda: math.log(10 * math.pi * 1e12) - HALF_LOG_2PI - 0.5,
    ),
    "narrow and far off": (
        stats.uniform(1e9, 1e-3),
        stats.norm(1e9, 1e-3),
        lambda: HALF_LOG_2PI + 1 / 6,
    ),
    "far apart": (stats.t(5, 1e8), stats.norm(), lambda: student_from_normal(5) + 5e15),
    "close": (stats.logistic(), stats.logistic(1e-6), lambda: 1e-12 / 6),
    "ends that differ by rounding": (
        stats.uniform(0.1, 0.2),
        stats.uniform(0, 0.3),
        lambda: math.log(1.5),
    ),
    "on a circle": (
        stats.vonmises(2),
        stats.vonmises(3, loc=1),
        lambda: integral(log_von_mises(2, 0), log_von_mises(3, 1), -mp.pi, mp.pi),
    ),
    "histograms": (
        stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3])),
        stats.rv_histogram(([2, 0, 2], [0, 1, 2, 3])),
        lambda: 0.25 * math.log(0.5) + 0.75 * math.log(1.5),
    ),
    "new style": (stats.Normal(), stats.Normal(mu=1, sigma=2), lambda: math.log(2) - 0.25),
    "new with old": (2 * NewGamma(a=3) + 1, stats.gamma(2, 1), lambda: exact_gamma(3, 2, 2, 1)),
    "truncated": (
        stats.truncate(stats.Normal(), 1, 2),
        stats.norm,
        lambda: -mp.log(mp.ncdf(2) - mp.ncdf(1)),
    ),
    "a mixture with a far, narrow part": (
        stats.Normal(mu=500, sigma=1e-4),
        stats.Mixture([stats.Normal(), stats.Normal(mu=500, sigma=1e-4)], weights=[0.75, 0.25]),
        lambda: math.log(4),
    ),
    "binomial from Poisson": (
        stats.binom(10, 0.5),
        stats.poisson(5),
        lambda: mp.fsum(
            (m := mp.binomial(10, k) / 1024) * (mp.log(m) - log_poisson(5)(k)) for k in range(11)
        ),
    ),
    "shifted counts": (
        stats.poisson(3, loc=2),
        stats.poisson(4),
        lambda: mp.fsum(
            mp.exp(m := log_poisson(3)(k)) * (m - log_poisson(4)(k + 2)) for k in range(60)
        ),
    ),
    "heavy counts": (
        stats.zipf(1.1),
        stats.zipf(2),
        lambda: mp.log(mp.zeta(2) / mp.zeta(1.1)) - 0.9 * mp.zeta(1.1, derivative=1) / mp.zeta(1.1),
    ),
    "wide counts": (
        stats.randint(1, 10**10 + 1),
        stats.geom(1e-9),
        lambda: -math.log(10) - (10**10 - 1) / 2 * math.log1p(-1e-9),
    ),
    "listed values from counts": (
        stats.rv_discrete(values=([0, 2], [0.5, 0.5]))(loc=1),
        stats.geom(0.5),
        lambda: math.log(2),
    ),
    "counts from listed values": (
        stats.bernoulli(0.5),
        {0: 0.25, 1: 0.25, "other": 0.5},
        lambda: math.log(2),
    ),
    "a certain count": (stats.binom(9, 0), stats.binom(2, 0.5), lambda: math.log(4)),
    "Dirichlet": (stats.dirichlet([2, 3]), stats.dirichlet([4, 2]), lambda: exact_beta(2, 3, 4, 2)),
    "normal in two dimensions": (
        stats.multivariate_normal([1, 0], [[2, 1], [1, 2]]),
        stats.multivariate_normal([0, 0], [[4, -1], [-1, 1]]),
        lambda: (12 / 3 + 1 / 3 - 2) / 2,
    ),
}


@pytest.mark.parametrize("case", WORKED_OUT)
def test_laws_without_a_closed_form(case):
    p, q, expected = WORKED_OUT[case]
    assert kl(p, q) == close_to(expected(), 1e-7)


INFINITE = {
    "no second moment": (stats.cauchy(), stats.norm()),
    "only just": (stats.t(2), stats.norm(3, 10)),
    "no mean": (stats.cauchy(), stats.laplace()),
    "a doubly exponential tail": (stats.cauchy(), stats.gumbel_r()),
    "an exponential tail against one": (stats.laplace(), stats.gumbel_r()),
    "at an end": (stats.expon(), stats.invgamma(2)),
    "no mean, in counts": (stats.zipf(1.9), stats.geom(0.5)),
    "a sliver outside": (stats.norm(), stats.truncnorm(-60, 60)),
    "a shifted end": (stats.expon(), stats.expon(1e-12)),
    "a gap": (stats.uniform(0, 3), stats.rv_histogram(([1, 0, 3], [0, 1, 1.01, 3]), density=False)),
    "one count more": (stats.binom(3001, 0.01), stats.binom(3000, 0.01)),
    "disjoint counts": (stats.randint(10, 20), stats.randint(0, 5)),
    "unbounded counts": (stats.poisson(1e-3), dict.fromkeys(range(100), 0.01)),
    "other integers": (stats.poisson(2, loc=0.5), stats.poisson(2)),
    "a certain q": (stats.binom(2, 0.5), stats.binom(9, 0)),
    "atoms from a density": (stats.poisson(2), stats.norm()),
    "a density from atoms": (stats.norm(), stats.poisson(2)),
    "an unknown label": ({"a": 1}, stats.poisson(2)),
}


@pytest.mark.parametrize("case", INFINITE)
def test_infinite_divergences(case):
    assert kl(*INFINITE[case]) == INF


def test_vectors():
    assert kl([0.1, 0.9, 0], (0.9, 0.1, 0)) == close_to(1.7577796619)
    assert kl([0, 1], [0.5, 0.5]) == close_to(math.log(2))
    assert kl([0.5, 0.5], [1, 0]) == INF
    assert kl([0.25, 0.75], [0.25 + 2.0**-32, 0.75 - 2.0**-32]) == close_to(1.44560289605e-19)
    p, q = np.random.default_rng(0).dirichlet(np.ones(20_000), 2)
    assert kl(p, q) == close_to(stats.entropy(p, q), 1e-12)
    assert kl(p.astype(np.float32), q) == close_to(stats.entropy(p, q), 1e-6)


def test_labelled_probabilities_are_matched_by_label():
    p = pd.Series({"a": 0.1, "b": 0.9})
    assert kl(p, p[::-1]) == kl(p, {"b": 0.9, "a": 0.1}) == kl(p, [0.1, 0.9]) == 0


@pytest.mark.parametrize(
    ("p", "q", "message"),
    [
        ((0.75, 0.25), (0.1, 0.3), "q must add up to 1, got a sum of 0.4"),
        ((1.2, -0.2), (0.5, 0.5), r"each probability in p must be a number in \[0, 1\], got 1.2"),
        ((0.5, 0.5), (1.2, -0.2), "each probability in q"),
        ((0.5, 0.5), (1,), "p has 2 probabilities, but q has 1"),
        ([[0.5, 0.5]], [[0.5, 0.5]], "p must be a flat vector"),
        (0.1, 0.5, "use kl_bernoulli"),
        ((0.5, 0.5), stats.norm(), "both be"),
        ({"a": 0.5}, {"a": 1}, "p must add up to 1"),
        (stats.norm(), stats.gamma, "q must be one scipy.stats law"),
        (stats.norm(0, -1), stats.norm(), "p must be one scipy.stats law"),
        (stats.norm(), stats.beta(-1, 1), "q must be one scipy.stats law"),
        (stats.norm([0, 1]), stats.norm(), "p must be one scipy.stats law"),
        (stats.Normal(mu=[0, 1]), stats.norm(), "p must be one scipy.stats law"),
        (stats.multivariate_normal([0, 0]), stats.norm(), "p must be one scipy.stats law"),
        (stats.norm(2000), stats.hypsecant(), "the density of q underflows"),
    ],
)
def test_refusals(p, q, message):
    with pytest.raises(ValueError, match=message):
        kl(p, q)


def bell(mean=0, sd=1):
    return lambda x: math.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))


def test_atoms_and_a_density():
    p = Density(lambda x: 0.7, (0, 1), atoms={0: 0.3})
    assert kl(p, Density(lambda x: x, (0, 1), atoms={0: 0.5})) == close_to(0.2970798521)
    assert kl(p, Density(stats.beta(2, 1), atoms={0: 0.5})) == close_to(0.2970798521)
    assert kl(p, Density(lambda x: x, (0, 1), atoms={0.25: 0.5})) == INF
    assert kl(p, stats.uniform()) == kl(p, Density(atoms={0: 1})) == INF
    assert kl(stats.uniform(), p) == close_to(-math.log(0.7))
    assert kl(Density(atoms={0: 1}), p) == close_to(-math.log(0.3))


def test_plain_functions_on_the_whole_line():
    standard = Density(bell())
    assert kl(standard, Density(bell(1, 2))) == close_to(0.4431471806)
    assert kl(Density(bell(1000)), Density(bell(1001))) == close_to(0.5)
    assert kl(Density(bell(1e6, 0.01), points=[1e6]), stats.norm(1e6, 0.02)) == close_to(
        math.log(2) - 3 / 8, 1e-7
    )
    laplace = Density(lambda x: np.exp(-abs(x)) / 2)
    assert kl(laplace, standard) == close_to(HALF_LOG_2PI - math.log(2))
    assert kl(Density(lambda x: 1 / (math.pi * (1 + x**2))), standard) == INF
    with pytest.raises(ValueError, match=r"q underflows at .* log=True"):
        kl(Density(bell(0, 100)), standard)


def test_zeros_are_found_without_a_stated_support():
    wide, narrow = (Density(lambda x, top=top: (0 <= x <= top) / top) for top in (2, 1))
    assert kl(narrow, wide) == close_to(math.log(2))
    assert kl(wide, narrow) == INF
    assert kl(Density(bell()), Density(lambda x: x * x * math.exp(-x) / 2 if x > 0 else 0)) == INF
    assert kl(narrow, Density(lambda x: 1.0 * (5 < x < 6))) == INF
    valley = Density(lambda x: 4 * abs(x - 0.5), (0, 1))
    assert kl(narrow, valley) == close_to(1 - math.log(2), 1e-8)


def test_the_dominating_measure_does_not_matter():
    def tilted(mean):
        return Density(lambda x: mean * x - mean**2 / 2, measure=stats.norm(), log=True)

    assert kl(tilted(1), tilted(3)) == close_to(2)
    assert kl(tilted(1), stats.norm(3)) == close_to(2)
    counts = Density(lambda k: 2**k / math.e, measure=stats.poisson(1))
    assert kl(counts, stats.poisson(5)) == close_to(1.1674185363)


def test_the_counting_measure():
    def poisson(mean):
        def mass(k):
            return mean**k * math.exp(-mean) / math.factorial(k)

        return Density(mass, (0, INF), measure="counting")

    assert kl(poisson(2), poisson(5)) == close_to(1.1674185363)
    even = Density(lambda k: (k % 2 == 0) / 3, (1, 6), measure="counting")
    assert kl(even, stats.randint(1, 7)) == close_to(math.log(2))
    assert kl(stats.randint(1, 7), even) == INF


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((lambda x: 2, (0, 1)), {}, "total mass must be 1, but is 2"),
        ((lambda x: 1, (0, 1)), {"atoms": {0: 0.5}}, "total mass must be 1, but is 1.5"),
        ((lambda x: 1,), {}, "total mass must be 1"),
        ((lambda x: math.nan, (0, 1)), {}, "total mass must be 1"),
        ((lambda x: 4 * x - 1, (0, 1)), {}, r"f\(.*\) must be at least 0"),
        ((lambda x: x.y, (0, 1)), {}, "raised AttributeError"),
        ((lambda x: 1, (1, 0)), {}, "support must be"),
        ((lambda x: 1, (0, 1)), {"measure": "haar"}, "measure must be one of"),
        ((lambda x: 1, (0, 1)), {"points": [2]}, "points must be"),
        ((3,), {}, "f must be a function"),
        ((stats.norm(), (0, 1)), {}, "its own support"),
        ((stats.poisson(1),), {"atoms": {0: 0.5}}, "leave out atoms"),
        ((), {"atoms": {0: 0.5}}, "atoms must add up to 1"),
        ((), {"atoms": {0: 1.5, 1: -0.5}}, "each mass of atoms"),
    ],
)
def test_refused_densities(arguments, settings, message):
    with pytest.raises(ValueError, match=message):
        Density(*arguments, **settings)
