"""Numbers the nodes, and puts the rows of node features in that order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Edges, Features, Where, in_rows
from headrace.graphs.inputs.disk_rows import reordered
from headrace.graphs.inputs.tables.values import MISSING_MARKS, lookalikes
from headrace.graphs.model import Array, Graph
from headrace.graphs.remarks import Remarks, quoted
from headrace.phrases import first_few

# Ids are sparse when they run past this and fewer than one in ten is used. Below it, gaps cost little.
SPARSE_ABOVE = 100_000


def as_numbered(edges: Edges, features: Features | None, num_nodes: int | None, remarks: Remarks) -> Graph:
    """Keeps integer ids. The count is `num_nodes`, a matrix's size, the feature rows or the top id + 1."""
    if num_nodes is not None and edges.num_nodes is not None and num_nodes < edges.num_nodes:
        raise InputError(f"num_nodes is {num_nodes:,}, but the matrix has {edges.num_nodes:,} rows")
    reached = int(max(edges.sources.max(), edges.targets.max())) + 1 if len(edges.sources) else 0
    stated = edges.num_nodes if num_nodes is None else num_nodes
    if features is None:
        if stated is None and reached > SPARSE_ABOVE:
            _refuse_sparse(edges, reached)
        return Graph(reached if stated is None else stated, edges.sources, edges.targets, {})
    count = max(reached, features.rows) if stated is None else stated
    if features.ids is not None:
        features = _by_integer_id(features, count)
    if features.rows != count:
        advice = ""
        if features.rows < reached:
            from_one = features.rows == reached - 1 and min(edges.sources.min(), edges.targets.min()) == 1
            advice = (
                ". The ids seem to count from 1: with `remap_ids`, the first row is node 1's"
                if from_one
                else ". If the ids have gaps, give the features an `id` column or array, and pass `remap_ids`"
            )
        raise InputError(
            f"the node feature {first_few([repr(name) for name in features.arrays])} of {features.name} has "
            f"{features.rows:,} rows, but the graph has {count:,} nodes{advice}"
        )
    if edges.names is not None and features.names is not None and not edges.names.equals(features.names):
        raise InputError(f"{features.name} has other obs names than the graph: match them with `remap_ids`")
    if stated is None and 0 < reached < count:
        remarks.warn(
            f"The node features have {count:,} rows and the highest id in an edge is {reached - 1:,}, so the "
            "nodes above it have no edges. If that is intended, pass `num_nodes`."
        )
    return Graph(count, edges.sources, edges.targets, features.arrays)


def remap(edges: Edges, features: Features | None, num_nodes: int | None, remarks: Remarks) -> Graph:
    """Numbers text ids in sorted order. The nodes of a matrix keep theirs."""
    if edges.num_nodes is not None:
        ids = edges.names
        if ids is None:
            raise InputError(
                "the nodes of an adjacency matrix have no ids of their own: leave out `remap_ids`"
            )
        refuse_repeats(pc.index_in(ids, ids).to_numpy(), ids, in_rows("obs of the graph's file"))
    else:
        if features is not None and features.ids is None:
            features = _counted_from_one(features, edges, remarks)
        known = [] if features is None else [features.ids]
        ids, (sources, targets, *_) = number_ids([edges.sources, edges.targets, *known], remarks)
        edges = replace(edges, sources=sources, targets=targets)
    if features is not None:
        features = _by_text_id(features, ids)
    if num_nodes is not None and num_nodes != len(ids):
        raise InputError(f"num_nodes is {num_nodes:,}, but with `remap_ids` the input has {len(ids):,} nodes")
    return Graph(len(ids), edges.sources, edges.targets, features.arrays if features else {}, ids)


def number_ids(columns: Sequence[Any], remarks: Remarks) -> tuple[pa.Array, list[Array]]:
    """Returns the different ids of some columns of text in sorted order, and each column as their numbers."""
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    # All chunks come to share one dictionary.
    coded = pa.chunked_array(chunks, pa.large_string()).dictionary_encode()
    found = coded.chunks[-1].dictionary if len(coded) else pa.array([], pa.large_string())
    order = _order(found, remarks)
    codes = np.concatenate([np.empty(0, np.int32), *(chunk.indices.to_numpy() for chunk in coded.chunks)])
    numbers = np.argsort(order).astype(np.uint32).take(codes)
    bounds = np.cumsum([len(column) for column in columns], dtype=int)
    return found.take(order), np.split(numbers, bounds)[:-1]


