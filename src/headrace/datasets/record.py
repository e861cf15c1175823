"""Writes down what a dataset is now, to be verified later."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from headrace import storage
from headrace.datasets.compare.columns import judge_columns, with_partition
from headrace.datasets.compare.damage import judge_damage
from headrace.datasets.compare.not_made import unmatched_splits
from headrace.datasets.compare.splits import judge_splits
from headrace.datasets.compare.verdict import content_digest
from headrace.datasets.findings import Finding, in_order
from headrace.datasets.findings_file import render
from headrace.datasets.listing import Listing, canonical, list_dataset
from headrace.datasets.manifests import own
from headrace.datasets.manifests.checksums import lines_of
from headrace.datasets.manifests.find import load_layout, read_given
from headrace.datasets.manifests.model import Manifest
from headrace.datasets.manifests.place import Place
from headrace.datasets.names import is_tooling
from headrace.datasets.options import Format, Options
from headrace.datasets.patterns import selector
from headrace.datasets.rows.columns import Columns
from headrace.datasets.scan.earlier import known_from_manifest
from headrace.datasets.scan.files import scan_files
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Job, Plan, Survey, make_plan, sniff
from headrace.errors import InputError
from headrace.phrases import first_few


@dataclass(frozen=True)
class Recording:
    """What a manifest was written for.

    Attributes:
        digest: Identifies the recorded files. `verify` gives the same for the same content.
        files: How many files were recorded.
        num_bytes: Their stored size.
        splits: The rows of each split; None where they could not be counted.
        warnings: Files whose rows could not be counted or placed, and the like.
        left_out: Manifests, and system files such as `.DS_Store`, which are not recorded.
        columns: Each split's columns, with their types.
        trusted: How many files were not read, because `since` showed that they are unchanged.
    """

    digest: str
    files: int
    num_bytes: int
    splits: Mapping[str, int | None]
    warnings: Sequence[Finding]
    left_out: Sequence[str]
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    trusted: int = 0


@storage.pinned()
def record_manifest(
    dataset: str | os.PathLike[str],
    manifest: str | os.PathLike[str],
    *,
    checksums: str | os.PathLike[str] | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    count_rows: bool = True,
    format: Format = "auto",
    workers: int | None = None,
    overwrite: bool = False,
    splits: Sequence[str] = (),
    follow_links: str | os.PathLike[str] = "",
    since: str | os.PathLike[str] | None = None,
) -> Recording:
    """Writes a manifest of every file's size, digests and rows, and each split's columns.

    Args:
        dataset: A folder, a prefix or a single file.
        manifest: Where to write it. As `manifest.json` at the top of the dataset, `verify` finds it.
        checksums: Where to write a list for `sha256sum -c` as well.
        include: Record only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        count_rows: Record splits and their rows.
        format: The format of the data files. By default their extensions decide.
        workers: Files to read at once. The default suits the location.
        overwrite: Replace what is at `manifest` and `checksums`.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier manifest. Files that still have the same size and version are not read again.

    Raises:
        InputError: The dataset is empty, cannot be listed or has a link that leaves it; or an output exists.
        StoreError: A store failed, or a file changed while it was being read.
    """
    options = Options(
        include=include,
        exclude=exclude,
        count_rows=count_rows,
        format=format,
        splits=splits,
        follow_links=os.fspath(follow_links or ""),
    )
    targets = [os.fspath(target) for target in (manifest, checksums) if target is not None]
    if len({canonical(os.fspath(place)) for place in (dataset, *targets)}) <= len(targets):
        raise InputError("the dataset, `manifest` and `checksums` must be different places")
    for target in targets:
        storage.check_destination(target, overwrite=overwrite)
    plan = _plan(os.fspath(dataset), targets, options, os.fspath(since or ""))
    with storage.scratch() as folder:
        scans = scan_files(plan, range(len(plan.jobs)), folder / "keys", workers)
        counts, digest = judge_splits(plan, scans), content_digest(plan, scans)
        columns, mismatches, _ = judge_columns(plan, scans)
        pairs = list(zip(plan.jobs, scans, strict=True))
        names = sorted({split for job in plan.jobs for split in job.splits}) if count_rows else []
        rows = {name: counts.rows.get(name) for name in names}
        head = {"format_version": own.FORMAT_VERSION, "digest": digest, "splits": rows, "columns": columns}
        contents = [render(head, files=(json.dumps(_entry(*pair, count_rows, columns)) for pair in pairs))]
        if checksums is not None:
            contents.append(lines_of((job.entry.path, scan.digests["sha256"]) for job, scan in pairs))
        for target, content in zip(targets, contents, strict=True):
            (folder / "output").write_bytes(content)
            storage.publish_file(folder / "output", target, overwrite=overwrite, move=True)
    flaws = [*(counts.findings if count_rows else ()), *mismatches, *judge_damage(plan, scans, ())]
    unrecorded = plan.survey.listing.files.keys() - {job.entry.path for job in plan.jobs}
    return Recording(
        digest,
        len(plan.jobs),
        sum(job.entry.size for job in plan.jobs),
        rows,
        in_order([replace(finding, severity="warning") for finding in flaws]),
        sorted(path for path in unrecorded if not is_tooling(path)),
        columns,
        sum(1 for job in plan.jobs if job.known),
    )


def _plan(dataset: str, targets: list[str], options: Options, since: str) -> Plan:
    listing = list_dataset(dataset, options.follow_links)
    name = storage.display(dataset)
    if not listing.complete:
        raise InputError(f"{name} cannot be listed over http(s): record it where it is stored")
    blank = load_layout(listing, [path for target in targets if (path := listing.path_of(target))])
    # Excluded files are dropped first, so that they do not affect which format a split has.
    selected = selector(options.include, options.exclude)
    if unfinished := sorted(filter(selected, listing.unfinished)):
        raise InputError(
            f"{name} holds an output that is marked incomplete ({first_few(unfinished)}): write it again, "
            "or exclude its folder"
        )
    chosen = {path: entry for path, entry in listing.files.items() if selected(path)}
    if listing.files and not chosen:
        raise InputError(f"`include` and `exclude` leave no file of {name} to record")
    listing.files = chosen
    known = known_from_manifest(_earlier(since), listing) if since else {}
    plan = make_plan(
        Survey(options, listing, blank, sniff(listing, options), known), hash_with=own.ALGORITHMS
    )
    if unmatched := next(unmatched_splits(plan), None):
        raise InputError(unmatched.cause)
    links = [
        f"{path} ({why})"
        for path, why in listing.bad_links.items()
        if selected(path) and not is_tooling(path)
    ]
    if links:
        raise InputError(f"{name} has links that cannot be recorded: {first_few(sorted(links))}")
    if not plan.jobs:
        raise InputError(f"{name} has no files to record")
    return plan


def _earlier(location: str) -> Manifest:
    manifest = read_given(Place(Listing(location), Options(), reusing=True), location)
    if manifest.kind != own.KIND:
        raise InputError(f"`since` takes a manifest that record-manifest wrote, not a {manifest.kind}")
    return manifest


def _entry(job: Job, scan: Scan, with_rows: bool, usual: Mapping[str, Columns]) -> dict[str, Any]:
    entry: dict[str, Any] = {"path": job.entry.path, "size": job.entry.size, **scan.digests}
    if with_rows and (splits := job.splits):
        entry |= {"split": splits[0] if len(splits) == 1 else splits, "format": job.format, "rows": scan.rows}
        columns = scan.columns and with_partition(job.entry.path, scan.columns)
        if columns != usual.get(splits[0]):
            entry["columns"] = columns
    # Without a version, `since` reads a file again, and so its problem is reported again.
    return entry if scan.problem else entry | {"version": job.entry.version}
