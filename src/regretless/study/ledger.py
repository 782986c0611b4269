"""The rules by which trials are opened, told and expired, within one write transaction.

With an expiry, rewards count in the order of issue: one that is told early is held until every
trial before it is told or has expired. Otherwise quick sales would swamp slow non-sales.
"""

import json
import struct
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import bindparam, select

from regretless._arrays import Floats
from regretless.study.errors import RewardConflict, UnknownTrial
from regretless.study.journal import ASKED, DOUBLE, EXPIRED, IMPORTED, REVISED, TOLD, Journal
from regretless.study.records import Trial
from regretless.study.settings import Settings
from regretless.study.storage import schema
from regretless.study.storage.migrate import require_known
from regretless.study.storage.session import Session, insertion

BLOCK = 2**18  # imported rows stored together
REBUILD_SHARE = 50  # the policy is rebuilt once one reward in so many has come after its expiry
LOOKUP = 100  # trials looked up in one statement


@dataclass
class Totals:
    tick: int = 0  # of the last event
    asked: int = 0
    told: int = 0
    expired: int = 0
    imported: int = 0
    counted: int = 0  # trials whose reward counts; with an expiry, those with ids up to this
    late: int = 0  # rewards that replaced a default since the policy was last rebuilt
    rebuilt: int = 0  # the tick at which it was
    reward_sum: float = 0.0
    due: float | None = None  # when the oldest open trial expires

    @property
    def overdue(self) -> bool:
        return self.due is not None and self.due <= time.time()


_totals, _trials = schema.totals.c, schema.trials.c
_NAMES = [field.name for field in fields(Totals)]
_TOTALS = select(select(schema.version).scalar_subquery(), *(_totals[n] for n in _NAMES)).where(
    _totals.study == bindparam("study")
)
_LOCK = _TOTALS.with_for_update()
_START = insertion(schema.totals)
_SAVE = (
    schema.totals.update()
    .where(_totals.study == bindparam("of"))
    .values({name: bindparam(name) for name in _NAMES})
)
_OPEN, _LOG, _STORE = map(insertion, (schema.trials, schema.journal, schema.blocks))
_CLOSE = (
    schema.trials.update()
    .where(_trials.study == bindparam("of"), _trials.id == bindparam("trial"))
    .values({name: bindparam(name) for name in ("state", "reward", "told_at")})
)
_STATES = select(_trials.id, _trials.state, _trials.reward, _trials.asked_at).where(
    _trials.study == bindparam("study")
)
_BETWEEN = _STATES.where(_trials.id.between(bindparam("first"), bindparam("last"))).order_by("id")
_AMONG = _STATES.where(_trials.id.in_([bindparam(f"id{i}") for i in range(LOOKUP)]))


def start_totals(session: Session, study: int) -> None:
    session.run(_START, [{"study": study, **vars(Totals())}])


def read_totals(session: Session, study: int, lock: bool = False) -> Totals:
    found = session.rows(_LOCK if lock else _TOTALS, study=study)
    if not found:
        raise session.backend.damaged("the study's totals are missing")
    require_known(session, found[0][0])  # a newer release may have migrated it meanwhile
    return Totals(*found[0][1:])


