"""Recognise a database, and bring its schema up to date."""

from pathlib import Path
from threading import Lock

from sqlalchemy import inspect, select

from regretless.study.errors import StoreRefused
from regretless.study.storage import schema
from regretless.study.storage.session import Session

_VERSION = select(schema.version)
_ALEMBIC = Lock()  # it keeps the running migration in a global


def stored_version(session: Session) -> str | None:
    """The schema's version, or None in an empty database. Refuses any that is not ours to use."""
    backend = session.backend
    inspector = inspect(session.connection())
    tables = {*inspector.get_table_names(), *inspector.get_view_names()}
    if not tables:
        return None
    if schema.version.name not in tables:
        raise StoreRefused(
            f"{backend} is another program's database, with tables such as {min(tables)!r}: "
            f"{backend.elsewhere}"
        )
    versions = session.rows(_VERSION)
    if len(versions) != 1:
        raise backend.damaged("it has no schema version")
    version = str(versions[0][0])
    require_known(session, version)
    if version == schema.VERSIONS[-1] and (absent := schema.metadata.tables.keys() - tables):
        raise backend.damaged(f"the table {min(absent)} is missing")
    return version


def require_known(session: Session, version: str) -> None:
    if version not in schema.VERSIONS:
        raise StoreRefused(
            f"{session.backend} was written by a newer regretless: its schema is version "
            f"{version}, and this release knows up to {schema.VERSIONS[-1]}. Upgrade regretless"
        )


def upgrade(session: Session) -> None:
    """Migrate within the session's write transaction, so wholly or not at all."""
    session.backend.lock_schema(session.cursor())
    if stored_version(session) == schema.VERSIONS[-1]:
        return
    from alembic import command, config

    settings = config.Config()
    folder = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", folder.replace("%", "%%"))
    settings.attributes.update(connection=session.connection(), version_table=schema.version.name)
    with _ALEMBIC:
        command.upgrade(settings, "head")
