"""Every stored row, read a page at a time so that no writer waits, and written as CSV."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select

from regretless._files import replacing
from regretless.study.journal import PAGE, Journal
from regretless.study.ledger import Totals
from regretless.study.records import Record
from regretless.study.settings import Settings
from regretless.study.space import RESERVED, Choice
from regretless.study.storage import schema
from regretless.study.storage.database import Database
from regretless.study.storage.session import Session
from regretless.tables import as_cell

_trials, _blocks = schema.trials.c, schema.blocks.c
_TRIALS = (
    select(*(_trials[name] for name in ("id", "state", "params", "reward", "asked_at", "told_at")))
    .where(_trials.study == bindparam("study"))
    .where(_trials.id > bindparam("after"), _trials.id <= bindparam("until"))
    .order_by(_trials.id)
)
_BLOCKS = (
    select(_blocks.tick)
    .where(_blocks.study == bindparam("study"), _blocks.tick <= bindparam("until"))
    .order_by(_blocks.tick)
)


def records(database: Database, study: int, settings: Settings, totals: Totals) -> Iterator[Record]:
    """The imported rows, then the trials, as far as they reached at `totals`."""

    def block(session: Session, tick: int) -> Any:
        return Journal(session, study, settings).block(tick)

    def page(session: Session, after: int) -> list[Any]:
        until = min(after + PAGE, totals.asked)
        rows = session.rows(_TRIALS, study=study, after=after, until=until)
        if len(rows) != until - after:
            raise Journal(session, study, settings).incomplete()
        return rows

    space = settings.space
    for (tick,) in database.read(lambda s: s.rows(_BLOCKS, study=study, until=totals.tick)):
        rows = database.read(partial(block, tick=tick))
        for start in range(0, len(rows), PAGE):
            part = rows[start : start + PAGE]
            # A continuous value is kept as it was; the others are spelt as a trial's would be.
            columns = [
                [axis.value(x) for x in axis.positions(column).tolist()]
                if axis.size
                else column.tolist()
                for axis, column in zip(space.axes.values(), part.T, strict=False)
            ]
            for *values, reward in zip(*columns, part[:, -1].tolist(), strict=True):
                yield Record(None, "imported", dict(zip(space.axes, values, strict=True)), reward)
    counted = totals.asked if settings.expiry is None else totals.counted
    for after in range(0, totals.asked, PAGE):
        for id, state, params, reward, asked, told in database.read(partial(page, after=after)):
            shown: Any = "held" if id > counted and state != "open" else state
            yield Record(id, shown, json.loads(params), reward, _moment(asked), _moment(told))


def write_csv(path: str | os.PathLike[str], settings: Settings, rows: Iterable[Record]) -> int:
    axes = settings.space.axes
    labels = [*axes, *(o for a in axes.values() if isinstance(a, Choice) for o in a.options)]
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    encoding = "utf-8" if all(str(label).isascii() for label in labels) else "utf-8-sig"
    count = 0
    with replacing(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerow
        write([*RESERVED[:2], *map(as_cell, axes), *RESERVED[2:]])
        for row in rows:
            values = map(as_cell, row.params.values())
            times = (at and at.isoformat() for at in (row.asked_at, row.told_at))
            write([row.id, row.state, *values, row.reward, *times, settings.key])
            count += 1
        if draft.is_file():
            file.flush()
            os.fsync(file.fileno())
    return count


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
