"""An update matched with the live graph: the receipt that it leads to, and its edits."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np
import pyarrow as pa

from headrace.errors import InputError
from headrace.graphs.buffers import binary_of, to_arrow
from headrace.graphs.id_map import IdMap
from headrace.graphs.model import Array, EdgeSet, NodeRows, NodeSet, TypedGraph
from headrace.graphs.reader.snapshot import Snapshot
from headrace.graphs.redis.layout.receipt import (
    digest_of,
    has_typed_layout,
    hex_sum,
    hub_degree_of,
    id_slots_for,
    types_in,
    with_types,
)
from headrace.graphs.redis.layout.sums import id_sum
from headrace.graphs.redis.patch import Edit
from headrace.graphs.remarks import Remarks
from headrace.graphs.update.edges import matched_edges
from headrace.graphs.update.edits import edge_edits, id_edits, row_edits
from headrace.graphs.update.nodes import matched_nodes
from headrace.phrases import first_few

# The table of ids is made anew once its slots are this many times as full as a load leaves them.
_FULLEST_SLOTS = 4
# A field's name and its entry in a hash.
_FIELD_BYTES = 64


def change_digest(change: TypedGraph, num_nodes: int | None) -> str:
    """Digests the input as it was read, so the result is the same before and after it is applied."""
    nodes = [
        (own.name, own.count, own.missing, own.by_id, 0 if own.ids is None else id_sum("", 0, own.ids))
        for own in _node_rows(change)
    ]
    owners = [hashlib.sha256(own.owners.tobytes()).hexdigest() for own in _node_rows(change)]
    sets: list[NodeSet | EdgeSet] = [*change.nodes, *change.edges]
    features = [
        (name, values.shape, values.dtype.name, own.labels.get(name))
        for own in sets
        for name, values in own.features.items()
    ]
    edges = [(own.type, len(own.sources)) for own in change.edges]
    return digest_of(change, json.dumps([nodes, owners, features, edges, num_nodes]))


class Plan:
    """The constructor checks the whole change. `edits` then reads the live fields that it touches.

    Attributes:
        receipt: The graph after the update, without its buckets' figures. It is final once `edits` has ended.
        changed_rows: How many feature rows of live nodes get another value. It is final at the same time.
        ids: The number of each node that the change names by an original id.
    """

    def __init__(
        self, live: Snapshot, change: TypedGraph, digest: str, num_nodes: int | None, remarks: Remarks
    ) -> None:
        self._live, before = live, live.manifest
        _compare(live, change)
        self._nodes = {}
        for own in _node_rows(change):
            ends = [e.sources for e in change.edges if e.type[0] == own.name]
            ends += [e.targets for e in change.edges if e.type[2] == own.name]
            self._nodes[own.name] = matched_nodes(live, own, ends, num_nodes, remarks)
        types, relations = types_in(before)
        types |= {name: matched.after for name, matched in self._nodes.items()}
        self._edges: list[EdgeSet] = []
        for given in change.edges:
            edges, relation = matched_edges(live, given, self._nodes, remarks)
            self._edges += [edges] if len(edges.sources) else []
            for key, other in relations.items():
                if given.type in (key, (key[2], other.reverse_of, key[0])):
                    relations[key] = replace(relation, reverse_of=other.reverse_of)
        generation = hashlib.sha256(f"{before.generation} {digest}".encode()).hexdigest()[:16]
        self.receipt = replace(
            with_types(before, types, relations), generation=generation, last_update=digest
        )
        self.changed_rows = 0
        self.ids = {
            own.name: _known(self._nodes[own.name].numbers, own.ids)
            for own in change.nodes
            if own.ids is not None
        }
        if self.receipt.num_nodes > before.num_nodes:
            self._grow(remarks)

    def edits(self) -> Iterator[Edit]:
        live = self._live
        for name, kind in live.node_types.items():
            matched = self._nodes.get(name)
            for feature, (nodes, rows) in matched.rows.items() if matched else ():
                for edit in row_edits(live, kind, feature, nodes, rows):
                    self.changed_rows += 0 if edit.old is None else len(edit.ids)
                    yield edit
            if live.manifest.id_slots:
                yield from id_edits(live, kind, matched.added_ids if matched else binary_of([]), self.receipt)
        directories = {own.lists(index).hubs for own in live.relations.values() for index in ("in", "out")}
        for edges in self._edges:
            for edit in edge_edits(live, edges, self.receipt):
                if edit.prefix in directories:
                    self.receipt = replace(self.receipt, hub_degree=hub_degree_of(self.receipt))
                yield edit

    def estimated_bytes(self) -> int:
        """About how much more memory the servers need while it is staged and applied."""
        arrays = [rows for own in self._nodes.values() for _, rows in own.rows.values()]
        arrays += [rows for own in self._edges for rows in own.features.values()]
        size = sum(len(rows) * (_FIELD_BYTES + prod(rows.shape[1:]) * rows.dtype.itemsize) for rows in arrays)
        fields = sum(len(own.sources) for own in self._edges) * len(self.receipt.indexes)
        fields += 2 * sum(len(own.added_ids) for own in self._nodes.values() if own.added_ids is not None)
        return size + fields * _FIELD_BYTES

    def _grow(self, remarks: Remarks) -> None:
        before, after = self._live.manifest, self.receipt
        if before.id_slots:
            total = int(before.id_digest, 16) + sum(
                id_sum(name, self._live.node_types[name].count, own.added_ids)
                for name, own in self._nodes.items()
            )
            slots = id_slots_for(max(own.after.count for own in self._nodes.values()))
            slots = slots if slots > _FULLEST_SLOTS * before.id_slots else before.id_slots
            after = replace(after, id_digest=hex_sum(total), id_slots=slots)
        if "edges" in before.indexes and not (has_typed_layout(before) or before.grown_from):
            after = replace(after, grown_from=(before.num_nodes, before.num_edges))
            remarks.warn(
                "New nodes raise this graph to format version 2, which PGL's reader and release 0.1.0 cannot "
                "read. Reload the graph to return to version 1. To avoid the change, load it with only the "
                "indexes in,out."
            )
        self.receipt = after


def named_ids(live: Snapshot, change: TypedGraph) -> IdMap:
    """Returns the live number of each node that the change names by an original id."""
    return {
        own.name: _known(
            live.find(live.node_type(own.name), own.ids.cast("large_binary").to_pylist()), own.ids
        )
        for own in change.nodes
        if own.ids is not None
    }


def _known(numbers: Array | None, ids: pa.Array) -> tuple[Array, pa.Array]:
    assert numbers is not None
    order = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
    return numbers[order], ids.take(to_arrow(order))


def _node_rows(change: TypedGraph) -> list[NodeRows]:
    return [own for own in change.nodes if isinstance(own, NodeRows)]


def _compare(live: Snapshot, change: TypedGraph) -> None:
    before = live.manifest
    if unknown := [own.name for own in change.nodes if own.name not in live.node_types]:
        if not before.node_types:
            raise InputError(
                "the live graph was loaded without types, so an update takes tables, not a schema document"
            )
        raise InputError(
            f"the live graph has no node type {first_few(unknown, show=repr)}; it has "
            f"{first_few([*live.node_types], 20, repr)}. Load it again to add one"
        )
    if not before.id_slots and any(own.ids is not None for own in change.nodes):
        raise InputError(
            "the live graph has no original ids, so an update takes tables, not a schema document"
        )
    if change.time_unit and before.time_dtype and change.time_unit != before.time_unit:
        stored = f"in the unit {before.time_unit!r}" if before.time_unit else "numbers without a unit"
        raise InputError(
            f"the live graph's times are {stored}, and the update's count {change.time_unit!r} since 1970: "
            "give them in the same form as in the load"
        )
