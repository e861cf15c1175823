"""Notes, warnings and progress. They go to the `headrace` logger, which commands and tasks show. Internal."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from headrace.phrases import human_bytes
from headrace.secrets import redact

if TYPE_CHECKING:
    from rich.progress import Progress

__all__ = ["Advance", "note", "printable", "progress", "showing_log", "warn", "warn_as_reported"]

Advance = Callable[[int], None]

_BAR_AFTER_SECONDS = 0.5
_LINE_EVERY_SECONDS = 15.0
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}

_log = logging.getLogger("headrace")
# A terminal has room for one live bar; inner work stays quiet while outer work shows.
_showing = threading.Lock()


def printable(text: str) -> str:
    """Makes users' text safe to show: no secrets, terminal controls or lone surrogates."""
    return redact(text).translate(_CONTROLS).encode(errors="backslashreplace").decode()


def note(message: str) -> None:
    """Writes one line to the log."""
    _log.info(printable(message))


def warn(message: str) -> None:
    """Logs a warning. Not through `warnings`, which ML code often silences for the whole process."""
    _log.warning(printable(message))


def warn_as_reported(message: str) -> None:
    """Logs, on one line, a warning that a printed report has too. A command leaves these out."""
    _log.warning(printable(" ".join(message.splitlines())), extra={"reported": True})


class _StandardError(logging.Handler):
    """Looks the stream up each time, since a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno == logging.WARNING else ""
        # A log that nobody reads any more, or that has no room, must not end the work.
        with suppress(OSError):
            sys.stderr.write(f"{label}{record.getMessage()}\n")
            sys.stderr.flush()


_shown = _StandardError()


@contextmanager
def showing_log() -> Iterator[None]:
    """Shows the log on standard error, and long work as a bar if that is a terminal."""
    if _shown in _log.handlers:
        yield
        return
    level, propagate = _log.level, _log.propagate
    _log.addHandler(_shown)
    _log.setLevel(logging.INFO)
    _log.propagate = False
    try:
        yield
    finally:
        _log.removeHandler(_shown)
        _log.setLevel(level)
        _log.propagate = propagate


@contextmanager
def progress(what: str, total: int | None = None, unit: str = "bytes") -> Iterator[Advance]:
    """Yields a thread-safe `advance(amount)`. Work that ends quickly shows nothing."""
    done = 0
    counting = threading.Lock()
    finished = threading.Event()

    def advance(amount: int) -> None:
        nonlocal done
        with counting:
            done += amount

    def amount() -> str:
        parts = [done] if total is None else [done, total]
        if unit == "bytes":
            return " of ".join(map(human_bytes, parts))
        return " of ".join(f"{part:,}" for part in parts) + f" {unit}"

    def log() -> None:
        started = time.monotonic()
        while not finished.wait(_LINE_EVERY_SECONDS):
            note(f"{what}: {amount()} after {time.monotonic() - started:.0f} s")

    def draw() -> None:
        if finished.wait(_BAR_AFTER_SECONDS):
            return
        with _bar() as bar:
            task = bar.add_task(printable(what), total=total, amount=amount())
            while not finished.wait(0.1):
                bar.update(task, completed=done, amount=amount(), refresh=True)

    if not _showing.acquire(blocking=False):
        yield advance
        return
    has_bar = _shown in _log.handlers and sys.stderr.isatty()
    watcher = threading.Thread(target=draw if has_bar else log, daemon=True)
    watcher.start()
    try:
        yield advance
    finally:
        finished.set()
        watcher.join()
        _showing.release()


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[amount]}"),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
