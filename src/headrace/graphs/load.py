"""Loads a graph: reads the inputs into the model, and stores that in Redis."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from headrace import storage
from headrace.errors import ChangedError, InputError, UnreachableError
from headrace.graphs.id_map import write_id_map
from headrace.graphs.inputs.memory import memory_errors
from headrace.graphs.inputs.read_graph import Input, items_of, read_graph
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.model import Index, TypedGraph
from headrace.graphs.redis.capacity import (
    Degrees,
    Master,
    check_room,
    degree_counts,
    estimate,
    warn_of_large_buckets,
)
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.endpoint import Endpoint
from headrace.graphs.redis.layout.keys import INDEX_PREFIXES, MAX_BUCKETS, Keys
from headrace.graphs.redis.layout.receipt import Receipt, describe
from headrace.graphs.redis.store import already_live, confirm_live, stage_graph
from headrace.graphs.redis.swap import claimed, read_state, refuse_foreign_keys
from headrace.graphs.reload import kept_numbers, warn_of_changes
from headrace.graphs.remarks import Remarks

Location = str | os.PathLike[str]

# The end of an edge that owns its entry in each index, and where that end's type is in a relation's.
_SIDES: dict[Index, tuple[str, int]] = {"in": ("targets", 2), "out": ("sources", 0)}


@dataclass(frozen=True)
class LoadResult:
    """What a load did, or after a dry run would do.

    Attributes:
        estimated_bytes: The server memory that the graph takes, over all masters.
        in_degrees: How many nodes have each in-degree, over all relations; likewise `out_degrees`.
        notes: How the input was read.
        warnings: Anything that you may not have intended.
        skipped: Whether this graph was already live and intact, so that nothing was sent.
    """

    receipt: Receipt
    estimated_bytes: int
    masters: Sequence[Master]
    in_degrees: Mapping[int, int]
    out_degrees: Mapping[int, int]
    notes: Sequence[str]
    warnings: Sequence[str]
    _original_ids: Any = field(repr=False, compare=False)
    skipped: bool = False

    def write_id_map(self, path: Location) -> None:
        """Writes a CSV file of `node_id,original_id`, with a third column `type` on a typed graph.

        It has no rows unless ids were remapped.
        """
        write_id_map({kind: (np.arange(len(ids)), ids) for kind, ids in self._original_ids.items()}, path)


@storage.pinned()
def load_graph(
    edges: Location,
    redis_url: str,
    *,
    node_features: Location | None = None,
    edge_features: Location | None = None,
    num_nodes: int | None = None,
    undirected: bool = False,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    delimiter: str = "",
    remap_ids: bool = False,
    id_column: str = "",
    embedding: str = "",
    neighbours: str = "",
    indexes: Sequence[str] | None = None,
    num_buckets: int = 64,
    namespace: str = "",
    password: str = "",
    take_over: bool = False,
    dry_run: bool = False,
    node_types: Sequence[str] | None = None,
    keep_ids: bool = False,
    id_map: Location | None = None,
) -> LoadResult:
    """Loads a graph into Redis, replacing the one in `namespace` once the new one is complete.

    The options are those of `headrace load-graph-to-redis`, except that `password` is the value itself.
    The file `id_map`, if one is given, is written just before the swap.

    Raises:
        InputError: An option or a file is wrong, or the graph does not fit in this process.
        BusyError: Another process is changing this graph.
        StoreError: A server failed, denied access, has no room or would evict the graph.
    """
    keys, endpoint, chosen = Keys(namespace), Endpoint(redis_url, password), _chosen(indexes)
    if not 1 <= num_buckets <= MAX_BUCKETS:
        raise InputError(f"num_buckets must be from 1 to {MAX_BUCKETS:,}, not {num_buckets}")
    remarks = Remarks()
    with memory_errors():
        given = Input(
            os.fspath(edges),
            os.fspath(node_features or ""),
            os.fspath(edge_features or ""),
            num_nodes,
            EdgeOptions(items_of(columns), header, delimiter, neighbours, remap_ids, undirected),
            FeatureOptions("node", id_column, embedding, remap_ids),
            items_of(node_types),
        )
        graph = read_graph(given, remarks)
        load = _Load(keys, chosen, num_buckets, keep_ids, id_map, remarks)
        try:
            with Client(endpoint) as client:
                if not take_over:
                    refuse_foreign_keys(client, keys, num_buckets)
                live = read_state(client, keys).manifest
                if live and keep_ids:
                    graph = kept_numbers(client, keys, live, graph, remarks)
                result = load.planned(graph)
                if live:
                    warn_of_changes(client, keys, live, graph, result.receipt, remarks)
                if not dry_run:
                    return load.stored(client, graph, result, live)
                masters = check_room(client, keys.buckets(num_buckets), result.estimated_bytes, remarks)
        except UnreachableError as error:
            if not dry_run:
                raise
            # The estimate is also of use before there is a server.
            remarks.warn(f"The server was not checked: {error}.")
            result, masters = load.planned(graph), []
    if id_map:
        result.write_id_map(id_map)
    return replace(result, receipt=replace(result.receipt, dry_run=True), masters=masters)


@dataclass
class _Load:
    keys: Keys
    indexes: tuple[Index, ...]
    num_buckets: int
    keep_ids: bool
    id_map: Location | None
    remarks: Remarks
    fields: int = 0

    def planned(self, graph: TypedGraph) -> LoadResult:
        degrees, remarks = _degrees(graph), self.remarks
        highest = max((degree for counts in degrees.values() for degree in counts), default=0)
        receipt = describe(graph, self.keys.namespace, self.indexes, self.num_buckets, highest)
        self.fields, size = estimate(graph, receipt, degrees)
        warn_of_large_buckets(size, self.num_buckets, remarks)
        ids = {nodes.name: nodes.ids for nodes in graph.nodes if nodes.ids is not None}
        into, out_of = (_whole_degrees(graph, degrees, index) for index in _SIDES)
        return LoadResult(receipt, size, [], into, out_of, remarks.notes, remarks.warnings, ids)

    def stored(
        self, client: Client, graph: TypedGraph, planned: LoadResult, live: Receipt | None
    ) -> LoadResult:
        """Replaces the live graph, which was `live` before the lease was taken."""
        keys, remarks, buckets = self.keys, self.remarks, self.keys.buckets(self.num_buckets)
        with claimed(client, keys, planned.receipt.generation, self.num_buckets) as swap:
            if self.keep_ids and swap.before.manifest != live:
                raise ChangedError(
                    f"the graph in {keys.label} changed while its ids were read: run this again"
                )
            same = already_live(client, keys, swap.before.manifest, planned.receipt)
            masters = check_room(client, buckets, 0 if same else planned.estimated_bytes, remarks)
            receipt = same or stage_graph(client, keys, swap, graph, planned.receipt, self.fields, remarks)
            storage.check_inputs()
            if self.id_map:
                planned.write_id_map(self.id_map)
            if same:
                # The next update reads its table as this load did.
                swap.lease.record(manifest=same.to_json())
            else:
                swap.commit(receipt)
                confirm_live(client, keys, receipt, remarks)
        return replace(planned, receipt=receipt, masters=masters, skipped=bool(same))


def _degrees(graph: TypedGraph) -> Degrees:
    counts = {nodes.name: nodes.count for nodes in graph.nodes}
    with ThreadPoolExecutor(2) as pool:
        coming = {
            (edges.type, index): pool.submit(degree_counts, getattr(edges, ends), counts[edges.type[side]])
            for edges in graph.edges
            for index, (ends, side) in _SIDES.items()
        }
    return {key: future.result() for key, future in coming.items()}


def _whole_degrees(graph: TypedGraph, degrees: Degrees, index: Index) -> Mapping[int, int]:
    if len(graph.nodes) == len(graph.edges) == 1 and not graph.edges[0].reverse:
        return degrees[graph.edges[0].type, index]
    totals = {nodes.name: np.zeros(nodes.count, np.int64) for nodes in graph.nodes}
    for edges in graph.edges:
        for ends, side in _SIDES.values() if edges.reverse else [_SIDES[index]]:
            own = totals[edges.type[side]]
            own += np.bincount(getattr(edges, ends), minlength=len(own))
    found, counts = np.unique(np.concatenate(list(totals.values())), return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


def _chosen(indexes: Sequence[str] | None) -> tuple[Index, ...]:
    wanted = set(items_of(indexes) or INDEX_PREFIXES)
    if unknown := sorted(wanted - set(INDEX_PREFIXES)):
        raise InputError(f"indexes may name in, out and edges, not {unknown[0]!r}")
    return tuple(index for index in INDEX_PREFIXES if index in wanted)
