"""The receipt of a load. The server keeps a copy as the graph's manifest."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import numpy as np
from msgspec import Meta

from headrace.errors import InputError
from headrace.formats.stored import read_stored
from headrace.graphs.model import (
    NAMELESS,
    EdgeType,
    EndColumns,
    FeatureType,
    Index,
    TypedGraph,
    blocks_of,
    types_of,
)
from headrace.graphs.redis.layout.keys import HUB_DEGREE, MAX_BUCKETS
from headrace.graphs.redis.layout.sums import MODULUS, id_sum

NEWEST_VERSION = 2
_IDS_PER_SLOT = 16
# PGL's reader knows no versions. It fails on this in place of a number.
_NOT_FOR_PGL = "format version 2: read this graph with headrace.graphs"

_Dtype = Annotated[str, Meta(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128))\Z")]
_Count = Annotated[int, Meta(ge=0)]
# As text, since many readers of JSON round numbers of 64 bits.
_Sum = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]


class _StoredFeature(TypedDict):
    shape: tuple[int, ...]
    dtype: _Dtype
    columns: tuple[str, ...]
    categories: tuple[str, ...]
    unit: NotRequired[str]


class _StoredNodeType(TypedDict):
    name: str
    count: _Count
    features: dict[str, _StoredFeature]


class _StoredRelation(TypedDict):
    type: tuple[str, str, str]
    count: _Count
    features: dict[str, _StoredFeature]
    timed: bool
    weighted: bool
    undirected: bool
    reverse_of: str


class _Stored(TypedDict):
    """The stored form, in the order of its keys. A feature is `[name, [-1, *shape], dtype]`."""

    format: Literal["headrace-graph"]
    format_version: int
    generation: Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
    namespace: str
    num_nodes: int
    num_edges: int
    num_buckets: Annotated[int, Meta(ge=1, le=MAX_BUCKETS)]
    undirected: bool
    indexes: tuple[Index, ...]
    node_features: list[tuple[str, list[int], _Dtype]]
    edge_features: list[tuple[str, list[int], _Dtype]]
    dry_run: bool
    bucket_fields: tuple[int, ...]
    bucket_checksums: tuple[int, ...]
    node_types: NotRequired[list[_StoredNodeType]]
    relations: NotRequired[list[_StoredRelation]]
    time_dtype: NotRequired[Literal["int64", "float64"]]
    time_unit: NotRequired[Literal["s", "ms", "us", "ns"]]
    hub_degree: NotRequired[_Count]
    id_slots: NotRequired[_Count]
    id_digest: NotRequired[_Sum]
    bucket_sums: NotRequired[tuple[_Sum, ...]]
    node_columns: NotRequired[dict[str, tuple[str, ...]]]
    edge_columns: NotRequired[dict[str, tuple[str, ...]]]
    node_units: NotRequired[dict[str, str]]
    edge_units: NotRequired[dict[str, str]]
    end_columns: NotRequired[list[tuple[EdgeType, tuple[tuple[_Count, str], tuple[_Count, str]]]]]
    grown_from: NotRequired[tuple[_Count, _Count]]
    last_update: NotRequired[str]


@dataclass(frozen=True)
class NodeType:
    """How many nodes have one type, and their features."""

    count: int
    features: Mapping[str, FeatureType]


@dataclass(frozen=True)
class Relation:
    """How many edges one relation has, and what they carry.

    Attributes:
        reverse_of: The name of the relation that this one is the reverse of. The two share their edge ids.
    """

    count: int
    features: Mapping[str, FeatureType]
    timed: bool = False
    weighted: bool = False
    undirected: bool = False
    reverse_of: str = ""


@dataclass(frozen=True)
class Receipt:
    """What a load wrote, or what the graph is after an update.

    Attributes:
        generation: A digest of the graph and its layout. The same input gives the same generation.
        node_features: The features of a graph with one node type; likewise `edge_features` and one relation.
        bucket_fields: How many fields each bucket holds, without its `generation`. Empty after a dry run.
        bucket_checksums: The CRC-32 of each bucket's fields and values. Empty after a dry run, and zeros
            after an update.
        node_types: By name. Empty for a graph that was loaded without types.
        relations: By (source type, name, target type).
        time_dtype: `int64` or `float64`, if some relation has times.
        time_unit: What times count since 1970, where that is known: `s`, `ms`, `us` or `ns`.
        hub_degree: A node with more edges than this has them in pages. 0 if no node has pages.
        id_slots: The size of the table that finds a node by its original id. 0 if ids are not stored.
        id_digest: A digest of the original ids in their order. While it is unchanged, so are node numbers.
        bucket_sums: A checksum of each bucket that updates keep current. Empty if release 0.1.0 loaded it.
        grown_from: The numbers of nodes and edges before an update first added nodes to PGL's layout.
        last_update: A digest of the last update's input. Empty after a load.
        end_columns: For each relation, the position and name of the source's and the target's column in
            the table that was loaded.
    """

    generation: str
    namespace: str
    num_nodes: int
    num_edges: int
    num_buckets: int
    undirected: bool
    indexes: tuple[Index, ...]
    node_features: Mapping[str, FeatureType]
    edge_features: Mapping[str, FeatureType]
    dry_run: bool = False
    bucket_fields: tuple[int, ...] = ()
    bucket_checksums: tuple[int, ...] = ()
    node_types: Mapping[str, NodeType] = field(default_factory=dict)
    relations: Mapping[EdgeType, Relation] = field(default_factory=dict)
    time_dtype: str = ""
    time_unit: str = ""
    hub_degree: int = 0
    id_slots: int = 0
    id_digest: str = ""
    bucket_sums: tuple[str, ...] = ()
    grown_from: tuple[int, int] | None = None
    last_update: str = ""
    end_columns: Mapping[EdgeType, EndColumns] = field(default_factory=dict, compare=False)

    @property
    def format_version(self) -> int:
        """1 if PGL's reader and release 0.1.0 can read the graph, and otherwise 2."""
        return 2 if has_typed_layout(self) or self.grown_from else 1

    def to_json(self) -> str:
        """Returns the stored form."""
        values = {"format": "headrace-graph", "format_version": self.format_version, **vars(self)}
        values |= {
            "node_features": _infos(self.node_features),
            "edge_features": _infos(self.edge_features),
            "node_types": [{"name": name, **asdict(kind)} for name, kind in self.node_types.items()],
            "relations": [{"type": key, **asdict(relation)} for key, relation in self.relations.items()],
            "end_columns": list(self.end_columns.items()),
        }
        for kind, features in (("node", self.node_features), ("edge", self.edge_features)):
            plain = {} if self.node_types else features
            values[f"{kind}_columns"] = {name: own.columns for name, own in plain.items() if own.columns}
            values[f"{kind}_units"] = {name: own.unit for name, own in plain.items() if own.unit}
        keys = [key for key in _Stored.__annotations__ if values[key] or key in _Stored.__required_keys__]
        return json.dumps({key: values[key] for key in keys})

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "the text") -> "Receipt":
        """Reads the stored form.

        Raises:
            InputError: `name` is not a receipt, or is one of a newer format.
        """
        data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
        try:
            stored: dict[str, Any] = dict(read_stored(data, _Stored, "a graph's receipt", NEWEST_VERSION))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        for kind in ("node", "edge"):
            columns, units = stored.get(f"{kind}_columns", {}), stored.get(f"{kind}_units", {})
            stored[f"{kind}_features"] = {
                name: FeatureType(tuple(shape[1:]), dtype, columns.get(name, ()), (), units.get(name, ""))
                for name, shape, dtype in stored[f"{kind}_features"]
            }
        stored["end_columns"] = dict(stored.get("end_columns", ()))
        stored["node_types"] = _keyed(stored.get("node_types", []), "name", NodeType)
        stored["relations"] = _keyed(stored.get("relations", []), "type", Relation)
        receipt = cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})
        listed = 0 if receipt.dry_run else receipt.num_buckets
        lists = receipt.bucket_fields, receipt.bucket_checksums, receipt.bucket_sums or receipt.bucket_fields
        if any(len(own) != listed for own in lists):
            raise InputError(f"{name} is damaged: its lists do not agree with num_buckets")
        if receipt.format_version != stored["format_version"] or not _is_consistent(receipt):
            raise InputError(f"{name} is damaged: its types, relations and format version do not agree")
        # A typed graph stores its features' columns, categories and units only under its types.
        return with_types(receipt, *types_in(receipt))


