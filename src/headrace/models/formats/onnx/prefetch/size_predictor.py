"""Finds large tensors by their byte patterns, and predicts where the next ones end. It may be wrong."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from headrace.models.formats.onnx.prefetch.cache import WINDOW_BYTES, Cache
from headrace.models.formats.onnx.schema import packed_size
from headrace.models.formats.onnx.wire import varint

# A smaller payload is quicker to read through than to jump.
LARGE_BYTES = 32 * 1024
# Enough for the start of a tensor that the end of a read has cut in two.
_OVERLAP = 512
# How many of the last sizes a prediction may rest on, and how much weight each leaves to the shorter ones.
_CONTEXTS, _DOUBT = (8, 4, 2, 1, 0), 0.5
# The chance that a payload ends a whole number of the commonest size ahead, and how it fades.
_MULTIPLE, _FADE = 0.4, 0.9

# How a tensor starts: dimensions and dtype, and then a name or the key of a payload.
_DIMENSION = rb"[\x80-\xff]{0,4}[\x01-\x7f]"
_TENSOR = re.compile(rb"\x08((?:%b\x08){0,7}%b)\x10([\x01-\x1f])[BJ\"*:RZ]" % (_DIMENSION, _DIMENSION))
_NAME, _FIXED_WIDTH, _VARINTS = 0x42, b'J"R', b"*:Z"

# The sizes of the last large payloads, in KiB.
History = tuple[int, ...]


@dataclass
class Trail:
    """A stretch of the file whose large payloads have all been seen, one after the other.

    It runs from `origin` to `position`. `last_end` is where its last payload ends, or `origin`.
    """

    origin: int
    position: int
    last_end: int
    history: History = ()


class Guess(NamedTuple):
    """Where a payload may end, how many payloads ahead that is, and the sizes that would lead there."""

    chance: float
    offset: int
    steps: int
    history: History


class _Stride(NamedTuple):
    """The bytes before a payload, and the payload's own."""

    between: int
    size: int


class Pattern:
    """Which payload size has followed which, and how many other bytes lay between them."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self._seen: set[tuple[int, int]] = set()
        self._followers: defaultdict[History, Counter[int]] = defaultdict(Counter)
        self._strides: dict[tuple[History, int], _Stride] = {}
        self._expected: dict[History, list[tuple[float, _Stride]]] = {}

    @property
    def irregular(self) -> bool:
        """Whether enough sizes are known to tell that they follow no pattern."""
        if len(self.sizes) < 12:
            return len(set(self.sizes)) == len(self.sizes) >= 5
        pairs = [
            count
            for context, after in self._followers.items()
            if len(context) == 1
            for count in after.values()
        ]
        return len(pairs) >= 0.75 * sum(pairs)

    def extend(self, trail: Trail, start: int, end: int) -> None:
        """Moves a trail past the payload from `start` to `end`, and learns from it."""
        kib = (end - start) >> 10
        if (end, 0) not in self._seen:
            self.sizes.append(end - start)
        for context in _contexts(trail.history):
            # Two trails may pass the same payload; it counts once.
            if (end, len(context)) not in self._seen:
                self._seen.add((end, len(context)))
                self._followers[context][kib] += 1
                self._expected.clear()
            if trail.history:
                self._strides[context, kib] = _Stride(start - trail.last_end, end - start)
        self._strides.setdefault(((), kib), _Stride(0, end - start))
        trail.history = (*trail.history, kib)[-_CONTEXTS[0] :]
        trail.position = trail.last_end = end

    def follow(self, trail: Trail, cache: Cache, size: int) -> None:
        """Moves a trail as far as the bytes at hand go, in a file of that size."""
        while True:
            base, data = trail.position, cache.get(trail.position, WINDOW_BYTES)
            if found := _next_payload(data, size - base):
                self.extend(trail, base + found[0], base + found[1])
            elif base + len(data) >= size:
                trail.position = size
                return
            else:
                trail.position += max(len(data) - _OVERLAP, 0)
                if len(data) < WINDOW_BYTES:
                    return

    def between(self, history: History) -> int:
        """Returns how many bytes may well lie before the next payload."""
        return max((stride.between for chance, stride in self._next(history) if chance > 0.15), default=0)

    def predict(self, trail: Trail, limit: int, least_chance: float) -> Iterator[Guess]:
        """Yields likely ends of later payloads before `limit`, best first."""
        guesses = heapq.merge(self._sequences(trail, limit), self._multiples(trail, limit), reverse=True)
        for guess in guesses:
            if guess.chance < least_chance:
                return
            yield guess

    def _sequences(self, trail: Trail, limit: int) -> Iterator[Guess]:
        waiting = [(-1.0, trail.last_end, 0, trail.history)]
        while waiting:
            against, offset, steps, history = heapq.heappop(waiting)
            if steps:
                yield Guess(-against, offset, steps, history)
            for chance, stride in self._next(history):
                end = max(offset + stride.between, trail.position) + stride.size
                if end < limit:
                    longer = (*history, stride.size >> 10)[-_CONTEXTS[0] :]
                    heapq.heappush(waiting, (against * chance, end, steps + 1, longer))

    def _multiples(self, trail: Trail, limit: int) -> Iterator[Guess]:
        """A layer's matrices tend to be whole multiples of its smallest, in whatever order they come."""
        count, negated = max((count, -kib) for kib, count in self._followers[()].items())
        size = self._strides[(), -negated].size
        if count > 1 and 3 * count >= len(self.sizes):
            for steps, end in enumerate(range(trail.position + size, limit, size), 1):
                yield Guess(_MULTIPLE * _FADE**steps, end, steps, (-negated,))

    def _next(self, history: History) -> list[tuple[float, _Stride]]:
        """Mixes what followed the last few sizes; a longer match counts for more."""
        if history not in self._expected:
            mixed: dict[int, tuple[float, _Stride]] = {}
            left = 1.0
            for context in _contexts(history):
                if followers := self._followers.get(context):
                    total = followers.total() + len(followers) * _DOUBT
                    for kib, count in followers.most_common(4):
                        chance, stride = mixed.get(kib, (0.0, self._strides[context, kib]))
                        mixed[kib] = (chance + left * count / total, stride)
                    left *= len(followers) * _DOUBT / total
            self._expected[history] = list(mixed.values())
        return self._expected[history]


def _contexts(history: History) -> list[History]:
    return [history[len(history) - length :] for length in _CONTEXTS if length <= len(history)]


def _next_payload(data: bytes, limit: int) -> tuple[int, int] | None:
    """Finds the first large payload whose length agrees with the dimensions before it."""
    for match in _TENSOR.finditer(data):
        try:
            index = match.end() - 1
            if data[index] == _NAME:
                length, index = varint(data, index + 1)
                index += length
            key = data[index]
            length, start = varint(data, index + 1)
        except (IndexError, ValueError):
            continue
        if length < LARGE_BYTES or start + length > limit:
            continue
        elements = prod(varint(number, 0)[0] for number in re.findall(_DIMENSION, match[1])[::2])
        if key in _FIXED_WIDTH and length == packed_size(match[2][0], elements):
            return start, start + length
        if key in _VARINTS and elements // 2 <= length <= elements * 10:
            return start, start + length
    return None
