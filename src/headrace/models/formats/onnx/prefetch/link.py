"""Measures the link to a file's server while the file is read."""

from time import monotonic

from headrace.storage import RangedReader

# A download cannot be parsed much faster than this, so a faster link is no reason to read more weights.
_FASTEST = 400e6
# A sample waits at least this long for its bytes, since buffers hand over their contents at once.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.004, 0.1
# At first TCP doubles its rate in each round trip. A sample this much faster than the last is too early.
_STILL_GROWING = 1.4
# Where replies come this quickly, a few rounds cost too little to wait for a measurement.
_NEAR_SECONDS = 0.007


class Link:
    """The wait for a reply in seconds, and the rate in bytes a second.

    Only the time spent waiting for a stream counts, so a busy processor does not look like a slow link.
    Overestimating the rate is safe, because it favours a plain download.
    """

    def __init__(self, reader: RangedReader) -> None:
        self.rate = _FASTEST
        self._reader = reader
        self._opened = monotonic() - reader.latency
        self._settled = False
        self._last_rate, self._sample_seconds = 0.0, _SHORTEST_SECONDS
        self._bytes, self._seconds, self._before = 0, 0.0, 0

    @property
    def latency(self) -> float:
        return self._reader.latency

    @property
    def known(self) -> bool:
        """Whether enough is known to give up a stream."""
        return self._settled or self.latency < _NEAR_SECONDS

    @property
    def elapsed(self) -> float:
        """The seconds since the first request."""
        return monotonic() - self._opened

    def received(self, amount: int, seconds: float) -> None:
        """Takes in some bytes, and the wait for them. At first each sample is as long as all before it."""
        self._bytes += amount
        self._seconds += seconds
        if self._seconds < self._sample_seconds or (not self._settled and self._bytes < self._before):
            return
        rate = min(self._bytes / self._seconds, _FASTEST)
        if self._settled or self._last_rate / _STILL_GROWING < rate < self._last_rate * _STILL_GROWING:
            self.rate, self._settled = max(rate, self._last_rate), True
        self._last_rate, self._sample_seconds = rate, min(2 * self._sample_seconds, _LONGEST_SECONDS)
        self._bytes, self._seconds, self._before = 0, 0.0, self._before + self._bytes
