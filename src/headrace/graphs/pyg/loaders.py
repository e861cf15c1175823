"""The two loaders: PyG's own `NodeLoader` and `LinkLoader`, given our stores and sampler."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import NumNeighbors

from headrace.errors import ChangedError, InputError
from headrace.graphs.model import BATCH_ATTRIBUTES, Array
from headrace.graphs.pyg.sampler import RedisSampler
from headrace.graphs.pyg.stores import Backend, RedisFeatureStore, RedisGraphStore
from headrace.graphs.reader.drawing import strategy_of
from headrace.graphs.reader.hops import Fanouts, FeatureChoice, Plan, plan_of
from headrace.graphs.reader.links import mistimed
from headrace.graphs.reader.redis_graph import RedisGraph
from headrace.graphs.reader.snapshot import checked_ids

# PyG's arguments that have only one meaning here, with the values that say so.
_FIXED = {
    "replace": (False,),
    "subgraph_type": ("directional",),
    "directed": (True,),
    "is_sorted": (False, True),
    "time_attr": (None, "time", "edge_time"),
    "weight_attr": (None, "edge_weight", "weight"),
}
_PAIRS_CHECKED = 256


class _FromRedis:
    """What both loaders add to PyG's."""

    _backend: Backend
    _then: Any
    # The generation that the seeds were taken from, and the arguments of `_set_up`.
    _generation: str
    _arguments: tuple[Any, ...]

    def __iter__(self) -> Any:
        self._backend.begin_epoch()
        if self._generation != self._backend.graph.manifest.generation:
            self._renew()
        return super().__iter__()  # type: ignore[misc]

    def _set_up(self, *arguments: Any) -> None:
        """Checks the seeds against the graph, and calls `_start`."""
        raise NotImplementedError

    def _renew(self) -> None:
        self._set_up(*self._arguments)

    def _start(self, *arguments: Any, transform: Any = None, **kwargs: Any) -> None:
        # A DataLoader's length is set once, so for other seeds it is made anew. That also ends its
        # persistent workers, which hold the generation before.
        kept = {name: vars(self)[name] for name in ("_backend", "_arguments")}
        vars(self).clear()
        vars(self).update(kept, _then=transform, _generation=kept["_backend"].graph.manifest.generation)
        super().__init__(*arguments, **kwargs)

    def filter_fn(self, out: Any) -> Any:
        data = super().filter_fn(out)  # type: ignore[misc]
        for key, attributes in out.metadata[-1].items():
            (data[key] if isinstance(data, HeteroData) else data).update(attributes)
        for store in data.node_stores:
            store.num_nodes = len(store.n_id)
        return data if self._then is None else self._then(data)


class NeighborLoader(_FromRedis, NodeLoader):
    """Yields the sampled neighbourhoods of batches of nodes, as PyG's loader of this name does.

    An epoch reads one generation, and raises `ChangedError` if a reload or an update replaces it. The next
    epoch reads the new one if every node has kept its number, unless `data` is a pinned reader.

    Args:
        data: A Redis URL, or a `RedisGraph` for a namespace or a password.
        num_neighbors: The fanout of each hop, with -1 for all; or such a list for each relation to follow.
        input_nodes: Node numbers or a mask, by default all. On a typed graph, a type or (type, nodes).
        input_time: A time for each seed. Only edges at or before it are drawn, and it implies `disjoint`.
        disjoint: Give each seed a subgraph of its own.
        temporal_strategy: `uniform`, or `last` for the latest edges.
        weighted: Draw by the relations' weights. A relation without any is drawn uniformly.
        features: The names of the features to fetch, or such a list for each type and relation.
        kwargs: Those of PyG's `NodeLoader` and torch's `DataLoader`, such as `batch_size` and `transform`.
    """

    def __init__(
        self,
        data: str | RedisGraph,
        num_neighbors: Fanouts,
        input_nodes: Any = None,
        input_time: Any = None,
        *,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        weighted: bool = False,
        features: FeatureChoice = None,
        **kwargs: Any,
    ) -> None:
        name, given = _named(input_nodes)
        self._backend = backend = _backend_of(data, name, num_neighbors, kwargs)
        _require_times(input_time, "input_time", temporal_strategy, kwargs)
        plan = _plan(backend, num_neighbors, features, disjoint, temporal_strategy, weighted, kwargs)
        count = backend.graph.node_type(name).count
        nodes = None if given is None else _numpy(given)
        if nodes is None and input_time is not None:
            nodes = np.arange(count)
        elif nodes is not None and nodes.dtype == bool and nodes.shape == (count,):
            nodes = np.flatnonzero(nodes)
            kwargs.setdefault("input_id", torch.from_numpy(nodes))
        self._arguments = plan, name, nodes, input_time, kwargs
        self._set_up(*self._arguments)

    def _set_up(self, *arguments: Any) -> None:
        plan, name, nodes, times, kwargs = arguments
        backend, kind = self._backend, self._backend.graph.node_type(name)
        seeds = torch.from_numpy(checked_ids(kind, np.arange(kind.count) if nodes is None else nodes))
        self._start(
            (RedisFeatureStore(backend, plan.features), RedisGraphStore(backend)),
            RedisSampler(backend, plan),
            (kind.name, seeds) if backend.typed else seeds,
            _times(backend, times, len(seeds)),
            **kwargs,
        )


