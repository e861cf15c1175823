"""The part that all stores behind a network share."""

import io
import shutil
from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import BinaryIO, cast

from headrace.storage.backends.base import Backend
from headrace.storage.model import Entry
from headrace.storage.ranges import RangedReader
from headrace.storage.remote.file import RemoteFile
from headrace.storage.remote.ranges import SMALLEST_BLOCK, ReadAhead, RemoteRanges
from headrace.storage.remote.stream import PIECE_BYTES, RemoteStream
from headrace.storage.temporary import scratch
from headrace.storage.tracking.pins import pin


class RemoteBackend(Backend):
    """Given a store's request, reads with retries, checksums and one pinned version."""

    @abstractmethod
    def _opening(self, source: str | Entry) -> AbstractContextManager[RemoteFile]:
        """Gives the file, ready for its first request. The store may reword a failure of that request."""

    def open_stream(self, source: str | Entry) -> BinaryIO:
        with self._opening(source) as file:
            stream = RemoteStream(file)
        self._pin(file)
        return cast(BinaryIO, stream)

    def open_seekable(self, source: str | Entry) -> BinaryIO:
        with self._opening(source) as file:
            reader = RemoteRanges(file, SMALLEST_BLOCK)
        self._pin(file)
        if reader.ranged and reader.size is not None:
            return io.BufferedReader(ReadAhead(reader, reader.size))
        # Without ranges, random access takes a download.
        with reader, reader.stream(0) as stream, scratch() as folder:
            with open(folder / "copy", "wb") as copy:
                shutil.copyfileobj(stream, copy, PIECE_BYTES)
            # An open file outlives its name.
            return open(folder / "copy", "rb")

    def open_ranged(self, location: str, first: int, streaming: bool = False) -> RangedReader:
        with self._opening(location) as file:
            reader = RemoteRanges(file, first, streaming)
        self._pin(file)
        return reader

    def _pin(self, file: RemoteFile) -> None:
        entry = file.entry()
        pin(entry, None if self.immutable(entry) else self)
