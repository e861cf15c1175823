"""One generation of a graph, as PyG's FeatureStore and GraphStore."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch
from torch_geometric.data import EdgeAttr, FeatureStore, GraphStore, TensorAttr

from headrace.errors import ChangedError, InputError
from headrace.graphs.model import Array, EdgeType
from headrace.graphs.reader.redis_graph import RedisGraph
from headrace.graphs.reader.snapshot import RelationName, Snapshot
from headrace.graphs.redis.layout.receipt import Receipt
from headrace.graphs.reload import changed_meanings

T = TypeVar("T")

_EDGES_AT_ONCE = 200_000


class Backend:
    """The reader that a loader's stores and sampler share.

    Attributes:
        typed: Whether batches are `HeteroData`.
    """

    def __init__(self, data: str | RedisGraph, names_a_type: bool) -> None:
        if not isinstance(data, str | RedisGraph):
            raise InputError(f"data must be a Redis URL or a RedisGraph, not {type(data).__name__}")
        given = RedisGraph(data) if isinstance(data, str) else data
        self._follows = not given._pin
        self._reader = given._pinned_copy(self._follows)
        if given is not data:
            given.close()
        receipt = self._reader.receipt
        several = len(receipt.node_types) > 1 or len(receipt.relations) > 1
        self.typed = several or (names_a_type and bool(receipt.node_types))

    @property
    def graph(self) -> Snapshot:
        """Use this only for what the manifest says. Requests to the servers go through `read`."""
        return self._reader._snapshot

    def read(self, batch: Callable[[Snapshot], T]) -> T:
        return self._reader._read(batch)

    def begin_epoch(self) -> None:
        """Moves on to the live generation, provided that every node has kept its number."""
        if not self._follows:
            return
        live = self._reader._pinned_copy(True)
        old, new = self._reader.receipt, live.receipt
        if old.generation == new.generation:
            return
        with live:
            is_alike = _kinds(old) == _kinds(new) and live._read(lambda graph: graph.extends(old))
        if not is_alike:
            raise ChangedError(
                f"generation {old.generation} was replaced by {new.generation}, which has other node "
                "numbers, relations or times, so the seeds may mean something else: make a new loader"
            )
        if change := next(changed_meanings(old, new), None):
            raise ChangedError(
                f"generation {old.generation} was replaced by {new.generation}, whose values a model would "
                f"misread. {change} Make a new loader"
            )
        self._reader.close()
        self._reader = live

    def all_edges(self, name: RelationName) -> tuple[Array, Array | None]:
        """Returns a (source, target) row for each edge of a relation, and any times."""

        def everything(graph: Snapshot) -> tuple[Array, Array | None]:
            relation = graph.relation(name)
            ends, times, _ = zip(*(graph.edges(relation, ids) for ids in _steps(relation.count)), strict=True)
            return np.concatenate(ends), np.concatenate(times) if relation.timed else None

        return self.read(everything)

    def edge_feature(self, name: RelationName, feature: str) -> Array:
        """Returns a feature's row for each edge of a relation."""

        def everything(graph: Snapshot) -> Array:
            relation = graph.relation(name)
            steps = _steps(relation.count)
            return np.concatenate([graph.feature(relation, feature, ids, once=True) for ids in steps])

        return self.read(everything)


def _steps(count: int) -> list[Array]:
    return np.array_split(np.arange(count), count // _EDGES_AT_ONCE + 1)


def _kinds(receipt: Receipt) -> object:
    relations = {key: (own.timed, own.weighted) for key, own in receipt.relations.items()}
    return set(receipt.node_types), relations, receipt.time_unit


def _read_only(*_: object, **__: object) -> NoReturn:
    raise InputError("a graph in Redis is changed by load-graph-to-redis, not through PyG")


class RedisFeatureStore(FeatureStore):
    """The chosen node features."""

    def __init__(self, backend: Backend, chosen: Mapping[str | EdgeType, Sequence[str]]) -> None:
        super().__init__()
        self._backend, self._chosen = backend, chosen

    _put_tensor = _remove_tensor = _read_only

    def get_all_tensor_attrs(self) -> list[TensorAttr]:
        return [
            TensorAttr(kind if self._backend.typed else None, name)
            for kind in self._backend.graph.node_types
            for name in self._chosen[kind]
        ]

    def _get_tensor(self, attr: TensorAttr) -> torch.Tensor:
        def rows(graph: Snapshot) -> Array:
            kind, ids = graph.node_type(attr.group_name), attr.index
            if ids is None or isinstance(ids, slice):
                ids = np.arange(kind.count)[ids or slice(None)]
            return graph.feature(kind, attr.attr_name, ids)

        return torch.from_numpy(self._backend.read(rows))

    def _get_tensor_size(self, attr: TensorAttr) -> tuple[int, ...]:
        kind = self._backend.graph.node_type(attr.group_name)
        return kind.count, *kind.features[attr.attr_name].shape


class RedisGraphStore(GraphStore):
    """The relations. Sampling does not go through it, since that would read them whole."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend

    _put_edge_index = _remove_edge_index = _read_only

    def get_all_edge_attrs(self) -> list[EdgeAttr]:
        graph = self._backend.graph
        return [
            EdgeAttr(
                key if self._backend.typed else None,
                "coo",
                size=(graph.node_types[key[0]].count, graph.node_types[key[2]].count),
            )
            for key in graph.relations
        ]

    def _get_edge_index(self, edge_attr: EdgeAttr) -> Any:
        return tuple(torch.from_numpy(self._backend.all_edges(edge_attr.edge_type)[0].T.copy()))
