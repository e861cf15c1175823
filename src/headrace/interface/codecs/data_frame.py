"""A DataFrame as a Parquet file in pandas' own layout, with notes on what that layout would lose."""

import contextlib
import datetime
import io
import json
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from headrace.interface.codecs import arrow_table
from headrace.interface.json_values import Mismatch
from headrace.progress import warn

_NOTES = b"headrace.pandas.v1"
# Arrow has one missing value, and a column of objects has these.
_NULLS = {"None": None, "nan": np.nan, "<NA>": pd.NA, "NaT": pd.NaT}
_SAMPLE_ROWS = 100


def save(frame: Any, path: str, where: str) -> dict[str, Any]:
    table = _to_arrow(frame, where)
    change = _changed_objects(frame, table, where) or _change_in_sample(frame.iloc[:_SAMPLE_ROWS], where)
    arrow_table.save(table, path, where)
    if change:
        warn(f"{where} will not reach the next task exactly as it is: {change}")
    return {"rows": len(frame), "columns": len(frame.columns)}


def load(path: Any) -> Any:
    # Using one registers pandas' intervals and periods with Arrow, which otherwise reads them as numbers.
    pa.array(pd.period_range("2000", periods=0, freq="D").array)
    table = arrow_table.load(path)
    frame = arrow_table.decoded(table, lambda kind: isinstance(kind, pa.BaseExtensionType)).to_pandas()
    notes = json.loads((table.schema.metadata or {}).get(_NOTES, "{}"))
    # Another program may have changed the table and kept its metadata.
    if notes.get("types") != _types(table):
        return frame
    for position, note in enumerate(notes["columns"]):
        if note:
            frame.isetitem(position, _restored(table.column(position), note, frame.index))
    stored = [table[name] for name in table.schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    if any(notes["index"]) and len(stored) == frame.index.nlevels:
        levels = [
            _restored(stored[level], note, None) if note else frame.index.get_level_values(level)
            for level, note in enumerate(notes["index"])
        ]
        levels = [pd.Index(level, dtype=level.dtype, tupleize_cols=False) for level in levels]
        index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
        frame.index = index.set_names(frame.index.names)
    if "labels" in notes:
        labels = [tuple(label) if isinstance(label, list) else label for label in notes["labels"]]
        frame.columns = pd.Index(labels).set_names(frame.columns.names)
    if notes["freq"]:
        with contextlib.suppress(ValueError):
            frame.index.freq = notes["freq"]
    return frame


def _to_arrow(frame: Any, where: str) -> Any:
    labels = frame.columns
    if sparse := [name for name, kind in frame.dtypes.items() if isinstance(kind, pd.SparseDtype)]:
        raise Mismatch(
            f"{where}: Parquet cannot hold the sparse column {sparse[0]!r}. Use .sparse.to_dense()."
        )
    if is_noted := _are_misread(labels):
        as_text = labels.map(lambda label: tuple(map(str, label)) if labels.nlevels > 1 else str(label))
        frame = frame.set_axis(as_text, axis=1)
    elif isinstance(labels, pd.CategoricalIndex | pd.IntervalIndex | pd.PeriodIndex):
        # pyarrow writes these labels but cannot read them.
        frame = frame.set_axis(
            labels.astype(object if labels.inferred_type == "categorical" else str), axis=1
        )
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # Without a column, Parquet could not say how many rows there are.
            table = pa.Table.from_pandas(frame, preserve_index=None if len(labels) else True)
    except (ValueError, TypeError, OverflowError, pa.ArrowNotImplementedError) as error:
        raise Mismatch(
            f"{where}: it cannot be stored as Parquet: {'; '.join(map(str, error.args))}. "
            "Each column needs a name of its own and values of one type."
        ) from None
    table = _with_zones(table, frame)
    has_freq = isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex)
    notes = {
        "types": _types(table),
        "columns": [_note(column) for _, column in frame.items()],
        "index": [_note(frame.index.get_level_values(n).to_series()) for n in range(frame.index.nlevels)],
        "freq": frame.index.freqstr if has_freq else None,
    }
    if is_noted:
        notes["labels"] = labels.tolist()
    return table.replace_schema_metadata({**table.schema.metadata, _NOTES: json.dumps(notes)})


def _named_columns(frame: Any) -> list[tuple[str, Any]]:
    """The columns and then the index's levels, which is the order in which pyarrow stores them."""
    levels = [frame.index.get_level_values(n).to_series() for n in range(frame.index.nlevels)]
    columns = [(f"the column {name!r}", column) for name, column in frame.items()]
    return columns + [("the index", level) for level in levels]


