"""Counts and sums for each cell of the space, whatever the policy. Estimates come from these."""

from typing import NamedTuple

import numpy as np

from regretless._arrays import Floats, Ints
from regretless.study import snapshots
from regretless.study.journal import ASKED, REVISED, TOLD, Events, Journal
from regretless.study.settings import Settings
from regretless.study.space import Space

DEPTH = 12  # halvings of a space of ranges


class Sums(NamedTuple):
    """Rows of one array, with a column for each cell. Rewards are gains, in [0, 1]."""

    rewards: Floats  # how many count
    total: Floats
    squares: Floats
    missing: Floats  # open trials, in a study that counts rewards as they arrive
    positions: Floats  # (dimension, cells) the sum of the counted points

    @classmethod
    def of(cls, array: Floats) -> "Sums":
        return cls(array[0], array[1], array[2], array[3], array[4:])


def halved_axes(space: Space) -> list[int]:
    """The axis that each level halves: each in turn, until its values lie in cells of their own."""
    turns = [
        axis
        for level in range(DEPTH)
        for axis, size in enumerate(space.sizes)
        if not size or 2**level < size
    ]
    return turns[:DEPTH]


class Evidence:
    """A Choice has a cell for each option. Ranges have the leaves of a halving tree, in order."""

    def __init__(self, settings: Settings) -> None:
        self.settings, space = settings, settings.space
        self.halved = [] if space.is_choice else halved_axes(space)
        cells = space.count if space.is_choice else 2 ** len(self.halved)
        self.sums = np.zeros((4 + len(space), cells))
        self.tick = 0

    def cells(self, points: Floats) -> Ints:
        if self.settings.space.is_choice:
            return self.settings.space.arms_of(points)
        digits = np.minimum(points * 2**DEPTH, 2**DEPTH - 1).astype(np.int64)
        places = [DEPTH - 1 - self.halved[:i].count(axis) for i, axis in enumerate(self.halved)]
        bits = digits[:, self.halved] >> places & 1
        return np.asarray(bits @ (1 << np.arange(len(places))[::-1]))

    def add(self, events: Events) -> None:
        """Sums grow event by event, so they come out the same however the events are grouped."""
        settings, kinds = self.settings, events.kinds
        points = settings.space.centred(events.points)
        gains = np.where(kinds == ASKED, 0.0, settings.gains(events.rewards))
        counts = ((kinds != ASKED) & (kinds != REVISED)).astype(float)
        replaced = (kinds == REVISED) * settings.gains(settings.default_reward or 0.0)
        missing = ((kinds == ASKED) * 1.0 - (kinds == TOLD)) * (settings.expiry is None)
        changes = counts, gains - replaced, gains**2 - replaced**2, missing, *(points.T * counts)
        cells = self.cells(points)
        for row, change in zip(self.sums, changes, strict=True):
            np.add.at(row, cells, change)

    def catch_up(self, journal: Journal, tick: int) -> None:
        if tick < self.tick:  # the database was restored from a backup
            self.tick, self.sums[:] = 0, 0
        if tick - self.tick > snapshots.INTERVAL and (
            found := snapshots.load(journal, "evidence", snapshots.fingerprint(), self.tick, tick)
        ):
            self.tick, (used, sums) = found
            self.sums[:] = 0
            self.sums[:, used] = sums
        for events in journal.events(self.tick, tick):
            self.add(events)
        self.tick = tick

    def save(self, journal: Journal) -> None:
        used = np.flatnonzero(self.sums.any(axis=0))
        arrays = used, self.sums[:, used]
        snapshots.save(journal, "evidence", snapshots.fingerprint(), self.tick, arrays)
