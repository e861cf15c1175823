"""Finds a task's warnings in its log, which nobody opens if the task succeeded."""

import re
from pathlib import Path

_WARNING = re.compile(
    r"""(?:
    warning:                                        # Headrace's own
    |[-\d]+\ [:,\d]+\ WARNING                       # logging.warning in one of our components
    |\[KFP\ Executor\ [-\d]+\ [:,\d]+\ WARNING\]:    # and in a stock one
    |(?!.*/(?:site|dist)-packages/.*:\d+:\ User)/.*?:\d+:\ UserWarning:  # warnings.warn, not a library's
    )\ (.+)""",
    re.VERBOSE,
)


def warnings_in(log: Path | None) -> list[str]:
    """Returns each warning once, since a log holds every attempt."""
    if not log or not log.exists():
        return []
    with log.open(errors="replace") as lines:
        return list(dict.fromkeys(found[1].rstrip() for found in map(_WARNING.match, lines) if found))
