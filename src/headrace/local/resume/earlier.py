"""An earlier run: finding it, reading its records, and taking over a task's files."""

import contextlib
import hashlib
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from headrace import storage
from headrace.errors import InputError, NotFoundError
from headrace.local.run_folder import INDEX, RUNS
from headrace.local.run_record import RUN_FILE, TASK_FILE, TaskRecord, read_run, read_task
from headrace.progress import warn


class EarlierTask(NamedTuple):
    record: TaskRecord
    folder: Path


class EarlierRun:
    def __init__(self, folder: Path, shown: str) -> None:
        self.folder, self.shown = folder.absolute(), shown
        self.record = read_run(folder, shown)
        self.tasks: dict[str, EarlierTask] = {}
        self._rounds: dict[tuple[str, ...], list[EarlierTask]] = defaultdict(list)
        for file in sorted(self.folder.glob(f"tasks/*/{TASK_FILE}")):
            try:
                task = EarlierTask(read_task(file.parent), file.parent)
            except InputError as error:
                warn(f"{error}. That task counts as not run.")
            else:
                self.tasks[task.record.name] = task
                self._rounds[_call_of(task.record)].append(task)
        self._claims: dict[str, object] = {}

    def rounds_like(self, record: TaskRecord) -> list[EarlierTask]:
        """Returns the tasks at the same place in the pipeline that had the same parameters."""
        return self._rounds.get(_call_of(record), [])

    def lineage(self) -> list["EarlierRun"]:
        """Returns this run and those that it continues, newest first, as far as they are still there."""
        runs = [self]
        with contextlib.suppress(InputError):
            while (older := runs[-1].record.continues) and all(Path(older) != run.folder for run in runs):
                runs.append(EarlierRun(Path(older), older))
        return runs

    def claim(self, task: EarlierTask) -> bool:
        """Is true only the first time, whichever thread asks."""
        mine = object()
        return self._claims.setdefault(task.record.name, mine) is mine


def _call_of(record: TaskRecord) -> tuple[str, ...]:
    return (*record.place, *(digest for name, digest in record.key.items() if name.startswith("parameter ")))


@contextlib.contextmanager
def opened_run(run: str, pipeline: str = "") -> Iterator[EarlierRun]:
    """`run` is a run's folder, which is downloaded if it is in a bucket, or `last`."""
    location = _last(pipeline) if run == "last" else run
    if storage.name_of(location) in (INDEX, RUN_FILE):
        location = location.rpartition("/")[0] or "."
    local = storage.local_path(location)
    if local and not local.exists():
        raise NotFoundError(f"{location} does not exist: name a run's folder, or `last`")
    with contextlib.nullcontext(local) if local else storage.local_copy(location) as folder:
        yield EarlierRun(folder, storage.display(location))


def _notes() -> Path:
    """The notes are not kept in the current folder, since that may be the dataset that a run verifies."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache, "headrace", "last-runs", hashlib.sha256(os.getcwdb()).hexdigest()[:32])


def _noted() -> dict[str, str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_notes().read_text()))
    return {}


def note_as_last(pipeline: str, location: str) -> None:
    """Makes a run what `last` means in the current folder."""
    path = storage.local_path(location)
    noted = _noted() | dict.fromkeys(("", pipeline), str(path.absolute()) if path else location)
    with contextlib.suppress(OSError):
        _notes().parent.mkdir(parents=True, exist_ok=True)
        _notes().write_text(json.dumps(noted))


def _last(pipeline: str) -> str:
    noted = _noted().get(pipeline, "")
    if noted and not noted.startswith("/"):
        return noted
    if noted and Path(noted, RUN_FILE).exists():
        return os.path.relpath(noted) if Path(noted).is_relative_to(Path.cwd()) else noted
    for file in sorted(Path(RUNS).glob(f"*/{RUN_FILE}"), key=os.path.getmtime, reverse=True):
        with contextlib.suppress(InputError):
            if pipeline in ("", read_run(file.parent, "").pipeline):
                return str(file.parent)
    which = f"no run of {pipeline}" if pipeline else "no run"
    raise NotFoundError(f"`last` was not found: there is {which} that was started from this folder")


def link_tree(old: Path, new: Path, run: Path) -> None:
    """Makes hard links, or copies where the file system has none, so that `new` outlives the old `run`."""
    if old.is_symlink() and not old.resolve().is_relative_to(run.resolve()):
        new.symlink_to(old.resolve())
    elif old.is_dir():
        new.mkdir()
        for child in old.iterdir():
            link_tree(child, new / child.name, run)
    else:
        try:
            os.link(old.resolve(), new)
        except OSError:
            shutil.copy2(old, new)
