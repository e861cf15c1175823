from typing import NamedTuple

from kfp import dsl

from headrace.components import export_cxg, fetch_model_header, load_graph_to_redis
from headrace.pipelines._verified import VerifiedDataset


class Atlas(NamedTuple):
    digest: str
    n_obs: int
    n_var: int
    num_nodes: int
    num_edges: int
    parameter_count: int
    findings: dsl.Artifact
    verification_report: dsl.HTML
    cxg: dsl.Dataset
    receipt: dsl.Artifact
    header: dsl.Model
    summary: dsl.Artifact
    export_report: dsl.HTML


@dsl.pipeline(name="cell-atlas")
def cell_atlas(
    dataset: str,
    h5ad: str,
    model: str,
    redis_url: str,
    manifest: str = "",
    namespace: str = "",
    password: str = "",
    token: str = "",
    allow_damaged: bool = False,
) -> Atlas:
    """Verifies a dataset, then exports its CXG, loads its neighbour graph and reads a model's header.

    Those three steps run side by side, and only after the dataset has passed.

    Args:
        dataset: The folder, prefix or file to verify.
        h5ad: The path of the h5ad file inside the dataset.
        model: An ONNX model's path or URL.
        redis_url: The Redis server or cluster to load the graph into. X_pca becomes its node features.
        manifest: The manifest, if it is not at the top of the dataset.
        namespace: A name for the graph, so that several graphs can share a server.
        password: A reference to Redis's password, such as env:NAME.
        token: A reference to a bearer token for the model's URL.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
    """
    verified = VerifiedDataset(dataset, manifest, allow_damaged)
    cells = verified.locate(h5ad, "cells", "graph")
    # Safe to cache: the hash of every verified file is part of the key, and nothing is published.
    export = export_cxg(source=cells, source_digest=verified.content_key()).set_caching_options(True)
    graph = load_graph_to_redis(
        edges=cells, node_features=cells, redis_url=redis_url, namespace=namespace, password=password
    )
    header = fetch_model_header(model=model, token=token).after(verified.gate)
    return Atlas(
        digest=verified.outputs["digest"],
        n_obs=export.outputs["n_obs"],
        n_var=export.outputs["n_var"],
        num_nodes=graph.outputs["num_nodes"],
        num_edges=graph.outputs["num_edges"],
        parameter_count=header.outputs["parameter_count"],
        findings=verified.outputs["findings"],
        verification_report=verified.outputs["report"],
        cxg=export.outputs["cxg"],
        receipt=graph.outputs["receipt"],
        header=header.outputs["header"],
        summary=header.outputs["summary"],
        export_report=export.outputs["report"],
    )
