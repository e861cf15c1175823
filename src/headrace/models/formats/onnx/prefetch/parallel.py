"""Feeds a walk from a remote file: from one stream, or in rounds of parallel requests where that is quicker.

The opening request goes on as the stream, so a file that offers nothing to skip costs a plain download.
The time allowed is a little more than downloading and parsing the file would take. The slack is what would
be left of it after reading everything that is still unknown, and guesses are made only while there is slack.
"""

from time import monotonic
from typing import BinaryIO

from headrace.models.formats.onnx.prefetch.cache import WINDOW_BYTES, Cache, Range
from headrace.models.formats.onnx.prefetch.link import Link
from headrace.models.formats.onnx.prefetch.planner import CONNECTIONS, Planner
from headrace.models.formats.onnx.prefetch.size_predictor import LARGE_BYTES
from headrace.models.formats.onnx.prefetch.workers import Workers
from headrace.progress import Advance
from headrace.storage import RangedReader

# The time allowed, as a multiple of a download's and in seconds more; and how fast a download is parsed.
_ALLOWANCE, _GRACE_SECONDS, _PARSE_RATE = 1.05, 0.025, 1e9
# The processor's time for one request, and the bytes in a usual round of guesses.
_REQUEST_SECONDS, _ROUND_BYTES = 0.0005, 1_200_000
# A stream is given up for a jump of this many round trips' worth of bytes, or with slack for so many rounds.
_JUMP, _SPARE_ROUNDS = 1.5, 7
# What one read of the stream and one round of plain reading ask for.
_CHUNK_BYTES, _BULK_BYTES = 256 * 1024, 24 * 2**20
# Past this much in the cache, only what the walk needs is asked for.
_CACHE_BYTES = 64 * 2**20


class Parallel:
    """A source that guesses what the walk will need."""

    def __init__(self, reader: RangedReader, size: int, advance: Advance) -> None:
        self.rounds = 0
        self._reader = reader
        self._size = size
        self._advance = advance
        self._link = Link(reader)
        self._cache = Cache()
        self._cache.add(0, reader.head)
        self._planner = Planner(self._cache, size)
        self._workers = Workers(reader)
        self._position = len(reader.head)
        self._stream: BinaryIO | None = reader.stream(self._position)

    def close(self) -> None:
        self._workers.close()
        self._end_stream()

    def skipped(self, start: int, end: int) -> None:
        self._planner.skipped(start, end)

    def read(self, offset: int, least: int) -> bytes:
        end = min(offset + least, self._size)
        if offset >= end:
            return b""
        while hole := next(self._cache.missing(offset, end), None):
            self._cache.forget(0, offset)
            self._fill(offset, hole[0], end)
        return self._cache.get(offset, max(least, WINDOW_BYTES))

    def _fill(self, offset: int, start: int, end: int) -> None:
        """Takes one step towards a range that the walk, now at `offset`, is waiting for."""
        if self._stream and self._worth_leaving(start):
            self._end_stream()
        if not self._stream:
            self.rounds += 1
            if requests := self._next_round(offset, start, end):
                for first, data in self._workers.read(requests):
                    self._keep(offset, first, data)
                return
            self._stream, self._position = self._reader.stream(start), start
        started = monotonic()
        data = self._stream.read(_CHUNK_BYTES)
        self._link.received(len(data), monotonic() - started)
        self._keep(offset, self._position, data)
        self._position += len(data)

    def _worth_leaving(self, start: int) -> bool:
        link, jump, rest = self._link, start - self._position, self._size - start
        if not link.known or jump < LARGE_BYTES:
            return False
        stake = _SPARE_ROUNDS * (self._trip + self._cost(CONNECTIONS, _ROUND_BYTES))
        return jump > _JUMP * self._trip or min(self._slack(rest), rest) > stake

    def _next_round(self, offset: int, start: int, end: int) -> list[Range]:
        """Returns guesses while there is time for them; then plain reading, or nothing for a stream."""
        rest, trip = self._size - start, self._trip
        if rest <= trip or end - start > trip:
            return []
        self._planner.catch_up(offset)
        guesses = self._planner.guesses(start, end)[: 1 if self._cache.size > _CACHE_BYTES else None]
        unknown = self._planner.unknown(start, end)
        in_bulk = self._cost(len(unknown), _length(unknown)) * (1 + trip / _BULK_BYTES)
        if self._slack(min(rest, in_bulk)) > 2 * trip + self._cost(len(guesses), _length(guesses)):
            return guesses
        if rest <= in_bulk:
            return []
        bulk, left = [], _BULK_BYTES
        for first, last in unknown[:CONNECTIONS]:
            if left > 0:
                bulk.append((first, min(last, first + left)))
                left -= last - first
        return bulk

    # All costs are in bytes: what the link would carry in that time.

    @property
    def _trip(self) -> float:
        return (self._link.latency + _REQUEST_SECONDS) * self._link.rate

    def _cost(self, requests: int, length: int) -> float:
        return requests * _REQUEST_SECONDS * self._link.rate + length

    def _slack(self, rest: float) -> float:
        link = self._link
        allowed = link.latency + _ALLOWANCE * self._size * (1 / link.rate + 1 / _PARSE_RATE) + _GRACE_SECONDS
        return (allowed - link.elapsed) * link.rate - rest

    def _keep(self, offset: int, start: int, data: bytes) -> None:
        self._advance(len(data))
        for first, last in list(self._cache.missing(max(start, offset), start + len(data))):
            self._cache.add(first, data[first - start : last - start])

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None


def _length(ranges: list[Range]) -> int:
    return sum(end - start for start, end in ranges)