class Ledger:
    """Takes the study's lock. Nothing is complete until `flush`."""

    def __init__(self, session: Session, study: int, settings: Settings) -> None:
        self.session, self.study, self.settings = session, study, settings
        self.totals = read_totals(session, study, lock=True)
        self.journal = Journal(session, study, settings)
        self._now = time.time()
        self._events: list[dict[str, Any]] = []
        self._saved = vars(self.totals).copy()

    def open(self, points: Sequence[Sequence[float]]) -> list[Trial]:
        totals, space, now = self.totals, self.settings.space, self._now
        pack = struct.Struct(f"<{len(space)}d").pack
        blank = {"study": self.study, "state": "open", "reward": None, "told_at": None}
        trials, rows = [], []
        for id, point in enumerate(points, totals.asked + 1):
            params = space.params(point)
            stored = {"id": id, "params": json.dumps(params), "point": pack(*point)}
            rows.append({**blank, **stored, "asked_at": now})
            trials.append(Trial(id, params))
            self._log(ASKED, id)
        self.session.run(_OPEN, rows)
        totals.asked += len(trials)
        if self.settings.expiry is not None and totals.due is None:
            totals.due = now + self.settings.expiry
        return trials

    def tell(self, rewards: dict[int, float]) -> int:
        """Record the rewards that are new, and return their number."""
        totals, in_order = self.totals, self.settings.expiry is not None
        stored, rows = {row[0]: row for row in self._look_up(sorted(rewards))}, []
        for id, reward in rewards.items():
            if id not in stored:
                raise self.journal.incomplete()
            _, state, earlier, _ = stored[id]
            if state == "told":
                if earlier != reward:
                    raise conflict(id, earlier, reward)
                continue
            rows.append(self._closing(id, "told", reward, self._now))
            totals.told += 1
            totals.reward_sum += reward - (earlier or 0.0)
            if state == "expired":
                totals.expired -= 1
                if reward != earlier:
                    totals.late += 1
                    self._log(REVISED, id)
            elif not in_order:
                totals.counted += 1
                self._log(TOLD, id)
        self.session.run(_CLOSE, rows)
        if totals.late and totals.late * REBUILD_SHARE >= totals.counted + totals.imported:
            totals.late, totals.rebuilt = 0, totals.tick
        if in_order and (totals.counted + 1 in rewards or totals.overdue):
            self._advance()
        return len(rows)

    def expire(self) -> None:
        if self.totals.overdue:
            self._advance()

    def store(self, rows: Floats) -> None:
        """Add imported rows: each has its values, then its reward."""
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            data = block.astype(DOUBLE, copy=False).tobytes()
            self._log(IMPORTED, None, len(block))
            place = {"study": self.study, "tick": self.totals.tick}
            self.session.run(_STORE, [{**place, "checksum": zlib.crc32(data), "data": data}])
        self.totals.imported += len(rows)
        self.totals.reward_sum += float(rows[:, -1].sum())

    def write_events(self) -> None:
        self.session.run(_LOG, self._events)
        self._events = []

    def flush(self) -> None:
        self.write_events()
        if vars(self.totals) != self._saved:
            self.session.run(_SAVE, [{"of": self.study, **vars(self.totals)}])

    def _advance(self) -> None:
        """Count trials in order, up to the first that may still be told in time."""
        totals, expiry, default = self.totals, self.settings.expiry, self.settings.default_reward
        assert expiry is not None and default is not None
        totals.due, page = None, 4
        while totals.due is None and totals.counted < totals.asked:
            first, rows = totals.counted + 1, []
            last = min(first + page, totals.asked)
            found = self.session.rows(_BETWEEN, study=self.study, first=first, last=last)
            if len(found) != last - first + 1:
                raise self.journal.incomplete()
            for id, state, _, asked_at in found:
                if state == "open":
                    if asked_at + expiry > self._now:
                        totals.due = asked_at + expiry
                        break
                    rows.append(self._closing(id, "expired", default, None))
                    totals.expired += 1
                    totals.reward_sum += default
                totals.counted += 1
                self._log(EXPIRED if state == "open" else TOLD, id)
            self.session.run(_CLOSE, rows)
            self.write_events()
            page = min(8 * page, 2**14)

    def _look_up(self, ids: list[int]) -> Iterator[Any]:
        for id in ids[:1] + ids[-1:]:
            if not 1 <= id <= self.totals.asked:
                asked = f"ids 1 to {self.totals.asked}" if self.totals.asked else "none"
                raise UnknownTrial(f"there is no trial {id}: this study has handed out {asked}")
        for start in range(0, len(ids), LOOKUP):
            yield from self._fetch(ids[start : start + LOOKUP])

    def _fetch(self, ids: list[int]) -> Iterable[Any]:
        if ids[-1] - ids[0] < 2 * len(ids):
            return self.session.rows(_BETWEEN, study=self.study, first=ids[0], last=ids[-1])
        padded = {f"id{i}": ids[i % len(ids)] for i in range(LOOKUP)}
        return self.session.rows(_AMONG, study=self.study, **padded)

    def _closing(self, id: int, state: str, reward: float, at: float | None) -> dict[str, Any]:
        return {"of": self.study, "trial": id, "state": state, "reward": reward, "told_at": at}

    def _log(self, kind: int, trial: int | None, ticks: int = 1) -> None:
        tick = self.totals.tick = self.totals.tick + ticks
        self._events.append({"study": self.study, "tick": tick, "kind": kind, "trial": trial})


def conflict(trial: int, earlier: float, reward: float) -> RewardConflict:
    return RewardConflict(f"trial {trial} already has the reward {earlier}, so {reward} is refused")
