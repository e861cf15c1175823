"""Vectors in one cell: Spark ML's, and lists of numbers that are written out as text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Where
from headrace.graphs.inputs.tables.values import numbers, plain, refuse_missing, require, trimmed
from headrace.graphs.model import Array

_ITEM = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan"
_ITEMS = rf"(?:{_ITEM})(?:[,;|\s]+(?:{_ITEM}))"
# 1,234.5 and 1 234,5 and 0,25 are single numbers.
_ONE_NUMBER = r"[-+]?(\d{1,3}([., ]\d{3})*([.,]\d+)?|\d+,\d+)([eE][-+]?\d+)?"
_SPARK_FIELDS = {"type", "size", "indices", "values"}


def looks_like_a_list(cell: str) -> bool:
    if re.fullmatch(rf"[\[{{]\s*{_ITEMS}*+\s*[\]}}]|\(\s*{_ITEMS}++\s*\)", cell):
        return True
    return bool(re.fullmatch(f"{_ITEMS}++", cell)) and not re.fullmatch(_ONE_NUMBER, cell)


def is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {field.name for field in kind} == _SPARK_FIELDS


def vectors_of(column: pa.Array, where: Where, what: str) -> Array:
    """Returns a row of float64 for each cell."""
    if pa.types.is_struct(column.type):
        return _from_spark(column, where, what)
    cells = trimmed(plain(column, where, what), where, what)
    lists = pc.split_pattern_regex(pc.utf8_trim(cells, "[](){} \t\n"), r"\s*[,;|]\s*|\s+")
    width = one_length(pc.list_value_length(lists).to_numpy(), where, what)
    values = numbers(lists.flatten(), lambda cell: where(cell // width), what, decimal_comma=False)
    return values.reshape(len(column), width)


def _from_spark(column: pa.Array, where: Where, what: str) -> Array:
    """Type 0 is sparse, with a size and indices. Type 1 is dense."""
    refuse_missing(column, where, what)
    values, indices = (pc.struct_field(column, name) for name in ("values", "indices"))
    sparse = np.asarray(pc.equal(pc.struct_field(column, "type"), 0))
    counts, listed = (pc.list_value_length(lists).fill_null(0).to_numpy() for lists in (values, indices))
    sizes = pc.struct_field(column, "size").fill_null(0).to_numpy()
    width = one_length(np.where(sparse, sizes, counts), where, what)
    require(~sparse | (listed == counts), column, where, what, "has different numbers of indices and values")
    rows = np.zeros((len(column), width))
    rows[~sparse] = np.asarray(values.filter(~sparse).flatten()).reshape(np.count_nonzero(~sparse), width)
    owners = np.repeat(np.flatnonzero(sparse), counts[sparse])
    places = np.asarray(indices.filter(sparse).flatten())
    if len(outside := owners[(places < 0) | (places >= width)]):
        raise InputError(f"{where(int(outside[0]))}: {what} has an index outside its size")
    rows[owners, places] = np.asarray(values.filter(sparse).flatten())
    return rows


def one_length(lengths: Array, where: Where, what: str) -> int:
    """Returns the length that all lists of a column have, and raises if they differ."""
    if len(uneven := np.flatnonzero(lengths != lengths[:1])):
        found = f"{lengths[uneven[0]]:,} values, not {lengths[0]:,}"
        raise InputError(f"{where(int(uneven[0]))}: {what} has {found} like the rows before it")
    return int(lengths[0]) if len(lengths) else 0
