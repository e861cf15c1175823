"""What a report is made of. All text is plain: the renderers escape, redact and cap it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from headrace.progress import printable
from headrace.reports.charts import Curves, Log, Matrix, Timeline

Status = Literal["ok", "warning", "failed", "skipped", "reused"]


@dataclass(frozen=True)
class Link:
    """A file beside the page, by its relative path."""

    text: str
    path: str


class Precise(float):
    """A number that is compared with its neighbours, and so is shown with more digits."""


Cell = str | int | float | tuple[Link, ...] | None

# Past this, a reader is better served by the JSON artifact.
MAX_CELL_CHARACTERS = 600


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
    limit: int = 500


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


@dataclass(frozen=True)
class Prose:
    """Markdown text. Its title may be empty."""

    title: str
    text: str


@dataclass(frozen=True)
class Picture:
    """A PNG image in base64. Drawn on the page only."""

    title: str
    png: str


@dataclass(frozen=True)
class Node:
    """One box of a graph. `after` holds the positions of earlier nodes that lead to it."""

    label: str
    status: Status
    detail: str
    after: Sequence[int] = ()
    path: str = ""


@dataclass(frozen=True)
class Graph:
    """Boxes joined by arrows. Drawn on the page only."""

    title: str
    nodes: Sequence[Node]


@dataclass(frozen=True)
class Group:
    """Sections behind one line, which opens on a click. On the page only. An empty group is left out."""

    title: str
    detail: str
    sections: "Sequence[Section]"
    status: Status = "skipped"
    folded: bool = True


Section = (
    Facts
    | Table
    | Notes
    | Prose
    | Picture
    | Bars
    | Scatter
    | Graph
    | Log
    | Matrix
    | Curves
    | Timeline
    | Group
)


@dataclass(frozen=True)
class Page:
    """A title, a one-sentence verdict (or none), and the details.

    `warnings` repeats those among the sections, each as a line for a task's log.
    """

    title: str
    status: Status
    verdict: str
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()


def text_of(cell: Cell) -> str:
    """Returns a cell as it is shown."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, Precise):
        return f"{cell:.7g}"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1000 <= abs(cell) < 1e15 else f"{cell:.4g}"
    text = printable(", ".join(link.text for link in cell) if isinstance(cell, tuple) else str(cell))
    return text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 1] + "…"


def numeric_columns(table: Table) -> list[bool]:
    """Says which columns are aligned to the right."""
    return [
        all(isinstance(row[index], int | float | None) for row in table.rows[:1000])
        for index in range(len(table.columns))
    ]
