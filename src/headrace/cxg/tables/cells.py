"""Reads a CSV or Parquet table of cells, and puts its rows in the order of the matrix."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace import storage
from headrace.cxg.changes import Change
from headrace.cxg.columns import as_categorical, take, without_unused
from headrace.cxg.names import listing
from headrace.cxg.tables.cell_names import CellNames
from headrace.cxg.tables.sheet import Sheet, check_quotes, is_comment, read_bytes, read_sheet
from headrace.cxg.tables.values import typed_column
from headrace.errors import InputError
from headrace.formats.detect import HEAD_BYTES, Kind, detect
from headrace.formats.h5ad import Column

# As many as a spreadsheet has.
MAX_COLUMNS = 16_384
# A shorter heading, such as V1, can look like the name of a cell by chance.
_SHORTEST_BARCODE = 8


@dataclass(frozen=True)
class CellTable:
    """Columns with a value for each cell. `matched` cells had a row, and `extra` rows had no cell."""

    columns: Mapping[str, Column]
    matched: NDArray[np.bool_]
    extra: list[str]


def read_cell_table(
    location: str,
    cells: NDArray[np.object_],
    changes: list[Change],
    is_label: Callable[[str], bool] = lambda _: False,
    header: bytes = b"",
) -> CellTable:
    """The column of cell names is found by its content.

    `is_label` picks columns of labels, and `header` is the first line for a file that is known to lack one.
    """
    data, name = header + read_bytes(location), storage.display(location)
    names = CellNames(cells, name)
    if detect(data[:HEAD_BYTES]) is Kind.PARQUET:
        return _from_parquet(data, names, changes)
    return _from_sheet(read_sheet(data, name), names, changes, is_label)


def _check_header(header: list[str], table: str) -> None:
    if repeated := [name for name, times in Counter(header).items() if name and times > 1]:
        raise InputError(f"{table} has more than one column named {listing(repeated)}")
    if not any(header):
        raise InputError(f"{table} has no named column beside the cell names")


def _from_sheet(
    sheet: Sheet, names: CellNames, changes: list[Change], is_label: Callable[[str], bool]
) -> CellTable:
    width = max(map(len, sheet.rows), default=0)
    if width > MAX_COLUMNS:
        raise InputError(f"{sheet.name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    columns = [[row[place] if place < len(row) else "" for row in sheet.rows] for place in range(width)]
    key = names.fullest(dict(enumerate(columns)))
    check_quotes(sheet, key, names.known)
    first_cell = next(row for row, text in enumerate(columns[key]) if text.strip() in names.known)
    start = _header_row(sheet, first_cell)
    header = [text.strip() for text in sheet.rows[start]]
    # R writes no heading over its row names.
    one_short = all(len(row) in (0, len(header) + 1) for row in sheet.rows[start + 1 :]) and any(columns[-1])
    if one_short and (key == 0 or columns[0][start + 1].strip().isdecimal()):
        header.insert(0, "")
    heading = "".join(header[key : key + 1])
    if len(heading) >= _SHORTEST_BARCODE and _shape(heading) == _shape(columns[key][first_cell].strip()):
        raise InputError(f"{sheet.name} has no header above row {start + 1}: add a row of column names")
    for column in columns[len(header) :]:
        if row := next((n for n, text in enumerate(column) if n > start and text.strip()), None):
            raise sheet.too_wide(row + 1, start + 1)
    body = [column[start + 1 :] for column in columns]
    key = names.key(key, dict(enumerate(body)), dict(enumerate(header)))
    named = {place: name for place, name in enumerate(header) if place != key}
    _check_header(list(named.values()), sheet.name)
    rows, extra = names.match(
        list(map(str.strip, body[key])), lambda a, b: all(body[n][a] == body[n][b] for n in named if named[n])
    )
    matched = rows >= 0
    # Rows that match no cell, such as a total, do not affect a column's type.
    chosen, places = rows[matched].tolist(), np.where(matched, np.cumsum(matched) - 1, -1)
    table = {}
    for place, name in named.items():
        cells = [body[place][row] for row in chosen]
        if name:
            typed = typed_column(cells, f"obs/{name}", sheet.delimiter, changes, as_labels=is_label(name))
            table[name] = take(typed, places)
        elif any(cells):
            changes.append(Change("omitted", "obs", f"column {place + 1} of {sheet.name} has no name"))
    return CellTable(table, matched, [key for key in extra if key and not key.startswith("#")])


def _shape(name: str) -> str:
    return re.sub("[0-9]+", "0", re.sub("[A-Z]", "A", name))


def _header_row(sheet: Sheet, first_cell: int) -> int:
    """Finds the header among the titles, notes and rows of other cells that come before the first cell's."""
    above = sheet.rows[:first_cell]
    # The first column does not count, since a title stands there and pandas gives it no heading.
    filled = [sum(bool(text.strip()) for text in row[1:]) for row in above]
    if rows := [n for n, row in enumerate(above) if filled[n] and not is_comment(row)]:
        most = max(filled[n] for n in rows)
        return next(n for n in rows if filled[n] > most / 2)
    # NumPy makes the header a comment, and R's write.table leaves a single heading over the cell names.
    if above and (filled[-1] or (len(above[-1]) == 1 and sheet.delimiter in " \t")):
        return first_cell - 1
    raise InputError(f"{sheet.name} has no header above row {first_cell + 1}: add a row of column names")