def _counted_from_one(features: Features, edges: Edges, remarks: Remarks) -> Features:
    """Gives rows without ids the ids 1 to N, if the edges' ids lie in that range and reach its end."""
    ids = pa.array(np.arange(1, features.rows + 1)).cast(pa.large_string())
    used = pc.unique(pa.chunked_array([*edges.sources.chunks, *edges.targets.chunks], pa.large_string()))
    if not len(ids) or not pc.all(pc.is_in(used, ids)).as_py() or pc.index(used, ids[-1]).as_py() < 0:
        raise InputError(
            f"with `remap_ids`, node features are matched by id, and {features.name} has no ids: "
            "add an array or a column named `id`"
        )
    remarks.note(f"{features.name}: the ids count from 1, so the first row is taken as node 1's.")
    return replace(features, ids=ids)


def _order(ids: pa.Array, remarks: Remarks) -> Array:
    """Sorts by value if all ids are numbers, and else by their bytes."""
    if len(cut := ids.filter(pc.match_substring_regex(ids, r"^\d(\.\d{1,9})?E\+\d\d$"))):
        remarks.warn(
            f"The id {quoted(cut[0])} looks like a long number that a spreadsheet has rounded, so different "
            "nodes may have become one. Export the ids as text."
        )
    marks = ids.filter(pc.is_in(ids, pa.array(MISSING_MARKS, pa.large_string()))).to_pylist()
    if marks:
        remarks.warn(
            f"{first_few([repr(mark) for mark in marks])} is taken as a node's id, not as a missing one. "
            "In a schema document, `missing: drop` on a relation skips the rows with such an end."
        )
    if alike := lookalikes(ids):
        remarks.warn(f"The ids {alike}, and are separate nodes.")
    columns = {"id": ids}
    if pc.all(pc.match_substring_regex(ids, r"^-?\d{1,18}(\.0+)?$")).as_py():
        values = pc.replace_substring_regex(ids, r"\.0+$", "").cast(pa.int64())
        columns = {"value": values, **columns}
        if len(pc.unique(values)) < len(ids):
            remarks.warn(
                "Ids are compared as text: some, like 7, 07 and 7.0, are one number but separate nodes."
            )
    return np.asarray(pc.sort_indices(pa.table(columns), [(name, "ascending") for name in columns]))


def _by_integer_id(features: Features, count: int) -> Features:
    ids = features.ids
    refuse_repeats(ids, ids, features.where)
    # Distinct ids are 0..n-1 exactly when they all lie below n.
    if len(ids) and ids.max() >= len(ids):
        missing = int(np.argmax(np.sort(ids) != np.arange(len(ids))))
        raise InputError(
            f"{features.name} has no row for node {missing}, of {max(count, int(ids.max()) + 1):,} nodes. "
            "Ids that have gaps or count from 1 need `remap_ids`"
        )
    return _in_order(features, np.argsort(ids))


def _by_text_id(features: Features, ids: pa.Array) -> Features:
    if features.ids is None:
        if features.rows != len(ids):
            raise InputError(
                f"{features.name} has {features.rows:,} rows, but the graph has {len(ids):,} nodes"
            )
        return features
    own = features.ids.combine_chunks() if isinstance(features.ids, pa.ChunkedArray) else features.ids
    refuse_repeats(pc.index_in(own, own).to_numpy(), own, features.where)
    rows = pc.index_in(ids, own)
    if rows.null_count:
        missing = [quoted(name) for name in ids.filter(rows.is_null())[:3].to_pylist()]
        raise InputError(
            f"{features.name} has no row for {rows.null_count:,} of the {len(ids):,} nodes, such as "
            f"{', '.join(missing)}. Its ids look like {quoted(own[0].as_py()) if len(own) else 'nothing'}; "
            "`id_column` chooses their column, and `header` marks a first edge row as a header"
        )
    return _in_order(features, rows.to_numpy())


def _in_order(features: Features, rows: Array) -> Features:
    arrays = {name: reordered(array, rows, features.name) for name, array in features.arrays.items()}
    return replace(features, arrays=arrays, ids=None)


def refuse_repeats(codes: Array, ids: Any, where: Where) -> None:
    order = np.argsort(codes, kind="stable")
    if len(repeats := order[1:][codes[order[1:]] == codes[order[:-1]]]):
        row = int(repeats.min())
        raise InputError(f"{where(row)}: the node id {quoted(ids[row])} is there a second time")


def _refuse_sparse(edges: Edges, reached: int) -> None:
    used = 2 * len(edges.sources)
    if used * 10 >= reached:
        seen = np.zeros(reached, bool)
        seen[edges.sources] = seen[edges.targets] = True
        used = int(np.count_nonzero(seen))
    if used * 10 < reached:
        raise InputError(
            f"the node ids are sparse: they run to {reached - 1:,} and at most {used:,} are used. "
            "Renumber them with `remap_ids`, or keep them by passing `num_nodes`"
        )
