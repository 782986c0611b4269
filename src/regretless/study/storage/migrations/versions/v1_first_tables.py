"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _key(name: str, kind: Any) -> Any:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _filled(kind: Any, *names: str) -> list[Any]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "regretless_studies",
        _key("id", sa.Integer),
        *_filled(sa.Text, "name", "settings"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "regretless_totals",
        _key("study", sa.Integer),
        *_filled(sa.BigInteger, "tick", "asked", "told", "expired", "imported", "counted"),
        *_filled(sa.BigInteger, "late", "rebuilt"),
        *_filled(sa.Double, "reward_sum"),
        sa.Column("due", sa.Double),
    )
    op.create_table(
        "regretless_trials",
        _key("study", sa.Integer),
        _key("id", sa.BigInteger),
        *_filled(sa.Text, "state", "params"),
        *_filled(sa.LargeBinary, "point"),
        sa.Column("reward", sa.Double),
        *_filled(sa.Double, "asked_at"),
        sa.Column("told_at", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "regretless_journal",
        _key("study", sa.Integer),
        _key("tick", sa.BigInteger),
        *_filled(sa.SmallInteger, "kind"),
        sa.Column("trial", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "regretless_blocks",
        _key("study", sa.Integer),
        _key("tick", sa.BigInteger),
        *_filled(sa.BigInteger, "checksum"),
        *_filled(sa.LargeBinary, "data"),
    )
    op.create_table(
        "regretless_logs",
        _key("study", sa.Integer),
        _key("tick", sa.BigInteger),
        *_filled(sa.Text, "source"),
        *_filled(sa.BigInteger, "size"),
        *_filled(sa.Text, "digest"),
        *_filled(sa.LargeBinary, "gaps"),
    )
    op.create_table(
        "regretless_snapshots",
        _key("study", sa.Integer),
        _key("kind", sa.Text),
        *_filled(sa.Text, "fingerprint"),
        *_filled(sa.BigInteger, "tick"),
        *_filled(sa.LargeBinary, "data"),
    )
