"""Puts a finished CXG in its places, without losing what people saved in one that it replaces."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from headrace import storage
from headrace.cxg.folder import CXG_FOLDER
from headrace.cxg.read.arrays import Arrays
from headrace.cxg.read.frame import StoredFrame
from headrace.cxg.read.saved import Saved, read_saved
from headrace.errors import ChangedError, InputError
from headrace.storage.junk import is_junk, is_scratch


class Place:
    """A destination. The constructor checks it, so that a bad one is refused before the long work.

    Attributes:
        saved: What people saved in the CXG that is there, which the new one has to take over.
    """

    def __init__(self, location: str, overwrite: bool) -> None:
        self._location, self._overwrite = location, overwrite
        self._foreign = self._foreign_files()
        self.saved = self._read_saved() if self._foreign else None
        users = self.saved.users if self.saved else {}
        self._kind = replace(CXG_FOLDER, children=CXG_FOLDER.children | set(users))
        storage.check_destination(location, overwrite=overwrite, kind=self._kind)

    def publish(self, folder: Path, borrowed: Sequence[storage.Entry], *, move: bool) -> None:
        """Publishes the folder. With `move` it may be taken."""
        if self._foreign_files() != self._foreign:
            raise ChangedError(
                f"somebody saved labels or gene sets in {storage.display(self._location)} meanwhile, "
                "so it was not replaced: run again"
            )
        storage.publish_folder(
            folder, self._location, self._kind, overwrite=self._overwrite, move=move, borrowed=borrowed
        )

    def _foreign_files(self) -> set[tuple[str, str]]:
        """Returns the path and version of each file in the extra folders of the CXG that is already there."""
        if not storage.can_list(self._location):
            return set()
        with suppress(InputError):
            storage.stat(storage.join(self._location, CXG_FOLDER.marker))
            files = storage.list_folder(self._location)
            return {(entry.path, entry.version) for entry in files if _is_foreign(entry.path)}
        return set()

    def _read_saved(self) -> Saved:
        name = storage.display(self._location).rstrip("/")
        with (
            storage.local_copy(self._location, only=lambda p: _is_foreign(p) or p.startswith("obs/")) as path,
            closing(Arrays(str(path.absolute()), name)) as arrays,
        ):
            saved = read_saved(arrays, StoredFrame(arrays, "obs"))
        for folder, cause in saved.unreadable.items():
            raise InputError(
                f"{name} was not replaced, because {folder!r} in it would be lost: {cause}. "
                "Only labels and gene sets that people saved in Explorer are carried over. "
                "Move it out of the CXG, or choose another destination"
            )
        return saved


def _is_foreign(path: str) -> bool:
    top, slash, _ = path.partition("/")
    return bool(slash) and top not in CXG_FOLDER.children and not is_junk(path) and not is_scratch(path)


def publish(folder: Path, places: Sequence[Place], borrowed: Sequence[storage.Entry] = ()) -> None:
    """Publishes at each place in turn. The last one may take the folder itself."""
    for place in places:
        place.publish(folder, borrowed, move=place is places[-1])
