"""Collects an edge list from tables, in one file or in shards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Batch, Edges, Places, Table
from headrace.graphs.inputs.files import Shard
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions, choose, named_ends
from headrace.graphs.inputs.tables.edge_doubts import doubt_columns, says_undirected, two_kinds
from headrace.graphs.inputs.tables.values import batch_ids, integer_ids
from headrace.graphs.model import Array, EndColumns
from headrace.graphs.remarks import Remarks, quoted
from headrace.phrases import first_few
from headrace.prefetch import one_ahead
from headrace.progress import Advance

_ROLES = ("source", "target", "edge id")


class EdgeTables:
    """Collects the rows of one table after another."""

    def __init__(
        self,
        options: EdgeOptions,
        num_nodes: int | None,
        budget: Budget,
        remarks: Remarks,
        files: Sequence[Shard],
    ) -> None:
        self._options, self._limit, self._budget, self._remarks = options, num_nodes, budget, remarks
        self._sizes = {shard.name: shard.path.stat().st_size for shard in files}
        self._total_size = sum(self._sizes.values())
        self._first: Table | None = None
        self._parts: tuple[list[Array], list[Array], list[Array]] = ([], [], [])
        self._places = Places()
        self._end_columns: EndColumns = ()
        self._two_kinds = ""
        self._rows = self._size = self._text_bytes = 0

    def add(self, table: Table, advance: Advance) -> None:
        if not table.width:
            return
        table = self._like_the_first(table)
        positions = choose(table, self._options)
        if self._first is table:
            self._describe(table, positions)
            doubt_columns(table, positions, self._options.are_stated(table), self._remarks)
            self._end_columns = table.columns_at(positions[:2])
            self._two_kinds = two_kinds(table, positions[:2])
        before, self._size = self._rows, self._size + self._sizes[table.name]
        with one_ahead(table.batches(positions)) as batches:
            for batch in batches:
                self._keep(batch)
                if self._options.remap_ids and table.names and table.sample is not None:
                    self._refuse_second_header(batch, [table.names[position] for position in positions])
                self._expect(table.name, before + batch.total_rows if batch.total_rows else 0)
                advance(len(batch.columns[0]))

    def edges(self) -> Edges:
        sources, targets, ids = self._parts
        if self._options.remap_ids:
            edges = Edges(
                pa.chunked_array(sources, pa.large_string()),
                pa.chunked_array(targets, pa.large_string()),
                self._rows,
            )
            self._doubt_first_row(edges)
        else:
            edges = Edges(_joined(sources), _joined(targets), self._rows)
        self._doubt_matrix()
        edges = replace(edges, end_columns=self._end_columns, two_kinds=self._two_kinds)
        edges = replace(edges, says_undirected=self._first is not None and says_undirected(self._first))
        if not ids:
            return edges
        rows = self._rows_by_id(_joined(ids))
        return replace(edges, sources=edges.sources.take(rows), targets=edges.targets.take(rows), rows=rows)

    def _keep(self, batch: Batch) -> None:
        for parts, column, role in zip(self._parts, batch.columns, _ROLES, strict=False):
            parts.append(self._ids(column, batch, role))
        if len(batch.columns) == len(_ROLES):
            self._places.add(batch)
        self._rows += len(batch.columns[0])

    def _expect(self, name: str, rows_after_this_file: int) -> None:
        # Shards to come are taken to be like those so far, once those are a fair sample.
        scale = self._total_size / self._size if self._size > 2**20 else 1
        rows = max(self._rows, int(rows_after_this_file * scale))
        text_bytes = self._text_bytes * rows // max(self._rows, 1)
        self._budget.expect_edges(rows * (1 + self._options.undirected), name, text_bytes)

    def _ids(self, column: pa.Array, batch: Batch, what: str) -> Array:
        if what == "edge id":
            return integer_ids(column, batch.where, "the edge id", advice="leave id out of `columns`")
        if not self._options.remap_ids:
            return integer_ids(column, batch.where, f"the {what}", limit=self._limit)
        ids: Array = batch_ids(column, batch, f"the {what}", self._remarks)
        self._text_bytes += 2 * ids.nbytes
        return ids

    def _like_the_first(self, table: Table) -> Table:
        first = self._first = self._first or table
        if table.names is None and table.width == first.width:
            # Where a file was split, only its first part has the header.
            return table if first is table else replace(table, names=first.names)
        if (
            sorted(table.names or ()) != sorted(first.names or ())
            or table.width != first.width
            or (table.names != first.names and not named_ends(table.names))
        ):
            raise InputError(
                f"{table.name} has other columns than {first.name}, so they are not shards of one list"
            )
        return table

    def _describe(self, table: Table, positions: Sequence[int]) -> None:
        roles = zip(_ROLES, positions, strict=False)
        used = ", ".join(f"the {role} is {table.label(position)}" for role, position in roles)
        unused = [
            table.label(at) for at in range(table.width) if at not in positions and not table.is_blank(at)
        ]
        rest = f"; not used for the edges: {first_few(unused)}" if unused else ""
        self._remarks.note(f"{table.name}: {used}{rest}.")

    def _refuse_second_header(self, batch: Batch, names: Sequence[str]) -> None:
        same = _equals(self._parts[0][-1], self._parts[1][-1], names)
        if (row := pc.index(same, True).as_py()) >= 0:
            raise InputError(f"{batch.where(row)} repeats the header: remove it, or pass `header` false")

    def _doubt_first_row(self, edges: Edges) -> None:
        """Among text ids, a header with unusual names looks like an edge."""
        table = self._first
        if not table or table.names or not table.sample or self._options.header is not None or self._rows < 2:
            return
        ends = [edges.sources[0].as_py(), edges.targets[0].as_py()]
        if all(end.isdigit() for end in ends):
            return
        # Each shard may have the same header, so only other rows show that these are nodes.
        known = pa.array(ends, pa.large_string())
        touching = pc.or_(pc.is_in(edges.sources, known), pc.is_in(edges.targets, known))
        if (
            named_ends(ends)
            or not pc.any(pc.and_not(touching, _equals(edges.sources, edges.targets, ends))).as_py()
        ):
            self._remarks.warn(
                f"{table.name}: the first row, {quoted(ends[0])} to {quoted(ends[1])}, is taken as an edge. "
                "If it is a header, set `header`."
            )

    def _doubt_matrix(self) -> None:
        """Without its banner, a Matrix Market file's line of sizes looks like an edge."""
        table = self._first
        if table and table.sample and not table.names and self._options.header is None and self._rows > 3:
            first = table.sample[0]
            if len(first) == 3 and first[0] == first[1] and first[2] == str(self._rows - 1):
                self._remarks.warn(
                    f"{table.name}: the first row is taken as an edge, but looks like a matrix's sizes. "
                    "If it is, start the file with `%%MatrixMarket matrix coordinate real general`; "
                    "if it is an edge, set `header` to false."
                )

    def _rows_by_id(self, ids: Array) -> Array:
        """Returns the row that has each edge id."""
        rows = np.full(len(ids), len(ids), np.uint32)
        if ids.max(initial=0) < len(ids):
            rows[ids] = np.arange(len(ids), dtype=np.uint32)
        if rows.max(initial=0) < len(ids) or not len(ids):
            return rows
        bad = np.ones(len(ids), bool)
        bad[np.unique(ids, return_index=True)[1]] = False
        row = int(np.argmax(bad | (ids >= len(ids))))
        problem = "used twice" if bad[row] else "too large"
        raise InputError(
            f"{self._places.where(row)}: the edge id {ids[row]} is {problem}; the ids of {len(ids):,} rows "
            f"must be 0 to {len(ids) - 1:,}, once each. Or leave id out of `columns`"
        )


def _equals(sources: pa.Array, targets: pa.Array, row: Sequence[str]) -> pa.Array:
    return pc.and_(pc.equal(sources, row[0]), pc.equal(targets, row[1]))


def _joined(parts: list[Array]) -> Array:
    joined = np.concatenate([np.empty(0, np.uint32), *parts])
    parts.clear()
    return joined
