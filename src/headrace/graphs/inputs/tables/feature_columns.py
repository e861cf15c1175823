"""Decides what each column of a feature table is, and reads the ones that hold values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Table, Where
from headrace.graphs.inputs.tables.cell_kinds import CellKind, is_list, kind_of
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions, choose, named_ends
from headrace.graphs.inputs.tables.values import has_decimal_commas, is_text, numbers, refuse_missing
from headrace.graphs.inputs.tables.vectors import one_length
from headrace.graphs.model import Array, FeatureKind, FeatureType, is_wide
from headrace.phrases import first_few

ID_ARRAYS = ("node_id", "node_ids", "id", "ids")
NO_ID_COLUMN = "none"

_ID_COLUMNS = (*ID_ARRAYS, "vertex_id", "nid", "node", "nodes", "vertex", "node_index", "node_idx", "idx")
_ROW_NUMBERS = ("", "Unnamed: 0", "__index_level_0__", "index")


@dataclass(frozen=True)
class FeatureOptions:
    """The options that say how to read features.

    Attributes:
        edge_list: How the edge list is read, where the edge features are its other columns.
        end_names: What the edge list calls its ends, which a table of edge features may repeat.
        live: In an update, the features that the graph has.
    """

    kind: FeatureKind = "node"
    id_column: str = ""
    embedding: str = ""
    remap_ids: bool = False
    edge_list: EdgeOptions | None = None
    end_names: tuple[str, ...] = ()
    live: Mapping[str, FeatureType] | None = None

    def is_wide(self, name: str) -> bool:
        return is_wide(self.live or {}, name)

    def is_live(self, column: str) -> bool:
        """Says whether a column has the name of a live feature, or of one of its columns."""
        return any(column == name or column in own.columns for name, own in (self.live or {}).items())

    def is_header(self, cells: Sequence[str]) -> bool:
        """Says whether a row holds `id_column`, or usual names for an id or an edge's ends."""
        if self.edge_list:
            return self.edge_list.is_header(cells)
        if self.end_names and set(self.end_names) <= set(cells):
            return True
        named = self.id_column not in ("", NO_ID_COLUMN) and not self.id_column.isdigit()
        if (named and self.id_column in cells) or any(
            self.is_live(cell) for cell in cells if not cell.isdigit()
        ):
            return True
        return _plain(cells[0]) in _ID_COLUMNS or named_ends(cells) is not None


@dataclass(frozen=True)
class Plan:
    """Positions of a table's columns.

    Attributes:
        keys: The node id; or for edges the source and the target. Empty where the table has none.
        scalars: Columns of numbers, which together make one feature.
        lists: Columns of lists, each a feature of its own.
        extras: Vectors, timestamps and partitions: each a feature of its own too, if all of it can be read.
    """

    keys: Sequence[int]
    scalars: Sequence[int]
    lists: Sequence[int]
    extras: Sequence[int]
    unused: Sequence[int]
    decimal_comma: bool


def plan_of(table: Table, options: FeatureOptions) -> Plan:
    if options.kind == "node":
        keys = _id_position(table, options)
    elif options.edge_list:
        keys = choose(table, options.edge_list)
    elif len(options.end_names) == 2 and set(options.end_names) <= set(table.names or ()):
        keys = [list(table.names or ()).index(name) for name in options.end_names]
    else:
        keys = list(named_ends(table.names) or ())
    scalars: list[int] = []
    lists: list[int] = []
    extras: list[int] = []
    unused: list[int] = []
    for position in range(table.width):
        name = table.names[position] if table.names else None
        if position in keys or table.is_blank(position):
            continue
        numbering = name in _ROW_NUMBERS and (position == 0 or name == table.index)
        kind = kind_of(table, position)
        if numbering or (options.kind == "edge" and is_edge_id(name or "")):
            unused.append(position)
        elif kind is CellKind.NUMBER:
            (scalars if position < table.width - len(table.partitions) else extras).append(position)
        elif kind is CellKind.LIST:
            lists.append(position)
        elif kind is CellKind.VECTOR or (kind is CellKind.DATE and table.sample is None):
            extras.append(position)
        else:
            unused.append(position)
    cells = [row[position] for row in table.sample or () for position in scalars]
    return Plan(keys[:2], scalars, lists, extras, unused, has_decimal_commas(cells))


