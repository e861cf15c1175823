"""Lists a dataset's files once, so that every later step sees the same ones."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from headrace import storage
from headrace.datasets.names import base_name, is_scratch
from headrace.errors import InputError, NotFoundError
from headrace.storage import Entry
from headrace.storage.junk import CLAIM, SCRATCH_PREFIX

_LOOKUPS_AT_ONCE = 16


@dataclass
class Listing:
    """A dataset's files by path.

    Attributes:
        location: The dataset.
        single: Whether it is one file.
        complete: False over http(s), where only the files that were asked for are known.
        files: The files that may be read.
        bad_links: The symbolic links that may not be followed, each with the reason.
        unfinished: The marker files of folders that Headrace began to write and did not finish.
    """

    location: str
    single: bool = False
    complete: bool = True
    files: dict[str, Entry] = field(default_factory=dict)
    bad_links: dict[str, str] = field(default_factory=dict)
    unfinished: list[str] = field(default_factory=list)

    def look_for(self, paths: Iterable[str]) -> None:
        """Asks a server that cannot list for these files, and adds the ones that it has."""
        if not self.complete:
            with ThreadPoolExecutor(_LOOKUPS_AT_ONCE) as pool:
                found = pool.map(self._stat, sorted(set(paths) - self.files.keys()))
                self.files.update((entry.path, entry) for entry in found if entry)

    def path_of(self, location: str) -> str | None:
        """Returns the path that a location has inside the dataset, if it is there."""
        root, place = canonical(self.location) + "/", canonical(location)
        return place.removeprefix(root) if place.startswith(root) else None

    def _stat(self, path: str) -> Entry | None:
        try:
            return replace(storage.stat(storage.join(self.location, path)), path=path)
        except NotFoundError:
            return None


def canonical(location: str) -> str:
    """Spells a location in one way, without secrets, so that two can be compared."""
    path = storage.local_path(location)
    return storage.display(location).rstrip("/") if path is None else os.path.realpath(path)


def list_dataset(location: str, follow_links: str = "") -> Listing:
    """Lists a folder, a prefix or a single file. Links may also lead into the folder `follow_links`."""
    if follow_links and not (storage.local_path(follow_links) and storage.is_folder(follow_links)):
        raise InputError(f"`follow_links` must be a local folder, and {storage.display(follow_links)} is not")
    if not storage.is_folder(location):
        entry = storage.stat(location)
        return Listing(location, single=True, files={entry.path: entry})
    if not storage.can_list(location):
        return Listing(location, complete=False)
    files = {entry.path: entry for entry in storage.list_folder(location)}
    listing = Listing(location, files=files)
    for path in [path for path in files if SCRATCH_PREFIX in path and is_scratch(path)]:
        del files[path]
        if base_name(path) == CLAIM:
            listing.unfinished.append(path)
    if links := [entry for entry in files.values() if entry.link]:
        _follow(listing, _outside(listing, links, follow_links) if follow_links else links)
    return listing


def _outside(listing: Listing, links: list[Entry], allowed: str) -> list[Entry]:
    """Keeps the links that lead out of the dataset into the folder `allowed`, and returns the others."""
    others, pending = [], list(links)
    root, top = canonical(allowed), canonical(listing.location)
    while pending:
        link = pending.pop()
        target = Path(canonical(link.location))
        if not target.is_relative_to(root) or target.is_relative_to(top) or Path(top).is_relative_to(target):
            others.append(link)
        elif target.is_dir() and not any(target == Path(top, up).resolve() for up in Path(link.path).parents):
            del listing.files[link.path]
            below = [
                replace(entry, path=f"{link.path}/{entry.path}") for entry in storage.list_folder(str(target))
            ]
            listing.files |= {entry.path: entry for entry in below}
            pending += [entry for entry in below if entry.link]
        elif link.size < 0:
            del listing.files[link.path]
            listing.bad_links[link.path] = "it is a link to nothing, or to a folder that contains it"
    return others


def _follow(listing: Listing, links: list[Entry]) -> None:
    """Keeps the links that stay inside the dataset. A link to a folder becomes that folder's files."""
    folders = {}
    for link in links:
        target = listing.path_of(link.location)
        if target is not None and link.size >= 0:
            continue
        del listing.files[link.path]
        if Path(canonical(link.location)) in Path(canonical(listing.location), link.path).parents:
            listing.bad_links[link.path] = "it is a link to a folder that contains it"
        elif target is None:
            listing.bad_links[link.path] = (
                "it is a link that leaves the dataset: give the folder that it leads into as `follow_links`"
            )
        else:
            folders[link.path] = target + "/"
    paths = sorted(listing.files)
    for name, target in folders.items():
        after = (paths[index] for index in range(bisect_left(paths, target), len(paths)))
        below = list(takewhile(lambda path: path.startswith(target), after))  # noqa: B023
        if not below or any(other.startswith(target) for other in (*folders, *listing.bad_links)):
            listing.bad_links[name] = "it is a link to nothing, or to a folder with further links"
            continue
        for path in below:
            alias = f"{name}/{path.removeprefix(target)}"
            listing.files[alias] = replace(listing.files[path], path=alias)
