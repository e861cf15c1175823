"""Draws edges from lists without replacement: uniformly, by weight, or the latest."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from headrace.errors import InputError
from headrace.graphs.model import Array, offsets_of, ranges_of
from headrace.graphs.reader.edge_lists import EdgeLists, levels_of
from headrace.graphs.redis.layout.fields import PAGE_ENTRIES
from headrace.graphs.redis.layout.resp import spans

ALL = -1
Strategy = Literal["uniform", "weighted", "last"]

# Draws by weight look at many entries for each mention, so they take this many at a time.
_SLAB = 2**18


def strategy_of(weighted: bool, latest: bool = False) -> Strategy:
    if weighted and latest:
        raise InputError("choose either sampling by weight or the latest edges, not both")
    return "weighted" if weighted else "last" if latest else "uniform"


def draw(
    lists: EdgeLists,
    fanout: int,
    random: np.random.Generator,
    *,
    strategy: Strategy = "uniform",
    times: Array | None = None,
    unwanted: Callable[[Array, Array], Array] | None = None,
) -> tuple[Array, Array]:
    """Returns the mention and the entry of each drawn edge, by mention and then in the list's order.

    `unwanted` takes mentions and their entries, and says which to leave out.
    """
    counts = lists.degrees if times is None else lists.counts_until(times)
    pending = np.arange(len(counts))
    if fanout == ALL or not fanout or not counts.any():
        mentions, positions = lists.first(pending, counts if fanout else 0 * counts)
        entries = lists.at(mentions, positions)
        kept = slice(None) if unwanted is None else ~unwanted(mentions, entries)
        return mentions[kept], entries[kept]
    most = fanout = min(int(fanout), int(counts.max()))
    salt, parts = random.integers(2**63, dtype=np.uint64), []
    while len(pending):
        ranks = None
        if strategy == "weighted":
            mentions, positions, ranks = _by_weight(lists, pending, counts, most, salt)
        elif strategy == "last":
            taken = np.minimum(counts[pending], most)
            mentions, positions = np.repeat(pending, taken), ranges_of(counts[pending] - taken, taken)
            ranks = -positions
        else:
            mentions, positions = _uniformly(pending, counts[pending], most, random)
        entries = lists.at(mentions, positions)
        if unwanted is None and strategy != "weighted":
            return mentions, entries
        good = np.ones(len(entries), bool) if unwanted is None else ~unwanted(mentions, entries)
        # A mention that lost edges draws again, twice as many, unless it has seen all that it has.
        has_more = (np.bincount(mentions, minlength=len(counts)) == most) & (counts > most)
        again = has_more & (np.bincount(mentions[good], minlength=len(counts)) < fanout)
        chosen = np.flatnonzero(good & ~again[mentions])
        ranks = random.random(len(chosen)) if ranks is None else ranks[chosen]
        chosen = chosen[_lowest(mentions[chosen], ranks, fanout)]
        parts.append((mentions[chosen], positions[chosen], entries[chosen]))
        pending, most = np.flatnonzero(again), 2 * most
    mentions, positions, entries = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((positions, mentions))
    return mentions[order], entries[order]


def _uniformly(mentions: Array, counts: Array, most: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Every subset is equally likely, and the work does not grow with a list's length."""
    taken = np.minimum(counts, most)
    positions, starts = ranges_of(0, taken), offsets_of(taken)[:-1]
    if len(close := np.flatnonzero((counts > most) & (counts <= 3 * most))):
        keys = random.random((len(close), int(counts[close].max())))
        keys[np.arange(keys.shape[1]) >= counts[close, None]] = 2
        limits = np.sort(keys, axis=1)[:, most - 1 : most]
        chosen = keys <= limits
        if np.count_nonzero(chosen) != len(close) * most:  # Two keys were equal.
            return _uniformly(mentions, counts, most, random)
        positions[ranges_of(starts[close], taken[close])] = np.nonzero(chosen)[1]
    if len(far := np.flatnonzero(counts > 3 * most)):
        # Repeats are few in a long list, so they are simply drawn again.
        drawn = random.integers(0, counts[far, None], (len(far), most))
        rows = np.arange(len(far))
        while len(rows):
            own = np.sort(drawn[rows], axis=1)
            row, column = np.nonzero(own[:, 1:] == own[:, :-1])
            own[row, column] = random.integers(0, counts[far[rows[row]]])
            drawn[rows], rows = own, rows[np.unique(row)]
        positions[ranges_of(starts[far], taken[far])] = drawn.ravel()
    return np.repeat(mentions, taken), positions


