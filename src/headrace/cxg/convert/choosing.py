"""Narrows a source to the cells, columns and embeddings to publish, leaving no trace of the rest."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from headrace.cxg.changes import Change
from headrace.cxg.columns import Rows, as_text, take, without_unused
from headrace.cxg.conditions import matching
from headrace.cxg.convert.additions import from_columns, join_table, make_categorical, report_unmatched
from headrace.cxg.convert.identifiers import point_out_identifiers
from headrace.cxg.convert.traces import holds, point_out_traces
from headrace.cxg.lines import even_lines, some_lines, some_places
from headrace.cxg.names import matches
from headrace.cxg.options import Options
from headrace.cxg.sources.source import Embedding, Frame, Properties, Source
from headrace.errors import InputError
from headrace.formats.h5ad import Column
from headrace.phrases import counted

# The changes for these elements list their entries, whose names may contain a dropped column or label.
_LISTS = ("uns", "obsp", "varm", "varp")
# ATAC coverage is summed by the labels of this column.
_COVERAGE_COLUMN = "cell_type"
_NUMBERED = re.compile("cell-[0-9]+")


def choose(
    source: Source, options: Options, saved_labels: Collection[str], changes: list[Change]
) -> tuple[Source, bool]:
    """Applies the options that add and select, and also returns whether to leave out the cell names.

    `drop_obs` may name one of `saved_labels` too.
    """
    obs, table = join_table(source.obs, options, changes) if options.obs else (source.obs, None)
    obs = make_categorical(obs, options.categorical, changes)
    embeddings = _embeddings(source, obs, options.embeddings)
    # The index may be called name_1 or have a name from another converter, and name_0 must still hide it.
    index_names = {"name_0", obs.with_index()[0]}
    numbered = not index_names.isdisjoint(options.drop_obs)
    rows = _rows(obs, options, source.name)
    kept, dropped = _kept_and_dropped(obs, options, saved_labels, index_names)
    columns = {name: c if rows is None else without_unused(take(c, rows)) for name, c in obs.columns.items()}
    left_out = {name: columns.pop(name) for name in obs.columns if name not in kept}
    unwanted = [key for key in source.embeddings if key not in embeddings]
    if left_out or options.embeddings is not None or rows is not None:
        changes[:] = _without_traces(changes, left_out, columns, options.embeddings is not None)
    if table:
        report_unmatched(table, obs.index, rows, changes, named=not numbered)
        used = options.where or any("=" in text for text in options.embeddings or ())
        if not used and kept.isdisjoint(table.columns):
            detail = "none of the table's columns is published, because `keep_obs` and `drop_obs` also apply"
            changes.append(Change("warning", "obs", detail))
    for key, embedding in embeddings.items():
        if key in source.embeddings and embedding.read is not source.embeddings[key].read:
            changes.append(Change("replaced", embedding.element, "by two columns of obs, as asked"))
    var = source.var
    if (left_out or rows is not None) and any("-" in name for name in var.columns):
        var = _without_batch_columns(var, _labels(obs.columns) - _labels(columns), options.gene_names)
    for element, noun, number in (
        ("obs", "cell", 0 if rows is None else len(obs.index) - len(rows)),
        ("obs", "column", len(left_out)),
        ("obsm", "embedding", len(unwanted)),
    ):
        if number:
            changes.append(Change("omitted", element, f"{counted(number, noun)} left out, as asked"))
    if number := len(source.var.columns) - len(var.columns):
        detail = f"{counted(number, 'column')} named after a label that was left out"
        changes.append(Change("omitted", "var", detail))
    if source.coverage and (rows is not None or not _same_groups(source.obs.columns, columns)):
        detail = "ATAC coverage was computed from cells or cell types that were left out or changed"
        changes.append(Change("dropped", "coverage", detail))
        source = replace(source, coverage=None)
    source = replace(
        source,
        obs=replace(obs, index=obs.index if rows is None else obs.index[rows], columns=columns),
        var=var,
        embeddings=embeddings,
        properties=_properties(source.properties, left_out, unwanted, embeddings),
    )
    point_out_identifiers(source.obs, changes)
    point_out_traces(source.obs, left_out, dropped, changes, numbered=numbered)
    return source if rows is None else _with_rows(source, rows, len(obs.index)), numbered


def without_cell_names(obs: Frame, changes: list[Change]) -> Frame:
    """Replaces the cell names with numbers."""
    # Numbering them again would give one cell's name to another, and with it the labels that people saved.
    if all(map(_NUMBERED.fullmatch, obs.index)):
        return obs
    changes.append(Change("replaced", "obs/index", "by cell-1, cell-2 and so on, as asked"))
    return replace(obs, index=np.array([f"cell-{n + 1}" for n in range(len(obs.index))], object))


def _rows(obs: Frame, options: Options, owner: str) -> Rows | None:
    if not options.where:
        return None
    columns = obs.with_index()[1]
    rows = matching(options.where, columns, columns.__getitem__, len(obs.index), owner)
    if not len(rows):
        raise InputError(f"no cell of {owner} meets every condition of `where`")
    return rows


def _kept_and_dropped(
    obs: Frame, options: Options, saved: Collection[str], index_names: Collection[str]
) -> tuple[set[str], set[str]]:
    kept: Iterable[str] = obs.columns
    if options.keep_obs is not None:
        kept = matches(options.keep_obs, obs.with_index()[1], "obs", "column", "keep_obs")
    # The index is not among the names to match, so that a glob never drops the cell names.
    patterns = [name for name in options.drop_obs if name in obs.columns or name not in index_names]
    dropped = set(matches(patterns, [*obs.columns, *saved], "obs", "column", "drop_obs"))
    return set(kept) - dropped, dropped


def _labels(columns: Mapping[str, Column]) -> set[str]:
    """Returns the categories of the categorical columns, and the values of the text columns."""
    labels: set[str] = set()
    for column in columns.values():
        if column.categories is not None:
            labels.update(map(str, column.categories))
        elif column.values.dtype.kind == "O":
            labels.update(column.values.tolist())
    return labels


def _without_batch_columns(var: Frame, gone: Collection[str], gene_names: str) -> Frame:
    """Concatenating AnnData gives each batch its own columns of `var`, such as `n_cells-DONOR`."""

    def is_of_one_gone(name: str) -> bool:
        endings = (name[place + 1 :] for place, sign in enumerate(name) if sign == "-")
        return name not in (gene_names, var.index_name) and any(e in gone and holds(name, e) for e in endings)

    return replace(var, columns={name: c for name, c in var.columns.items() if not is_of_one_gone(name)})


def _same_groups(old: Mapping[str, Column], new: Mapping[str, Column]) -> bool:
    if _COVERAGE_COLUMN not in old:
        return True
    if _COVERAGE_COLUMN not in new:
        return False
    return np.array_equal(as_text(old[_COVERAGE_COLUMN])[0], as_text(new[_COVERAGE_COLUMN])[0])


def _embeddings(source: Source, obs: Frame, wanted: Iterable[str] | None) -> dict[str, Embedding]:
    if wanted is None:
        return dict(source.embeddings)
    # X_ may be left off a name. If both umap and X_umap exist, `umap` means the former.
    keys = {key.removeprefix("X_"): key for key in source.embeddings} | {
        key: key for key in source.embeddings
    }
    chosen, made = {}, {}
    for text in wanted:
        name, equals, recipe = (part.strip() for part in text.partition("="))
        if equals and text not in keys:
            name = name.removeprefix("X_")
            if not name or f"X_{name}" in made:
                raise InputError(f"`embeddings`: {text!r} needs a name of its own before the =")
            made[f"X_{name}"] = replace(from_columns(f"obsm/X_{name}", recipe, obs.columns), named=True)
        else:
            for match in matches([text], keys, source.name, "embedding", "embeddings"):
                chosen[keys[match]] = replace(source.embeddings[keys[match]], named=match == text)
    return {key: value for key, value in chosen.items() if f"X_{key}" not in made} | made


def _without_traces(
    changes: list[Change], left_out: Collection[str], kept: Collection[str], some_embeddings: bool
) -> list[Change]:
    """Removes what reading the source noted about things that were then left out."""
    mentions = re.compile("|".join(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])" for name in left_out) or "(?!)")
    clean = []
    for change in changes:
        group, _, name = change.element.partition("/")
        if change.element in _LISTS:
            clean.append(replace(change, detail="a CXG cannot store its entries"))
        elif group in ("obsm", "emb") and some_embeddings:
            continue
        elif (group == "obs" and name in kept) or not mentions.search(name):
            clean.append(change)
    return clean


def _properties(
    given: Properties, left_out: Mapping[str, Column], unwanted: list[str], embeddings: Collection[str]
) -> Properties:
    corpora = dict(given.corpora)
    if isinstance(batches := corpora.get("batch_condition"), list | str) and left_out:
        names = [batches] if isinstance(batches, str) else batches
        corpora["batch_condition"] = [name for name in names if str(name) not in left_out]
        if not corpora["batch_condition"]:
            del corpora["batch_condition"]
    gone = {key.removeprefix("X_") for key in unwanted} - {key.removeprefix("X_") for key in embeddings}
    if str(corpora.get("default_embedding")).removeprefix("X_") in gone:
        del corpora["default_embedding"]
    # A slide is often named after its sample.
    secret = {text for column in left_out.values() for text in as_text(column)[0]} if given.spatial else ()
    spatial = {
        "library" if name in secret or any(holds(name, text) for text in secret) else name: value
        for name, value in given.spatial.items()
    }
    return replace(given, corpora=corpora, spatial={} if "spatial" in gone else spatial)


def _with_rows(source: Source, rows: Rows, total: int) -> Source:
    def narrowed(embedding: Embedding) -> Embedding:
        if embedding.shape[0] != total:
            return embedding
        lines = some_lines(even_lines(embedding.shape, embedding.read), rows, np.concatenate)
        return replace(
            embedding,
            shape=(len(rows), embedding.shape[1]),
            read=lines.read,
            read_plane=None,
            as_stored=False,
        )

    return replace(
        source,
        lines=some_lines(source.lines, rows) if source.by_rows else some_places(source.lines, rows),
        embeddings={key: narrowed(embedding) for key, embedding in source.embeddings.items()},
    )
