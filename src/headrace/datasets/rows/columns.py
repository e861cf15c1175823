"""The names and types of a file's columns, in one vocabulary for every format."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from headrace.datasets.rows.text import UnreadableError
from headrace.phrases import first_few

Columns = Mapping[str, str]

# A column of a CSV file, which has no type until it is loaded.
UNTYPED = "text"
NULL = "null"
# What a card may declare in place of an exact type.
ANY, LABEL, NESTED = "any", "class_label", "nested"
# A JSON object with more keys than this is a lookup table, not a record.
MAX_COLUMNS = 10_000

JSON_TYPES_BY_START = {
    "0": "json number",
    '"': "json string",
    "f": "json boolean",
    "[": "json array",
    "{": "json object",
    "n": NULL,
}

_SPELLINGS = {"halffloat": "float16", "float": "float32", "double": "float64", "utf8": "string"}
_NUMBER = r"u?int\d|float|decimal"
_TIME = "timestamp|date|time|duration"
# The types that a vaguer one stands for.
_COVERS = {
    "json number": f"{_NUMBER}|{_TIME}",
    "json string": f"string|binary|decimal|{_TIME}",
    "json boolean": "bool",
    "json array": "list",
    "json object": "struct|map",
    LABEL: r"u?int\d|string|bool|json (number|string|boolean)",
    NESTED: "list|struct|map|json (array|object)",
}


class Summary(NamedTuple):
    """A file's rows and columns. Either is None if it cannot be determined."""

    rows: int | None
    columns: Columns | None = None


def agree(one: str, other: str) -> bool:
    """Says whether two types can be those of the same column."""
    if one == other or {one, other} & {UNTYPED, NULL, ANY}:
        return True
    for vague, exact in ((one, other), (other, one)):
        if vague in _COVERS and re.match(_COVERS[vague], exact):
            return True
        # Arrow gives the type null to what a file has no values of, also inside lists and structs.
        if NULL in vague and re.fullmatch(
            ".+".join(map(re.escape, re.split(r"\bnull\b", vague, maxsplit=3))), exact
        ):
            return True
    return False


def plain_type(name: str) -> str:
    """Gives one name to the types that differ only in how their values are laid out."""
    name = name.removeprefix("large_").removesuffix("_view")
    return _SPELLINGS.get(name, name)


def arrow_columns(fields: Iterable[Any]) -> dict[str, str]:
    return {field.name: _arrow_type(field.type) for field in fields}


def _arrow_type(type: Any) -> str:
    from pyarrow import types

    type = getattr(type, "storage_type", type)
    if types.is_dictionary(type):
        return _arrow_type(type.value_type)
    if types.is_struct(type):
        return f"struct<{', '.join(map(': '.join, sorted(arrow_columns(type).items())))}>"
    if types.is_map(type):
        return f"map<{_arrow_type(type.key_type)}, {_arrow_type(type.item_type)}>"
    return (
        f"list<{_arrow_type(type.value_type)}>"
        if types.is_nested(type) and hasattr(type, "value_type")
        else plain_type(str(type))
    )


def require_columns(columns: Iterable[str], present: list[str]) -> None:
    for name in columns:
        if present.count(name) != 1:
            amount = "several columns" if name in present else "no column"
            raise UnreadableError(f"it has {amount} named {name}; its columns are {first_few(present, 20)}")
