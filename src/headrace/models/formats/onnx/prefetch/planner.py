"""Chooses what to ask for in each round. A wrong choice costs bytes and time, never correctness.

A payload is a tensor's data. A trail is a stretch of the file in which every large payload has been found.
Three kinds of request share the connections:

- a step reads on from the end of a trail;
- a probe reads where the sizes so far predict that a later payload ends;
- a scout searches the longest unknown stretch for the start of a tensor, and so begins a new trail.

The constants were tuned by counting rounds and bytes on the models that the benchmark lists as tuned on.
"""

import heapq
from collections.abc import Iterator
from itertools import islice, repeat
from math import sqrt

from headrace.models.formats.onnx.prefetch.cache import Cache, Range
from headrace.models.formats.onnx.prefetch.size_predictor import LARGE_BYTES, Guess, Pattern, Trail

CONNECTIONS = 16
_KIB = 1024

# A trail's step, and how it grows with the distance from the last large payload.
_STEP, _GROWTH, _LONGEST_STEP = 32 * _KIB, 4, 1024 * _KIB
# The end of the file holds inputs, outputs and opsets, and is asked for at once.
_TAIL = 256 * _KIB
# Probes with at least the first chance are sent before scouts, and those with at least the second after them.
_LIKELY, _WORTH_A_PROBE = 0.2, 0.12
# Scouts may read this share of the file, but only `_BLIND` bytes before a few sizes are known.
_SCOUT_SHARE, _BLIND, _A_FEW = 0.06, 2048 * _KIB, 3
# If payloads are over `_DEAR` and their sizes follow no pattern, only scouts help, so they may read more.
_DEAR, _IRREGULAR_SHARE, _BALANCE = 400 * _KIB, 0.14, 3072 * _KIB
# The payload size that is assumed at first, and the one past which a pattern is left to probes alone.
_ASSUMED, _HUGE = 256 * _KIB, 2048 * _KIB
# A scout's reads, and how many payloads must lie ahead of it.
_SHORTEST_SEARCH, _LONGEST_SEARCH, _SCOUT_ROOM = 256 * _KIB, 1024 * _KIB, 5

# A trail, and the offset at which the next one starts.
Gap = tuple[Trail, int]


class _Round:
    """The ranges wanted so far, with near ones joined: a request costs more than a few kB do."""

    def __init__(self) -> None:
        self.ranges: list[Range] = []

    @property
    def free(self) -> int:
        return CONNECTIONS - len(self.ranges)

    def want(self, start: int, end: int) -> None:
        apart = []
        for first, last in self.ranges:
            if first <= end + _STEP and start <= last + _STEP:
                start, end = min(start, first), max(end, last)
            else:
                apart.append((first, last))
        self.ranges = [*apart, (start, end)]