def has_typed_layout(receipt: Receipt) -> bool:
    """PGL's layout holds one node type and one relation, without times or weights."""
    extras = any(relation.timed or relation.weighted for relation in receipt.relations.values())
    return bool(receipt.node_types) and (
        extras or len(receipt.node_types) != 1 or len(receipt.relations) != 1
    )


def hex_sum(total: int) -> str:
    return f"{total % MODULUS:016x}"


def id_slots_for(count: int) -> int:
    return count // _IDS_PER_SLOT + 1


def hub_degree_of(receipt: Receipt) -> int:
    """Returns the degree above which a list is cut into pages, even if no list is that long yet."""
    return receipt.hub_degree or HUB_DEGREE


def with_types(
    receipt: Receipt, types: Mapping[str, NodeType], relations: Mapping[EdgeType, Relation]
) -> Receipt:
    """Returns the receipt with these node types and relations, and the totals that follow from them."""
    return replace(
        receipt,
        num_nodes=sum(kind.count for kind in types.values()),
        num_edges=sum(relation.count for relation in relations.values()),
        undirected=bool(relations) and all(relation.undirected for relation in relations.values()),
        node_features=next(iter(types.values())).features if len(types) == 1 else {},
        edge_features=next(iter(relations.values())).features if len(relations) == 1 else {},
        node_types={} if "" in types else types,
        relations={} if "" in types else relations,
    )


