"""Finds keys that repeat within a split, and rows that splits share, in bounded memory.

The rows' records are dealt by hash into parts that fit in memory, and each part is sorted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import storage
from headrace.datasets.findings import Finding
from headrace.datasets.scan.keys import DUPLICATES, LEAKAGE, RECORD
from headrace.datasets.scan.plan import Plan
from headrace.phrases import counted

# For each check. A finding's own count has no limit.
MAX_ROWS_WRITTEN = 100_000
_RECORDS_AT_ONCE = 1 << 21
_PARTS = 64

Records = NDArray[np.void]
Sources = Sequence[tuple[Path, int]]
_Place = tuple[int, int]


class KeyVerdict(NamedTuple):
    """The findings, the records of the first offending rows, and the splits that had a value to leak."""

    findings: list[Finding]
    offending: Records
    with_values: set[str]


def judge_keys(plan: Plan, sources: Sources) -> KeyVerdict:
    """Reports on the records that each file of `sources` holds from its offset on."""
    totals: dict[tuple[int, int], int] = defaultdict(int)
    examples: dict[tuple[int, int], list[_Place]] = {}
    offending: Records = np.empty(0, RECORD)
    names = list(plan.layout.splits)
    seen = np.zeros(1 << 16, bool)

    def note(splits: tuple[int, int], amount: int, first: Records, second: Records) -> None:
        if amount:
            at = np.lexsort((second["row"], second["job"]))[0]
            example = [(int(side["job"][at]), int(side["row"][at])) for side in (second, first)]
            totals[splits] += amount
            examples[splits] = min(examples.get(splits, example), example)

    for records, repeats, part in _parts(sources, seen):
        for split, amount in repeats.items():
            totals[split, split] += amount
        again = ~starts_of(records, ("high", "low", "check", "split"))
        repeated = np.flatnonzero(again & (records["check"] == DUPLICATES))
        for split in set(records["split"][repeated].tolist()):
            at = repeated[records["split"][repeated] == split]
            note((split, split), len(at), records[at - 1], records[at])
        firsts = records[~again & (records["check"] == LEAKAGE)]
        key_numbers = np.cumsum(starts_of(firsts, ("high", "low")))
        shared = np.bincount(key_numbers)[key_numbers] > 1
        firsts, key_numbers = firsts[shared], key_numbers[shared]
        rows_of = {
            split: np.flatnonzero(firsts["split"] == split) for split in sorted(set(firsts["split"].tolist()))
        }
        for (one, left), (other, right) in combinations(rows_of.items(), 2):
            _, i, j = np.intersect1d(
                key_numbers[left], key_numbers[right], assume_unique=True, return_indices=True
            )
            note((one, other), len(i), firsts[left[i]], firsts[right[j]])
        if len(matches := np.concatenate([records[repeated], firsts])):
            for chunk in chunks_of(part):
                offending = _first_rows(np.concatenate([offending, _rows_with(matches, chunk)]))
    findings = [_finding(plan, splits, totals[splits], examples[splits]) for splits in sorted(examples)]
    return KeyVerdict(findings, offending, {name for number, name in enumerate(names) if seen[number]})


def _rows_with(wanted: Records, chunk: Records) -> Records:
    """Returns the records of a chunk that have the same key, check and split as one of `wanted`."""
    chunk = chunk[_among(chunk["high"], wanted["high"])]

    def identities(records: Records) -> NDArray[np.uint64]:
        return np.asarray(records["low"] ^ (records["split"].astype("u8") << np.uint64(1) | records["check"]))

    return chunk[_among(identities(chunk), identities(wanted))]


def _among(values: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Returns where the wanted hashes are. A table of their last bits rules out most places at once."""
    mask = np.uint64((1 << 22) - 1)
    table = np.zeros(int(mask) + 1, bool)
    table[wanted & mask] = True
    places, wanted = np.flatnonzero(table[(values & mask).view("i8")]), np.sort(wanted)
    found: NDArray[np.intp] = places[
        wanted[np.searchsorted(wanted, values[places]) % max(len(wanted), 1)] == values[places]
    ]
    return found


