"""Tells whether local files are still the ones that they were, without reading them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from headrace.storage.junk import is_junk, is_scratch


class Stamp(NamedTuple):
    """What the file system says of a file."""

    size: int
    written: int
    inode: int
    touched: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns)

    def differs(self, other: "Stamp") -> bool:
        # Files from an archive or an image often share one time. Neither sign of another file is enough
        # alone: a hard link changes the ctime, and a FUSE mount may number a file anew.
        replaced = self.inode != other.inode and self.touched != other.touched
        return replaced or (self.size, self.written) != (other.size, other.written)


def _files_below(path: str) -> Iterator[str]:
    """Follows links to folders, as other libraries do, but none that leads back."""
    seen = {os.path.realpath(path)}
    for folder, inner, names in os.walk(path, followlinks=True):
        yield from (os.path.join(folder, name) for name in names)
        inner.sort()
        for name in list(inner):
            if os.path.islink(link := os.path.join(folder, name)):
                real = os.path.realpath(link)
                if any(f"{one}/".startswith(f"{real.rstrip('/')}/") for one in seen):
                    inner.remove(name)
                seen.add(real)


def stamps_differ(old: dict[str, Stamp], new: dict[str, Stamp]) -> bool:
    return old.keys() != new.keys() or any(stamp.differs(new[name]) for name, stamp in old.items())


def stamps_of(path: str) -> dict[str, Stamp]:
    """Returns the stamp of a file, or of each file below a folder, by relative path."""
    state = {}
    for file in _files_below(path) if os.path.isdir(path) else [path]:
        inner = file[len(path) + 1 :]
        if not (is_junk(inner) or is_scratch(inner)):
            with suppress(OSError):
                state[inner] = Stamp.of(os.stat(file))
    return state
