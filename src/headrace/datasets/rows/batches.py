"""Reads the named columns of one file of any format, a batch of rows at a time."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, BinaryIO, cast

from headrace.datasets.rows import columnar, delimited, jsons
from headrace.datasets.rows.columns import require_columns
from headrace.datasets.rows.dialect import Dialect
from headrace.datasets.rows.files import BY_CONTENT, member, members, true_format, uncompressed, unpacking
from headrace.datasets.rows.formats import (
    TABLES,
    extension_of,
    format_of,
    is_side_file,
    is_skipped,
    is_unread_table,
)
from headrace.datasets.rows.text import UnreadableError, utf8_blocks, whole_lines
from headrace.formats.compression import decompressed
from headrace.formats.detect import HEAD_BYTES

# A list or an Arrow array for each column.
Batch = list[Any]

_ROWS_A_BATCH = 4096
_LONGEST_PIECE = 16 << 20


class IrregularError(Exception):
    """Arrow's quick reader cannot read this CSV file, which the exact one may."""


def read_batches(
    file: IO[bytes], format: str, dialect: Dialect, columns: Sequence[str], *, exact: bool = True
) -> Iterator[Batch]:
    """Reads a seekable file.

    Raises:
        IrregularError: Only if `exact` is off. The caller must then also compare the number of rows.
    """
    with unpacking():
        plain = decompressed(cast(BinaryIO, file), "it")
        format = true_format(plain.peek(HEAD_BYTES), format)
        if format in ("csv", "tsv"):
            read = _delimited if exact else _delimited_by_arrow
            delimiter, blocks = delimited.find_delimiter(
                utf8_blocks(plain, dialect.encoding), format, dialect
            )
            yield from read(blocks, delimiter, dialect, columns)
        elif format in BY_CONTENT.values():
            with uncompressed(file) as (seekable, head):
                if format == "zip":
                    yield from _zipped(seekable, dialect, columns)
                else:
                    yield from columnar.read_batches(seekable, format, head, columns)
        elif format in _FORWARDS:
            yield from _FORWARDS[format](plain, dialect, columns)
        else:
            raise UnreadableError(f"the columns of {format} files are not read")


def _zipped(file: IO[bytes], dialect: Dialect, columns: Sequence[str]) -> Iterator[Batch]:
    with zipfile.ZipFile(file) as archive:
        data = members(archive)
        _refuse_unread_tables(archive.namelist(), data)
        for name, format in data.items():
            with member(archive, name) as content:
                if format == "image":
                    require_columns(columns, ["image"])
                    yield [[{"bytes": content.read(), "path": name}]]
                else:
                    yield from read_batches(content, format, dialect, columns)


def _refuse_unread_tables(names: list[str], data: dict[str, str]) -> None:
    """Only the members of one format hold an archive's rows, so a leak in another table would go unseen."""
    has_images = "image" in data.values()
    for name in names:
        table = name not in data and (format_of(name) in TABLES or is_unread_table(name))
        # A JSON file beside images holds their labels.
        labels = has_images and extension_of(name) == "json"
        if table and not (labels or is_skipped(name) or is_side_file(name)):
            raise UnreadableError(f"its member {name} is a table that is not read with the rest (unpack it)")


def _lines(stream: IO[bytes], dialect: Dialect, columns: Sequence[str]) -> Iterator[Batch]:
    require_columns(columns, ["text"])
    last = b""
    for block in whole_lines(utf8_blocks(stream, dialect.encoding)):
        yield [(block.removeprefix(b"\n") if last == b"\r" else block).splitlines()]
        last = block[-1:]


def _json(stream: IO[bytes], dialect: Dialect, columns: Sequence[str]) -> Iterator[Batch]:
    unseen, empty = set(columns), True
    batches = jsons.read_records(utf8_blocks(stream, dialect.encoding), dialect.field)
    records = (one if isinstance(one, dict) else {"text": one} for batch in batches for one in batch)
    while some := list(islice(records, _ROWS_A_BATCH)):
        unseen, empty = {name for name in unseen if not any(name in record for record in some)}, False
        yield [[record.get(name) for record in some] for name in columns]
    if unseen and not empty:
        raise UnreadableError(f"no record has a field named {min(unseen)}")


def _tar(stream: IO[bytes], _: Dialect, columns: Sequence[str]) -> Iterator[Batch]:
    from headrace.datasets.rows import webdataset

    return webdataset.read_batches(stream, columns)


_FORWARDS = {"text": _lines, "json": _json, "tar": _tar}


def _delimited(
    blocks: Iterator[bytes], delimiter: bytes, dialect: Dialect, columns: Sequence[str]
) -> Iterator[Batch]:
    names, blocks = delimited.column_names(blocks, delimiter, dialect)
    require_columns(columns, names)
    places = [names.index(name) for name in columns]
    records = islice(delimited.read_records(blocks, delimiter, dialect), dialect.header, None)
    while rows := list(islice(records, _ROWS_A_BATCH)):
        # A delimiter at the end of each row is harmless, but a further value may belong at either end.
        if max(map(len, rows)) > len(names) and any(any(row[len(names) :]) for row in rows):
            raise UnreadableError(
                f"its rows have more fields than the {len(names):,} that are named, so the names cannot be "
                "matched to them (R's write.table does this, unless you set row.names=FALSE)"
            )
        yield [[row[place] if place < len(row) else None for row in rows] for place in places]


def _delimited_by_arrow(
    blocks: Iterator[bytes], delimiter: bytes, dialect: Dialect, columns: Sequence[str]
) -> Iterator[Batch]:
    import pyarrow
    from pyarrow import csv

    names, blocks = delimited.column_names(blocks, delimiter, dialect)
    require_columns(columns, names)
    numbers = [str(names.index(name)) for name in columns]
    reading = csv.ReadOptions(column_names=list(map(str, range(len(names)))), use_threads=False)
    parsing = csv.ParseOptions(
        delimiter=delimiter.decode(), quote_char=dialect.quoted and '"', newlines_in_values=True
    )
    converting = csv.ConvertOptions(
        include_columns=numbers, column_types=dict.fromkeys(numbers, pyarrow.string())
    )
    rest, skip = b"", int(dialect.header)
    for block in whole_lines(blocks):
        # A piece ends where quotes are paired, which is between records unless a field holds a bare one.
        rest += block
        if dialect.quoted and rest.count(b'"') % 2:
            if len(rest) > _LONGEST_PIECE:
                raise IrregularError
            continue
        reading.block_size = len(rest) + 1
        try:
            table = csv.read_csv(pyarrow.BufferReader(rest), reading, parsing, converting)
        except pyarrow.ArrowInvalid:
            raise IrregularError from None
        yield from (batch.columns for batch in table.slice(skip).to_batches())
        rest, skip = b"", 0
    if rest:
        raise IrregularError
