"""This process's copy of the policy, which follows the journal."""

import hashlib
from typing import Any

import numpy as np

from regretless._arrays import Floats
from regretless.policies import Policy
from regretless.study import snapshots, states
from regretless.study.journal import ASKED, DOUBLE, EXPIRED, IMPORTED, REVISED, Journal
from regretless.study.ledger import Totals
from regretless.study.settings import Settings

REPLAY_LIMIT = 100_000  # with more events and no snapshot, the data is absorbed in bulk instead


class Learner:
    tick: int  # of the last event that the policy has seen
    _imported: int  # rows among those events
    _saved: int  # the tick of the latest snapshot that this process knows of
    _costly: bool  # whether others should be spared the work that led to this state

    def __init__(self, settings: Settings, policy: Policy) -> None:
        self._settings, self._policy = settings, policy
        self._restart()
        state = self._agent.state
        self._arms = self._agent.setting.arms
        self._seed = hashlib.blake2b(str(settings.seed).encode(), digest_size=32)
        self._outline = states.outline(state)
        self._fingerprint = snapshots.fingerprint(states.code(policy, state), states.layout(state))

    def choose(self, count: int) -> list[list[float]]:
        """The next points, each issued at a tick of its own."""
        agent, points = self._agent, []
        for _ in range(count):
            self.tick += 1
            self._reseed()
            action = agent.choose()
            if self._arms and 0 <= action < self._arms:
                points.append(self._settings.space.point_of(action))
                continue
            point = [action] if isinstance(action, float) else np.ravel(action).tolist()
            fits = len(point) == len(self._settings.space) and all(0 <= x <= 1 for x in point)
            if self._arms or not fits:
                raise ValueError(f"{self._policy!r} chose {action}, which is outside the space")
            points.append(point)
        return points

    def catch_up(self, journal: Journal, totals: Totals) -> None:
        if totals.tick < self.tick:  # the database was restored from a backup
            self._restart()
        if self.tick < totals.rebuilt or totals.tick - self.tick > snapshots.INTERVAL:
            self._load(journal, max(self.tick, totals.rebuilt - 1), totals.tick)
        behind = totals.tick - max(self.tick, totals.rebuilt)
        if behind - (totals.imported - self._imported) > REPLAY_LIMIT:
            self._rebuild(journal, totals.tick)
        elif self.tick < totals.rebuilt:
            self._rebuild(journal, totals.rebuilt)
        for page in journal.entries(self.tick, totals.tick):
            self._replay(journal, page)
        self._imported = totals.imported

    def save_if_due(self, journal: Journal) -> bool:
        """Save a snapshot if no process has for a while, and say whether one was due."""
        if self.tick - self._saved >= snapshots.INTERVAL and not self._costly:
            self._saved = max(self._saved, snapshots.newest(journal, "policy", self._fingerprint))
        if self.tick - self._saved < snapshots.INTERVAL and not self._costly:
            return False
        if (arrays := states.flattened(self._agent.state, self._outline)) is not None:
            snapshots.save(
                journal, "policy", self._fingerprint, self.tick, [self._imported, *arrays]
            )
        self._saved, self._costly = self.tick, False
        return True

    def _restart(self) -> None:
        self._agent = self._settings.start(self._policy)
        self.tick = self._saved = self._imported = 0
        self._costly = False

    def _load(self, journal: Journal, after: int, until: int) -> None:
        if found := snapshots.load(journal, "policy", self._fingerprint, after, until):
            self._restart()
            self.tick, (imported, *arrays) = found
            self._saved, self._imported = self.tick, int(imported)
            self._agent.state = states.refilled(self._agent.state, iter(arrays))
        elif until - self.tick > 2 * snapshots.INTERVAL:
            self._costly = True

    def _rebuild(self, journal: Journal, tick: int) -> None:
        """Start again from all the data up to a tick, without replaying it round by round."""
        counted, waiting = journal.summary(tick)
        self._restart()
        self.tick, self._costly = tick, tick > snapshots.INTERVAL
        self._absorb(counted.points, counted.rewards)
        for action in self._actions(waiting):
            self._agent.issue(action)

    def _replay(self, journal: Journal, page: list[Any]) -> None:
        agent, gains = self._agent, self._settings.gains
        packed = [entry[3] for entry in page if entry[1] != IMPORTED]
        points = np.frombuffer(bytearray().join(packed), DOUBLE)
        actions = iter(self._actions(points.reshape(-1, len(self._settings.space))))
        for tick, kind, _, _, reward in page:
            self.tick = tick
            if kind == IMPORTED:
                rows = journal.imported(self.tick)
                self._absorb(rows.points, rows.rewards)
                continue
            action = next(actions)
            # A policy cannot take back a default reward. Until the next rebuild, the real one is
            # a round of its own.
            if kind in (ASKED, REVISED):
                agent.issue(action)
            if kind != ASKED:
                self._reseed()
                default = self._settings.default_reward
                agent.record(action, gains(default if kind == EXPIRED else reward))

    def _absorb(self, points: Floats, rewards: Floats) -> None:
        if len(rewards):
            self._reseed()
            actions = self._settings.space.arms_of(points) if self._arms else points
            self._agent.absorb(actions, self._settings.gains(rewards))

    def _actions(self, points: Floats) -> Any:
        return self._settings.space.arms_of(points).tolist() if self._arms else points

    def _reseed(self) -> None:
        """Each tick has its own random stream, so it does not matter which process plays it."""
        digest = self._seed.copy()
        digest.update(self.tick.to_bytes(8))
        bits = int.from_bytes(digest.digest())
        self._agent.rng.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": {"state": bits >> 128, "inc": bits % 2**128 | 1},
            "has_uint32": 0,
            "uinteger": 0,
        }
