"""Replaces or removes the keys of one graph, under a lease.

No command spans slots, so the lease alone cannot stop a process that has lost it. Each key therefore
has an owner key in its own slot, and is changed only by a script that finds its token there.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from headrace.errors import HeadraceError, InputError, StoreError
from headrace.graphs.redis.client import Client, Command, command, script
from headrace.graphs.redis.layout.keys import GENERATION_FIELD, Keys, owner_key, patch_key, staging_key
from headrace.graphs.redis.layout.receipt import Receipt, info_values
from headrace.graphs.redis.lease import Lease
from headrace.phrases import first_few
from headrace.signals import finishing, uninterrupted

# After a failure, tidying up must not keep the user waiting for a server that is gone.
_TIDY_SECONDS = 2.0

_CLAIM = """
local owner = redis.call('GET', KEYS[1]) or ''
if owner ~= '' and owner ~= ARGV[1] and owner ~= ARGV[2] then return 0 end
redis.call('PERSIST', KEYS[1])
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""
# The scripts below take the owner key first, and the claim as their first argument.
OWNED = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return -1 end "
_COUNT = OWNED + "return redis.call('HLEN', KEYS[3])"
# UNLINK frees a large bucket in the background, where RENAME alone would block the server. But in a slot
# that is being moved, a script may not name a key that is missing: RENAME would fail with the bucket gone.
# Asking for a missing key finds that out first.
_SWAP = f"""
if redis.call('GET', KEYS[1]) ~= ARGV[1] .. ' swapped' then
  {OWNED}
  if redis.call('HLEN', KEYS[3]) ~= tonumber(ARGV[2]) then return 0 end
  if type(redis.pcall('EXISTS', KEYS[1], KEYS[1] .. ':absent')) == 'number' then
    redis.call('UNLINK', KEYS[2])
  end
  redis.call('RENAME', KEYS[3], KEYS[2])
  redis.call('PERSIST', KEYS[2])
end
redis.call('SET', KEYS[1], ARGV[1] .. ' swapped')
return 1
"""
# A successor that is staging the same generation keeps the key.
_DISCARD = """
local owner = redis.call('GET', KEYS[1]) or ''
if owner == ARGV[1] or not string.find(owner, ARGV[2], 1, true) then redis.call('UNLINK', KEYS[2]) end
return 1
"""
_SET = OWNED + "redis.call('PERSIST', KEYS[2]) redis.call('SET', KEYS[2], ARGV[2]) return 1"
_UNLINK = OWNED + "redis.call('UNLINK', KEYS[2]) return 1"
_RELEASE = """
local owner = redis.call('GET', KEYS[1])
if owner == ARGV[1] or owner == ARGV[1] .. ' swapped' then redis.call('DEL', KEYS[1]) end
return 1
"""


@dataclass(frozen=True)
class State:
    """What the server records about a graph.

    Attributes:
        manifest: The receipt of the last finished load.
        extent: How many buckets an unfinished load or clear may have touched; 0 if there is none.
        swapping: The generation that an unfinished load or update had begun to swap in.
        pending: The receipt of that update, if it is one.
    """

    manifest: Receipt | None
    extent: int
    swapping: str
    pending: Receipt | None

    @property
    def num_buckets(self) -> int:
        return max(self.extent, self.manifest.num_buckets if self.manifest else 0)


def read_state(client: Client, keys: Keys) -> State:
    *texts, extent, mark = client.one(
        command("HMGET", keys.state, "manifest", "pending", "extent", "swapping")
    )
    manifest, pending = (text and Receipt.from_json(text, f"the manifest in {keys.state}") for text in texts)
    swapping = (mark or b"").decode()
    # A load by release 0.1.0 leaves `pending` as it finds it.
    is_pending = pending and pending.generation == swapping
    return State(manifest or None, int(extent or 0), swapping, pending if is_pending else None)


def generations(client: Client, buckets: Sequence[str]) -> list[str]:
    """Returns the generation of each bucket; "" for one that is missing or not ours."""
    replies = client.run([command("HGET", key, GENERATION_FIELD) for key in buckets], wrong_type=b"")
    return [(reply or b"").decode(errors="replace") for reply in replies]


def refuse_foreign_keys(client: Client, keys: Keys, num_buckets: int) -> None:
    """Raises if a load would replace keys that no load of ours wrote."""
    state, buckets = read_state(client, keys), keys.buckets(num_buckets)
    marks = generations(client, buckets)
    unmarked = [key for key, mark in zip(buckets, marks, strict=True) if not mark]
    if not (state.manifest or state.swapping or any(marks)):
        unmarked += keys.infos
    found = client.run([command("EXISTS", key) for key in unmarked])
    if foreign := [key for key, exists in zip(unmarked, found, strict=True) if exists]:
        raise InputError(
            f"{client.endpoint} already has {first_few(foreign)}, which Headrace did not write. "
            "Load into a `namespace`, or set `take_over` to replace what is there"
        )