class Planner:
    """Keeps the trails through one file. The first goes on from where the walk stands."""

    def __init__(self, cache: Cache, size: int) -> None:
        self._cache = cache
        self._size = size
        self._pattern = Pattern()
        self._walked = Trail(0, 0, 0)
        self._trails: list[Trail] = []
        self._probes: list[Trail] = []
        self._scouted = 0
        self._typical, self._irregular = _ASSUMED, False
        self._tail = size - min(_TAIL, size // 256)

    def skipped(self, start: int, end: int) -> None:
        """Learns of a payload that the walk has jumped."""
        if end - start >= LARGE_BYTES:
            self._pattern.extend(self._walked, start, end)

    def catch_up(self, offset: int) -> None:
        """Takes in what the last round brought, with the walk at `offset`."""
        lead = Trail(offset, offset, self._walked.last_end, self._walked.history)
        waiting = [*zip(self._trails[1:], repeat(True)), *zip(self._probes, repeat(False))]
        self._trails, self._probes = [lead], []
        self._pattern.follow(lead, self._cache, self._size)
        for trail, lasting in sorted(waiting, key=lambda pair: pair[0].origin):
            # A trail that reaches the next one goes on over the same bytes, and takes its place.
            if trail.origin > self._trails[-1].position:
                self._pattern.follow(trail, self._cache, self._size)
                if not trail.history and trail.position - trail.origin > _LONGEST_STEP:
                    # So long a stretch without a large tensor's start is almost surely weights.
                    self._cache.forget(trail.origin, trail.position)
                if lasting or trail.history:
                    self._trails.append(trail)
        # The largest tenth is left out: embeddings say little of the rest.
        if usual := sorted(self._pattern.sizes)[: len(self._pattern.sizes) * 9 // 10]:
            self._typical = sum(usual) // len(usual)
            self._irregular = self._typical > _DEAR and self._pattern.irregular

    def unknown(self, start: int, end: int) -> list[Range]:
        """Returns what the walk needs now, `start` to `end`, and all that no trail has passed."""
        wanted = _Round()
        wanted.want(start, end)
        for trail, limit in self._gaps(self._size):
            wanted.want(trail.position, limit)
        return self._requests(wanted)

    def guesses(self, start: int, end: int) -> list[Range]:
        """Returns the requests of one round. The first is for `start` to `end`, which the walk needs."""
        wanted = _Round()
        wanted.want(start, max(end, start + self._step(self._walked, start)))
        if next(self._cache.missing(self._tail, self._size), None):
            wanted.want(max(self._tail, start), self._size)
        self._step_on(wanted)
        gaps = self._gaps(self._tail)
        reached = [trail.position for trail, _ in gaps]
        scouts_sent = False
        for guess, index in self._predictions(gaps):
            if guess.chance < _LIKELY and not scouts_sent:
                self._send_scouts(wanted, reached, gaps)
                scouts_sent = True
            if not wanted.free:
                break
            reached[index] = max(reached[index], self._probe(wanted, guess, gaps[index][0]))
        if not scouts_sent:
            self._send_scouts(wanted, reached, gaps)
        return self._requests(wanted)[:CONNECTIONS]

    def _step_on(self, wanted: _Round) -> None:
        """Asks for each trail's next step, and gives up the scouts that can have none."""
        for trail, limit in self._gaps(self._tail):
            if trail.history or trail is self._trails[0]:
                length = self._step(trail, trail.position)
            elif not (length := wanted.free and self._scout_step(trail.position - trail.origin)):
                self._trails.remove(trail)
            if length and wanted.free:
                wanted.want(trail.position, min(trail.position + length, limit))

    def _gaps(self, end: int) -> list[Gap]:
        limits = [*(min(trail.origin, end) for trail in self._trails[1:]), end]
        return [gap for gap in zip(self._trails, limits, strict=True) if gap[0].position < gap[1]]

    def _step(self, trail: Trail, position: int) -> int:
        since = position - trail.last_end
        return min(max(_STEP + self._pattern.between(trail.history), _GROWTH * since), _LONGEST_STEP)

    def _predictions(self, gaps: list[Gap]) -> Iterator[tuple[Guess, int]]:
        each = []
        for index, (trail, _) in enumerate(gaps):
            if trail.history:
                ahead = (
                    other.origin for other in self._trails if other.history and other.origin > trail.origin
                )
                guesses = self._pattern.predict(trail, next(ahead, self._size), _WORTH_A_PROBE)
                each.append(zip(guesses, repeat(index)))
        return islice(heapq.merge(*each, reverse=True), 4 * CONNECTIONS)

    def _probe(self, wanted: _Round, guess: Guess, trail: Trail) -> int:
        # Names differ in length, so a guess is the less exact the further ahead it is.
        slack = 512 + 64 * guess.steps
        start = max(guess.offset - slack, trail.position)
        end = guess.offset + slack + min(self._pattern.between(guess.history) + _STEP // 2, _LONGEST_STEP)
        wanted.want(start, end)
        self._probes.append(Trail(start, start, start))
        return end

    def _scout_step(self, searched: int) -> int:
        """Takes a scout's next read from the scouts' allowance. Returns its length, or 0."""
        if self._irregular:
            allowance = self._size * _IRREGULAR_SHARE
        elif self._typical > _HUGE:
            return 0
        else:
            allowance = min(
                self._size * _SCOUT_SHARE, _BLIND if len(self._pattern.sizes) < _A_FEW else self._size
            )
        length = min(max(self._typical // 2, searched, _SHORTEST_SEARCH), _LONGEST_SEARCH)
        if self._scouted + length > allowance:
            return 0
        self._scouted += length
        return length

    def _send_scouts(self, wanted: _Round, reached: list[int], gaps: list[Gap]) -> None:
        """Cuts the stretches that nothing else reaches into parts as even as can be."""
        lengths = [max(limit - start, 0) for start, (_, limit) in zip(reached, gaps, strict=True)]
        steps: list[list[int]] = [[] for _ in gaps]
        # Searches cost in proportion to their number, and rounds in inverse proportion: hence a root.
        room = self._typical * max(_SCOUT_ROOM, sqrt(sum(lengths) / _BALANCE) if self._irregular else 0)
        for _ in range(min(wanted.free, CONNECTIONS - len(gaps)) if gaps else 0):
            part, index = max((length // (len(steps[i]) + 2), i) for i, length in enumerate(lengths))
            if part < room or not (step := self._scout_step(0)):
                break
            steps[index].append(step)
        for start, length, sent in zip(reached, lengths, steps, strict=True):
            for place, step in enumerate(sent, 1):
                origin = start + length * place // (len(sent) + 1)
                wanted.want(origin, origin + step)
                self._trails.append(Trail(origin, origin, origin))

    def _requests(self, wanted: _Round) -> list[Range]:
        ranges = sorted(wanted.ranges)
        return [part for start, end in ranges for part in self._cache.missing(start, min(end, self._size))]
