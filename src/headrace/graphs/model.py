"""A graph in the loader: what the inputs give, and what a store takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Index = Literal["in", "out", "edges"]
FeatureKind = Literal["node", "edge"]
# The source's type, the relation's name, and the target's type.
EdgeType = tuple[str, str, str]
# Where a table had its source and its target: each column's position, and its name or "".
EndColumns = tuple[tuple[int, str], ...]

# The one relation of a graph without types. Its one node type is "".
NAMELESS: EdgeType = ("", "", "")
NO_CATEGORY = -1
# Their names are kept in the manifest, which every reader fetches.
MAX_CATEGORIES = 65_536
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# PyG's loaders give a batch these attributes, so a feature of the same name would replace one.
BATCH_ATTRIBUTES = frozenset(
    {"n_id", "e_id", "edge_index", "batch", "batch_size", "input_id", "num_nodes", "seed_time"}
    | {"edge_label", "edge_label_index", "edge_label_time", "src_index", "dst_pos_index", "dst_neg_index"}
    | {"num_sampled_nodes", "num_sampled_edges"}
)

# `source * N + target` has to fit in int64.
MAX_NODES = 3_037_000_499
# An edge id shares a 64-bit sort key with its node.
MAX_EDGES = 2**32 - 1
# A feature is handled this much at a time.
BLOCK_BYTES = 8 * 2**20


class FeatureRows(Protocol):
    """A feature's rows: an array, or if they are large, something that reads them from a scratch file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Array, /) -> Array: ...

    def take(self, rows: Array, /, axis: int) -> Array: ...


@dataclass(frozen=True)
class FeatureType:
    """The shape of one row of a feature, and its NumPy dtype name.

    Attributes:
        columns: For a feature that was made from several columns of a table, the name of each value in a row.
        categories: For one that a schema made from a column of text, the text that each number stands for.
        unit: For one that was made from timestamps without a schema, what it counts since 1970, such as `us`.
    """

    shape: tuple[int, ...]
    dtype: str
    columns: tuple[str, ...] = field(default=(), compare=False)
    categories: tuple[str, ...] = field(default=(), compare=False)
    unit: str = field(default="", compare=False)


class Labels(NamedTuple):
    """The names that go with a feature's values, as in `FeatureType`."""

    columns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Graph:
    """A graph without types. Edge i runs from `sources[i]` to `targets[i]`, both uint32.

    Attributes:
        original_ids: Each node's id in the input; None unless the ids were remapped.
        edge_features: Arrays with a row for each input row; `input_rows` finds that of an edge.
        rows: The input row of each edge, before any doubling; None where they are in order.
    """

    num_nodes: int
    sources: Array
    targets: Array
    node_features: Mapping[str, FeatureRows]
    original_ids: pa.Array | None = None
    undirected: bool = False
    edge_features: Mapping[str, FeatureRows] = field(default_factory=dict)
    rows: Array | None = None
    node_labels: Mapping[str, Labels] = field(default_factory=dict)
    edge_labels: Mapping[str, Labels] = field(default_factory=dict)
    end_columns: EndColumns = ()

    @property
    def num_edges(self) -> int:
        return len(self.sources)

    def as_typed(self, edge_type: EdgeType = NAMELESS) -> "TypedGraph":
        nodes = NodeSet(edge_type[0], self.num_nodes, self.original_ids, self.node_features, self.node_labels)
        ends = self.sources, self.targets
        edges = EdgeSet(edge_type, *ends, self.edge_features, self.rows, self.undirected, self.edge_labels)
        return TypedGraph([nodes], [replace(edges, end_columns=self.end_columns)])


@dataclass(frozen=True)
class NodeSet:
    """The nodes of one type, numbered from 0. `ids` are their original ids, if they were remapped."""

    name: str
    count: int
    ids: pa.Array | None
    features: Mapping[str, FeatureRows]
    labels: Mapping[str, Labels] = field(default_factory=dict)


