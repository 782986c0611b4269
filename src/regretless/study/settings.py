"""What is fixed when a study is created, checked once and stored as JSON."""

import secrets
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from regretless._arrays import Floats
from regretless._checks import MAX_HORIZON, number, one_of, refusal, whole
from regretless.policies import KLUCB, Policy, Refine
from regretless.policies.agent import Agent
from regretless.policies.setting import Setting
from regretless.study import recipes
from regretless.study.space import MAX_OPTIONS, Choice, Range, Space, amount, as_written


@dataclass(frozen=True)
class Settings:
    space: Space
    policy: Any  # as `recipes.describe` gives it
    seed: int
    key: str  # tells this study's exports from any other's
    reward: tuple[float, float] = (0, 1)
    minimize: bool = False
    expiry: float | None = None  # seconds
    default_reward: float | None = None
    horizon: int | None = None

    def checked_reward(self, value: Any, name: str = "reward") -> float:
        plain = float(value) if isinstance(value, bool | np.bool_) else as_written(value)
        return number(name, plain, *self.reward)

    def gains(self, rewards: Any) -> Any:
        """Rewards mapped to [0, 1], where more is better."""
        low, high = self.reward
        return (high - rewards if self.minimize else rewards - low) / (high - low)

    def rewards(self, gains: Floats) -> Floats:
        low, high = self.reward
        return high - gains * (high - low) if self.minimize else low + gains * (high - low)

    def start(self, policy: Policy) -> Agent:
        """The policy before its first round. One for finite arms has an arm for each setting."""
        if policy.space == "continuum":
            if self.space.is_choice:
                raise refusal("policy", "one for finite arms on a Choice, such as KLUCB()", policy)
            setting = Setting(dimension=len(self.space), horizon=self.horizon)
        elif 1 <= self.space.count <= MAX_OPTIONS:
            setting = Setting(arms=self.space.count, horizon=self.horizon)
        else:
            raise ValueError(
                f"{policy!r} plays finite arms, so it needs a Choice, or steps that give at most "
                f"{MAX_OPTIONS:,} settings. Refine() plays any Range"
            )
        return Agent(policy, setting, np.random.Generator(np.random.PCG64(0)))

    def require_same(self, given: dict[str, Any], where: str) -> None:
        """Refuse to reopen the study with other settings."""
        for name, value in given.items():
            if name == "policy":
                value = recipes.describe(value)
            if value != (stored := getattr(self, name)):
                show = recipes.spell if name == "policy" else repr
                raise ValueError(
                    f"{where} has {name}={show(stored)}, but {name}={show(value)} was given. "
                    "Leave it out to use the stored one, or start a study with another name"
                )

    def summary(self) -> dict[str, str]:
        """The settings in words, under their labels."""
        low, high = self.reward
        expiry = "none"
        if self.expiry is not None:
            expiry = f"after {self.expiry:,g} s, with reward {self.default_reward:g}"
        axes = (
            f"{name}, with {axis.size:,} options" if self.space.is_choice else f"{name} = {axis}"
            for name, axis in self.space.axes.items()
        )
        return {
            "Parameters": ", ".join(axes),
            "Reward": f"from {low} to {high}, to {'minimise' if self.minimize else 'maximise'}",
            "Policy": recipes.spell(self.policy),
            "Expiry": expiry,
        }

    def as_data(self) -> dict[str, Any]:
        axes = [{"name": name, **asdict(axis)} for name, axis in self.space.axes.items()]
        return vars(self) | {"space": axes}

    @classmethod
    def from_data(cls, values: dict[str, Any]) -> "Settings":
        axes = {axis.pop("name"): axis for axis in values["space"]}
        space = Space(
            {name: (Choice if "options" in a else Range)(**a) for name, a in axes.items()}
        )
        values.update(space=space, reward=tuple(values["reward"]))
        return cls(**values)


def clean(**arguments: Any) -> dict[str, Any]:
    """The arguments of `Study` that were given, each checked by itself."""
    checks: dict[str, Any] = {
        "space": Space,
        "reward": _reward_range,
        "minimize": lambda value: bool(one_of("minimize", value, (True, False))),
        "policy": _policy,
        "seed": lambda value: whole("seed", value),
        "expiry": _seconds,
        "default_reward": lambda value: float(amount("default_reward", value)),
        "horizon": lambda value: whole("horizon", value, 1, MAX_HORIZON),
    }
    return {name: checks[name](value) for name, value in arguments.items() if value is not None}


def new_settings(given: dict[str, Any]) -> Settings:
    """The settings of a new study: those that `clean` gave, and defaults for the rest."""
    policy = given.get("policy") or (KLUCB() if given["space"].is_choice else Refine())
    values: dict[str, Any] = {"seed": secrets.randbits(32), "key": f"s{secrets.token_hex(6)}"}
    values.update(given, policy=recipes.describe(policy))
    settings = Settings(**values)
    settings.start(policy)
    if settings.default_reward is not None:
        settings.checked_reward(settings.default_reward, "default_reward")
        if settings.expiry is None:
            raise ValueError("default_reward is what an expired trial gets, so it needs an expiry")
    elif settings.expiry is not None:
        if settings.minimize or settings.reward[0] != 0:
            raise ValueError(
                "an expiry needs default_reward, the reward of a trial that is never told. "
                "It is 0 by default only where 0 is the worst reward"
            )
        return replace(settings, default_reward=0.0)
    return settings


def _reward_range(value: Any) -> tuple[float, float]:
    if isinstance(value, tuple | list | np.ndarray) and len(value) == 2:
        low, high = (amount("each end of reward", end) for end in value)
        if float(low) < float(high):
            return low, high
    raise refusal("reward", "the lowest and the highest possible reward, such as (0, 50)", value)


def _policy(value: Any) -> Policy:
    if not isinstance(value, Policy):
        raise refusal("policy", "a policy, such as Refine() or KLUCB()", value)
    return value


def _seconds(value: Any) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    return number("expiry", seconds, 0, above=True)
