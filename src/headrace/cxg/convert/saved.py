"""Carries what people saved in Explorer into a new CXG, from its source and from the CXG that it replaces."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_text, rows_by_name, take, without_unused
from headrace.cxg.convert.genes import with_new_names
from headrace.cxg.names import free_name, is_picked, listing
from headrace.cxg.read.saved import Saved, UserWork
from headrace.errors import InputError
from headrace.formats.h5ad import Column
from headrace.phrases import counted

# The client's label for a cell that has not been given one.
_UNASSIGNED = "unassigned"


def label_names(saved: Sequence[Saved]) -> list[str]:
    """Returns the names by which `drop_obs` can leave saved labels out: `COLUMN` and `USER/COLUMN`."""
    pairs = [(user, name) for one in saved for user, work in one.users.items() for name in work.labels]
    return [text for user, name in pairs for text in (name, f"{user}/{name}")]


def carry_saved(
    saved: Sequence[Saved],
    cells: NDArray[np.object_],
    drop: Iterable[str],
    renamed: Mapping[str, str],
    changes: list[Change],
) -> dict[str, UserWork]:
    """Matches labels with the new `cells` by name. Differing columns of one name are both kept."""
    labels: dict[str, dict[str, Column]] = {}
    gene_sets: dict[str, str] = {}
    for one in saved:
        rows = rows_by_name(cells, one.cells) if one.users else np.arange(0)
        for user, work in one.users.items():
            kept = labels.setdefault(user, {})
            wanted = {name: c for name, c in work.labels.items() if not _dropped(user, name, drop)}
            if left_out := len(work.labels) - len(wanted):
                detail = f"{counted(left_out, 'column')} of labels saved in Explorer, left out as asked"
                changes.append(Change("dropped", user, detail))
            if wanted:
                _check_cells(one, user, rows, changes)
            for name, column in wanted.items():
                new = _for_rows(column, rows)
                if name not in kept or not np.array_equal(as_text(kept[name])[0], as_text(new)[0]):
                    kept[free_name(name, kept)] = new
            if work.gene_sets:
                text = with_new_names(work.gene_sets, renamed)
                if gene_sets.setdefault(user, text) != text:
                    detail = f"the gene sets saved in {one.name}, in favour of those in the replaced CXG"
                    changes.append(Change("dropped", user, detail))
    carried = {user: UserWork(columns, gene_sets.get(user, "")) for user, columns in labels.items()}
    for user, work in carried.items():
        parts = [f"the labels {listing(work.labels)}"] * bool(work.labels) + ["gene sets"] * bool(
            work.gene_sets
        )
        if parts:
            detail = f"kept {' and '.join(parts)}, which this person saved in Explorer, in the new CXG"
            changes.append(Change("warning", user, detail))
    return {user: work for user, work in carried.items() if work.labels or work.gene_sets}


def _dropped(user: str, name: str, patterns: Iterable[str]) -> bool:
    return is_picked(name, patterns) or is_picked(f"{user}/{name}", patterns)


def _check_cells(saved: Saved, user: str, rows: NDArray[np.int64], changes: list[Change]) -> None:
    found = len(np.unique(rows[rows >= 0]))
    if not found:
        raise InputError(
            f"{saved.name} holds labels that {user!r} saved in Explorer, and none of its cells can be found "
            f"by name in the new CXG. Choose another place, or discard them with '{user}/*' in `drop_obs`"
        )
    if lost := len(saved.cells) - found:
        detail = f"the labels saved in Explorer for {counted(lost, 'cell')} that the new CXG does not have"
        changes.append(Change("dropped", user, detail))


def _for_rows(column: Column, rows: NDArray[np.int64]) -> Column:
    if np.array_equal(rows, np.arange(len(column.values))):
        return column
    column = without_unused(take(column, rows))
    if column.categories is None or (rows >= 0).all():
        return column
    categories = list(dict.fromkeys([*column.categories.tolist(), _UNASSIGNED]))
    return Column(
        np.where(rows < 0, categories.index(_UNASSIGNED), column.values), np.array(categories, object)
    )
