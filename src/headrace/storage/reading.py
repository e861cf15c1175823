"""Describes, lists, opens and downloads files, wherever they are."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from headrace.errors import InputError
from headrace.progress import Advance, progress
from headrace.storage.backends import backend_for
from headrace.storage.junk import is_junk, is_scratch
from headrace.storage.locations import can_list, display, local_path, name_of
from headrace.storage.model import Entry, location_of
from headrace.storage.parallel import COPY_BYTES, in_parallel
from headrace.storage.ranges import RangedReader
from headrace.storage.temporary import scratch
from headrace.storage.tracking.pins import pin_download, pin_path


def stat(location: str, *, token: str = "") -> Entry:
    """Describes one file. `token` is a bearer token for http(s) and the hub."""
    return backend_for(location, token).stat(location)


def is_folder(location: str, *, token: str = "") -> bool:
    """Says whether this is a folder or a prefix with objects. An http(s) URL is one if it ends in `/`.

    Raises:
        NotFoundError: Nothing is there.
        InputError: It is a pipe or a device.
    """
    return backend_for(location, token).is_folder(location)


def list_folder(location: str, *, token: str = "") -> Iterator[Entry]:
    """Yields every file below a folder, in no set order.

    A symbolic link is yielded with `link` set. One to a file has that file's size; one to a folder
    or to nothing has size -1 and is not entered.
    """
    return backend_for(location, token).list_folder(location)


def open_stream(source: str | Entry, *, token: str = "") -> BinaryIO:
    """Opens a file for one pass (`read`, `readinto`), checked at its end against the store's checksum.

    A read is short only at the end. There is no buffer: wrap it in `io.BufferedReader` to read lines.
    """
    return backend_for(location_of(source), token).open_stream(source)


def open_seekable(source: str | Entry, *, token: str = "") -> BinaryIO:
    """Opens a file for buffered random access, such as a Parquet footer or a zip's directory."""
    return backend_for(location_of(source), token).open_seekable(source)


def open_ranged(location: str, *, first: int, token: str = "", streaming: bool = False) -> RangedReader:
    """Opens a file for ranged reads with one request, which also brings its `first` bytes.

    With `streaming` that request asks for the rest too, so that `stream(first)` costs no second round trip.
    """
    return backend_for(location, token).open_ranged(location, first, streaming)


@contextmanager
def local_copy(
    location: str, *, token: str = "", only: Callable[[str], bool] | None = None
) -> Iterator[Path]:
    """Yields a file or folder as a local path: itself, or a download that is removed afterwards.

    `only` takes the relative path of each file of a remote folder, and says whether to download it.
    """
    folder = is_folder(location, token=token)
    if (path := local_path(location)) is not None:
        pin_path(path)
        yield path
        return
    name = name_of(location)
    with scratch() as space:
        copy = space / (
            name if _is_plain(name) and "/" not in name and len(name.encode()) < 256 else "download"
        )
        what = f"Downloading {display(location)}"
        if folder:
            _download_folder(location, copy, what, token, only)
        else:
            # Over http(s), asking for the size first could mean a second download.
            source = stat(location, token=token) if can_list(location) else location
            with progress(what, source.size if isinstance(source, Entry) else None) as advance:
                _download(source, copy, advance, token)
        yield copy


def _download_folder(
    location: str, copy: Path, what: str, token: str, only: Callable[[str], bool] | None
) -> None:
    backend = backend_for(location, token)

    def wanted() -> list[Entry]:
        entries = list(backend.list_folder(location))
        _check_paths(entries)
        return [e for e in entries if not is_scratch(e.path) and (only is None or only(e.path))]

    def without_junk(entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if not is_junk(entry.path)]

    entries = wanted()
    copy.mkdir()
    with progress(what, sum(entry.size for entry in entries)) as advance:
        in_parallel(lambda entry, step: _download_into(copy, entry, step, token), entries, advance)
    if not all(map(backend.immutable, entries)):
        pin_download(location, without_junk(entries), lambda: without_junk(wanted()))


def _is_plain(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def _check_paths(entries: list[Entry]) -> None:
    folders = {entry.path[:at] for entry in entries for at, sign in enumerate(entry.path) if sign == "/"}
    for entry in entries:
        if not _is_plain(entry.path):
            raise _unfit(entry, "its key has an empty, `.` or `..` part")
        if entry.path in folders:
            raise _unfit(entry, "it is both an object and a folder")


def _unfit(entry: Entry, why: str) -> InputError:
    return InputError(f"{display(entry.location)} cannot be downloaded, as {why}: rename or remove it")


def _download_into(folder: Path, entry: Entry, advance: Advance, token: str) -> None:
    target = folder / entry.path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _download(entry, target, advance, token)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise _unfit(entry, "its name is too long for this disk") from None
        if error.errno in (errno.EEXIST, errno.ENOTDIR):
            raise _unfit(entry, "this disk takes its name for that of another object") from None
        raise


def _download(source: str | Entry, target: Path, advance: Advance, token: str) -> None:
    with open_stream(source, token=token) as stream, target.open("xb") as file:
        while piece := stream.read(COPY_BYTES):
            file.write(piece)
            advance(len(piece))
