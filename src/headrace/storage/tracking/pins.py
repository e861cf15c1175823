"""Holds a piece of work to one version of each of its inputs.

A store's reader keeps one open file to one version. Pins cover the rest: a file that is opened twice, several
files that belong together, and a path that another library, such as h5py or TileDB, reads by itself.
"""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol

from headrace.errors import ChangedError, DeniedError, NotFoundError, UnreachableError
from headrace.progress import warn
from headrace.storage.failures import changed
from headrace.storage.junk import is_scratch
from headrace.storage.locations import can_list, display, local_name, scheme_of
from headrace.storage.model import Entry
from headrace.storage.parallel import in_parallel
from headrace.storage.tracking.stamps import Stamp, stamps_differ, stamps_of

# Above this many files of one remote folder, a listing is cheaper than a request for each.
_WORTH_A_LISTING = 16


class Store(Protocol):
    def stat(self, location: str) -> Entry: ...
    def list_folder(self, location: str) -> Iterator[Entry]: ...


@dataclass
class _Pins:
    """The versions that one piece of work has seen. Local files go by absolute path."""

    outer: "_Pins | None"
    # Read through storage: each read was checked, so the file's later removal does no harm.
    files: dict[str, Entry] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    # Read by another process at their listed version. There may be millions, so they are only appended.
    listed: list[Entry] = field(default_factory=list)
    # Read by another library: a file or folder, with the state of every file in it.
    paths: dict[str, dict[str, Stamp]] = field(default_factory=dict)
    # The checks that downloaded folders still hold the same files, by location.
    downloads: dict[str, Callable[[], None]] = field(default_factory=dict)
    # Where to look again at a remote file.
    stores: dict[str, Store] = field(default_factory=dict)
    commits: dict[str, str] = field(default_factory=dict)
    # The checks of inputs that an earlier task pinned, by location.
    required: dict[str, Callable[[], None]] = field(default_factory=dict)
    # Nothing was opened since the last look, after which something was published that cannot be taken back.
    settled: bool = False


_current: ContextVar[_Pins | None] = ContextVar("pins", default=None)
_open: dict[int, _Pins] = {}
_lock = threading.Lock()


def _active() -> list[_Pins]:
    if (pins := _current.get()) is not None:
        return [pins]
    if threading.current_thread() is threading.main_thread():
        return []
    # A worker thread does not know whose it is, so it serves all the work that is going on.
    with _lock:
        return list(_open.values())


@contextmanager
def pinned() -> Iterator[None]:
    """Pins every input that is opened in the block or the decorated function, and looks again at its end.

    Publishing inside the block looks again first. If an input has changed, `ChangedError` also takes the
    place of any other error, since a reader that met half of a new file reports nonsense.
    """
    outer = _current.get()
    pins = _Pins(outer, commits=outer.commits, required=outer.required) if outer else _Pins(None)
    token = _current.set(pins)
    with _lock:
        _open[id(pins)] = pins
        hidden = _open.pop(id(outer), None)
    try:
        yield
    except ChangedError:
        raise
    except Exception:
        if not pins.settled:
            _check_local(pins)
        raise
    else:
        check_inputs()
    finally:
        _current.reset(token)
        with _lock:
            _open.pop(id(pins), None)
            if hidden:
                _open[id(hidden)] = hidden


def check_inputs() -> None:
    """Raises `ChangedError` if an input is no longer the version that was read.

    Call it when all reading is done, just before a step that cannot be undone; publishing does. A later
    change then fails nothing, unless another input is opened.
    """
    if (pins := _current.get()) is not None and not pins.settled:
        _check_local(pins)
        _check_remote(pins)
        for check in (*pins.downloads.values(), *pins.required.values()):
            check()
        pins.settled = True
        # The work around this one, if it opened nothing itself, must not fail after the step that follows.
        if pins.outer and not (pins.outer.files or pins.outer.paths):
            pins.outer.settled = True


def require(location: str, check: Callable[[], None]) -> None:
    """Makes `check` a part of looking again, for this work and any inside it."""
    for pins in _active():
        pins.required[_key(location)] = check


def holds_verified() -> bool:
    """Says whether the present work was given an input that an earlier task verified and pinned."""
    return any(pins.required for pins in _active())


def pin_path(path: str | os.PathLike[str]) -> None:
    """Pins a local file or folder that is about to be read without storage. `local_copy` calls this."""
    name = os.path.abspath(path)
    if (active := _active()) and not is_scratch(name):
        state = stamps_of(name)
        for pins in active:
            pins.settled = False
            if stamps_differ(pins.paths.setdefault(name, state), state):
                raise changed(name)


def pin_download(location: str, entries: Sequence[Entry], list_again: Callable[[], list[Entry]]) -> None:
    """Holds a remote folder to the files that were just downloaded from it, now and when looking again.

    A listing of a folder that is still being uploaded lacks files, and zarr reads a missing chunk as zeros.
    """

    def check() -> None:
        with _if_still_there(location):
            now = {entry.path: entry for entry in list_again()}
            if len(now) != len(entries) or any(
                e.path not in now or _differs(e, now[e.path]) for e in entries
            ):
                raise changed(location)

    check()
    for pins in _active():
        pins.downloads[location] = check
        for entry in entries:
            # The listing looks at these too.
            pins.stores.pop(entry.location, None)


