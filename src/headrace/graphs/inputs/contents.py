"""What a format makes of a file: a table, or else a whole edge list or set of features."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from headrace.errors import InputError
from headrace.graphs.model import Array, EndColumns, FeatureRows, Labels

BATCH_CELLS = 2**21
DEFAULT_NAME = "x"

Where = Callable[[int], str]


@dataclass(frozen=True)
class Batch:
    """Some rows of the chosen columns.

    Attributes:
        where: Names the file and line, or row, of a row of this batch.
        total_rows: The rows of the whole file, or an estimate; 0 if unknown.
        is_text: Whether the cells are a text file's, in which spaces around a cell mean nothing.
    """

    columns: Sequence[pa.Array]
    where: Where
    total_rows: int
    is_text: bool = False


@dataclass(frozen=True)
class Table:
    """A file's columns. `batches` reads those at the given positions, once.

    Attributes:
        names: None where the file does not name its columns.
        sample: The first rows of a text file, whose columns all have the type string.
        index: The column in which pandas stored its index.
        index_range: The index, where pandas stored only its start, stop and step.
        comments: The comment lines above a text file's first row.
        partitions: The names of the last columns, which come from `key=value` folders.
    """

    name: str
    names: Sequence[str] | None
    types: Sequence[pa.DataType]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    sample: Sequence[Sequence[str]] | None = None
    index: str = ""
    index_range: range | None = None
    comments: Sequence[str] = ()
    partitions: Sequence[str] = ()

    @property
    def width(self) -> int:
        return len(self.types)

    def name_of(self, position: int) -> str:
        own = self.width - len(self.partitions)
        if position >= own:
            return self.partitions[position - own]
        return self.names[position] if self.names else ""

    def label(self, position: int) -> str:
        return repr(name) if (name := self.name_of(position)) else f"column {position + 1}"

    def columns_at(self, positions: Sequence[int]) -> EndColumns:
        return tuple((position, self.name_of(position)) for position in positions)

    def require_columns_of(self, first: "Table") -> None:
        """Raises unless this is another shard of `first`. Only the first shard needs a header."""
        if self.width != first.width or self.names not in (None, first.names):
            raise InputError(
                f"{self.name} has other columns than {first.name}, so they are not shards of one table"
            )

    def with_partitions(self, given: Mapping[str, Any]) -> "Table":
        """Adds a constant column for each key that the file does not have itself."""
        values = {key: value for key, value in given.items() if key not in (self.names or ())}
        if not values or not self.width:
            return self
        texts = ["" if value is None else str(value) for value in values.values()]
        cells = [
            pa.scalar(text if self.sample is not None else value, None if text else pa.string())
            for text, value in zip(texts, values.values(), strict=True)
        ]

        def batches(positions: Sequence[int]) -> Iterator[Batch]:
            own = [position for position in positions if position < self.width] or [0]
            for batch in self.batches(own):
                read, rows = dict(zip(own, batch.columns, strict=True)), len(batch.columns[0])
                columns = [
                    read[at] if at in read else pa.repeat(cells[at - self.width], rows) for at in positions
                ]
                yield replace(batch, columns=columns)

        return replace(
            self,
            names=self.names and [*self.names, *values],
            types=[*self.types, *(cell.type for cell in cells)],
            batches=batches,
            sample=self.sample and [[*row, *texts] for row in self.sample],
            partitions=list(values),
        )

    def is_blank(self, position: int) -> bool:
        """Says whether a column is only the result of a delimiter at the end of each line."""
        if self.sample is None:
            return False
        end = max(position + 1, self.width - len(self.partitions))
        return not any(any(row[position:end]) for row in [self.names or (), *self.sample])


@dataclass(frozen=True)
class Edges:
    """An edge list as it was read, in the order of its edge ids.

    Attributes:
        sources: uint32 ids, or Arrow text that is still to be remapped; likewise `targets`.
        num_rows: How many rows the input has, and so an edge feature.
        rows: The input row of each edge; None where edge i is row i.
        num_nodes: The size of a matrix.
        names: The names that the file gives a matrix's nodes.
        values: A matrix's value for each input row, unless all are 1.
        keeps_values: Whether those become a feature without being asked for.
        two_kinds: How the file says that its sources and targets are different kinds of node, if it does.
        says_undirected: Whether a column calls edges undirected, as Gephi's `Type` does.
    """

    sources: Any
    targets: Any
    num_rows: int
    rows: Array | None = None
    num_nodes: int | None = None
    names: pa.Array | None = None
    values: Array | None = None
    keeps_values: bool = False
    end_columns: EndColumns = ()
    two_kinds: str = ""
    says_undirected: bool = False

    @property
    def end_names(self) -> tuple[str, ...]:
        return tuple(name for _, name in self.end_columns if name)


@dataclass(frozen=True)
class Features:
    """Features as they were read.

    Attributes:
        ids: The node of each row, as uint32 or as Arrow text to be remapped; None where row i is node i.
        where: Names the place of a row, for a table or an npz with ids.
        ends: The source and target columns that a table of edge features repeats.
        names: The obs names of an h5ad file whose rows go by position.
        labels: The names of the columns that a table's feature was made from.
    """

    name: str
    arrays: Mapping[str, FeatureRows]
    ids: Any = None
    where: Where = str
    ends: Sequence[Any] = ()
    names: pa.Array | None = None
    labels: Mapping[str, Labels] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(next(iter(self.arrays.values())))


class Places:
    """Remembers where the rows of one batch after another came from."""

    def __init__(self) -> None:
        self.rows = 0
        self._batches: list[tuple[int, Where]] = []

    def add(self, batch: Batch) -> None:
        self._batches.append((self.rows, batch.where))
        self.rows += len(batch.columns[0])

    def where(self, row: int) -> str:
        first, where = next(batch for batch in reversed(self._batches) if batch[0] <= row)
        return where(row - first)


def in_rows(name: str, first: int = 0) -> Where:
    return lambda row: f"{name}, row {first + row + 1}"
