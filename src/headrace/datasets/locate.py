"""Gives later steps the location of a file, but only if it matched a digest in a verification."""

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress

from headrace import storage
from headrace.datasets.findings import FileResult, Verification
from headrace.datasets.listing import canonical, list_dataset
from headrace.datasets.manifests.find import seals_of
from headrace.datasets.manifests.place import Place
from headrace.datasets.names import inside, is_tooling
from headrace.datasets.options import Options
from headrace.datasets.scan.hashing import sha256_of
from headrace.errors import CheckFailedError, InputError, NotFoundError
from headrace.phrases import first_few
from headrace.storage import Entry
from headrace.storage.junk import is_junk


def locate(
    dataset: str,
    path: str,
    verification: Verification,
    *,
    by_name: bool,
    pin: bool = False,
    named_by: Callable[[str], Iterable[str]] = lambda _: (),
) -> str:
    """Returns the location of a file or folder whose every file matched a digest and is still the same.

    If the dataset is a single file, it is returned for any `path`. With `by_name`, the path must be its name.
    `named_by` takes the location of a file, and returns the paths from its folder that its reader will also
    open. Each has to pass the same checks, and shares the pin.
    """
    name = storage.display(dataset)
    relative = inside(path)
    if relative is None:
        raise InputError(f"{path} is not inside {name}: give a path relative to it, without `..`")
    if canonical(dataset) != verification.dataset:
        raise InputError(f"the findings are about {verification.dataset}, not about {name}")
    verification.raise_for_errors()
    if not path and not verification.single_file:
        raise InputError(f"{name} is a folder: give the `path` of a file or folder in it, or . for all of it")
    if verification.single_file and not (by_name and relative):
        relative = storage.stat(dataset).path
    prefix = relative and relative + "/"
    checked = {file.path: file for file in verification.files if (file.path + "/").startswith(prefix)}
    if not checked:
        known = first_few([file.path for file in verification.files])
        raise NotFoundError(f"{path} is not among the verified files of {name}, which are {known or 'none'}")
    location = dataset if verification.single_file or not relative else storage.join(dataset, relative)
    # The version is pinned first, so that the later step also notices a change made during the comparison.
    result = location
    with suppress(NotFoundError):
        result = storage.with_pin(location) if pin else location
    present = _present(dataset, location, relative, checked, verification.follow_links)
    unvouched = [
        path for path in sorted({*checked, *present}) if path not in checked or not checked[path].vouched_by
    ]
    if unvouched:
        advice = "verify with all_checks, against a manifest that has a digest for every file"
        raise CheckFailedError(f"no digest was compared for {first_few(unvouched)}: {advice}")
    if changed := [path for path, file in checked.items() if not _unchanged(present.get(path), file)]:
        raise CheckFailedError(f"{first_few(changed)} changed after the verification: verify {name} again")
    others = []
    for named in dict.fromkeys(named_by(location)) if relative in checked else ():
        inner = None if verification.single_file else _resolved(dataset, relative, named)
        naming = f"{relative} names {storage.display(named)}"
        if inner is None:
            raise InputError(f"{naming}, which is not inside {name}: move it there, and verify it too")
        try:
            others.append(locate(dataset, inner or ".", verification, by_name=True, pin=pin))
        except (CheckFailedError, NotFoundError) as error:
            raise type(error)(f"{naming}, but {error}") from None
    return storage.pinned_together(result, others) if pin else result


def _resolved(dataset: str, file: str, named: str) -> str | None:
    """Returns the path inside the dataset of what one of its files names; None if that is outside."""
    root = storage.local_path(dataset)
    is_absolute = "://" in named or named.startswith(("/", "~"))
    path = named if is_absolute else posixpath.join(posixpath.dirname(file), named)
    if root is None:
        return inside(
            path.removeprefix(dataset.rstrip("/") + "/") if is_absolute else posixpath.normpath(path)
        )
    if (target := storage.local_path(path) if is_absolute else root / path) is None:
        return None
    for top in (root, root.resolve()):
        inner = inside(os.path.relpath(target, top))
        # After a symbolic link, `..` leads somewhere else than it seems to.
        if inner is not None and os.path.realpath(root / inner) == os.path.realpath(target):
            return inner
    return None


def _present(
    dataset: str, location: str, relative: str, checked: dict[str, FileResult], follow_links: str
) -> dict[str, Entry]:
    """Returns what a step that is given `location` would find there now."""
    if relative in checked:
        return {relative: storage.stat(location)}
    listing = list_dataset(dataset, follow_links)
    listing.look_for(checked)
    prefix, seals = relative and relative + "/", seals_of(Place(listing, Options()))
    if links := sorted(
        path for path in listing.bad_links if path.startswith(prefix) and not is_tooling(path)
    ):
        raise CheckFailedError(f"{first_few(links)}: {listing.bad_links[links[0]]}")
    return {
        path: entry
        for path, entry in listing.files.items()
        if path in checked
        or (path.startswith(prefix) and not (is_junk(path) or is_tooling(path) or path in seals))
    }


def _unchanged(entry: Entry | None, file: FileResult) -> bool:
    if entry is None or entry.size != file.size:
        return False
    if file.version and entry.version == file.version:
        return True
    # A copy of the same bytes is a new version: Kubeflow downloads an artifact again for each task.
    return sha256_of(entry) == file.sha256
