"""Compares a graph with the live one that it replaces, since running models rely on numbers and columns."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.buffers import binary_of, to_arrow, to_int64
from headrace.graphs.inputs.disk_rows import changed, features_at
from headrace.graphs.model import Array, EdgeSet, FeatureType, Labels, NodeSet, TypedGraph
from headrace.graphs.reader.fetching import Fetcher
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.layout.fields import node_fields
from headrace.graphs.redis.layout.keys import Keys
from headrace.graphs.redis.layout.receipt import NodeType, Receipt, Relation, hex_sum, types_in
from headrace.graphs.redis.layout.sums import id_sum
from headrace.graphs.remarks import Remarks, quoted
from headrace.graphs.update.features import after_live
from headrace.phrases import counted, first_few

_IDS_AT_ONCE = 2**18

K = TypeVar("K")
V = TypeVar("V")
S = TypeVar("S", NodeSet, EdgeSet)


def kept_numbers(
    client: Client, keys: Keys, live: Receipt, graph: TypedGraph, remarks: Remarks
) -> TypedGraph:
    """Returns the graph with each live node and category at its live number, and new ones after them."""
    types, relations = types_in(live)
    graph = replace(
        graph,
        nodes=[_kept_categories(own, types.get(own.name)) for own in graph.nodes],
        edges=[_kept_categories(own, relations.get(own.type)) for own in graph.edges],
    )
    if all(nodes.ids is None for nodes in graph.nodes):
        if live.id_slots:
            raise InputError(
                "the live graph was loaded with `remap_ids`, so `keep_ids` needs that option too"
            )
        return graph
    if not live.bucket_sums:
        raise InputError(
            "release 0.1.0 loaded the live graph and stored no original ids, so `keep_ids` has none to keep. "
            "First load the old input again without `keep_ids`, which gives the same numbers"
        )
    own = [nodes.name for nodes in graph.nodes]
    if not set(types) <= set(own):
        raise InputError(
            f"`keep_ids` needs every node type of the live graph, which has {_listed(list(types))}; "
            f"this one has {_listed(own)}"
        )
    if _keeps_numbers(live, graph):
        return graph
    if (live_ids := _live_ids(client, keys, live)) is None:
        raise InputError(
            "the live graph's original ids are damaged, so `keep_ids` cannot keep them. Without it the load "
            "goes ahead, and may give nodes other numbers"
        )
    nodes, numbers = [], {}
    for given in graph.nodes:
        kept, numbers[given.name] = _kept(given, live_ids.get(given.name), remarks)
        nodes.append(kept)
    edges = [
        replace(e, sources=numbers[e.type[0]].take(e.sources), targets=numbers[e.type[2]].take(e.targets))
        for e in graph.edges
    ]
    return replace(graph, nodes=nodes, edges=edges)


def warn_of_changes(
    client: Client, keys: Keys, live: Receipt, graph: TypedGraph, receipt: Receipt, remarks: Remarks
) -> None:
    """Warns of each change that gives the new graph's numbers, times or features another meaning."""
    if live.generation != receipt.generation and (text := _renumbering(client, keys, live, graph)):
        remarks.warn(text)
    if live.time_unit and receipt.time_dtype and live.time_unit != receipt.time_unit:
        remarks.warn(
            f"Times were in the unit {live.time_unit!r}, and are now {receipt.time_unit or 'as given'}."
        )
    for owner, kind, old, new in _counterparts(live, receipt):
        whose = f" of {owner!r}" if owner else ""
        if old.count and not (new and new.count):
            lost = f"The live graph has {counted(old.count, kind)}{whose or ' without a type' * (not new)}"
            remarks.warn(f"{lost}, and the one that replaces it has none.")
        elif new:
            if isinstance(old, Relation) and isinstance(new, Relation) and old.undirected != new.undirected:
                was, now = ("un" * one.undirected + "directed" for one in (old, new))
                remarks.warn(f"The edges{whose} were {was} in the old graph, and are {now} in the new one.")
            for text in _feature_changes(old.features, new.features, f"The {kind} feature {{!r}}", whose):
                remarks.warn(text)


def _counterpart(name: K, own: Sized, others: Mapping[K, V]) -> V | None:
    """Where both graphs have only one node type or relation, readers need not name it, so it is the same."""
    return next(iter(others.values())) if len(own) == len(others) == 1 else others.get(name)


def _kept_categories(given: S, live: NodeType | Relation | None) -> S:
    features, labels = dict(given.features), dict(given.labels)
    for name, feature in live.features.items() if live else ():
        if feature.categories and (own := labels.get(name, Labels()).categories):
            categories, numbers = after_live(feature.categories, own, f"the feature {name!r}")
            features[name], labels[name] = (
                changed(features[name], numbers.take),
                Labels(categories=categories),
            )
    return replace(given, features=features, labels=labels)


def _kept(given: NodeSet, live_ids: pa.Array | None, remarks: Remarks) -> tuple[NodeSet, Array]:
    """Returns the nodes in their kept order, and the number that each given node has there."""
    assert given.ids is not None
    if live_ids is None:
        return given, np.arange(given.count, dtype=np.uint32)
    own = given.ids.cast(pa.large_string())
    ids = pa.concat_arrays([live_ids, own.filter(pc.invert(pc.is_in(own, live_ids)))])
    numbers, rows = to_int64(pc.index_in(own, ids)), np.full(len(ids), -1)
    rows[numbers] = np.arange(given.count)
    if len(gone := np.flatnonzero(rows < 0)):
        remarks.warn(
            f"The input lacks {counted(len(gone), f'live {given.name} node'.replace('  ', ' '))}, such as "
            f"{quoted(ids[int(gone[0])])}. With `keep_ids` such a node keeps its number, and has no edges "
            "and zeros for features."
        )
    kept = replace(given, count=len(ids), ids=ids, features=features_at(given.features, given.labels, rows))
    return kept, numbers.astype(np.uint32)


