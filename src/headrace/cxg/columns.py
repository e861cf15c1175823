"""Takes rows from an annotation column, and turns its values into labels."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace.formats.h5ad import Column

Rows = NDArray[np.int64]
# The label that a CXG gives a missing value.
MISSING = "nan"


def label_text(value: object) -> str:
    """Writes a whole number without a decimal point, as a browser does."""
    if isinstance(value, float | np.floating) and abs(float(value)) < 2**64 and value == int(value):
        return str(int(value))
    return str(value)


def missing_rows(column: Column) -> NDArray[np.bool_]:
    """Says which rows have no value."""
    if column.categories is not None:
        return column.values < 0
    missing = np.zeros(len(column.values), bool) if column.missing is None else column.missing
    return missing | np.isnan(column.values) if column.values.dtype.kind == "f" else missing


def as_text(column: Column) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
    """Returns each row as text, empty where it is missing, and which rows those are."""
    values, missing = column.values, missing_rows(column)
    if column.categories is not None:
        return np.array([*map(label_text, column.categories), ""], object)[values], missing
    if values.dtype.kind == "f":
        values = np.array([label_text(value) for value in values.tolist()], object)
    elif values.dtype.kind != "O":
        values = np.array([str(value) for value in values], object)
    return (np.where(missing, "", values) if missing.any() else values), missing


def as_points(axes: Iterable[Column]) -> NDArray[Any]:
    """Puts columns of numbers side by side, with NaN for a missing value."""
    return np.column_stack([np.where(missing_rows(axis), np.nan, axis.values) for axis in axes])


def sample_rows(length: int) -> Rows:
    """Returns up to 1,000 rows, evenly spread."""
    return np.unique(np.linspace(0, length - 1, 1000).astype(np.int64))


def take(column: Column, rows: Rows) -> Column:
    """Returns those rows, with a missing value for each -1."""
    values, absent = column.values[rows], rows < 0
    if column.categories is not None:
        return Column(np.where(absent, -1, values.astype(np.int32)), column.categories)
    missing = absent if column.missing is None else absent | column.missing[rows]
    if not missing.any():
        return Column(values)
    if values.dtype.kind == "f":
        return Column(np.where(missing, np.nan, values))
    # Row -1 took the last row's value, which must not be published.
    values[missing] = "" if values.dtype.kind == "O" else 0
    return Column(values, missing=missing)


def without_unused(column: Column) -> Column:
    """Removes the categories that no row has."""
    if column.categories is None:
        return column
    used = np.bincount(column.values[column.values >= 0], minlength=len(column.categories)) > 0
    codes = np.append(np.cumsum(used) - 1, -1).astype(np.int32)
    return Column(codes[column.values], column.categories[used])


def distinct(texts: list[str]) -> tuple[list[str], Rows]:
    """Returns the different texts, and each row's place among them."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return list(places), np.fromiter(map(places.__getitem__, texts), np.int64, len(texts))


def as_categorical(column: Column) -> Column:
    """Makes each value a category. The categories are in natural order, and empty text is missing."""
    if column.categories is not None:
        return column
    values = column.values
    present = ~missing_rows(column)
    codes = np.full(len(values), -1, np.int32)
    if values.dtype.kind in "iuf":
        categories, codes[present] = np.unique(values[present], return_inverse=True)
        return Column(codes, categories)
    texts, places = distinct(as_text(column)[0].tolist())
    labels = sorted(filter(None, texts), key=_natural)
    code_of = {label: code for code, label in enumerate(labels)}
    codes[:] = np.array([code_of.get(text, -1) for text in texts], np.int32)[places]
    return Column(codes, np.array(labels, object))


def _natural(label: str) -> list[Any]:
    return [
        (len(part), part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", label))
    ]


def places_of(names: NDArray[np.object_]) -> dict[str, int]:
    """Returns each name's row, or -1 for one that repeats."""
    places: dict[str, int] = {}
    for place, name in enumerate(names.tolist()):
        places[name] = -1 if name in places else place
    return places


def rows_by_name(wanted: NDArray[np.object_], known: NDArray[np.object_]) -> Rows:
    """Returns the row in `known` of each wanted name: -1 for one that is absent, or that repeats there."""
    if np.array_equal(wanted, known):
        return np.arange(len(known))
    places = places_of(known)
    return np.array([places.get(name, -1) for name in wanted.tolist()], np.int64)