def is_edge_id(name: str) -> bool:
    return _plain(name) in ("id", "eid", "edge_id")


def named_id(names: Sequence[str] | None) -> list[int]:
    """Returns the column that has a usual name for a node id, if there is one."""
    plain = [_plain(name) for name in names or ()]
    return [plain.index(name) for name in _ID_COLUMNS if name in plain][:1]


def other_id_columns(table: Table, plan: Plan) -> list[str]:
    """Names the columns that the user may have meant as the node id, instead of what was chosen."""
    if not table.names or any(_plain(table.names[position]) in _ID_COLUMNS for position in plan.keys):
        return []
    return [table.label(at) for at in (*plan.scalars, *plan.unused) if _is_named_like_an_id(table.names[at])]


def values_of(
    column: pa.Array, where: Where, what: str, decimal_comma: bool, *, exact: bool = False
) -> Array:
    """Returns a column of numbers, or of nested lists of one shape, with a row for each of its cells."""
    shape = [len(column)]
    rows_where = where
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    while is_list(column.type):
        refuse_missing(column, rows_where, what)
        shape.append(one_length(pc.list_value_length(column).to_numpy(), rows_where, what))
        column, rows_where = column.flatten(), _per(where, int(np.prod(shape[1:])))
    refuse_missing(column, rows_where, what)
    if is_text(column.type):
        try:
            return numbers(column, where, what, decimal_comma=decimal_comma, exact=exact)
        except InputError as error:
            if str(error).endswith(f"{what} is empty"):
                raise InputError(f"{error}: fill it in, or write nan if the feature holds floats") from None
            raise
    if pa.types.is_decimal(column.type):
        text = column.cast(pa.string())
        return numbers(text, rows_where, what, decimal_comma=False, exact=exact).reshape(shape)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    return np.asarray(column).reshape(shape)


def _per(where: Where, cells: int) -> Where:
    return lambda cell: where(cell // cells)


def _id_position(table: Table, options: FeatureOptions) -> list[int]:
    names, id_column = list(table.names or ()), options.id_column
    if id_column == NO_ID_COLUMN:
        return []
    if id_column in names and id_column:
        return [names.index(id_column)]
    if id_column.isdecimal() and 1 <= int(id_column) <= table.width:
        return [int(id_column) - 1]
    if id_column:
        columns = first_few([table.label(position) for position in range(table.width)])
        raise InputError(f"{table.name} has no column {id_column!r} for `id_column`; it has {columns}")
    if found := named_id(names):
        return found
    if len(names) > 1 and names[0] in _ROW_NUMBERS and _is_named_like_an_id(names[1]):
        return [1]
    if table.index:
        return [names.index(table.index)]
    named_like_one = bool(names) and (names[0] in _ROW_NUMBERS or _is_named_like_an_id(names[0]))
    holds_values = kind_of(table, 0) in (CellKind.NUMBER, CellKind.LIST, CellKind.VECTOR)
    is_id = options.remap_ids or named_like_one or not holds_values
    return [0] if is_id and not options.is_live(table.name_of(0)) else []


def is_row_number(name: str) -> bool:
    return bool(re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_\d+__", name))


def _is_named_like_an_id(name: str) -> bool:
    return _plain(name).endswith("_id")


def _plain(name: str) -> str:
    """`Node ID` and `nodeId` are both `node_id`, and Neo4j's `personId:ID(Person)` is `id`."""
    name = re.sub(r".*:ID(\(.*\))?$", "id", name)
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("nodeid", "node_id")