def pin_opened(location: str, status: os.stat_result) -> None:
    """Pins a local file that was opened."""
    pin(Entry(location, "", status.st_size, str(status.st_mtime_ns)))
    stamp = Stamp.of(status)
    for pins in () if is_scratch(location) else _active():
        if pins.stamps.setdefault(_key(location), stamp).differs(stamp):
            raise changed(location)


def pin_listed(entries: Sequence[Entry]) -> None:
    """Pins files from the listing of a local folder, which something else reads and holds to that version."""
    for pins in _active():
        pins.settled = False
        pins.listed += entries


def pin(entry: Entry, store: Store | None = None) -> None:
    """Records the version of a file that was opened, and refuses a second version of the same file.

    A remote file is looked at again only if its `store` is given.
    """
    for pins in () if is_scratch(entry.location) else _active():
        pins.settled = False
        known = pins.files.setdefault(_key(entry.location), entry)
        if _differs(known, entry):
            raise changed(entry.location)
        if store:
            pins.stores[entry.location] = store


@contextmanager
def replacing(location: str) -> Iterator[None]:
    """Looks at the inputs again before the block writes to a place, and forgets those that it replaces."""
    check_inputs()
    try:
        yield
    finally:
        if (pins := _current.get()) is not None:
            pins.settled = True
        _unpin(location)


def _unpin(location: str) -> None:
    place = _key(location).removesuffix("/")
    places = {place} if scheme_of(location) else {place, os.path.realpath(place)}
    below = tuple(f"{one}/" for one in places)
    # The work around this one may have read the place too.
    pins = _current.get()
    while pins is not None:
        for name in [name for name in list(pins.files) if name in places or name.startswith(below)]:
            pins.files.pop(name, None)
            pins.stamps.pop(name, None)
        for wholes in (pins.paths, pins.downloads, pins.required):
            for name in list(wholes):
                real = (os.path.realpath(name) if name.startswith("/") else name.removesuffix("/")) + "/"
                if real.startswith(below) or any(one.startswith(real) for one in below):
                    wholes.pop(name, None)
        pins = pins.outer


def pinned_commit(revision: str, find: Callable[[], str] = str) -> str:
    """Returns the commit that a hub's revision stood for when this work first asked, or else `find()`."""
    active = _active()
    commit = next((pins.commits[revision] for pins in active if revision in pins.commits), "") or find()
    for pins in active if commit else ():
        commit = pins.commits.setdefault(revision, commit)
    return commit


def _key(location: str) -> str:
    return location if scheme_of(location) else os.path.abspath(local_name(location))


def _differs(old: Entry, new: Entry) -> bool:
    # A web server may leave out the length or the version.
    resized = old.size != new.size and min(old.size, new.size) >= 0
    return resized or bool(old.version and new.version and old.version != new.version)


def _check_local(pins: _Pins) -> None:
    for path, state in list(pins.paths.items()):
        if stamps_differ(state, stamps_of(path)):
            raise changed(path)
    opened = [(path, entry) for path, entry in list(pins.files.items()) if path.startswith("/")]
    for path, entry in itertools.chain(opened, ((entry.location, entry) for entry in pins.listed)):
        try:
            status = os.stat(path)
        except OSError:
            continue
        replaced = path in pins.stamps and pins.stamps[path].differs(Stamp.of(status))
        if replaced or status.st_size != entry.size or str(status.st_mtime_ns) != entry.version:
            raise changed(entry.location)


def _check_remote(pins: _Pins) -> None:
    # The store has held every read of a lone file to one version.
    if len(pins.files) + len(pins.paths) < 2:
        return
    folders: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in list(pins.files.values()):
        if entry.location in pins.stores:
            folders[entry.location.removesuffix(entry.path)][entry.location] = entry
    single: list[Entry] = []
    for folder, entries in folders.items():
        if len(entries) > _WORTH_A_LISTING and folder.endswith("/") and can_list(folder):
            with _if_still_there(folder):
                for now in pins.stores[next(iter(entries))].list_folder(folder):
                    if _differs(entries.get(now.location, now), now):
                        raise changed(now.location)
        else:
            single += entries.values()

    def look_again(entry: Entry, _: object) -> None:
        with _if_still_there(entry.location):
            if _differs(entry, pins.stores[entry.location].stat(entry.location)):
                raise changed(entry.location)

    if single:
        in_parallel(look_again, single, lambda _: None)


@contextmanager
def _if_still_there(location: str) -> Iterator[None]:
    try:
        yield
    except NotFoundError:
        pass
    except (DeniedError, UnreachableError):
        # A signed URL may have expired during the work, which is no reason to throw the work away.
        warn(f"could not check whether {display(location)} has changed since it was read")


def _forget() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_forget)
