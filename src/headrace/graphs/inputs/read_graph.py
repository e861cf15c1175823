"""The whole input, read and validated: everything that a load does before it touches Redis."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import numpy as np

from headrace import storage
from headrace.errors import InputError
from headrace.formats.detect import Kind
from headrace.formats.text import decode
from headrace.graphs.inputs.contents import Edges, Features, Table
from headrace.graphs.inputs.disk_rows import reordered
from headrace.graphs.inputs.features import checked, read_features
from headrace.graphs.inputs.files import Shard, opened, shards
from headrace.graphs.inputs.folders import different_tables
from headrace.graphs.inputs.formats import format_of
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.numbering import as_numbered, number_ids, remap
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.edge_tables import EdgeTables
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.model import (
    BLOCK_BYTES,
    MAX_NODES,
    NAMELESS,
    Array,
    EdgeSet,
    EdgeType,
    FeatureRows,
    FeatureType,
    Graph,
    Labels,
    NodeSet,
    TypedGraph,
    both_ways,
    is_type_name,
)
from headrace.graphs.remarks import Remarks
from headrace.phrases import first_few
from headrace.progress import progress

MAX_SCHEMA_BYTES = 4 * 2**20

_STEP = 2**20
# An artifact's file has no extension, so a schema document is also known by a line such as `edges:`.
_SCHEMA_START = r"""(?m)(^[ ]*|\A\s*\{\s*)["']?(nodes|edges)["']?[ ]*:[ ]*($|[\r\[{#])"""


@dataclass(frozen=True)
class Input:
    """The files of a load, and the options that say how to read them."""

    edges: str
    node_features: str = ""
    edge_features: str = ""
    num_nodes: int | None = None
    options: EdgeOptions = field(default_factory=EdgeOptions)
    feature_options: FeatureOptions = field(default_factory=FeatureOptions)
    node_types: tuple[str, ...] = ()


def items_of(given: Sequence[str] | None) -> tuple[str, ...]:
    """Takes a list, or one text with commas as on the command line."""
    items = given.split(",") if given and isinstance(given, str) else given or ()
    return tuple(item.strip() for item in items)


def read_graph(given: Input, remarks: Remarks) -> TypedGraph:
    edge_type, budget, name = _checked_type(given), Budget(), storage.display(given.edges)
    two_types = edge_type[0] != edge_type[2]
    with shards(given.edges, remarks) as files:
        if (document := schema_in(files)) is not None:
            from headrace.graphs.inputs.schema.typed_graph import read_typed_graph

            refuse_other_options(given, name)
            return read_typed_graph(document, given.edges, budget, remarks)
        if two_types:
            given = replace(given, options=replace(given.options, remap_ids=True))
        of_nodes = None
        if given.node_features:
            of_nodes = read_features(given.node_features, given.feature_options, budget, remarks)
        edges = read_edges(files, given.options, given.num_nodes, budget, remarks)
    if not given.node_types and different_tables([shard.relative for shard in files]):
        remarks.warn(
            f"{name}: its files are read as one relation, though their names differ. A schema document keeps "
            "relations apart; if they are one, set `node_types` to node,node."
        )
    if edges.says_undirected and not given.options.undirected:
        remarks.warn(
            f"{name}: its Type column says Undirected, but each row is loaded as one directed edge. "
            "Pass `undirected` to store both directions."
        )
    of_edges, labels = read_edge_features(given, edges, budget, remarks)
    if edges.rows is not None and any(rows.nbytes > BLOCK_BYTES for rows in of_edges.values()):
        # These may be on disk, where they are best read in order.
        of_edges = {key: reordered(rows, edges.rows, name) for key, rows in of_edges.items()}
        edges = replace(edges, rows=None)
    budget.expect_edges(len(edges.sources) * (1 + given.options.undirected), name)
    if two_types:
        return _bipartite(edges, of_edges, labels, edge_type, given.options.undirected, name, remarks)
    graph = (remap if given.options.remap_ids else as_numbered)(edges, of_nodes, given.num_nodes, remarks)
    if edges.two_kinds and not given.node_types and np.isin(graph.sources, graph.targets).any():
        remarks.warn(
            f"{name}: {edges.two_kinds}, but a source and a target with the same id become one node. "
            "To keep them apart, set `node_types` to two names, such as user,item. "
            "If they are one kind, set it to node,node."
        )
    graph = replace(graph, edge_features=of_edges, rows=edges.rows, edge_labels=labels)
    graph = replace(graph, node_labels=of_nodes.labels if of_nodes else {}, end_columns=edges.end_columns)
    return _finished(graph, given.options, name, remarks).as_typed(edge_type)


def _checked_type(given: Input) -> EdgeType:
    if given.num_nodes is not None and not 1 <= given.num_nodes <= MAX_NODES:
        raise InputError(f"num_nodes must be from 1 to {MAX_NODES:,}, not {given.num_nodes:,}")
    if not given.node_features and (given.feature_options.embedding or given.feature_options.id_column):
        raise InputError("`embedding` and `id_column` say how to read `node_features`, which is not given")
    if not (names := given.node_types):
        return NAMELESS
    if len(names) not in (2, 3) or not all(map(is_type_name, names)):
        raise InputError(
            f"node_types must be like user,movie or, with the relation, user,rates,movie; "
            f"not {','.join(names)!r}"
        )
    if names[0] != names[-1] and (given.node_features or given.num_nodes):
        raise InputError(
            "with two `node_types`, it is unclear which one `node_features` or `num_nodes` is for: "
            "give `edges` a schema document, with a file for each type"
        )
    return names[0], names[1] if len(names) == 3 else "to", names[-1]


def schema_in(files: Sequence[Shard]) -> bytes | None:
    if files[0].relative or files[0].path.is_dir():
        return None
    with files[0].path.open("rb") as file:
        return _schema(file, files[0].name)


def schema_at(location: str) -> bytes | None:
    """Like `schema_in`, but does not download an edge list to see that it is one."""
    if storage.is_folder(location):
        return None
    with storage.open_stream(location) as file:
        return _schema(file, storage.display(location))


def _schema(file: BinaryIO, name: str) -> bytes | None:
    head = file.read(2**16)
    if not (name.lower().endswith((".yaml", ".yml")) or re.search(_SCHEMA_START, decode(head, "replace"))):
        return None
    document = head + file.read(MAX_SCHEMA_BYTES)
    if len(document) > MAX_SCHEMA_BYTES:
        raise InputError(f"{name} is too large for a schema document: the most is 4 MiB")
    return document


def refuse_other_options(given: Input, name: str) -> None:
    values: dict[str, Any] = vars(given) | vars(given.options) | {"header": given.options.header is not None}
    others = ("node_features", "edge_features", "num_nodes", "node_types", "undirected", "columns", "header")
    if used := [f"`{option}`" for option in (*others, "delimiter", "neighbours") if values[option]]:
        raise InputError(
            f"{name} is a schema document, which says how to read its files: leave out {first_few(used)}"
        )


def read_edge_features(
    given: Input,
    edges: Edges,
    budget: Budget,
    remarks: Remarks,
    live: Mapping[str, FeatureType] | None = None,
) -> tuple[dict[str, FeatureRows], Mapping[str, Labels]]:
    name, is_same_file = storage.display(given.edges), given.edge_features == given.edges
    arrays: dict[str, FeatureRows] = {}
    labels: Mapping[str, Labels] = {}
    if given.edge_features and not (is_same_file and edges.num_nodes is not None):
        edge_list = given.options if is_same_file else None
        how = FeatureOptions("edge", "", "", given.options.remap_ids, edge_list, edges.end_names, live)
        features = read_features(given.edge_features, how, budget, remarks)
        _match_rows(features, edges, name)
        arrays, labels = dict(features.arrays), features.labels
    elif given.edge_features and edges.values is None:
        remarks.warn(f"{name} has no values other than 1, so there is no edge feature.")
    if edges.values is not None and "weight" not in arrays:
        if edges.keeps_values or is_same_file:
            remarks.note(f"{name}: its values are the edge feature 'weight'.")
            arrays["weight"] = checked(edges.values, f"the edge feature 'weight' of {name}", remarks)
        elif not given.edge_features:
            # A neighbour graph always has values, and most models ignore them.
            say = remarks.warn if edges.names is None else remarks.note
            say(f"{name}: its values are not stored. To keep them, give it as `edge_features` too.")
    return arrays, labels


def _bipartite(
    edges: Edges,
    features: dict[str, FeatureRows],
    labels: Mapping[str, Labels],
    key: EdgeType,
    both: bool,
    name: str,
    remarks: Remarks,
) -> TypedGraph:
    if edges.num_nodes is not None or not edges.num_rows:
        raise InputError(f"two `node_types` need a table of edges, and {name} is a matrix or has no rows")
    numbered = [number_ids([ends], remarks) for ends in (edges.sources, edges.targets)]
    nodes = [NodeSet(kind, len(ids), ids, {}) for kind, (ids, _) in zip(key[::2], numbered, strict=True)]
    sources, targets = (numbers[0] for _, numbers in numbered)
    reverse = f"rev_{key[1]}" if both else ""
    own = EdgeSet(key, sources, targets, features, edges.rows, labels=labels, reverse=reverse)
    return TypedGraph(nodes, [replace(own, end_columns=edges.end_columns)])


def _finished(graph: Graph, options: EdgeOptions, name: str, remarks: Remarks) -> Graph:
    if not graph.num_nodes:
        raise InputError(
            f"{name} has no edges, and there are no `node_features` or `num_nodes` to make a graph of"
        )
    if not graph.num_edges:
        remarks.warn(f"{name} has no edges.")
    if not options.undirected:
        return graph
    if _is_symmetric(graph.sources, graph.targets):
        remarks.warn(f"{name} already has both directions of every edge, and `undirected` doubles them.")
    sources, targets = both_ways(graph.sources, graph.targets)
    return replace(graph, sources=sources, targets=targets, undirected=True)


def read_edges(
    files: Sequence[Shard], options: EdgeOptions, num_nodes: int | None, budget: Budget, remarks: Remarks
) -> Edges:
    with progress("Reading edges", unit="rows") as advance:
        tables = EdgeTables(options, num_nodes, budget, remarks, files)
        for shard in files:
            name = shard.name
            with opened(shard, budget, remarks) as file:
                if options.neighbours and file.kind is not Kind.HDF5:
                    raise InputError(f"`neighbours` chooses a graph in an h5ad file, and {name} is not one")
                content = format_of(file).read_edges(file, options)
                if isinstance(content, Table):
                    tables.add(content.with_partitions(shard.partitions), advance)
                elif len(files) > 1:
                    raise InputError(f"{name} is a whole adjacency matrix, not a shard: name one file")
                elif options.columns:
                    raise InputError(f"{name} is an adjacency matrix, so `columns` does not apply to it")
                else:
                    return content
        return tables.edges()


def _match_rows(features: Features, edges: Edges, name: str) -> None:
    """Edge features go by position. A table that repeats the ends has to have them in the same order."""
    if features.rows != edges.num_rows:
        raise InputError(
            f"the edge feature {first_few([repr(key) for key in features.arrays])} of {features.name} has "
            f"{features.rows:,} rows, but needs one for each of the {edges.num_rows:,} rows of {name}"
        )
    # Past the number of rows, a symmetric matrix has only mirror images.
    rows = np.arange(edges.num_rows) if features.ends and edges.rows is None else edges.rows
    for theirs, ours in zip(features.ends, (edges.sources, edges.targets), strict=False):
        assert rows is not None
        if edges.names is not None and not isinstance(theirs, np.ndarray):
            ours = edges.names.take(ours)
        differs = np.asarray(theirs.take(rows[: edges.num_rows])) != np.asarray(ours[: edges.num_rows])
        if differs.any():
            raise InputError(
                f"{features.where(int(rows[np.argmax(differs)]))} is about another edge than the same row of "
                f"{name}. Put the rows in one order, or leave the source and target out of the features"
            )


def _is_symmetric(sources: Array, targets: Array) -> bool:
    """Compares a sum of hashes over the edges with that over their reverses."""

    def total(first: Array, second: Array) -> int:
        result = 0
        for start in range(0, len(first), _STEP):
            mixed = first[start : start + _STEP].astype(np.uint64) << 32 | second[start : start + _STEP]
            for _ in range(2):
                mixed *= np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> 29
            result += int(mixed.sum())
        return result % 2**64

    return not np.array_equal(sources, targets) and total(sources, targets) == total(targets, sources)
