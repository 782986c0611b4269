"""Divergences, bounds, problems from tables, and the commands that print them."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import Row, cost, process, scaled, seconds
from scipy import integrate, special, stats
from scipy.optimize.elementwise import find_root

import regretless as rl

SIZE = 100_000


def rows(rng, options):
    with TemporaryDirectory() as folder:
        for group in (_bernoulli, _laws, _bounds, _tables, _commands):
            for name, measure in group(rng, Path(folder)):
                if options.only.search(name):
                    yield measure(name)


def _single(work, peer="", peer_work=None):
    return lambda name: Row(name, cost(work, 0.2)).beside(
        peer, peer_work and seconds(peer_work, 0.2)
    )


def _many(prepare, size, unit, peer="", prepare_peer=None):
    def measure(name):
        row = scaled(name, prepare, size, unit)
        return row.beside(peer, prepare_peer and seconds(prepare_peer(size), 0.2) / size)

    return measure


def _textbook(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def _root(p, level):
    return find_root(lambda q, p, z: _textbook(p, q) - z, (p, 1 - 1e-16), args=(p, level)).x


def _bernoulli(rng, _):
    def on_pairs(function):
        return lambda size: partial(function, *rng.random((2, size)))

    def on_vectors(function):
        return lambda size: partial(function, *rng.dirichlet(np.ones(size), 2))

    for ours, peer, theirs, size in (
        (rl.kl_bernoulli, "SciPy's rel_entr", _textbook, SIZE),
        (rl.kl_bernoulli_inverse, "SciPy's find_root", _root, SIZE // 10),
    ):
        name, pair = ours.__name__, rng.random(2).tolist()
        yield f"{name}, one pair", _single(partial(ours, *pair), peer, partial(theirs, *pair))
        yield f"{name}, {size:,} pairs", _many(on_pairs(ours), size, "pair", peer, on_pairs(theirs))
    ours, theirs, peer = on_vectors(rl.kl), on_vectors(stats.entropy), "SciPy's entropy"
    yield "kl, vectors of 10", _single(ours(10), peer, theirs(10))
    yield f"kl, vectors of {SIZE:,}", _many(ours, SIZE, "term", peer, theirs)


def _laws(rng, _):
    a, b, c, d = rng.uniform(2.5, 8, 4)
    for name, p, q in (
        ("two normal laws", stats.norm(a, b), stats.norm(c, d)),
        ("two Beta laws", stats.beta(a, b), stats.beta(c, d)),
        ("Gamma from log-normal", stats.gamma(a), stats.lognorm(1, scale=b)),
        ("Student from normal", stats.t(c), stats.norm(a, d)),
        ("Poisson from negative binomial", stats.poisson(10 * a), stats.nbinom(b, 0.1)),
    ):
        theirs = partial(p.expect, lambda x, p=p, q=q: _log(p, x) - _log(q, x))
        yield f"kl, {name}", _single(partial(rl.kl, p, q), "SciPy's expect", theirs)
    f, g = (lambda x, rate=rate: rate * np.exp(-rate * x) for rate in (a, b))
    yield (
        "kl, two Python densities, with the check of their mass",
        _single(
            lambda: rl.kl(rl.Density(f, (0, np.inf)), rl.Density(g, (0, np.inf))),
            "SciPy's quad",
            lambda: [
                integrate.quad(h, 0, 50) for h in (f, g, lambda x: special.rel_entr(f(x), g(x)))
            ],
        ),
    )


def _log(law, x):
    return law.logpmf(x) if hasattr(law.dist, "pmf") else law.logpdf(x)


def _bounds(rng, _):
    means, lipschitz = rng.random(10), rng.uniform(1, 5)
    for formula, argument, size in (
        (rl.bounds.ucb_gap_dependent, means.max() - means, SIZE),
        (rl.bounds.lai_robbins, means, SIZE),
        (rl.bounds.doubling_sum, lipschitz, 1000),
        (rl.bounds.nested, lipschitz, 1000),
        (rl.bounds.minimax_finite, 10, 50),
        (rl.bounds.minimax_lipschitz, lipschitz, 50),
    ):

        def prepare(size, formula=formula, argument=argument):
            return partial(formula, np.round(10 ** rng.uniform(1, 12, size)), argument)

        yield f"bounds.{formula.__name__}, {size:,} horizons", _many(prepare, size, "horizon")
    policy = rl.Doubling(rl.Binned(rl.UCB()))
    yield (
        f"The bound of {policy} on a new function, T = 10^9",
        _single(lambda: policy.bound(rl.problems.sines(), 10**9)),
    )


def _tables(rng, folder):
    def saved(size):
        path = folder / f"{size}.csv"
        columns = {"price": rng.integers(5, 25, size), "sold": rng.integers(0, 2, size)}
        pd.DataFrame(columns | {"shop": rng.integers(0, size // 500 + 1, size)}).to_csv(path)
        return path

    def with_pandas(size):
        path = saved(size)
        return lambda: pd.read_csv(path).groupby("price")["sold"].mean()

    for name, build in (
        ("arms_from_table", rl.problems.arms_from_table),
        ("curve_from_table", rl.problems.curve_from_table),
        ("arms_from_table by group", partial(rl.problems.arms_from_table, by="shop")),
    ):

        def prepare(size, build=build):
            return partial(build, saved(size), "price", "sold")

        yield f"{name}, 100 rows", _single(prepare(100), "pandas", with_pandas(100))
        yield f"{name}, {SIZE // 5:,} rows", _many(prepare, SIZE // 5, "row", "pandas", with_pandas)


def _commands(rng, folder):
    def command(line, **options):
        return process(["-m", "regretless", *line.split()], cwd=folder, **options)

    def demo(name):
        imports = process(["-c", "import numba, matplotlib"], runs=5).seconds
        return Row(name, command("demo", runs=5)).beside(
            "importing Numba and Matplotlib", imports, 1 / 3
        )

    def first_demo(name):
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        return Row(name, command("demo", runs=1, env=cold))

    yield "regretless demo, first run", first_demo
    yield "regretless demo, second run", demo
    means = ",".join(f"{mean:.3f}" for mean in rng.random(5))
    for line in (
        "--help",
        "bound tent -T 1e9",
        "bound tent -T 1e9 --no-plot",
        f"simulate {means} -p ucb -T 1e9 -n 4 --no-plot",
    ):
        yield f"regretless {line}", lambda name, line=line: Row(name, command(line))
