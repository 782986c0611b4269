"""Alembic runs this, inside the transaction that `migrate.upgrade` was given."""

from alembic import context

if __name__ == "env_py":  # the name under which Alembic loads it
    context.configure(**context.config.attributes)
    context.run_migrations()
