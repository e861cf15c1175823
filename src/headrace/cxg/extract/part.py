"""The selected cells and genes of a CXG, as the writers of each extract format see them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headrace.cxg.changes import Change
from headrace.cxg.names import unique_names
from headrace.cxg.read.stored import Stored
from headrace.progress import progress


@dataclass(frozen=True)
class Part:
    """`rows` ascend. `columns` follow the order of `genes`, which is None if every gene is selected."""

    stored: Stored
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    genes: list[str] | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def chosen_rows(self) -> NDArray[np.int64] | None:
        """The rows if some cells are left out, whose labels must then not remain as categories."""
        return self.rows if len(self.rows) < self.stored.shape[0] else None

    def gene_names(self) -> list[str]:
        return list(self.stored.var.index[self.columns]) if self.genes is None else self.genes

    def batches(self, size: int, what: str) -> Iterator[tuple[slice, NDArray[np.int64]]]:
        """Yields where each `size` cells go in the output, and their rows in the CXG."""
        size = max(size, 1)
        with progress(what, len(self.rows), "cells") as advance:
            for start in range(0, len(self.rows), size):
                rows = self.rows[start : start + size]
                yield slice(start, start + len(rows)), rows
                advance(len(rows))


def table_names(wanted: list[str], changes: list[Change]) -> list[str]:
    """Returns the column names of a flat table, with a suffix on each later use of a name."""
    names = unique_names(wanted)
    for name, new in zip(wanted, names, strict=True):
        if new != name:
            changes.append(Change("renamed", name, f"to {new!r}: an earlier column has that name"))
    return names
