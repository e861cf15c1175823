"""Reads the input of an update. It is a small graph of its own, in which not every node has a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headrace import storage
from headrace.errors import InputError
from headrace.graphs.inputs.contents import Edges, Features
from headrace.graphs.inputs.features import read_features
from headrace.graphs.inputs.files import shards
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.numbering import number_ids, refuse_repeats
from headrace.graphs.inputs.read_graph import (
    Input,
    read_edge_features,
    read_edges,
    refuse_other_options,
    schema_in,
)
from headrace.graphs.inputs.tables.feature_tables import NoRowsError
from headrace.graphs.model import Array, EdgeSet, EdgeType, EndColumns, FeatureType, NodeRows, TypedGraph
from headrace.graphs.remarks import Remarks
from headrace.phrases import first_few


@dataclass(frozen=True)
class Live:
    """What the live graph decides about how an update is read.

    Attributes:
        node_types: The features of each node type.
        relations: The same, for each relation that has edges of its own.
        end_columns: Where the load's table had the ends of each relation.
    """

    node_types: Mapping[str, Mapping[str, FeatureType]]
    relations: Mapping[EdgeType, Mapping[str, FeatureType]]
    end_columns: Mapping[EdgeType, EndColumns]
    has_ids: bool
    time_unit: str


def read_change(given: Input, live: Live, remarks: Remarks) -> TypedGraph:
    """Returns a graph whose nodes are `NodeRows`. A table's edges are not yet doubled for `undirected`."""
    budget, options = Budget(), replace(given.options, remap_ids=live.has_ids)
    given = replace(given, options=options)
    if not given.edges:
        if not given.node_features or given.edge_features:
            raise InputError("an update needs `edges` to add, `node_features` to store, or both")
        kind = _node_type(given.node_types, live)
        return TypedGraph(
            [_nodes(kind, [], _features(given, kind, live, budget, remarks), live, remarks)[0]], []
        )
    name = storage.display(given.edges)
    with shards(given.edges, remarks) as files:
        if (document := schema_in(files)) is not None:
            from headrace.graphs.inputs.schema.typed_graph import read_typed_change

            refuse_other_options(given, name)
            owners: dict[Any, Mapping[str, FeatureType]] = {**live.node_types}
            owners.update(live.relations)
            return read_typed_change(document, given.edges, owners, live.time_unit, budget, remarks)
        key = _relation(given.node_types, live)
        given = replace(given, options=replace(options, loaded=live.end_columns.get(key, ())))
        edges = read_edges(files, given.options, given.num_nodes, budget, remarks)
    if edges.num_nodes is not None:
        raise InputError(f"{name} is an adjacency matrix, and an update takes a list of the edges to add")
    if not edges.num_rows:
        remarks.warn(f"{name} has no edges.")
    try:
        features, labels = read_edge_features(given, edges, budget, remarks, live.relations[key])
    except NoRowsError:
        if edges.num_rows:
            raise
        features, labels = {}, {}
    nodes, (sources, targets) = _ends(given, key, edges, live, budget, remarks)
    return TypedGraph(nodes, [EdgeSet(key, sources, targets, features, edges.rows, labels=labels)])


def _ends(
    given: Input, key: EdgeType, edges: Edges, live: Live, budget: Budget, remarks: Remarks
) -> tuple[list[NodeRows], list[Array]]:
    if key[0] == key[2]:
        features = _features(given, key[0], live, budget, remarks)
        nodes, ends = _nodes(key[0], [edges.sources, edges.targets], features, live, remarks)
        return [nodes], ends
    if given.node_features:
        raise InputError(
            "the edges join two node types, so it is unclear which one `node_features` is for: give `edges` "
            "a schema document, or store the rows in an update of their own first"
        )
    sides = [
        _nodes(key[0], [edges.sources], None, live, remarks),
        _nodes(key[2], [edges.targets], None, live, remarks),
    ]
    return [nodes for nodes, _ in sides], [ends for _, (ends,) in sides]


def _features(given: Input, kind: str, live: Live, budget: Budget, remarks: Remarks) -> Features | None:
    if not given.node_features:
        return None
    how = replace(given.feature_options, remap_ids=live.has_ids, live=live.node_types[kind])
    try:
        features = read_features(given.node_features, how, budget, remarks)
    except NoRowsError as error:
        remarks.warn(f"{error}.")
        return None
    if features.ids is None and live.has_ids:
        raise InputError(
            f"an update matches rows by id, and {features.name} has no ids: "
            "add an array or a column named `id`"
        )
    return features


def _nodes(
    kind: str, ends: Sequence[Any], features: Features | None, live: Live, remarks: Remarks
) -> tuple[NodeRows, list[Array]]:
    """Returns the nodes that the ends and the rows name, and the ends as numbers among them."""
    columns = [*ends, *([] if features is None else [features.ids])]
    if live.has_ids:
        ids, numbers = number_ids(columns, remarks)
        count = len(ids)
    else:
        by_position = np.arange(features.rows if features else 0, dtype=np.uint32)
        ids, numbers = None, [by_position if column is None else np.asarray(column) for column in columns]
        count = max((int(own.max()) + 1 for own in numbers if len(own)), default=0)
    if features is None:
        return NodeRows(kind, count, ids, {}), numbers
    owners = numbers.pop()
    refuse_repeats(owners, features.ids, features.where)
    by_id = features.ids is not None
    return NodeRows(kind, count, ids, features.arrays, features.labels, owners, by_id=by_id), numbers


def _node_type(names: Sequence[str], live: Live) -> str:
    found = [kind for kind in live.node_types if {*names[:1], *names[-1:]} <= {kind}]
    if len(found) != 1:
        known = first_few([kind for kind in live.node_types if kind], 20) or "no types"
        raise InputError(
            f"`node_types` must name the one type that the rows are about: the graph has {known}"
        )
    return found[0]


def _relation(names: Sequence[str], live: Live) -> EdgeType:
    found = [key for key in live.relations if tuple(names) in ((), key, key[::2])]
    if len(found) != 1:
        known = "; ".join(",".join(key) for key in live.relations if key[1]) or "no types"
        raise InputError(
            f"`node_types` must name the one relation that the edges belong to: the graph has {known}"
        )
    return found[0]
