"""The order of events, from which any process derives the same policy state and estimates.

Each event has a tick, from 1 with no gaps. An imported row takes a tick too.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, select

from regretless._arrays import Floats, Ints
from regretless.study.settings import Settings
from regretless.study.storage import schema
from regretless.study.storage.session import Session

ASKED, TOLD, EXPIRED, REVISED, IMPORTED = range(5)  # stored, so never to be renumbered
PAGE = 2**14  # events read at once
DOUBLE = np.dtype("<f8")

_journal, _trials, _blocks = schema.journal.c, schema.trials.c, schema.blocks.c
# Not a join: for a young table PostgreSQL plans one that reads every trial of the study.
_OF_ITS_TRIAL = (
    select(column)
    .where(_trials.study == _journal.study, _trials.id == _journal.trial)
    .scalar_subquery()
    for column in (_trials.point, _trials.reward)
)
_PAGE = (
    select(_journal.tick, _journal.kind, _journal.trial, *_OF_ITS_TRIAL)
    .where(_journal.study == bindparam("study"))
    .where(_journal.tick > bindparam("after"), _journal.tick <= bindparam("until"))
    .order_by(_journal.tick)
)
_BLOCK = select(_blocks.checksum, _blocks.data).where(
    _blocks.study == bindparam("study"), _blocks.tick == bindparam("tick")
)


class Events(NamedTuple):
    """A stretch of the journal. An expiry has the default reward, whatever came later."""

    kinds: Ints
    trials: Ints  # 0 for an imported row
    points: Floats  # (events, dimension)
    rewards: Floats  # in the user's units; meaningless where the kind is ASKED


@dataclass(frozen=True)
class Journal:
    """A reader, good for one transaction."""

    session: Session
    study: int
    settings: Settings

    def entries(self, after: int, until: int) -> Iterator[list[Any]]:
        """Pages of (tick, kind, trial, packed point, the trial's present reward)."""
        last = after
        for start in range(after, until, PAGE):
            end = min(start + PAGE, until)
            page = self.session.rows(_PAGE, study=self.study, after=start, until=end)
            for tick, kind, _, point, _ in page:
                if kind != IMPORTED and (tick != last + 1 or point is None):
                    raise self.incomplete()
                last = tick
            if page:
                yield page
        if last < until:
            raise self.incomplete()

    def block(self, tick: int) -> Floats:
        """The imported rows that end at this tick: each has its values, then its reward."""
        found = self.session.rows(_BLOCK, study=self.study, tick=tick)
        if not found or zlib.crc32(found[0][1]) != found[0][0]:
            raise self.session.backend.damaged("imported rows do not match their checksum")
        return np.frombuffer(found[0][1], DOUBLE).reshape(-1, len(self.settings.space) + 1)

    def events(self, after: int, until: int) -> Iterator[Events]:
        for page in self.entries(after, until):
            start = 0
            for end in [i for i, entry in enumerate(page) if entry[1] == IMPORTED]:
                if start < end:
                    yield self._of_trials(page[start:end])
                yield self.imported(page[end][0])
                start = end + 1
            if start < len(page):
                yield self._of_trials(page[start:])

    def imported(self, tick: int) -> Events:
        rows = self.block(tick)
        kinds, trials = np.full(len(rows), IMPORTED), np.zeros(len(rows), np.int64)
        return Events(kinds, trials, self.settings.space.points(rows[:, :-1]), rows[:, -1])

    def summary(self, until: int) -> tuple[Events, Floats]:
        """As of a tick: each counted reward once, in order, and the points still waiting."""
        none = np.zeros(0, np.int64)
        empty = Events(none, none, np.zeros((0, len(self.settings.space))), np.zeros(0))
        parts = zip(empty, *self.events(0, until), strict=True)
        kinds, trials, points, rewards = map(np.concatenate, parts)
        counted = np.flatnonzero((kinds != ASKED) & (kinds != REVISED))
        place = np.full(trials.max(initial=0) + 1, -1)  # of each trial's counted event
        place[trials[counted]] = counted
        rewards[place[trials[kinds == REVISED]]] = rewards[kinds == REVISED]
        waiting = points[(kinds == ASKED) & (place[trials] < 0)]
        return Events(kinds[counted], trials[counted], points[counted], rewards[counted]), waiting

    def incomplete(self) -> ValueError:
        return self.session.backend.damaged("part of its history is missing")

    def _of_trials(self, entries: list[Any]) -> Events:
        _, kinds, trials, packed, rewards = zip(*entries, strict=True)
        points = np.frombuffer(b"".join(packed), DOUBLE).reshape(len(entries), -1)
        events = Events(np.array(kinds), np.array(trials), points, np.array(rewards, float))
        default = self.settings.default_reward
        events.rewards[events.kinds == EXPIRED] = math.nan if default is None else default
        return events