def _by_weight(
    lists: EdgeLists, pending: Array, counts: Array, most: int, salt: np.uint64
) -> tuple[Array, Array, Array]:
    """Gives each edge an exponential waiting time with its weight as the rate, and takes the earliest.

    That is the same as drawing one edge after another by weight. Returns mentions, positions and times.
    """
    short, hubs = pending[~lists.is_hub[pending]], pending[lists.is_hub[pending]]
    parts = []
    for first, last in spans(offsets_of(counts[short]), _SLAB, _SLAB):
        mentions, positions = lists.first(short[first:last], counts[short[first:last]])
        waits = _waits(salt, mentions, 0, positions, lists.at(mentions, positions)["weight"])
        chosen = _lowest(mentions, waits, most)
        parts.append((mentions[chosen], positions[chosen], waits[chosen]))
    step = max(1, _SLAB // ((most + 1) * PAGE_ENTRIES))
    for first in range(0, len(hubs), step):
        own = hubs[first : first + step]
        parts.append(_down_the_pages(lists, own, counts[own], most, salt))
    mentions, positions, waits = map(np.concatenate, zip(*parts, strict=True))
    drawn = np.isfinite(waits)
    return mentions[drawn], positions[drawn], waits[drawn]


def _down_the_pages(
    lists: EdgeLists, hubs: Array, counts: Array, most: int, salt: np.uint64
) -> tuple[Array, Array, Array]:
    """Finds the earliest edges of hubs level by level, opening only the `most` earliest pages of each.

    A page's time is the earliest of its edges', which is exponential in their total weight. One of its
    items has that same time, and the others follow it after their own waits.
    """
    items, waits = np.empty((len(hubs), 0), np.int64), np.empty((len(hubs), 0))
    slots = np.arange(PAGE_ENTRIES)
    for level in reversed(range(max(1, levels_of(counts)))):
        # The page in which the count ends has no time of its own: only its whole items take part.
        last_page, whole = np.divmod(counts // PAGE_ENTRIES**level, PAGE_ENTRIES)
        pages = np.column_stack([items, last_page])
        sizes = np.column_stack([np.where(np.isfinite(waits), PAGE_ENTRIES, 0), whole])
        row, column = np.nonzero(sizes)
        records, starts, _ = lists.pages(level, hubs[row], pages[row, column])
        weights = np.zeros((*pages.shape, PAGE_ENTRIES))
        weights[slots < sizes[..., None]] = records["weight"][ranges_of(starts, sizes[row, column])]
        below = pages[..., None] * PAGE_ENTRIES + slots
        own = _waits(salt, hubs[:, None, None], level, below, weights)
        earliest = own[:, :-1].min(axis=2)
        own[:, :-1] -= np.where(np.isfinite(earliest), earliest, 0)[..., None]
        own[:, :-1] += waits[..., None]
        own, below = own.reshape(len(hubs), -1), below.reshape(len(hubs), -1)
        kept = np.argpartition(own, min(most, own.shape[1]) - 1, axis=1)[:, :most]
        items, waits = np.take_along_axis(below, kept, 1), np.take_along_axis(own, kept, 1)
    return np.repeat(hubs, items.shape[1]), items.ravel(), waits.ravel()


def _waits(salt: np.uint64, mentions: Array, level: int, positions: Array, weights: Array) -> Array:
    """Random by a hash of their place, so that a second, larger draw extends the first."""
    bits = _mixed(_mixed((mentions * 8 + level).astype(np.uint64) + salt) + positions.astype(np.uint64))
    with np.errstate(divide="ignore", over="ignore"):
        waits: Array = -np.log(((bits >> np.uint64(12)) + 0.5) / 2**52) / weights
    return waits


def _mixed(bits: Array) -> Array:
    """The SplitMix64 generator's output for each state."""
    bits = bits * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31))


def _lowest(groups: Array, ranks: Array, most: int) -> Array:
    """Returns where the `most` lowest ranks of each group are."""
    order = np.lexsort((ranks, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < most]
