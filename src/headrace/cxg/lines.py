"""Reads a matrix a band at a time.

A line is a row of a CSR matrix, or a column of a CSC one. A band is a run of lines that fits in memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

# Stored values in one band. It sets an export's memory: a band is in flight in a few forms at once.
BAND = 2 << 20

Bands = list[tuple[int, int]]


@dataclass(frozen=True)
class Lines:
    """`read(start, stop)` returns a row for each line: a `csr_array`, or an ndarray for a dense array.

    `offsets` is the running count of stored values, in 64 bits. It only sizes bands, so an estimate will do.
    """

    offsets: NDArray[np.int64]
    width: int
    read: Callable[[int, int], Any]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def bands(self, *, at_least: int = 0, step: int = 1) -> Iterator[tuple[int, int]]:
        """Yields spans of about `BAND` values, or `at_least` if that is more, cut at multiples of `step`."""
        start, size = 0, max(BAND, at_least)
        while start < len(self):
            fitting = int(np.searchsorted(self.offsets, self.offsets[start] + size, "right")) - 1 - start
            # Empty lines take memory too.
            fitting = min(fitting, BAND)
            whole = fitting == len(self) - start
            stop = len(self) if whole else min(len(self), start + max(1, fitting // step) * step)
            yield start, stop
            start = stop

    def tile_height(self, tallest: int) -> int:
        """Halves `tallest` until no row of tiles of that height holds more values than two bands."""
        height = tallest
        while height > 1 and np.diff(self.offsets[::height], append=self.offsets[-1]).max() > 2 * BAND:
            height //= 2
        return min(height, len(self))


def even_lines(shape: tuple[int, int], read: Callable[[int, int], Any], line_size: int = 0) -> Lines:
    """Returns lines that all hold about `line_size` values, or else are dense."""
    return Lines(np.arange(shape[0] + 1, dtype=np.int64) * (line_size or shape[1]), shape[1], read)


def _stacked(parts: list[Any]) -> Any:
    return sparse.vstack(parts, format="csr") if len(parts) > 1 else parts[0]


def some_lines(lines: Lines, kept: NDArray[np.int64], join: Callable[[list[Any]], Any] = _stacked) -> Lines:
    """Returns the lines at ascending positions. However few they are, only a band is read at a time."""

    def read(start: int, stop: int) -> Any:
        wanted = kept[start:stop]
        groups = np.split(wanted, np.flatnonzero(np.diff(lines.offsets[wanted] // BAND)) + 1)
        return join([lines.read(int(group[0]), int(group[-1]) + 1)[group - group[0]] for group in groups])

    return Lines(np.append(0, np.cumsum(np.diff(lines.offsets)[kept])), lines.width, read)


def some_places(lines: Lines, kept: NDArray[np.int64]) -> Lines:
    """Returns sparse lines with only those ascending positions in each."""
    return replace(lines, width=len(kept), read=lambda start, stop: lines.read(start, stop)[:, kept])


def from_dense(values: NDArray[Any]) -> Any:
    """Returns a `csr_array`, several times sooner than SciPy's own conversion."""
    present = values != 0
    counts = np.count_nonzero(present, axis=1)
    places = np.flatnonzero(present)
    row_starts = np.arange(len(values)) * values.shape[1]
    indices = (places - np.repeat(row_starts, counts)).astype(np.int32)
    offsets = np.append(0, np.cumsum(counts)).astype(np.int32)
    return sparse.csr_array((values.ravel()[places], indices, offsets), shape=values.shape)


def line_numbers(start: int, band: Any) -> NDArray[np.uint32]:
    """Returns the line of each stored value of a band that begins at line `start`."""
    return np.repeat(np.arange(start, start + band.shape[0], dtype=np.uint32), np.diff(band.indptr))


def unsigned(indices: NDArray[Any]) -> NDArray[np.uint32]:
    """Returns indices as a CXG stores them, without a copy where it can."""
    return indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)


def regroup(values: NDArray[Any], indices: NDArray[Any], lengths: NDArray[Any], width: int) -> Any:
    """Reorders runs of entries that lie in row-major order of `lengths` into column-major order.

    Returns a `csr_array` with one row a run. SciPy copies each run whole, which is far quicker than a sort.
    """
    offsets = np.zeros(lengths.size + 1, np.int32 if len(values) < 2**31 else np.int64)
    np.cumsum(lengths, out=offsets[1:])
    runs = sparse.csr_array((values, indices, offsets), shape=(lengths.size, width))
    return runs[np.arange(lengths.size, dtype=np.int32).reshape(lengths.shape).T.ravel()]
