"""Makes the features that a schema describes out of a table's columns."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Batch, Table
from headrace.graphs.inputs.disk_rows import changed, copied
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.schema.columns import Columns
from headrace.graphs.inputs.schema.times import in_seconds, times_of
from headrace.graphs.inputs.tables.cell_kinds import CellKind
from headrace.graphs.inputs.tables.feature_columns import values_of
from headrace.graphs.inputs.tables.spool import Column, Spool, side_by_side
from headrace.graphs.inputs.tables.values import (
    MISSING_MARKS,
    NOT_A_NUMBER,
    is_text,
    lookalikes,
    plain,
    require,
    same_numbers,
    suits_float32,
    trimmed,
)
from headrace.graphs.inputs.tables.vectors import vectors_of
from headrace.graphs.model import (
    MAX_CATEGORIES,
    NO_CATEGORY,
    Array,
    FeatureRows,
    FeatureType,
    Labels,
    is_wide,
)
from headrace.graphs.remarks import Remarks, capitalised
from headrace.phrases import first_few

MAX_ONE_HOT = 1024

_FILL_ADVICE = "is missing: `fill` in the schema gives such cells a number"


def feature_values(
    kind: CellKind, what: str, decimal_comma: bool, fill: float | None, column: pa.Array, batch: Batch
) -> Any:
    """Returns one batch of a column: Arrow text for categories, or an array with a row for each cell."""
    if kind is CellKind.TEXT:
        return texts_of(column, batch, what)
    if kind is CellKind.OTHER:
        raise InputError(f"{batch.where(0)}: {what} has the type {column.type}, which cannot be a feature")
    if kind is CellKind.VECTOR:
        return vectors_of(column, batch.where, what)
    if kind is CellKind.LIST:
        return values_of(column, batch.where, what, decimal_comma)
    absent = np.asarray(column.is_null())
    if is_text(column.type):
        column = texts_of(column, batch, what)
        marks = [mark for mark in MISSING_MARKS if fill is not None or mark.lower() != "nan"]
        absent = np.asarray(pc.or_(column.is_null(), pc.is_in(column, pa.array(marks, column.type))))
    elif pa.types.is_floating(column.type) and fill is not None:
        absent = np.asarray(column.is_null(nan_is_null=True))
    if not absent.any():
        return _scalars(kind, column, batch, what, decimal_comma)
    if fill is None:
        raise InputError(f"{batch.where(int(np.argmax(absent)))}: {what} {_FILL_ADVICE}")
    rows = np.flatnonzero(~absent)
    present = Batch([], lambda row: batch.where(int(rows[row])), 0, batch.is_text)
    values = _scalars(kind, column.take(rows), present, what, decimal_comma) if len(rows) else rows
    fills = np.array(fill, np.int64 if fill.is_integer() and abs(fill) < 2**63 else np.float64)
    filled = np.full(
        len(column), fill, values.dtype if values.dtype.kind == "f" else np.result_type(values, fills)
    )
    filled[rows] = values
    return filled


def _scalars(kind: CellKind, column: pa.Array, batch: Batch, what: str, decimal_comma: bool) -> Array:
    if kind is CellKind.DATE:
        dates = times_of(column, batch, decimal_comma=decimal_comma, what=what)
        return in_seconds(dates) if dates.dtype.kind == "M" else dates
    if kind is CellKind.TRUTH:
        words = pc.utf8_lower(column)
        known = pc.is_in(words, pa.array(["true", "false"], words.type))
        require(np.asarray(known), column, batch.where, what, "is neither true nor false")
        return np.asarray(pc.equal(words, "true"))
    try:
        return values_of(column, batch.where, what, decimal_comma, exact=True)
    except InputError as error:
        if NOT_A_NUMBER not in str(error):
            raise
        raise InputError(
            f"{error}. If the column holds codes, list it under `categories`. If the value is unknown, leave "
            "the cell empty and set `fill`"
        ) from None


def texts_of(column: pa.Array, batch: Batch, what: str) -> pa.Array:
    """Returns cells as text, with null for an empty one."""
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if pa.types.is_nested(column.type):
        raise InputError(f"{batch.where(0)}: {what} has the type {column.type}, which is not text")
    column = column.cast(pa.large_binary() if is_text(column.type) else pa.large_string()).fill_null("")
    column = plain(column, batch.where, what)
    column = trimmed(column, batch.where, what, may_be_empty=True, keep_spaces=not batch.is_text)
    return pc.if_else(pc.equal(column, ""), pa.scalar(None, column.type), column)


class FeatureColumn:
    """One column's values as they are read. Text is kept as numbers, which stand for the texts in `seen`."""

    def __init__(self, table: Table, position: int, spool: Spool, known: Sequence[str] | None) -> None:
        self.name, self.label = table.name_of(position), table.label(position)
        self.values, self._spool, self._table = Column(), spool, table.name
        self.seen = None if known is None else pa.array(known, pa.large_string())

    def add(self, part: Any, batch: Batch) -> None:
        if isinstance(part, pa.Array):
            found = pc.unique(part).drop_null().cast(pa.large_string())
            self.seen = found if self.seen is None else pc.unique(pa.concat_arrays([self.seen, found]))
            if len(self.seen) > MAX_CATEGORIES:
                raise InputError(
                    f"{self._table}: {self.label} has more than {MAX_CATEGORIES:,} different texts, which is "
                    "the most for a feature. Leave it out"
                )
            part = pc.index_in(part.cast(pa.large_string()), self.seen).fill_null(NO_CATEGORY).to_numpy()
        if not self.values.fits(part):
            raise InputError(f"{batch.where(0)}: the lists of {self.label} change in length")
        self.values.add(part, self._spool)

    def has_large_integers(self) -> bool:
        return any(dtype.kind in "iu" for dtype in self.values.dtypes) and any(
            part.dtype.kind in "iu" and np.abs(part).max(initial=0) > 2**53 for part in self.values.parts()
        )


