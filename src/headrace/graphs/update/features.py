"""Brings the feature rows of an update into the form that the live feature has."""

from dataclasses import replace

import numpy as np

from headrace.errors import InputError
from headrace.graphs.model import (
    MAX_CATEGORIES,
    NO_CATEGORY,
    Array,
    FeatureRows,
    FeatureType,
    Labels,
    apparent_unit,
)
from headrace.graphs.remarks import Remarks, capitalised, quoted
from headrace.phrases import first_few

_RELOAD = "load the graph again to change that"


def conformed(
    values: FeatureRows, labels: Labels, live: FeatureType, what: str, remarks: Remarks
) -> tuple[FeatureRows, FeatureType]:
    """Returns the rows as they will be stored, and the feature's type with any new categories."""
    if not len(values):
        return np.empty((0, *live.shape), live.dtype), live
    if bool(labels.categories) != bool(live.categories):
        raise InputError(
            f"{what} holds categories in the live graph and numbers here: give it in a schema document, "
            "with its column under `categories`"
            if live.categories
            else f"{what} holds numbers in the live graph, not text such as {quoted(labels.categories[0])}"
        )
    if live.categories:
        categories, numbers = after_live(live.categories, labels.categories, what)
        return numbers.take(values[:]), replace(live, categories=categories)
    if labels.columns and live.columns and labels.columns != live.columns:
        values = _by_column(values[:], labels.columns, live.columns, what)
    if values.shape[1:] != live.shape:
        raise InputError(
            f"{what} has rows of the shape {list(live.shape)} in the live graph and "
            f"{list(values.shape[1:])} here: {_RELOAD}"
        )
    if labels.unit != live.unit:
        values = _in_unit(values[:], labels.unit, live.unit, what)
    if values.dtype != live.dtype:
        values = _cast(values[:], np.dtype(live.dtype), what, remarks)
    return values, live


def after_live(live: tuple[str, ...], given: tuple[str, ...], what: str) -> tuple[tuple[str, ...], Array]:
    """Returns the live categories and then the new ones, and the number there of each given code."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(live + given))}
    if len(numbers) > MAX_CATEGORIES:
        raise InputError(f"{what} would have {len(numbers):,} categories, and the most is {MAX_CATEGORIES:,}")
    # The code -1 takes the last of these.
    return tuple(numbers), np.array([*(numbers[name] for name in given), NO_CATEGORY], np.int64)


def _by_column(values: Array, given: tuple[str, ...], live: tuple[str, ...], what: str) -> Array:
    if len(set(given)) < len(given) or len(set(live)) < len(live):
        raise InputError(f"{what} has two columns of one name, so give them in the live graph's order")
    if extra := [name for name in given if name not in live]:
        raise InputError(f"{what} has no column {first_few(extra, show=quoted)} in the live graph: {_RELOAD}")
    if lacking := [name for name in live if name not in given]:
        raise InputError(
            f"{what} lacks the column {first_few(lacking, show=quoted)}: an update takes whole rows"
        )
    places = {name: place for place, name in enumerate(given)}
    return values.take([places[name] for name in live], axis=1)


def _in_unit(values: Array, given: str, live: str, what: str) -> Array:
    """Timestamps are stored as counts, so a file in another unit would be wrong by a factor."""
    if not live:
        raise InputError(
            f"{what} has timestamps here, and plain numbers in the live graph: give it as numbers"
        )
    if not given:
        if wrong := [own for own in (values.min(), values.max()) if apparent_unit(own) != live]:
            raise InputError(
                f"{what} counts {live!r} since 1970 in the live graph, and {wrong[0]} does not seem to: "
                "give it as timestamps"
            )
        return values
    times = values.view(f"datetime64[{given}]")
    try:
        stored = times.astype(f"datetime64[{live}]")
        changed = times[stored.astype(times.dtype).view(np.int64) != values]
    except OverflowError:
        # Newer releases of NumPy raise where older ones wrap round.
        changed = times[[np.argmax(np.abs(values))]]
    if len(changed):
        raise InputError(
            f"{what} counts {live!r} in the live graph, which cannot hold {changed[0]}: {_RELOAD}"
        )
    return stored.view(np.int64)


def _cast(values: Array, dtype: np.dtype, what: str, remarks: Remarks) -> Array:
    """Fractions are rounded as in a load. Whole numbers have to stay as they are."""
    if values.dtype.kind == "c" and dtype.kind != "c":
        raise InputError(f"{what} is {dtype} in the live graph and complex here: {_RELOAD}")
    with np.errstate(all="ignore"):
        stored = values.astype(dtype)
        changed = (stored.astype(values.dtype) != values) | ((stored < 0) != (values < 0))
    if dtype.kind in "fc":
        changed &= values == values
        if changed.any():
            remarks.note(f"{capitalised(what)} is rounded to {dtype}, as it is in the live graph.")
        changed &= np.abs(values.astype(np.complex128)) > 2.0 ** (np.finfo(dtype).nmant + 1)
    if changed.any():
        raise InputError(
            f"{what} is {dtype} in the live graph, which cannot hold {values[changed][0]}: {_RELOAD}"
        )
    return stored