def _first_rows(records: Records) -> Records:
    """Keeps whole groups first, so that a row is written with those that it repeats."""
    records = records[np.lexsort([records[name] for name in ("split", "row", "job", "low", "high")])]
    return np.concatenate(
        [records[records["check"] == check][:MAX_ROWS_WRITTEN] for check in (DUPLICATES, LEAKAGE)]
    )


def _finding(plan: Plan, splits: tuple[int, int], amount: int, example: Iterable[_Place]) -> Finding:
    options, names = plan.survey.options, list(plan.layout.splits)
    later, earlier = (f"{plan.jobs[job].entry.path} row {row:,}" for job, row in example)
    one, other = names[splits[0]], names[splits[1]]
    if one == other:
        kind, what = "duplicate_keys", f"{counted(amount, 'row')} with an earlier row's"
        columns = options.key_columns
    else:
        kind, what = "split_leakage", f"{one} and {other} share {counted(amount, 'value')} of"
        columns = options.leakage_columns
    cause = f"{what} {', '.join(columns)}, such as {later} and {earlier}"
    if later == earlier:
        cause += ": its path puts that file in both splits, so give it one with `splits`"
    return Finding(
        kind, split=one if one == other else f"{one}, {other}", expected=0, actual=amount, cause=cause
    )


def starts_of(records: Records, fields: Sequence[str]) -> NDArray[np.bool_]:
    """Marks the sorted records that differ from the one before in any of `fields`."""
    starts = np.zeros(len(records), bool)
    starts[:1] = True
    for name in fields:
        starts[1:] |= records[name][1:] != records[name][:-1]
    return starts


def chunks_of(sources: Sources) -> Iterator[Records]:
    for path, offset in sources:
        with path.open("rb") as file:
            file.seek(offset)
            while data := file.read(_RECORDS_AT_ONCE * RECORD.itemsize):
                yield np.frombuffer(data, RECORD)


def _joined(chunks: list[Records]) -> Records:
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, RECORD), *chunks])


def _parts(
    sources: Sources, seen: NDArray[np.bool_], depth: int = 0
) -> Iterator[tuple[Records, dict[int, int], Sources]]:
    """Yields sorted parts that share no key, each with the repeats that were dropped to make it fit.

    It marks in `seen` the splits that have a record for the check of leakage.
    """
    alone = (
        sum(path.stat().st_size - offset for path, offset in sources) <= _RECORDS_AT_ONCE * RECORD.itemsize
    )
    kept: Records = np.empty(0, RECORD)
    dropped: dict[int, int] = defaultdict(int)
    for chunk in [_joined(list(chunks_of(sources)))] if alone else chunks_of(sources) if depth else ():
        if len(kept) > _RECORDS_AT_ONCE:
            break
        seen[chunk["split"][chunk["check"] == LEAKAGE]] = True
        if alone:
            # Nearly every key occurs once. Sorting one number a row finds the few that need the full sort.
            highs = np.sort(chunk["high"])
            chunk = chunk[_among(chunk["high"], highs[1:][highs[1:] == highs[:-1]])]
        kept = np.concatenate([kept, chunk])
        kept = kept[np.lexsort([kept[name] for name in ("row", "job", "split", "check", "low", "high")])]
        # A key's first two rows are all that a finding names, so one key cannot outgrow memory.
        starts = starts_of(kept, ("high", "low", "check", "split"))
        needed = starts | np.roll(starts, 1)
        for split, amount in enumerate(
            np.bincount(kept["split"][~needed & (kept["check"] == DUPLICATES)]).tolist()
        ):
            dropped[split] += amount
        kept = kept[needed]
    else:
        if alone or depth:
            yield kept, dropped, sources
            return
    del kept
    with storage.scratch() as folder:
        paths = [folder / str(number) for number in range(_PARTS)]
        with ExitStack() as stack:
            outs = [stack.enter_context(path.open("wb")) for path in paths]
            for chunk in chunks_of(sources):
                numbers = (chunk["high"] // _PARTS**depth % _PARTS).astype(np.uint8)
                for number, out in enumerate(outs):
                    out.write(chunk[numbers == number].tobytes())
        for path in paths:
            yield from _parts([(path, 0)], seen, depth + 1)
            path.unlink()
