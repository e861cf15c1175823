"""Samples in-edges hop by hop from seeds, over every relation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from headrace.errors import InputError
from headrace.graphs.model import Array, EdgeType
from headrace.graphs.reader.batches import Sample, SampledEdges, SampledNodes
from headrace.graphs.reader.drawing import ALL, Strategy, draw
from headrace.graphs.reader.snapshot import Snapshot, extras_of, no_weights
from headrace.phrases import first_few

# How many edges each hop draws for a node: for all relations, or for each that is to be followed.
Fanouts = Sequence[int] | Mapping[Any, Sequence[int]]
# The names of features: wherever they occur, or for each node type and relation. None stands for all.
FeatureChoice = Sequence[str] | Mapping[Any, Sequence[str]] | None
# Takes the seed, the target and the entry of some in-edges, and says which to leave out.
Unwanted = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True)
class Plan:
    """What to sample, checked against a graph. `features` is by node type and by relation."""

    fanouts: Mapping[EdgeType, Sequence[int]]
    features: Mapping[str | EdgeType, Sequence[str]]
    strategy: Strategy
    disjoint: bool


def plan_of(
    graph: Snapshot, fanouts: Fanouts, features: FeatureChoice, strategy: Strategy, disjoint: bool
) -> Plan:
    if isinstance(fanouts, Mapping):
        hops = {graph.relation(name).type: _listed(own) for name, own in fanouts.items()}
    else:
        hops = {key: _listed(fanouts) for key in graph.relations}
    if len(set(map(len, hops.values()))) > 1:
        raise InputError("every relation needs the same number of fanouts: give 0 for a hop that it skips")
    check_fanouts([fanout for own in hops.values() for fanout in own])
    if strategy == "weighted" and not any(graph.relations[key].weighted for key in hops):
        raise no_weights()
    return Plan(hops, _chosen_features(graph, features), strategy, disjoint)


def _listed(fanouts: Iterable[int]) -> list[int]:
    if not isinstance(fanouts, Iterable):
        raise InputError(f"give a fanout for each hop as a list, such as [25, 10], not {fanouts!r}")
    return list(fanouts)


def check_fanouts(fanouts: Sequence[int]) -> None:
    for fanout in fanouts:
        if not isinstance(fanout, int | np.integer) or fanout < ALL:
            raise InputError(f"a fanout must be a whole number, 0 or more, or -1 for all; not {fanout!r}")


def _chosen_features(graph: Snapshot, choice: FeatureChoice) -> dict[str | EdgeType, Sequence[str]]:
    stored: dict[str | EdgeType, list[str]] = {key: [*of.features] for key, of in graph.node_types.items()}
    stored |= {key: [*of.features] for key, of in graph.relations.items()}
    if choice is None:
        return dict(stored)
    if not isinstance(choice, Mapping):
        names = _known(choice, sorted({name for own in stored.values() for name in own}))
        return {key: [name for name in own if name in names] for key, own in stored.items()}
    chosen: dict[str | EdgeType, Sequence[str]] = dict.fromkeys(stored, ())
    for owner, wanted in choice.items():
        key = owner if owner in graph.node_types else graph.relation(owner).type
        chosen[key] = _known(wanted, stored[key])
    return chosen


def _known(wanted: Sequence[str], stored: Sequence[str]) -> Sequence[str]:
    names = [wanted] if isinstance(wanted, str) else wanted
    if unknown := [name for name in names if name not in stored]:
        raise InputError(f"there is no feature {unknown[0]!r}; the graph has {first_few(stored) or 'none'}")
    return names


class _Members:
    """The reached nodes of one type, in order. A key is `seed << 32 | node`, with seed 0 if shared."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self.per_hop = [len(keys)]

    def add(self, found: Array) -> Array:
        """Returns the position of each key, and appends the new ones."""
        coded = pa.array(np.concatenate([self.keys, found])).dictionary_encode()
        codes, distinct = coded.indices.to_numpy(), coded.dictionary.to_numpy()
        # Seeds may repeat, and edges then lead from the first of them.
        firsts = np.unique(codes[: self.per_hop[0]], return_index=True)[1]
        repeats = self.per_hop[0] - len(firsts)
        places: Array = np.concatenate([firsts, np.arange(len(firsts), len(distinct)) + repeats])
        self.keys = np.concatenate([self.keys, distinct[len(self.keys) - repeats :]])
        return np.asarray(places.take(codes[len(codes) - len(found) :]))