@dataclass(frozen=True)
class NodeRows(NodeSet):
    """The nodes of one type that an update names. Without `ids`, their numbers are those of the live graph.

    Attributes:
        owners: The node of each row of `features`, which need not cover all.
        missing: What a schema says of a node that has no row. Empty where there is no schema.
        by_id: Whether the rows had ids. Rows that go by position have to cover all.
    """

    owners: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    missing: str = ""
    by_id: bool = True


@dataclass(frozen=True)
class EdgeSet:
    """The edges of one relation, numbered from 0. The first fields are as in `Graph`.

    Attributes:
        times: An int64 or float64 for each edge.
        weights: A float64 for each edge.
        reverse: The name of a second relation, which has these edges in the opposite direction.
    """

    type: EdgeType
    sources: Array
    targets: Array
    features: Mapping[str, FeatureRows] = field(default_factory=dict)
    rows: Array | None = None
    undirected: bool = False
    labels: Mapping[str, Labels] = field(default_factory=dict)
    times: Array | None = None
    weights: Array | None = None
    reverse: str = ""
    end_columns: EndColumns = ()

    def input_rows(self, edge_ids: Array) -> Array:
        rows = edge_ids >> 1 if self.undirected else edge_ids
        return rows if self.rows is None else self.rows.take(rows)

    @cached_property
    def time_order(self) -> Array | None:
        """The edge ids by time and then by id; None where they already are."""
        times = self.times
        if times is None or (times[1:] >= times[:-1]).all():
            return None
        if times.dtype.kind == "i" and int(times.max()) - int(times.min()) < 2**32:
            # Sorting `time << 32 | edge id` is far quicker than a stable argsort.
            keys: Array = (times - times.min()).view(np.uint64) << np.uint64(32)
            keys |= np.arange(len(keys), dtype=np.uint32)
            keys.sort()
            return keys.astype(np.uint32)
        return np.argsort(times, kind="stable").astype(np.uint32)


@dataclass(frozen=True)
class TypedGraph:
    """Any graph, as a store takes it. `time_unit` is what its times count since 1970, if that is known."""

    nodes: Sequence[NodeSet]
    edges: Sequence[EdgeSet]
    time_unit: str = ""


def types_of(
    arrays: Mapping[str, FeatureRows], labels: Mapping[str, Labels] | None = None
) -> dict[str, FeatureType]:
    return {
        name: FeatureType(array.shape[1:], array.dtype.name, *(labels or {}).get(name, ()))
        for name, array in arrays.items()
    }


def is_wide(live: Mapping[str, FeatureType], name: str) -> bool:
    """Says whether an update's text has to keep its digits, since the live feature is not float32."""
    return name in live and live[name].dtype != "float32"


def block_rows(feature: FeatureRows) -> int:
    return max(1, BLOCK_BYTES // max(1, prod(feature.shape[1:]) * feature.dtype.itemsize))


def blocks_of(feature: FeatureRows) -> Iterator[Array]:
    step = block_rows(feature)
    return (feature[start : start + step] for start in range(0, len(feature), step))


def apparent_unit(time: float) -> str:
    """Returns the unit in which a number is a date between 1979 and 2103, or "" if there is none."""
    return next((unit for unit, size in NANOSECONDS.items() if 3e17 < float(time) * size < 4.2e18), "")


def is_type_name(text: str) -> bool:
    """PyG joins a relation's three names with two underscores."""
    return bool(re.fullmatch(r"\w([\w .-]{0,98}\w)?", text)) and "__" not in text


def both_ways(sources: Array, targets: Array) -> tuple[Array, Array]:
    """Makes row i the edges 2i and 2i + 1."""
    return np.stack([sources, targets], 1).ravel(), np.stack([targets, sources], 1).ravel()


def ranges_of(starts: Array | int, lengths: Array) -> Array:
    """Returns the numbers of many ranges, end to end."""
    offsets = offsets_of(lengths)
    numbers: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return numbers


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
