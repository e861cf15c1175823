"""Passes arrays between NumPy and Arrow by their buffers.

Arrow's own conversions import pandas if it is installed, which takes a tenth of the time of a plain load.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from headrace.graphs.model import Array, offsets_of


def to_arrow(numbers: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_int64(column: pa.Array) -> Array:
    """The column must have no nulls."""
    numbers = column.cast(pa.int64())
    return np.frombuffer(numbers.buffers()[1] or b"", np.int64, len(numbers), 8 * numbers.offset)


def binary(data: Array, offsets: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.reshape(-1).view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def binary_rows(rows: Array) -> pa.Array:
    """Returns the bytes of each row as one value."""
    return binary(rows, np.arange(len(rows) + 1) * rows[:1].nbytes)


def binary_of(texts: Sequence[bytes]) -> pa.Array:
    return binary(
        np.frombuffer(b"".join(texts), np.uint8), offsets_of(np.array([*map(len, texts)], np.int64))
    )
