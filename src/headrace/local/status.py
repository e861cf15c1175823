"""Shows a run as it goes: a line as each task ends and, on a terminal, those still running."""

import sys
import time
from typing import TYPE_CHECKING, Self

from headrace.local.records import Record, Run
from headrace.progress import note, printable

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_STYLES = {"succeeded": "green", "failed": "bold red", "interrupted": "yellow", "retrying": "yellow"}
_MAX_RUNNING = 12
_MAX_WARNINGS = 5


class Status:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._running: dict[int, tuple[str, float]] = {}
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
            self._live.stop()

    def began(self, record: Record) -> None:
        self._running[id(record)] = (record.name, time.monotonic())

    def retrying(self, record: Record, error: Exception) -> None:
        self._line("retrying", f"{record.name}: {error}")

    def ended(self, record: Record) -> None:
        del self._running[id(record)]
        self._line(record.state, record.name + (f" ({record.seconds:.1f} s)" if record.folder else ""))
        if record.state == "succeeded" and record.log:
            # Nobody opens the log of a task that succeeded.
            with record.log.open(errors="replace") as log:
                warnings = [line.rstrip() for line in log if line.startswith("warning: ")]
            for line in warnings[:_MAX_WARNINGS]:
                self._line("", line)

    def _line(self, state: str, text: str) -> None:
        if self._live is None:
            note(f"{state:<12}{text}")
            return
        from rich.text import Text

        self._live.console.print(Text.assemble((f"{state:<12}", _STYLES.get(state, "dim")), printable(text)))

    def _table(self) -> "Text":
        from rich.text import Text

        running, now = list(self._running.values()), time.monotonic()
        lines = [f"{'running':<12}{name} ({now - since:.0f} s)" for name, since in running[:_MAX_RUNNING]]
        lines.append(f"{len(self._run.records) - len(running)} done, {len(running)} running")
        return Text(printable("\n".join(lines)), style="cyan")
