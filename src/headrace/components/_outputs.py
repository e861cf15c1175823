"""Writes the artifacts that the built-in components have in common."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from headrace import HTML, Artifact, Metrics
from headrace.interface.artifacts import UNWANTED
from headrace.phrases import counted
from headrace.progress import warn, warn_as_reported

if TYPE_CHECKING:
    from headrace.reports import Page
    from headrace.storage import FolderKind

_MOST_WARNINGS = 50


def cxg_folder() -> "FolderKind":
    """For `File`. It is a function so that a task's start does not import storage."""
    from headrace.cxg.folder import CXG_FOLDER

    return CXG_FOLDER


def write_json(artifact: Artifact, value: object) -> None:
    """Writes a JSON artifact. It is serialised first, so a bad value leaves no file."""
    Path(artifact.path).write_text(json.dumps(value, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def write_report(content: "Page", report: HTML, metrics: Metrics, numbers: Mapping[str, float]) -> None:
    """Writes the page and the metrics, and prints the report: a failed task keeps only its log."""
    from headrace.reports import render_html, render_text

    Path(report.path).write_text(
        "" if UNWANTED in report.metadata else render_html(content), encoding="utf-8"
    )
    for name, number in numbers.items():
        # A metric is a double wherever it goes.
        metrics.log_metric(name, float(number))
    # As a file too, which is all that is left of them after a failed check.
    write_json(metrics, metrics.metadata)
    print(render_text(content), flush=True)
    lines = content.warnings or ([content.verdict] if content.status == "warning" else [])
    for line in lines[:_MOST_WARNINGS]:
        warn_as_reported(line)
    if more := len(lines[_MOST_WARNINGS:]):
        warn_as_reported(f"the report has {counted(more, 'more warning')}")


@contextmanager
def after_change(what: str) -> Iterator[None]:
    """A failure to write the artifacts must not suggest that a server was left as it was."""
    try:
        yield
    except Exception:
        if what:
            warn(f"{what}. Only its receipt and report could not be written.")
        raise


def folder_places(folder: Artifact, destination: str, overwrite: bool) -> list[tuple[str, bool]]:
    """Returns where a folder is to be published, each place with whether to replace what is there."""
    if destination and UNWANTED in folder.metadata:
        Path(folder.path).touch()
        return [(destination, overwrite)]
    # The artifact's path may hold what an earlier attempt of this task left.
    return [(folder.path, True)] + [(destination, overwrite)] * bool(destination)
