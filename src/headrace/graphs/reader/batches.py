"""What the reader returns, and the array work behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from headrace.graphs.model import Array, EdgeType


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The neighbours of a batch of nodes, in flat arrays. `neighbours[i]` gives those of the i-th node.

    Attributes:
        offsets: The i-th node's entries are at `offsets[i]:offsets[i + 1]`.
        nodes: The node at the other end of each edge.
        edge_ids: The id of each edge, rising within a node's entries; in a timed relation, by time first.
        times: The time of each edge, if the relation has times; likewise `weights`.
    """

    offsets: NDArray[np.int64]
    nodes: NDArray[np.int64]
    edge_ids: NDArray[np.int64]
    times: Array | None = None
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, position: int) -> NDArray[np.int64]:
        position = range(len(self))[position]
        return self.nodes[self.offsets[position] : self.offsets[position + 1]]

    def __iter__(self) -> Iterator[NDArray[np.int64]]:
        return (self[position] for position in range(len(self)))

    @property
    def degrees(self) -> NDArray[np.int64]:
        """How many entries each node has."""
        return np.diff(self.offsets)


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Some nodes and edges with all their features, from one generation.

    Attributes:
        nodes: The nodes' ids in the whole graph.
        edges: A (source, target) row for each edge, as positions in `nodes`.
        edge_ids: The edges' ids in the whole graph.
    """

    generation: str
    nodes: NDArray[np.int64]
    edges: NDArray[np.int64]
    edge_ids: NDArray[np.int64]
    node_features: Mapping[str, Array]
    edge_features: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class SampledNodes:
    """The nodes of one type in a `Sample`, with the seeds first.

    Attributes:
        ids: Their numbers within the type.
        seeds: The position of the seed that each node was reached from. None if seeds share a subgraph.
        per_hop: How many are seeds, and how many each hop added.
    """

    ids: NDArray[np.int64]
    features: Mapping[str, Array]
    seeds: NDArray[np.int64] | None
    per_hop: Sequence[int]


@dataclass(frozen=True, eq=False)
class SampledEdges:
    """The edges of one relation in a `Sample`.

    Attributes:
        ends: A (source, target) row for each edge, as positions among the sampled nodes of those types.
        ids: Their numbers within the relation.
        per_hop: How many each hop drew.
    """

    ends: NDArray[np.int64]
    ids: NDArray[np.int64]
    features: Mapping[str, Array]
    times: Array | None
    weights: Array | None
    per_hop: Sequence[int]


@dataclass(frozen=True, eq=False)
class Sample:
    """The neighbourhoods of some seeds. A plain graph has the type "" and the relation ("", "", "")."""

    generation: str
    nodes: Mapping[str, SampledNodes]
    edges: Mapping[EdgeType, SampledEdges]


def positions_in(nodes: Array, wanted: Array) -> Array:
    """Returns where each of `wanted` is in `nodes`, or -1."""
    if not len(nodes):
        return np.full(wanted.shape, -1, np.int64)
    order = np.argsort(nodes)
    found = order[np.searchsorted(nodes, wanted, sorter=order).clip(max=len(nodes) - 1)]
    return np.where(nodes[found] == wanted, found, -1)
