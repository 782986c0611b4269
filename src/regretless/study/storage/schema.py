"""The tables. A change here needs a migration, a new entry in VERSIONS, and a file in the tests."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    column,
    table,
)

VERSIONS = ("1",)  # the migrations' revisions, in order

metadata = MetaData()
version = table("regretless_version", column("version_num"))  # Alembic keeps it

studies = Table(
    "regretless_studies",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("settings", Text, nullable=False),  # JSON
)

# One row a study, which every writer locks first. `ledger.Totals` explains the columns.
totals = Table(
    "regretless_totals",
    metadata,
    Column("study", Integer, primary_key=True, autoincrement=False),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("tick", "asked", "told", "expired", "imported", "counted", "late", "rebuilt")
    ),
    Column("reward_sum", Double, nullable=False),
    Column("due", Double),
)

trials = Table(
    "regretless_trials",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("state", Text, nullable=False),  # open, told or expired
    Column("params", Text, nullable=False),  # JSON
    Column("point", LargeBinary, nullable=False),  # in the unit cube, as little-endian doubles
    Column("reward", Double),
    Column("asked_at", Double, nullable=False),  # Unix time
    Column("told_at", Double),
    sqlite_with_rowid=False,
)

# The order in which the policy learnt of the trials.
journal = Table(
    "regretless_journal",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("tick", BigInteger, primary_key=True),
    Column("kind", SmallInteger, nullable=False),  # see `journal.py`
    Column("trial", BigInteger),
    sqlite_with_rowid=False,
)

# Imported rows, packed in blocks. Each row takes a tick, and a block is known by its last.
blocks = Table(
    "regretless_blocks",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("tick", BigInteger, primary_key=True),
    Column("checksum", BigInteger, nullable=False),  # CRC-32
    Column("data", LargeBinary, nullable=False),  # little-endian doubles: values, then the reward
)

# The logs that were imported, so that one is known when it comes again.
logs = Table(
    "regretless_logs",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("tick", BigInteger, primary_key=True),
    Column("source", Text, nullable=False),
    Column("size", BigInteger, nullable=False),  # rows that were good
    Column("digest", Text, nullable=False),  # of those rows
    Column("gaps", LargeBinary, nullable=False),  # the others' positions, as little-endian int64
)

# Only a cache: any row may be deleted at any time.
snapshots = Table(
    "regretless_snapshots",
    metadata,
    Column("study", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("tick", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
