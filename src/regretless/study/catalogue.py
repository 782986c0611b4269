"""Find a study in a database by its name, or add it."""

import json
from functools import partial
from typing import Any

from sqlalchemy import bindparam, func, select

from regretless.study.errors import StoreRefused
from regretless.study.ledger import start_totals
from regretless.study.settings import Settings, new_settings
from regretless.study.storage import migrate, schema
from regretless.study.storage.address import locate
from regretless.study.storage.database import Database
from regretless.study.storage.session import Session, insertion

DEFAULT_NAME = "default"

_studies = schema.studies.c
_NAMES = select(_studies.name).order_by(_studies.id)
_FIND = select(_studies.id, _studies.settings).where(_studies.name == bindparam("name"))
_LAST = select(func.max(_studies.id))
_ADD = insertion(schema.studies)


def open_study(
    storage: object, name: str | None, given: dict[str, Any]
) -> tuple[Database, int, str, Settings]:
    """The database, and the study's number, name and settings. With a space it may be created."""
    # Settings that could not start a study may still be enough to reopen one.
    fresh: Settings | ValueError | None = None
    try:
        fresh = new_settings(given) if "space" in given else None
    except ValueError as error:
        fresh = error
    creatable = isinstance(fresh, Settings)
    try:
        database = Database(locate(storage, create=creatable))
    except StoreRefused as error:
        raise (fresh if isinstance(fresh, ValueError) else error) from None
    try:
        version = database.read(_inspect)
        if version != schema.VERSIONS[-1] and version is not None:
            database.write(migrate.upgrade)
        names = [name for (name,) in database.read(lambda s: s.rows(_NAMES))] if version else []
        if name is None:
            name = names[0] if len(names) == 1 and fresh is None else DEFAULT_NAME
        if name not in names:
            if not isinstance(fresh, Settings):
                raise fresh or _absent(database, name, names)
            database.outside_transaction(lambda session: database.backend.claim(session.cursor()))
            database.write(partial(_add, name=name, settings=fresh))
        number, settings = database.read(partial(_find, name=name))
        settings.require_same(given, f"the study {name!r} in {database.backend}")
        # A copy made with VACUUM INTO has lost its journal mode.
        database.outside_transaction(lambda session: database.backend.claim(session.cursor()))
    except BaseException:
        database.close()
        raise
    return database, number, name, settings


def _inspect(session: Session) -> str | None:
    version = migrate.stored_version(session)
    session.backend.verify(session.cursor())
    return version


def _absent(database: Database, name: str, names: list[str]) -> StoreRefused:
    if not names:
        return StoreRefused(f"there is no study in {database.backend}: create one")
    shown = ", ".join(map(repr, names[:20])) + ", …" * (len(names) > 20)
    return StoreRefused(f"{database.backend} has no study named {name!r}. Its studies are {shown}")


def _add(session: Session, name: str, settings: Settings) -> None:
    migrate.upgrade(session)
    if not session.rows(_FIND, name=name):  # another process may have come first
        number = (session.rows(_LAST)[0][0] or 0) + 1
        session.run(
            _ADD, [{"id": number, "name": name, "settings": json.dumps(settings.as_data())}]
        )
        start_totals(session, number)


def _find(session: Session, name: str) -> tuple[int, Settings]:
    number, stored = session.rows(_FIND, name=name)[0]
    try:
        return number, Settings.from_data(json.loads(stored))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise session.backend.damaged(f"the settings of {name!r} cannot be read") from error
