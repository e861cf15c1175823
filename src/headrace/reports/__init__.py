"""One report model, shown in the terminal and as a self-contained HTML page. Internal."""

from headrace.reports._model import Bars, Facts, Notes, Report, Scatter, Section, Status, Table

__all__ = ["Bars", "Facts", "Notes", "Report", "Scatter", "Section", "Status", "Table"]
