"""Reads from one generation of a graph, and notices when the server has another."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from headrace.errors import InputError, NotFoundError
from headrace.graphs.buffers import binary_of
from headrace.graphs.model import NANOSECONDS, Array, EdgeType, Index, offsets_of
from headrace.graphs.reader.batches import Neighbours, Subgraph, positions_in
from headrace.graphs.reader.drawing import ALL, Strategy, draw
from headrace.graphs.reader.edge_lists import EdgeLists, records_of
from headrace.graphs.reader.fetching import Fetcher, damaged
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.layout.fields import (
    HUB,
    ID_ENTRY,
    EdgeFields,
    NodeFields,
    code_bases,
    edge_fields,
    id_hashes,
    node_fields,
)
from headrace.graphs.redis.layout.keys import Keys
from headrace.graphs.redis.layout.receipt import Receipt, hex_sum
from headrace.graphs.redis.layout.sums import id_sum
from headrace.graphs.remarks import quoted
from headrace.phrases import first_few

# A relation's full type, or its name or its two node types if those are unique. None means the only relation.
RelationName = EdgeType | tuple[str, str] | str | None


class Snapshot:
    """The graph that one manifest describes."""

    def __init__(self, client: Client, keys: Keys, manifest: Receipt) -> None:
        self.manifest = manifest
        self.node_types, self.relations = node_fields(manifest), edge_fields(manifest)
        self.fetcher = Fetcher(client, keys.buckets(manifest.num_buckets), manifest.generation)
        self._hubs: dict[bytes, Array] = {}

    def node_type(self, name: str | None) -> NodeFields:
        found = [fields for key, fields in self.node_types.items() if name in (None, key)]
        if len(found) != 1:
            problem = "name a node `type`" if name is None else f"there is no node type {name!r}"
            raise InputError(f"{problem}: the graph has {first_few([*self.node_types], 20) or 'no types'}")
        return found[0]

    def relation(self, name: RelationName) -> EdgeFields:
        wanted = tuple(name) if isinstance(name, list) else name
        found = [fields for key, fields in self.relations.items() if wanted in (None, key, key[1], key[::2])]
        if len(found) != 1:
            problem = "name one `relation`" if found or name is None else f"there is no relation {name!r}"
            known = first_few([str(key) for key in self.manifest.relations], 20)
            raise InputError(f"{problem}: the graph has {known or 'no named relations'}")
        return found[0]

    def lists(self, relation: EdgeFields, index: Index, nodes: Array) -> EdgeLists:
        hubs = self.hubs(relation, index)
        return EdgeLists(self.fetcher, relation.lists(index), hubs, nodes)

    def hubs(self, relation: EdgeFields, index: Index) -> Array:
        """Returns the node and the degree of each hub."""
        _require_index(relation, index)
        fields = relation.lists(index)
        if fields.prefix not in self._hubs:
            directory = np.zeros(1 if self.manifest.hub_degree else 0, np.int64)
            self._hubs[fields.prefix] = records_of(self.fetcher.values(fields.hubs, directory), HUB)[0]
        return self._hubs[fields.prefix]

    def neighbours(
        self,
        relation: EdgeFields,
        index: Index,
        nodes: ArrayLike,
        fanout: int = ALL,
        random: np.random.Generator | None = None,
        strategy: Strategy = "uniform",
        times: ArrayLike | None = None,
    ) -> Neighbours:
        ids = checked_ids(self.node_types[relation.type[2 if index == "in" else 0]], nodes)
        if times is not None and not relation.timed:
            raise no_times()
        until = None if times is None else self.checked_times(times, len(ids))
        if strategy == "weighted" and not relation.weighted:
            raise no_weights()
        mentions, entries = draw(
            self.lists(relation, index, ids),
            fanout,
            np.random.default_rng(random),
            strategy=strategy,
            times=until,
        )
        return Neighbours(
            offsets_of(np.bincount(mentions, minlength=len(ids))),
            entries["node"].astype(np.int64),
            entries["edge"].astype(np.int64),
            *extras_of(entries),
        )

    def edges(self, relation: EdgeFields, edge_ids: ArrayLike) -> tuple[Array, Array | None, Array | None]:
        """Returns a (source, target) row for each edge, and any times and weights."""
        _require_index(relation, "edges")
        ids = checked_ids(relation, edge_ids)
        if relation.scope:
            rows = self.fetcher.rows(relation.ends, ids, relation.record.itemsize, "the edges index")
            records = rows.ravel().view(relation.record)
            return np.stack([records["source"], records["target"]], 1).astype(np.int64), *extras_of(records)
        try:
            codes = np.array([int(value) for value in self.fetcher.values(relation.ends, ids)], np.int64)
        except (ValueError, OverflowError):
            raise damaged("the edges index") from None
        return np.stack(np.divmod(codes, code_bases(self.manifest, ids)), axis=1), None, None

    def feature(
        self, owner: NodeFields | EdgeFields, name: str, ids: ArrayLike, *, once: bool = False
    ) -> Array:
        """Returns a row for each id. `once` says that few ids are repeated, which saves looking for those."""
        kind = _kind_of(owner)
        if name not in owner.features:
            known = first_few([*owner.features]) or "none"
            raise InputError(f"there is no {kind} feature {name!r}; the graph has {known}")
        shape, dtype = owner.features[name].shape, np.dtype(owner.features[name].dtype).newbyteorder("<")
        wanted, places = checked_ids(owner, ids), None
        if not once:
            wanted, places = np.unique(wanted, return_inverse=True)
        width, what = prod(shape) * dtype.itemsize, f"the {kind} feature {name!r}"
        rows = self.fetcher.rows(owner.feature(name), wanted, width, what).view(dtype)
        rows = rows.reshape(len(wanted), *shape)
        return rows if places is None else rows.take(places, axis=0)

    def original_ids(self, kind: NodeFields, nodes: ArrayLike) -> list[str]:
        self._require_ids()
        return [value.decode(errors="replace") for value in self._stored_ids(kind, nodes)]

    def node_ids(self, kind: NodeFields, originals: Sequence[str]) -> Array:
        numbers = self.find(kind, [text.encode(errors="replace") for text in originals])
        if missing := [quoted(originals[place]) for place in np.flatnonzero(numbers < 0).tolist()]:
            raise NotFoundError(f"no {kind.name or 'node'} has the id {first_few(missing)}")
        return numbers

    def find(self, kind: NodeFields, originals: Sequence[bytes]) -> Array:
        """Returns the number of the node with each original id, or -1."""
        self._require_ids()
        hashes = id_hashes(originals)
        slots = np.unique(hashes % np.uint32(self.manifest.id_slots))
        entries, _ = records_of(self.fetcher.values(kind.id_slots, slots), ID_ENTRY)
        candidates = entries["node"][np.isin(entries["hash"], hashes)]
        found = dict(zip(self._stored_ids(kind, candidates), candidates.tolist(), strict=True))
        return np.array([found.get(text, -1) for text in originals], np.int64)

    def extends(self, earlier: Receipt) -> bool:
        """Says whether every node of an earlier generation has the number that it had there."""
        total, types = int(earlier.id_digest or "0", 16), node_fields(earlier)
        for name, before in types.items():
            kind = self.node_types.get(name)
            if kind is None or kind.count < before.count:
                return False
            if self.manifest.id_slots:
                added = self._stored_ids(kind, np.arange(before.count, kind.count))
                total += id_sum(name, before.count, binary_of(added))
        return hex_sum(total) == (self.manifest.id_digest or hex_sum(0))

    def subgraph(self, nodes: ArrayLike, edge_ids: ArrayLike | None) -> Subgraph:
        kind, relation = self.only_types()
        members = distinct_ids(kind, nodes)
        if edge_ids is not None:
            ids = checked_ids(relation, edge_ids)
            edges = positions_in(members, self.edges(relation, ids)[0])
            if len(outside := ids[(edges < 0).any(axis=1)]):
                raise InputError(f"edge {outside[0]} has an end that is not among the subgraph's nodes")
        else:
            inward = "in" in relation.indexes or "out" not in relation.indexes
            found = self.neighbours(relation, "in" if inward else "out", members)
            own, other = np.repeat(np.arange(len(members)), found.degrees), positions_in(members, found.nodes)
            inside = np.flatnonzero(other >= 0)
            inside = inside[np.argsort(found.edge_ids[inside])]
            edges, ids = np.stack([other, own] if inward else [own, other], 1)[inside], found.edge_ids[inside]
        of_nodes = {name: self.feature(kind, name, members, once=True) for name in kind.features}
        of_edges = {name: self.feature(relation, name, ids) for name in relation.features}
        return Subgraph(self.manifest.generation, members, edges, ids, of_nodes, of_edges)

    def only_types(self) -> tuple[NodeFields, EdgeFields]:
        if len(self.node_types) != 1 or len(self.relations) != 1:
            raise InputError("a Subgraph has one node type and one relation: call `sample` for this graph")
        return self.node_type(None), self.relation(None)

    def checked_times(self, given: ArrayLike, count: int) -> Array:
        """Returns `count` times of the stored type, each no later than the one given."""
        stored, unit, times = self.manifest.time_dtype, self.manifest.time_unit, np.asarray(given)
        if not stored:
            raise no_times()
        kinds = "iufM" if unit else "iuf"
        if times.dtype.kind not in kinds or times.shape not in ((), (count,)) or (times != times).any():
            dates = " or datetime64" if unit else " (or datetime64, if the schema has a `time_unit`)"
            raise InputError(
                f"times must be {count:,} numbers{dates} with none missing, "
                f"not {times.dtype} of shape {times.shape}"
            )
        if times.dtype.kind == "f" and times.itemsize < 8:
            exact = 2.0 ** (np.finfo(times.dtype).nmant + 1)
            if len(rounded := times[np.isfinite(times) & (np.abs(times) > exact)]):
                raise InputError(
                    f"{times.dtype} has rounded times such as {float(rounded[0]):,.0f}, so later edges would "
                    "be drawn: keep the times in int64 or float64"
                )
        if times.dtype.kind == "M":
            whole, fraction = _counted_in(times, unit)
            times = np.asarray(whole + fraction if stored == "float64" else whole)
        if times.dtype.kind == "f" and stored == "int64":
            times = np.floor(times.astype(np.float64)).clip(-(2.0**63), 2.0**63 - 1024)
        if times.dtype.kind == "u":
            times = np.minimum(times, np.uint64(2**63 - 1))
        return np.broadcast_to(times.astype(stored), count)

    def _stored_ids(self, kind: NodeFields, nodes: ArrayLike) -> list[bytes]:
        values = self.fetcher.values(kind.ids, checked_ids(kind, nodes))
        if not all(values):
            raise damaged("the original ids")
        return values

    def _require_ids(self) -> None:
        if not self.manifest.id_slots:
            raise InputError(
                "the graph has no original ids. Either it was loaded without `remap_ids`, so that a node's "
                "number is its id, or it was loaded by release 0.1.0, which stored none"
            )


def checked_ids(owner: NodeFields | EdgeFields, given: ArrayLike) -> Array:
    ids, kind = np.asarray(given), _kind_of(owner)
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise InputError(f"{kind} ids must be a flat list of integers, not {ids.dtype} of shape {ids.shape}")
    if ids.size and (ids.min() < 0 or ids.max() >= owner.count):
        outside = ids[(ids < 0) | (ids >= owner.count)][0]
        name = owner.name if isinstance(owner, NodeFields) else owner.type[1]
        whose = f" of the type {name!r}" if name else ""
        raise InputError(f"there is no {kind} {outside}: the graph has {owner.count:,} {kind}s{whose}")
    return ids.astype(np.int64)


def distinct_ids(kind: NodeFields, nodes: ArrayLike) -> Array:
    ids = checked_ids(kind, nodes)
    ordered = np.sort(ids)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise InputError(f"node {repeated[0]} is given twice; a subgraph's nodes must be distinct")
    return ids


def extras_of(records: Array) -> tuple[Array | None, Array | None]:
    """Returns the times and the weights, where the records have them."""
    times, weights = (
        records[name].copy() if name in (records.dtype.names or ()) else None for name in ("time", "weight")
    )
    return times, weights


def no_times() -> InputError:
    return InputError("these edges have no times: load a schema that gives the relation a `time`")


def no_weights() -> InputError:
    return InputError("there are no weights to draw by: load a schema that gives the relation a `weight`")


def _kind_of(owner: NodeFields | EdgeFields) -> str:
    return "node" if isinstance(owner, NodeFields) else "edge"


def _require_index(relation: EdgeFields, index: Index) -> None:
    if index not in relation.indexes:
        raise InputError(f"the graph was loaded without the {index!r} index: add it to `indexes`")


def _counted_in(dates: Array, unit: str) -> tuple[Array, Array | float]:
    """Returns the whole units since 1970 and the fraction that is left.

    NumPy's own casts wrap round or raise at the ends of their range, even towards a coarser unit.
    """
    own = np.datetime_data(dates.dtype)[0]
    own = "ns" if own in ("ps", "fs", "as") else own
    counts, size = dates.astype(f"datetime64[{own}]").astype(np.int64), NANOSECONDS[unit]
    step = int(np.ones(1, f"timedelta64[{own}]").astype("timedelta64[ns]").astype(np.int64)[0])
    if step <= size:
        whole, rest = np.divmod(counts, size // step)
        return whole, rest / (size // step)
    if len(outside := dates[(np.abs(counts) + 1.0) * (step / size) >= 2.0**63]):
        raise InputError(f"the graph's times count {unit!r} in int64, which cannot hold {outside[0]}")
    return dates.astype(f"datetime64[{unit}]").astype(np.int64), 0.0
