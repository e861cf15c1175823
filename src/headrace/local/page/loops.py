"""Shows a loop as one table, with a row for each round."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from headrace.ir.plan import Stored
from headrace.local.page.cells import links, metrics_of, parameters_in, shown
from headrace.local.records import Record
from headrace.phrases import counted
from headrace.reports import Cell, Link, Table

_MOST_COLUMNS = 40
_MOST_FIELDS = 12
_WORST_FIRST = ("failed", "interrupted", "succeeded", "reused", "skipped")


def loop_tables(records: Sequence[Record], folder: Path) -> list[Table]:
    """An inner loop has one table for all its rounds, with the items of the loops around it."""
    loops: dict[tuple[str, ...], dict[tuple[int, ...], list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        if record.rounds and record.state != "skipped":
            loops[record.rounds[-1].loop][tuple(one.index for one in record.rounds)].append(record)
    return [_table([rounds[index] for index in sorted(rounds)], folder) for rounds in loops.values()]


def _table(rounds: list[list[Record]], folder: Path) -> Table:
    tasks = dict.fromkeys(record.title or record.place[-1] for records in rounds for record in records)
    items = [_items(records[0]) for records in rounds]
    results = [_results(records, len(tasks) > 1) for records in rounds]
    names = [list(dict.fromkeys(name for row in part for name in row)) for part in (items, results)]
    item_names, result_names = (part[:_MOST_COLUMNS] for part in names)
    more = sum(len(part[_MOST_COLUMNS:]) for part in names)
    cut = f" ({counted(more, 'more column')} not shown; see each task under Tasks)" if more else ""
    rows: list[list[Cell]] = [
        [
            ".".join(str(one.index) for one in records[0].rounds),
            *(shown(item[name], folder) if name in item else None for name in item_names),
            *(shown(result[name], folder) if name in result else None for name in result_names),
            min((record.state for record in records), key=_WORST_FIRST.index),
            round(sum(record.seconds for record in records), 1),
            _files(records, len(tasks) > 1, folder),
        ]
        for records, item, result in zip(rounds, items, results, strict=True)
    ]
    columns = ["Round", *item_names, *result_names, "State", "Time (s)", "Files"]
    return Table(f"Loop of {', '.join(tasks)}{cut}", columns, rows, limit=5000)


def _items(record: Record) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for depth, one in enumerate(record.rounds, 1):
        label = f"Item {depth}" if len(record.rounds) > 1 else "Item"
        if isinstance(one.item, dict):
            columns |= {f"{label}: {key}" if key in columns else key: v for key, v in one.item.items()}
        else:
            columns[label] = (one.item,) if isinstance(one.item, Stored) else one.item
    return columns


def _results(records: list[Record], qualified: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for record in records:
        prefix = f"{record.place[-1]}: " if qualified else ""
        columns |= {prefix + name: value for name, value in metrics_of(record).items()}
        for name, value in _spread(parameters_in(record.outputs)):
            columns[prefix + name + (" (output)" if prefix + name in columns else "")] = value
    return columns


def _spread(outputs: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each field of a returned dict or dataclass gets a column, so that scores can be compared."""
    for name, value in sorted(outputs.items()):
        if isinstance(value, dict) and 0 < len(value) <= _MOST_FIELDS:
            yield from ((key if name == "Output" else f"{name}.{key}", item) for key, item in value.items())
        else:
            yield name, value


def _files(records: list[Record], qualified: bool, folder: Path) -> tuple[Link, ...]:
    return tuple(
        Link(f"{record.place[-1]}: {one.text}", one.path) if qualified else one
        for record in records
        for one in links(record, folder)
    )
