"""The report that a user's component fills in."""

import base64
import io
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from headrace.errors import InputError
from headrace.reports.model import Bars, Cell, Facts, Page, Picture, Prose, Section, Table

# More rows than a page shows, so that a large table is not converted whole.
_ROWS_READ = 1000


class Report:
    """A page of facts, tables, text and charts, in the order in which they are added.

    Take one as `report: Output[Report]`, or return one. It is saved as an HTML artifact with no scripts.
    Text is always shown as text, and the values of secrets are masked.

    Attributes:
        title: The page's heading. By default it is the component's name.
    """

    def __init__(self, title: str = "") -> None:
        self.title = title
        self._sections: list[Section] = []

    def facts(self, title: str, values: Mapping[Any, Any]) -> None:
        """Adds named values, from a dict or a pandas Series."""
        facts = {name: "None" if value is None else _cell(value) for name, value in _named(title, values)}
        self._sections.append(Facts(title, facts))

    def table(self, title: str, rows: Any, columns: Sequence[str] | None = None) -> None:
        """Adds a table, of which the first 500 rows are shown.

        Args:
            title: The heading.
            rows: A DataFrame, a Series, an Arrow table, a 2-D array, or a list of dicts or of rows.
            columns: The names for a list of rows or an array. For other data, the columns to show.
        """
        if hasattr(rows, "to_frame"):
            rows = rows.to_frame()
        rows = rows if hasattr(rows, "__len__") else list(rows)
        names, read = _first_rows(title, rows, columns)
        if wrong := [row for row in read if len(row) != len(names)]:
            raise InputError(f"the table {title!r} has a row of {len(wrong[0])}, but names for {len(names)}")
        cells = [[_cell(value) for value in row] for row in read]
        # The page counts the rows that it does not show.
        cells += cells[-1:] * (len(rows) - len(cells))
        self._sections.append(
            Table(title, [_label(name) for name in names], cells) if cells else _empty(title)
        )

    def markdown(self, text: str) -> None:
        """Adds Markdown, which may have tables. HTML in it is shown as text, and no image is loaded."""
        self._sections.append(Prose("", text))

    def bars(self, title: str, values: Mapping[Any, float]) -> None:
        """Adds a bar for each of the first 40 values of a dict or a Series. A negative one has no length."""
        lengths = {name: _cell(value) for name, value in _named(title, values)}
        for name, length in lengths.items():
            if not isinstance(length, int | float) or not math.isfinite(length):
                raise InputError(f"the bar {name!r} of {title!r} needs a finite number, not {length!r}")
        self._sections.append(Bars(title, lengths) if lengths else _empty(title))  # type: ignore[arg-type]

    def figure(self, title: str, figure: Any) -> None:
        """Adds a Matplotlib figure, or the figure of an Axes, as it looks now."""
        figure = figure if hasattr(figure, "savefig") else getattr(figure, "figure", figure)
        if not hasattr(figure, "savefig"):
            raise InputError(f"the figure {title!r} must be a Matplotlib figure, not {type(figure).__name__}")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=144, bbox_inches="tight")
        self._sections.append(Picture(title, base64.b64encode(image.getvalue()).decode()))


def page_of(report: Report, default_title: str) -> Page:
    return Page(report.title or default_title, "ok", "", report._sections)


def _empty(title: str) -> Prose:
    return Prose(title, "There are none.")


def _named(title: str, values: Any) -> list[tuple[str, Any]]:
    if not hasattr(values, "items"):
        raise InputError(f"{title!r} needs a dict or a Series, not {type(values).__name__}")
    named = [(_label(name), value) for name, value in values.items()]
    if len(dict(named)) < len(named):
        raise InputError(f"{title!r} has two values of the same name: use a table")
    return named


def _first_rows(
    title: str, rows: Any, columns: Sequence[str] | None
) -> tuple[list[Any], list[Sequence[Any]]]:
    if hasattr(rows, "itertuples"):
        head, index = rows.head(_ROWS_READ), rows.index
        head = head if columns is None else head[_chosen(title, columns, head.columns)]
        names = list(head.columns)
        if (
            type(index).__name__ == "RangeIndex"
            and index.name is None
            and (index.start, index.step) == (0, 1)
        ):
            return names, list(head.itertuples(index=False, name=None))
        heading = tuple(name for name in index.names if name is not None)
        return [heading, *names], list(head.itertuples(name=None))
    if hasattr(rows, "column_names"):
        rows = rows if columns is None else rows.select(_chosen(title, columns, rows.column_names))
        values = (column.to_pylist() for column in rows.slice(0, _ROWS_READ).columns)
        return rows.column_names, list(zip(*values, strict=True))
    if getattr(rows, "ndim", None) == 2 and columns is None:
        return list(range(rows.shape[1])), rows[:_ROWS_READ].tolist()
    if isinstance(rows, Mapping | str):
        raise InputError(f"the table {title!r} needs rows, not a {type(rows).__name__}")
    first = [row for row, _ in zip(rows, range(_ROWS_READ), strict=False)]
    if all(isinstance(row, Mapping) for row in first):
        keys = dict.fromkeys(key for row in first for key in row)
        names = list(keys) if columns is None or not first else _chosen(title, columns, keys)
        return names, [[row.get(name) for name in names] for row in first]
    if columns is None or any(isinstance(row, str) or not isinstance(row, Iterable) for row in first):
        raise InputError(f"the table {title!r} needs dicts, or rows together with columns=[...]")
    return list(columns), [list(row) for row in first]


def _chosen(title: str, columns: Sequence[str], present: Any) -> list[str]:
    if missing := [name for name in columns if name not in present]:
        raise InputError(f"the table {title!r} has no column {missing[0]!r}")
    return list(columns)


def _label(name: Any) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


class _Whole(int):
    """Shown without separators, since it may be a year or an id."""

    def __format__(self, spec: str) -> str:
        return int.__repr__(self)


class _Fraction(float):
    """Shown with enough digits to tell two scores apart."""

    def __format__(self, spec: str) -> str:
        return float.__format__(self, ".0f" if 1e6 <= abs(self) < 1e15 else ".6g")


def _cell(value: Any) -> Cell:
    if value is None or isinstance(value, bool):
        return value
    if type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    # NumPy counts a duration as an integer.
    if isinstance(value, numbers.Integral) and type(value).__name__ != "timedelta64":
        return _Whole(value)
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return _Fraction(value)
    return _label(value)