def _with_zones(table: Any, frame: Any) -> Any:
    """pyarrow 23 and older drop the time zone of categories."""
    for position, (_, column) in enumerate(_named_columns(frame)):
        if getattr(getattr(column.dtype, "categories", None), "tz", None):
            codes = table.column(position).combine_chunks().indices
            zoned = pa.DictionaryArray.from_arrays(
                codes, pa.array(column.cat.categories), ordered=column.cat.ordered
            )
            table = table.set_column(position, table.field(position).with_type(zoned.type), zoned)
    return table


def _are_misread(labels: Any) -> bool:
    """pyarrow reads labels back from their text, so `False` comes back true, and 0 beside "a" as "0"."""
    kinds = [set(map(type, labels.get_level_values(n).tolist())) for n in range(labels.nlevels)]
    is_plain = set().union(*kinds) <= {str, int, float, bool}
    return is_plain and any(len(level) > 1 or bool in level for level in kinds)


def _types(table: Any) -> list[list[Any]]:
    return [[field.name, field.type.id] for field in table.schema]


def _note(column: Any) -> dict[str, Any]:
    if isinstance(column.dtype, pd.ArrowDtype):
        return {"as": "arrow"}
    if isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is pd.NA:
        return {"as": "string", "storage": column.dtype.storage}
    if isinstance(column.dtype, pd.CategoricalDtype):
        return {"as": "category"}
    if isinstance(zone := getattr(column.dtype, "tz", None), datetime.timezone):
        return {"as": "time", "offset": zone.utcoffset(None).total_seconds()}
    if column.dtype != object:
        return {}
    missing = column.isna().to_numpy()
    null = str(column.iloc[missing.argmax()]) if missing.any() else "None"
    first = column.iloc[missing.argmin()] if len(column) else None
    # Arrow gives lists back as arrays, and whole numbers with gaps as floats.
    return {"as": "arrays" if isinstance(first, np.ndarray | str) else "objects", "null": null}


def _restored(column: Any, note: dict[str, Any], index: Any) -> Any:
    if note["as"] == "arrow":
        return pd.arrays.ArrowExtensionArray(column)
    if note["as"] == "string":
        return pd.StringDtype(note["storage"]).__from_arrow__(column)
    if note["as"] == "category":
        return _categorical(column.combine_chunks())
    if note["as"] == "time":
        return column.to_pandas().array.tz_convert(
            datetime.timezone(datetime.timedelta(seconds=note["offset"]))
        )
    if note["as"] == "arrays":
        values = column.to_numpy().astype(object)
    else:
        values = np.fromiter(column.to_pylist(), object, len(column))
    values[column.is_null().to_numpy()] = _NULLS.get(note["null"])
    return pd.Series(values, index, dtype=object)


def _categorical(values: Any) -> Any:
    """pyarrow's own conversion drops the time zones and the intervals of categories."""
    codes = values.indices.fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes, pd.Index(values.dictionary.to_pandas()), values.type.ordered)


def _changed_objects(frame: Any, table: Any, where: str) -> str:
    """Arrow gives all the objects of a column one type and shape, so a late row can change.

    A list or a dict keeps its values then, and a plain value, such as a time among dates, does not.
    """
    changes = []
    for (name, column), stored in zip(_named_columns(frame), table.columns, strict=False):
        is_nested = pa.types.is_nested(stored.type)
        if (
            column.dtype != object
            or stored.type == pa.string()
            or (is_nested and _note(column)["as"] == "arrays")
        ):
            continue
        for given, kept in zip(column, stored.to_pylist(), strict=True):
            if kept is not None and not _equal(given, kept) and repr(given) != repr(kept):
                changes.append(f"in {name}, {given!r:.80} becomes {kept!r:.80}")
                if not is_nested:
                    raise Mismatch(f"{where}: Parquet needs values of one type, and {changes[-1]}")
                break
    return "; ".join(changes)


def _equal(given: Any, kept: Any) -> bool:
    try:
        return bool(given == kept)
    except ValueError:
        return False


def _change_in_sample(sample: Any, where: str) -> str:
    """Reading a few rows back shows every change of type, whichever pandas and pyarrow these are."""
    file = io.BytesIO()
    arrow_table.save(_to_arrow(sample, where), file, where)
    try:
        back = load(file)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise Mismatch(f"{where}: pyarrow could not read it back from Parquet: {error}") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            pd.testing.assert_frame_equal(sample, back, check_exact=True, check_column_type=False)
    except AssertionError as difference:
        return " ".join(str(difference).split())[:300]
    return ""