def _renumbering(client: Client, keys: Keys, live: Receipt, graph: TypedGraph) -> str:
    remapped = any(nodes.ids is not None for nodes in graph.nodes)
    if not (remapped or live.id_slots) or _keeps_numbers(live, graph):
        return ""
    if not live.bucket_sums or (live_ids := _live_ids(client, keys, live)) is None:
        why = "are damaged" if live.bucket_sums else "were not stored by release 0.1.0"
        return f"Nodes may get other numbers than in the live graph, whose original ids {why}."
    for nodes in graph.nodes:
        if (old := _counterpart(nodes.name, graph.nodes, live_ids)) is None:
            continue
        new = _numbers_as_ids(nodes.count) if nodes.ids is None else nodes.ids.cast(pa.large_string())
        shared = min(len(old), len(new))
        if len(other := np.flatnonzero(to_int64(pc.not_equal(old[:shared], new[:shared])))):
            first = int(other[0])
            return (
                f"This load renumbers the nodes: {nodes.name or 'node'} {first} was {quoted(old[first])} and "
                f"becomes {quoted(new[first])}. In all, the meaning of {counted(len(other), 'number')} "
                "changes, so whatever was stored by number, such as an embedding, no longer fits. "
                "`keep_ids` keeps the numbers."
            )
    return ""


def _keeps_numbers(live: Receipt, graph: TypedGraph) -> bool:
    """Says whether each type's ids start with the live ones. It compares digests, and reads no ids."""
    counts = {name: kind.count for name, kind in types_in(live)[0].items()}
    named = [(nodes.name, nodes.ids) for nodes in graph.nodes if nodes.ids is not None]
    return live.id_digest == hex_sum(sum(id_sum(name, 0, ids[: counts.get(name, 0)]) for name, ids in named))


def _live_ids(client: Client, keys: Keys, live: Receipt) -> dict[str, pa.Array] | None:
    """Returns each type's ids by number, or None where they are not all there."""
    types = node_fields(live)
    if not live.id_slots:
        return {name: _numbers_as_ids(kind.count) for name, kind in types.items()}
    # A load that stopped in its swap leaves two generations. The digest says whether the ids are still right.
    fetcher, found = Fetcher(client, keys.buckets(live.num_buckets), ""), {}
    for name, kind in types.items():
        steps = np.array_split(np.arange(kind.count), kind.count // _IDS_AT_ONCE + 1)
        found[name] = pa.concat_arrays([binary_of(fetcher.values(kind.ids, numbers)) for numbers in steps])
    if hex_sum(sum(id_sum(name, 0, ids) for name, ids in found.items())) != live.id_digest:
        return None
    return {name: ids.cast(pa.large_string()) for name, ids in found.items()}


def changed_meanings(old: Receipt, new: Receipt) -> Iterator[str]:
    """Describes each feature of both graphs whose columns, categories or unit of time are not the same."""
    for owner, _, before, after in _counterparts(old, new):
        features = after.features if after else {}
        labelled = {
            name: own
            for name, own in before.features.items()
            if name in features and (own.columns or own.categories or own.unit)
        }
        yield from _feature_changes(labelled, features, "The feature {!r}", f" of {owner!r}" if owner else "")


def _counterparts(
    live: Receipt, receipt: Receipt
) -> Iterator[tuple[str, str, NodeType | Relation, NodeType | Relation | None]]:
    """Yields the name and kind of each live type and relation, itself, and what replaces it."""
    (old_types, old_relations), (types, relations) = types_in(live), types_in(receipt)
    for name, kind in old_types.items():
        yield name, "node", kind, _counterpart(name, old_types, types)
    for key, relation in old_relations.items():
        yield " ".join(key).strip(), "edge", relation, _counterpart(key, old_relations, relations)


def _feature_changes(
    old: Mapping[str, FeatureType], new: Mapping[str, FeatureType], subject: str, whose: str
) -> Iterator[str]:
    for name, before in old.items():
        what, after = subject.format(name) + whose, new.get(name)
        if after is None:
            yield f"{what} is in the live graph, and not in the one that replaces it."
        elif before.columns and after.columns and before.columns != after.columns:
            yield f"{what} has other columns than in the live graph: {_moved(before.columns, after.columns)}."
        elif before.categories != after.categories[: len(before.categories)]:
            moved = _moved(before.categories, after.categories)
            yield f"{what} numbers its categories differently than in the live graph: {moved}."
        elif before.unit and before.unit != after.unit:
            yield f"{what} counts {before.unit!r} in the live graph, and now {after.unit or 'no time'!r}."
        elif before != after:
            yield (
                f"{what} changes from {before.dtype} rows of the shape {list(before.shape)} to "
                f"{after.dtype} rows of the shape {list(after.shape)}."
            )


def _moved(old: tuple[str, ...], new: tuple[str, ...]) -> str:
    if dropped := sorted(set(old) - set(new)):
        return f"{first_few(dropped, show=quoted)} is gone"
    place = next((at for at, name in enumerate(old) if new[at : at + 1] != (name,)), None)
    if place is None:
        return f"{first_few(new[len(old) :], show=quoted)} is added"
    return f"{quoted(old[place])} moves from {place} to {new.index(old[place])}"


def _numbers_as_ids(count: int) -> pa.Array:
    return to_arrow(np.arange(count)).cast(pa.large_string())


def _listed(types: list[str]) -> str:
    return "no types" if types == [""] else first_few(types, show=repr)
