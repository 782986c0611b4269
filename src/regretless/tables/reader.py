"""Find the header and the rows of a file or a DataFrame."""

import csv
import os
import re
import reprlib
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import chain, compress, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from regretless._arrays import Floats, Ints
from regretless._checks import refusal
from regretless.tables.table import NOT_UTF8, SAVE_AS_UTF8, Table, TableError, column_key

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"

MAX_BYTES = 2**30
MAX_TITLE_LINES = 100
BATCH = 256  # rows handled together
SEPARATORS = ",;\t|"
TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum):?\s*", re.IGNORECASE)


def read_table(
    source: Source, columns: Sequence[str], optional: Sequence[str] = (), *, lenient: bool = False
) -> Table:
    """Read `columns`, and those of `optional` that exist, from a CSV file or a DataFrame.

    Names match whatever their case, spaces and underscores. The header is the first line that has
    all of `columns`, so a title may stand above it. Take cells with `Table.text` and
    `Table.numbers`, and state your own rules with `Table.require`. Each raises a `TableError` that
    names the bad lines; if `lenient`, they gather in `Table.faults` instead.

    >>> from pandas import DataFrame
    >>> table = read_table(DataFrame({"Unit Price": ["4,5", "12"]}), ["unit_price"])
    >>> table.numbers("unit_price")
    array([ 4.5, 12. ])
    """
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source), columns, optional)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        table = _read_frame(source, columns, optional)
    else:
        raise refusal("source", "the path of a CSV file, or a pandas DataFrame", source)
    if not len(table):
        raise TableError(f"{table.name} has a header but no rows")
    table.lenient = lenient
    if not lenient:
        table.raise_faults()
    return table


def _locate(
    name: str, header: Sequence[object], columns: Sequence[str], optional: Sequence[str]
) -> dict[str, int]:
    """The position of each wanted column."""
    keys, positions = [column_key(cell) for cell in header], {}
    for column in (*columns, *optional):
        found = [i for i, key in enumerate(keys) if key == column_key(column)]
        if len(found) > 1:
            raise TableError(f"{name} has {len(found)} columns named {column!r}: rename the others")
        if found:
            positions[column] = found[0]
        elif column in columns:
            shown = ", ".join(reprlib.repr(cell) for cell in header[:30])
            hint = f"; it is not UTF-8: {SAVE_AS_UTF8}" if NOT_UTF8.search("".join(keys)) else ""
            raise TableError(f"{name} has no column {column!r}. Its columns are {shown}{hint}")
    return positions


def _read_frame(frame: Any, columns: Sequence[str], optional: Sequence[str]) -> Table:
    name = "the DataFrame"
    positions = _locate(name, list(frame.columns), columns, optional)
    filled = frame.notna().any(axis=1).to_numpy()
    cells: dict[str, list[str] | Floats] = {}
    for column, position in positions.items():
        series = frame.iloc[filled, position]
        if series.dtype.kind == "f" and series.dtype.itemsize < 8:
            series = series.astype(str).astype(float)  # so that a float32 0.1 is 0.1
        if series.dtype.kind == "f" or (series.dtype.kind in "iu" and series.abs().max() < 2**53):
            cells[column] = series.to_numpy(dtype=float, na_value=np.nan)
        else:
            cells[column] = list(map(str, series.astype(object).where(series.notna(), "")))
    return Table(name, cells, np.flatnonzero(filled) + 1, unit="row")


def _read_file(path: Path, columns: Sequence[str], optional: Sequence[str]) -> Table:
    name, text = str(path), _load(path)
    separator, above, header = _find_header(name, text, columns)
    positions = _locate(name, header, columns, optional)
    while not header[-1].strip():
        header.pop()
    cells: dict[str, list[str]] = {column: [] for column in positions}
    lines = [np.zeros(0, np.int64)]
    faults, last, width, count = {}, header, len(header), 0
    for starts, rows in _rows(name, text, separator, above + 1):
        if set(map(len, rows)) != {width}:
            for number, row in enumerate(rows, count):
                if "".join(row[width:]).strip():
                    faults[number] = f"{len(row)} cells under a header of {width}"
                row += [""] * (width - len(row))
        for column, position in positions.items():
            cells[column] += map(itemgetter(position), rows)
        lines.append(starts)
        last, count = rows[-1], count + len(rows)
    label = next(cell for cell in last if cell.strip())
    if count and TOTAL.fullmatch(label) and all(c.count(label) < 2 for c in cells.values()):
        faults[count - 1] = "this looks like a row of totals: remove it"
    return Table(name, dict(cells), np.concatenate(lines), "line", separator != ";", faults=faults)


def _load(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            too_large = path.stat().st_size > MAX_BYTES
            # A pipe has no size, so it is read in pieces up to the limit.
            pieces = islice(iter(lambda: file.read(2**20), ""), MAX_BYTES // 2**20 + 1)
            text = "" if too_large else "".join(pieces)
    except OSError as error:
        raise TableError(f"cannot read {path}: {error.strerror}") from None
    if too_large or len(text) > MAX_BYTES:
        raise TableError(f"{path} is over the limit of {MAX_BYTES // 2**20:,} MiB: split it")
    if "\0" in text[:16]:
        raise TableError(f"{path} is a workbook, an archive or UTF-16 text: {SAVE_AS_UTF8}")
    return text


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(_blocks(text))


def _blocks(text: str) -> Iterator[StringIO]:
    # A StringIO takes four bytes a character. Spaces after a closing quote go.
    start = 0
    while start < len(text):
        end = text.find("\n", start + 2**16) + 1 or len(text)
        yield StringIO(re.sub(r'" +$', '"', text[start:end], flags=re.MULTILINE))
        start = end


def _find_header(name: str, text: str, columns: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the lines above the header, and its cells: where most of `columns` are."""
    wanted = {column_key(column) for column in columns}
    top = list(islice(_lines(text), MAX_TITLE_LINES + 1))
    candidates = []
    for separator in SEPARATORS:
        for above in range(len(top)):
            try:
                row = next(csv.reader(top[above:], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            if keys := {column_key(cell) for cell in row} - {""}:
                found = len(wanted & keys)
                rank = found, found > 0 or len(keys) > 1, -above, len(keys)
                candidates.append((rank, separator, above, row))
    if not candidates:
        raise TableError(f"{name} has no header: it needs the columns {', '.join(columns)}")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _rows(name: str, text: str, separator: str, header: int) -> Iterator[tuple[Ints, list[Any]]]:
    """Batches of the rows that are not empty, with the lines where they start."""
    source = islice(_lines(text), header - 1, None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first, rows = header + reader.line_num, list[list[str]]()
        try:
            rows += islice(reader, BATCH)
        except csv.Error as error:
            line = _starts(rows, first)[-1]
            raise TableError(f"{name}, line {line}: check the quotation marks ({error})") from None
        if not rows:
            return
        end = header + reader.line_num
        starts = np.arange(first, end) if end - first == len(rows) else _starts(rows, first)[:-1]
        if first == header:
            starts, rows = starts[1:], rows[1:]
        if not all(rows) or not all(map(str.strip, map(itemgetter(0), rows))):
            filled = [bool("".join(row).strip()) for row in rows]
            starts, rows = starts[filled], list(compress(rows, filled))
        if rows:
            yield starts, rows


def _starts(rows: list[list[str]], first: int) -> Ints:
    """The line of each row, and of the row after them. A cell may span lines."""
    return np.cumsum([first, *(1 + "".join(row).count("\n") for row in rows)])
