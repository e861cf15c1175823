"""Reads a Google-style docstring into the descriptions of an interface."""

import inspect
import re
from typing import Any, NamedTuple

from headrace.executor._signature import SINGLE_OUTPUT

_HEADING = r"(?m)^(Args|Arguments|Returns|Raises|Examples?|Notes?):[ ]*\n"


class Documentation(NamedTuple):
    """`arguments` and `returns` are by name; `example` keeps its lines."""

    summary: str
    details: str
    arguments: dict[str, str]
    returns: dict[str, str]
    example: str


def documentation_of(function: Any) -> Documentation:
    intro, *parts = re.split(_HEADING, inspect.getdoc(function) or "")
    sections = {
        heading[:3]: inspect.cleandoc("\n" + body)
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    }
    summary, _, details = intro.strip().partition("\n\n")
    returns = sections.get("Ret", "")
    return Documentation(
        " ".join(summary.split()),
        details,
        _entries(sections.get("Arg", "")),
        {SINGLE_OUTPUT: " ".join(returns.split())} | _entries(returns),
        sections.get("Exa", ""),
    )


def _entries(section: str) -> dict[str, str]:
    _, *parts = re.split(r"(?m)^(\w+)(?: \(.*?\))?:", section)
    return {name: " ".join(text.split()) for name, text in zip(parts[::2], parts[1::2], strict=True)}
