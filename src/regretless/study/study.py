"""The study that an application calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any, Self, TypeVar

from regretless._arrays import Floats
from regretless._checks import number, refusal, whole
from regretless.policies import Policy
from regretless.study import export, recipes
from regretless.study.catalogue import open_study
from regretless.study.errors import StorageError
from regretless.study.estimates import Estimates
from regretless.study.evidence import Evidence
from regretless.study.journal import Journal
from regretless.study.learner import Learner
from regretless.study.ledger import Ledger, Totals, conflict, read_totals
from regretless.study.logs import add_log, read_log
from regretless.study.records import Best, Imported, Record, Status, Trial
from regretless.study.settings import clean
from regretless.study.space import Choice, Range, text
from regretless.study.storage.session import Session
from regretless.tables import Source

MAX_BATCH = 100_000
MAX_SCAN = 10**7  # trials × options in a batch, since every other writer waits for it

T = TypeVar("T")


class Study:
    """A live experiment, kept in a SQLite file or at a PostgreSQL URL.

    With a `space`, the study is created if it does not exist. Settings that are left out come from
    the stored study, and those that are given must match it. Any number of threads and processes
    may share a study, and what a call has returned for is on disk.

    - `reward`: the lowest and the highest reward possible; (0, 1) by default.
    - `minimize`: whether a lower reward is better.
    - `policy`: `Refine()` on ranges and `KLUCB()` on a choice by default.
    - `expiry`: the seconds after which a trial with no reward gets `default_reward`.
    - `horizon`: the number of trials planned, for a policy that needs it.
    - `name`: one database can hold many studies.

    >>> from tempfile import TemporaryDirectory
    >>> folder = TemporaryDirectory()
    >>> with Study(f"{folder.name}/a.db", {"colour": Choice(["red", "blue"])}) as study:
    ...     for trial in study.ask_many(100):
    ...         _ = study.tell(trial.id, trial.params["colour"] == "blue")
    ...     study.best().params, study.status().settled
    ({'colour': 'blue'}, True)
    >>> folder.cleanup()
    """

    def __init__(
        self,
        storage: str | os.PathLike[str],
        space: Mapping[str, Range | Choice] | None = None,
        *,
        reward: tuple[float, float] | None = None,
        minimize: bool | None = None,
        policy: Policy | None = None,
        seed: int | None = None,
        expiry: float | timedelta | None = None,
        default_reward: float | None = None,
        horizon: int | None = None,
        name: str | None = None,
    ) -> None:
        given = clean(
            space=space,
            reward=reward,
            minimize=minimize,
            policy=policy,
            seed=seed,
            expiry=expiry,
            default_reward=default_reward,
            horizon=horizon,
        )
        name = None if name is None else text("name", name)
        self._database, self._number, self.name, self.settings = open_study(storage, name, given)
        self._policy = policy

    @property
    def space(self) -> dict[str, Range | Choice]:
        return dict(self.settings.space.axes)

    def ask(self) -> Trial:
        """The next setting to try. Trials that are still open steer it elsewhere."""
        return self.ask_many(1)[0]

    def ask_many(self, count: int) -> list[Trial]:
        """The trials that `count` calls of `ask` would give, in one transaction."""
        space = self.settings.space
        most = min(MAX_BATCH, MAX_SCAN // space.count) if space.is_choice else MAX_BATCH
        count = whole("count", count, 0, most)

        def ask(ledger: Ledger) -> list[Trial]:
            ledger.expire()
            learner = self._learner(ledger)
            trials = ledger.open(learner.choose(count))
            self._save_if_due(ledger, learner)
            return trials

        return self._write(ask) if count else []

    def tell(self, trial: int | Trial, reward: float) -> bool:
        """Record a trial's reward, at any time and from any process.

        Telling the same reward again changes nothing and returns False.
        """
        return bool(self.tell_many([(trial, reward)]))

    def tell_many(self, rewards: Mapping[int, float] | Iterable[tuple[int | Trial, float]]) -> int:
        """Record all of these rewards or none, and return how many were new."""
        checked = self._checked(rewards)
        return self._write(lambda ledger: ledger.tell(checked)) if checked else 0

    def best(self, confidence: float = 0.95) -> Best:
        """The recommended setting, with an interval that holds however often it is looked at."""
        return self._look(confidence)[1].best()

    def status(self, confidence: float = 0.95) -> Status:
        return _status(*self._look(confidence))

    def import_log(
        self,
        source: Source,
        reward: str = "reward",
        *,
        columns: Mapping[str, str] | None = None,
        skip_bad: bool = False,
        again: bool = False,
    ) -> Imported:
        """Learn from a CSV file, a DataFrame or another study's export: all of it, or nothing.

        `reward` names its column, and `columns` those of parameters that go by other names. A bad
        row stops the import unless `skip_bad`. Rows imported before are left out unless `again`.
        """
        if isinstance(source, str | os.PathLike):
            self.require_other_file(source)
        log = read_log(source, self.settings, reward, columns or {}, skip_bad)

        def add(ledger: Ledger) -> Imported:
            imported = add_log(ledger, log, again)
            if imported.added and (self._policy or recipes.is_built_in(self.settings.policy)):
                self._save_if_due(ledger, self._learner(ledger))
            return imported

        return self._write(add)

    def trials(self) -> Iterator[Record]:
        """Every imported row, then every trial in order."""
        totals = self._read(lambda _, totals: totals)
        return export.records(self._database, self._number, self.settings, totals)

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write `trials()` as a CSV file that `import_log` reads back, and count its rows."""
        self.require_other_file(path)
        return export.write_csv(path, self.settings, self.trials())

    def close(self) -> None:
        """Give up the connection. Nothing depends on it, and a later call opens another."""
        self._database.close()

    # What a report is drawn from.

    def overview(self, confidence: float = 0.95) -> tuple[Status, Estimates, Floats]:
        """The status, the estimates behind it, and the counted rewards in order, at one moment."""
        totals, estimates = self._look(confidence)
        rewards = self._read(lambda journal, _: journal.summary(totals.tick)[0].rewards)
        return _status(totals, estimates), estimates, rewards

    def require_other_file(self, path: str | os.PathLike[str]) -> None:
        """Writing would destroy a database, and even reading would release SQLite's locks on it."""
        if self._database.backend.is_at(path):
            raise ValueError(f"{path} is the study's own database: name another file")
        if os.fspath(path).lower().endswith((".db", ".sqlite", ".sqlite3")):
            raise ValueError(f"{path} is named like a database: name a CSV or HTML file")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Study({str(self._database.backend)!r}, {self.space}, name={self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._database.backend.address, self.name, self._policy)

    def _checked(self, rewards: Any) -> dict[int, float]:
        if not isinstance(rewards, Iterable):
            raise refusal("rewards", "a dict from trial id to reward, or pairs of them", rewards)
        pairs = rewards.items() if hasattr(rewards, "items") else rewards
        if len(pairs := list(islice(pairs, MAX_BATCH + 1))) > MAX_BATCH:
            raise ValueError(f"a batch holds at most {MAX_BATCH:,} rewards: split it")
        checked: dict[int, float] = {}
        low, high = self.settings.reward
        for pair in pairs:
            try:
                trial, reward = pair
            except (TypeError, ValueError):
                raise refusal("each of rewards", "a trial's id and its reward", pair) from None
            if type(trial) is not int:
                trial = trial.id if isinstance(trial, Trial) else whole("a trial's id", trial)
            if type(reward) is not float or not low <= reward <= high:
                reward = self.settings.checked_reward(reward, f"the reward of trial {trial}")
            if checked.setdefault(trial, reward) != reward:
                raise conflict(trial, checked[trial], reward)
        return checked

    def _write(self, work: Callable[[Ledger], T]) -> T:
        def transaction(session: Session) -> T:
            ledger = Ledger(session, self._number, self.settings)
            result = work(ledger)
            ledger.flush()
            return result

        return self._database.write(transaction)

    def _read(self, work: Callable[[Journal, Totals], T]) -> T:
        """Run `work` on one moment of the study, once the trials that are overdue have expired."""

        def transaction(session: Session) -> T:
            journal = Journal(session, self._number, self.settings)
            return work(journal, read_totals(session, self._number))

        if self.settings.expiry is not None:
            totals = self._database.read(lambda session: read_totals(session, self._number))
            if totals.overdue:
                with suppress(StorageError):  # what is stored can be read even on a full disk
                    self._write(Ledger.expire)
        return self._database.read(transaction)

    def _look(self, confidence: float) -> tuple[Totals, Estimates]:
        confidence = number("confidence", confidence, 0.5, 0.999999)
        return self._read(
            lambda journal, totals: (totals, Estimates(self._evidence(journal, totals), confidence))
        )

    def _learner(self, ledger: Ledger) -> Learner:
        derived = self._database.derived
        if "learner" not in derived:
            policy = self._policy or recipes.build(self.settings.policy)
            derived["learner"] = Learner(self.settings, policy)
        learner: Learner = derived["learner"]
        ledger.write_events()
        learner.catch_up(ledger.journal, ledger.totals)
        return learner

    def _evidence(self, journal: Journal, totals: Totals) -> Evidence:
        derived = self._database.derived
        if "evidence" not in derived:
            derived["evidence"] = Evidence(self.settings)
        evidence: Evidence = derived["evidence"]
        evidence.catch_up(journal, totals.tick)
        return evidence

    def _save_if_due(self, ledger: Ledger, learner: Learner) -> None:
        if learner.save_if_due(ledger.journal):
            ledger.write_events()
            self._evidence(ledger.journal, ledger.totals).save(ledger.journal)


def _status(totals: Totals, estimates: Estimates) -> Status:
    closed, shortfall = totals.told + totals.expired, estimates.shortfall()
    return Status(
        asked=totals.asked,
        told=totals.told + totals.imported,
        open=totals.asked - closed,
        expired=totals.expired,
        held=closed - totals.counted,
        imported=totals.imported,
        reward_sum=totals.reward_sum,
        best=estimates.best(),
        settled=None if shortfall is None else shortfall == 0,
        shortfall=shortfall,
    )


def _reopen(address: str, name: str, policy: Policy | None) -> Study:
    return Study(address, name=name, policy=policy)
