"""Finds gaps and mixed versions among shards that are numbered like `00001-of-00004`."""

import re
from collections import defaultdict
from collections.abc import Iterable

_SHARD = re.compile(r"(.*\D)?(\d{1,6})-of-(\d{1,6})(?!\d)([^/]*)")


def is_shard(path: str) -> bool:
    return _SHARD.fullmatch(path) is not None


def missing_shards(paths: Iterable[str]) -> dict[str, str]:
    """Returns the gaps among files numbered like `00001-of-00004`: each one's path and short name."""
    groups: dict[tuple[str, str], dict[int, re.Match[str]]] = defaultdict(dict)
    for path in paths:
        if "-of-" in path and (match := _SHARD.fullmatch(path)):
            groups[match[1] or "", match[3]][int(match[2])] = match
    gaps = {}
    for (prefix, total), present in sorted(groups.items()):
        first, sibling = int(int(total) in present and 0 not in present), present[min(present)]
        for number in range(first, first + int(total)) if len(present) < int(total) else ():
            if number not in present:
                name = f"{prefix}{number:0{len(sibling[2])}}-of-{total}"
                gaps[name + sibling[4]] = name
    return gaps


def mixed_shards(paths: Iterable[str]) -> list[str]:
    """Returns a shard of each numbering, where files of one name and format have different totals."""
    totals: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for path in paths:
        if "-of-" in path and (match := _SHARD.fullmatch(path)):
            totals[match[1], match[4].partition(".")[2]].setdefault(int(match[3]), path)
    return next((list(firsts.values()) for firsts in totals.values() if len(firsts) > 1), [])
