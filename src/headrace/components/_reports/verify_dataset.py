"""The outputs of a verification, whether one task made it or many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from headrace import HTML, Artifact, Metrics
from headrace.components._outputs import write_report
from headrace.datasets import UNTYPED, Finding, Verification
from headrace.datasets.findings_file import findings_json
from headrace.interface.artifacts import UNWANTED
from headrace.phrases import counted, human_bytes
from headrace.reports import Bars, Facts, Notes, Page, Status, Table

# The findings file has them all.
_FILES_ON_THE_PAGE = 200


def conclude(
    verification: Verification, findings: Artifact, report: HTML, metrics: Metrics, *, enforce: bool
) -> tuple[bool, str, str, int]:
    """Writes and logs everything first, so that a task which then fails has shown its findings."""
    Path(findings.path).write_bytes(b"" if UNWANTED in findings.metadata else findings_json(verification))
    errors = len(verification.errors)
    numbers = {
        "files": len(verification.files),
        "num_bytes": verification.num_bytes,
        "rows": sum(verification.splits.values()),
        "trusted": verification.trusted,
        "errors": errors,
        "warnings": len(verification.findings) - errors,
    }
    write_report(_report(verification, saved=UNWANTED not in findings.metadata), report, metrics, numbers)
    if enforce:
        verification.raise_for_errors()
    return verification.passed, verification.message, verification.digest, verification.num_bytes


def findings_table(title: str, findings: Sequence[Finding]) -> Table:
    rows = [
        (
            found.path or found.split or "the dataset",
            found.kind.replace("_", " "),
            found.cause,
            found.expected,
            found.actual,
        )
        for found in findings
    ]
    return Table(title, ("File or split", "Problem", "Cause", "Expected", "Actual"), rows)


def findings_lines(findings: Sequence[Finding]) -> list[str]:
    """Has what `findings_table` has, as a line for each finding."""
    lines = []
    for place, kind, cause, expected, actual in findings_table("", findings).rows:
        values = [f"{label} {value}" for label, value in (("expected", expected), ("found", actual)) if value]
        lines.append(f"{place}: {cause or kind}" + (f" ({', '.join(values)})" if values else ""))
    return lines


def columns_table(columns: Mapping[str, Mapping[str, str]]) -> Table:
    """Has a row for each column and type, with the splits that have it. CSV has no types to show."""
    splits: dict[tuple[str, str], list[str]] = {}
    for split, types in columns.items():
        for column in types.items():
            splits.setdefault(column, []).append(split)
    rows = [(name, "" if kind == UNTYPED else kind, ", ".join(of)) for (name, kind), of in splits.items()]
    if any(kind for _, kind, _ in rows):
        return Table("Columns", ("Column", "Type", "Splits"), rows)
    return Table("Columns", ("Column", "Splits"), [row[::2] for row in rows])


def _offending_table(verification: Verification, saved: bool) -> Table:
    rows = [
        (
            row.group,
            row.split,
            row.path,
            row.row,
            ", ".join(f"{name}={value}" for name, value in row.values.items()),
        )
        for row in verification.offending_rows
    ]
    return Table(
        f"Offending rows ({'also in the findings file' if saved else 'pass --findings FILE to save them'})",
        ("Group", "Split", "File", "Row", "Values"),
        rows,
        limit=_FILES_ON_THE_PAGE,
    )


def _report(verification: Verification, *, saved: bool) -> Page:
    errors, files = verification.errors, verification.files
    status: Status = "failed" if errors else "warning" if verification.findings else "ok"
    verdict = verification.message.removeprefix("skipped: ")
    if errors:
        kinds = Counter(finding.kind.replace("_", " ") for finding in errors)
        verdict = f"{counted(len(errors), 'problem')}: " + ", ".join(
            f"{kind} ({n:,})" for kind, n in kinds.items()
        )
    vouchers = Counter(file.vouched_by for file in files if file.vouched_by)
    facts = {
        "Location": verification.dataset,
        "Manifest": verification.manifest or None,
        "Mode": verification.mode,
        "Content": f"{counted(len(files), 'file')}, {human_bytes(verification.num_bytes)}",
        "Checked with": "; ".join(f"{by} ({counted(n, 'file')})" for by, n in vouchers.items()) or None,
        "Trusted, not hashed": counted(verification.trusted, "file") if verification.trusted else None,
        "Digest": verification.digest or None,
    }
    shown = sorted(files, key=lambda file: bool(file.vouched_by))[:_FILES_ON_THE_PAGE]
    return Page(
        "verify-dataset",
        "skipped" if verification.mode == "no_checks" else status,
        verdict[:1].upper() + verdict[1:] + ".",
        [
            findings_table("Errors", errors),
            findings_table("Warnings", verification.findings[len(errors) :]),
            _offending_table(verification, saved),
            Facts("Dataset", facts),
            Table("Splits", ("Split", "Rows"), list(verification.splits.items())),
            Bars("Rows by split", verification.splits if len(verification.splits) > 1 else {}),
            columns_table(verification.columns),
            Notes("Not checked", verification.not_checked),
            Table(
                "Files" if len(shown) == len(files) else f"The first {len(shown)} of {len(files):,} files",
                ("Path", "Bytes", "Rows", "Checked with"),
                [(file.path, file.size, file.rows, file.vouched_by or "nothing") for file in shown],
                terminal=False,
            ),
        ],
        findings_lines(verification.findings[len(errors) :]),
    )
