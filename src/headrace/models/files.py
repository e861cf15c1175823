"""An open file of a model, and the files beside it."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from headrace import storage
from headrace.errors import ChangedError, InputError, NotFoundError, StoreError, UnreachableError
from headrace.formats.detect import HEAD_BYTES, Kind, detect, lfs_target
from headrace.models.header import ModelFile

Item = TypeVar("Item")
Result = TypeVar("Result")

# Most headers end within this, so that one request is enough.
FIRST_BYTES = 256 * 1024
_AT_ONCE = 16


class DamagedError(InputError):
    """The bytes are not a model. The message continues a sentence that starts with the file's name."""


def truncated(size: int, inside: str = "a field") -> DamagedError:
    """Returns the error for a file that ends too early."""
    return DamagedError(f"is truncated: it ends at byte {size:,}, inside {inside}")


@dataclass
class OpenFile:
    """One version of one file, with what it takes to reach its neighbours."""

    location: str
    token: str
    reader: storage.RangedReader
    # The round trips that were waited for so far, and the requests and bytes spent on other files.
    rounds: int = 1
    other_requests: int = 0
    other_bytes: int = 0

    @cached_property
    def name(self) -> str:
        return storage.name_of(self.reader.location)

    @cached_property
    def local(self) -> bool:
        return storage.local_path(self.location) is not None

    @cached_property
    def size(self) -> int:
        """The file's length. Where the server does not state it, this takes a pass over the file."""
        stated = self.reader.size
        return storage.stat(self.location, token=self.token).size if stated is None else stated

    @property
    def version(self) -> str | None:
        return None if self.local else self.reader.version or None

    @property
    def requests(self) -> int:
        return self.reader.requests + self.other_requests

    @property
    def bytes_read(self) -> int:
        return self.reader.bytes_read + self.other_bytes

    def read(self, offset: int, length: int) -> bytes:
        """Returns a range, and counts a round unless it came with the first request."""
        self.rounds += min(offset + length, self.size) > len(self.reader.head)
        if offset + length <= len(self.reader.head):
            return self.reader.head[offset : offset + length]
        return self.reader.read(offset, length)

    def beside(
        self, paths: Sequence[str], work: Callable[[str, "OpenFile"], Result], first: int | None = None
    ) -> list[Result | str]:
        """Opens each neighbour, all at once, and gives its path and the open file to `work`.

        A file that cannot be opened gives, in place of a result, the reason as the end of a sentence.
        """
        opened: list[OpenFile] = []

        def one(path: str) -> Result | str:
            if not is_inside(path):
                return "is not inside the model's folder, and was not opened"
            try:
                location = storage.beside(self.reader.location, path)
                with open_file(location, self.token, first) as file:
                    opened.append(file)
                    return work(path, file)
            except NotFoundError:
                return "is missing"
            except (UnreachableError, ChangedError):
                raise
            except (InputError, StoreError) as error:
                # A bucket may deny access to an absent file, and a signed URL opens only one file.
                return f"could not be opened ({error})"

        results = [one(path) for path in paths] if self.local else side_by_side(one, paths)
        self.rounds += -(-len(paths) // _AT_ONCE) * max((file.rounds for file in opened), default=1)
        self.other_requests += len(paths) - len(opened) + sum(file.requests for file in opened)
        self.other_bytes += sum(file.bytes_read for file in opened)
        return results


@contextmanager
def open_file(
    location: str, token: str, first: int | None = None, *, streaming: bool = False
) -> Iterator[OpenFile]:
    """Opens a file with one request. With `streaming`, that request stays open for the rest of the file."""
    with storage.open_ranged(
        location, first=first or FIRST_BYTES, token=token, streaming=streaming
    ) as reader:
        yield OpenFile(location, token, reader)


def is_inside(path: str) -> bool:
    """Says whether a path that a model names stays within the model's folder."""
    steps = path.replace("\\", "/").split("/")
    return bool(steps[0]) and ":" not in steps[0] and ".." not in steps and "\0" not in path


def measured(path: str, file: OpenFile, needs: int | None) -> tuple[ModelFile, str]:
    """Compares a file with the length that it needs. Returns its state, and what is wrong with it."""
    fault = ""
    if detect(file.reader.head[:HEAD_BYTES]) is Kind.HTML:
        return ModelFile(path, None, needs, "missing"), f"{path} is an HTML page, not the model's data"
    if file.size < HEAD_BYTES and lfs_target(file.reader.head):
        fault = f"{path} is a Git LFS pointer: run `git lfs pull`"
    elif needs is not None and file.size < needs:
        fault = f"{path} is truncated: it has {file.size:,} of {needs:,} bytes"
    return ModelFile(path, file.size, needs, "truncated" if fault else "ok"), fault


def started(work: Callable[[], Result]) -> Callable[[], Result]:
    """Starts some work, and returns a function that waits for its result.

    It runs in a daemon thread, because a pool's thread would delay an interrupt while a server stalls.
    """
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future.result


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], most: int = _AT_ONCE) -> list[Result]:
    """Returns `work` of each item, in order. After a failure, no more of it is started."""
    results: dict[int, Result] = {}
    pending = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in pending:
                results[index] = work(items[index])
        finally:
            deque(pending, maxlen=0)

    for finished in [started(drain) for _ in range(min(most, len(items)))]:
        finished()
    return [results[index] for index in range(len(items))]


class Front:
    """Buffers the start of a file whose header has no stated length. Each read doubles what is needed."""

    def __init__(self, file: OpenFile, limit: int) -> None:
        self.data = bytearray(file.reader.head)
        self.position = 0
        self._file = file
        self._limit = limit

    def reach(self, end: int) -> None:
        """Brings the bytes up to `end` into `data`."""
        if end <= len(self.data):
            return
        if end > self._file.size:
            raise truncated(self._file.size, "its header")
        if end > self._limit:
            raise DamagedError(f"has a header of over {self._limit // 2**20} MiB, which is the limit")
        self.data += self._file.read(len(self.data), min(2 * end, self._limit) - len(self.data))

    def read(self, length: int) -> bytes:
        self.reach(self.position + length)
        self.position += length
        return bytes(self.data[self.position - length : self.position])

    def readline(self) -> bytes:
        while (end := self.data.find(b"\n", self.position)) < 0:
            self.reach(len(self.data) + 1)
        return self.read(end + 1 - self.position)
