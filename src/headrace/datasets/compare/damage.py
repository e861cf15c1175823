"""Reports the files that are damaged or cannot be read."""

import re
from collections.abc import Collection, Iterator, Sequence

from headrace.datasets.compare.numbering import missing_shards
from headrace.datasets.contents.ends import is_data_name
from headrace.datasets.findings import Finding, Severity
from headrace.datasets.rows.formats import MEDIA, is_skipped
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Plan
from headrace.phrases import first_few

_PADDED = re.compile(r"\d{4}-of-\d{4}")


def judge_damage(plan: Plan, scans: Sequence[Scan], differing: Collection[str | None]) -> Iterator[Finding]:
    """`differing` are the files that do not match the manifest, whose finding already gives the cause."""
    options, declared = plan.survey.options, plan.survey.manifest.splits or {}
    severity: Severity = "warning" if options.allow_damaged else "error"
    for cause in _gaps_without_rows(plan):
        yield Finding("damaged_file", severity, cause=cause)
    for job, scan in zip(plan.jobs, scans, strict=True):
        if not (scan.problem or scan.absent):
            continue
        path = job.entry.path
        for absent in filter(plan.selected, scan.absent):
            yield Finding("missing_file", severity, absent, cause=f"{path} names it")
        needed = (
            scan.rows is None
            and job.format
            and (
                any(declared.get(split) is not None for split in job.splits)
                or (job.expected and job.expected.rows is not None)
            )
        )
        if scan.damaged and path not in differing and not (needed and options.allow_damaged):
            yield Finding("damaged_file", severity, path, cause=scan.problem)
        elif scan.problem and job.format not in ("", "image"):
            cause = f"its rows cannot be read: {scan.problem}"
            yield Finding("unreadable_file", "error" if needed else "warning", path, cause=cause)


def _gaps_without_rows(plan: Plan) -> Iterator[str]:
    """Finds gaps among shards that have no rows. `page-1-of-3.jpg` has too few digits to be a shard."""
    listing, manifest = plan.survey.listing, plan.survey.manifest
    numbered = [path for path in listing.files if "-of-" in path and _PADDED.search(path)]
    if not numbered or listing.single or plan.survey.options.mode == "no_checks":
        return
    judged = {path for files in plan.layout.splits.values() for path in files if files[path] not in MEDIA}
    shards = [path for path in numbered if path not in judged and is_data_name(path) and not is_skipped(path)]
    gaps = missing_shards(path for path in shards if path not in manifest.elsewhere)
    told = {*manifest.files, *listing.files, *listing.bad_links}
    if names := [name for path, name in gaps.items() if plan.selected(path) and path not in told]:
        yield f"missing shard {first_few(names)}"