def sample(
    graph: Snapshot,
    plan: Plan,
    seeds: Mapping[str, Array],
    times: Array | None,
    unwanted: Mapping[EdgeType, Unwanted],
    random: np.random.Generator,
) -> Sample:
    """`times` has a time for each seed, in the order of `seeds`, and gives each a subgraph of its own."""
    if plan.strategy == "last" and times is None:
        raise InputError("to take the latest edges before a time, give each seed a time")
    disjoint, first_seed = plan.disjoint or times is not None, 0
    members = {name: _Members(np.empty(0, np.int64)) for name in graph.node_types}
    for name, ids in seeds.items():
        members[name] = _Members((first_seed + np.arange(len(ids))) << 32 | ids if disjoint else ids)
        first_seed += len(ids)
    drawn: dict[EdgeType, list[tuple[Array, Array, Array]]] = {key: [] for key in graph.relations}
    for hop in range(max(map(len, plan.fanouts.values()), default=0)):
        reached = {name: len(own.keys) for name, own in members.items()}
        for key, relation in graph.relations.items():
            start = reached[key[2]] - members[key[2]].per_hop[hop]
            fanout = plan.fanouts[key][hop] if key in plan.fanouts else 0
            frontier = members[key[2]].keys[start : reached[key[2]] if fanout else start]
            mentions, entries = draw(
                graph.lists(relation, "in", frontier & 0xFFFFFFFF),
                fanout,
                random,
                strategy=_strategy_for(plan.strategy, relation.weighted, relation.timed),
                times=times[frontier >> 32] if times is not None and relation.timed else None,
                unwanted=partial(_is_unwanted, unwanted[key], frontier) if key in unwanted else None,
            )
            found = (frontier >> 32 << 32)[mentions] | entries["node"] if disjoint else entries["node"]
            sources = members[key[0]].add(found) if len(found) else mentions
            drawn[key].append((sources, start + mentions, entries))
        for name, own in members.items():
            own.per_hop.append(len(own.keys) - reached[name])
    nodes = {name: _nodes(graph, plan, name, own, disjoint) for name, own in members.items()}
    edges = {key: _edges(graph, plan, key, hops) for key, hops in drawn.items()}
    return Sample(graph.manifest.generation, nodes, edges)


def _is_unwanted(test: Unwanted, frontier: Array, mentions: Array, entries: Array) -> Array:
    keys = frontier[mentions]
    return test(keys >> 32, keys & 0xFFFFFFFF, entries)


def _strategy_for(wanted: Strategy, weighted: bool, timed: bool) -> Strategy:
    return wanted if (weighted if wanted == "weighted" else timed) else "uniform"


def _nodes(graph: Snapshot, plan: Plan, name: str, members: _Members, disjoint: bool) -> SampledNodes:
    ids, kind = members.keys & 0xFFFFFFFF, graph.node_types[name]
    features = {own: graph.feature(kind, own, ids, once=not disjoint) for own in plan.features[name]}
    return SampledNodes(ids, features, members.keys >> 32 if disjoint else None, members.per_hop)


def _edges(
    graph: Snapshot, plan: Plan, key: EdgeType, hops: list[tuple[Array, Array, Array]]
) -> SampledEdges:
    relation, nothing = graph.relations[key], np.empty(0, np.int64)
    parts = [(nothing, nothing, np.empty(0, relation.lists("in").entry)), *hops]
    sources, targets, entries = map(np.concatenate, zip(*parts, strict=True))
    ids = entries["edge"].astype(np.int64)
    features = {name: graph.feature(relation, name, ids) for name in plan.features[key]}
    per_hop = [len(hop[0]) for hop in hops]
    return SampledEdges(np.stack([sources, targets], 1), ids, features, *extras_of(entries), per_hop)
