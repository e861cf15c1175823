"""Applies the options that add to a source: `obs`, `categorical`, and embeddings made from columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from headrace import storage
from headrace.cxg.changes import Change
from headrace.cxg.columns import Rows, as_categorical, as_points
from headrace.cxg.convert.columns import too_many_labels
from headrace.cxg.names import free_name, is_picked, listing, matches, unknown
from headrace.cxg.options import Options
from headrace.cxg.sources.source import Embedding, Frame, in_memory
from headrace.cxg.tables.cells import CellTable, read_cell_table
from headrace.errors import InputError
from headrace.formats.h5ad import Column
from headrace.phrases import counted


def join_table(obs: Frame, options: Options, changes: list[Change]) -> tuple[Frame, CellTable]:
    """Adds the columns of the table `obs`. One that has the name of an old column takes its place."""
    notes: list[Change] = []
    table = read_cell_table(options.obs, obs.index, notes, lambda name: is_picked(name, options.categorical))
    # A value that a warning quotes may be that of a cell which is left out.
    changes += [
        replace(note, detail=note.detail.partition(": ")[0])
        if options.where and note.kind == "warning"
        else note
        for note in notes
    ]
    columns = dict(obs.columns)
    for name, column in table.columns.items():
        new = free_name(name, {name, *columns, *table.columns}) if name == obs.index_name else name
        if new != name:
            changes.append(
                Change("renamed", f"obs/{name}", f"to {new!r}: the column of cell names has that name")
            )
        if new in columns:
            changes.append(Change("replaced", f"obs/{name}", f"from {storage.display(options.obs)}"))
        columns[new] = column
    return replace(obs, columns=columns), table


def report_unmatched(
    table: CellTable, cells: NDArray[np.object_], rows: Rows | None, changes: list[Change], *, named: bool
) -> None:
    """Warns about cells without a row and rows without a cell. It never names a cell that is left out."""
    unmatched = cells[~table.matched] if rows is None else cells[rows][~table.matched[rows]]
    if len(unmatched):
        detail = f"{counted(len(unmatched), 'cell')} with no row in the table, given missing values"
        changes.append(Change("warning", "obs", f"{detail}: {listing(unmatched)}" if named else detail))
    if table.extra:
        detail = f"{counted(len(table.extra), 'row')} of the table that matched no cell"
        detail += f": {listing(table.extra)}" if named and rows is None else ""
        changes.append(Change("warning", "obs", detail))


def make_categorical(obs: Frame, patterns: Iterable[str], changes: list[Change]) -> Frame:
    """Turns the columns that match into categories."""
    columns = dict(obs.columns)
    for name in matches(patterns, columns, "obs", "column", "categorical"):
        if columns[name].categories is None and columns[name].values.dtype.kind != "b":
            columns[name] = column = as_categorical(columns[name])
            count = int(column.values.max()) + 1
            if too_many_labels(count, len(obs.index)):
                raise InputError(f"obs/{name} has {count:,} different values: too many for `categorical`")
            changes.append(Change("cast", f"obs/{name}", f"to a categorical with {counted(count, 'label')}"))
    return replace(obs, columns=columns)


def from_columns(element: str, recipe: str, columns: Mapping[str, Column]) -> Embedding:
    """Makes an embedding from `X+Y`, in which a column's own name may hold a plus sign."""
    cuts = [place for place, sign in enumerate(recipe) if sign == "+"]
    pairs = [(recipe[:cut].strip(), recipe[cut + 1 :].strip()) for cut in cuts]
    if not pairs:
        raise InputError(f"`embeddings` takes NAME=COLUMN+COLUMN, such as umap=UMAP_1+UMAP_2, not {recipe!r}")
    pair = max(pairs, key=lambda names: sum(name in columns for name in names))
    if absent := [name for name in pair if name not in columns]:
        raise unknown("obs", "column", absent, columns)
    for name in pair:
        if columns[name].categories is not None or columns[name].values.dtype.kind not in "iuf":
            raise InputError(f"obs/{name} does not hold numbers, so it cannot be an axis of an embedding")
    return in_memory(element, as_points(columns[name] for name in pair))
