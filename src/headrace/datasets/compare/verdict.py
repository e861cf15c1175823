"""The third stage: compares what the scan showed with the manifest."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from headrace.datasets.compare.columns import judge_columns
from headrace.datasets.compare.damage import judge_damage
from headrace.datasets.compare.duplicates import judge_duplicates
from headrace.datasets.compare.files import judge_files
from headrace.datasets.compare.not_made import unmatched_splits, unproven, unread_columns
from headrace.datasets.compare.splits import judge_splits
from headrace.datasets.findings import (
    FileResult,
    Finding,
    OffendingRow,
    Reading,
    Reusable,
    Verification,
    in_order,
)
from headrace.datasets.listing import canonical
from headrace.datasets.manifests.checksums import lines_of
from headrace.datasets.names import has_tooling
from headrace.datasets.patterns import any_of
from headrace.datasets.rows.columns import UNTYPED
from headrace.datasets.rows.formats import TABLES, format_of, is_packed, is_side_file
from headrace.datasets.scan.one_file import Scan, read_as
from headrace.datasets.scan.plan import Plan
from headrace.phrases import counted, first_few


def judge(
    plan: Plan, scans: Sequence[Scan], keys: Sequence[tuple[Path, int]], *, with_values: bool = True
) -> Verification:
    """Returns the verdict. `scans` follows `plan.jobs`; `keys` says where the rows' keys were written.

    The dataset is read only for the values of offending rows, and only `with_values`.
    """
    options, listing, manifest = plan.survey.options, plan.survey.listing, plan.survey.manifest
    checking = options.mode != "no_checks"
    findings, vouchers = judge_files(plan, scans) if checking else ([], {})
    differing = {found.path for found in findings if found.kind == "checksum_mismatch"}
    splits = judge_splits(plan, scans)
    columns, mismatches, held_to_columns = judge_columns(plan, scans)
    findings += [*manifest.findings, *splits.findings, *mismatches, *judge_damage(plan, scans, differing)]
    notes = [*splits.not_checked, *manifest.not_checked]
    if held_to_columns and manifest.features and any(UNTYPED in types.values() for types in columns.values()):
        notes.append("The types of columns in CSV files, which hold only text.")
    rows: Sequence[OffendingRow] = ()
    if checking:
        asked, rows = _judge_options(plan, scans, keys, notes, with_values)
        findings += asked
        compared = (
            splits.compared or options.reads_columns or options.check_contents or options.duplicate_files
        )
        if not (compared or _compared_files(plan, scans)) and all(
            found.severity != "error" for found in findings
        ):
            findings.append(Finding("nothing_compared", cause=_why_nothing(plan)))
    files = [
        FileResult(
            entry.path,
            entry.size,
            scan.digests.get("sha256", ""),
            scan.rows,
            vouchers.get(entry.path, ""),
            entry.version,
        )
        for (entry, _, _, _, _, _, _), scan in zip(plan.jobs, scans, strict=True)
    ]
    all_known = listing.complete or manifest.exhaustive
    whole = options.mode == "all_checks" and all_known and not plan.left_out and not listing.bad_links
    return Verification(
        dataset=canonical(listing.location),
        single_file=listing.single,
        manifest=manifest.kind and f"{manifest.name} ({manifest.kind})",
        mode=options.mode,
        findings=in_order(findings),
        not_checked=(*_not_checked(plan, files), *notes),
        splits=splits.rows,
        files=files,
        digest=content_digest(plan, scans) if whole else "",
        num_bytes=sum([job.entry.size for job in plan.jobs if job.content]),
        columns=columns,
        trusted=sum(1 for job in plan.jobs if job.known) if plan.survey.known else 0,
        offending_rows=rows,
        follow_links=options.follow_links,
        _reusable=_reusable(plan, scans),
    )


def _judge_options(
    plan: Plan, scans: Sequence[Scan], keys: Sequence[tuple[Path, int]], notes: list[str], with_values: bool
) -> tuple[list[Finding], Sequence[OffendingRow]]:
    """Makes the checks that options ask for. Each fails by itself if it has compared nothing."""
    options, findings = plan.survey.options, list(unmatched_splits(plan))
    if options.check_contents:
        failures, others = unproven(plan, scans)
        findings += failures
        notes += _about("The contents", others, "they are not data, or their formats have no check")
        malformed = [
            job.entry.path
            for job, scan in zip(plan.jobs, scans, strict=True)
            if scan.problem and not scan.damaged
        ]
        notes += _about(
            "The later rows",
            malformed,
            "parsing stops at the first malformed row, so the rest was only searched for damage",
        )
    if options.duplicate_files:
        findings += judge_duplicates(plan, scans)
        if len(plan.layout.splits) == 1:
            notes.append("Files that splits share: there is only one split. Name others with `splits`.")
    if not options.reads_columns:
        return findings, ()
    from headrace.datasets.compare.keys import judge_keys
    from headrace.datasets.compare.offending import offending_rows

    verdict = judge_keys(plan, keys)
    findings += [*verdict.findings, *unread_columns(plan, scans, verdict.with_values)]
    beside = [job.entry.path for job in plan.jobs if not job.splits and is_side_file(job.entry.path)]
    tables = [
        path for path in beside if format_of(path) in TABLES and path not in plan.survey.manifest.sources
    ]
    notes += _about("The columns", tables, "they are named as files that describe the data")
    archives = [
        job.entry.path for job in plan.jobs if not job.splits and format_of(job.entry.path) in ("zip", "tar")
    ]
    notes += _about("The columns", archives, "archives that are in no split are not opened. See `splits`")
    return findings, offending_rows(plan, scans, verdict.offending, with_values=with_values)


def _reusable(plan: Plan, scans: Sequence[Scan]) -> Reusable:
    readings: dict[object, tuple[int, Reading]] = {}
    numbers, digests = [], {}
    # Small files that are alike share their columns, so most are read as the one before them was.
    last, number, alike = None, -1, not plan.survey.manifest.dialects
    for job, scan in zip(plan.jobs, scans, strict=True):
        if len(scan.digests) > 1 and job.algorithms:
            digests[job.entry.path] = {
                name: value for name, value in scan.digests.items() if name != "sha256"
            }
        if scan.problem or not job.algorithms:
            numbers.append(-1)
            continue
        how = job.format or (is_packed(job.entry.path) and job.entry.path), id(scan.columns), scan.proven
        if how != last or not alike:
            format = read_as(plan.survey, job)
            key = format, scan.columns and tuple(scan.columns.items()), scan.proven
            if key not in readings:
                readings[key] = len(readings), Reading(format, scan.columns, scan.proven)
            last, number = how, readings[key][0]
        numbers.append(number)
    return Reusable([reading for _, reading in readings.values()], numbers, digests)


def content_digest(plan: Plan, scans: Sequence[Scan]) -> str:
    """Returns a single file's SHA-256, or that of a folder's checksum list; empty if one is unknown."""
    files = [
        (job.entry.path, scan.digests.get("sha256", ""))
        for job, scan in zip(plan.jobs, scans, strict=True)
        if job.content
    ]
    if not files or not all(digest for _, digest in files):
        return ""
    return "sha256:" + (
        files[0][1] if plan.survey.listing.single else hashlib.sha256(lines_of(files)).hexdigest()
    )


def _compared_files(plan: Plan, scans: Sequence[Scan]) -> bool:
    """Presence is enough for `basic_checks`, but `all_checks` promises something about content."""
    survey = plan.survey
    if survey.options.mode == "basic_checks":
        named = survey.manifest.splits or ()
        return any(job.expected or any(split in named for split in job.splits) for job in plan.jobs)
    return any(job.expected and (job.expected.digests or job.expected.size is not None) for job in plan.jobs)


def _why_nothing(plan: Plan) -> str:
    manifest = plan.survey.manifest
    if not manifest.kind:
        return (
            "no manifest was found: give `manifest`, or write one with record-manifest. Without one, "
            "`check_contents` finds damage, `duplicate_files` finds copies and `leakage_columns` finds leaks"
        )
    if not plan.jobs:
        return "`include` and `exclude` leave no file" if plan.left_out else "the dataset has no files"
    if plan.survey.options.mode == "all_checks" and (manifest.files or manifest.splits):
        return f"{manifest.name} gives no digest, size or row count that can be compared: use basic_checks"
    return f"{manifest.name} says nothing about these files that can be compared"


def _not_checked(plan: Plan, files: Sequence[FileResult]) -> list[str]:
    options, listing = plan.survey.options, plan.survey.listing
    if options.mode == "no_checks":
        return ["Everything: the mode is no_checks."]
    notes = []
    unvouched = [job for job, file in zip(plan.jobs, files, strict=True) if not file.vouched_by]
    if options.mode == "basic_checks":
        notes.append("Digests: the mode is basic_checks.")
    else:
        paths = [job.entry.path for job in unvouched if not (job.expected and job.expected.digests)]
        notes += _about(
            "The digest",
            paths,
            "the manifest gives none" if plan.survey.manifest.kind else "there is no manifest",
        )
    paths = [job.entry.path for job in unvouched if job.expected and job.expected.size is None]
    notes += _about("The size", paths, "the manifest gives none")
    if options.store_checksums:
        paths = [job.entry.path for job in plan.jobs if job.algorithms]
        notes += _about(
            "The store's checksum",
            paths,
            "the store has none to compare with the manifest, so the content was downloaded and hashed",
        )
    if plan.left_out:
        notes.append(f"{counted(plan.left_out, 'file')} that `include` and `exclude` leave out.")
    for pattern in options.include:
        if not any(map(any_of([pattern]), listing.files)):
            notes.append(f"The `include` pattern {pattern}: it matches no file.")
    if not listing.complete:
        notes.append("Files that the manifest does not name: a folder cannot be listed over http(s).")
    if has_tooling(listing.files):
        notes.append("The folders .git and .cache/huggingface, apart from files that the manifest lists.")
    return notes


def _about(what: str, paths: list[str], why: str) -> list[str]:
    return [f"{what} of {counted(len(paths), 'file')} ({first_few(paths)}): {why}."] if paths else []
