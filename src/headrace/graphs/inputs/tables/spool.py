"""Holds the columns of a table as they are read, and moves them to a scratch file once they are large."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from headrace.errors import InputError
from headrace.graphs.inputs.disk_rows import LazyRows, ScratchFile, copied
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.model import Array, FeatureRows

_HELD_BYTES = 64 * 2**20


class Spool:
    """What the columns of one table share."""

    def __init__(self) -> None:
        self._file: ScratchFile | None = None
        self._held: set[Column] = set()
        self._held_bytes = self._end = 0

    def hold(self, column: "Column", size: int) -> None:
        self._held.add(column)
        self._held_bytes += size
        if self._held_bytes > _HELD_BYTES:
            self._file = self._file or ScratchFile()
            for own in self._held:
                self._end = own.move_to(self._file, self._end)
            self._held, self._held_bytes = set(), 0


class Column:
    """A column in parts, whose rows have one shape. Each part keeps its own dtype."""

    def __init__(self) -> None:
        self.dtypes: set[np.dtype[Any]] = set()
        self.row_shape: tuple[int, ...] = ()
        self._file: ScratchFile | None = None
        # The row at which each part starts and ends; the offset and dtype of those in the file; the others.
        self._bounds = [0]
        self._moved: list[tuple[int, np.dtype[Any]]] = []
        self._held: list[Array] = []

    def __len__(self) -> int:
        return self._bounds[-1]

    def fits(self, values: Array) -> bool:
        return not self.dtypes or values.shape[1:] == self.row_shape

    def add(self, values: Array, spool: Spool) -> None:
        self.dtypes.add(values.dtype)
        self.row_shape = values.shape[1:]
        self._bounds.append(len(self) + len(values))
        self._held.append(values)
        spool.hold(self, values.nbytes)

    def move_to(self, file: ScratchFile, offset: int) -> int:
        """Writes the parts that are in memory, joined so that there are few. Returns where they end."""
        del self._bounds[len(self._moved) + 1 :]
        for dtype, parts in groupby(self._held, lambda part: part.dtype):
            values = np.concatenate(list(parts))
            file.write(offset, values)
            self._moved.append((offset, dtype))
            self._bounds.append(len(self) + len(values))
            offset += values.nbytes
        self._file, self._held = file, []
        return offset

    def parts(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        stop = len(self) if stop is None else stop
        for number in range(bisect_right(self._bounds, start) - 1, bisect_left(self._bounds, stop)):
            base = self._bounds[number]
            first, last = max(start - base, 0), min(stop, self._bounds[number + 1]) - base
            if self._file and number < len(self._moved):
                offset, dtype = self._moved[number]
                offset += first * prod(self.row_shape) * dtype.itemsize
                yield self._file.read(offset, (last - first, *self.row_shape), dtype)
            else:
                yield self._held[number - len(self._moved)][first:last]

    def rows(self, dtype: np.dtype[Any] | None = None) -> FeatureRows:
        """Returns all parts as one, by default in the dtype that NumPy would join them in."""
        dtype = dtype or np.result_type(*self.dtypes or [np.float32])
        return LazyRows((len(self), *self.row_shape), dtype, partial(self._read, dtype))

    def settled(self, budget: Budget, what: str, dtype: np.dtype[Any] | None = None) -> FeatureRows:
        """Like `rows`, for a feature. One that is in the scratch file stays there."""
        return self.rows(dtype) if self._file else copied(self.rows(dtype), budget, what)

    def _read(self, dtype: np.dtype[Any], start: int, stop: int) -> Array:
        parts = list(self.parts(start, stop))
        for part in parts:
            if part.dtype.kind == dtype.kind == "M" and part.dtype != dtype:
                _require_reach(part, dtype)
        return np.concatenate(parts, dtype=dtype, casting="unsafe")


def _require_reach(dates: Array, finer: np.dtype[Any]) -> None:
    """Shards may count time in different units, and NumPy's cast to the finest wraps round or raises."""
    factor = int(np.ones(1, np.int64).view(dates.dtype).astype(finer).view(np.int64)[0])
    if len(outside := dates[np.abs(dates.view(np.int64)) > (2**63 - 1) // factor]):
        raise InputError(
            f"some shards count time in {np.datetime_data(finer)[0]!r}, which cannot hold {outside[0]} of "
            "another: save them all in one unit"
        )


def side_by_side(columns: Sequence[FeatureRows], dtype: np.dtype[Any]) -> FeatureRows:
    """Returns a matrix with each row's values from one column after another."""

    def read(start: int, stop: int) -> Array:
        # Joining them upright and turning the result is far quicker than writing each across the rows.
        upright = [column[start:stop].reshape(stop - start, -1).T for column in columns]
        return np.concatenate(upright, dtype=dtype, casting="unsafe").T

    return LazyRows((len(columns[0]), sum(prod(column.shape[1:]) for column in columns)), dtype, read)
