"""Says what changed between two versions of a dataset, each given as itself or as a manifest."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from headrace import storage
from headrace.datasets.compare.columns import judge_columns
from headrace.datasets.compare.renames import pair_by_digest
from headrace.datasets.compare.splits import judge_splits
from headrace.datasets.listing import Listing, list_dataset
from headrace.datasets.manifests.find import load_layout, read_if_manifest
from headrace.datasets.manifests.match import match_keys
from headrace.datasets.manifests.model import Expected, Manifest
from headrace.datasets.names import clutter, inside, is_tooling
from headrace.datasets.options import Options
from headrace.datasets.rows.columns import NULL, Columns
from headrace.datasets.scan.files import scan_files
from headrace.datasets.scan.plan import Survey, make_plan, sniff
from headrace.errors import InputError
from headrace.phrases import counted, first_few


@dataclass(frozen=True)
class Changes:
    """What differs between two versions.

    Attributes:
        added: The paths that only the new version has.
        removed: The paths that only the old version has.
        changed: The paths whose content differs.
        renamed: The old and the new path of each file that only moved.
        splits: The old and the new rows of each split whose count differs. None means that it is not there.
        columns: Each `(split, name, old type, new type)` that differs. None means that it is not there.
        not_compared: The paths that both have, but with no digest in common to compare.
    """

    added: Sequence[str]
    removed: Sequence[str]
    changed: Sequence[str]
    renamed: Sequence[tuple[str, str]]
    splits: Mapping[str, tuple[int | None, int | None]]
    columns: Sequence[tuple[str, str, str | None, str | None]]
    not_compared: Sequence[str]

    @property
    def same(self) -> bool:
        """Whether both were shown to have the same files with the same content."""
        return not (self.added or self.removed or self.changed or self.renamed or self.not_compared)

    @property
    def message(self) -> str:
        """A short summary."""
        kinds = ("added", "removed", "changed", "renamed", "not_compared")
        parts = [
            f"{counted(len(paths), 'file')} {kind.replace('_', ' ')}"
            for kind in kinds
            if (paths := getattr(self, kind))
        ]
        if self.splits:
            parts.append(f"rows differ in {first_few(self.splits, 3)}")
        if self.columns:
            parts.append(f"{counted(len({name for _, name, _, _ in self.columns}), 'column')} changed")
        return ", ".join(parts) or "no file differs"


class _Version(NamedTuple):
    files: Mapping[str, Expected]
    splits: Mapping[str, int | None] | None
    columns: Mapping[str, Columns]


@storage.pinned()
def diff_datasets(
    old: str | os.PathLike[str], new: str | os.PathLike[str], *, follow_links: str | os.PathLike[str] = ""
) -> Changes:
    """Compares two versions of a dataset: their files, the rows of their splits and their columns.

    Args:
        old: A folder, a prefix, a single file or a manifest. A manifest saves reading the data.
        new: The same for the later version.
        follow_links: A folder outside the datasets that their symbolic links may lead into.

    Raises:
        InputError: A version is absent or cannot be listed, or a manifest is malformed or lists no files.
    """
    options = Options(follow_links=os.fspath(follow_links or ""))
    listings = [list_dataset(os.fspath(place), options.follow_links) for place in (old, new)]
    manifests = [read_if_manifest(listing) for listing in listings]
    # A manifest may name files by their URLs, which only the other version's listing turns into paths.
    manifests = [
        match_keys(manifest, other) if manifest and not manifest.exhaustive and not other.single else manifest
        for manifest, other in zip(manifests, reversed(listings), strict=True)
    ]
    before, after = (
        _described(manifest) if manifest else _scanned(listing, other, options)
        for listing, manifest, other in zip(listings, manifests, reversed(manifests), strict=True)
    )
    if (
        any(listing.single and not manifest for listing, manifest in zip(listings, manifests, strict=True))
        and len(before.files) == len(after.files) == 1
    ):
        # A dataset that is one file is the same dataset under any name.
        before = before._replace(files=dict(zip(after.files, before.files.values(), strict=True)))
    return _compared(before, after)


def _described(manifest: Manifest) -> _Version:
    if not manifest.files:
        raise InputError(
            f"{manifest.name} lists no files: give the dataset itself, or record a manifest of it"
        )
    files = {inside(key) or key: file for key, file in manifest.files.items()}
    return _Version(
        {path: files[path] for path in files.keys() - clutter(files)}, manifest.splits, manifest.split_columns
    )


def _scanned(listing: Listing, other: Manifest | None, options: Options) -> _Version:
    """Reads a dataset with the algorithms and the splits of the other version's manifest, if there is one."""
    name = storage.display(listing.location)
    if not listing.complete:
        raise InputError(f"{name} cannot be listed over http(s): give its manifest")
    if links := [
        f"{path} ({why})" for path, why in sorted(listing.bad_links.items()) if not is_tooling(path)
    ]:
        raise InputError(f"{name} has links that cannot be read: {first_few(links)}")
    # The other version's manifest may be kept in this dataset, and is not a new file of it.
    itself = [
        path
        for path in listing.files
        if other and f"/{other.name}".endswith(f"/{path}") and path not in other.files
    ]
    guide = load_layout(listing, itself)
    if other and not listing.single:
        guide = replace(
            guide,
            files={
                path: Expected({}, splits=file.splits, format=file.format)
                for path, file in other.files.items()
            },
        )
        if not other.exhaustive:
            guide = replace(other, files=guide.files, seals=guide.seals, sources=guide.sources)
    algorithms = {
        "sha256",
        *(
            min(file.digests)
            for file in (other.files.values() if other else ())
            if file.digests and "sha256" not in file.digests
        ),
    }
    plan = make_plan(
        Survey(options, listing, guide, sniff(listing, options)), hash_with=tuple(sorted(algorithms))
    )
    with storage.scratch() as folder:
        scans = scan_files(plan, range(len(plan.jobs)), folder / "keys", None)
    files = {
        job.entry.path: Expected(dict(scan.digests), job.entry.size)
        for job, scan in zip(plan.jobs, scans, strict=True)
        # A manifest that lists only data is silent about a README, which is therefore not new.
        if not other or other.exhaustive or listing.single or job.splits or job.entry.path in other.files
    }
    rows = judge_splits(plan, scans).rows
    return _Version(
        files, {split: rows.get(split) for split in plan.layout.splits}, judge_columns(plan, scans)[0]
    )


