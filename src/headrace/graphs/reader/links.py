"""What link prediction needs: pairs that are not edges, and samples without the edges to be predicted."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from headrace.errors import InputError
from headrace.graphs.model import Array, EdgeType, Index
from headrace.graphs.reader.hops import Unwanted
from headrace.graphs.reader.snapshot import RelationName, Snapshot, checked_ids
from headrace.graphs.redis.layout.fields import EdgeFields

# For each relation: sources, targets and, optionally, times.
LeftOut = Mapping[RelationName, Sequence[ArrayLike]]

_REDRAWS = 30


def negatives(
    graph: Snapshot,
    relation: EdgeFields,
    sources: Callable[[Array], Array],
    targets: Callable[[Array], Array],
    count: int,
    times: Array | None,
) -> Array:
    """Returns (source, target) rows. Each function draws its end for the rows at the given positions.

    A pair that is an edge, at its time if it has one, is drawn again. In a relation that is nearly
    complete, some may be left after the last try.
    """
    pairs, pending = np.empty((count, 2), np.int64), np.arange(count)
    for _ in range(_REDRAWS):
        pairs[pending, 0], pairs[pending, 1] = sources(pending), targets(pending)
        until = times[pending] if times is not None and relation.timed else None
        if not len(pending := pending[_are_edges(graph, relation, pairs[pending], until)]):
            break
    return pairs


def mistimed(graph: Snapshot, relation: EdgeFields, pairs: Array, times: Array) -> Array:
    """Says which pairs have an edge before their time but none at it."""
    before, at = (_are_edges(graph, relation, pairs, times, exactly=exactly) for exactly in (False, True))
    return np.asarray(before & ~at)


def _are_edges(
    graph: Snapshot, relation: EdgeFields, pairs: Array, times: Array | None, *, exactly: bool = False
) -> Array:
    """Looks each pair up in the list of an end that is not a hub. Other pairs are taken not to be edges."""
    if not {"in", "out"} & set(relation.indexes):
        raise InputError("the graph was loaded without the 'in' and 'out' indexes: add one to `indexes`")
    found, unknown = np.zeros(len(pairs), bool), np.ones(len(pairs), bool)
    sides: list[tuple[Index, int]] = [("in", 1), ("out", 0)]
    for index, own in sides:
        if index not in relation.indexes:
            continue
        rows = np.flatnonzero(unknown & ~np.isin(pairs[:, own], graph.hubs(relation, index)["node"]))
        lists = graph.lists(relation, index, pairs[rows, own])
        counts = lists.degrees if times is None else lists.counts_until(times[rows])
        mentions, positions = lists.first(np.arange(len(rows)), counts)
        entries = lists.at(mentions, positions)
        same = entries["node"] == pairs[rows, 1 - own][mentions]
        if exactly and times is not None:
            same &= entries["time"] == times[rows][mentions]
        found[rows[mentions[same]]], unknown[rows] = True, False
    return found


def left_out(graph: Snapshot, given: LeftOut, of_seeds: Array | None = None) -> dict[EdgeType, Unwanted]:
    """Returns, for each relation affected, a test that finds the given edges in either direction.

    `of_seeds` has the position of one given edge for each seed. With it, a seed loses only that edge.
    """
    listed: dict[EdgeType, list[tuple[Array, Array | None]]] = {}
    for name, columns in given.items():
        relation = graph.relation(name)
        ends = [graph.node_types[relation.type[side]] for side in (0, 2)]
        ids = [checked_ids(kind, column) for kind, column in zip(ends, columns, strict=False)]
        if len(columns) not in (2, 3) or len(ids[0]) != len(ids[1]):
            raise InputError(
                "edges to leave out are given as (sources, targets) or (sources, targets, times)"
            )
        times = graph.checked_times(columns[2], len(ids[0])) if len(columns) == 3 and relation.timed else None
        for other in graph.relations.values():
            if other.scope == relation.scope:
                # Between nodes of one type, a file may list both directions of an edge.
                if other is relation or ends[0] is ends[1]:
                    listed.setdefault(other.type, []).append((_codes(*ids), times))
                if other is not relation or ends[0] is ends[1]:
                    listed.setdefault(other.type, []).append((_codes(*ids[::-1]), times))
    return {
        key: _test_of(parts) if of_seeds is None else _own_test_of(parts, of_seeds)
        for key, parts in listed.items()
    }


def _test_of(parts: Sequence[tuple[Array, Array | None]]) -> Unwanted:
    def unwanted(_: Array, targets: Array, entries: Array) -> Array:
        codes, found = _codes(entries["node"], targets), np.zeros(len(entries), bool)
        for listed, times in parts:
            rows = np.flatnonzero(np.isin(codes, listed))
            if times is not None and len(rows):
                exact = set(zip(listed.tolist(), times.tolist(), strict=True))
                own = zip(codes[rows].tolist(), entries["time"][rows].tolist(), strict=True)
                rows = rows[[edge in exact for edge in own]]
            found[rows] = True
        return found

    return unwanted


def _own_test_of(parts: Sequence[tuple[Array, Array | None]], of_seeds: Array) -> Unwanted:
    def unwanted(seeds: Array, targets: Array, entries: Array) -> Array:
        codes, own, found = _codes(entries["node"], targets), of_seeds[seeds], np.zeros(len(entries), bool)
        for listed, times in parts:
            found |= (codes == listed[own]) & (times is None or entries["time"] == times[own])
        return found

    return unwanted


def _codes(sources: Array, targets: Array) -> Array:
    return np.asarray(sources.astype(np.uint64) << np.uint64(32) | targets.astype(np.uint64))
