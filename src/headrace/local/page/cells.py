"""How a run's values, metrics and files are shown in a table."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from headrace.ir.plan import Stored
from headrace.local.records import Record
from headrace.reports import Cell, Link, Precise, Status

_MOST_LINKS = 20
_STATUSES: dict[str, Status] = {"succeeded": "ok", "reused": "reused", "failed": "failed"}


def status_of(record: Record) -> Status:
    return "warning" if record.warnings else _STATUSES.get(record.state, "warning")


def shown(value: Any, folder: Path) -> Cell:
    if isinstance(value, tuple):
        found = [one for stored in value[:_MOST_LINKS] for one in link(None, Path(stored.uri), folder)]
        more = len(value) > _MOST_LINKS
        return f"{len(value):,} artifacts" if more else tuple(found) or _addresses(value, folder)
    if isinstance(value, float):
        return Precise(value)
    if type(value) is int:
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # The folder may yet be moved.
    return text.replace(f"{folder}/", "") or '""'


def _addresses(artifacts: tuple[Stored, ...], folder: Path) -> str:
    return ", ".join(stored.uri.removeprefix(f"{folder}/") for stored in artifacts) or "none"


def link(text: str | None, path: Path | None, folder: Path) -> list[Link]:
    if path is None or not path.is_relative_to(folder) or not path.exists():
        return []
    relative = path.relative_to(folder).as_posix()
    return [Link(text or relative.removeprefix("tasks/").replace("/artifacts/", "/"), relative)]


def links(record: Record, folder: Path) -> tuple[Link, ...]:
    artifacts = sorted(record.artifacts.items(), key=lambda item: (item[1].schema != "system.HTML", item[0]))
    found = [one for name, stored in artifacts for one in link(name, Path(stored.uri), folder)]
    return (*found, *link("log", record.log, folder))


def metrics_of(record: Record) -> dict[str, Any]:
    """Two artifacts may log the same name, such as the accuracy in training and in testing."""
    logged = {n: s.metadata for n, s in record.artifacts.items() if s.schema == "system.Metrics"}
    return {
        f"{artifact}.{name}" if len(logged) > 1 else name: value
        for artifact, metadata in logged.items()
        for name, value in metadata.items()
    }


def parameters_in(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not isinstance(value, tuple)}
