"""Shows a run as it goes: a line as each task ends and, on a terminal, those still running."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from headrace.local.launcher import log_tail
from headrace.local.records import Record, Run
from headrace.phrases import counted
from headrace.progress import note, printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_STYLES = {"succeeded": "green", "failed": "bold red", "interrupted": "yellow", "retrying": "yellow"}
_MAX_RUNNING = 12
_MAX_WARNINGS = 10


class Status:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._running: dict[int, tuple[Record, float]] = {}
        self._since = time.monotonic()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                console=Console(stderr=True),
                get_renderable=self._table,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with _if_anyone_reads():
                self._live.stop()

    def began(self, record: Record) -> None:
        self._running[id(record)] = (record, time.monotonic())

    def retrying(self, record: Record, error: Exception) -> None:
        self._line("retrying", f"{record.name}: {error}")

    def ended(self, record: Record) -> None:
        del self._running[id(record)]
        took = f" ({record.seconds:.1f} s)" if record.folder and not record.reused else ""
        self._line(record.state, record.label + took + (f": {record.reason}" if record.reason else ""))
        for warning in record.warnings[:_MAX_WARNINGS]:
            self._line("", f"warning: {warning}")
        if more := len(record.warnings[_MAX_WARNINGS:]):
            self._line("", f"Its log has {counted(more, 'more warning')}.")

    def _line(self, state: str, text: str) -> None:
        if self._live is None:
            note(f"{state:<12}{text}")
            return
        from rich.text import Text

        with _if_anyone_reads():
            label = (f"{state:<12}", _STYLES.get(state, "dim"))
            self._live.console.print(Text.assemble(label, printable(text)))

    def _table(self) -> "Text":
        from rich.text import Text

        running, now = list(self._running.values()), time.monotonic()
        lines = [
            f"{'running':<12}{record.name} ({now - since:.0f} s)  {_latest(record)}"
            for record, since in running[:_MAX_RUNNING]
        ]
        states = Counter(record.state for record in list(self._run.records))
        counts = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items()))
        lines.append(f"{counts or 'starting'} after {timedelta(seconds=round(now - self._since))}")
        return Text(printable("\n".join(lines)), style="cyan", no_wrap=True, overflow="ellipsis")


def _latest(record: Record) -> str:
    """The last thing that a running task printed, which is often its own progress."""
    with suppress(OSError):
        return "".join(log_tail(record.log, 1))[:200] if record.log else ""
    return ""


@contextmanager
def _if_anyone_reads() -> Iterator[None]:
    """A lost terminal is no reason to give up the run, or its page and exit code."""
    try:
        yield
    except OSError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())
