"""The right to change one graph, held by one process at a time.

Scripts here and in `swap` begin with a write that takes no memory, such as PERSIST. Redis then
lets the rest through on a full server, so that a graph that filled it can still be cleared.
"""

import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Self

from headrace.errors import HeadraceError, StoreError
from headrace.graphs.redis.client import Client, script
from headrace.graphs.redis.layout.keys import Keys
from headrace.progress import note

LEASE_SECONDS = 30.0
_RENEWALS_PER_LEASE = 60

_TAKE = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return {holder, redis.call('PTTL', KEYS[1])} end
redis.call('PERSIST', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return {ARGV[1], 0}
"""
# Renews the lease, then sets the given fields of the state. An empty value deletes its field.
_RECORD = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('PEXPIRE', KEYS[1], ARGV[2])
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then redis.call('HDEL', KEYS[2], ARGV[i])
  else redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) end
end
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 1"


class BusyError(StoreError):
    """Another process is loading, updating or clearing this graph."""


class Lease:
    """Held inside `with`, and renewed from a thread with connections of its own."""

    def __init__(self, client: Client, keys: Keys) -> None:
        self.token = uuid.uuid4().hex
        self._client = client
        self._keys = keys
        self._holder = f"{self.token} process {os.getpid()} on {socket.gethostname()}"
        self._milliseconds = int(LEASE_SECONDS * 1000)
        self._interval = LEASE_SECONDS / _RENEWALS_PER_LEASE
        self._ended = threading.Event()
        self._lost = False

    def __enter__(self) -> Self:
        self._take()
        threading.Thread(target=self._keep, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        # It lapses by itself if the server cannot be told.
        with suppress(HeadraceError):
            self._client.one(script(_RELEASE, [self._keys.lease], self._holder))

    def record(self, **fields: str) -> None:
        """Sets fields of the graph's state, or with "" deletes them, if the lease is still held."""
        pairs = [word for pair in fields.items() for word in pair]
        keys = [self._keys.lease, self._keys.state]
        if not self._client.one(script(_RECORD, keys, self._holder, self._milliseconds, *pairs)):
            self._lost = True
        self.check()

    def check(self) -> None:
        """Raises if the lease is known to be lost."""
        if self._lost:
            raise StoreError(
                f"the lease on {self._keys.label} was lost in a long pause or a failover: run this again"
            )

    def _take(self) -> None:
        """Raises if the holder still renews its lease. Otherwise waits until that lease expires."""
        take = script(_TAKE, [self._keys.lease], self._holder, self._milliseconds)
        least, polls = None, 0
        while True:
            holder, left = self._client.one(take)
            if holder == self._holder.encode():
                return
            who = holder.decode(errors="replace").partition(" ")[2] or "another process"
            if left < 0 or left > self._milliseconds or (least is not None and left > least):
                raise BusyError(
                    f"{who} is already changing the graph in {self._keys.label} at {self._client.endpoint}: "
                    "wait for it to finish, or use another `namespace`"
                )
            least, polls = left, polls + 1
            if polls == 20:
                note(f"{who} stopped renewing its lease; waiting {left / 1000:.0f} s for it to lapse")
            time.sleep(self._interval / 5)

    def _keep(self) -> None:
        renew = script(_RECORD, [self._keys.lease], self._holder, self._milliseconds)
        with self._client.twin() as client:
            while not self._lost and not self._ended.wait(self._interval):
                # An outage is not a loss: the next renewal finds out.
                with suppress(HeadraceError):
                    self._lost |= not client.one(renew)
