"""How much server memory a graph takes, and whether the servers can hold it safely."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from headrace.errors import InputError, StoreError
from headrace.graphs.model import Array, EdgeType, Index, TypedGraph
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.endpoint import Address, named
from headrace.graphs.redis.layout.fields import ID_ENTRY, PAGE_ENTRIES, EdgeFields, edge_fields, node_fields
from headrace.graphs.redis.layout.keys import MAX_BUCKETS, MAX_VALUE_BYTES
from headrace.graphs.redis.layout.receipt import Receipt
from headrace.graphs.remarks import Remarks
from headrace.phrases import human_bytes

# A hash entry and its share of the table in Redis 7.0. Later versions and Valkey take less.
_ENTRY_BYTES = 24 + 12
# Moving a bucket blocks its master for about 3 s for each 100 MB, and a failover starts after 15 s.
_LARGE_BUCKET_BYTES = 256 * 10**6
_SAFE_BUCKET_BYTES = 32 * 10**6
_FREEING_SECONDS = 30.0
_REPLICA_MILLISECONDS = 10_000

# For each relation and index, how many nodes have each degree.
Degrees = Mapping[tuple[EdgeType, Index], Mapping[int, int]]
# Some fields: what one is, how many there are, and the lengths of a name and of a value.
_Group = tuple[str, int, int, int]


@dataclass(frozen=True)
class Master:
    """One master's share of a graph. Memory figures are from before the load, or None if not reported."""

    address: str
    buckets: int
    estimated_bytes: int
    used_bytes: int | None
    limit_bytes: int | None


def degree_counts(owners: Array, num_nodes: int) -> dict[int, int]:
    """Returns how many nodes have each degree."""
    ordered = np.sort(owners)
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))
    degrees, counts = np.unique(np.diff(ends, prepend=-1), return_counts=True)
    isolated = {0: num_nodes - len(ends)} if num_nodes > len(ends) else {}
    return isolated | dict(zip(degrees.tolist(), counts.tolist(), strict=True))


def estimate(graph: TypedGraph, receipt: Receipt, degrees: Degrees) -> tuple[int, int]:
    """Returns about how many fields there are, and the server memory that they take."""
    fields = size = 0
    for what, count, name_length, value_length in _groups(graph, receipt, degrees):
        if value_length > MAX_VALUE_BYTES:
            raise InputError(f"{what} takes {human_bytes(value_length)}; a Redis value holds at most 512 MiB")
        fields += count
        size += count * (_ENTRY_BYTES + _allocated(name_length) + _allocated(value_length))
    return fields, size


def _groups(graph: TypedGraph, receipt: Receipt, degrees: Degrees) -> Iterator[_Group]:
    of_nodes, of_edges = node_fields(receipt), edge_fields(receipt)
    for nodes in graph.nodes:
        names, digits = of_nodes[nodes.name], len(str(nodes.count - 1))
        for name, rows in nodes.features.items():
            length = len(names.feature(name)) + digits
            yield f"a row of the node feature {name!r}", nodes.count, length, rows[:1].nbytes
        if nodes.ids is not None and nodes.count:
            yield "an id", nodes.count, len(names.ids) + digits, nodes.ids.nbytes // nodes.count - 8
            slots = min(receipt.id_slots, nodes.count)
            yield "a slot", slots, len(names.id_slots) + digits, ID_ENTRY.itemsize * nodes.count // slots
    for edges in graph.edges:
        fields, digits = of_edges[edges.type], len(str(len(edges.sources) - 1))
        for name, rows in edges.features.items():
            length = len(fields.feature(name)) + digits
            yield f"a row of the edge feature {name!r}", fields.count, length, rows[:1].nbytes
        for index in fields.indexes:
            if index == "edges":
                length = fields.record.itemsize if fields.scope else len(str(receipt.num_nodes**2))
                yield "an edge", fields.count, len(fields.ends) + digits, length
            else:
                yield from _list_groups(fields, index, degrees[edges.type, index], receipt)


