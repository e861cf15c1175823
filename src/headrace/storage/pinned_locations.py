"""Carries a pin from one task to the next, as `LOCATION#pinned=STATE`.

The pinned locations of the files that it names may follow, each after a space.
"""

import hashlib
import re
from collections.abc import Iterable

from headrace.errors import ChangedError, NotFoundError
from headrace.storage.junk import is_junk, is_scratch
from headrace.storage.locations import can_list, display
from headrace.storage.reading import is_folder, list_folder, stat
from headrace.storage.tracking.pins import require

_PINNED = re.compile(r"(?s)(.+?)#pinned=([0-9a-f]{32})(?: |\Z)")


def with_pin(location: str) -> str:
    """Returns the location with the state that its file or folder has now. A web folder has none."""
    if is_folder(location) and not can_list(location):
        return location
    return f"{location}#pinned={_state(location)}"


def pinned_together(first: str, others: Iterable[str]) -> str:
    """Joins results of `with_pin` into one, which stands for `first` and holds them all."""
    return " ".join([first, *filter(_PINNED.fullmatch, others)])


def hold_pin(location: str) -> str:
    """Returns a location without its pin, and holds the present work to that state from start to end."""
    if not _PINNED.fullmatch(location):
        return location
    pins: list[tuple[str, str]] = _PINNED.findall(location)
    for plain, state in pins:
        _hold(plain, state)
    return pins[0][0]


def _hold(plain: str, state: str) -> None:
    def check() -> None:
        try:
            same = _state(plain) == state
        except NotFoundError:
            same = False
        if not same:
            raise ChangedError(f"{display(plain)} changed after it was verified: verify it again")

    check()
    require(plain, check)


def _state(location: str) -> str:
    """Returns a hash of the name, size and version of every file."""
    if is_folder(location):
        entries = [e for e in list_folder(location) if not (is_junk(e.path) or is_scratch(e.path))]
    else:
        entries = [stat(location)]
    versions = sorted((entry.path, entry.size, entry.version) for entry in entries)
    return hashlib.sha256(ascii(versions).encode()).hexdigest()[:32]
