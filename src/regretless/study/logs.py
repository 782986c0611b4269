"""A log of past settings and rewards: read it, check it, and know it when it comes again."""

import hashlib
import math
import os
import reprlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, select

from regretless._arrays import Floats
from regretless._checks import refusal
from regretless.study.journal import DOUBLE
from regretless.study.ledger import Ledger
from regretless.study.records import Imported
from regretless.study.settings import Settings
from regretless.study.space import Choice, Range, cell_key, option_keys, text
from regretless.study.storage import schema
from regretless.study.storage.session import insertion
from regretless.tables import Source, Table, column_key, read_table

NO_ACCIDENT = 100  # so many equal rows show that two logs of different names are one

_logs = schema.logs.c
_EARLIER = (
    select(_logs.source, _logs.size, _logs.digest, _logs.gaps)
    .where(_logs.study == bindparam("study"))
    .order_by(_logs.size.desc())
)
_ADD = insertion(schema.logs)


@dataclass(frozen=True)
class Log:
    name: str  # for messages
    source: str  # a file's name, an exported study's key, or nothing
    exported: bool
    rows: Floats  # each has its values, an option as its index, and then its reward
    good: NDArray[np.bool_]
    unfinished: int
    faults: tuple[str, ...]


def read_log(
    source: Source, settings: Settings, reward: str, columns: Mapping[str, str], skip_bad: bool
) -> Log:
    axes = settings.space.axes
    if not isinstance(columns, Mapping) or columns.keys() - axes.keys():
        raise refusal("columns", f"a dict from some of {list(axes)} to column names", columns)
    names = [text("a column's name", n) for n in (*(columns.get(n, n) for n in axes), reward)]
    if len(set(map(column_key, names))) < len(names):
        raise ValueError(f"the parameters and the reward need a column each, got {names}")
    table = read_table(source, names, ["trial_state", "study_key"], lenient=True)

    states = table.text("trial_state", blank=True) if "trial_state" in table else []
    keys = set(table.text("study_key", blank=True)) if "study_key" in table else set()
    values = [
        _options(table, name, axis) if isinstance(axis, Choice) else _values(table, name, axis)
        for name, axis in zip(names, axes.values(), strict=False)
    ]
    rows = np.column_stack([*values, table.numbers(reward, *settings.reward)]) + 0.0  # no −0

    # Held rewards are the quick ones, so without the open trials they would give a false picture.
    unfinished = [row for row, state in enumerate(states) if state.lower() in ("open", "held")]
    for row in unfinished:
        table.faults.pop(row, None)
    if not skip_bad:
        table.raise_faults()
    good = np.ones(len(table), bool)
    good[[*unfinished, *table.faults]] = False
    file = Path(source).name if isinstance(source, str | os.PathLike) else ""
    origin = ascii(keys.pop() if (exported := len(keys) == 1) else file)[1:-1]
    faults = tuple(table.describe_faults())
    return Log(table.name, origin, exported, rows, good, len(unfinished), faults)


def add_log(ledger: Ledger, log: Log, again: bool) -> Imported:
    """Store the rows that no earlier import brought, or with `again` all the good ones."""
    new = log.good if again else log.good & ~_repeated(ledger, log)
    if new.any():
        ledger.store(log.rows[new])
        gaps = np.flatnonzero(~log.good[: np.flatnonzero(log.good)[-1]]).astype("<i8").tobytes()
        known = {"size": int(log.good.sum()), "digest": _digest(log.rows[log.good]), "gaps": gaps}
        place = {"study": ledger.study, "tick": ledger.totals.tick}
        ledger.session.run(_ADD, [{**place, "source": log.source, **known}])
    added, good = int(new.sum()), int(log.good.sum())
    skipped = len(log.good) - good - log.unfinished
    return Imported(added, good - added, skipped, log.unfinished, log.faults)


def _repeated(ledger: Ledger, log: Log) -> NDArray[np.bool_]:
    """The rows of the largest earlier log that this one repeats, has grown from, or corrects."""
    repeated, good = np.zeros(len(log.good), bool), np.flatnonzero(log.good)
    earlier = ledger.session.rows(_EARLIER, study=ledger.study)
    if log.exported and log.source == ledger.settings.key:
        raise ValueError(f"{log.name} is this study's own export, so its rows are already here")
    for source, size, digest, packed in earlier:
        related = size in range(NO_ACCIDENT, len(good)) or (source and source == log.source)
        if size == len(good) or (size < len(good) and related):
            gaps = np.frombuffer(packed, "<i8")
            # The bad rows of last time are still bad or deleted, or else they are mended in place.
            layouts = [good[:size]]
            if len(gaps) and size + len(gaps) <= len(log.good):
                layouts.append(np.delete(np.arange(size + len(gaps)), gaps))
            for rows in layouts:
                if _digest(log.rows[rows]) == digest:
                    repeated[rows] = True
                    return repeated
    if log.exported and any(source == log.source for source, *_ in earlier):
        raise ValueError(
            f"{log.name} differs from an export of the same study that was imported before, so "
            "some rows may count twice. If they are all new, import it with again=True (--again)"
        )
    return repeated


def _digest(rows: Floats) -> str:
    return hashlib.sha256(np.ascontiguousarray(rows, DOUBLE).data).hexdigest()


def _values(table: Table, column: str, axis: Range) -> Floats:
    values = table.numbers(column, axis.low, axis.high)
    if axis.step is not None:
        steps = (values - axis.low) / axis.step
        allowed = f"{axis.low} plus a whole number of steps of {axis.step}"
        rounding = 1e-6 + 1e-15 * abs(values) / axis.step
        table.require(abs(steps - np.round(steps)) < rounding, column, allowed)
    return values


def _options(table: Table, column: str, axis: Choice) -> Floats:
    """A cell names an option by its text, else by its value, else in another letter case."""
    exact = {key: i for i, option in enumerate(axis.options) for key in option_keys(option)}
    by_value = {option: i for i, option in enumerate(axis.options) if not isinstance(option, str)}
    cases = Counter(key.casefold() for key in exact)
    folded = {key.casefold(): i for key, i in exact.items() if cases[key.casefold()] == 1}

    cells = table.text(column)
    indices: dict[str, float] = {}
    for cell in set(cells):
        key = cell_key(cell)
        indices[cell] = exact.get(key, folded.get(key.casefold(), math.nan))
    found = np.array([indices[cell] for cell in cells], float)
    if by_value and np.isnan(found).any():
        numbers = table.numbers_or_nan(column)
        for row in np.flatnonzero(np.isnan(found)):
            found[row] = by_value.get(numbers[row], math.nan)
    table.require(~np.isnan(found), column, f"one of {reprlib.repr(list(axis.options))}")
    return found