class LinkNeighborLoader(_FromRedis, LinkLoader):
    """Yields the sampled neighbourhoods of batches of node pairs, as PyG's loader of this name does.

    The arguments that are not listed are those of `NeighborLoader`.

    Args:
        edge_label_index: The pairs, of shape (2, E); by default all edges. On a typed graph, a relation or
            (relation, pairs).
        edge_label: A label for each pair. If the pairs are all of a relation's edges, it may name one of
            their features, which implies `exclude_seed_edges`.
        edge_label_time: A time for each pair, as `input_time`. If the pairs are all of a relation's edges,
            `"time"` stands for their own times, and implies `exclude_seed_edges`.
        neg_sampling: PyG's `NegativeSampling`, or `binary` or `triplet`.
        neg_sampling_ratio: Short for binary negative sampling of this amount.
        exclude_seed_edges: Leave the batch's pairs, in both directions, out of its subgraph. Where each
            pair has its own subgraph, it is left out of that one only. With times, only its edges at exactly
            its time are left out.
    """

    def __init__(
        self,
        data: str | RedisGraph,
        num_neighbors: Fanouts,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        *,
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        exclude_seed_edges: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        weighted: bool = False,
        features: FeatureChoice = None,
        **kwargs: Any,
    ) -> None:
        name, given = _named(edge_label_index)
        self._backend = backend = _backend_of(data, name, num_neighbors, kwargs)
        _require_times(edge_label_time, "edge_label_time", temporal_strategy, kwargs)
        plan = _plan(backend, num_neighbors, features, disjoint, temporal_strategy, weighted, kwargs)
        kwargs |= {"neg_sampling": neg_sampling, "neg_sampling_ratio": neg_sampling_ratio}
        excludes = exclude_seed_edges or isinstance(edge_label_time, str) or isinstance(edge_label, str)
        self._arguments = plan, name, given, edge_label, edge_label_time, excludes, kwargs
        self._set_up(*self._arguments)

    def _renew(self) -> None:
        _, _, given, labels, times, *_ = self._arguments
        if given is None and not all(isinstance(own, str | None) for own in (labels, times)):
            raise ChangedError(
                f"the labels or times are for all the edges of generation {self._generation}, which was "
                "replaced: make a new loader, or give the pairs too"
            )
        super()._renew()

    def _set_up(self, *arguments: Any) -> None:
        plan, name, given, labels, times, excludes, kwargs = arguments
        backend, relation = self._backend, self._backend.graph.relation(name)
        rows, own_times = backend.all_edges(name) if given is None else (_numpy(given).T, None)
        if isinstance(times, str):
            if times != "time" or own_times is None:
                raise InputError('edge_label_time may be "time" only for all the edges of a timed relation')
            times = own_times
        if isinstance(labels, str):
            if given is not None:
                raise InputError("edge_label may name a feature only for all the edges of a relation")
            labels = backend.edge_feature(name, labels)
        if rows.ndim != 2 or rows.shape[1] != 2:
            raise InputError(f"edge_label_index must have the shape (2, E), not {rows.shape[::-1]}")
        if labels is not None and len(labels) != len(rows):
            raise InputError(f"edge_label has {len(labels):,} labels for {len(rows):,} pairs")
        kinds = [backend.graph.node_types[kind] for kind in relation.type[::2]]
        pairs, until = np.stack([*map(checked_ids, kinds, rows.T)]), _times(backend, times, len(rows))
        if excludes and relation.timed and until is not None and times is not own_times:
            _warn_of_missed_edges(backend, name, pairs.T, until.numpy(), labels)
        self._start(
            (RedisFeatureStore(backend, plan.features), RedisGraphStore(backend)),
            RedisSampler(backend, plan, excludes),
            (relation.type if backend.typed else None, torch.from_numpy(pairs)),
            None if labels is None else torch.as_tensor(labels),
            until,
            **kwargs,
        )


