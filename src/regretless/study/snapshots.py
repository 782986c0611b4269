"""Saved arrays that spare a process from reading the whole journal.

A snapshot is used only by the very code that wrote it, and only if it is intact. Otherwise it is
passed over, and the state is derived from the trials again.
"""

import hashlib
import inspect
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import bindparam, select

from regretless._sources import PACKAGE, source_digest
from regretless.study.journal import Journal
from regretless.study.storage import schema
from regretless.study.storage.session import insertion

INTERVAL = 1000  # ticks between snapshots

# Read now, since an upgrade may replace the files while this process runs.
_SOURCES = "".join(source_digest(PACKAGE / name) for name in ("policies", "study", "theory"))

_columns = schema.snapshots.c
_OWN = _columns.study == bindparam("study"), _columns.kind == bindparam("kind")
_FIND = select(_columns.tick, _columns.data).where(
    *_OWN,
    _columns.fingerprint == bindparam("fingerprint"),
    _columns.tick > bindparam("after"),
    _columns.tick <= bindparam("until"),
)
_TICK = select(_columns.tick).where(*_OWN, _columns.fingerprint == bindparam("fingerprint"))
_DROP = schema.snapshots.delete().where(*_OWN)
_ADD = insertion(schema.snapshots)


def fingerprint(code: Iterable[Any] = (), layout: str = "") -> str:
    """A digest of the package's policies and study, a user's classes or functions, and a layout."""
    digest = hashlib.sha256((_SOURCES + layout).encode())
    for piece in code:
        if not getattr(piece, "__module__", "").startswith("regretless."):
            with suppress(OSError, TypeError):  # typed at a prompt, it has only its layout
                digest.update(Path(inspect.getfile(piece)).read_bytes())
    return digest.hexdigest()


def load(
    journal: Journal, kind: str, fingerprint: str, after: int, until: int
) -> tuple[int, list[Any]] | None:
    """The tick and the arrays of a usable snapshot that is later than `after`."""
    key = {"study": journal.study, "kind": kind, "fingerprint": fingerprint}
    for tick, data in journal.session.rows(_FIND, **key, after=after, until=until):
        with suppress(zipfile.BadZipFile, ValueError, OSError, EOFError, KeyError, RuntimeError):
            saved = np.lib.npyio.NpzFile(BytesIO(data), allow_pickle=False)
            if saved["tick"] == tick:
                return tick, [saved[f"arr_{i}"] for i in range(len(saved) - 1)]
    return None


def newest(journal: Journal, kind: str, fingerprint: str) -> int:
    found = journal.session.rows(_TICK, study=journal.study, kind=kind, fingerprint=fingerprint)
    return int(found[0][0]) if found else 0


def save(journal: Journal, kind: str, fingerprint: str, tick: int, arrays: Sequence[Any]) -> None:
    buffer, key = BytesIO(), {"study": journal.study, "kind": kind}
    np.savez(buffer, *arrays, tick=tick)
    journal.session.run(_DROP, [key])
    row = {**key, "fingerprint": fingerprint, "tick": tick, "data": buffer.getvalue()}
    journal.session.run(_ADD, [row])
