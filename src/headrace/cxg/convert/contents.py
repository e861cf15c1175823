"""Decides all that a new CXG will hold, before any of it is written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.cxg.changes import Change
from headrace.cxg.convert.choosing import choose, without_cell_names
from headrace.cxg.convert.colors import complete_colors
from headrace.cxg.convert.columns import Annotations, encode_frame
from headrace.cxg.convert.embeddings import choose_embeddings, default_embedding
from headrace.cxg.convert.genes import Genes, name_genes, with_new_names
from headrace.cxg.convert.saved import carry_saved, label_names
from headrace.cxg.convert.values import CleanMatrix
from headrace.cxg.options import Options, is_link
from headrace.cxg.read.saved import Saved, UserWork
from headrace.cxg.sources.source import Embedding, Frame, Source
from headrace.cxg.tables.gene_sets import read_gene_sets

_ENDINGS = re.compile(r"(\.(h5ad|h5mu|h5|mtx|zarr|cxg))?(\.zip)?(\.gz)?$")


@dataclass(frozen=True)
class Contents:
    """What is written and then read back. `metadata`, `frames` and `saved` are keyed by their folders."""

    shape: tuple[int, int]
    metadata: Mapping[str, Mapping[str, Any]]
    frames: Mapping[str, Annotations]
    embeddings: Mapping[str, Embedding]
    matrix: CleanMatrix
    coverage: Path | None
    saved: Mapping[str, UserWork]

    def summary(self) -> dict[str, Any]:
        """Returns the fields that the results of an export and of an update share."""
        group = self.metadata["cxg_group_metadata"]
        return {
            "n_obs": self.shape[0],
            "n_var": self.shape[1],
            "version": group["cxg_version"],
            "title": group["cxg_properties"]["title"],
            "embeddings": tuple(self.embeddings),
            "obs_columns": tuple(self.frames["obs"].columns),
            "var_columns": tuple(self.frames["var"].columns),
        }


def convert(source: Source, options: Options, replaced: Sequence[Saved], changes: list[Change]) -> Contents:
    """Adds to `changes` all but those of the matrix, which are known only once it has been read.

    `replaced` is what people saved in the CXGs whose place this one will take.
    """
    saved = [*replaced, *filter(None, [source.saved])]
    source, numbered = choose(source, options, label_names(saved), changes)
    embeddings = choose_embeddings(source, changes)
    genes = name_genes(source.var, options.gene_names, changes)
    cells = _with_gene_sets(source.obs, genes, options.gene_sets, changes)
    published = without_cell_names(cells, changes) if numbered else cells
    obs = encode_frame(published, "obs", changes, codes=options.layout != "legacy")
    # Explorer's server decodes codes only for cells.
    var = encode_frame(genes.frame, "var", changes, codes=False)
    metadata = {"cxg_group_metadata": _group_metadata(source, obs, embeddings, options, changes)}
    if source.properties.spatial:
        metadata["uns"] = {"spatial": source.properties.spatial}
    return Contents(
        shape=(len(cells.index), len(genes.frame.index)),
        metadata=metadata,
        frames={"obs": obs, "var": var},
        embeddings=embeddings,
        matrix=CleanMatrix(source),
        coverage=source.coverage,
        saved=carry_saved(saved, cells.index, options.drop_obs, genes.renamed, changes),
    )


def _with_gene_sets(obs: Frame, genes: Genes, table: str, changes: list[Change]) -> Frame:
    """A CXG keeps its gene sets in the metadata of `obs`."""
    stored = obs.metadata.get("genesets")
    if table:
        if stored:
            changes.append(Change("replaced", "gene_sets", f"from {storage.display(table)}"))
        return replace(obs, metadata={"genesets": read_gene_sets(table, genes.shown, changes)})
    return replace(obs, metadata={"genesets": with_new_names(stored, genes.renamed)}) if stored else obs


def _group_metadata(
    source: Source,
    obs: Annotations,
    embeddings: Mapping[str, Embedding],
    options: Options,
    changes: list[Change],
) -> dict[str, Any]:
    given, title, about = source.properties, options.title, options.about
    if given.about and not about:
        if is_link(given.about):
            about = given.about
        else:
            changes.append(Change("dropped", "about", "it must be a web address, as Explorer links to it"))
    corpora = dict(given.corpora)
    if title and "title" in corpora:
        # Explorer's page takes its heading from here where it can.
        corpora["title"] = title
    if "default_embedding" in corpora:
        if default := default_embedding(corpora, embeddings):
            if str(corpora["default_embedding"]).removeprefix("X_") != default:
                corpora["default_embedding"] = f"X_{default}"
        else:
            detail = f"there is no embedding {corpora.pop('default_embedding')!r}"
            changes.append(Change("dropped", "uns/default_embedding", detail))
    file_name = _ENDINGS.sub("", storage.name_of(source.name))
    metadata = {
        "cxg_version": "0.1" if options.layout == "legacy" else "0.3.0",
        "cxg_properties": {"title": title or given.title or file_name, "about": about or None},
        "cxg_category_colors": complete_colors(given.colors, obs, changes),
    }
    if corpora and options.layout == "legacy":
        changes.append(Change("omitted", "corpora", f"version 0.1 cannot store {', '.join(corpora)}"))
    elif corpora:
        metadata["corpora"] = corpora
    return metadata
