"""Publishes a file or a folder, and keeps it on this disk if that fails."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from headrace.errors import HeadraceError, InputError
from headrace.progress import Advance, progress
from headrace.storage.backends import backend_for
from headrace.storage.backends.local import Disk, renamed
from headrace.storage.junk import CLAIM, is_scratch
from headrace.storage.locations import name_of
from headrace.storage.model import Entry, FolderKind
from headrace.storage.publishing.checks import check_free, disk_errors, exists
from headrace.storage.publishing.contents import Contents
from headrace.storage.publishing.file_by_file import write_file_by_file
from headrace.storage.publishing.swap import can_swap, swap
from headrace.storage.reading import list_folder
from headrace.storage.temporary import keep, scratch
from headrace.storage.tracking.pins import replacing


def publish_file(file: Path, destination: str, *, overwrite: bool, move: bool = False) -> None:
    """Makes a finished file appear at `destination` whole or not at all. With `move` it may be taken.

    If that fails, a file in scratch space is kept, and the error says where.
    """
    place = backend_for(destination).destination(destination)
    with replacing(destination), _kept_on_failure(file, destination), disk_errors(place):
        check_free(place, overwrite, None)
        with progress(f"Writing {place.shown}", file.stat().st_size) as advance:
            try:
                place.put_file(file, advance, replace=overwrite, move=move)
            except FileExistsError:
                raise exists(place) from None


def publish_folder(
    folder: Path,
    destination: str,
    kind: FolderKind,
    *,
    overwrite: bool,
    move: bool = False,
    borrowed: Sequence[Entry] = (),
) -> None:
    """Makes a finished folder appear at `destination`, its marker last. With `move` it may be taken.

    If that fails, a folder in scratch space that borrows nothing is kept, and the error says where.

    `borrowed` are further files that are stored elsewhere, and go to their own `path`. On one disk they are
    hard links, so they must never be changed in place. Within a store, the store copies them.
    """
    place = backend_for(destination).destination(destination)
    folder = folder.resolve()
    own = {entry.path: entry.size for entry in list_folder(str(folder))}
    if kind.marker not in own:
        raise InputError(f"{folder} is not {kind.name}: it has no {kind.marker}")
    if isinstance(place, Disk) and (folder.is_relative_to(place.path) or place.path.is_relative_to(folder)):
        raise InputError(f"{folder} cannot be published at {place.shown}, as one lies inside the other")
    contents = Contents(folder, own, [e for e in borrowed if e.path != CLAIM and not is_scratch(e.path)])
    with (
        replacing(destination),
        _kept_on_failure(None if borrowed else folder, destination),
        disk_errors(place),
        progress(f"Writing {place.shown}", sum(contents.sizes().values())) as advance,
    ):
        taken = check_free(place, overwrite, kind)
        if isinstance(place, Disk) and can_swap(place):
            _swap_in(contents, place, kind, overwrite, move, advance)
        else:
            write_file_by_file(contents, place, kind.marker, taken, advance)


def _swap_in(
    contents: Contents, place: Disk, kind: FolderKind, overwrite: bool, move: bool, advance: Advance
) -> None:
    with scratch(place.path.parent) as beside:
        new = Disk(place.location, beside / "new")
        moved = move and renamed(contents.folder, new.path)
        try:
            if moved:
                # A temporary folder is private; an output gets the usual permissions.
                (beside / "usual").mkdir()
                new.path.chmod((beside / "usual").stat().st_mode)
            else:
                contents.copy_own(new, advance)
            contents.copy_borrowed(new, advance)
            # Copying takes time, in which somebody may have put their own files there.
            taken = check_free(place, overwrite, kind)
            place.pass_on_access(new.path)
            if not swap(new.path, place.path):
                whole = Contents(new.path, contents.sizes(), [])
                write_file_by_file(whole, place, kind.marker, taken, lambda _: None)
        except Exception:
            if moved:
                os.rename(new.path, contents.folder)
            raise


@contextmanager
def _kept_on_failure(result: Path | None, destination: str) -> Iterator[None]:
    try:
        yield
    except HeadraceError as error:
        if result and (kept := keep(result, name_of(destination))):
            error.args = (f"{error}. The finished result is kept at {kept}",)
        raise
