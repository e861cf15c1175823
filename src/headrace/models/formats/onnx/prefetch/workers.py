"""Threads that read ranges side by side."""

from queue import SimpleQueue
from threading import Thread

from headrace.models.formats.onnx.prefetch.cache import Range
from headrace.storage import RangedReader


class Workers:
    """The threads are daemons, because a pool's threads would delay an interrupt while a server stalls."""

    def __init__(self, reader: RangedReader) -> None:
        self._reader = reader
        self._wanted: SimpleQueue[Range | None] = SimpleQueue()
        self._replies: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()
        self._threads = 0

    def read(self, ranges: list[Range]) -> list[tuple[int, bytes]]:
        """Returns each range's offset and bytes. A failure is raised once all have ended."""
        for wanted in ranges:
            self._wanted.put(wanted)
        while self._threads < len(ranges):
            self._threads += 1
            Thread(target=self._work, daemon=True).start()
        pieces = []
        for reply in [self._replies.get() for _ in ranges]:
            if isinstance(reply, Exception):
                raise reply
            pieces.append(reply)
        return pieces

    def close(self) -> None:
        for _ in range(self._threads):
            self._wanted.put(None)

    def _work(self) -> None:
        while wanted := self._wanted.get():
            start, end = wanted
            try:
                self._replies.put((start, self._reader.read(start, end - start)))
            except Exception as error:
                self._replies.put(error)