def live_categories(table: Table, columns: Columns, live: Mapping[str, FeatureType]) -> dict[int, list[str]]:
    """Returns the categories that the live graph has for each column of text, also inside a matrix."""
    known = {}
    for name, given in columns.features.items():
        if name in live and isinstance(given, int):
            known[given] = list(live[name].categories)
        for at in given if name in live and isinstance(given, list) else ():
            start = f"{table.name_of(at) or at + 1}="
            known[at] = [own.removeprefix(start) for own in live[name].columns if own.startswith(start)]
    return {at: categories for at, categories in known.items() if categories}


def features_of(
    table: Table,
    columns: Columns,
    read: Mapping[int, FeatureColumn],
    live: Mapping[str, FeatureType],
    budget: Budget,
    remarks: Remarks,
) -> tuple[dict[str, FeatureRows], dict[str, Labels]]:
    """One column keeps its kind of value. A list of columns makes a matrix of floats, with text one-hot."""
    arrays, labels = {}, {}
    for name, given in columns.features.items():
        what = f"the feature {name!r} of {table.name}"
        if isinstance(given, list):
            matrix, labels[name] = _matrix({at: read[at] for at in given}, what, is_wide(live, name), remarks)
            arrays[name] = copied(matrix, budget, what)
        elif (column := read[given]).seen is not None:
            codes, categories = _coded(column, what, remarks)
            arrays[name], labels[name] = copied(codes, budget, what), Labels(categories=categories)
        else:
            rows = column.values.rows()
            if rows.dtype.kind == "f" and column.has_large_integers():
                raise InputError(f"{what}: {column.label} mixes fractions with integers too large for floats")
            narrows = table.sample is not None and rows.dtype.kind == "f" and not is_wide(live, name)
            narrows = narrows and suits_float32(rows, column.name)
            arrays[name] = column.values.settled(budget, what, np.dtype(np.float32) if narrows else None)
    return arrays, labels


def _matrix(
    columns: Mapping[int, FeatureColumn], what: str, keeps_digits: bool, remarks: Remarks
) -> tuple[FeatureRows, Labels]:
    blocks: list[FeatureRows] = []
    names: list[str] = []
    wide = []
    for position, column in columns.items():
        name, label = column.name or str(position + 1), column.label
        if column.seen is not None:
            codes, categories = _coded(column, what, remarks)
            if len(categories) > MAX_ONE_HOT:
                raise InputError(
                    f"{what}: {label} has {len(categories):,} different texts, and the most is "
                    f"{MAX_ONE_HOT:,}. Leave it out, or make it a feature of its own"
                )
            blocks.append(changed(codes, partial(_one_hot, len(categories))))
            names += [f"{name}={category}" for category in categories]
            continue
        blocks.append(rows := column.values.rows())
        names += [f"{name}[{at}]" for at in range(prod(rows.shape[1:]))] if rows.shape[1:] else [name]
        if column.has_large_integers():
            raise InputError(
                f"{what}: {label} has integers too large for floats: make it a feature of its own"
            )
        if not (keeps_digits or suits_float32(rows, name)):
            wide.append(label)
    if wide:
        remarks.warn(
            f"{capitalised(what)} is float64, since float32 would change {wide[0]}. "
            "To keep it float32, make that column a feature of its own."
        )
    dtype = np.dtype(np.float64 if wide or keeps_digits else np.float32)
    return side_by_side(blocks, dtype), Labels(tuple(names))


def _one_hot(count: int, codes: Array) -> Array:
    return np.asarray(codes[:, None] == np.arange(count))


def _coded(column: FeatureColumn, what: str, remarks: Remarks) -> tuple[FeatureRows, tuple[str, ...]]:
    """Numbers the categories in sorted order, by value if all are whole numbers."""
    assert column.seen is not None
    categories = column.seen.sort()
    if pc.all(pc.match_substring_regex(categories, r"^-?\d{1,18}$")).as_py():
        categories = categories.take(pc.sort_indices(categories.cast(pa.int64())))
    if alike := lookalikes(categories) or same_numbers(categories):
        remarks.warn(f"In {what}, {alike}, and are separate categories.")
    if marks := categories.filter(pc.is_in(categories, pa.array(MISSING_MARKS, categories.type))).to_pylist():
        remarks.warn(
            f"In {what}, {first_few([repr(mark) for mark in marks])} in {column.label} is taken as a "
            "category, not as a missing value. If the value is unknown, leave the cell empty."
        )
    # The code -1 takes the last of these.
    ranks = np.array([*pc.index_in(column.seen, categories).to_pylist(), NO_CATEGORY], np.int64)
    return changed(column.values.rows(), ranks.take), tuple(categories.to_pylist())