def _warn_of_missed_edges(backend: Backend, name: Any, pairs: Array, times: Array, labels: Any) -> None:
    """A time that is slightly late leaves the edge to be predicted in the subgraph."""
    rows = np.arange(len(pairs))
    if labels is not None and (labels := _numpy(labels)).ndim == 1:
        rows = rows[labels != 0]
    rows = rows[:: len(rows) // _PAIRS_CHECKED + 1]
    missed = backend.read(lambda graph: mistimed(graph, graph.relation(name), pairs[rows], times[rows]))
    if missed.any():
        warnings.warn(
            f"Of {len(rows):,} pairs checked, {missed.sum():,} have an edge before their edge_label_time but "
            "none at exactly that time, so exclude_seed_edges leaves it in. If that is the edge to be "
            "predicted, take its time from RedisGraph.edge_times.",
            stacklevel=4,
        )


def _backend_of(data: str | RedisGraph, name: Any, fanouts: Any, kwargs: Mapping[str, Any]) -> Backend:
    if misplaced := sorted({"namespace", "password"} & set(kwargs)):
        raise InputError(f"give `{misplaced[0]}` to the reader, as data=RedisGraph(url, {misplaced[0]}=...)")
    if kwargs.get("batch_size", 1) is None:
        raise InputError("batch_size=None is not supported: give a number")
    given = fanouts.values if isinstance(fanouts, NumNeighbors) else fanouts
    return Backend(data, name is not None or isinstance(given, Mapping))


def _require_times(given: Any, name: str, temporal_strategy: str, kwargs: Mapping[str, Any]) -> None:
    """PyG takes a seed's time from `time_attr`, but nodes have none here, so later edges would be drawn."""
    if given is None and (kwargs.get("time_attr") or temporal_strategy == "last"):
        raise InputError(f"to sample by time, give each seed a time with `{name}`")


def _plan(
    backend: Backend,
    fanouts: Fanouts,
    features: FeatureChoice,
    disjoint: bool,
    temporal_strategy: str,
    weighted: bool,
    kwargs: dict[str, Any],
) -> Plan:
    """Also takes PyG's other sampling arguments out of `kwargs`."""
    weighted = weighted or kwargs.get("weight_attr") is not None
    for name, allowed in _FIXED.items():
        value = kwargs.pop(name, allowed[0])
        if getattr(value, "value", value) not in allowed:
            raise InputError(f"{name}={value!r} is not supported: use {' or '.join(map(repr, allowed))}")
    if temporal_strategy not in ("uniform", "last"):
        raise InputError(f"temporal_strategy must be 'uniform' or 'last', not {temporal_strategy!r}")
    if isinstance(fanouts, NumNeighbors):
        by_relation = isinstance(fanouts.values, Mapping)
        fanouts = fanouts.get_values([*backend.graph.relations] if by_relation else None)
    plan = plan_of(
        backend.graph, fanouts, features, strategy_of(weighted, temporal_strategy == "last"), disjoint
    )
    if taken := sorted({name for names in plan.features.values() for name in names} & BATCH_ATTRIBUTES):
        raise InputError(
            f"the feature {taken[0]!r} would replace the batch's own attribute of that name: "
            "choose the others with features=[...], or load it under another name"
        )
    if not backend.typed:
        kind, relation = backend.graph.only_types()
        carried = {"time": relation.timed, "edge_weight": relation.weighted}
        of_edges = [*plan.features[relation.type], *(name for name, has in carried.items() if has)]
        if both := sorted(set(of_edges) & set(plan.features[kind.name])):
            raise InputError(
                f"nodes and edges both have {both[0]!r}, and a Data object has one attribute of a name: "
                f"choose with features={{{kind.name!r}: [...]}}, or rename one in a schema"
            )
    return plan


def _named(given: Any) -> tuple[Any, Any]:
    """Splits (type or relation, values). Either may be given alone."""
    if _is_name(given):
        return given, None
    if isinstance(given, tuple | list) and len(given) == 2 and (given[0] is None or _is_name(given[0])):
        return given[0], given[1]
    return None, given


def _is_name(given: Any) -> bool:
    is_relation = isinstance(given, tuple | list) and len(given) in (2, 3)
    return isinstance(given, str) or (is_relation and all(isinstance(word, str) for word in given))


def _times(backend: Backend, given: Any, count: int) -> torch.Tensor | None:
    if given is None:
        return None
    return torch.from_numpy(backend.graph.checked_times(_numpy(given), count).copy())


def _numpy(given: Any) -> Any:
    return np.asarray(given.cpu() if isinstance(given, torch.Tensor) else given)
