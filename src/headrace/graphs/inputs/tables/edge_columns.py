"""Decides which columns of an edge table are the source, the target and the edge id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Table
from headrace.graphs.model import EndColumns
from headrace.graphs.remarks import quoted
from headrace.phrases import first_few

_ROLES = ("src", "dst", "id")
_ALIASES = {"source": "src", "target": "dst"}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

# Names as `_bare` leaves them, so that `FromNodeId` and `source_id` are found too.
_SOURCES = {"src", "source", "from", "head", "start", "origin", "row", "u", "1", "a"}
_TARGETS = {"dst", "target", "tgt", "dest", "destination", "to", "tail", "end", "col", "v", "2", "b"}
_PARTIES = {"sender", "payer"}, {"receiver", "recipient", "payee"}
_ROW_NUMBERS = {"index", "id", "edge", "eid"}
# What to remove from a name, and the names that then mark the two ends. The first way that fits counts.
_WAYS_TO_NAME = [
    ("", (_SOURCES, _TARGETS)),
    (r"^.*(?=:(START|END)_ID)|(?<=_ID)\(.*\)$", ({"start"}, {"end"})),  # Neo4j's `:START_ID(User)`
    (
        r"(?i)[\W_]*(address|addr|account|acct)(?=[\W_]*(id)?$)",
        (_SOURCES | _PARTIES[0], _TARGETS | _PARTIES[1]),
    ),
    ("", ({"subject"}, {"object"})),
]


@dataclass(frozen=True)
class EdgeOptions:
    """The options that say how to read `edges`. In an update, `loaded` is where the load had the ends."""

    columns: tuple[str, ...] = ()
    header: bool | None = None
    delimiter: str = ""
    neighbours: str = ""
    remap_ids: bool = False
    undirected: bool = False
    loaded: EndColumns = ()

    @property
    def mark(self) -> str:
        """The delimiter as it is written in the file; "" to tell from the file."""
        mark = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
        if not mark.isascii() or len(mark) > 4 or re.search(r'[^\W_]|["\n\r\0]', mark):
            raise InputError(
                f"delimiter must be tab, space or up to four punctuation marks, not {self.delimiter!r}"
            )
        return mark

    def loaded_ends(self, names: Sequence[str] | None) -> list[int]:
        """Returns the positions of the two names that the load's ends had, in any case, or nothing."""
        own = [name.casefold() for name in names or ()]
        wanted = [name.casefold() for _, name in self.loaded if name and not name.isdigit()]
        found = [own.index(name) for name in wanted if own.count(name) == 1]
        return found if len(set(found)) == 2 else []

    def are_stated(self, table: Table) -> bool:
        """Says whether the ends need no guess."""
        return bool(self.columns or self.loaded_ends(table.names))

    def is_header(self, cells: Sequence[str]) -> bool:
        """Says whether a row holds the names in `columns`, or usual names for the two ends."""
        given = [column.rpartition("=")[2].strip() for column in self.columns]
        if given and all(name in cells and not name.isdigit() for name in given):
            return True
        if self.loaded_ends(cells):
            return True
        ends = named_ends(cells)
        # `u v` or `node1 node2` may as well be an edge between two named nodes.
        return ends is not None and not (self.remap_ids and len(_bare(cells[ends[0]])) == 1)


def named_ends(names: Sequence[str] | None) -> tuple[int, int] | None:
    """Returns the positions of the columns that have usual names for a source and a target."""
    for extra, ends in _WAYS_TO_NAME:
        sources, targets = (
            _among([re.sub(extra, "", name) for name in names or ()], known) for known in ends
        )
        if len(sources) == len(targets) == 1:
            return sources[0], targets[0]
    return None


def choose(table: Table, options: EdgeOptions) -> list[int]:
    """Returns the positions of the source, the target and, if `columns` has one, the edge id."""
    columns = options.columns
    roles = [_ALIASES.get(column.lower(), column.lower()) for column in columns]
    if table.width < 2:
        raise InputError(
            f"{table.name} starts with a row of one column, and an edge needs two. "
            "Start a title line with #, or pass `delimiter`"
        )
    if not columns:
        return _as_loaded(table, options) if options.loaded else _by_default(table)
    if all("=" in column for column in columns):
        positions = _by_assignment(table, columns)
    elif {"src", "dst"} <= set(roles):
        positions = _by_position(table, columns, roles)
    elif len(columns) in (2, 3):
        positions = [_find(table, name) for name in columns]
    else:
        raise _misuse(columns)
    if len(set(positions)) < len(positions):
        raise InputError(f"`columns` uses one column of {table.name} twice")
    return positions


