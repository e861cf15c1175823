"""Writes and reads the findings file. The manifest and the shard plan reuse `stored` and `render`."""

import io
import json
from collections.abc import Iterable, Mapping
from itertools import islice
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, NotRequired, TypedDict

from headrace import storage
from headrace.datasets.findings import (
    FileResult,
    Finding,
    Mode,
    OffendingRow,
    Reading,
    Reusable,
    Severity,
    Verification,
)
from headrace.formats.stored import read_stored

FINDINGS_VERSION = 1


class StoredFinding(TypedDict):
    kind: str
    severity: Severity
    path: str | None
    split: str | None
    expected: int | str | None
    actual: int | str | None
    cause: str


class StoredFile(TypedDict):
    path: str
    size: int
    sha256: str
    rows: int | None
    vouched_by: str
    version: str


class StoredRow(TypedDict):
    kind: str
    group: int
    split: str
    path: str
    row: int
    values: dict[str, str]


class StoredReusable(TypedDict):
    readings: list[tuple[str, dict[str, str] | None, bool | None]]  # format, columns, proven
    numbers: list[int]
    digests: dict[str, dict[str, str]]


class StoredFindings(TypedDict):
    """`passed` and `message` are written too, for other readers. They follow from the rest."""

    dataset: str
    single_file: bool
    manifest: str
    mode: Mode
    digest: str
    num_bytes: int
    splits: dict[str, int]
    not_checked: list[str]
    findings: list[StoredFinding]
    files: list[StoredFile]
    # 0.1.0 wrote none of these.
    columns: NotRequired[dict[str, dict[str, str]]]
    trusted: NotRequired[int]
    follow_links: NotRequired[str]
    offending_rows: NotRequired[list[StoredRow]]
    reusable: NotRequired[StoredReusable]


def stored(value: object, schema: type, **instead: object) -> dict[str, Any]:
    """Returns the attributes of `value` that the schema names, in its order."""
    return {
        name: instead[name] if name in instead else getattr(value, name) for name in schema.__annotations__
    }


def render(head: Mapping[str, Any], **tables: Iterable[str]) -> bytes:
    """Writes a JSON object whose long lists, given as JSON, have one row a line, which diffs well.

    A table that is one piece of JSON stays on one line.
    """
    out = io.BytesIO()
    lines = (f' "{key}": {json.dumps(value)}' for key, value in head.items() if key not in tables)
    out.write(("{\n" + ",\n".join(lines)).encode())
    for name, table in tables.items():
        if isinstance(table, str):
            out.write(f',\n "{name}": {table}'.encode())
            continue
        out.write(f',\n "{name}": ['.encode())
        # A few rows at a time, so that a long list is in memory once and not four times.
        rows, before = iter(table), ""
        while some := list(islice(rows, 1024)):
            out.write((before + "\n  " + ",\n  ".join(some)).encode())
            before = ","
        out.write(b"\n ]" if before else b"]")
    out.write(b"\n}\n")
    return out.getvalue()


def findings_json(verification: Verification) -> bytes:
    head = {
        "format_version": FINDINGS_VERSION,
        "passed": verification.passed,
        "message": verification.message,
    }
    return render(
        head | stored(verification, StoredFindings, reusable=None),
        findings=(json.dumps(stored(finding, StoredFinding)) for finding in verification.findings),
        offending_rows=(json.dumps(stored(row, StoredRow)) for row in verification.offending_rows),
        # Three times as quick as `json.dumps`, which shows with many small files.
        files=(
            f'{{"path": {quoted(path)}, "size": {size}, "sha256": "{sha256}", '
            f'"rows": {"null" if rows is None else rows}, '
            f'"vouched_by": "{by}", "version": {quoted(version)}}}'
            for path, size, sha256, rows, by, version in verification.files
        ),
        reusable=json.dumps(stored(verification._reusable, StoredReusable)),
    )


def read_findings(location: str) -> Verification:
    with storage.open_stream(location) as stream:
        read = read_stored(stream.read(), StoredFindings, "the findings of a verification", FINDINGS_VERSION)
    values: dict[str, Any] = {**read, "files": [FileResult(**file) for file in read["files"]]}
    values["findings"] = [Finding(**finding) for finding in read["findings"]]
    values["offending_rows"] = [OffendingRow(**row) for row in read.get("offending_rows", ())]
    if reusable := values.pop("reusable", None):
        readings = [Reading(*reading) for reading in reusable["readings"]]
        values["_reusable"] = Reusable(readings, reusable["numbers"], reusable["digests"])
    return Verification(**values)
