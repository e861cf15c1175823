"""Finds the files that an earlier result still describes, so that they need not be hashed again."""

from collections.abc import Mapping
from typing import NamedTuple

from headrace.datasets.findings import Reading, Verification
from headrace.datasets.listing import Listing, canonical
from headrace.datasets.manifests.model import Manifest
from headrace.datasets.rows.formats import is_packed
from headrace.progress import warn
from headrace.storage import Entry

# On the hub, a file's version is the commit, which also changes with other files. So these are compared too.
_CONTENT_NAMES = ("sha256", "git-sha1")
# In place of a format: the file has no rows, and was decompressed to its end.
UNPACKED = "unpacked"


class Known(NamedTuple):
    """An unchanged file's digests. Without a `reading`, it has to be parsed again for rows and damage."""

    digests: Mapping[str, str]
    rows: int | None
    reading: Reading | None


def known_from_findings(earlier: Verification, listing: Listing) -> dict[str, Known]:
    here = earlier.dataset == canonical(listing.location)
    readings, numbers, others = earlier._reusable
    known = {}
    for index, file in enumerate(earlier.files):
        digests = {"sha256": file.sha256, **others.get(file.path, {})}
        entry = listing.files.get(file.path)
        if file.sha256 and entry and _unchanged(entry, file.size, file.version if here else "", digests):
            number = numbers[index] if index < len(numbers) else -1
            known[file.path] = Known(
                digests, file.rows, readings[number] if 0 <= number < len(readings) else None
            )
    if not here and not known:
        warn(f"`since` is about another location, {earlier.dataset}, so every file is read")
    return known


def known_from_manifest(earlier: Manifest, listing: Listing) -> dict[str, Known]:
    if not earlier.versions:
        warn(f"{earlier.name} holds no versions of files, so every file is read")

    def format(path: str) -> str:
        # Only a recording that counted rows has splits, and only that one unpacked files.
        return earlier.files[path].format or (UNPACKED if earlier.splits and is_packed(path) else "")

    return {
        path: Known(file.digests, file.rows, Reading(format(path), earlier.columns.get(path), None))
        for path, file in earlier.files.items()
        if path in earlier.versions
        and (entry := listing.files.get(path))
        and _unchanged(entry, file.size, earlier.versions[path], file.digests)
    }


def _unchanged(entry: Entry, size: int | None, version: str, digests: Mapping[str, str]) -> bool:
    same_name = any(entry.digests.get(name, "") == digests.get(name) for name in _CONTENT_NAMES)
    return entry.size == size and (same_name or (bool(version) and entry.version == version))
