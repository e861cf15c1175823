"""Builds the graph that a schema document describes."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from headrace import storage
from headrace.errors import InputError
from headrace.graphs.inputs.disk_rows import features_at
from headrace.graphs.inputs.features import checked
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.numbering import number_ids, refuse_repeats
from headrace.graphs.inputs.schema.document import (
    EdgeSpec,
    Mistakes,
    NodeSpec,
    Schema,
    TableSpec,
    parse_schema,
)
from headrace.graphs.inputs.schema.features import features_of
from headrace.graphs.inputs.schema.tables import Entry, Rows, open_entry
from headrace.graphs.inputs.schema.times import on_one_scale
from headrace.graphs.inputs.tables.feature_doubts import labels_among
from headrace.graphs.model import (
    Array,
    EdgeSet,
    EdgeType,
    EndColumns,
    FeatureRows,
    FeatureType,
    Labels,
    NodeRows,
    NodeSet,
    TypedGraph,
    both_ways,
)
from headrace.graphs.remarks import Remarks, bracketed, quoted
from headrace.phrases import counted, first_few

# The end of an edge whose node has no row, under `missing: drop`.
_DROPPED = np.uint32(2**32 - 1)

_Ends = dict[tuple[EdgeType, str], Array]
_Live = Mapping[str | EdgeType, Mapping[str, FeatureType]]


@dataclass(frozen=True)
class _Read:
    """An entry's table, with its features made."""

    name: str
    rows: Rows
    features: Mapping[str, FeatureRows]
    labels: Mapping[str, Labels]
    end_columns: EndColumns

    def ids(self, role: str) -> pa.ChunkedArray:
        return pa.chunked_array(self.rows.parts[role], pa.large_string())


def read_typed_graph(document: bytes, location: str, budget: Budget, remarks: Remarks) -> TypedGraph:
    schema, of_nodes, of_edges = _read_tables(document, location, {}, budget, remarks)
    ends: _Ends = {}
    nodes = [_nodes(spec, of_nodes.get(spec.name), of_edges, ends, remarks) for spec in schema.nodes]
    if not any(own.count for own in nodes):
        problems = [own.rows.problem for own in [*of_nodes.values(), *of_edges.values()] if own.rows.problem]
        problem = f"the files of {storage.display(location)} have no rows to make a graph of"
        raise InputError(". ".join([problem, *problems[:1]]))
    times, unit = _times(of_edges, schema.time_unit, remarks)
    edges = [_edges(spec, of_edges[spec.type], ends, times, remarks) for spec in schema.edges]
    return TypedGraph(nodes, [_doubled(own) if own.undirected else own for own in edges], unit)


def read_typed_change(
    document: bytes, location: str, live: _Live, time_unit: str, budget: Budget, remarks: Remarks
) -> TypedGraph:
    """Reads the schema of an update. `live` has the graph's features, and `time_unit` is the graph's."""
    schema, of_nodes, of_edges = _read_tables(document, location, live, budget, remarks)
    for read in of_edges.values() if time_unit and not schema.time_unit else ():
        if any(part.dtype.kind != "M" for part in read.rows.parts.get("time", ())):
            raise InputError(
                f"{read.name} has numbers for times, and the live graph's times count {time_unit!r} since "
                f"1970. Write dates, or if the numbers count the same, start the schema with "
                f"`time_unit: {time_unit}`"
            )
    ends: _Ends = {}
    nodes = []
    for spec in schema.nodes:
        own = of_nodes.get(spec.name)
        ids, owners = _numbered(spec, own, of_edges, ends, remarks)
        features, labels = (own.features, own.labels) if own else ({}, {})
        nodes.append(NodeRows(spec.name, len(ids), ids, features, labels, owners, spec.missing))
    times, unit = _times(of_edges, schema.time_unit or time_unit, remarks)
    edges = [_edges(spec, of_edges[spec.type], ends, times, remarks) for spec in schema.edges]
    return TypedGraph(nodes, edges, unit)


def read_node_features(
    document: bytes, location: str, budget: Budget, remarks: Remarks
) -> dict[str, Mapping[str, FeatureRows]]:
    """Returns the features of each node type that has a table, without reading any edges."""
    of_nodes = _read_tables(document, location, {}, budget, remarks, with_edges=False)[1]
    return {name: own.features for name, own in of_nodes.items()}


def _read_tables(
    document: bytes, location: str, live: _Live, budget: Budget, remarks: Remarks, *, with_edges: bool = True
) -> tuple[Schema, dict[str, _Read], dict[EdgeType, _Read]]:
    """Checks the document, and every file's columns, before it reads any rows."""
    mistakes = Mistakes(storage.display(location))
    schema = parse_schema(document, mistakes)
    if not with_edges:
        schema.edges.clear()
    with ExitStack() as stack:

        def entry_of(table: TableSpec, *required: str) -> Entry | None:
            return open_entry(table, required, location, mistakes, stack, budget, remarks)

        node_entries = {spec.name: entry_of(spec.table, "id") for spec in schema.nodes if spec.table}
        edge_entries = {spec.type: entry_of(spec.table, "src", "dst") for spec in schema.edges}
        mistakes.refuse()
        of_nodes = {
            key: _read(own, live.get(key, {}), budget, remarks) for key, own in node_entries.items() if own
        }
        of_edges = {
            key: _read(own, live.get(key, {}), budget, remarks) for key, own in edge_entries.items() if own
        }
    budget.expect_edges(
        sum(of_edges[spec.type].rows.places.rows * (1 + spec.undirected) for spec in schema.edges),
        mistakes.name,
    )
    return schema, of_nodes, of_edges


