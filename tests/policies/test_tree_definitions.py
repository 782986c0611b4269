"""HOO, HCT and Zooming against their definitions: by hand, then against slow literal versions."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest

import regretless as rl


def box(path, dimension):
    """The corners of the cell that is reached by these halvings, each 0 (lower) or 1."""
    low, high = np.zeros(dimension), np.ones(dimension)
    for depth, upper in enumerate(path):
        axis = depth % dimension
        (low if upper else high)[axis] = (low[axis] + high[axis]) / 2
    return low, high


def half_holding(path, point):
    return (*path, int((point >= box((*path, 1), len(point))[0]).all()))


def rewards(seed):
    rng = np.random.default_rng(seed)
    return lambda point: float(np.clip(0.9 - abs(point - 0.3).max() + rng.normal(0, 0.1), 0, 1))


def test_hoo_by_hand():
    agent = rl.HOO(nu=1, rho=0.5).start(horizon=100, seed=0)
    for point, reward in [(0.1, 0.0), (0.1, 0.25), (0.9, 1.0)]:
        agent.update(point, reward)
    # Each half has one reward, and unvisited halves of its own: mean + √(2 ln 100) + ½.
    assert agent.state.ceiling[1:3] == pytest.approx([3.784854, 4.534854])
    assert all(agent.choose() >= 0.5 for _ in range(20))
    agent.update(0.6, 0.5)
    # The upper half falls to 0.75 + √(ln 100) + ½, below the lower one.
    assert agent.state.ceiling[2] == pytest.approx(3.395966)
    assert all(agent.choose() < 0.5 for _ in range(20))


@pytest.mark.parametrize(("dimension", "nu", "rho"), [(1, 1, 0.5), (2, 2, 0.7), (3, 0.3, 0.8)])
def test_hoo_follows_the_largest_b_values(dimension, nu, rho):
    horizon, draw, seen = 200, rewards(1), {}
    deepest = math.ceil((math.log(horizon) / 2 + math.log(nu)) / -math.log(rho))
    agent = rl.HOO(nu, rho).start(dimension=dimension, horizon=horizon, seed=0)

    def b_value(path):
        if path not in seen:
            return math.inf
        count = len(seen[path])
        own = sum(seen[path]) / count + math.sqrt(2 * math.log(horizon) / count)
        return min(own + nu * rho ** len(path), max(b_value((*path, side)) for side in (0, 1)))

    for _ in range(horizon):
        point = np.atleast_1d(agent.choose())
        path, reward = (), draw(point)
        while path in seen and len(path) < deepest:
            best = max(b_value((*path, side)) for side in (0, 1))
            path = half_holding(path, point)
            assert b_value(path) >= best - 1e-12
        for depth in range(len(path) + 1):
            seen.setdefault(path[:depth], []).append(reward)
        agent.update(point, reward)
    assert agent.state.tree.depth.max() <= deepest


def test_hct_by_hand():
    agent = rl.HCT(nu=1, rho=0.5, c=0.25, delta=0.01).start(seed=0)
    agent.update(0.25, 1.0)
    # t⁺ is 2 at the refresh, so ℓ = ln(2/(0.01·6^(−1/8))) = 5.522287, and τ₁ = ⌈4c²ℓ⌉ = 2.
    assert agent.state.own[1] == pytest.approx(1 + 0.5 + 0.25 * 5.522287**0.5)
    assert agent.choose() == 0.75
    agent.update(0.75, 0.0)
    assert agent.choose() == 0.25
    agent.update(0.25, 1.0)
    assert agent.choose() in (0.125, 0.375)


@pytest.mark.parametrize(("dimension", "nu", "rho"), [(1, 1, 0.5), (2, 2, 0.7), (3, 0.5, 0.8)])
def test_hct_follows_the_largest_b_values(dimension, nu, rho):
    c, delta, draw = 0.1, 0.01, rewards(2)
    agent = rl.HCT(nu, rho, c, delta).start(dimension=dimension, seed=0)
    seen, u_values, inner = defaultdict(list), {}, {()}

    def u_value(path, log):
        return np.mean(seen[path]) + nu * rho ** len(path) + c * math.sqrt(log / len(seen[path]))

    def b_value(path):
        below = max(b_value((*path, side)) for side in (0, 1)) if path in inner else math.inf
        return min(u_values.get(path, math.inf), below)

    def reached_threshold(path, log):
        return len(seen[path]) >= math.ceil(c**2 * log / (nu * rho ** len(path)) ** 2)

    for t in range(1, 300):
        rounded_up = 2 ** math.ceil(math.log2(t))
        log = -math.log(min(0.5, (rho / (3 * nu)) ** (1 / 8) * delta / rounded_up))
        if t == rounded_up:
            u_values = {path: u_value(path, log) for path in u_values}
        point, path = np.atleast_1d(agent.choose()), ()
        while not path or (path in inner and reached_threshold(path, log)):
            best = max(b_value((*path, side)) for side in (0, 1))
            path = half_holding(path, point)
            assert b_value(path) >= best - 1e-12
        assert point.tolist() == np.mean(box(path, dimension), axis=0).tolist()
        seen[path].append(draw(point))
        u_values[path] = u_value(path, log)
        if reached_threshold(path, log):
            inner.add(path)
        agent.update(point, seen[path][-1])
    assert max(map(len, inner)) >= 3


def test_hct_credits_a_late_reward_to_its_own_centre():
    agent = rl.HCT().start(seed=0)
    for _ in range(30):
        agent.update(agent.choose(), 0.5)
    before = agent.state.pulls.copy()
    agent.update(0.25, 1.0)
    assert np.flatnonzero(agent.state.pulls - before).tolist() == [1]


def test_zooming_by_hand():
    agent, points = rl.Zooming(lipschitz=4).start(), []
    for _ in range(126):
        points.append(agent.choose())
        agent.update(points[-1], 1.0)
    # Up to phase 5 the radius √(8i/(2 + n)) never falls below 1. Phase 6 starts after 62 rounds,
    # and its radius does so at n = 47: the ball around ½ is then the cube of half-side √(48/49)/4.
    assert points[:109] == [0.5] * 109
    assert abs(points[109] - 0.5) == pytest.approx((0.5 + (48 / 49) ** 0.5 / 4) / 2)


@pytest.mark.parametrize(("dimension", "exponent"), [(1, 1), (2, 1), (2, 0.5), (3, 1)])
def test_zooming_covers_the_space_and_plays_the_largest_index(dimension, exponent):
    draw, lipschitz = rewards(3), 3
    agent = rl.Zooming().start(dimension=dimension, lipschitz=lipschitz, exponent=exponent)
    probes = np.array(
        list(product(np.linspace(0, 1, round(300 ** (1 / dimension))), repeat=dimension))
    )
    for phase in range(1, 11):
        active, counts, totals = np.zeros((0, dimension)), np.zeros(0), np.zeros(0)

        def covered(points, active, counts, phase=phase):
            distances = np.abs(points[:, None] - active).max(axis=2) ** exponent
            radii = np.sqrt(8 * phase / (2 + counts))
            return (np.minimum(1, lipschitz * distances) <= radii).any(axis=1).all()

        for _ in range(2**phase):
            cover = agent.state.cover
            for fresh in cover.centres[len(active) : cover.size[0]]:
                assert not covered(fresh[None], active, counts)
                active, counts, totals = np.r_[active, [fresh]], np.r_[counts, 0], np.r_[totals, 0]
            assert covered(probes, active, counts)
            best = np.argmax(totals / np.maximum(counts, 1) + 2 * np.sqrt(8 * phase / (2 + counts)))
            point = np.atleast_1d(agent.choose())
            assert point.tolist() == active[best].tolist()
            reward = draw(point)
            counts[best] += 1
            totals[best] += reward
            agent.update(point, reward)
    assert len(active) >= 4


@pytest.mark.parametrize("policy", [rl.HOO(), rl.HCT(), rl.Zooming()], ids=repr)
@pytest.mark.parametrize("lipschitz", [0, 1e-300, 1e300])
def test_extreme_smoothness_plays_on(policy, lipschitz):
    agent = policy.start(horizon=300, lipschitz=lipschitz, seed=0)
    for _ in range(300):
        point = agent.choose()
        assert 0 <= point <= 1
        agent.update(point, point)


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: rl.HOO(nu=-1), "nu"),
        (lambda: rl.HOO(rho=1), "rho"),
        (lambda: rl.HOO().start(), "horizon"),
        (lambda: rl.HCT(rho=0), "rho"),
        (lambda: rl.HCT(c=0), "c must"),
        (lambda: rl.HCT(delta=2), "delta"),
        (lambda: rl.Zooming(math.nan), "lipschitz"),
    ],
)
def test_bad_arguments_are_named(build, name):
    with pytest.raises(ValueError, match=name):
        build()
