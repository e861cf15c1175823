"""What a run's page holds, from the cause of a failure down to each task's values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from headrace.executor.failure import abridged
from headrace.ir.plan import Plan
from headrace.local.launcher import log_tail
from headrace.local.page.cells import links, metrics_of, parameters_in, shown, status_of
from headrace.local.page.evaluations import evaluations
from headrace.local.page.graph import nodes_of
from headrace.local.page.loops import loop_tables
from headrace.local.records import Record, Run
from headrace.local.run_folder import INDEX
from headrace.phrases import counted
from headrace.reports import (
    Facts,
    Graph,
    Group,
    Log,
    Page,
    Section,
    Span,
    Status,
    Table,
    Timeline,
    render_html,
    text_of,
)

_LOG_LINES = 15
_MOST_DETAILS = 2000


def write_page(plan: Plan, run: Run) -> None:
    folder = run.folder
    ran = sorted((r for r in run.records if r.state != "skipped"), key=lambda record: record.started)
    metrics = [
        (record.label, name, shown(value, folder))
        for record in ran
        if not record.rounds
        for name, value in metrics_of(record).items()
    ]
    spans = [Span(r.label, status_of(r), r.started, r.seconds) for r in ran]
    warnings = [(r.label, warning, links(r, folder)[:1]) for r in ran for warning in r.warnings]
    sections: list[Section] = [
        *_failures(run),
        Table("Warnings", ("Task", "Warning", "Files"), warnings),
        _facts("Parameters", run.inputs, folder),
        _facts("Outputs", run.outputs, folder),
        Graph("Graph", nodes_of(plan, run)),
        Table("Metrics", ("Task", "Metric", "Value"), metrics),
        *loop_tables(ran, folder),
        *evaluations(ran),
        Timeline("Timeline", spans),
        *_tasks(ran, folder),
    ]
    status: Status = "failed" if run.failures or run.signal else "warning" if warnings else "ok"
    page = render_html(Page(f"Run of {run.name}", status, _verdict(run), sections))
    (folder / INDEX).write_text(page, encoding="utf-8")


def _verdict(run: Run) -> str:
    if run.signal:
        return f"Interrupted after {run.seconds:.1f} s."
    if run.failures:
        return abridged(f"{run.failures[0].label} failed: {run.failures[0].error}")
    count, reused = (sum(r.state == state for r in run.records) for state in ("succeeded", "reused"))
    earlier = f", and {reused:,} {'was' if reused == 1 else 'were'} reused" if reused else ""
    warnings = sum(len(record.warnings) for record in run.records)
    warned = f" There {'is' if warnings == 1 else 'are'} {counted(warnings, 'warning')}." if warnings else ""
    return f"{counted(count, 'task')} succeeded in {run.seconds:.1f} s{earlier}.{warned}"


def _failures(run: Run) -> list[Section]:
    """Leaves out what would only repeat the verdict."""
    if not run.failures:
        return []
    first = run.failures[0]
    tail = log_tail(first.log, _LOG_LINES) if first.log else []
    repeats = [line.removeprefix("error: ") for line in tail] == str(first.error).splitlines()
    logs = [Log(f"The log of {first.name} ends", tail)] if tail and not repeats else []
    if len(run.failures) == 1 and text_of(_verdict(run)).endswith(str(first.error)):
        return [*logs, Facts("", {f"Files of {first.name}": links(first, run.folder) or None})]
    rows = [(r.label, str(r.error), links(r, run.folder)) for r in run.failures]
    return [*logs, Table("Failures", ("Task", "Cause", "Files"), rows)]


def _facts(title: str, values: Mapping[str, Any], folder: Path) -> Facts:
    return Facts(title, {name: shown(value, folder) for name, value in sorted(values.items())})


def _tasks(ran: list[Record], folder: Path) -> list[Section]:
    """A loop's rounds are folded away together, since its table has their results."""
    single = [_task(record, folder) for record in ran if not record.rounds]
    looped = sorted((r for r in ran if r.rounds), key=lambda r: (r.place, [one.index for one in r.rounds]))
    cut = f"the first {_MOST_DETAILS:,} are shown" if len(looped) > _MOST_DETAILS else ""
    rounds = [_task(record, folder) for record in looped[:_MOST_DETAILS]]
    inner = [*single, Group(f"{counted(len(looped), 'task')} in loops", cut, rounds)]
    return [Group("Tasks", "", inner, folded=False)] if ran else []


def _task(record: Record, folder: Path) -> Group:
    attempts = record.attempts if record.attempts > 1 else None
    about = {
        "Files": links(record, folder) or None,
        "Why it ran": record.reason or None,
        "Attempts": attempts,
    }
    described = {
        f"{name}.{key}": value
        for name, stored in record.artifacts.items()
        if not stored.schema.endswith("Metrics")
        for key, value in stored.metadata.items()
    }
    files = {name: (s,) for name, s in record.artifacts.items() if not s.schema.endswith("Metrics")}
    sections = [
        Facts("", about),
        _facts("Inputs", record.inputs, folder),
        _facts("Outputs", parameters_in(record.outputs) | files | described, folder),
        _facts("Metrics", metrics_of(record), folder),
    ]
    took = "" if record.reused else f", {record.seconds:.1f} s"
    return Group(record.label, record.state + took, sections, status_of(record))
