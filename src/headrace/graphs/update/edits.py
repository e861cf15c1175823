"""Works out which fields an update changes. It reads only the rows, lists and id slots that it touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.graphs.buffers import binary_of, binary_rows, to_arrow, to_int64
from headrace.graphs.model import Array, EdgeSet, FeatureRows, Index, offsets_of, ranges_of
from headrace.graphs.reader.batches import positions_in
from headrace.graphs.reader.edge_lists import records_of
from headrace.graphs.reader.snapshot import Snapshot
from headrace.graphs.redis.layout.fields import HUB, ID_ENTRY, EdgeFields, NodeFields, edge_fields
from headrace.graphs.redis.layout.receipt import Receipt, hub_degree_of
from headrace.graphs.redis.layout.sections import (
    Chunk,
    edge_sections,
    id_entries,
    list_chunks,
    list_entries,
    slot_chunks,
    steps,
)
from headrace.graphs.redis.patch import Edit

_NODES_AT_ONCE = 2**15


def row_edits(live: Snapshot, kind: NodeFields, name: str, nodes: Array, rows: FeatureRows) -> Iterator[Edit]:
    """A row that is the same as the live one is not sent."""
    prefix = kind.feature(name)
    for places in steps(len(nodes), rows[:1].nbytes):
        ids, values = nodes[places], binary_rows(rows.take(places, axis=0))
        is_live = ids < (kind.count if name in kind.features else 0)
        if len(added := np.flatnonzero(~is_live)):
            yield Edit(prefix, ids[added], None, values.take(to_arrow(added)))
        if len(own := np.flatnonzero(is_live)):
            old = binary_of(live.fetcher.values(prefix, ids[own]))
            yield from _differing(Edit(prefix, ids[own], old, values.take(to_arrow(own))))


def id_edits(live: Snapshot, kind: NodeFields, added: pa.Array, after: Receipt) -> Iterator[Edit]:
    """Where the number of slots has grown, every id of the type moves to its new slot."""
    texts, count = added.cast(pa.large_binary()), live.manifest.id_slots
    for places in steps(len(texts)):
        yield Edit(kind.ids, kind.count + places.astype(np.int64), None, texts.take(to_arrow(places)))
    new = id_entries(texts, kind.count)
    slots = np.unique(new["hash"] % np.uint32(count)) if after.id_slots == count else np.arange(count)
    old, _ = records_of(live.fetcher.values(kind.id_slots, slots), ID_ENTRY)
    yield from _between(
        slot_chunks(kind.id_slots, old, count),
        slot_chunks(kind.id_slots, np.concatenate([old, new]), after.id_slots),
    )


def edge_edits(live: Snapshot, edges: EdgeSet, after: Receipt) -> Iterator[Edit]:
    relation = live.relations[edges.type]
    own = replace(edge_fields(after)[edges.type], count=len(edges.sources))
    by_id = replace(own, indexes=tuple(index for index in own.indexes if index == "edges"))
    for chunks in edge_sections(edges, by_id, after, relation.count).values():
        for chunk in chunks:
            yield Edit(chunk.prefix, relation.count + chunk.ids.astype(np.int64), None, _values(chunk))
    for index in relation.indexes:
        if index != "edges":
            yield from _list_edits(live, relation, index, edges)


def _list_edits(live: Snapshot, relation: EdgeFields, index: Index, edges: EdgeSet) -> Iterator[Edit]:
    fields, limit = relation.lists(index), hub_degree_of(live.manifest)
    nodes, offsets, new_entries = list_entries(edges, fields, index, relation.count)
    hubs = dict(live.hubs(relation, index).tolist())
    for first in range(0, len(nodes), _NODES_AT_ONCE):
        own, bounds = nodes[first : first + _NODES_AT_ONCE], offsets[first : first + _NODES_AT_ONCE + 1]
        lists, everyone = live.lists(relation, index, own.astype(np.int64)), np.arange(len(own))
        old = lists.at(*lists.first(everyone, lists.degrees))
        merged, degrees = _merged(
            old, lists.degrees, new_entries(slice(bounds[0], bounds[-1])), np.diff(bounds)
        )
        before, after = (
            list_chunks(relation, index, own, offsets_of(counts), entries.__getitem__, limit)
            for entries, counts in ((old, lists.degrees), (merged, degrees))
        )
        yield from (edit for edit in _between(before, after) if edit.prefix != fields.hubs)
        hubs |= zip(own[degrees > limit].tolist(), degrees[degrees > limit].tolist(), strict=True)
    directories = live.hubs(relation, index), np.array(sorted(hubs.items()), HUB)
    old_value, new_value = (binary_of([directory.tobytes()]) for directory in directories)
    yield from _differing(Edit(fields.hubs, np.zeros(1, np.int64), old_value, new_value))


def _merged(old: Array, old_counts: Array, new: Array, new_counts: Array) -> tuple[Array, Array]:
    """Returns the lists with their new entries, by time and then by edge id, and their lengths."""
    counts = old_counts + new_counts
    merged, starts = np.empty(len(old) + len(new), old.dtype), offsets_of(counts)[:-1]
    merged[ranges_of(starts, old_counts)], merged[ranges_of(starts + old_counts, new_counts)] = old, new
    if "time" in (old.dtype.names or ()):
        joints = (starts + old_counts)[old_counts > 0]
        if (merged["time"][joints] < merged["time"][joints - 1]).any():
            merged = merged[np.lexsort([merged["time"], np.repeat(starts, counts)])]
    return merged, counts


def _between(before: Iterable[Chunk], after: Iterable[Chunk]) -> Iterator[Edit]:
    """Returns the edits that turn some fields into others."""
    sides: dict[bytes, tuple[list[Chunk], list[Chunk]]] = defaultdict(lambda: ([], []))
    for side, chunks in enumerate((before, after)):
        for chunk in chunks:
            sides[chunk.prefix][side].append(chunk)
    for prefix, (old, new) in sides.items():
        ids = np.unique(np.concatenate([chunk.ids for chunk in old + new], dtype=np.int64))
        yield from _differing(Edit(prefix, ids, _values_at(old, ids), _values_at(new, ids)))


def _values_at(chunks: list[Chunk], ids: Array) -> pa.Array:
    """A field that no chunk has gets the empty value at the end."""
    own = np.concatenate([np.empty(0, np.int64), *(chunk.ids for chunk in chunks)])
    values = pa.concat_arrays([*map(_values, chunks), binary_of([b""])])
    return values.take(to_arrow(positions_in(own, ids) % len(values)))


def _differing(edit: Edit) -> Iterator[Edit]:
    assert edit.old is not None
    if len(changed := np.flatnonzero(to_int64(pc.not_equal(edit.old, edit.new)))):
        places = to_arrow(changed)
        yield Edit(edit.prefix, edit.ids[changed], edit.old.take(places), edit.new.take(places))


def _values(chunk: Chunk) -> pa.Array:
    return chunk.values(np.arange(len(chunk.ids)))
