"""Reads one version of a local file. Its version is its size and the time it was last written."""

import errno
import os
import stat
from typing import Any, BinaryIO, cast

from headrace.errors import InputError
from headrace.storage.failures import MISSING, changed, disk_error, is_a_folder
from headrace.storage.locations import display, local_name
from headrace.storage.model import Entry, location_of
from headrace.storage.ranges import RangedReader, SeekableFile, Traffic
from headrace.storage.tracking.pins import pin_opened


def not_a_file(location: str, mode: int) -> InputError:
    if stat.S_ISDIR(mode):
        return is_a_folder(location)
    return InputError(f"{display(location)} is a pipe or a device: save its contents to a file first")


class LocalFile(SeekableFile):
    """A file that is checked after every read, so that no caller sees bytes of two versions."""

    _descriptor = -1

    def __init__(self, source: str | Entry, traffic: Traffic | None = None) -> None:
        self._traffic = traffic
        self._location = location = location_of(source)
        try:
            # Opening a pipe would otherwise wait for a writer.
            self._descriptor = os.open(local_name(location), os.O_RDONLY | os.O_NONBLOCK)
            status = os.fstat(self._descriptor)
        except OSError as error:
            gone = error.errno in MISSING and isinstance(source, Entry) and source.size >= 0
            raise (changed(location) if gone else disk_error(location, error)) from None
        self.size = status.st_size
        self._written = status.st_mtime_ns
        if not stat.S_ISREG(status.st_mode):
            self.close()
            raise not_a_file(location, status.st_mode)
        if isinstance(source, Entry) and (
            source.size != self.size or source.version not in ("", str(self._written))
        ):
            self.close()
            raise changed(location)
        pin_opened(location, status)

    def read(self, size: int | None = -1, /) -> bytes:
        data = self.read_at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def read_at(self, offset: int, length: int) -> bytes:
        """Reads a range without moving. Safe between threads."""
        length = min(length, self.size - offset)
        if length <= 0:
            return b""
        try:
            data = os.pread(self._descriptor, length, offset)
            self._check(len(data))
        except OSError as error:
            raise self._failure(error) from None
        return data if len(data) == length else data + self.read_at(offset + len(data), length - len(data))

    def readinto(self, buffer: Any, /) -> int:
        if self._position >= self.size:
            return 0
        view = memoryview(buffer).cast("B")[: self.size - self._position]
        filled = 0
        try:
            while filled < len(view):
                count = os.preadv(self._descriptor, [view[filled:]], self._position + filled)
                self._check(count)
                filled += count
        except OSError as error:
            raise self._failure(error) from None
        self._position += filled
        return filled

    def _check(self, count: int) -> None:
        status = os.fstat(self._descriptor)
        if not count or status.st_mtime_ns != self._written or status.st_size != self.size:
            raise changed(self._location)
        if self._traffic:
            self._traffic.count(bytes_read=count)

    def _failure(self, error: OSError) -> Exception:
        if self.closed:
            return ValueError("read of a closed file")
        # How a network or FUSE mount says that the open file was replaced.
        if error.errno in (errno.ESTALE, errno.ENOENT):
            return changed(self._location)
        return disk_error(self._location, error)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)
        super().close()


class LocalRanges(RangedReader):
    """Counts each read as a request, so that figures compare between stores."""

    def __init__(self, entry: Entry, first: int) -> None:
        self._entry = entry
        self.location = entry.location
        self._traffic = Traffic()
        self._file = LocalFile(entry, self._traffic)
        self.size = entry.size
        self.version = entry.version
        self.ranged = True
        self.head = self.read(0, first)

    def read(self, offset: int, length: int) -> bytes:
        self._traffic.count(requests=1)
        return self._file.read_at(offset, length)

    def stream(self, offset: int) -> BinaryIO:
        self._traffic.count(requests=1)
        file = LocalFile(self._entry, self._traffic)
        file.seek(offset)
        return cast(BinaryIO, file)

    def close(self) -> None:
        self._file.close()
