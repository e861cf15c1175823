"""Compares columns and their types: between a split's files, and with what a manifest declares."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from headrace.datasets.compare.numbering import is_shard
from headrace.datasets.findings import Finding, Severity
from headrace.datasets.manifests import croissant, frictionless, own
from headrace.datasets.names import partition_of
from headrace.datasets.rows.columns import MAX_COLUMNS, NULL, UNTYPED, Columns, agree
from headrace.datasets.rows.formats import TABLES, is_metadata
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Plan
from headrace.phrases import counted, first_few

_FINDINGS_A_SPLIT = 20
_OF_SEPARATE_TABLES = (croissant.KIND, frictionless.KIND)


class _Alike(NamedTuple):
    """Files of a split that have the same columns, partition keys and declared columns."""

    columns: Columns
    partition: tuple[str, ...]
    declared: Columns | None
    paths: list[str]


def with_partition(path: str, columns: Columns) -> Columns:
    keys = partition_of(path)
    return {**columns, **{key: UNTYPED for key in keys if key not in columns}} if keys else columns


def judge_columns(plan: Plan, scans: Sequence[Scan]) -> tuple[dict[str, Columns], list[Finding], bool]:
    """Returns each split's columns, the findings, and whether any file was held to declared columns."""
    manifest = plan.survey.manifest
    columns, findings, compared = {}, [], False
    for split, groups in sorted(_grouped(plan, scans).items()):
        usual, total = _usual(groups), sum(len(group.paths) for group in groups)
        errors = [(*flaw, group) for group in groups for flaw in _flaws(group, group.declared, extras=True)]
        # Our own manifest records shards as they are, so they may agree with it and not with each other.
        shards = [group for group in groups if not group.declared or manifest.kind == own.KIND]
        if manifest.kind in _OF_SEPARATE_TABLES and not any(is_shard(group.paths[0]) for group in groups):
            shards = []
        failed = {name for name, _, _ in errors}
        warnings = [
            (*flaw, group)
            for group in shards
            for flaw in _flaws(group, usual, extras=False)
            if flaw[0] not in failed
        ]
        findings += _findings(errors, "error", split, total)
        if split:
            columns[split] = usual
            findings += _findings(warnings, "warning", split, total)
        compared = compared or any(group.declared for group in groups)
    return {split: names for split, names in columns.items() if names}, findings, compared


def _grouped(plan: Plan, scans: Sequence[Scan]) -> dict[str, list[_Alike]]:
    manifest = plan.survey.manifest
    groups: dict[str, dict[object, _Alike]] = defaultdict(dict)
    for job, scan in zip(plan.jobs, scans, strict=True):
        if scan.columns is None:
            continue
        path = job.entry.path
        declared = manifest.columns.get(path)
        # A card describes what is loaded, which for media and text is not what the file holds.
        if manifest.features and job.splits and job.format in TABLES and not is_metadata(path):
            declared = manifest.features
        partition = tuple(partition_of(path)) if "=" in path else ()
        key = tuple(scan.columns.items()), partition, id(declared)
        for split in job.splits or ("",):
            if key not in groups[split]:
                groups[split][key] = _Alike(with_partition(path, scan.columns), partition, declared, [])
            groups[split][key].paths.append(path)
    return {split: list(alike.values()) for split, alike in groups.items()}


def _usual(groups: list[_Alike]) -> dict[str, str]:
    """Gives every column of any file the type that most files give it."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        for name, type in group.columns.items():
            votes[name][type] += 0 if type in (NULL, UNTYPED) else len(group.paths)
    # Files that are keyed by id have no columns in common.
    too_many = len(votes) > MAX_COLUMNS or len(votes) * len(groups) > 100 * MAX_COLUMNS
    return {} if too_many else {name: types.most_common(1)[0][0] for name, types in votes.items()}


def _flaws(group: _Alike, wanted: Columns | None, *, extras: bool) -> Iterator[tuple[str, str]]:
    """Yields a column's name and what is wrong with it."""
    for name, type in (wanted or {}).items():
        if name not in group.columns:
            yield name, "missing"
        elif not agree(type, group.columns[name]):
            yield name, f"{group.columns[name]} instead of {type}"
    if extras and wanted:
        yield from (
            (name, "present but not declared")
            for name in group.columns
            if name not in wanted and name not in group.partition
        )


def _findings(
    flaws: list[tuple[str, str, _Alike]], severity: Severity, split: str, total: int
) -> list[Finding]:
    """Gives one finding to all the columns that are wrong in the same way in the same files."""
    files: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, flaw, group in flaws:
        files[name, flaw] += group.paths
    names: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (name, flaw), paths in files.items():
        names[flaw, tuple(sorted(paths))].append(name or "the column with no name")
    findings = []
    for (flaw, some), columns in list(names.items())[:_FINDINGS_A_SPLIT]:
        subject = f"{first_few(columns)} {'is' if len(columns) == 1 else 'are'}"
        cause = f"{subject} {flaw} in {len(some):,} of {counted(total, 'file')}"
        path = some[0] if len(some) == 1 else None
        findings.append(
            Finding(
                "schema_mismatch",
                severity,
                path,
                split or None,
                cause=cause if path else f"{cause}: {first_few(some, 3)}",
            )
        )
    if (more := len(names) - _FINDINGS_A_SPLIT) > 0:
        cause = f"its files' columns differ in {counted(more, 'more way')}"
        findings.append(Finding("schema_mismatch", severity, None, split or None, cause=cause))
    return findings
