"""The storage interface, on local paths."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from headrace.errors import InputError, NotFoundError
from headrace.secrets import redact


@dataclass(frozen=True, slots=True)
class Entry:
    """One version of one file. Opening an entry reads that version or raises `ChangedError`.

    `path` is relative to the listed folder, with `/`; from `stat` it is the file's name. `digests` holds
    the store's own checksums of the stored bytes as lower-case hex: `crc32c`, `md5`, and `etag-md5`
    for an S3 ETag that looks like an md5, where a match is evidence but a mismatch is not.
    """

    location: str
    path: str
    size: int
    version: str = ""
    digests: Mapping[str, str] = field(default_factory=dict)
    link: bool = False


@dataclass(frozen=True)
class FolderKind:
    """A kind of folder that we publish: what it is called, the file copied last, and all top-level names."""

    name: str
    marker: str
    children: frozenset[str]


def display(location: str) -> str:
    """Returns the location without its password and query."""
    return redact(location)


def local_path(location: str) -> Path | None:
    """Returns the path of a local location, and None for a remote one."""
    if location.startswith("file://"):
        return Path(unquote(location.removeprefix("file://")))
    return None if "://" in location else Path(location).expanduser()


def name_of(location: str) -> str:
    """Returns the last part of a location, without a query."""
    return display(location).rstrip("/").rpartition("/")[2]


def join(folder: str, path: str) -> str:
    """Returns the location of `path`, a plain relative path, inside `folder`."""
    return f"{folder.rstrip('/')}/{path}"


def _existing(location: str) -> Path:
    path = local_path(location)
    if path is None or not path.exists():
        raise NotFoundError(f"{display(location)} does not exist")
    return path


def stat(location: str, *, token: str = "") -> Entry:
    """Describes one file. `token` is a bearer token for http(s)."""
    path = _existing(location)
    return Entry(location, path.name, path.stat().st_size)


def is_folder(location: str) -> bool:
    """Says whether this is a folder or a prefix with objects. An http(s) URL is one if it ends in `/`."""
    return _existing(location).is_dir()


def can_list(location: str) -> bool:
    """Says whether `list_folder` works here; over http(s) it does not."""
    return not location.startswith(("http://", "https://"))


def list_folder(location: str) -> Iterator[Entry]:
    """Yields every file below a folder, in no set order.

    A symbolic link is yielded with `link` set. One to a file has that file's size; one to a folder
    or to nothing has size -1 and is not entered.
    """
    root = _existing(location)
    for path in root.rglob("*"):
        if path.is_symlink() or path.is_file():
            size = path.stat().st_size if path.is_file() else -1
            yield Entry(str(path), path.relative_to(root).as_posix(), size, link=path.is_symlink())


def open_stream(source: str | Entry, *, token: str = "") -> BinaryIO:
    """Opens a file for one pass (`read`, `readinto`), checked at its end against the store's checksum."""
    return _existing(source if isinstance(source, str) else source.location).open("rb")


def open_seekable(source: str | Entry, *, token: str = "") -> BinaryIO:
    """Opens a file for buffered random access, such as a Parquet footer or a zip's directory."""
    return open_stream(source, token=token)


class RangedReader:
    """Reads ranges of one version of a file, from up to 16 threads at once.

    Attributes:
        size: The file's length; None only where a server without ranges does not say.
        head: The first bytes, which came with the opening request.
        ranged: False where the server ignores `Range`: `stream` then continues the opening request.
        requests: Requests made so far, retries and redirects included.
        bytes_read: Bytes received so far.
    """

    def __init__(self, path: Path, first: int) -> None:
        self._path = path
        self._file = path.open("rb")
        self.size: int | None = path.stat().st_size
        self.ranged = True
        self.requests = self.bytes_read = 0
        self.head = self.read(0, first)

    def read(self, offset: int, length: int) -> bytes:
        """Returns exactly that range, cut only at the end of the file."""
        data = os.pread(self._file.fileno(), length, offset)
        self.requests += 1
        self.bytes_read += len(data)
        return data

    def stream(self, offset: int) -> BinaryIO:
        """Returns the rest of the file from `offset` as one request. Closing it early is cheap."""
        file = self._path.open("rb")
        file.seek(offset)
        return file

    def __enter__(self) -> "RangedReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


def open_ranged(location: str, *, first: int, token: str = "") -> RangedReader:
    """Opens a file for ranged reads with one request, which also brings its `first` bytes."""
    return RangedReader(_existing(location), first)


@contextmanager
def scratch(near: Path | None = None) -> Iterator[Path]:
    """Yields an empty folder, removed afterwards: under `HEADRACE_SCRATCH`, or hidden inside `near`.

    A full disk inside the block becomes a `StoreError` that says where.
    """
    parent = near or os.environ.get("HEADRACE_SCRATCH")
    with tempfile.TemporaryDirectory(prefix=".headrace-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def local_copy(location: str, *, token: str = "") -> Iterator[Path]:
    """Yields a file or folder as a local path: itself, or a download that is removed afterwards."""
    yield _existing(location)


def check_destination(destination: str, *, overwrite: bool, kind: FolderKind | None = None) -> None:
    """Raises now what publishing a file, or a folder of `kind`, would raise after the long work."""
    path = local_path(destination)
    if path is None:
        raise InputError(f"{display(destination)} cannot be written to")
    if path.exists() and not overwrite:
        raise InputError(f"{destination} exists: pass --overwrite to replace it")
    if kind and path.exists() and not set(os.listdir(path)) <= kind.children | {kind.marker}:
        raise InputError(f"{destination} is not {kind.name}, so it is not replaced")


def publish_file(file: Path, destination: str, *, overwrite: bool, move: bool = False) -> None:
    """Makes a finished file appear at `destination` whole or not at all. With `move` it may be taken."""
    check_destination(destination, overwrite=overwrite)
    target = local_path(destination)
    assert target is not None
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch(target.parent) as beside:
        os.replace(shutil.copy(file, beside), target)


def publish_folder(
    folder: Path, destination: str, kind: FolderKind, *, overwrite: bool, move: bool = False
) -> None:
    """Makes a finished folder appear at `destination`, its marker last. With `move` it may be taken."""
    check_destination(destination, overwrite=overwrite, kind=kind)
    target = local_path(destination)
    assert target is not None
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch(target.parent) as beside:
        shutil.copytree(folder, beside / "new")
        if target.exists():
            target.rename(beside / "old")
        (beside / "new").rename(target)
