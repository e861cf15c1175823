"""Finds missing and unexpected splits, and row counts that differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from headrace.datasets.compare.numbering import missing_shards, mixed_shards
from headrace.datasets.findings import Finding, Severity
from headrace.datasets.rows.formats import MEDIA, OTHER
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Job, Plan
from headrace.phrases import counted, first_few


@dataclass
class SplitVerdict:
    """The rows counted in each split, and whether any count was compared."""

    rows: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    compared: bool = False


def judge_splits(plan: Plan, scans: Sequence[Scan]) -> SplitVerdict:
    manifest = plan.survey.manifest
    declared = manifest.splits or {}
    verdict = SplitVerdict()
    verdict.findings += [
        found for found in plan.layout.findings if not found.path or plan.selected(found.path)
    ]
    members: dict[str, list[tuple[Job, Scan]]] = defaultdict(list)
    for job, scan in zip(plan.jobs, scans, strict=True):
        for split in job.splits:
            members[split].append((job, scan))
        if job.expected and job.expected.rows is not None and not job.splits and not scan.problem:
            _judge_lone_file(job.entry.path, job.expected.rows, scan.rows, verdict)
    for split in sorted(members):
        _judge_rows(plan, split, members[split], verdict)
    if declared:
        _judge_names(plan, members, verdict)
    return verdict


def _judge_lone_file(path: str, expected: int, actual: int | None, verdict: SplitVerdict) -> None:
    """Compares the rows of a file that is in no split."""
    if actual is None:
        verdict.not_checked.append(f"The row count of {path}: its rows were not counted.")
        return
    verdict.compared = True
    if actual != expected:
        verdict.findings.append(Finding("row_count_mismatch", "error", path, None, expected, actual))


def _judge_names(plan: Plan, members: dict[str, list[tuple[Job, Scan]]], verdict: SplitVerdict) -> None:
    manifest = plan.survey.manifest
    declared, layout = manifest.splits or {}, plan.layout.splits
    recorded = manifest.records_splits
    if not recorded and set(declared) != set(layout) and _hides_its_splits(plan):
        verdict.findings = [found for found in verdict.findings if found.kind != "row_count_mismatch"]
        verdict.compared = False
        verdict.not_checked.append("Splits: the files' names and formats do not show them. See `format`.")
        return
    for split in sorted(members.keys() - declared.keys()):
        cause = f"made of {first_few([job.entry.path for job, _ in members[split]])}"
        verdict.findings.append(
            Finding("unexpected_split", split=split, actual=verdict.rows.get(split), cause=cause)
        )
    for split in sorted(declared.keys() - members.keys()):
        if split in layout or not _wanted(plan, split):
            verdict.not_checked.append(f"The split {split}: `include` and `exclude` leave it out.")
        elif not plan.survey.listing.complete and not recorded:
            verdict.not_checked.append(f"The split {split}: its files cannot be listed over http(s).")
        else:
            patterns = manifest.patterns.get(split)
            cause = f"no data file matches {first_few(patterns)}" if patterns else "no file belongs to it"
            verdict.findings.append(
                Finding("missing_split", split=split, expected=declared[split], cause=cause)
            )


def _hides_its_splits(plan: Plan) -> bool:
    """Says whether the data is something that a script unpacks into splits, such as one archive."""
    manifest, layout = plan.survey.manifest, plan.layout.splits
    if manifest.patterns or set(layout) - {"train"}:
        return False
    if not layout:
        return any(path in plan.survey.listing.files for path in manifest.files)
    return all(
        format in (OTHER, "zip", "tar") and "train" not in path for path, format in layout["train"].items()
    )


def _wanted(plan: Plan, split: str) -> bool:
    """Says whether the patterns would have taken the files of a split that has none."""
    options, files = plan.survey.options, plan.survey.manifest.files
    if paths := [path for path, expected in files.items() if split in (expected.splits or ())]:
        return any(map(plan.selected, paths))
    if any(split in pattern for pattern in options.exclude):
        return False
    if any(split in pattern for pattern in options.include):
        return True
    present = (path for files in plan.layout.splits.values() for path in files)
    others = any(other in pattern for other in plan.layout.splits for pattern in options.include)
    return not others and (not options.include or all(map(plan.selected, present)))


def _judge_rows(plan: Plan, split: str, files: list[tuple[Job, Scan]], verdict: SplitVerdict) -> None:
    numbered = [path for path, format in plan.layout.splits[split].items() if format not in MEDIA]
    mixed = mixed_shards(filter(plan.selected, numbered))
    stale = f"it has shards of two versions, such as {first_few(mixed, 2)}: delete the older" if mixed else ""
    absent = missing_shards(numbered)
    wanted = {path: name for path, name in absent.items() if plan.selected(path)}
    expected = _expected_rows(plan, split, absent.keys() - wanted.keys())
    gaps = f"missing shard {first_few(wanted.values())}" if wanted else ""
    wrong = [
        (job.entry.path, job.expected.rows, scan.rows)
        for job, scan in files
        if job.expected and None not in (job.expected.rows, scan.rows) and job.expected.rows != scan.rows
    ]
    uncounted = [(job, scan) for job, scan in files if scan.rows is None]
    actual = sum(scan.rows or 0 for _, scan in files)
    if not uncounted:
        verdict.rows[split] = actual
    if uncounted or expected is None:
        verdict.not_checked.append(f"The row count of {split}: {_why_not(plan, split, uncounted)}.")
    else:
        verdict.compared = True
        if actual != expected:
            counts = [f"{path} has {counted(now or 0, 'row')} instead of {was:,}" for path, was, now in wrong]
            causes = [gaps or stale or _multiple_cause(expected, actual), first_few(counts, 3)]
            cause = "; ".join(filter(None, causes))
            verdict.findings.append(
                Finding("row_count_mismatch", "error", None, split, expected, actual, cause)
            )
            return
    verdict.findings += [
        Finding("row_count_mismatch", "error", path, split, was, now) for path, was, now in wrong
    ]
    verdict.compared = verdict.compared or any(
        job.expected and job.expected.rows is not None and scan.rows is not None for job, scan in files
    )
    listed = plan.survey.manifest.files
    severity: Severity = "warning" if plan.survey.options.allow_damaged else "error"
    # Where a card counts the rows of both, its author meant both.
    if stale and (actual != expected or plan.survey.manifest.records_splits):
        verdict.findings.append(Finding("damaged_file", severity, split=split, cause=stale))
    if not (actual or uncounted or any(scan.problem for _, scan in files)) and expected is None:
        verdict.findings.append(Finding("empty_split", "warning", split=split, cause="it has no rows"))
    # Shards that the manifest lists are already reported as its missing files.
    if gaps and not all(
        any(path.startswith(name) for path in listed) for name in islice(wanted.values(), 100)
    ):
        kind = "damaged_file" if listed or actual == expected else "missing_file"
        verdict.findings.append(Finding(kind, severity, split=split, cause=gaps))


def _multiple_cause(expected: int, actual: int) -> str:
    if 0 < expected < actual and actual % expected == 0:
        return f"an exact multiple, {actual // expected} times the count: the rows may have been repeated"
    if 0 < actual < expected and expected % actual == 0:
        return f"the expected count is an exact multiple, {expected // actual} times this one"
    return ""


def _expected_rows(plan: Plan, split: str, unwanted: set[str]) -> int | None:
    """Returns the manifest's count, less that of the files left out; None where either is unknown."""
    manifest = plan.survey.manifest
    total = (manifest.splits or {}).get(split)
    if total is None or not (plan.survey.options.include or plan.survey.options.exclude):
        return total
    recorded = {path: file.rows for path, file in manifest.files.items() if split in (file.splits or ())}
    for path in recorded or (*plan.layout.splits[split], *unwanted):
        if not plan.selected(path):
            if (rows := recorded.get(path)) is None:
                return None
            total -= rows
    return total


def _why_not(plan: Plan, split: str, uncounted: list[tuple[Job, Scan]]) -> str:
    options, manifest = plan.survey.options, plan.survey.manifest
    if not uncounted and not manifest.kind:
        return "there is no manifest"
    if not uncounted:
        given = (manifest.splits or {}).get(split) is not None
        return "`include` and `exclude` leave out some of its files" if given else "the manifest gives none"
    if not options.count_rows:
        return "`count_rows` is off"
    if unsupported := manifest.dialect_of(uncounted[0][0].entry.path).unsupported:
        return f"the manifest's {', '.join(unsupported)} cannot be followed"
    if options.store_checksums and any(not job.algorithms for job, _ in uncounted):
        return "its files were not downloaded"
    return f"the rows of {first_few([job.entry.path for job, _ in uncounted])} cannot be counted"
