"""Checks the edges of an update against the live relation, and gives their ends the live numbers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from headrace.errors import InputError
from headrace.graphs.model import MAX_EDGES, Array, EdgeSet, Labels, apparent_unit, both_ways
from headrace.graphs.reader.snapshot import Snapshot
from headrace.graphs.redis.layout.receipt import Receipt, Relation, types_in
from headrace.graphs.remarks import Remarks, bracketed, quoted
from headrace.graphs.update.features import conformed
from headrace.graphs.update.nodes import DROPPED, MatchedNodes
from headrace.phrases import counted, first_few

# How many of the newest live edges are compared with an update's last ones.
_COMPARED = 100


def matched_edges(
    live: Snapshot, given: EdgeSet, nodes: Mapping[str, MatchedNodes], remarks: Remarks
) -> tuple[EdgeSet, Relation]:
    """Returns the edges as they will be stored, and the relation with them."""
    relation = _relation(live.manifest, given)
    whose = f" of {bracketed(given.type)}" if live.manifest.node_types else ""
    if not len(given.sources):
        return replace(given, features={}), relation
    _compare(relation, given, whose)
    types, features = dict(relation.features), {}
    for name, values in given.features.items():
        what, labels = f"the edge feature {name!r}{whose}", given.labels.get(name, Labels())
        features[name], types[name] = conformed(values, labels, types[name], what, remarks)
    sources, targets = (
        ends if (numbers := nodes[kind].numbers) is None else numbers[ends]
        for kind, ends in zip(given.type[::2], (given.sources, given.targets), strict=True)
    )
    kept = np.flatnonzero((sources != DROPPED) & (targets != DROPPED))
    if lost := len(sources) - len(kept):
        say = remarks.note if len(kept) else remarks.warn
        say(f"`missing: drop` leaves out {lost:,} of {counted(len(sources), 'edge')}{whose}.")
    sources, targets = sources[kept].astype(np.uint32), targets[kept].astype(np.uint32)
    rows = kept if given.rows is None else given.rows[kept]
    if relation.undirected:
        (sources, targets), kept = both_ways(sources, targets), kept.repeat(2)
    if (count := relation.count + len(sources)) > MAX_EDGES:
        raise InputError(f"the update would make {count:,} edges{whose}, and the most is {MAX_EDGES:,}")
    times = None if given.times is None else _times(given.times[kept], live.manifest.time_dtype, whose)
    weights = None if given.weights is None else given.weights[kept]
    edges = EdgeSet(given.type, sources, targets, features, rows, relation.undirected, {}, times, weights)
    _compare_with_newest(live, edges, whose, remarks)
    return edges, replace(relation, count=count, features=types)


def _compare_with_newest(live: Snapshot, edges: EdgeSet, whose: str, remarks: Remarks) -> None:
    """Warns if the same edges seem to be added again with other changes, or their times have another unit."""
    relation = live.relations[edges.type]
    if "edges" not in relation.indexes or not (count := min(len(edges.sources), relation.count, _COMPARED)):
        return
    ends, times, _ = live.edges(relation, np.arange(relation.count - count, relation.count))
    is_same = np.array_equal(ends.T, [edges.sources[-count:], edges.targets[-count:]])
    if times is not None and edges.times is not None:
        is_same = is_same and np.array_equal(times, edges.times[-count:])
        old, new = times.max(), edges.times.max()
        if len({apparent_unit(old), apparent_unit(new), ""}) == 3:
            remarks.warn(
                f"The live time {old}{whose} seems to count {apparent_unit(old)} since 1970, and the new "
                f"time {new} {apparent_unit(new)}. They are compared as they are."
            )
    if is_same:
        remarks.warn(
            f"The update's edges{whose} end with the same {counted(count, 'edge')} as the live graph's, "
            "which suggests a repeat. If they were added before, the graph now has them twice."
        )


def _relation(live: Receipt, given: EdgeSet) -> Relation:
    relations, shown = types_in(live)[1], bracketed(given.type)
    if (relation := relations.get(given.type)) is None:
        known = first_few([*map(bracketed, live.relations)], 20) or "none"
        raise InputError(f"the live graph has no relation {shown}; it has {known}. Load it again to add one")
    if relation.reverse_of:
        raise InputError(f"{shown} is the reverse of {relation.reverse_of!r}: add the edges to that relation")
    reverse = relations.get((given.type[2], given.reverse, given.type[0]))
    if (given.undirected and not relation.undirected) or (
        given.reverse and not (reverse and reverse.reverse_of == given.type[1])
    ):
        setting = "`undirected`" if given.undirected else f"the reverse {given.reverse!r}"
        raise InputError(f"the live graph has {shown} without {setting}: load it again to change that")
    return relation


def _compare(relation: Relation, given: EdgeSet, whose: str) -> None:
    live = [*(["a `time`"] * relation.timed), *(["a `weight`"] * relation.weighted)]
    own = [*(["a `time`"] * (given.times is not None)), *(["a `weight`"] * (given.weights is not None))]
    live += [f"the feature {quoted(name)}" for name in relation.features]
    own += [f"the feature {quoted(name)}" for name in given.features]
    if lacking := [trait for trait in live if trait not in own]:
        how = "a schema document" if lacking[0].startswith("a ") else "`edge_features` or a schema document"
        raise InputError(
            f"the live edges{whose} have {first_few(lacking)}, which the new ones need too, in {how}"
        )
    if extra := [trait for trait in own if trait not in live]:
        raise InputError(
            f"the new edges{whose} have {first_few(extra)}, and the live ones do not: leave that out, or "
            "load the graph again"
        )


def _times(times: Array, dtype: str, whose: str) -> Array:
    stored = times.astype(dtype)
    if len(changed := times[stored.astype(times.dtype) != times]):
        raise InputError(
            f"the live graph's times are {dtype}, which cannot hold the time {changed[0]}{whose}: load the "
            "graph again with the new edges in it"
        )
    return stored