class Swap:
    """The keys of one graph, claimed for one change. Made by `claimed`."""

    def __init__(self, client: Client, keys: Keys, lease: Lease, generation: str, num_buckets: int) -> None:
        self.lease = lease
        self.before = read_state(client, keys)
        self._client = client
        self._keys = keys
        self._generation = generation
        self.token = f"{lease.token} {generation}"
        self._reach = keys.buckets(max(num_buckets, self.before.num_buckets))
        self._buckets = self._reach[:num_buckets]
        self._begun = False
        self._patches_needed = self.before.pending is not None

    def claim(self) -> None:
        """Takes over every key, and frees whatever an earlier loader left staged."""
        keys = [*self._reach, *self._keys.infos]
        owners = [
            owner or b"" for owner in self._client.run([command("GET", owner_key(key)) for key in keys])
        ]
        # The lease is confirmed after reading the owners, so these are known to be its earlier holders.
        self.lease.record(extent=str(len(self._reach)))
        owned = list(zip(keys, owners, strict=True))
        left = [staging_key(key, owner.split()[1].decode()) for key, owner in owned if b" " in owner]
        self._client.run([command("UNLINK", key) for key in left + self._staged()])
        self.require([script(_CLAIM, [owner_key(key)], owner, self.token) for key, owner in owned])

    def count(self, receipt: Receipt) -> None:
        """Raises unless every staged bucket is complete.

        It names the same keys as the swap, so a slot that is stuck halfway between two masters stops
        the load here, with the old graph whole.
        """
        counts = self._client.run([script(_COUNT, self._trio(key), self.token) for key in self._buckets])
        pairs = zip(self._buckets, counts, receipt.bucket_fields, strict=True)
        if short := [key for key, count, fields in pairs if count != fields + 1]:
            raise StoreError(
                f"what was staged for {first_few(short)} is no longer complete: a failover, an eviction or "
                "another loader came in between. The live graph was not touched; run the load again"
            )

    def commit(self, receipt: Receipt) -> None:
        """Swaps the staged buckets in, then writes the four keys and the manifest."""
        swaps = [
            script(_SWAP, self._trio(key), self.token, fields + 1)
            for key, fields in zip(self._buckets, receipt.bucket_fields, strict=True)
        ]
        surplus = self._unlinks(self._surplus())
        with self.switching(receipt):
            self.require(self._old_patches())
            self.require(swaps + surplus)

    @contextmanager
    def switching(self, receipt: Receipt, pending: str = "") -> Iterator[None]:
        """Marks the graph as changing while the block alters its buckets, then makes this the manifest."""
        infos = [
            script(_SET, [owner_key(key), key], self.token, value)
            for key, value in zip(self._keys.infos, info_values(receipt), strict=True)
        ]
        with uninterrupted("the swap"):
            self._begun = self._patches_needed = True
            self.lease.record(swapping=receipt.generation, pending=pending)
            try:
                yield
                self.require(infos)
                self.lease.record(manifest=receipt.to_json(), swapping="", pending="")
            except StoreError as error:
                finisher = "an update or a load" if pending else "a load"
                raise type(error)(
                    f"{error}. The swap had begun: readers fail until {finisher} finishes it"
                ) from error
            self._patches_needed = False

    def remove(self) -> int:
        """Removes the graph, and returns how many buckets it had."""
        buckets = self._surplus()
        # Until a load reaches its swap, the four keys are still whoever's they were.
        infos = self._keys.infos if self.before.manifest or self.before.swapping else []
        self._begun = True
        self.lease.record(manifest="", swapping=self._generation if infos else "", pending="")
        self.require(self._unlinks(buckets + infos) + self._old_patches())
        self.lease.record(swapping="")
        return len(buckets)

    def release(self, *, finished: bool) -> None:
        """Removes the helper keys. After a failure, `extent` stays if keys may lie beyond the graph."""
        if not self._patches_needed:
            self._client.run(self._old_patches() if self._buckets else self._patches())
        if not finished:
            pairs = zip(map(owner_key, self._buckets), self._staged(), strict=True)
            self._client.run([script(_DISCARD, pair, self.token, self._generation) for pair in pairs])
        keys = [*self._reach, *self._keys.infos]
        self._client.run([script(_RELEASE, [owner_key(key)], self.token) for key in keys])
        if finished or not (self._begun or self.before.extent):
            self.lease.record(extent="")

    def _surplus(self) -> list[str]:
        """Our buckets beyond those of the new graph."""
        beyond = self._reach[len(self._buckets) :]
        return [key for key, mark in zip(beyond, generations(self._client, beyond), strict=True) if mark]

    def _unlinks(self, keys: Sequence[str]) -> list[Command]:
        return [script(_UNLINK, [owner_key(key), key], self.token) for key in keys]

    def _old_patches(self) -> list[Command]:
        """Removes what an unfinished update staged. It would have left `extent` too."""
        return self._patches() if self.before.extent else []

    def _patches(self) -> list[Command]:
        return [script(_UNLINK, [owner_key(key), patch_key(key)], self.token) for key in self._reach]

    def _staged(self) -> list[str]:
        return [staging_key(key, self._generation) for key in self._buckets]

    def _trio(self, key: str) -> list[str]:
        return [owner_key(key), key, staging_key(key, self._generation)]

    def require(self, scripts: Sequence[Command]) -> None:
        """Runs scripts that each reply 1 if the claim holds."""
        replies = self._client.run(scripts)
        if refused := [request.key for request, reply in zip(scripts, replies, strict=True) if reply != 1]:
            raise StoreError(
                f"the lock {first_few(refused)} no longer holds: a failover, an eviction or another "
                "loader came in between. Run this again"
            )


@contextmanager
def claimed(client: Client, keys: Keys, generation: str, num_buckets: int) -> Iterator[Swap]:
    """Takes the lease and every key of the graph, and gives them back afterwards."""
    with finishing(), Lease(client, keys) as lease:
        swap = Swap(client, keys, lease, generation, num_buckets)
        try:
            swap.claim()
            yield swap
            swap.release(finished=True)
        except BaseException:
            client.patience = min(client.patience, _TIDY_SECONDS)
            with suppress(HeadraceError):
                swap.release(finished=False)
            raise
