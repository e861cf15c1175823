"""Notes each location that a task asks storage about, so that a resumed run can look at it again.

A component often reads more than it was given, such as a model's other files or a manifest beside the data.
"""

import json
import os
from pathlib import Path

from headrace.storage.junk import is_scratch
from headrace.storage.locations import can_list, display, local_name, scheme_of

READ_LOG = "HEADRACE_READ_LOG"
_noted: set[str] = set()


def note_read(location: str) -> None:
    if not (log := os.environ.get(READ_LOG)):
        return
    name = display(location) if scheme_of(location) else os.path.abspath(local_name(location))
    # The listing of a folder covers all that is below it.
    above = name.removesuffix("/")
    while "/" in above and above not in _noted and can_list(location):
        above = above.rpartition("/")[0]
    if above not in _noted and not is_scratch(name):
        _noted.add(name.removesuffix("/"))
        with open(log, "a", encoding="ascii") as file:
            file.write(json.dumps(name) + "\n")


def noted_reads(log: Path) -> list[str]:
    """Returns the locations in a log, without their passwords and queries."""
    return sorted(set(map(json.loads, log.read_text().splitlines()))) if log.exists() else []
