"""Changes some fields of the live buckets, so that a reader sees all of the changes or none.

The changes are first staged in pieces beside each bucket, and sealed. Then the new manifest is recorded as
pending, and from there on the update can be finished by anyone, from what the servers hold. Applying a piece
removes it in the same script, so none is applied twice. Before a bucket changes in a way that readers could
see, it loses its generation, which makes them wait.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError, StoreError
from headrace.graphs.buffers import binary, binary_of, binary_rows, to_arrow, to_int64
from headrace.graphs.model import Array
from headrace.graphs.redis.client import Client, Command, Word, command, script
from headrace.graphs.redis.layout.keys import MAX_VALUE_BYTES, Keys, group_by_bucket, owner_key, patch_key
from headrace.graphs.redis.layout.receipt import Receipt, hex_sum
from headrace.graphs.redis.layout.resp import decimal, spans
from headrace.graphs.redis.layout.sums import field_hashes, totals
from headrace.graphs.redis.swap import OWNED, Swap
from headrace.phrases import first_few

# A script is short enough not to delay readers, and Lua unpacks at most 8,000 values.
_PIECE_FIELDS = 1000
_PIECE_BYTES = 2**20
# A piece's name starts with one of these. No reader of the live generation asks for the hidden fields.
_HIDDEN, _SEEN = b"+", b"="

# Each script takes a bucket's owner key, the bucket and its patch.
_BEGIN = OWNED + "redis.call('UNLINK', KEYS[3]) redis.call('HSET', KEYS[3], 'sealed', '') return 1"
_STAGE = OWNED + "redis.call('HSET', KEYS[3], ARGV[2], ARGV[3]) return 1"
_SEAL = f"""{OWNED}
if redis.call('HLEN', KEYS[3]) ~= ARGV[2] + 1 then return 0 end
redis.call('HSET', KEYS[3], 'sealed', ARGV[3])
return 1
"""
# A piece is records of (extends, name, value). HDEL comes first, so that a full server lets the rest through.
_APPLY = f"""{OWNED}
local piece = redis.call('HGET', KEYS[3], ARGV[2])
if not piece then return 1 end
if redis.call('EXISTS', KEYS[2]) == 0 then return 0 end
redis.call('HDEL', KEYS[3], ARGV[2])
local words, count, at, unpack_record = {{}}, 0, 1, struct.unpack
local extended, places = {{}}, {{}}
if ARGV[2]:sub(1, 1) == '=' then redis.call('HSET', KEYS[2], 'generation', 'updating') end
while at <= #piece do
  local extends, name, value
  extends, name, value, at = unpack_record('<BI4c0I4c0', piece, at)
  if value == '' then
    redis.call('HDEL', KEYS[2], name)
  else
    count = count + 2
    words[count - 1], words[count] = name, value
    if extends == 1 then extended[#extended + 1], places[#places + 1] = name, count end
  end
end
if #extended > 0 then
  for i, old in ipairs(redis.call('HMGET', KEYS[2], unpack(extended))) do
    words[places[i]] = (old or '') .. words[places[i]]
  end
end
if count > 0 then redis.call('HSET', KEYS[2], unpack(words)) end
return 1
"""
_FINISH = f"""{OWNED}
local generation = redis.call('HGET', KEYS[2], 'generation')
if generation == ARGV[2] then return 1 end
if not generation or redis.call('HLEN', KEYS[3]) ~= 1 then return 0 end
if redis.call('HGET', KEYS[3], 'sealed') ~= ARGV[2] then return 0 end
redis.call('UNLINK', KEYS[3])
redis.call('HSET', KEYS[2], 'generation', ARGV[2])
return 1
"""


@dataclass(frozen=True)
class Edit:
    """Fields `<prefix><id>` that change from `old` to `new`. An empty value stands for no field.

    `old` is None for the fields of new nodes, edges and features, which no reader asks for yet.
    """

    prefix: bytes
    ids: Array
    old: pa.Array | None
    new: pa.Array


class Patch:
    """Collects edits into pieces, and keeps each bucket's count and sum current."""

    def __init__(self, keys: Keys, live: Receipt) -> None:
        self.fields = 0
        self._buckets = keys.buckets(live.num_buckets)
        self._pieces = [0] * live.num_buckets
        self._counts = np.array(live.bucket_fields, np.int64)
        self._sums = np.array([int(text, 16) for text in live.bucket_sums], np.uint64)

    def _cut(self, edit: Edit) -> Iterator[tuple[str, bytes, bytes]]:
        """Yields the bucket, the name and the content of each piece."""
        order, bounds = group_by_bucket(edit.prefix, edit.ids, len(self._buckets))
        ids, new = edit.ids[order], edit.new.take(to_arrow(order))
        old = (
            binary_of([b""]).take(to_arrow(0 * order)) if edit.old is None else edit.old.take(to_arrow(order))
        )
        before, after = (to_int64(pc.binary_length(values)) for values in (old, new))
        if after.max(initial=0) > MAX_VALUE_BYTES:
            raise InputError(f"the field {edit.prefix.decode()}{ids[after.argmax()]} would pass 512 MiB")
        self._sums += totals(
            field_hashes(edit.prefix, ids, new) - field_hashes(edit.prefix, ids, old), bounds
        )
        self._counts += totals((np.sign(after) - np.sign(before)).view(np.uint64), bounds).view(np.int64)
        data, offsets = _records(edit.prefix, ids, old, new)
        self.fields += len(ids)
        for bucket, (start, end) in enumerate(pairwise(bounds.tolist())):
            own = offsets[start : end + 1]
            for first, last in spans(own, _PIECE_FIELDS, _PIECE_BYTES):
                self._pieces[bucket] += 1
                name = b"%b%d" % (_HIDDEN if edit.old is None else _SEEN, self._pieces[bucket])
                yield self._buckets[bucket], name, bytes(data[own[first] : own[last]])

    def stage(self, swap: Swap | None, edits: Iterable[Edit]) -> None:
        """Without `swap`, it only counts."""
        if swap:
            swap.require([_on(swap, _BEGIN, key) for key in self._buckets])
        for edit in edits:
            pieces = list(self._cut(edit))
            if swap:
                swap.lease.check()
                swap.require([_on(swap, _STAGE, *piece) for piece in pieces])

    def seal(self, swap: Swap, generation: str) -> None:
        """Raises unless every piece is there."""
        counts = zip(self._buckets, self._pieces, strict=True)
        swap.require([_on(swap, _SEAL, key, count, generation) for key, count in counts])

    def counted(self, receipt: Receipt) -> Receipt:
        """Returns the receipt with each bucket's figures as they are after the edits."""
        return replace(
            receipt,
            bucket_fields=tuple(self._counts.tolist()),
            bucket_checksums=(0,) * receipt.num_buckets,
            bucket_sums=tuple(map(hex_sum, self._sums.tolist())),
        )


def apply_patch(client: Client, keys: Keys, swap: Swap, receipt: Receipt) -> None:
    """Applies whatever is left of the sealed pieces, and makes the receipt the manifest."""
    buckets = keys.buckets(receipt.num_buckets)
    with swap.switching(receipt, pending=receipt.to_json()):
        names = client.run([command("HKEYS", patch_key(key)) for key in buckets])
        pieces = [(key, name) for key, own in zip(buckets, names, strict=True) for name in own]
        for mark in (_HIDDEN, _SEEN):
            swap.require([_on(swap, _APPLY, key, name) for key, name in pieces if name.startswith(mark)])
        replies = client.run([_on(swap, _FINISH, key, receipt.generation) for key in buckets])
        if lost := [key for key, reply in zip(buckets, replies, strict=True) if reply != 1]:
            raise StoreError(
                f"the update of {first_few(lost)} is not complete: a failover or another loader came in "
                "between. Run it again, and if this message stays, load the graph again"
            )


def _on(swap: Swap, source: str, key: str, *arguments: Word) -> Command:
    return script(source, [owner_key(key), key, patch_key(key)], swap.token, *arguments)


def _records(prefix: bytes, ids: Array, old: pa.Array, new: pa.Array) -> tuple[memoryview, Array]:
    """Returns the records end to end, and where each starts. Of a value that only grows, the rest is sent."""
    before, after = (to_int64(pc.binary_length(values)) for values in (old, new))
    bounds = np.frombuffer(new.buffers()[1], np.int64, len(new) + 1)
    cuts = np.append(np.stack([bounds[:-1], bounds[:-1] + np.minimum(before, after)], 1), bounds[-1])
    halves, evens = binary(np.frombuffer(new.buffers()[2], np.uint8), cuts), 2 * np.arange(len(ids))
    extends = (to_int64(pc.equal(halves.take(to_arrow(evens)), old)) > 0) & (before > 0) & (before < after)
    cuts[1::2] = bounds[:-1] + before * extends
    values = binary(np.frombuffer(new.buffers()[2], np.uint8), cuts).take(to_arrow(evens + 1))
    digits, heads = decimal(ids), np.empty(len(ids), [("extends", "u1"), ("length", "<u4")])
    heads["extends"], heads["length"] = extends, len(prefix) + to_int64(pc.binary_length(digits))
    lengths = (after - before * extends).astype("<u4")
    name, nothing = binary_of([prefix, b""])
    joined = pc.binary_join_element_wise(
        binary_rows(heads), name, digits, binary_rows(lengths), values, nothing
    )
    return memoryview(joined.buffers()[2]), np.frombuffer(joined.buffers()[1], np.int64, len(ids) + 1)
