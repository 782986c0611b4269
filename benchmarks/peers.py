"""The seconds that the C baseline and other libraries take for one round."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import seconds

BESIDE_THE_CHECKOUT = Path(__file__).parents[2] / "shared" / "baseline" / "ucb.c"
BASELINE_ROUNDS = 10**7  # longer runs are timed here and scaled up


@cache
def _built(source: Path) -> TemporaryDirectory:
    folder = TemporaryDirectory()
    flags = "-O3", "-march=native", "-ffast-math"
    subprocess.run(["cc", *flags, "-o", f"{folder.name}/ucb", source, "-lm"], check=True)
    return folder


def baseline(source: Path | None, index: str, horizon: int, means) -> float | None:
    """One run of a C loop that prints its nanoseconds a round last."""
    if source is None and not BESIDE_THE_CHECKOUT.exists():
        return None
    horizon = min(horizon, BASELINE_ROUNDS)
    program = f"{_built(source or BESIDE_THE_CHECKOUT).name}/ucb"
    command = [program, index, *map(str, (horizon, max(1, 5 * 10**6 // horizon), *means))]
    return float(subprocess.check_output(command).split()[-1]) * 1e-9


def pyxab_hct(f, horizon: int, rng) -> float:
    from PyXAB.algos.HCT import HCT

    def play():
        policy = HCT(domain=[[0, 1]])
        for t in range(1, horizon + 1):
            policy.receive_reward(t, float(rng.random() < f(policy.pull(t)[0])))

    return seconds(play) / horizon


def stepped_pymab(arms: int, rewards: list) -> float:
    from pymab.policies import UCBPolicy

    def play():
        policy, rng = UCBPolicy(n_arms=arms), np.random.default_rng(0)
        for row in rewards:
            arm = policy.select_action(rng=rng)
            policy.update(action=arm, reward=row[arm])

    return seconds(play) / len(rewards)


def stepped_river(arms: int, rewards: list) -> float:
    from river.bandit import UCB

    def play():
        policy, names = UCB(delta=1, seed=0), list(range(arms))
        for row in rewards:
            arm = policy.pull(names)
            policy.update(arm, row[arm])

    return seconds(play) / len(rewards)
