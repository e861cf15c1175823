"""The public reader, which follows reloads and keeps each answer to one generation."""

import copy
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from headrace.errors import ChangedError, InputError
from headrace.graphs.model import Array, Index
from headrace.graphs.reader import hops, links
from headrace.graphs.reader.batches import Neighbours, Sample, Subgraph
from headrace.graphs.reader.drawing import ALL, strategy_of
from headrace.graphs.reader.fetching import StaleError
from headrace.graphs.reader.snapshot import RelationName, Snapshot, checked_ids, distinct_ids, no_times
from headrace.graphs.redis.check import no_graph
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.endpoint import Endpoint
from headrace.graphs.redis.layout.keys import Keys
from headrace.graphs.redis.layout.receipt import Receipt
from headrace.graphs.redis.swap import read_state

T = TypeVar("T")
Seed = int | np.random.Generator | None


class RedisGraph:
    """Reads a loaded graph in batches. Each call's answer comes from one generation.

    After a reload the reader moves on to the new graph. With `pin` it raises `ChangedError` instead, so
    that separate calls are known to agree. Threads may share a reader, and take turns. A copy in another
    process opens its own connections.

    On a typed graph, nodes are numbered from 0 within their `type`, and edges within their `relation`, which
    is (source type, name, target type) or just the name. Neither is needed where the graph has only one.

    Args:
        redis_url: The server, or any node of the cluster.
        namespace: The namespace that the graph was loaded into.
        password: The password itself.
        pin: Stay with the generation that is live now.
        timeout: How many seconds a call waits for a swap, a failover or a moving slot.

    Raises:
        NotFoundError: There is no graph in that namespace.
    """

    def __init__(
        self,
        redis_url: str,
        *,
        namespace: str = "",
        password: str = "",
        pin: bool = False,
        timeout: float = 10.0,
    ) -> None:
        self._keys = Keys(namespace)
        self._client = Client(Endpoint(redis_url, password), timeout)
        self._pin = pin
        self._turn = threading.Lock()
        try:
            self._snapshot = self._live()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_turn"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turn=threading.Lock())

    def close(self) -> None:
        """Closes the connections."""
        self._client.close()

    @property
    def receipt(self) -> Receipt:
        """Describes the generation that was last read: its indexes, features and so on."""
        return self._snapshot.manifest

    @property
    def generation(self) -> str:
        return self.receipt.generation

    @property
    def num_nodes(self) -> int:
        return self.receipt.num_nodes

    @property
    def num_edges(self) -> int:
        return self.receipt.num_edges

    def node_ids(self, original_ids: Iterable[str | int], *, type: str | None = None) -> NDArray[np.int64]:
        """Returns the number of the node that had each id in the input.

        Raises:
            NotFoundError: No node has one of the ids.
        """
        if isinstance(original_ids, str):
            raise InputError(f"original ids must be a list, such as [{original_ids!r}]")
        ids = original_ids.tolist() if hasattr(original_ids, "tolist") else original_ids
        texts = [str(given) for given in ids]
        return self._read(lambda graph: graph.node_ids(graph.node_type(type), texts))

    def original_ids(self, nodes: ArrayLike, *, type: str | None = None) -> list[str]:
        """Returns the id that each node had in the input, as text."""
        return self._read(lambda graph: graph.original_ids(graph.node_type(type), nodes))

    def predecessors(self, nodes: ArrayLike, *, relation: RelationName = None) -> Neighbours:
        """Returns the sources of the edges into each node."""
        return self._sample("in", nodes, ALL, None, relation, None, False)

    def successors(self, nodes: ArrayLike, *, relation: RelationName = None) -> Neighbours:
        """Returns the targets of the edges out of each node."""
        return self._sample("out", nodes, ALL, None, relation, None, False)

    def sample_predecessors(
        self,
        nodes: ArrayLike,
        fanout: int,
        *,
        seed: Seed = None,
        relation: RelationName = None,
        times: ArrayLike | None = None,
        weighted: bool = False,
    ) -> Neighbours:
        """Returns at most `fanout` in-edges of each node, or all with -1, drawn without replacement.

        They are drawn uniformly unless `weighted` is set. With `times`, only edges at or before each node's
        time are drawn.

        """
        return self._sample("in", nodes, fanout, seed, relation, times, weighted)

    def sample_successors(
        self,
        nodes: ArrayLike,
        fanout: int,
        *,
        seed: Seed = None,
        relation: RelationName = None,
        times: ArrayLike | None = None,
        weighted: bool = False,
    ) -> Neighbours:
        """Like `sample_predecessors`, for out-edges."""
        return self._sample("out", nodes, fanout, seed, relation, times, weighted)

    def edges(self, edge_ids: ArrayLike, *, relation: RelationName = None) -> NDArray[np.int64]:
        """Returns a (source, target) row for each edge."""
        return self._read(lambda graph: graph.edges(graph.relation(relation), edge_ids)[0])

    def edge_times(self, edge_ids: ArrayLike, *, relation: RelationName = None) -> Array:
        """Returns the time of each edge."""
        times = self._read(lambda graph: graph.edges(graph.relation(relation), edge_ids)[1])
        if times is None:
            raise no_times()
        return times

    def node_features(self, name: str, nodes: ArrayLike, *, type: str | None = None) -> Array:
        """Returns a row of the feature for each node."""
        return self._read(lambda graph: graph.feature(graph.node_type(type), name, nodes))

    def edge_features(self, name: str, edge_ids: ArrayLike, *, relation: RelationName = None) -> Array:
        """Returns a row of the feature for each edge."""
        return self._read(lambda graph: graph.feature(graph.relation(relation), name, edge_ids))

    def subgraph(self, nodes: ArrayLike, *, edge_ids: ArrayLike | None = None) -> Subgraph:
        """Returns the nodes with all edges between them, or with just `edge_ids`."""
        return self._read(lambda graph: graph.subgraph(nodes, edge_ids))

    def sample_subgraph(
        self,
        nodes: ArrayLike,
        fanouts: Sequence[int],
        *,
        seed: Seed = None,
        features: Sequence[str] | None = None,
    ) -> Subgraph:
        """Samples in-edges hop by hop, as GraphSAGE does. The given nodes come first in the result.

        Each hop draws up to its fanout of edges for each node that the previous hop added.
        `features` names the features to fetch, by default all.
        """

        def sampled(graph: Snapshot) -> Sample:
            kind, plan = graph.only_types()[0], hops.plan_of(graph, fanouts, features, "uniform", False)
            seeds = {kind.name: distinct_ids(kind, nodes)}
            return hops.sample(graph, plan, seeds, None, {}, np.random.default_rng(seed))

        found = self._read(sampled)
        (members,), (edges,) = found.nodes.values(), found.edges.values()
        return Subgraph(
            found.generation, members.ids, edges.ends, edges.ids, members.features, edges.features
        )

    def sample(
        self,
        nodes: ArrayLike | Mapping[str, ArrayLike],
        fanouts: hops.Fanouts,
        *,
        seed: Seed = None,
        times: ArrayLike | None = None,
        weighted: bool = False,
        latest: bool = False,
        disjoint: bool = False,
        features: hops.FeatureChoice = None,
        leave_out: links.LeftOut | None = None,
    ) -> Sample:
        """Samples in-edges hop by hop, on any graph.

        Args:
            nodes: The seed nodes, or a dict of them by node type. They may repeat.
            fanouts: How many edges each hop draws for a node, with -1 for all. A dict gives such a list for
                each relation to follow.
            seed: Makes the draw repeatable.
            times: A time for each seed, in the order of `nodes`. Every hop then draws only edges at or
                before the seed's time. Relations without times are drawn as usual.
            weighted: Draw by weight, in the relations that have weights.
            latest: Take the latest edges at or before the seed's time.
            disjoint: Give each seed a subgraph of its own, as `times` does.
            features: The features to fetch, or a dict of such lists by type and relation. By default all.
            leave_out: For each relation, the (sources, targets) or (sources, targets, times) of edges that
                must not be drawn, in either direction.
        """

        def sampled(graph: Snapshot) -> Sample:
            plan = hops.plan_of(graph, fanouts, features, strategy_of(weighted, latest), disjoint)
            given: Mapping[Any, Any] = nodes if isinstance(nodes, Mapping) else {None: nodes}
            kinds = {name: graph.node_type(name) for name in given}
            seeds = {kind.name: checked_ids(kind, given[name]) for name, kind in kinds.items()}
            until = None if times is None else graph.checked_times(times, sum(map(len, seeds.values())))
            unwanted = links.left_out(graph, leave_out or {})
            return hops.sample(graph, plan, seeds, until, unwanted, np.random.default_rng(seed))

        return self._read(sampled)

    def sample_negatives(
        self,
        sources: ArrayLike,
        *,
        seed: Seed = None,
        relation: RelationName = None,
        times: ArrayLike | None = None,
    ) -> NDArray[np.int64]:
        """Returns, for each source, a uniformly drawn target to which it has no edge.

        With `times`, only edges at or before each source's time count. A pair is not checked if both nodes
        have more than 1,024 edges. A source with edges to nearly all targets may get one of those.
        """

        def sampled(graph: Snapshot) -> Array:
            fields, random = graph.relation(relation), np.random.default_rng(seed)
            ids, count = (
                checked_ids(graph.node_types[fields.type[0]], sources),
                graph.node_types[fields.type[2]].count,
            )
            until = None if times is None else graph.checked_times(times, len(ids))
            return links.negatives(
                graph, fields, ids.take, lambda rows: random.integers(0, count, len(rows)), len(ids), until
            )

        return self._read(sampled)[:, 1].copy()

    def _sample(
        self,
        index: Index,
        nodes: ArrayLike,
        fanout: int,
        seed: Seed,
        relation: RelationName,
        times: ArrayLike | None,
        weighted: bool,
    ) -> Neighbours:
        hops.check_fanouts([fanout])
        how = np.random.default_rng(seed), strategy_of(weighted), times
        return self._read(
            lambda graph: graph.neighbours(graph.relation(relation), index, nodes, fanout, *how)
        )

    def _pinned_copy(self, live: bool) -> Self:
        """Returns a reader with connections of its own, pinned to the live generation or to this one's."""
        with self._turn:
            twin = copy.copy(self)
            twin._client, twin._pin = self._client.twin(), True
        twin._snapshot = twin._live() if live else Snapshot(twin._client, self._keys, self.receipt)
        twin.close()
        return twin

    def _live(self) -> Snapshot:
        manifest = read_state(self._client, self._keys).manifest
        if manifest is None:
            raise no_graph(self._client, self._keys)
        return Snapshot(self._client, self._keys, manifest)

    def _read(self, batch: Callable[[Snapshot], T]) -> T:
        """Runs a batch, from its start again whenever it meets another generation."""
        with self._turn:
            deadline, pause = time.monotonic() + self._client.patience, 0.002
            while True:
                try:
                    return batch(self._snapshot)
                except InputError:
                    # The id or the feature may be one that a reload has brought.
                    if self._pin or not self._move_on():
                        raise
                except StaleError as stale:
                    moved = self._move_on()
                    if time.monotonic() > deadline and not moved:
                        raise ChangedError(
                            f"{stale} does not have generation {self.generation}, as the manifest says: "
                            "either a load or an update stopped halfway and has to be run again, or the "
                            "bucket was lost and the graph has to be loaded again"
                        ) from None
                    time.sleep(0 if moved else pause)
                    pause = min(2 * pause, 0.2)

    def _move_on(self) -> bool:
        live = self._live()
        if live.manifest.generation == self.generation:
            return False
        if self._pin:
            raise ChangedError(
                f"generation {self.generation} was replaced by {live.manifest.generation}: open a new "
                "reader, or with a PyG loader start another epoch"
            ) from None
        self._snapshot = live
        return True
