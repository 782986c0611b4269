"""One connection. SQLAlchemy compiles each statement once, and the driver then runs it directly."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ClauseElement, Insert, Table, bindparam

from regretless.study.storage.backend import Backend


class Session:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.pid = backend, os.getpid()
        self.connection = backend.engine.connect()
        driver: Any = self.connection.connection.driver_connection
        self.driver, self.cursor = driver, driver.cursor()
        self._compiled: dict[ClauseElement, tuple[str, dict[str, Any]]] = {}

    def rows(self, statement: ClauseElement, **values: Any) -> list[Any]:
        sql, constants = self._compile(statement)
        return self.cursor.execute(sql, constants | values).fetchall()  # type: ignore[no-any-return]

    def run(self, statement: ClauseElement, rows: Sequence[Mapping[str, Any]]) -> None:
        """Run a statement that has no constants and no result, once for each row."""
        sql, _ = self._compile(statement)
        if len(rows) == 1:
            self.cursor.execute(sql, rows[0])
        elif rows:
            self.cursor.executemany(sql, rows)

    def close(self) -> None:
        self.connection.invalidate()  # closes it without a word to a server that may be gone
        self.connection.close()

    def _compile(self, statement: ClauseElement) -> tuple[str, dict[str, Any]]:
        if statement not in self._compiled:
            compiled = statement.compile(dialect=self.backend.engine.dialect)
            self._compiled[statement] = str(compiled), dict(compiled.params or {})
        return self._compiled[statement]


def insertion(table: Table) -> Insert:
    """An INSERT that takes every column by its name."""
    return table.insert().values({column: bindparam(column.name) for column in table.c}).inline()
