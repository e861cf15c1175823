"""Collects features from tables, in one file or in shards."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from headrace.errors import InputError
from headrace.graphs.inputs.contents import DEFAULT_NAME, Batch, Features, Places, Table, Where
from headrace.graphs.inputs.disk_rows import copied
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.tables.cell_kinds import CellKind, has_stray_numbers, kind_of
from headrace.graphs.inputs.tables.feature_columns import (
    NO_ID_COLUMN,
    FeatureOptions,
    Plan,
    is_edge_id,
    other_id_columns,
    plan_of,
    values_of,
)
from headrace.graphs.inputs.tables.feature_doubts import labels_among, shuffled_ids
from headrace.graphs.inputs.tables.spool import Column, Spool, side_by_side
from headrace.graphs.inputs.tables.values import batch_ids, integer_ids, suits_float32, text_ids
from headrace.graphs.inputs.tables.vectors import vectors_of
from headrace.graphs.model import MAX_NODES, Array, FeatureRows, Labels
from headrace.graphs.remarks import Remarks
from headrace.phrases import first_few


class NoRowsError(InputError):
    """A table of features is empty, which only an update can take."""


def node_ids(column: pa.Array, where: Where, remap_ids: bool) -> Any:
    if remap_ids:
        return text_ids(column, where, "the node id")
    advice = f"other ids need `remap_ids`, and a table without ids `id_column` {NO_ID_COLUMN}"
    return integer_ids(column, where, "the node id", advice=advice)


class FeatureTables:
    """Takes one table after another. The first decides what the columns are."""

    def __init__(self, name: str, options: FeatureOptions, budget: Budget, remarks: Remarks) -> None:
        self._name, self._kind, self._options = name, options.kind, options
        self._budget, self._remarks = budget, remarks
        self._first: tuple[Table, Plan] | None = None
        self._keys: dict[int, list[Any]] = defaultdict(list)
        self._columns: dict[int, Column] = defaultdict(Column)
        self._spool = Spool()
        # Unused columns that may turn out to hold ids, and the extras that could not be read.
        self._watched: dict[int, list[Array]] = {}
        self._lost: set[int] = set()
        self._places = Places()
        self._key_bytes = 0

    def add(self, table: Table) -> None:
        if not table.width or table.sample == []:
            return
        if self._first is None:
            self._first = table, plan_of(table, self._options)
            if not self._first[1].keys and not self._options.id_column and not self._options.edge_list:
                self._watched = {position: [] for position in self._first[1].unused}
        first, plan = self._first
        table.require_columns_of(first)
        if not (plan.scalars or plan.lists or plan.extras):
            raise InputError(f"{table.name} has no column of numbers besides any ids")
        index = table.index_range
        by_position = self._kind == "node" and not (plan.keys or self._options.id_column)
        if by_position and index and (index.step != 1 or index.start not in (0, self._places.rows)):
            raise InputError(
                f"{table.name} has the pandas index {index}: save it as a column named id, "
                f"or pass `id_column` {NO_ID_COLUMN} if the rows are in the order of the nodes"
            )
        positions = [*plan.keys, *plan.scalars, *plan.lists, *plan.extras, *self._watched]
        unused = set(plan.unused)
        for batch in table.batches(positions):
            for position, column in zip(positions, batch.columns, strict=True):
                if position in unused:
                    self._watch(position, column, batch)
                elif position in plan.keys:
                    self._keep_key(position, column, batch)
                elif position not in self._lost:
                    self._keep(position, column, batch, first, plan)
            self._places.add(batch)
            self._budget.expect(
                2 * self._key_bytes * max(1, batch.total_rows / self._places.rows), table.name
            )

    def _keep_key(self, position: int, column: pa.Array, batch: Batch) -> None:
        if self._options.remap_ids:
            ids = batch_ids(column, batch, "the node id", self._remarks)
        else:
            ids = node_ids(column, batch.where, remap_ids=False)
        self._keys[position].append(ids)
        self._key_bytes += ids.nbytes

    def _keep(self, position: int, column: pa.Array, batch: Batch, table: Table, plan: Plan) -> None:
        what = f"the value of {table.label(position)}"
        try:
            if position in plan.extras and kind_of(table, position) is CellKind.VECTOR:
                values = vectors_of(column, batch.where, what)
            else:
                values = values_of(
                    column, batch.where, what, plan.decimal_comma, exact=position in plan.extras
                )
            if not self._columns[position].fits(values):
                raise InputError(f"{batch.where(0)}: the lists of {table.label(position)} change in length")
        except InputError as error:
            if position not in plan.extras or not (plan.scalars or plan.lists):
                raise
            self._lost.add(position)
            self._remarks.warn(
                f"{error}. So that column is not stored; a schema document chooses the columns."
            )
            return
        self._columns[position].add(values, self._spool)

    def _watch(self, position: int, column: pa.Array, batch: Batch) -> None:
        try:
            if position in self._watched:
                self._watched[position].append(integer_ids(column, batch.where, "an id"))
        except InputError:
            del self._watched[position]

    def features(self) -> Features:
        if self._first is None or not self._places.rows:
            raise NoRowsError(f"{self._name} has no rows")
        table, plan = self._first
        keys = [_joined(self._keys[position]) for position in plan.keys]
        by_position = self._kind == "node" and not (keys or self._options.id_column)
        if by_position and (found := self._unnamed_ids(table, plan)):
            keys, plan = found, replace(plan, keys=[0], scalars=plan.scalars[1:])
        arrays = {(table.names or [])[position]: self._settled(position) for position in plan.lists}
        single = table.names[plan.scalars[0]] if table.names and len(plan.scalars) == 1 else ""
        name = single or DEFAULT_NAME
        if plan.scalars:
            if name in arrays:
                raise InputError(
                    f"{table.name} has a list column {name!r}, the name its other columns would take"
                )
            dtype = self._common_dtype(table, plan, self._options.is_wide(name))
            columns = [self._columns[position].rows(dtype) for position in plan.scalars]
            stacked = columns[0] if len(columns) == 1 else side_by_side(columns, dtype)
            arrays[name] = copied(stacked, self._budget, self._name)
        for position in (position for position in plan.extras if position not in self._lost):
            self._add_extra(table, position, arrays)
        self._describe(table, plan, name)
        self._doubt(table, plan, name)
        names = tuple(table.name_of(position) for position in plan.scalars)
        labels = {name: Labels(names)} if len(names) > 1 and table.names else {}
        if self._kind == "edge":
            return Features(self._name, arrays, where=self._places.where, ends=keys, labels=labels)
        return Features(self._name, arrays, keys[0] if keys else None, self._places.where, labels=labels)

    def _add_extra(self, table: Table, position: int, arrays: dict[str, FeatureRows]) -> None:
        name, values = table.name_of(position) or f"column_{position + 1}", self._columns[position].rows()
        if name in arrays:
            self._remarks.warn(
                f"{self._name}: {table.label(position)} is not stored, as the other columns have taken its "
                "name. A schema document names the features."
            )
            return
        narrows = table.sample is not None and values.dtype.kind == "f" and not self._options.is_wide(name)
        narrows = narrows and suits_float32(values)
        arrays[name] = self._settled(position, np.dtype(np.float32) if narrows else None)

    def _doubt(self, table: Table, plan: Plan, name: str) -> None:
        warn, names = self._remarks.warn, [table.name_of(position) for position in plan.scalars]
        if len(names) > 1 and (labels := labels_among(names)):
            warn(
                f"{self._name}: the feature {name!r} includes {first_few([*map(repr, labels)])}, so the "
                "label may leak into a model's inputs. A schema document says which columns make a feature."
            )
        own = table.width - len(table.partitions)
        dropped = [
            table.label(at)
            for at in plan.unused
            if (kind := kind_of(table, at)) is not CellKind.NUMBER
            and (at >= own or kind is not CellKind.TEXT or (table.names and has_stray_numbers(table, at)))
        ]
        if dropped:
            warn(
                f"{self._name}: {first_few(dropped)} is not stored, since it is not all plain numbers. "
                "A schema document can make features of dates, booleans and text."
            )
        if plan.keys or self._options.id_column or self._options.edge_list:
            return
        watched = {at: np.concatenate(parts) for at, parts in self._watched.items() if parts}
        if self._kind == "edge":
            ids = {table.label(at): values for at, values in watched.items() if is_edge_id(table.name_of(at))}
            if shuffled := shuffled_ids(ids):
                warn(
                    f"{self._name}: rows go by position, not by {shuffled[0]}. Put them in the order of the "
                    "edge list, and add its source and target columns to have that checked."
                )
        elif not other_id_columns(table, plan):
            for at in (*plan.scalars, *watched):
                if shuffled_ids({"": watched[at] if at in watched else self._columns[at].rows()[:]}):
                    warn(
                        f"{self._name}: rows go by position, not by {table.label(at)}. "
                        "Set `id_column` to the column of ids, or to none."
                    )

    def _describe(self, table: Table, plan: Plan, name: str) -> None:
        matched = plan.keys and self._kind == "node"
        told = [f"rows are matched by {table.label(plan.keys[0])}" if matched else "rows go by position"]
        if labels := [table.label(position) for position in plan.scalars]:
            many = f"{len(labels):,} columns, from {labels[0]} to {labels[-1]}"
            told.append(f"the feature {name!r} is {many if len(labels) > 8 else first_few(labels)}")
        if plan.decimal_comma:
            told.append("commas are decimal marks")
        if plan.unused:
            told.append(f"not used: {first_few([table.label(position) for position in plan.unused])}")
        self._remarks.note(f"{self._name}: {'; '.join(told)}.")
        if self._kind == "node" and not self._options.id_column and (others := other_id_columns(table, plan)):
            self._remarks.warn(
                f"{self._name}: {told[0]}, not by {first_few(others)}. "
                "Set `id_column` to the column of ids, or to none."
            )

    def _settled(self, position: int, dtype: np.dtype[Any] | None = None) -> FeatureRows:
        return self._columns[position].settled(self._budget, self._name, dtype)

    def _common_dtype(self, table: Table, plan: Plan, is_wide: bool) -> np.dtype[Any]:
        columns = [self._columns[position] for position in plan.scalars]
        dtypes = {dtype for column in columns for dtype in column.dtypes}

        def parts() -> Iterator[Array]:
            return (part for column in columns for part in column.parts())

        integers = {dtype for dtype in dtypes if dtype.kind in "iu"}
        too_large = bool(integers) and any(map(_is_changed_by_float64, parts()))
        if table.sample is None:
            dtype = np.result_type(*dtypes)
        else:
            if not too_large:
                named = zip(columns, map(table.name_of, plan.scalars), strict=True)
                narrows = not is_wide and all(suits_float32(column.rows(), name) for column, name in named)
                dtype = np.dtype(np.float32 if narrows else np.float64)
            elif all(map(_is_whole, parts())):
                negative = any(part.min(initial=0) < 0 for part in parts())
                dtype = np.result_type(*integers, np.int8 if negative else np.uint8)
            else:
                dtype = np.dtype(np.float64)
            if dtype != np.float32 and not is_wide:
                self._remarks.note(
                    f"{self._name}: float32 would change some of its numbers, so it is {dtype}."
                )
        if dtype.kind == "f" and too_large:
            raise InputError(
                f"{self._name} mixes floats with integers too large for them: make those a feature of their "
                "own, with a schema document or in an npz"
            )
        return dtype

    def _unnamed_ids(self, table: Table, plan: Plan) -> list[Array]:
        """Tells from its values whether a first column that no name marks as the id is one."""
        if list(plan.scalars[:1]) != [0] or len(plan.scalars) + len(plan.lists) + len(plan.extras) < 2:
            return []
        values, is_update = self._columns[0].rows()[:], self._options.live is not None
        if values.dtype.kind == "b" or (values != np.floor(values)).any():
            return []
        if self._options.is_live(table.name_of(0)) or (len(values) < 2 and not is_update):
            return []
        distinct = np.unique(values)
        # An update has rows for only some of the nodes.
        are_some = is_update and len(distinct) == len(values) and 0 <= distinct[0] <= distinct[-1] < MAX_NODES
        if are_some or np.array_equal(distinct, np.arange(len(values))):
            doubt = self._remarks.warn if table.names else self._remarks.note
            doubt(f"{self._name}: {table.label(0)} is taken as the node id. If not, set `id_column` to none.")
            return [values.astype(np.uint32)]
        if len(distinct) > max(2, len(values) / 2):
            raise InputError(
                f"{self._name}: {table.label(0)} looks like node ids, but is not 0 to {len(values) - 1:,} "
                f"once each. Such ids need `remap_ids`; if it is a feature, pass `id_column` {NO_ID_COLUMN}"
            )
        return []


def _joined(parts: list[Any]) -> Any:
    return pa.chunked_array(parts) if isinstance(parts[0], pa.Array) else np.concatenate(parts)


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool(((values == np.floor(values)) & (np.abs(values) < 2**53)).all())


def _is_changed_by_float64(values: Array) -> bool:
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return False
    with np.errstate(invalid="ignore"):
        return bool((values.astype(np.float64).astype(values.dtype) != values).any())