def types_in(receipt: Receipt) -> tuple[dict[str, NodeType], dict[EdgeType, Relation]]:
    """The reverse of `with_types`. A graph without types has the node type "" and the relation `NAMELESS`."""
    if receipt.node_types:
        return dict(receipt.node_types), dict(receipt.relations)
    relation = Relation(receipt.num_edges, receipt.edge_features, undirected=receipt.undirected)
    return {"": NodeType(receipt.num_nodes, receipt.node_features)}, {NAMELESS: relation}


def _keyed(entries: list[dict[str, Any]], key: str, kind: type) -> dict[Any, Any]:
    found = {}
    for entry in entries:
        name = entry.pop(key)
        entry["features"] = {name: FeatureType(**feature) for name, feature in entry["features"].items()}
        found[name] = kind(**entry)
    return found


def _is_consistent(receipt: Receipt) -> bool:
    return all(
        {source, target} <= set(receipt.node_types)
        and (not relation.reverse_of or (target, relation.reverse_of, source) in receipt.relations)
        and (receipt.time_dtype or not relation.timed)
        for (source, _, target), relation in receipt.relations.items()
    )


def describe(
    graph: TypedGraph, namespace: str, indexes: tuple[Index, ...], num_buckets: int, highest_degree: int
) -> Receipt:
    """Returns the receipt without the buckets' figures. Its generation covers all that will be stored."""
    types = {
        nodes.name: NodeType(nodes.count, types_of(nodes.features, nodes.labels)) for nodes in graph.nodes
    }
    relations: dict[EdgeType, Relation] = {}
    for edges in graph.edges:
        source, name, target = edges.type
        carried = edges.times is not None, edges.weights is not None, edges.undirected
        relations[edges.type] = Relation(len(edges.sources), types_of(edges.features, edges.labels), *carried)
        if edges.reverse:
            relations[target, edges.reverse, source] = replace(relations[edges.type], reverse_of=name)
    named = {nodes.name: nodes.ids for nodes in graph.nodes if nodes.ids is not None}
    receipt = replace(
        with_types(Receipt("", "", 0, 0, num_buckets, False, indexes, {}, {}), types, relations),
        time_dtype=next((edges.times.dtype.name for edges in graph.edges if edges.times is not None), ""),
        time_unit=graph.time_unit,
        hub_degree=HUB_DEGREE if highest_degree > HUB_DEGREE else 0,
        id_slots=id_slots_for(max(map(len, named.values()))) if named else 0,
        id_digest=hex_sum(sum(id_sum(name, 0, ids) for name, ids in named.items())) if named else "",
        end_columns={edges.type: edges.end_columns for edges in graph.edges if edges.end_columns},
    )
    # Column names and units are left out, so that a plain graph has the generation that 0.1.0 gave it.
    stored = json.loads(receipt.to_json())
    described = {key: value for key, value in stored.items() if not key.endswith(("_columns", "_units"))}
    return replace(receipt, generation=digest_of(graph, json.dumps(described)), namespace=namespace)


def digest_of(graph: TypedGraph, description: str) -> str:
    """Returns a digest of a graph's arrays, and of what the description says about them."""
    digest = hashlib.sha256(description.encode())
    arrays: list[Any] = [ends for edges in graph.edges for ends in (edges.sources, edges.targets)]
    arrays += [rows for nodes in graph.nodes for rows in nodes.features.values()]
    for edges in graph.edges:
        arrays += [
            *edges.features.values(),
            edges.rows if edges.features else None,
            edges.times,
            edges.weights,
        ]
    for array in arrays:
        for block in () if array is None else blocks_of(array):
            digest.update(block.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]


def info_values(receipt: Receipt) -> list[str]:
    """Returns the values of the four plain keys, in the order of `INFO_KEYS`."""
    if receipt.format_version > 1:
        return [_NOT_FOR_PGL] * 4
    features = _infos(receipt.node_features), _infos(receipt.edge_features)
    return [json.dumps(value) for value in (receipt.num_nodes, receipt.num_edges, *features)]


def _infos(features: Mapping[str, FeatureType]) -> list[object]:
    return [[name, [-1, *feature.shape], feature.dtype] for name, feature in features.items()]
