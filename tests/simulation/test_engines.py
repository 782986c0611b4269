import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import regretless as rl
from regretless.simulation.engines import leaps
from regretless.simulation.engines.task import new_meter

POLICIES = [rl.UCB(), rl.MOSS(), rl.MOSS(anytime=True, phi=True), rl.KLUCB()]
HARD = [[0.5, 0.5, 0.5], [0, 0, 1, 1], [0.0, 0.0], [1, 0.9, 0], [0.3, 0.5, 0.45, 0.1, 0.5]]
means = st.lists(st.sampled_from([0, 0.5, 1]) | st.floats(0, 1), min_size=1, max_size=20)


def same(first, second):
    return (first.regret == second.regret).all() and (first.pulls == second.pulls).all()


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
@pytest.mark.parametrize("engine", ["lanes", "ceilings"])
@settings(max_examples=25)
@given(st.sampled_from(HARD) | means, st.integers(1, 5000))
def test_fed_the_same_rewards_engines_make_the_same_choices(policy, engine, means, horizon):
    job = policy, rl.Arms(means), horizon, 5
    assert same(rl.simulate(*job, engine=engine), rl.simulate(*job, engine="rounds"))


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
@pytest.mark.parametrize("highest", [0, 0.05, 1])
def test_hundreds_of_tied_arms_are_played_in_the_same_order(policy, highest):
    job = policy, rl.Arms(np.random.default_rng(0).uniform(0, highest, 300)), 20_000, 2
    assert same(rl.simulate(*job, engine="ceilings"), rl.simulate(*job, engine="rounds"))


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
@pytest.mark.parametrize("means", [[0, 0, 1, 1], [0.0, 0.0, 0.0], [1, 0]])
def test_on_sure_rewards_leaps_make_the_same_choices(policy, means):
    job = policy, rl.Arms(means), 100_003, 1
    assert same(rl.simulate(*job, engine="leaps"), rl.simulate(*job, engine="rounds"))


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
@pytest.mark.parametrize("means", [[0.5, 0.5, 0.5], [0.3, 0.5, 0.45], [0, 0.02, 0.01]])
def test_leaps_give_the_same_law(policy, means):
    job = policy, rl.Arms(means), 10_000, 300
    fast = rl.simulate(*job, seed=1, checkpoints=[7001], engine="leaps")
    slow = rl.simulate(*job, seed=2, checkpoints=[7001], engine="rounds")
    columns = (np.column_stack([each.pulls, each.regret]) for each in (fast, slow))
    assert stats.ks_2samp(*columns, method="asymp").pvalue.min() > 1e-4


class Tape:
    """Each arm's rewards, fixed in advance, so that a leap and a loop can be fed the same."""

    def __init__(self, rewards):
        self.rewards, self.used, self.longest = rewards, [0] * len(rewards), 0

    def draw(self, arm, rng):
        return self.draw_sum(arm, 1, rng)

    def draw_sum(self, arm, count, rng):
        self.used[arm] += count
        self.longest = max(self.longest, count)
        return float(self.rewards[arm, self.used[arm] - count : self.used[arm]].sum())


def agrees_on_a_tape(policy, means, seed, horizon=2500):
    """Whether Leaps and a full scan of the indices agree at checkpoints, and the longest leap."""
    rng, arms = np.random.default_rng(seed), len(means)
    rewards = rng.random((arms, horizon)) < np.array(means)[:, None]
    rewards[:, np.arange(horizon) // 150 % 3 == 2] = 0  # long runs of the worst case
    times, weights = np.r_[97:horizon:97, horizon], rng.random(arms)
    rule = policy.start(arms, horizon=horizon).state.rule

    tape, pulls, sums, expected = Tape(rewards), np.zeros(arms), np.zeros(arms), []
    for t in range(horizon):
        indices = (rule.score(n, s, rule.level(t)) for n, s in zip(pulls, sums, strict=True))
        arm = t if t < arms else np.argmax(list(indices))
        pulls[arm], sums[arm] = pulls[arm] + 1, sums[arm] + tape.draw(arm, None)
        expected.append(pulls @ weights)

    tape, found = Tape(rewards), np.zeros(len(times))
    race = leaps.new_race(rule, tape, horizon, 3, np.zeros(arms), np.zeros(arms))
    leaps.play(race, None, weights, times, found, new_meter())
    return np.allclose(found, np.array(expected)[times - 1], 0, 1e-9), tape.longest


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_fed_the_same_rewards_leaps_make_the_same_choices(policy):
    agreed, longest = zip(*(agrees_on_a_tape(policy, means, 0) for means in HARD), strict=True)
    assert all(agreed)
    assert max(longest) > 20


@pytest.mark.parametrize("policy", POLICIES, ids=repr)
def test_that_comparison_fails_when_a_leap_is_one_round_too_long(policy, monkeypatch):
    def stretched(extra):
        def longest_safe_leap(rule, arm, level, bars, room):
            (count, total, _), leap = arm, 1
            while leap < room and leaps._beats(rule.score(count + leap, total, level), *bars):
                leap += 1
            # Reporting no fall of the index makes the engine offer all the room next time.
            return min(leap + extra, room), rule.score(count, total, level)

        monkeypatch.setattr(leaps, "safe_leap", longest_safe_leap)
        return all(agrees_on_a_tape(policy, means, 0)[0] for means in HARD)

    assert stretched(0)
    assert not stretched(1)


def test_counts_stay_exact_at_the_largest_horizon():
    result = rl.simulate(rl.UCB(), rl.Arms([0.2, 0.5, 0.9]), 10**15 - 1, 2)
    assert result.engine == "leaps"
    assert [sum(map(int, row)) for row in result.pulls] == [10**15 - 1] * 2
    assert result.mean[-1] == pytest.approx(2 * np.log(1e15) * (1 / 0.7 + 1 / 0.4), rel=0.25)


@pytest.mark.parametrize(
    ("policy", "problem", "horizon", "engine"),
    [
        (rl.UCB(), rl.Arms([0.1, 0.5]), 1000, "lanes"),
        (rl.UCB(), rl.Arms([0.1, 0.5]), 10**9, "leaps"),
        (rl.Binned(rl.MOSS()), rl.problems.tent(), 10**6, "leaps"),
        (rl.Doubling(rl.Binned(rl.UCB())), rl.problems.tent(), 10**6, "lanes+leaps"),
        (rl.UCB(), rl.Arms([stats.beta(1, 2), 0.5]), 1000, "ceilings"),
        (rl.Thompson(), rl.Arms([0.1, 0.5]), 1000, "rounds"),
    ],
)
def test_the_engine_is_picked_and_named(policy, problem, horizon, engine):
    assert rl.simulate(policy, problem, horizon, 4).engine == engine
