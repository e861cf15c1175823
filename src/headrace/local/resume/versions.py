"""Says which version of a file or folder is at a location."""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.errors import HeadraceError, NotFoundError
from headrace.local.files import Listing, listing
from headrace.local.run_folder import RUN_FOLDER, RUNS
from headrace.local.run_record import Content

ABSENT = "absent"
MOST_UNDECLARED_FILES = 10_000


class DoubtError(Exception):
    """A task has to run, because a change to something that it depends on could go unseen."""


def changed_while_running(location: str) -> DoubtError:
    return DoubtError(f"{shown(location)} was written to while it ran")


def shown(location: str) -> str:
    return location.removeprefix(f"{os.getcwd()}/")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def stamp_of(files: Listing) -> str:
    return digest_of([(path, file.size, file.written) for path, file in files.items()])


class Versions:
    """This run's own files are hashed, once. Others are known by size and times, or by a store's version."""

    def __init__(self, run: Path) -> None:
        self._run = run
        self._known: dict[Path, Content] = {}
        # By task's `artifacts` folder. Whoever is given `model` may go on to read `model.pkl`.
        self.strays: dict[Path, dict[str, Content]] = {}

    def of(self, location: str, *, most: float = math.inf, still_since: float = math.inf) -> str:
        """Raises `DoubtError` if the version cannot be known.

        That includes a local folder of more than `most` entries, and one changed after `still_since` (in ns).
        """
        try:
            path = storage.local_path(location)
            if path is None:
                return _remote_version(location)
            if path.absolute().is_relative_to(self._run):
                strays = next((self.strays[at] for at in path.absolute().parents if at in self.strays), {})
                return digest_of(
                    [self.content(path.absolute()).digest, {n: c.digest for n, c in strays.items()}]
                )
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise DoubtError(f"{location} is a pipe or a device")
            files = listing(path, _is_ours, most)
        except NotFoundError:
            return ABSENT
        except (HeadraceError, OSError) as error:
            raise DoubtError(f"the version of {storage.display(location)} is unknown ({error})") from None
        if len(files) > most:
            raise DoubtError(f"{location} is not a `Source`, and holds more than {most:,} files")
        if any(file.touched > still_since for file in files.values()):
            raise changed_while_running(location)
        # The time of the last change of any kind also shows a rewrite that put the old time back.
        versions = [
            name if f.is_folder else (name, f.size, f.written, f.touched) for name, f in files.items()
        ]
        return digest_of(versions) if files else ABSENT

    def of_names(self, folder: str, *, still_since: float = math.inf) -> str:
        """Stands for the names in a local folder, and not for what its files hold."""
        try:
            names = [name for name in os.listdir(folder) if not _is_ours(f"{folder}/{name}")]
        except OSError:
            return ABSENT
        if os.stat(folder).st_ctime_ns > still_since:
            raise changed_while_running(folder)
        return digest_of(sorted(set(names) - {"__pycache__"}))

    def content(self, path: Path) -> Content:
        files = listing(path)
        if (known := self._known.get(path)) is None or known.stamp != stamp_of(files):
            digests = [(n, f.mode, "" if f.is_folder else _hash(path / n)) for n, f in files.items()]
            known = self._known[path] = Content(stamp_of(files), digest_of(digests))
        return known

    def assume(self, path: Path, digest: str) -> Content:
        self._known[path] = Content(stamp_of(listing(path)), digest)
        return self._known[path]


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_ours(folder: str) -> bool:
    """Headrace's own folders are left out, since a `Source` may be the folder that holds the runs."""
    name = os.path.basename(folder)
    return name == RUNS or name.startswith(".headrace-") or os.path.exists(f"{folder}/{RUN_FOLDER.marker}")


def _remote_version(location: str) -> str:
    entries = storage.list_folder(location) if storage.is_folder(location) else [storage.stat(location)]
    versions = sorted((entry.path, entry.size, entry.version) for entry in entries)
    if not all(version for _, _, version in versions):
        raise DoubtError(f"the server gives no version for {storage.display(location)}")
    return digest_of(versions)
