"""The update-graph component."""

from typing import Annotated, NamedTuple

from headrace import HTML, Artifact, Dataset, Metrics, Output, Secret, Source, component
from headrace.components._outputs import after_change, write_report
from headrace.interface.annotations import File

__all__ = ["update_graph"]


class Updated(NamedTuple):
    num_nodes: int
    num_edges: int
    generation: str
    skipped: bool


@component(cache=False, retries=2, cpu="2", memory="4G")
def update_graph(
    redis_url: str,
    receipt: Output[Artifact],
    id_map: Annotated[Output[Dataset], File("updated_ids.csv")],
    report: Output[HTML],
    metrics: Output[Metrics],
    edges: Source | None = None,
    node_features: Source | None = None,
    edge_features: Source | None = None,
    num_nodes: int = 0,
    columns: list[str] | None = None,
    header: bool | None = None,
    delimiter: str = "",
    id_column: str = "",
    embedding: str = "",
    node_types: list[str] | None = None,
    namespace: str = "",
    password: Secret | None = None,
    dry_run: bool = False,
) -> Updated:
    """Adds edges and nodes to a graph in Redis, and replaces or adds feature rows, without reloading it.

    Args:
        redis_url: The server or any node of the cluster: redis://HOST:PORT, or rediss:// for TLS.
        receipt: The graph after the update, as JSON for check-graph.
        id_map: A CSV of node_id,original_id for the nodes that this update names by an original id.
        report: What changed, and how the input was read.
        metrics: The numbers of new nodes, new edges and changed rows.
        edges: A table of the edges to add, or a schema document (YAML) that lists new edges and changed rows.
        node_features: A table or npz with the ids of some nodes and their rows. A new name adds a feature.
        edge_features: An npz, npy or table with a row for each row of edges, if the graph has edge features.
        num_nodes: The number of nodes afterwards, if ids are not remapped. By default it grows to
            fit the highest id.
        columns: The role of each column, as in dst,src (_ skips one); or by header, src=NAME,dst=NAME.
        header: Whether the first row of a text edge list names its columns. By default this is detected.
        delimiter: What separates the columns of a text edge list. By default this is detected.
        id_column: The id column of node_features, by name or counted from 1. By default this is detected.
        embedding: The element of an h5ad to use as node features: a key of obsm, or X. By default X_pca.
        node_types: On a typed graph, the relation of a table of edges, as in user,rates,movie, or the
            node type that node_features is for.
        namespace: The namespace that the graph was loaded into.
        password: The password of the Redis user.
        dry_run: Check the update against the live graph and report what would change, but write nothing.

    Returns:
        num_nodes: The number of nodes afterwards.
        num_edges: The number of directed edges afterwards.
        generation: The graph's new generation, which every bucket carries.
        skipped: Whether nothing was sent, because this update repeats the last one or changes nothing.

    Example:
        headrace update-graph redis://127.0.0.1:7000 --edges today.csv --node-features changed.parquet
    """
    from pathlib import Path

    from headrace import graphs
    from headrace.components._reports.load_graph import update_report

    result = graphs.update_graph(
        redis_url,
        edges=edges,
        node_features=node_features,
        edge_features=edge_features,
        num_nodes=num_nodes or None,
        columns=columns,
        header=header,
        delimiter=delimiter,
        id_column=id_column,
        embedding=embedding,
        node_types=node_types,
        namespace=namespace,
        password=password.reveal() if password else "",
        dry_run=dry_run,
        id_map=id_map.path,
    )
    after = result.receipt
    numbers = {name: getattr(result, name) for name in ("added_nodes", "added_edges", "changed_rows")}
    with after_change("" if dry_run else "The updated graph is live"):
        Path(receipt.path).write_text(after.to_json() + "\n", encoding="utf-8")
        write_report(update_report(result), report, metrics, numbers)
    return Updated(after.num_nodes, after.num_edges, after.generation, result.skipped)
