"""Opens the table of one entry in a schema, and reads the columns that the entry names."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace import storage
from headrace.errors import InputError
from headrace.graphs.inputs.contents import Batch, Places, Table
from headrace.graphs.inputs.files import Shard, opened, shards
from headrace.graphs.inputs.formats import format_of
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.schema.columns import Columns, columns_of, names_in
from headrace.graphs.inputs.schema.document import Mistakes, TableSpec
from headrace.graphs.inputs.schema.features import FeatureColumn, feature_values, live_categories
from headrace.graphs.inputs.schema.selection import Selection
from headrace.graphs.inputs.schema.times import times_of
from headrace.graphs.inputs.tables.cell_kinds import CellKind, has_stray_numbers, kind_of
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.feature_columns import named_id, values_of
from headrace.graphs.inputs.tables.feature_doubts import labels_among
from headrace.graphs.inputs.tables.spool import Spool
from headrace.graphs.inputs.tables.values import batch_ids, has_decimal_commas, looks_numeric, require
from headrace.graphs.model import FeatureType
from headrace.graphs.remarks import Remarks, quoted
from headrace.phrases import counted, first_few
from headrace.prefetch import one_ahead
from headrace.progress import progress

_ID_ROLES = {"id": "the node id", "src": "the source", "dst": "the target"}


@dataclass(frozen=True)
class _Options(EdgeOptions):
    """A header is a row that has one of the names in `columns`, or with `seeks_id` a usual name for an id."""

    seeks_id: bool = False

    def is_header(self, cells: Sequence[str]) -> bool:
        if self.seeks_id and named_id(cells):
            return True
        return any(name in cells for name in self.columns) or EdgeOptions(remap_ids=True).is_header(cells)


@dataclass(frozen=True)
class Rows:
    """The chosen columns of a table, in parts by role, and for features by position.

    Attributes:
        problem: Why there are no rows, if there are none.
    """

    parts: dict[str, list[Any]]
    of_features: dict[int, FeatureColumn]
    places: Places
    problem: str = ""


class Entry:
    """One entry's table. The constructor checks the file and its header, and `read` reads the rows.

    Attributes:
        table: The first shard's columns. It has none where there are no rows and no header.
    """

    def __init__(
        self, spec: TableSpec, files: Sequence[Shard], seeks_id: bool, budget: Budget, remarks: Remarks
    ) -> None:
        self.spec, self._files, self._budget, self._remarks = spec, files, budget, remarks
        self._options = _Options(
            tuple(names_in(spec)), spec.header, spec.delimiter, remap_ids=True, seeks_id=seeks_id
        )
        self.columns = Columns({}, {}, (), ())
        named = None
        for shard in files:
            with self._table(shard) as self.table:
                if self.table.width and self.table.sample != []:
                    return
                named = named or (self.table if self.table.width else None)
        self.table = named or self.table

    def read(self, live: Mapping[str, FeatureType]) -> Rows:
        """In an update, the `live` features settle which columns are categories, as a few rows cannot."""
        first, known = self.table, live_categories(self.table, self.columns, live)
        columns = self.columns = replace(self.columns, categories=[*self.columns.categories, *known])
        readers = self._readers()
        selection = Selection(first, columns, self.spec.drops_endless, self._remarks)
        spool, size = Spool(), 0
        of_features = {at: FeatureColumn(first, at, spool, known.get(at)) for at in columns.of_features}
        rows = Rows({role: [] for role in columns.roles}, of_features, Places())
        positions = sorted({at for at, _ in readers.values()} | {at for at, _ in columns.where})
        with progress(f"Reading {self.spec.file.text}", unit="rows") as advance:
            for batch in self._batches(positions):
                advance(len(batch.columns[0]))
                batch = selection.of(batch, positions)
                if not len(batch.columns[0]):
                    continue
                cells = dict(zip(positions, batch.columns, strict=True))
                for key, (position, read) in readers.items():
                    part = read(cells[position], batch)
                    if isinstance(key, int):
                        of_features[key].add(part, batch)
                    else:
                        rows.parts[key].append(part)
                        size += part.nbytes
                rows.places.add(batch)
                self._budget.expect(3 * size, first.name)
        self._budget.take(size, first.name)
        self._describe(positions)
        if selection.endless:
            self._remarks.note(
                f"{first.name}: {counted(selection.endless, 'row')} without a source or a target left out."
            )
        if not rows.places.rows:
            rows = replace(rows, problem=f"{first.name} has no rows{selection.why_empty()}")
            self._remarks.warn(f"{rows.problem}.")
        else:
            selection.warn_of_unmatched()
        return rows

    def _readers(self) -> dict[str | int, tuple[int, Callable[[pa.Array, Batch], Any]]]:
        table, columns = self.table, self.columns
        kinds = {at: kind_of(table, at) for at in [*columns.of_features, *columns.roles.values()]}
        for at in columns.of_features:
            if kinds[at] is CellKind.TEXT and at not in columns.categories and has_stray_numbers(table, at):
                self._remarks.warn(
                    f"{table.name}: {table.label(at)} is taken as categories, though it seems to hold "
                    "numbers. Write them as plain numbers, or list the column under `categories`."
                )
        kinds |= dict.fromkeys(columns.categories, CellKind.TEXT)
        measured = {
            *columns.of_features,
            *(at for role, at in columns.roles.items() if role not in _ID_ROLES),
        }
        numeric = [at for at in measured if kinds[at] is CellKind.NUMBER]
        commas = has_decimal_commas([row[at] for row in table.sample or () for at in numeric])
        readers: dict[str | int, tuple[int, Callable[[pa.Array, Batch], Any]]] = {}
        for role, at in columns.roles.items():
            if role in _ID_ROLES:
                readers[role] = at, partial(self._ids, _ID_ROLES[role], table.name_of(at))
            else:
                readers[role] = at, partial(times_of if role == "time" else _weights, decimal_comma=commas)
        for at in columns.of_features:
            how = kinds[at], f"the value of {table.label(at)}", commas, self.spec.fill
            readers[at] = at, partial(feature_values, *how)
        return readers

    def _ids(self, what: str, header: str, column: pa.Array, batch: Batch) -> pa.Array:
        try:
            ids = batch_ids(column, batch, what, self._remarks)
        except InputError as error:
            if "src" in self.columns.roles and str(error).endswith(("is empty", "is missing")):
                raise InputError(f"{error}: give the relation `missing: drop` to skip such rows") from None
            raise
        if batch.is_text and header and (row := pc.index(ids, header).as_py()) >= 0:
            self._remarks.warn(f"{batch.where(row)} is read as a row, though it seems to repeat the header.")
        return ids

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        for shard in self._files:
            with self._table(shard) as table:
                if not table.width or table.sample == []:
                    continue
                table.require_columns_of(self.table)
                with one_ahead(table.batches(positions)) as batches:
                    yield from batches

    @contextmanager
    def _table(self, shard: Shard) -> Iterator[Table]:
        with opened(shard, self._budget, self._remarks) as file:
            reader = format_of(file)
            content = getattr(reader, "read_table", reader.read_edges)(file, self._options)
            if not isinstance(content, Table):
                raise InputError(f"{shard.name} is a matrix, and a schema takes tables: save it as Parquet")
            yield content.with_partitions(shard.partitions)

    def _describe(self, positions: Sequence[int]) -> None:
        table = self.table
        if unused := [table.label(at) for at in range(table.width) if at not in positions]:
            self._remarks.note(f"{table.name}: not used: {first_few(unused)}.")
        for name, label in _labels_inside(table, self.columns):
            self._remarks.warn(
                f"{table.name}: {label} is also part of the feature {name!r}, so a model is given its "
                "answer. Leave it out of that list."
            )
        if table.sample and not table.names and self.spec.header is None:
            cells = [table.sample[0][at] for role, at in self.columns.roles.items() if role in _ID_ROLES]
            if not any(map(looks_numeric, cells)):
                self._remarks.warn(
                    f"{table.name}: the first row, with {quoted(cells[0])}, is taken as data. "
                    "If it names the columns, set `header: true` in the schema. If not, set `header: false`."
                )


def open_entry(
    spec: TableSpec,
    required: Sequence[str],
    document: str,
    mistakes: Mistakes,
    stack: ExitStack,
    budget: Budget,
    remarks: Remarks,
) -> Entry | None:
    """Returns None where the file cannot be read, which is then among the mistakes."""
    try:
        files = stack.enter_context(shards(_beside(document, spec.file.text), remarks))
        entry = Entry(spec, files, "id" in required and "id" not in spec.roles, budget, remarks)
    except InputError as error:
        mistakes.add(spec.file.line, str(error))
        return None
    if not entry.table.width:
        mistakes.add(spec.file.line, f"{entry.table.name} has no header and no rows")
        return None
    entry.columns = columns_of(entry.table, spec, required, mistakes)
    return entry


def _beside(document: str, path: str) -> str:
    """Returns where `path` leads from the document's folder."""
    is_remote = storage.local_path(document) is None
    if "://" in path or path.startswith(("/", "~")):
        if is_remote and storage.local_path(path) is not None:
            raise InputError(
                f"{quoted(path)} is on this machine, and the schema is not: give a relative path"
            )
        return path
    if not is_remote:
        return os.path.join(os.path.dirname(str(storage.local_path(document))), path)
    # A store has no `..` of its own. A hub's location may end in its revision, which `stat` moves forward.
    location = storage.stat(document).location if document.startswith("hf://") else document
    address, query = (
        re.split(r"(?=\?)|$", location, maxsplit=1) if location.startswith("http") else (location, "")
    )
    folder, relative = address.rpartition("/")[0], posixpath.normpath(path)
    while relative.startswith("../") and folder.count("/") > 2:
        folder, relative = folder.rpartition("/")[0], relative[3:]
    return storage.join(folder + query, relative)


def _labels_inside(table: Table, columns: Columns) -> Iterator[tuple[str, str]]:
    """Yields each feature that has a column of a label among its own, with that column."""
    features = {name: own if isinstance(own, list) else [own] for name, own in columns.features.items()}
    answers = [name for name in features if labels_among([name])]
    of_answers = {at for name in answers for at in features[name]}
    for name in (name for name in features if name not in answers):
        yield from ((name, table.label(at)) for at in features[name] if at in of_answers)


def _weights(column: pa.Array, batch: Batch, *, decimal_comma: bool) -> Any:
    weights = values_of(column, batch.where, "the weight", decimal_comma)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise InputError(f"{batch.where(0)}: the weight has the type {column.type}, not that of a number")
    weights = weights.astype(np.float64)
    require((weights >= 0) & (weights < 1e38), column, batch.where, "the weight", "is not from 0 to 1e38")
    # Sampling divides by weights, so -0.0 has to become 0.
    return weights + 0.0
