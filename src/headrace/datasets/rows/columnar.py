"""Parquet and Arrow."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from headrace.datasets.rows.columns import Summary, arrow_columns, require_columns
from headrace.datasets.rows.text import BLOCK_BYTES, DamagedError, UnreadableError

# A longer footer, which takes thousands of row groups, is fetched again.
_TAIL_BLOCKS = 8
_ARROW_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_ROWS_A_BATCH = 16_384
_BYTES_A_BATCH = 64 << 20


class NeedsSeekingError(Exception):
    """One forward pass was not enough for this file."""


def count_parquet(stream: IO[bytes], *, seekable: bool) -> Summary:
    """Returns the footer's count, which says nothing of damaged pages."""
    import pyarrow
    from pyarrow import parquet

    source: Any = stream
    if not seekable:
        tail = b"".join(deque(iter(lambda: stream.read(BLOCK_BYTES), b""), _TAIL_BLOCKS))
        if int.from_bytes(tail[-8:-4], "little") + 8 > len(tail) and tail.endswith(b"PAR1"):
            raise NeedsSeekingError
        source = pyarrow.BufferReader(tail)
    with _reading("Parquet"):
        reader = parquet.ParquetFile(source)
        return Summary(reader.metadata.num_rows, arrow_columns(reader.schema_arrow))


def count_arrow(stream: IO[bytes], head: bytes, *, seekable: bool) -> Summary:
    """Adds up the batches of the stream or the file format."""
    if seekable or not head.startswith(_ARROW_MAGIC):
        return _arrow_summary(stream, head)
    # The file format is meant to wrap a stream. Where a writer pads it differently, its footer decides.
    try:
        stream.read(8)
        summary = _arrow_summary(stream, b"")
    except UnreadableError:
        raise NeedsSeekingError from None
    if not b"".join(deque(iter(lambda: stream.read(BLOCK_BYTES), b""), 2)).endswith(_ARROW_MAGIC):
        raise NeedsSeekingError
    return summary


def read_batches(file: IO[bytes], format: str, head: bytes, columns: Sequence[str]) -> Iterator[list[Any]]:
    """Yields the named columns of a seekable file as Arrow arrays, a batch of rows at a time."""
    from pyarrow import parquet

    with _reading(format.title()):
        if format == "parquet":
            reader = parquet.ParquetFile(file)
            require_columns(columns, reader.schema_arrow.names)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=1)
            rows = min(_ROWS_A_BATCH, _BYTES_A_BATCH // max(widest, 1) + 1)
            batches = reader.iter_batches(rows, columns=list(columns), use_threads=False)
        else:
            batches = _arrow_reader(file, head)[1]
        for batch in batches:
            require_columns(columns, batch.schema.names)
            # Arrow trusts a file's offsets unless it is told to check them.
            batch.select(columns).validate(full=True)
            for start in range(0, batch.num_rows, _ROWS_A_BATCH):
                yield [batch.column(name).slice(start, _ROWS_A_BATCH) for name in columns]


def check_parquet(file: IO[bytes]) -> None:
    """Decodes every page, and compares its checksum where the writer stored one."""
    from pyarrow import parquet

    with _reading("Parquet"):
        reader = parquet.ParquetFile(file, page_checksum_verification=True)
        rows = 0
        for group in range(reader.num_row_groups):
            for batch in reader.iter_batches(1024, row_groups=[group], use_threads=False):
                batch.validate(full=True)
                rows += batch.num_rows
    if rows != reader.metadata.num_rows:
        raise DamagedError(f"its pages hold {rows:,} rows, and its footer says {reader.metadata.num_rows:,}")


def check_arrow(file: IO[bytes]) -> None:
    """Validates every batch. Only its closing marker tells a stream from one that was cut between batches."""
    head = file.read(len(_ARROW_MAGIC))
    file.seek(0)
    with _reading("Arrow"):
        for batch in _arrow_reader(file, head)[1]:
            batch.validate(full=True)
    file.seek(-len(_END_OF_STREAM), 2)
    if head.startswith(_END_OF_STREAM[:4]) and file.read() != _END_OF_STREAM:
        raise DamagedError(
            "it is an Arrow stream with no closing marker: it is truncated, or was never closed"
        )


def _arrow_reader(stream: IO[bytes], head: bytes) -> tuple[Any, Iterator[Any]]:
    """Returns the schema and the batches."""
    from pyarrow import ipc

    if head.startswith(_ARROW_MAGIC):
        reader = ipc.open_file(stream)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    reader = ipc.open_stream(stream)
    return reader.schema, reader


def _arrow_summary(stream: IO[bytes], head: bytes) -> Summary:
    with _reading("Arrow"):
        schema, batches = _arrow_reader(stream, head)
        return Summary(sum(batch.num_rows for batch in batches), arrow_columns(schema))


@contextmanager
def _reading(format: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except pyarrow.ArrowNotImplementedError as error:
        raise UnreadableError(f"it uses a part of {format} that cannot be read here: {error}") from error
    except (pyarrow.ArrowException, OSError, MemoryError, OverflowError, ValueError) as error:
        raise DamagedError(f"it is truncated, damaged or not {format}: {error}") from error
