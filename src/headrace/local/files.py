"""Listing a file or folder, and following one that has moved."""

import math
import os
import re
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from headrace.ir.plan import Stored


@dataclass(frozen=True, slots=True)
class File:
    """`written` is the mtime and `touched` the ctime, which a hard link changes and `==` ignores."""

    size: int = 0
    written: int = 0
    mode: int = 0
    touched: int = field(default=0, compare=False)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


# By relative path, each folder before what it holds. The top is the empty path.
Listing = dict[str, File]


def listing(
    top: Path, leave_out: Callable[[str], bool] = lambda folder: False, most: float = math.inf
) -> Listing:
    """Follows symbolic links, as a reader would. It is empty if nothing is there, and stops past `most`."""
    found: Listing = {}
    waiting: list[tuple[str, str, frozenset[tuple[int, int]]]] = [(str(top), "", frozenset())]
    while waiting and len(found) <= most:
        path, inner, above = waiting.pop()
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        identity = status.st_dev, status.st_ino
        if stat.S_ISREG(status.st_mode):
            kind = stat.S_IFREG | status.st_mode & stat.S_IXUSR
            found[inner] = File(status.st_size, status.st_mtime_ns, kind, status.st_ctime_ns)
        elif stat.S_ISDIR(status.st_mode) and identity not in above and not (inner and leave_out(path)):
            found[inner], above = File(mode=stat.S_IFDIR, touched=status.st_ctime_ns), above | {identity}
            names = sorted(os.listdir(path), reverse=True)
            waiting += [(f"{path}/{name}", f"{inner}/{name}".lstrip("/"), above) for name in names]
    return found


def with_text(value: Any, change: Callable[[str], str]) -> Any:
    """Changes every string in a parameter's value or in a tuple of artifacts."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Stored):
        return replace(value, uri=change(value.uri), metadata=with_text(value.metadata, change))
    if isinstance(value, Mapping):
        return {with_text(key, change): with_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_text(item, change) for item in value)
    return value


def texts_in(value: Any) -> list[str]:
    found: list[str] = []

    def keep(text: str) -> str:
        found.append(text)
        return text

    with_text(value, keep)
    return found


def moved(value: Any, moves: Mapping[str, str]) -> Any:
    """Rewrites the paths in a value that are at or below an old place. The longest match is used."""
    # Most values hold no path, and a pattern is slow to compile.
    if not any(place in text for text in texts_in(value) for place in moves):
        return value
    places = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{places})(?![\w-]|\.\w)")
    return with_text(value, lambda text: pattern.sub(lambda match: moves[match[0]], text))
