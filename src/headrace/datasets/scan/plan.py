"""The first stage: decides what has to be done to each file.

`survey` does the reading. `make_plan` is a pure function of a survey, so every shard derives the same plan.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from headrace import storage
from headrace.datasets.findings import Verification
from headrace.datasets.findings_file import read_findings
from headrace.datasets.listing import Listing, canonical, list_dataset
from headrace.datasets.manifests import frictionless
from headrace.datasets.manifests.find import load_manifest, with_checksum_files
from headrace.datasets.manifests.hub import with_hub_hashes
from headrace.datasets.manifests.match import match_keys
from headrace.datasets.manifests.model import Expected, Manifest
from headrace.datasets.names import clutter, is_paper
from headrace.datasets.options import Options
from headrace.datasets.patterns import Matcher, selector
from headrace.datasets.rows.formats import OTHER, format_of, is_skipped
from headrace.datasets.scan.earlier import Known, known_from_findings
from headrace.datasets.scan.splits import Layout, arrange
from headrace.formats.detect import HEAD_BYTES, detect
from headrace.storage import Entry

_SHA256 = ("sha256",)


@dataclass(frozen=True)
class Survey:
    """A dataset as it was listed, and its manifest.

    `sniffed` is the format that a single file's content shows. `known` is what `since` says of files.
    """

    options: Options
    listing: Listing
    manifest: Manifest
    sniffed: str = ""
    known: Mapping[str, Known] = field(default_factory=dict)


class Job(NamedTuple):
    """The work on one file.

    Attributes:
        entry: The version of the file to read.
        expected: What the manifest says of it.
        algorithms: What to hash it with; none where it is not to be hashed.
        format: The format to count its rows in; empty where they are not to be counted.
        splits: The splits that its rows belong to.
        content: Whether it is part of what `digest` identifies.
        known: What an earlier result says of it, where that is trusted in place of hashing.
    """

    entry: Entry
    expected: Expected | None
    algorithms: tuple[str, ...]
    format: str
    splits: tuple[str, ...]
    content: bool
    known: Known | None = None


@dataclass(frozen=True)
class Plan:
    """The jobs, sorted by path. `left_out` counts the files of the content that patterns left out."""

    survey: Survey
    layout: Layout
    selected: Matcher
    jobs: list[Job]
    left_out: int


def survey(
    dataset: str, manifest: str | None, options: Options, since: str | Verification | None = None
) -> Survey:
    """Lists the dataset, and reads its manifest and the earlier result."""
    listing = list_dataset(dataset, options.follow_links)
    if options.follow_links:
        options = replace(options, follow_links=canonical(options.follow_links))
    if options.mode == "no_checks":
        return Survey(options, listing, Manifest())
    earlier = read_findings(since) if since and isinstance(since, str) else since
    found = match_keys(load_manifest(listing, manifest, options), listing)
    found = with_hub_hashes(found if manifest else with_checksum_files(found, listing, options), listing)
    if options.splits and found.records_splits:
        note = "The manifest's totals of rows: `splits` regroups the files, so each file's count is used."
        found = replace(found, splits=None, not_checked=[*found.not_checked, note])
    if options.reads_columns:
        found = _seeking(found, [*options.key_columns, *options.leakage_columns])
    known = known_from_findings(earlier, listing) if isinstance(earlier, Verification) else {}
    return Survey(options, listing, found, sniff(listing, options), known)


def _seeking(manifest: Manifest, columns: list[str]) -> Manifest:
    """Uses the compared columns' names to detect a CSV delimiter, such as a spreadsheet's semicolon."""
    # Such a file was recorded as one column, named after its whole header, so that record is dropped.
    recorded = {
        path: names
        for path, names in manifest.columns.items()
        if len(names) > 1 or not set(*names) & set(";,\t|")
    }
    return replace(manifest, dialect=replace(manifest.dialect, sought=columns), columns=recorded)


def sniff(listing: Listing, options: Options) -> str:
    """Detects the format of a single file from its content, if its name does not give one."""
    if not listing.single or options.store_checksums or format_of(next(iter(listing.files))):
        return ""
    from headrace.datasets.rows.files import BY_CONTENT

    with storage.open_stream(*listing.files.values()) as stream:
        kind = detect(stream.read(HEAD_BYTES))
    return BY_CONTENT.get(kind, "") if kind else ""


def make_plan(found: Survey, *, hash_with: tuple[str, ...] = _SHA256) -> Plan:
    """Gives each selected file its job."""
    options, listing, manifest = found.options, found.listing, found.manifest
    checking = options.mode != "no_checks"
    layout = arrange(listing, manifest, options, found.sniffed) if checking else Layout()
    splits_of: dict[str, tuple[str, ...]] = {}
    for split, files in layout.splits.items():
        shared = {path: (*splits_of[path], split) for path in splits_of.keys() & files.keys()}
        splits_of |= dict.fromkeys(files, (split,)) | shared
    formats = _formats(found, layout) if checking else {}
    selected, filtered = selector(options.include, options.exclude), options.include or options.exclude
    hashed = hash_with if options.mode == "all_checks" or (checking and options.duplicate_files) else ()
    usual, plain = set(hashed), options.mode == "all_checks" and not (options.store_checksums or found.known)
    apart = set() if listing.single else {*manifest.seals, *clutter(listing.files)}
    jobs, left_out = [], 0
    for path in sorted(listing.files):
        expected, content = manifest.files.get(path), path not in apart
        if not (content or expected):
            continue
        if filtered and not selected(path):
            left_out += content
            continue
        job = Job(
            listing.files[path], expected, hashed, formats.get(path, ""), splits_of.get(path, ()), content
        )
        jobs.append(
            job if plain and (not expected or expected.digests.keys() <= usual) else _adjusted(job, found)
        )
    return Plan(found, layout, selected, jobs, left_out)


def _formats(found: Survey, layout: Layout) -> dict[str, str]:
    """Returns the format of each file whose rows are to be read."""
    options, manifest = found.options, found.manifest
    if not (options.count_rows or options.reads_columns or options.check_contents):
        return {}
    formats: dict[str, str] = {}
    if options.check_contents:
        # A text file that is not data may be in any encoding.
        names = (
            (path, format_of(path))
            for path in found.listing.files
            if not is_skipped(path) and not is_paper(path)
        )
        formats = {
            path: format
            for path, format in names
            if format not in ("text", "image") and path not in manifest.sources
        }
    for files in layout.splits.values():
        formats |= files
    for path, described in manifest.files.items():
        if (described.rows is not None or path in manifest.columns) and path not in formats:
            formats[path] = described.format or format_of(path)
    if manifest.dialect.unsupported or manifest.dialects or OTHER in formats.values():
        return {
            path: format
            for path, format in formats.items()
            if format != OTHER and not manifest.dialect_of(path).unsupported
        }
    return formats


def _adjusted(job: Job, found: Survey) -> Job:
    """Fits a job to the manifest's algorithms, the mode, the store's checksums and the earlier result."""
    options, expected = found.options, job.expected
    if expected and options.mode == "all_checks":
        # One large publisher of data packages writes git's ids as `sha1`.
        gits = ["git-sha1"] if found.manifest.kind == frictionless.KIND and "sha1" in expected.digests else []
        job = job._replace(algorithms=tuple(sorted({*job.algorithms, *expected.digests, *gits})))
    elif expected and job.algorithms:
        # It is hashed only to find duplicates.
        job = job._replace(expected=expected._replace(digests={}))
    if options.store_checksums and (
        not expected or not expected.digests or store_digests(job.entry, expected)
    ):
        return job._replace(algorithms=(), format=job.format if job.format == "image" else "")
    known = found.known.get(job.entry.path)
    if known and job.algorithms and known.digests.keys() >= set(job.algorithms):
        return job._replace(known=known)
    return job


def store_digests(entry: Entry, expected: Expected) -> dict[str, str]:
    """Returns the store's checksums that can be compared with the manifest's."""
    digests = {name: digest for name, digest in entry.digests.items() if name in expected.digests}
    # An ETag is an md5 only for some uploads, so one that differs proves nothing.
    if "md5" in expected.digests and entry.digests.get("etag-md5") == expected.digests["md5"]:
        digests.setdefault("md5", expected.digests["md5"])
    return digests