def _from_parquet(data: bytes, names: CellNames, changes: list[Change]) -> CellTable:
    import pyarrow as pa
    from pyarrow import parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{names.table} is a damaged Parquet file: {error}") from None
    texts = {}
    for place, column in enumerate(table.columns):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if pa.types.is_nested(kind):
            changes.append(Change("dropped", f"obs/{table.column_names[place]}", f"its type is {kind}"))
        elif not (pa.types.is_boolean(kind) or _has_fractions(kind)):
            try:
                texts[place] = [text or "" for text in column.cast(pa.large_string()).to_pylist()]
            except pa.ArrowException:
                changes.append(Change("dropped", f"obs/{table.column_names[place]}", f"its type is {kind}"))
        else:
            texts[place] = []
    # pandas gives this name to an index that has none.
    header = {n: re.sub(r"^__index_level_\d+__$", "", table.column_names[n]) for n in texts}
    candidates = {place: column for place, column in texts.items() if column}
    key = names.key(names.fullest(candidates), candidates, header)
    named = {place: name for place, name in header.items() if place != key and name}
    _check_header(list(named.values()), names.table)
    rows, extra = names.match(
        list(map(str.strip, texts[key])), lambda a, b: table.slice(a, 1).equals(table.slice(b, 1))
    )
    columns = {
        # The categories of rows that matched no cell are not published either.
        name: without_unused(take(_from_arrow(table.column(place), texts[place]), rows))
        for place, name in named.items()
    }
    return CellTable(columns, rows >= 0, extra)


def _has_fractions(kind: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale))


def _from_arrow(column: Any, texts: list[str]) -> Column:
    import pyarrow as pa

    array = column.combine_chunks()
    if pa.types.is_dictionary(array.type):
        labels = array.dictionary.to_numpy(zero_copy_only=False)
        return Column(array.indices.cast(pa.int32()).fill_null(-1).to_numpy(), labels)
    # Databases write integers as decimals, and a float would round a long id. Past int64 they stay text.
    if pa.types.is_decimal(array.type) and not array.type.scale:
        with suppress(pa.ArrowInvalid):
            array = array.cast(pa.int64())
    if _has_fractions(array.type):
        floats = array if array.type == pa.float32() else array.cast(pa.float64())
        return Column(floats.to_numpy(zero_copy_only=False))
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        values = array.fill_null(False if pa.types.is_boolean(array.type) else 0)
        missing = array.is_null().to_numpy(zero_copy_only=False)
        return Column(values.to_numpy(zero_copy_only=False), missing=missing)
    return as_categorical(Column(np.array(texts, object)))
