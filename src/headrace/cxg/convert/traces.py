"""Finds the values of a column that was left out in the cell names, in other columns and in other names."""

import re
from collections.abc import Collection, Iterable, Mapping

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_text, sample_rows, take
from headrace.cxg.sources.source import Frame
from headrace.formats.h5ad import Column

# A shorter value turns up inside a word or a number by chance.
_SHORTEST = 4
_COMMON = frozenset({"true", "false", "nan", "none", "na", "unknown"})
# The CELLxGENE schema stores each field twice: as a label, and as an id in a column with this ending.
_ONTOLOGY = "_ontology_term_id"


def holds(text: str, value: str) -> bool:
    """Says whether `value` is in `text`, and is long enough or stands apart enough not to be by chance."""
    text, value = text.lower(), value.lower()
    if value not in text or value in _COMMON or len(value) < 2:
        return False
    if len(value) >= _SHORTEST:
        return True
    return not value.isdecimal() and bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text))


def point_out_traces(
    obs: Frame,
    left_out: Mapping[str, Column],
    dropped: Collection[str],
    changes: list[Change],
    *,
    numbered: bool,
) -> None:
    """Warns about what is published and repeats what was left out. It looks at a sample of the cells.

    Published columns are compared only with the columns that `drop_obs` `dropped`, and with the cell names
    if those are to be `numbered`. Somebody who lists columns in `keep_obs` has chosen each of them.
    """
    rows = sample_rows(len(obs.index))
    gone = {name: as_text(take(column, rows))[0].tolist() for name, column in left_out.items()}
    if not numbered and any(_repeats(obs.index[rows], values) for values in gone.values()):
        detail = (
            "the cell names contain the values of a column that was left out. "
            "Add name_0 to `drop_obs` to number the cells instead"
        )
        changes.append(Change("warning", "obs/index", detail))
    gone = {name: values for name, values in gone.items() if name in dropped}
    fields = {name.removesuffix(_ONTOLOGY) for name in gone}
    for name, column in obs.columns.items() if gone or numbered else ():
        texts = as_text(take(column, rows))[0]
        if name.removesuffix(_ONTOLOGY) in fields or any(_repeats(texts, values) for values in gone.values()):
            detail = "it reveals the values of a column that was left out. Consider adding it to `drop_obs`"
            changes.append(Change("warning", f"obs/{name}", detail))
        elif numbered and _repeats(texts, obs.index[rows].tolist()):
            detail = "it repeats the cell names that were left out. Consider adding it to `drop_obs`"
            changes.append(Change("warning", f"obs/{name}", detail))


def _repeats(texts: Iterable[str], values: list[str]) -> bool:
    """True if most cells repeat their value, or if a value is repeated by all of several cells."""
    found = list(map(holds, texts, values))
    if not any(found):
        return False
    missed = {value for value, hit in zip(values, found, strict=True) if not hit}
    return sum(found) > len(values) / 2 or sum(value not in missed for value in values) >= 10
