from typing import NamedTuple

from kfp import dsl

from headrace.components import export_cxg, record_manifest
from headrace.components.require_destination import require_destination
from headrace.pipelines._verified import VerifiedDataset


class Published(NamedTuple):
    n_obs: int
    n_var: int
    digest: str
    findings: dsl.Artifact
    verification_report: dsl.HTML
    cxg_manifest: dsl.Artifact
    export_report: dsl.HTML


@dsl.pipeline(name="publish-cells")
def publish_cells(
    dataset: str,
    h5ad: str,
    destination: str,
    manifest: str = "",
    layout: str = "fast",
    layer: str = "",
    gene_names: str = "",
    title: str = "",
    about: str = "",
    overwrite: bool = False,
    allow_damaged: bool = False,
    keep_obs: list[str] = [],  # noqa: B006 (kfp only writes these into the YAML)
    drop_obs: list[str] = [],  # noqa: B006
    where: list[str] = [],  # noqa: B006
    obs: str = "",
    categorical: list[str] = [],  # noqa: B006
    embeddings: list[str] = [],  # noqa: B006
    gene_sets: str = "",
    modality: str = "",
) -> Published:
    """Verifies a dataset, publishes its CXG for Explorer, and records a manifest of what was published.

    The output `digest` is that of the published CXG.

    Args:
        dataset: The folder, prefix or file to verify.
        h5ad: The path inside the dataset of the h5ad file, or of any other source that export-cxg reads.
        destination: Where to publish the CXG.
        manifest: The manifest, if it is not at the top of the dataset.
        layout: How to store the matrix: fast, compact, dense or legacy.
        layer: The matrix to export, as the name of a layer or raw. The default is X.
        gene_names: The var column that names genes. The default is feature_name, or else the index.
        title: The title that Explorer shows.
        about: The URL of a page about the dataset.
        overwrite: Replace a CXG that is at the destination.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        keep_obs: Publish only these obs columns, given as names or globs. By default all are published.
        drop_obs: Leave out these obs columns, given as names or globs.
        where: Publish only the cells that meet all these conditions, such as tissue=lung or age>=18.
        obs: The path inside the dataset of a CSV or Parquet table of cell annotations to add.
        categorical: Treat these obs columns as categories, for example cluster numbers.
        embeddings: Publish only these embeddings. Write umap=UMAP_1+UMAP_2 to make one from two columns.
        gene_sets: The path inside the dataset of a CSV file of gene sets.
        modality: The modality to export from MuData, or the feature type of a 10x matrix.
    """
    verified = VerifiedDataset(dataset, manifest, allow_damaged)
    export = export_cxg(
        source=verified.locate(h5ad, "cells"),
        source_digest=verified.outputs["digest"],
        destination=destination,
        layout=layout,
        layer=layer,
        gene_names=gene_names,
        title=title,
        about=about,
        overwrite=overwrite,
        keep_obs=keep_obs,
        drop_obs=drop_obs,
        where=where,
        obs=verified.locate(obs, optional=True),
        categorical=categorical,
        embeddings=embeddings,
        gene_sets=verified.locate(gene_sets, optional=True),
        modality=modality,
    ).after(require_destination(destination=destination))
    recorded = record_manifest(dataset=destination, count_rows=False).after(export)
    return Published(
        n_obs=export.outputs["n_obs"],
        n_var=export.outputs["n_var"],
        digest=recorded.outputs["digest"],
        findings=verified.outputs["findings"],
        verification_report=verified.outputs["report"],
        cxg_manifest=recorded.outputs["manifest"],
        export_report=export.outputs["report"],
    )
