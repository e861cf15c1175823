"""Gives each model one row with its verdict, and gathers rows into a table."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from headrace import storage
from headrace.errors import HeadraceError, InputError
from headrace.models.fetch import not_read, read_model
from headrace.models.files import side_by_side
from headrace.models.formats import Options
from headrace.models.header import MissingShardsError, ModelHeader
from headrace.models.policy import Policy, judge
from headrace.progress import printable

TABLE_VERSION = 1
# Each model opens up to 16 connections, and hubs limit requests by address.
MODELS_AT_ONCE = 8
# All rows of an audit reach its last task in one argument of 128 KiB. These keep a row under 1 KiB of JSON.
_LONGEST = {"model": 250, "reason": 400, "producer": 50, "version": 70}

_FIRST_COLUMNS = (
    "model",
    "status",
    "reason",
    "opset",
    "parameter_count",
    "bytes",
    "operator_types",
    "producer",
)
COLUMNS = (*_FIRST_COLUMNS, "format", "complete", "version")
# Worst first, which is the order of the table.
STATUSES = ("unreadable", "refused", "passed")

Row = dict[str, Any]


def audit(location: str, policy: Policy, token: str = "") -> tuple[Row, ModelHeader | None]:
    """Returns a model's row and header. If the model cannot be read, the row says why and the header is None.

    The row of a folder describes its chosen model, and passes only if all of its main models do.
    """
    row: Row = dict.fromkeys(COLUMNS) | {"model": storage.display(location)}
    header = None
    try:
        header, folder = read_model(location, token, Options())
    except HeadraceError as error:
        row |= {"status": "unreadable", "reason": str(error).removeprefix(f"{row['model']} ")}
        if isinstance(error, MissingShardsError):
            row |= {"status": "refused", "complete": False}
    else:
        refusals, warnings = judge(policy, header)
        if rest := list(folder.main)[1:]:
            rows = side_by_side(lambda path: audit(folder.main[path], policy, token)[0], rest, MODELS_AT_ONCE)
            for path, other in zip(rest, rows, strict=True):
                if other["reason"]:
                    (warnings if other["status"] == "passed" else refusals).append(
                        f"{path}: {other['reason']}"
                    )
        warnings += not_read(folder, len(folder.main))
        row |= {
            "status": "refused" if refusals else "passed",
            "reason": "; ".join(refusals or warnings),
            "opset": header.opset,
            "parameter_count": header.parameter_count,
            "bytes": header.total_bytes,
            "operator_types": sum(map(len, (header.operators_by_domain or {}).values())),
            "producer": f"{header.producer_name} {header.producer_version}".strip(),
            "format": header.format,
            "complete": header.complete,
            "version": header.version,
        }
    return row | {name: printable(row[name]) for name in _LONGEST if row[name]}, header


def shortened(row: Row) -> Row:
    """Returns a row that is small enough to travel between tasks."""
    return row | {name: _cut(row[name], most) for name, most in _LONGEST.items() if row.get(name)}


def verdict(models: int, failures: int, rows: Sequence[Row]) -> str:
    """Says in one line how many models passed. It quotes the first failures, or else the first warnings."""
    if not models:
        return "no models were given, so nothing was audited"
    quoted = [row for row in rows if row["reason"] and (row["status"] != "passed" or not failures)]
    first = [f"{row['model']}: {row['reason']}" for row in map(shortened, quoted[:3])]
    reasons = " | ".join(first + ["..."] * (len(quoted) > 3))
    if failures:
        return f"{failures:,} of {models:,} models did not pass: {reasons}"
    passed = "the one model passed" if models == 1 else f"all {models:,} models passed"
    return f"{passed}, with warnings: {reasons}" if reasons else passed


def tabulate(rows: list[Row]) -> dict[str, Any]:
    """Returns the table of some rows, worst first, with its verdict. An empty table does not pass.

    Raises:
        InputError: A row is not one that `audit` made.
    """
    for index, row in enumerate(rows):
        if not (isinstance(row, Mapping) and set(row) >= set(_FIRST_COLUMNS) and row["status"] in STATUSES):
            raise InputError(f"rows[{index}] is not a row of audit-model, which has {', '.join(COLUMNS)}")
    ordered = sorted(rows, key=lambda row: (STATUSES.index(row["status"]), str(row["model"])))
    failed = [row for row in ordered if row["status"] != "passed"]
    return {
        "format_version": TABLE_VERSION,
        "passed": bool(rows) and not failed,
        "message": verdict(len(rows), len(failed), ordered),
        "models": [{name: row.get(name) for name in COLUMNS} for row in ordered],
    }


def _cut(text: str, most: int) -> str:
    """Takes the middle out of a text until it is at most so many bytes as JSON."""
    shown, half = text, most // 2
    while len(json.dumps(shown)) > most:
        half = half * 9 // 10
        shown = f"{text[:half]}...{text[-half:]}" if 2 * half < len(text) else text
    return shown
