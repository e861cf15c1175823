"""Fetches many fields of one generation, in one round trip to all masters.

redis-py's parser costs several times what the server does, so replies are read straight from the sockets.
Whatever is not the expected reply, such as a redirect, sends the batch through the ordinary client.
"""

import io
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from headrace.errors import CorruptError
from headrace.graphs.model import Array
from headrace.graphs.redis.client import Client, Command, bulk
from headrace.graphs.redis.layout.keys import GENERATION_FIELD, group_by_bucket
from headrace.graphs.redis.layout.resp import bulk_fields

# Longer commands would hold up the server's other clients.
_COMMAND_FIELDS = 2000

# A command, and the positions among the wanted ids of its fields.
_Request = tuple[Command, Array]


class StaleError(Exception):
    """The named bucket does not have the snapshot's generation."""


def damaged(what: str) -> CorruptError:
    return CorruptError(f"a value of {what} is missing or damaged: run check-graph, and load the graph again")


class Fetcher:
    """Reads the fields `<prefix><id>` of one generation. With the generation "", any is accepted."""

    def __init__(self, client: Client, buckets: Sequence[str], generation: str) -> None:
        self._client = client
        self._buckets = buckets
        self._generation = generation.encode()

    def values(self, prefix: bytes, ids: Array) -> list[bytes]:
        """Returns each field's value, which is empty where there is none."""
        values = [b""] * len(ids)

        def read(stream: io.BufferedReader, places: Array) -> bool:
            for place in places.tolist():
                if (size := int(stream.readline()[1:])) >= 0:
                    values[place] = stream.read(size)
                    if stream.read(2) != b"\r\n":
                        return False
                else:
                    values[place] = b""
            return True

        requests = self._requests(prefix, ids)
        return values if self._directly(requests, read) else self._patiently(requests, len(ids))

    def rows(self, prefix: bytes, ids: Array, width: int, what: str) -> Array:
        """Returns a row of `width` bytes for each field."""
        rows, head = np.empty((len(ids), width), np.uint8), b"$%d\r\n" % width

        def read(stream: io.BufferedReader, places: Array) -> bool:
            reply = np.empty((len(places), len(head) + width + 2), np.uint8)
            is_whole = stream.readinto(reply.data) == reply.size
            if not is_whole or reply[:, : len(head)].tobytes() != head * len(reply):
                return False
            rows[places] = reply[:, len(head) : -2]
            return True

        requests = self._requests(prefix, ids)
        if self._directly(requests, read):
            return rows
        values = self._patiently(requests, len(ids))
        if set(map(len, values)) - {width}:
            raise damaged(what)
        return np.frombuffer(bytearray().join(values), np.uint8).reshape(rows.shape)

    def _requests(self, prefix: bytes, ids: Array) -> list[_Request]:
        if not len(ids):
            return []
        order, bounds = group_by_bucket(prefix, ids, len(self._buckets))
        names, offsets = bulk_fields(prefix, ids[order])
        requests = []
        for key, (start, end) in zip(self._buckets, pairwise(bounds.tolist()), strict=True):
            for first in range(start, end, _COMMAND_FIELDS):
                last = min(first + _COMMAND_FIELDS, end)
                head = b"*%d\r\n$5\r\nHMGET\r\n%b%b" % (3 + last - first, bulk(key), bulk(GENERATION_FIELD))
                requests.append(
                    (Command(key, [head + names[offsets[first] : offsets[last]]]), order[first:last])
                )
        return requests

    def _directly(
        self, requests: Sequence[_Request], read: Callable[[io.BufferedReader, Array], bool]
    ) -> bool:
        def read_reply(stream: io.BufferedReader, number: int) -> bool:
            places = requests[number][1]
            return (
                stream.readline() == b"*%d\r\n" % (1 + len(places))
                and stream.readline() == b"$%d\r\n" % len(self._generation)
                and stream.readline() == self._generation + b"\r\n"
                and read(stream, places)
            )

        return self._client.run_unparsed([command for command, _ in requests], read_reply)

    def _patiently(self, requests: Sequence[_Request], count: int) -> list[bytes]:
        values = [b""] * count
        replies = self._client.run([command for command, _ in requests])
        for (command, places), (generation, *reply) in zip(requests, replies, strict=True):
            if self._generation and generation != self._generation:
                raise StaleError(command.key)
            for place, value in zip(places.tolist(), reply, strict=True):
                values[place] = value or b""
        return values
