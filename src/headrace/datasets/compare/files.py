"""Finds missing, unexpected and changed files."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from headrace.datasets.compare.numbering import is_shard
from headrace.datasets.compare.renames import pair_by_digest
from headrace.datasets.findings import Finding
from headrace.datasets.manifests.model import Expected
from headrace.datasets.names import is_paper, is_scratch, is_tooling
from headrace.datasets.patterns import any_of, is_literal
from headrace.datasets.scan.one_file import Scan, difference
from headrace.datasets.scan.plan import Job, Plan
from headrace.storage.junk import is_junk


def judge_files(plan: Plan, scans: Sequence[Scan]) -> tuple[list[Finding], dict[str, str]]:
    """Returns the findings, and the digests that vouch for each file."""
    manifest, listing = plan.survey.manifest, plan.survey.listing
    findings, vouchers, unlisted = [], {}, {}
    for job, scan in zip(plan.jobs, scans, strict=True):
        path, expected = job.entry.path, job.expected
        if expected is None:
            unlisted[path] = job, scan
        elif scan.digests == expected.digests and job.algorithms and expected.size in (None, job.entry.size):
            vouchers[path] = ", ".join(scan.digests)
        elif differing := difference(job, scan.digests, manifest.advisory_sizes):
            # With no size to go by, a reader's complaint is what shows a truncated file.
            cause = scan.cause or scan.problem
            findings.append(Finding("checksum_mismatch", "error", path, None, *differing, cause))
        else:
            if matched := [name for name in scan.digests if name in expected.digests]:
                vouchers[path] = ("" if job.algorithms else "store ") + ", ".join(matched)
            if expected.size not in (None, job.entry.size):
                cause = "its digest matches, so the manifest's size is wrong"
                if not matched:
                    cause = (
                        "its size differs, but this kind of manifest often has wrong sizes: use all_checks"
                    )
                kind, size = "manifest_problem" if matched else "checksum_mismatch", job.entry.size
                findings.append(
                    Finding(kind, "warning" if matched else "error", path, None, expected.size, size, cause)
                )
    findings = _with_swaps(findings)
    missing = _missing(plan)
    renames = _renames(missing, unlisted, plan)
    for path, expected in missing.items():
        new_name, why = renames.get(path, ("", ""))
        cause = f"renamed to {new_name}: {why}" if new_name else "missing shard" if is_shard(path) else ""
        findings.append(Finding("missing_file", "error", path, None, _described(expected), None, cause))
    old_names = {new: f"renamed from {old}: {why}" for old, (new, why) in renames.items()}
    findings += _unexpected(plan, {path: job for path, (job, _) in unlisted.items()}, old_names)
    for path, cause in listing.bad_links.items():
        if plan.selected(path) and not is_tooling(path):
            findings.append(Finding("unsafe_link", "error", path, cause=cause))
    if manifest.payload and listing.complete and not plan.left_out:
        findings += _payload_total(plan, manifest.payload, explained=findings)
    return findings, vouchers


def _with_swaps(findings: list[Finding]) -> list[Finding]:
    """Gives the cause where a file has the digest that another file, which is also wrong, should have."""
    owners = {found.expected: found.path for found in findings if isinstance(found.expected, str)}
    return [
        replace(found, cause=f"it has the content that {owners[found.actual]} should have")
        if isinstance(found.actual, str) and found.actual in owners
        else found
        for found in findings
    ]


def _described(expected: Expected) -> int | str | None:
    return next((f"{name}:{digest}" for name, digest in expected.digests.items()), expected.size)


def _missing(plan: Plan) -> dict[str, Expected]:
    manifest, listing = plan.survey.manifest, plan.survey.listing
    named = (
        {}
        if listing.single
        else {glob: Expected({}) for globs in manifest.patterns.values() for glob in globs}
    )
    wanted = {path: expected for path, expected in named.items() if is_literal(path)}
    wanted |= manifest.files
    absent = wanted.keys() - listing.files.keys() - listing.bad_links.keys()
    return {path: wanted[path] for path in sorted(absent) if plan.selected(path) and not is_scratch(path)}


def _renames(
    missing: dict[str, Expected], unlisted: dict[str, tuple[Job, Scan]], plan: Plan
) -> dict[str, tuple[str, str]]:
    """Pairs missing files with files of the same digest or nearly the same name, and says which."""
    if not missing:
        return {}
    pairs = pair_by_digest(
        {path: expected.digests for path, expected in missing.items()},
        {
            path: {**job.entry.digests, **scan.digests}
            for path, (job, scan) in unlisted.items()
            if job.entry.size
        },
    )
    renames = {old: (new, "the digest is the same") for old, new in pairs.items()}
    folded = {_folded(path): path for path in sorted(plan.survey.listing.files)}
    for path in missing:
        if near := folded.get(_folded(path)):
            renames[path] = near, "the names differ only in case, Unicode form or the kind of slash"
    return renames


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/").removeprefix("./")


def _unexpected(plan: Plan, unlisted: dict[str, Job], old_names: dict[str, str]) -> Iterator[Finding]:
    manifest, listing = plan.survey.manifest, plan.survey.listing
    if not (manifest.files or manifest.exhaustive):
        return
    covered, apart = any_of(manifest.covered), {*manifest.sources, *manifest.elsewhere}
    for path in listing.files.keys() - manifest.files.keys() - apart:
        if is_tooling(path) or not plan.selected(path) or covered(path):
            continue
        job = unlisted.get(path)
        excuse = ""
        if manifest.strict:
            excuse = "" if path.startswith(manifest.data_dir) else "a tag file that no tag manifest lists"
        elif is_junk(path):
            excuse = "left by an operating system or a tool"
        elif is_paper(path):
            excuse = "a README, a licence or the like, which the manifest leaves out"
        elif not manifest.exhaustive and not (job and job.splits):
            excuse = "not data, and this kind of manifest lists only data"
        size, cause = listing.files[path].size, old_names.get(path, excuse)
        yield Finding("unexpected_file", "warning" if excuse else "error", path, actual=size, cause=cause)


def _payload_total(plan: Plan, payload: Sequence[int], explained: Sequence[Finding]) -> Iterator[Finding]:
    """Compares a bag's Payload-Oxum, which is all that a bag says about sizes."""
    sizes = [entry.size for path, entry in plan.survey.listing.files.items() if path.startswith("data/")]
    expected, actual = "{}.{}".format(*payload), f"{sum(sizes)}.{len(sizes)}"
    if expected != actual and not any(finding.severity == "error" for finding in explained):
        cause = "the payload's bytes and files do not add up to Payload-Oxum"
        yield Finding("payload_mismatch", "error", "bag-info.txt", None, expected, actual, cause)
