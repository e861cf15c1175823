"""Reads edges' times, and brings those of all relations to one scale without changing any."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Batch
from headrace.graphs.inputs.tables.feature_columns import values_of
from headrace.graphs.inputs.tables.values import is_text, looks_numeric, plain, require, trimmed
from headrace.graphs.model import NANOSECONDS, Array, apparent_unit
from headrace.graphs.remarks import Remarks, quoted

# Text with an offset is read only as a type with a zone, and text without only as one without.
_TIMESTAMPS = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
_WELL_WRITTEN = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d(:?\d\d)?)?)?"


def times_of(column: pa.Array, batch: Batch, *, decimal_comma: bool, what: str = "the time") -> Array:
    """Returns numbers, or datetime64 for dates and timestamps. One with no zone is taken as UTC."""
    column = plain(column, batch.where, what)
    if is_text(column.type) and not looks_numeric(str(trimmed(column[:1], batch.where, what)[0])):
        return _from_text(trimmed(column, batch.where, what), batch, what)
    times = values_of(column, batch.where, what, decimal_comma, exact=True)
    if times.ndim != 1 or times.dtype.kind not in "iufM":
        raise InputError(f"{batch.where(0)}: {what} has the type {column.type}, not a number or a timestamp")
    usable = times < 2**63 if times.dtype.kind == "u" else np.isfinite(times)
    require(usable, column, batch.where, what, "cannot be a time")
    return times


def _from_text(column: pa.Array, batch: Batch, what: str, first: int = 0) -> Array:
    for text in _spellings(column):
        for kind in _TIMESTAMPS:
            if kind.unit == "ns" and not _fits_nanoseconds(text):
                continue
            with suppress(pa.ArrowInvalid):
                return np.asarray(text.cast(kind).cast(pa.timestamp(kind.unit)))
    if len(column) == 1:
        problem = "is not a number, nor written as 2026-01-31 or 2026-01-31T09:30:00Z"
        if any(re.fullmatch(_WELL_WRITTEN, str(text[0])) for text in _spellings(column)):
            problem = "is not a real date or time of day"
        raise InputError(f"{batch.where(first)}: {what} {quoted(column[0])} {problem}")
    half = len(column) // 2
    halves = (
        _from_text(column[:half], batch, what, first),
        _from_text(column[half:], batch, what, first + half),
    )
    if halves[0].dtype != halves[1].dtype:
        # NumPy would let a date that nanoseconds cannot count wrap round.
        return np.concatenate([in_unit(half, "ns") for half in halves]).view("datetime64[ns]")
    return np.concatenate(halves)


def _fits_nanoseconds(text: pa.Array) -> bool:
    """Older releases of pyarrow let other years wrap round."""
    ends = pc.min_max(text).as_py()
    return bool(ends["min"] >= "1678" and ends["max"] < "2262")


def _spellings(column: pa.Array) -> Iterator[pa.Array]:
    """BigQuery ends a time with ` UTC`, and a spreadsheet writes the hour without a leading zero."""
    yield column
    yield pc.replace_substring_regex(pc.replace_substring(column, " UTC", "Z"), r" (\d:)", r" 0\1")


def on_one_scale(
    times: Mapping[str, Sequence[Array]], unit: str, remarks: Remarks
) -> tuple[dict[str, Array], str]:
    """Takes the parts of each relation's times. Returns them all as int64 or all as float64, and the unit."""
    parts = [part for own in times.values() for part in own]
    dates = [part for part in parts if part.dtype.kind == "M"]
    if dates and not unit:
        if len(dates) < len(parts):
            raise InputError(
                "some times are dates and others are numbers: say what the numbers count since 1970, with "
                "`time_unit` (s, ms, us or ns) at the top of the schema"
            )
        unit = next(own for own in NANOSECONDS if all(_are_whole(part, own) for part in dates))
        if unit != "s":
            remarks.warn(
                f"Times count {unit} since 1970, as some have fractions of a second. If that is intended, "
                f"add `time_unit: {unit}` to the schema."
            )
        remarks.note(f"Times are stored in the unit {unit!r}, since 1970 UTC.")
    counted = {name: [in_unit(part, unit) for part in own] for name, own in times.items()}
    if len(dates) < len(parts):
        _doubt_units([part for own in counted.values() for part in own], remarks)
    whole = all(part.dtype.kind != "f" for own in counted.values() for part in own)
    for name, own in counted.items():
        if not whole and any(part.dtype.kind != "f" and np.abs(part).max() > 2**53 for part in own):
            raise InputError(
                f"the times of {name} are too large to be kept beside times with fractions: make them all "
                "whole numbers of one unit"
            )
    dtype = np.int64 if whole else np.float64
    return {
        name: np.concatenate([np.empty(0, dtype), *own], dtype=dtype) for name, own in counted.items()
    }, unit


def in_unit(times: Array, unit: str) -> Array:
    """Returns int64 if all times are whole numbers of `unit`, and else float64."""
    if times.dtype.kind != "M":
        whole = times.dtype.kind != "f" or ((times == np.floor(times)) & (np.abs(times) < 2.0**63)).all()
        return times.astype(np.int64 if whole else np.float64, copy=False)
    # In integers, since NumPy's own casts wrap round or raise at the ends of their range, by its release.
    counts, step, size = times.astype(np.int64), _step(times), NANOSECONDS[unit]
    most = (9 * 10**18 if unit == "ns" else 2**63 - 1) * size // step
    if most < 2**63 and (np.abs(counts) > most).any():
        reach = "nanoseconds reach only from 1685 to 2255" if unit == "ns" else f"a date overflows {unit!r}"
        raise InputError(f"{reach}: round the times, or choose another `time_unit`")
    if step >= size:
        return counts * (step // size)
    floor, rest = np.divmod(counts, size // step)
    if not _are_whole(times, "us"):
        raise InputError(
            f"some times have nanoseconds, which the unit {unit!r} would lose: use `time_unit: ns`"
        )
    return np.asarray(floor + rest / (size // step) if rest.any() else floor)


def in_seconds(dates: Array) -> Array:
    """Like `in_unit`, but drops nanoseconds."""
    if _step(dates) == 1:
        dates = (dates.astype(np.int64) // 1000).view("datetime64[us]")
    return in_unit(dates, "s")


def _step(dates: Array) -> int:
    """Returns the nanoseconds in the unit that the dates count."""
    return {"D": 86_400 * 10**9, **NANOSECONDS}[np.datetime_data(dates.dtype)[0]]


def _are_whole(dates: Array, unit: str) -> bool:
    return not (dates.astype(np.int64) % max(1, NANOSECONDS[unit] // _step(dates))).any()


def _doubt_units(parts: Sequence[Array], remarks: Remarks) -> None:
    first, last = min(part.min() for part in parts), max(part.max() for part in parts)
    units = apparent_unit(first), apparent_unit(last)
    if all(units) and units[0] != units[1]:
        remarks.warn(
            f"The times {first} and {last} seem to count {units[0]} and {units[1]} since 1970, and are "
            "compared as they are. Write all times in one unit."
        )
