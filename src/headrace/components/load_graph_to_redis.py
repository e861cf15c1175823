"""The load-graph-to-redis component."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from headrace import HTML, Artifact, Dataset, Metrics, Output, Secret, Source, component
from headrace.components._outputs import after_change, write_report
from headrace.interface.annotations import File

__all__ = ["load_graph_to_redis"]


class Loaded(NamedTuple):
    num_nodes: int
    num_edges: int
    generation: str


def _remaps_ids(inputs: Mapping[str, Any]) -> bool:
    return bool(inputs["remap_ids"] and not inputs["dry_run"])


@component(cache=False, retries=2, cpu="2", memory="4G")
def load_graph_to_redis(
    edges: Source,
    redis_url: str,
    receipt: Output[Artifact],
    id_map: Annotated[Output[Dataset], File("id_map.csv", kept=_remaps_ids)],
    report: Output[HTML],
    metrics: Output[Metrics],
    node_features: Source | None = None,
    edge_features: Source | None = None,
    num_nodes: int = 0,
    undirected: bool = False,
    columns: list[str] | None = None,
    header: bool | None = None,
    delimiter: str = "",
    remap_ids: bool = False,
    id_column: str = "",
    embedding: str = "",
    neighbours: str = "",
    indexes: list[str] | None = None,
    num_buckets: int = 64,
    namespace: str = "",
    password: Secret | None = None,
    take_over: bool = False,
    dry_run: bool = False,
    node_types: list[str] | None = None,
    keep_ids: bool = False,
) -> Loaded:
    """Loads a graph into Redis or Valkey, and replaces the old one only when the new one is complete.

    Args:
        edges: Delimited text, Parquet, npy, npz, Matrix Market, an h5ad's neighbour graph, a folder of
            shards, or a schema document (YAML) that describes a graph with types, times or weights.
        redis_url: The server or any node of the cluster: redis://HOST:PORT, or rediss:// for TLS.
        receipt: What was loaded, with each bucket's count and checksum, as JSON for check-graph.
        id_map: A CSV of node_id,original_id, and type on a typed graph. It is empty unless ids are remapped.
        report: The degree distribution, the balance over masters, and how the input was read.
        metrics: Nodes, edges and the estimated server memory.
        node_features: An npz with a feature under each key, an npy, a table with an id column, or an h5ad.
        edge_features: An npz, npy or table with a row for each row of edges.
        num_nodes: The number of nodes. By default it is the number of feature rows, or the highest id plus 1.
        undirected: Store row i as the edges 2i and 2i+1, one in each direction.
        columns: The role of each column, as in dst,src,id (_ skips one); or by header, src=NAME,dst=NAME.
        header: Whether the first row of a text edge list names its columns. By default this is detected.
        delimiter: What separates the columns of a text edge list: tab, space, a character or ::. By default
            this is detected.
        remap_ids: Number text or sparse ids from 0, write id_map, and match node features by id.
        id_column: The id column of node_features, by name or counted from 1. With none, rows are matched
            by position. By default this is detected.
        embedding: The element of an h5ad to use as node features: a key of obsm, or X. By default X_pca.
        neighbours: The graph of an h5ad to use as edges: a key of obsp. By default connectivities.
        indexes: Which of in, out and edges to store. By default all three.
        num_buckets: How many hashes hold the graph. PGL's reader must be given the same number.
        namespace: A prefix for all keys, so that graphs can share a server. PGL's reader cannot use one.
        password: The password of the Redis user.
        take_over: Replace existing keys that this graph needs, even if Headrace did not write them.
        dry_run: Validate the input, estimate server memory and check the servers, but write nothing.
        node_types: The types of the sources and the targets, as in user,movie, which keeps their ids apart.
        keep_ids: Keep the number that each node has in the live graph. New nodes are numbered after them.

    Returns:
        num_nodes: The number of nodes.
        num_edges: The number of directed edges; twice the rows with undirected.
        generation: A digest of the graph, which every bucket carries.

    Example:
        headrace load-graph-to-redis edges.tsv redis://127.0.0.1:7000 --node-features features.npz
    """
    from pathlib import Path

    from headrace.components._reports.load_graph import load_report
    from headrace.graphs import load_graph

    result = load_graph(
        edges,
        redis_url,
        node_features=node_features,
        edge_features=edge_features,
        num_nodes=num_nodes or None,
        undirected=undirected,
        columns=columns,
        header=header,
        delimiter=delimiter,
        remap_ids=remap_ids,
        id_column=id_column,
        embedding=embedding,
        neighbours=neighbours,
        indexes=indexes,
        num_buckets=num_buckets,
        namespace=namespace,
        password=password.reveal() if password else "",
        take_over=take_over,
        dry_run=dry_run,
        node_types=node_types,
        keep_ids=keep_ids,
        id_map=id_map.path,
    )
    loaded = result.receipt
    numbers = {
        "num_nodes": loaded.num_nodes,
        "num_edges": loaded.num_edges,
        "estimated_bytes": result.estimated_bytes,
    }
    with after_change("" if dry_run else "The new graph is live"):
        Path(receipt.path).write_text(loaded.to_json() + "\n", encoding="utf-8")
        write_report(load_report(result), report, metrics, numbers)
    return Loaded(loaded.num_nodes, loaded.num_edges, loaded.generation)