def _read(entry: Entry, live: Mapping[str, FeatureType], budget: Budget, remarks: Remarks) -> _Read:
    rows, name = entry.read(live), entry.table.name
    arrays, labels = features_of(entry.table, entry.columns, rows.of_features, live, budget, remarks)
    rows.of_features.clear()
    arrays = {key: checked(array, f"the feature {key!r} of {name}", remarks) for key, array in arrays.items()}
    ends = [entry.columns.roles[role] for role in ("src", "dst") if role in entry.columns.roles]
    return _Read(name, rows, arrays, labels, entry.table.columns_at(ends))


def _times(of_edges: Mapping[EdgeType, _Read], unit: str, remarks: Remarks) -> tuple[dict[str, Array], str]:
    timed = {
        bracketed(key): read.rows.parts["time"] for key, read in of_edges.items() if "time" in read.rows.parts
    }
    times, unit = on_one_scale(timed, unit, remarks)
    return times, unit if timed else ""


def _uses(spec: NodeSpec, of_edges: Mapping[EdgeType, _Read]) -> list[tuple[EdgeType, str]]:
    return [
        (key, role) for key in of_edges for role, side in (("src", 0), ("dst", 2)) if key[side] == spec.name
    ]


def _numbered(
    spec: NodeSpec, own: _Read | None, of_edges: Mapping[EdgeType, _Read], ends: _Ends, remarks: Remarks
) -> tuple[pa.Array, Array]:
    """Returns one type's ids and the node of each of its rows. Puts the ends of that type into `ends`."""
    uses = _uses(spec, of_edges)
    columns = [of_edges[key].ids(role) for key, role in uses]
    ids, numbers = number_ids([*columns, own.ids("id")] if own else columns, remarks)
    ends.update(zip(uses, numbers, strict=False))
    if own is None:
        return ids, np.empty(0, np.uint32)
    refuse_repeats(numbers[-1], own.ids("id"), own.rows.places.where)
    return ids, numbers[-1]


def _nodes(
    spec: NodeSpec, own: _Read | None, of_edges: Mapping[EdgeType, _Read], ends: _Ends, remarks: Remarks
) -> NodeSet:
    (ids, owners), uses = _numbered(spec, own, of_edges, ends, remarks), _uses(spec, of_edges)
    if own is None:
        return NodeSet(spec.name, len(ids), ids, {})
    rows = np.full(len(ids), -1)
    rows[owners] = np.arange(len(owners))
    if (lacking := rows < 0).any():
        examples = first_few([quoted(name) for name in ids.filter(lacking)[:3].to_pylist()])
        problem = f"{own.name} has no row for {lacking.sum():,} of the {len(ids):,} ids, such as {examples}"
        if spec.missing == "refuse":
            raise InputError(
                f"{problem}. Give the node type {spec.name!r} `missing: zeros` to keep such nodes, or "
                "`missing: drop` to leave out their edges"
            )
        # If no edge meets any row, the two files most likely write their ids differently.
        strangers = all(lacking[ends[use]].all() for use in uses)
        outcome = "their features are zeros" if spec.missing == "zeros" else "their edges are left out"
        (remarks.warn if strangers else remarks.note)(f"{problem}: {outcome}.")
        if spec.missing == "zeros":
            _doubt_zeros(own, remarks)
        if spec.missing == "drop":
            renumbered = np.where(lacking, _DROPPED, np.cumsum(~lacking) - 1).astype(np.uint32)
            ends.update({use: renumbered[ends[use]] for use in uses})
            ids, rows = ids.filter(~lacking), rows[~lacking]
    return NodeSet(spec.name, len(ids), ids, features_at(own.features, own.labels, rows), own.labels)


def _doubt_zeros(own: _Read, remarks: Remarks) -> None:
    for name, rows in own.features.items():
        is_class = len(rows.shape) == 1 and rows.dtype.kind in "biu" and name not in own.labels
        if is_class or (name not in own.labels and labels_among([name])):
            remarks.warn(
                f"{own.name}: a node without a row has 0 in {name!r}, which looks like a real label. List "
                "its column under `categories` to give such nodes -1, or write it in brackets to keep the 0."
            )


def _edges(spec: EdgeSpec, read: _Read, ends: _Ends, times: Mapping[str, Array], remarks: Remarks) -> EdgeSet:
    """Returns an edge for each row, also where the relation is undirected."""
    sources, targets, parts = ends.pop((spec.type, "src")), ends.pop((spec.type, "dst")), read.rows.parts
    weights = np.concatenate([np.empty(0), *parts["weight"]]) if "weight" in parts else None
    parts.clear()
    edges = EdgeSet(spec.type, sources, targets, read.features, labels=read.labels, reverse=spec.reverse)
    edges = replace(edges, end_columns=read.end_columns)
    extras = [times.get(bracketed(spec.type)), weights]
    if not (kept := (sources != _DROPPED) & (targets != _DROPPED)).all():
        rows = np.flatnonzero(kept).astype(np.uint32)
        remarks.note(f"{read.name}: {counted(len(kept) - len(rows), 'edge')} left out by `missing: drop`.")
        edges = replace(edges, sources=sources[rows], targets=targets[rows], rows=rows)
        extras = [None if values is None else values[rows] for values in extras]
    return replace(edges, undirected=spec.undirected, times=extras[0], weights=extras[1])


def _doubled(edges: EdgeSet) -> EdgeSet:
    sources, targets = both_ways(edges.sources, edges.targets)
    times, weights = (None if values is None else values.repeat(2) for values in (edges.times, edges.weights))
    return replace(edges, sources=sources, targets=targets, times=times, weights=weights)
