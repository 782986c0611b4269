"""The one reader of users' tables: CSV files as people really save them, or DataFrames."""

from regretless.tables.reader import Source, read_table
from regretless.tables.table import Table, TableError, as_cell, column_key

__all__ = ["Source", "Table", "TableError", "as_cell", "column_key", "read_table"]
