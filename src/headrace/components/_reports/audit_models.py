"""The report of an audit or an inventory of models."""

from collections.abc import Mapping, Sequence
from typing import Any

from headrace.reports import Facts, Notes, Page, Table

_COLUMNS = ("model", "status", "format", "opset", "parameter_count", "bytes", "operator_types", "producer")


def audit_report(
    title: str,
    passed: bool,
    message: str,
    statuses: Mapping[str, int],
    rows: Sequence[Mapping[str, Any]],
    formats: Mapping[str, int] | None = None,
) -> Page:
    """Shows some or all of the rows, which come worst first."""
    total = sum(statuses.values())
    rows = [{**row, "model": row.get("path", row["model"])} for row in rows]

    def reasons(passing: bool) -> list[str]:
        some = (row for row in rows if (row["status"] == "passed") == passing)
        return [f"{row['model']}: {row['reason']}" for row in some if row["reason"]]

    return Page(
        title,
        "failed" if not passed else "warning" if reasons(True) else "ok",
        ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count) or message,
        [
            Notes("Findings", reasons(False)),
            Notes("Warnings", reasons(True)),
            *([Facts("Formats", formats)] if formats else []),
            Table(
                "Models"
                if len(rows) == total
                else f"{len(rows):,} of {total:,} models; the table has them all",
                [name.replace("_", " ").capitalize() for name in _COLUMNS],
                [[row[name] for name in _COLUMNS] for row in rows],
            ),
        ],
        reasons(True),
    )
