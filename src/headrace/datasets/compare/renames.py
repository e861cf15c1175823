"""Recognises renamed files by their digests."""

from collections import defaultdict
from collections.abc import Mapping

from headrace.datasets.names import base_name

_Digests = Mapping[str, Mapping[str, str]]


def pair_by_digest(removed: _Digests, added: _Digests) -> dict[str, str]:
    """Returns the new path of each removed file whose content an added one has.

    Files that kept their base name are paired first. Leave empty files out of `added`, as they all match.
    """
    pairs: dict[str, str] = {}
    taken = set()
    for name_of in (base_name, lambda _: ""):
        pools = defaultdict(list)
        for path in reversed(list(added)):
            for digest in added[path].items():
                pools[*digest, name_of(path)].append(path)
        for path, digests in removed.items():
            for pool in (pools[*digest, name_of(path)] for digest in digests.items()):
                while pool and path not in pairs:
                    if (candidate := pool.pop()) not in taken:
                        pairs[path] = candidate
                        taken.add(candidate)
    return pairs
