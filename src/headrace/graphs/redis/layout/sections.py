"""The values of a graph's fields, prefix by prefix and a few megabytes at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from headrace.graphs.buffers import binary, binary_rows, to_arrow
from headrace.graphs.model import (
    Array,
    EdgeSet,
    FeatureRows,
    Index,
    NodeSet,
    TypedGraph,
    offsets_of,
    ranges_of,
)
from headrace.graphs.redis.layout.fields import (
    HUB,
    ID_ENTRY,
    PAGE_ENTRIES,
    PAGES_PER_NODE,
    EdgeFields,
    ListFields,
    NodeFields,
    code_bases,
    edge_fields,
    id_hashes,
    node_fields,
)
from headrace.graphs.redis.layout.receipt import Receipt
from headrace.graphs.redis.layout.resp import decimal, spans

# A chunk is encoded while the one before it is sent.
_CHUNK_FIELDS = 128_000
_CHUNK_BYTES = 8 * 2**20

# Gives the entries of edge lists at some positions.
Entries = Callable[[slice | Array], Array]


@dataclass(frozen=True)
class Chunk:
    """Fields with rising numbers. `values` gives those at the given positions, as an Arrow binary array."""

    prefix: bytes
    ids: Array
    values: Callable[[Array], pa.Array]


def chunks_of(graph: TypedGraph, receipt: Receipt) -> Iterator[Chunk]:
    """Yields every field, by prefix and then by number, which is the order of the checksums."""
    sections: dict[bytes, Iterator[Chunk]] = {}
    of_nodes, of_edges = node_fields(receipt), edge_fields(receipt)
    for nodes in graph.nodes:
        sections |= _node_sections(nodes, of_nodes[nodes.name], receipt)
    for edges in graph.edges:
        sections |= edge_sections(edges, of_edges[edges.type], receipt)
    for prefix in sorted(sections):
        yield from sections[prefix]


def _node_sections(nodes: NodeSet, fields: NodeFields, receipt: Receipt) -> dict[bytes, Iterator[Chunk]]:
    sections = {
        fields.feature(name): _rows(fields.feature(name), rows, nodes.count, lambda ids: ids)
        for name, rows in nodes.features.items()
    }
    if nodes.ids is not None:
        texts = nodes.ids.cast(pa.large_binary())
        sections[fields.ids] = (
            Chunk(fields.ids, ids, texts[int(ids[0]) : int(ids[-1]) + 1].take) for ids in steps(nodes.count)
        )
        sections[fields.id_slots] = _id_slots(fields.id_slots, texts, receipt.id_slots)
    return sections


def edge_sections(
    edges: EdgeSet, fields: EdgeFields, receipt: Receipt, first_id: int = 0
) -> dict[bytes, Iterator[Chunk]]:
    """The chunks number the edges from 0, also where an update stores them from `first_id` on."""
    sections = {
        fields.feature(name): _rows(fields.feature(name), rows, fields.count, edges.input_rows)
        for name, rows in edges.features.items()
    }
    base = code_bases(receipt, np.array(first_id))
    for index in fields.indexes:
        if index == "edges":
            values = partial(_records, edges, fields) if fields.scope else partial(_codes, edges, base)
            sections[fields.ends] = (
                Chunk(fields.ends, ids, partial(values, ids)) for ids in steps(fields.count)
            )
        else:
            # Its hubs and pages extend the prefix, so no other section sorts between them.
            sections[fields.lists(index).prefix] = _lists(edges, fields, index, receipt.hub_degree)
    return sections


def _lists(edges: EdgeSet, relation: EdgeFields, index: Index, hub_degree: int) -> Iterator[Chunk]:
    if relation.count:
        yield from list_chunks(
            relation, index, *list_entries(edges, relation.lists(index), index), hub_degree
        )


def list_entries(
    edges: EdgeSet, fields: ListFields, index: Index, first_id: int = 0
) -> tuple[Array, Array, Entries]:
    """Returns the nodes that have a list, where each list starts and ends among the entries, and those."""
    owners, others = (edges.targets, edges.sources) if index == "in" else (edges.sources, edges.targets)
    order, nodes, offsets = _grouped(owners, edges.time_order)
    columns = {"node": others, "time": edges.times, "weight": edges.weights}

    def entries(places: slice | Array) -> Array:
        ids = order[places].astype(np.int64)
        found = np.empty(len(ids), fields.entry)
        for name in fields.entry.names or ():
            found[name] = first_id + ids if name == "edge" else np.take(columns[name], ids)  # type: ignore[arg-type]
        return found

    return nodes, offsets, entries


def list_chunks(
    relation: EdgeFields, index: Index, nodes: Array, offsets: Array, entries: Entries, hub_degree: int
) -> Iterator[Chunk]:
    """Yields the lists of `nodes`, then the directory of the hubs among them, then their pages."""
    fields = relation.lists(index)
    degrees = np.diff(offsets)
    is_hub = degrees > hub_degree if hub_degree else np.zeros(len(nodes), bool)
    for first, last in spans(offsets, _CHUNK_FIELDS, _CHUNK_BYTES // fields.entry.itemsize):
        # PGL's layout keeps a hub's whole list too, for the readers that know no pages.
        kept = np.flatnonzero(~is_hub[first:last]) if relation.scope else np.arange(last - first)
        if len(kept):
            values = _cut(entries(slice(offsets[first], offsets[last])), degrees[first:last])
            yield Chunk(fields.prefix, nodes[first:last][kept], partial(_taken, values, kept))
    if is_hub.any():
        hubs = np.empty(np.count_nonzero(is_hub), HUB)
        hubs["node"], hubs["degree"] = nodes[is_hub], degrees[is_hub]
        yield Chunk(fields.hubs, np.zeros(1, np.uint32), _cut(hubs, np.array([len(hubs)])).take)
        yield from _pages(fields, hubs, offsets[:-1][is_hub], entries)


def _pages(
    fields: ListFields, hubs: Array, starts: Array, entries: Callable[[Array], Array]
) -> Iterator[Chunk]:
    level, counts = 0, hubs["degree"]
    while len(hubs):
        pages = -(-counts // PAGE_ENTRIES)
        hub, position = np.repeat(np.arange(len(hubs)), pages), ranges_of(0, pages)
        sizes = np.minimum(counts[hub] - position * PAGE_ENTRIES, PAGE_ENTRIES)
        ids, firsts = hubs["node"][hub] * PAGES_PER_NODE + position, starts[hub] + position * PAGE_ENTRIES
        summaries = np.empty(len(ids), fields.summary)
        for own in steps(len(ids), fields.entry.itemsize * PAGE_ENTRIES):
            found, heads = entries(ranges_of(firsts[own], sizes[own])), offsets_of(sizes[own])[:-1]
            yield Chunk(fields.pages(level), ids[own], _cut(found, sizes[own]).take)
            for name in fields.summary.names or ():
                summaries[name][own] = (
                    found[name][heads] if name == "time" else np.add.reduceat(found[name], heads)
                )
        level += 1
        taller = (hubs["degree"] >= PAGE_ENTRIES**level) & bool(fields.summary.names)
        hubs, counts, starts = hubs[taller], pages[taller], offsets_of(pages)[:-1][taller]
        entries = summaries.take


def _grouped(owners: Array, within: Array | None = None) -> tuple[Array, Array, Array]:
    """Returns the order that groups positions by owner, each group's owner, and the groups' offsets.

    A group is in the order `within`, or else by position.
    """
    # Sorting `owner << 32 | position` is far quicker than a stable argsort.
    keys = np.empty((len(owners), 2), "<u4")
    keys[:, 1] = owners if within is None else owners.take(within)
    for ids in steps(len(owners)):
        keys[ids[0] : ids[-1] + 1, 0] = ids
    keys.view("<u8").ravel().sort()
    order, sorted_owners = keys[:, 0], keys[:, 1]
    offsets = np.concatenate([[0], np.flatnonzero(sorted_owners[1:] != sorted_owners[:-1]) + 1, [len(keys)]])
    return order if within is None else within.take(order), sorted_owners[offsets[:-1]], offsets


def _id_slots(prefix: bytes, ids: pa.Array, count: int) -> Iterator[Chunk]:
    yield from slot_chunks(prefix, id_entries(ids), count)


def id_entries(ids: pa.Array, first_node: int = 0) -> Array:
    entries = np.empty(len(ids), ID_ENTRY)
    for own in steps(len(ids)):
        entries["hash"][own] = id_hashes(ids[int(own[0]) : int(own[-1]) + 1].to_pylist())
        entries["node"][own] = first_node + own
    return entries


def slot_chunks(prefix: bytes, entries: Array, count: int) -> Iterator[Chunk]:
    if not len(entries):
        return
    order, slots, offsets = _grouped(entries["hash"] % np.uint32(count))
    for first, last in spans(offsets, _CHUNK_FIELDS, _CHUNK_BYTES // ID_ENTRY.itemsize):
        values = _cut(entries.take(order[offsets[first] : offsets[last]]), np.diff(offsets[first : last + 1]))
        yield Chunk(prefix, slots[first:last], values.take)


def _codes(edges: EdgeSet, base: Array | int, ids: Array, order: Array) -> pa.Array:
    own = slice(int(ids[0]), int(ids[-1]) + 1)
    return decimal((edges.sources[own].astype(np.int64) * base + edges.targets[own]).take(order))


def _records(edges: EdgeSet, fields: EdgeFields, ids: Array, order: Array) -> pa.Array:
    columns = {"source": edges.sources, "target": edges.targets, "time": edges.times, "weight": edges.weights}
    records = np.empty(len(ids), fields.record)
    for name, column in columns.items():
        if column is not None:
            records[name] = column[int(ids[0]) : int(ids[-1]) + 1]
    return binary_rows(records.take(order))


def _rows(
    prefix: bytes, feature: FeatureRows, count: int, rows_of: Callable[[Array], Array]
) -> Iterator[Chunk]:
    def values(ids: Array, order: Array) -> pa.Array:
        return binary_rows(feature.take(rows_of(ids[order]), axis=0))

    for ids in steps(count, feature[:1].nbytes):
        yield Chunk(prefix, ids, partial(values, ids))


def _cut(records: Array, lengths: Array) -> pa.Array:
    return binary(records, offsets_of(lengths) * records.itemsize)


def _taken(values: pa.Array, kept: Array, order: Array) -> pa.Array:
    return values.take(to_arrow(kept[order]))


def steps(count: int, width: int = 1) -> Iterator[Array]:
    step = max(1, min(_CHUNK_FIELDS, _CHUNK_BYTES // max(width, 1)))
    for start in range(0, count, step):
        yield np.arange(start, min(start + step, count), dtype=np.uint32)