def _compared(old: _Version, new: _Version) -> Changes:
    changed, not_compared = [], []
    for path in sorted(old.files.keys() & new.files.keys()):
        was, now = old.files[path], new.files[path]
        shared = was.digests.keys() & now.digests.keys()
        if any(was.digests[name] != now.digests[name] for name in shared) or (
            not shared and None not in (was.size, now.size) and was.size != now.size
        ):
            changed.append(path)
        elif not shared:
            not_compared.append(path)
    removed, added = sorted(old.files.keys() - new.files.keys()), sorted(new.files.keys() - old.files.keys())
    renamed = pair_by_digest(
        {path: old.files[path].digests for path in removed},
        {path: new.files[path].digests for path in added if new.files[path].size != 0},
    )
    moved = set(renamed.values())
    splits, columns = {}, []
    for split in (
        sorted({*old.splits, *new.splits}) if old.splits is not None and new.splits is not None else ()
    ):
        sides = [(version.splits or {}) for version in (old, new)]
        counts = sides[0].get(split), sides[1].get(split)
        in_both = all(split in side for side in sides)
        if not in_both or (None not in counts and counts[0] != counts[1]):
            splits[split] = counts
        if split in old.columns and split in new.columns:
            for name in {**old.columns[split], **new.columns[split]}:
                types = old.columns[split].get(name), new.columns[split].get(name)
                if types[0] != types[1] and (None in types or NULL not in types):
                    columns.append((split, name, *types))
    return Changes(
        [path for path in added if path not in moved],
        [path for path in removed if path not in renamed],
        changed,
        sorted(renamed.items()),
        splits,
        columns,
        not_compared,
    )
