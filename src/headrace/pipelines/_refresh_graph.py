from typing import Any, NamedTuple

from kfp import dsl

from headrace.components import load_graph_to_redis, update_graph
from headrace.components.check_model_features import check_model_features
from headrace.pipelines._verified import VerifiedDataset


class Refreshed(NamedTuple):
    num_nodes: int
    num_edges: int
    generation: str
    findings: dsl.Artifact
    verification_report: dsl.HTML
    receipt: dsl.Artifact
    id_map: dsl.Dataset


@dsl.pipeline(name="refresh-graph")
def refresh_graph(
    dataset: str,
    edges: str,
    redis_url: str,
    manifest: str = "",
    node_features: str = "",
    edge_features: str = "",
    model: str = "",
    undirected: bool = False,
    remap_ids: bool = False,
    num_buckets: int = 64,
    namespace: str = "",
    password: str = "",
    token: str = "",
    allow_damaged: bool = False,
    keep_ids: bool = False,
    node_types: list[str] = [],  # noqa: B006 (kfp only writes it into the YAML)
    update: bool = False,
    model_input: str = "",
) -> Refreshed:
    """Verifies a dataset, checks that a model fits its node features, and reloads or updates the graph.

    Readers see the old graph until the new one is complete.

    Args:
        dataset: The folder, prefix or file to verify.
        edges: The path of the edge list or the schema document inside the dataset.
        redis_url: The URL of the Redis server or cluster.
        manifest: The manifest, if it is not at the top of the dataset.
        node_features: The path of the node features inside the dataset.
        edge_features: The path of the edge features inside the dataset.
        model: An ONNX model whose input must have the features' width and dtype. By default none is checked.
        undirected: Store each row as an edge in both directions.
        remap_ids: Renumber text or sparse node ids from 0, and write the mapping to id_map.
        num_buckets: How many Redis hashes the graph is spread over.
        namespace: A name for the graph, so that several graphs can share a server.
        password: A reference to Redis's password, such as env:NAME.
        token: A reference to a bearer token for the model's URL.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        keep_ids: Keep the number that each node has in the live graph.
        node_types: The node types of the sources and of the targets, such as ["user", "movie"].
        update: Add the edges and store the feature rows in the live graph, instead of replacing it. Then
            edges may be empty, and undirected, remap_ids and num_buckets are taken from the live graph.
        model_input: The one input of the model to check, or INPUT=FEATURE to name its feature too. By default
            inputs and features are paired by name.
    """
    verified = VerifiedDataset(dataset, manifest, allow_damaged)
    features = verified.locate(node_features, optional=True)
    fit = {"node_features": features, "model": model, "model_input": model_input, "token": token}
    graph = {"redis_url": redis_url, "node_types": node_types, "namespace": namespace, "password": password}
    files = {"node_features": features, "edge_features": verified.locate(edge_features, optional=True)}
    with dsl.If(update == True, name="update"):  # noqa: E712
        added = verified.locate(edges, "graph", optional=True)
        fits = check_model_features(edges=added, **fit, **graph)
        updated = update_graph(edges=added, **files, **graph).after(fits)
    with dsl.Else(name="reload"):
        whole = verified.locate(edges, "graph")
        fits = check_model_features(edges=whole, remap_ids=remap_ids, **fit)
        loaded = load_graph_to_redis(
            edges=whole,
            undirected=undirected,
            remap_ids=remap_ids,
            num_buckets=num_buckets,
            keep_ids=keep_ids,
            **files,
            **graph,
        ).after(fits)

    def either(name: str) -> Any:
        return dsl.OneOf(updated.outputs[name], loaded.outputs[name])

    return Refreshed(
        num_nodes=either("num_nodes"),
        num_edges=either("num_edges"),
        generation=either("generation"),
        findings=verified.outputs["findings"],
        verification_report=verified.outputs["report"],
        receipt=either("receipt"),
        id_map=either("id_map"),
    )
