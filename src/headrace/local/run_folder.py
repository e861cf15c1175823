"""The folder that a run fills, and how it takes the place of an earlier one."""

import fcntl
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.errors import HeadraceError, InputError
from headrace.executor.messages import ERROR_FILE
from headrace.local.files import moved
from headrace.local.records import LOG
from headrace.local.run_record import RUN_FILE, TASK_FILE
from headrace.progress import note

RUNS = "headrace-runs"
INDEX = "index.html"
PIPELINE_FILE = "pipeline.yaml"
OUTPUT_FILE = "executor_output.json"
RUN_FOLDER = storage.FolderKind(
    "a run's folder", ".headrace-run", frozenset({INDEX, PIPELINE_FILE, RUN_FILE, "tasks", "workspace"})
)
_WITH_ADDRESSES = (RUN_FILE, TASK_FILE, OUTPUT_FILE, ERROR_FILE, LOG)


def new_folder(name: str) -> str:
    """Makes and returns the first of NAME, NAME-2, ... that does not exist."""
    candidate, numbers = name, itertools.count(2)
    while True:
        try:
            os.makedirs(candidate)
        except FileExistsError:
            candidate = f"{name}-{next(numbers)}"
        except OSError as error:
            raise InputError(f"{candidate} cannot be made ({error.strerror}): pass --out") from None
        else:
            return candidate


def rewrite_addresses(folder: Path, moves: Mapping[str, str]) -> None:
    """Points the paths in a run's or a task's own files at their new place. Artifacts are left alone."""
    for parent, folders, names in os.walk(folder):
        # A task itself may have one of these names.
        if Path(parent) != folder / "tasks":
            folders[:] = set(folders) - {"artifacts", "workspace"}
        for file in (Path(parent, name) for name in _WITH_ADDRESSES if name in names):
            copy_with_addresses(file, file.with_suffix(".partial"), moves)
            file.with_suffix(".partial").replace(file)


def copy_with_addresses(file: Path, new: Path, moves: Mapping[str, str]) -> None:
    if file.suffix == ".json":
        moves = {json.dumps(was)[1:-1]: json.dumps(now)[1:-1] for was, now in moves.items()}
    how: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
    with file.open(**how) as source, new.open("w", **how) as target:
        while lines := source.readlines(2**20):
            target.write(moved("".join(lines), moves))


class OutputFolder:
    """A folder that a run fills: in place if it is local and new, else in scratch space, then published."""

    def __init__(self, destination: str, kind: storage.FolderKind, overwrite: bool) -> None:
        self._path = path = storage.local_path(destination)
        self._in_place = path is not None and (
            not path.exists() or (path.is_dir() and not any(path.iterdir()))
        )
        self.destination, self._kind, self._overwrite = destination, kind, overwrite
        self._folder = (path or Path()).absolute()
        self.complete = False

    @contextmanager
    def filling(self, elsewhere: Callable[[], str]) -> Iterator[Path]:
        """Unless `complete` gets set, an earlier output stays and this one goes `elsewhere`.

        So does one that cannot be published.
        """
        with ExitStack() as stack:
            if self._in_place:
                stack.enter_context(self._holding(self._marker(), "x"))
                yield self._folder
                return
            if self._path and (self._folder / self._kind.marker).is_file():
                stack.enter_context(self._holding(self._folder / self._kind.marker, "r"))
            storage.check_destination(self.destination, overwrite=self._overwrite, kind=self._kind)
            # On the same disk as the earlier run, a reused artifact is linked and not copied.
            beside = self._folder.resolve().parent
            near = beside if self._path and os.access(beside, os.W_OK) else None
            self._folder = stack.enter_context(storage.scratch(near)) / "run"
            self._marker().touch()
            yield self._folder
            self._publish(elsewhere)

    def _marker(self) -> Path:
        """The marker tells our folder from someone's own that holds the same names."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.destination} cannot be made: {error.strerror}") from None
        return self._folder / self._kind.marker

    @contextmanager
    def _holding(self, marker: Path, mode: str) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                file = stack.enter_context(marker.open(mode))
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (FileExistsError, BlockingIOError):
                raise InputError(f"another run is using {self.destination}: choose another --out") from None
            except OSError as error:
                # Some network file systems have no locks.
                if not marker.exists():
                    raise InputError(f"{self.destination} cannot be written: {error.strerror}") from None
            yield

    def _publish(self, elsewhere: Callable[[], str]) -> None:
        if self._overwrite and not self.complete:
            self._keep(elsewhere(), str(self._folder))
            return
        try:
            rewrite_addresses(self._folder, {str(self._folder): self._address})
            storage.publish_folder(
                self._folder, self.destination, self._kind, overwrite=self._overwrite, move=True
            )
        except BaseException as error:
            if self._folder.exists():
                self._keep(elsewhere(), self._address)
                if isinstance(error, HeadraceError):
                    error.args = (f"{error}. The run is kept in {self.destination}",)
                else:
                    note(f"The run is kept in {self.destination}")
            raise

    def _keep(self, place: str, written_as: str) -> None:
        self.destination = place
        with suppress(OSError):
            rewrite_addresses(self._folder, {written_as: self._address})
        for child in self._folder.iterdir():
            shutil.move(child, place)

    @property
    def _address(self) -> str:
        path = storage.local_path(self.destination)
        return str(path.absolute()) if path else self.destination.rstrip("/")

    def final(self, path: str | Path) -> str:
        """Returns where something written during the run is now."""
        if not Path(path).is_relative_to(self._folder):
            return str(path)
        return storage.join(self.destination, Path(path).relative_to(self._folder).as_posix())

    def with_final_paths(self, values: dict[str, Any]) -> dict[str, Any]:
        """A task may have returned a path in scratch space, which is gone."""
        return values if self._in_place else dict(moved(values, {str(self._folder): self._address}))
