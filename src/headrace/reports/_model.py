"""What a report is made of. All text is plain: the renderers escape, redact and cap it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "warning", "failed", "skipped"]
Cell = str | int | float | None


@dataclass(frozen=True)
class Facts:
    """Named values."""

    title: str
    values: Mapping[str, Cell]


@dataclass(frozen=True)
class Table:
    """Rows, most important first: only the first ones are shown. An empty table is left out."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    terminal: bool = True


@dataclass(frozen=True)
class Notes:
    """Sentences. An empty list is left out."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Bars:
    """A horizontal bar for each label, in the order given. Drawn on the page only."""

    title: str
    values: Mapping[str, float]
    unit: Literal["count", "bytes"] = "count"
    log: bool = False


@dataclass(frozen=True)
class Scatter:
    """Points, with an optional label each. Pass a sample of 20,000 at most. Drawn on the page only."""

    title: str
    x: Sequence[float]
    y: Sequence[float]
    labels: Sequence[str] = ()
    colours: Mapping[str, str] = field(default_factory=dict)


Section = Facts | Table | Notes | Bars | Scatter


@dataclass(frozen=True)
class Report:
    """A title, a one-sentence verdict, and the details."""

    title: str
    status: Status
    verdict: str
    sections: Sequence[Section] = ()