def _by_default(table: Table) -> list[int]:
    if ends := named_ends(table.names):
        return list(ends)
    if not table.names:
        return [0, 1]
    # pandas and R save row numbers first, in a column with no name.
    first = int(table.width > 2 and table.names[0] in ("", "Unnamed: 0"))
    sources, targets = (set(_among(table.names, known)) for known in (_SOURCES, _TARGETS))
    misplaced = sources - {first} or targets - {first + 1}
    if misplaced or (table.width > 2 and not first and _bare(table.names[0]) in _ROW_NUMBERS):
        raise InputError(
            f"{table.name} has the columns {_shown(table)}: say which are the source and the target, as in "
            "`columns` src=NAME,dst=NAME"
        )
    return [first, first + 1]


def _as_loaded(table: Table, options: EdgeOptions) -> list[int]:
    """An edge that an update adds backwards cannot be taken out, so positions count only where they agree."""
    if found := options.loaded_ends(table.names):
        return found
    positions, (source, target) = _by_default(table), (position for position, _ in options.loaded)
    own = dict(zip(map(table.name_of, positions), options.loaded[::-1], strict=False))
    is_crossed = any(name and name == other for name, (_, other) in own.items())
    agrees = positions == [source, target] or (table.width == 2 and source < target)
    if is_crossed or not (agrees or named_ends(table.names)):
        loaded = " to ".join(quoted(name) if name else f"column {at + 1}" for at, name in options.loaded)
        advice = "src=NAME,dst=NAME" if table.names else "src,dst or dst,src"
        raise InputError(
            f"the graph's edges were loaded from {loaded}, and {table.name} has {_shown(table)}: "
            f"say which are the source and the target, as in `columns` {advice}"
        )
    return positions


def _by_assignment(table: Table, columns: Sequence[str]) -> list[int]:
    pairs = [column.split("=", 1) for column in columns]
    names = {_ALIASES.get(role.strip(), role.strip()): name.strip() for role, name in pairs}
    if len(names) < len(pairs) or not {"src", "dst"} <= set(names) <= set(_ROLES):
        raise _misuse(columns)
    return [_find(table, names[role]) for role in _ROLES if role in names]


def _by_position(table: Table, columns: Sequence[str], roles: Sequence[str]) -> list[int]:
    if any(roles.count(role) > 1 for role in _ROLES):
        raise _misuse(columns)
    if len(roles) > table.width:
        raise InputError(f"`columns` names {len(roles)} columns, but {table.name} has {table.width}")
    positions = [roles.index(role) for role in _ROLES if role in roles]
    ends, wanted = named_ends(table.names), tuple(positions[:2])
    # Reversing a file's own source and target is plain enough. Any other disagreement is not.
    if ends and wanted != ends and not (wanted == ends[::-1] and ends[0] < ends[1]):
        raise InputError(
            f"`columns` {','.join(columns)} disagrees with the header of {table.name} ({_shown(table)}): "
            "leave it out, or write src=NAME,dst=NAME"
        )
    return positions


def _find(table: Table, name: str) -> int:
    if not table.names:
        raise InputError(
            f"{table.name} has no header with the column {quoted(name)}: "
            "give `columns` the role of each column in order, such as dst,src,id"
        )
    if table.names.count(name) != 1:
        raise InputError(f"{table.name} needs one column named {quoted(name)}; it has {_shown(table)}")
    return table.names.index(name)


def _misuse(columns: Sequence[str]) -> InputError:
    return InputError(
        f"`columns` {','.join(columns)} must give src and dst once each, and may give id: "
        "in the file's order (dst,src,id, with _ for a column to skip) or by header (src=NAME,dst=NAME)"
    )


def _bare(name: str) -> str:
    letters = re.sub(r"[\W_]+", "", name.lower())
    return re.sub(r"^(node|vertex|id)(?=.)|(?<=.)(node|vertex)?(id|index|name)?$", "", letters)


def _among(names: Sequence[str] | None, known: set[str]) -> list[int]:
    # `1` and `a` count only as the rest of `node1` or `id_a`.
    return [
        place
        for place, name in enumerate(names or ())
        if _bare(name) in known and (_bare(name) not in "12ab" or re.match("(?i)node|vertex|id", name))
    ]


def _shown(table: Table) -> str:
    return first_few([table.label(position) for position in range(table.width)])
