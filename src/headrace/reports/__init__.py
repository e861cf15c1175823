"""Reports, shown in the terminal and as self-contained HTML pages.

For example:

    @component
    def describe(table: pandas.DataFrame, report: Output[Report]):
        report.table("Summary", table.describe())
"""

# The names that are not in `__all__` are for Headrace's own packages.
from headrace.reports.charts import Curves, Log, Matrix, Span, Timeline
from headrace.reports.html import render_html
from headrace.reports.model import (
    Bars,
    Cell,
    Facts,
    Graph,
    Group,
    Link,
    Node,
    Notes,
    Page,
    Precise,
    Scatter,
    Section,
    Status,
    Table,
    text_of,
)
from headrace.reports.report import Report, page_of
from headrace.reports.text import render_text

__all__ = ["Report"]