def _list_groups(
    fields: EdgeFields, index: Index, degrees: Mapping[int, int], receipt: Receipt
) -> Iterator[_Group]:
    lists = fields.lists(index)
    length, width = len(lists.prefix) + len(str(receipt.num_nodes - 1)), lists.entry.itemsize
    for degree, count in degrees.items():
        is_hub = 0 < receipt.hub_degree < degree
        if is_hub:
            yield "a page", count * -(-degree // PAGE_ENTRIES), length + 14, PAGE_ENTRIES * width
        if degree and not (is_hub and fields.scope):
            yield f"a node with {degree:,} {index}-edges", count, length, degree * width


def _allocated(length: int) -> int:
    """A string with its header, rounded up as jemalloc does: four sizes to each doubling."""
    size = length + (2 if length < 32 else 4 if length < 256 else 10)
    step = max(8, 1 << max((size - 1).bit_length() - 3, 0))
    return -(-size // step) * step


def warn_of_large_buckets(size: int, num_buckets: int, remarks: Remarks) -> None:
    if size > _LARGE_BUCKET_BYTES * num_buckets and num_buckets < MAX_BUCKETS:
        enough = min(1 << (size // _SAFE_BUCKET_BYTES).bit_length(), MAX_BUCKETS)
        remarks.warn(
            f"Each bucket takes about {human_bytes(size / num_buckets)}. A cluster moves a bucket in one "
            "step, which can block its master for long enough to cause a failover: "
            f"set `num_buckets` to {enough}."
        )


def check_room(client: Client, buckets: Sequence[str], size: int, remarks: Remarks) -> list[Master]:
    """Raises unless each master can hold its share beside what it has, and will not evict it."""
    masters = []
    for address, count in sorted(Counter(map(client.master_of, buckets)).items()):
        need, server = size * count // len(buckets), f"Redis at {named(address)}"
        deadline = time.monotonic() + _FREEING_SECONDS
        while True:
            facts = _memory(client, address)
            maximum = int(facts.get("maxmemory", 0))
            limit = maximum or int(facts.get("total_system_memory", 0)) or None
            used = int(facts["used_memory"]) if "used_memory" in facts else None
            fits = limit is None or (used or 0) + need <= limit
            # Keys that were just unlinked still count until a background thread has freed them.
            if fits or facts.get("lazyfree_pending_objects", "0") == "0" or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        if maximum and (policy := facts.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StoreError(
                f"{server} has maxmemory-policy {policy}, which drops whole buckets without an error: "
                "set it to noeviction"
            )
        if limit and not fits:
            raise StoreError(
                f"{server} has no room: its share of the graph takes about {human_bytes(need)} beside the "
                f"{human_bytes(used or 0)} in use, and it has {human_bytes(limit)}. Add memory or masters. "
                "A load can also store fewer `indexes`, or clear the old graph first"
            )
        masters.append(Master(named(address), count, need, used, limit))
    if silent := [master.address for master in masters if master.used_bytes is None]:
        remarks.warn(
            f"{', '.join(silent)} did not answer INFO, so free memory and the eviction policy may be "
            "unchecked. The policy must not be allkeys-*."
        )
    return masters


def await_replicas(client: Client, keys: Sequence[str], remarks: Remarks) -> None:
    """Waits until replicas have what was written, and warns of those that do not say so."""
    for address in sorted(set(map(client.master_of, keys))):
        replicas = int(_info(client, address, "replication").get("connected_slaves", 0))
        replicas = max(replicas, client.replicas.get(address, 0))
        if replicas and client.confirmations(address, replicas, _REPLICA_MILLISECONDS) < replicas:
            remarks.warn(
                f"The replicas of {named(address)} did not confirm the change, so a failover could undo it. "
                "Run check-graph after any failover."
            )


def _memory(client: Client, address: Address) -> dict[str, str]:
    facts = _info(client, address, "memory")
    if "maxmemory" not in facts:
        words = [word.decode() for word in client.optional(address, "CONFIG", "GET", "maxmemory*") or []]
        facts |= {name.replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)}
    return facts


def _info(client: Client, address: Address, section: str) -> dict[str, str]:
    lines = (client.optional(address, "INFO", section) or b"").decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)
