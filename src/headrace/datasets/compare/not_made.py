"""Reports the checks that were asked for and that could not be made in full."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from headrace.datasets.findings import Finding
from headrace.datasets.manifests.checksums import is_list_or_signature
from headrace.datasets.patterns import any_of
from headrace.datasets.rows.formats import (
    MEDIA,
    TEXTS,
    extension_of,
    format_of,
    is_skipped,
    is_unread_table,
    may_be_data,
)
from headrace.datasets.rows.text import NOT_TEXT, NOT_WEBDATASET
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Job, Plan
from headrace.datasets.scan.split_names import Keywords
from headrace.phrases import counted, first_few

_LEAVE_OUT = "leave it out with `exclude`"
_TIMES_AND_TRUTHS = ("timestamp", "date", "bool", "json boolean")


def unproven(plan: Plan, scans: Sequence[Scan]) -> tuple[list[Finding], list[str]]:
    """Returns what `check_contents` could not do for data, and the other files that it cannot check."""
    findings, others, by_extension = [], [], defaultdict(list)
    keywords = Keywords(plan.layout.splits)
    for job, scan in zip(plan.jobs, scans, strict=True):
        path = job.entry.path
        if scan.problem and not scan.damaged and not _is_malformed_row(job, scan):
            cause = f"its contents cannot be checked, as {scan.problem}: {_LEAVE_OUT}"
            findings.append(Finding("check_not_made", path=path, cause=cause))
        elif scan.proven is False and (job.splits or _is_media(path) or _is_unread_data(job, keywords)):
            by_extension[extension_of(path)].append(path)
        elif not scan.proven and not scan.problem:
            others.append(path)
    for extension, paths in by_extension.items():
        these = f"*.{extension}" if extension else "such files"
        cause = (
            f"`check_contents` has no check for {counted(len(paths), 'file')} ({first_few(paths, 3)}): "
            f"leave out {these} with `exclude`, and rely on a manifest for them"
        )
        findings.append(Finding("check_not_made", cause=cause))
    if not findings and len(others) == len(scans):
        cause = "`check_contents` found no file of a format that it can check: state the files' `format`"
        findings.append(Finding("check_not_made", cause=cause))
    return findings, others


def _is_malformed_row(job: Job, scan: Scan) -> bool:
    """Bytes that are not text do not count as a malformed row: they may be another encoding, or damage."""
    return NOT_WEBDATASET in scan.problem or (job.format in TEXTS and NOT_TEXT not in scan.problem)


def _is_media(path: str) -> bool:
    extension = extension_of(path).lower()
    return not is_skipped(path) and (
        (format_of(f"a.{extension}") in MEDIA and extension != "xml") or extension == "dcm"
    )


def _is_unread_data(job: Job, keywords: Keywords) -> bool:
    """A file of an unknown format is taken for data if it is named as a table, or after a split."""
    path = job.entry.path
    if job.splits or not job.content or format_of(path) or is_skipped(path):
        return False
    return is_unread_table(path) or (
        bool(keywords.words(path)) and may_be_data(path) and not is_list_or_signature(path)
    )


def unread_columns(plan: Plan, scans: Sequence[Scan], with_values: set[str]) -> Iterator[Finding]:
    """A check of columns may not pass by leaving data unread, or by finding nothing to compare."""
    options, read, failed = plan.survey.options, set[str](), False
    for job, scan in zip(plan.jobs, scans, strict=True):
        why = (
            scan.unread
            or scan.problem
            or ("" if scan.rows is not None or not job.format else "it has no rows")
        )
        if job.splits and why:
            failed = True
            cause = (
                f"its columns cannot be compared, as {why}: correct the file or the names, or {_LEAVE_OUT}"
            )
            yield Finding("check_not_made", path=job.entry.path, cause=cause)
        elif scan.rows != 0:
            read.update(job.splits)
    yield from _passed_over(plan)
    if failed:
        return
    if not read:
        cause = "no file has rows whose columns could be compared: see `format` and `include`"
        yield Finding("check_not_made", cause=cause)
    elif options.leakage_columns and len(read) == 1:
        cause = f"all rows are in {min(read)}: name a second split with `splits`, as in test=holdout*"
        yield Finding("check_not_made", cause=cause)
    elif options.leakage_columns:
        for split in sorted(read - with_values):
            names = ", ".join(options.leakage_columns)
            cause = f"every value of {names} is null or empty: give other `leakage_columns`"
            yield Finding("check_not_made", split=split, cause=cause)
        for split, files in plan.layout.splits.items():
            if cause := merged_splits(plan, split, filter(plan.selected, files)):
                yield Finding("check_not_made", split=split, cause=cause)
        yield from _unlike_forms(plan, scans)


def _passed_over(plan: Plan) -> Iterator[Finding]:
    for path, why in plan.layout.passed_over.items():
        if plan.selected(path):
            cause = f"its columns were not compared, as {why}: place it with `splits`, or {_LEAVE_OUT}"
            yield Finding("check_not_made", path=path, cause=cause)
    manifest, keywords = plan.survey.manifest, Keywords(plan.layout.splits)
    apart, by_extension = {*manifest.elsewhere, *manifest.sources}, defaultdict(list)
    for job in plan.jobs:
        path = job.entry.path
        if _is_unread_data(job, keywords) and path.startswith(manifest.data_dir) and path not in apart:
            by_extension[extension_of(path)].append(path)
    for first, *others in by_extension.values():
        cause = (
            f"its columns were not compared, as its format is not read: convert it, give it an extension "
            f"such as .csv, .jsonl or .txt, state `format` if all the data has that format, or {_LEAVE_OUT}"
        )
        more = f". The same goes for {first_few(others, 3)}" if others else ""
        yield Finding("check_not_made", path=first, cause=cause + more)


def merged_splits(plan: Plan, split: str, paths: Iterable[str]) -> str:
    """Says so if files such as `eval.csv` and `test.csv` are one split only because of their names."""
    options, manifest = plan.survey.options, plan.survey.manifest
    if manifest.patterns:
        return ""
    keywords, stated = Keywords(manifest.splits or ()), any_of(options.split_patterns.get(split, ()))
    names = {keywords.own_name(path, split): path for path in sorted(paths, reverse=True) if not stated(path)}
    names.pop("", None)
    if len(names) < 2:
        return ""
    one, other, *_ = sorted(names.values())
    return (
        f"{one} and {other} are both taken as {split}, so what they share is not reported as a leak: "
        "say with `splits` whether they are one split or two"
    )


def _unlike_forms(plan: Plan, scans: Sequence[Scan]) -> Iterator[Finding]:
    """Reports a column that holds times or booleans in one file, and numbers or letters in another."""
    for name in plan.survey.options.leakage_columns:
        typed: dict[str, str] = {}
        seen: dict[str, str] = {}
        for job, scan in zip(plan.jobs, scans, strict=True):
            if form := (scan.forms or {}).get(name):
                seen.setdefault(form, job.entry.path)
                if (scan.columns or {}).get(name, "").startswith(_TIMES_AND_TRUTHS):
                    typed.setdefault(form, job.entry.path)
        for form, path in list(typed.items())[:1]:
            if others := [other for kind, other in seen.items() if kind != form]:
                cause = (
                    f"{name} holds {form} in {path} and something else in {others[0]}, so they cannot be "
                    "compared: save times as ISO 8601 text, and truth values as true and false"
                )
                yield Finding("check_not_made", cause=cause)


def unmatched_splits(plan: Plan) -> Iterator[Finding]:
    """A misspelt pattern would otherwise leave its files in another split."""
    for split, patterns in plan.survey.options.split_patterns.items():
        for pattern in patterns:
            if all(map(is_skipped, filter(any_of([pattern]), plan.survey.listing.files))):
                yield Finding(
                    "check_not_made", split=split, cause=f"no file matches {pattern}: correct it in `splits`"
                )
