"""Draws the ROC curves and confusion matrices that tasks logged. Metadata of another shape is left out."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from headrace.local.records import Record
from headrace.reports import Curves, Group, Matrix, Section

_MATRICES_IN_VIEW = 4
_MOST_MATRICES = 100
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


def evaluations(records: Sequence[Record]) -> list[Section]:
    """The curves share one chart, best first, so that the rounds of a search can be compared."""
    curves, matrices = [], []
    for name, logged in _logged(records):
        with contextlib.suppress(*_MALFORMED):
            points = sorted(
                (float(point["falsePositiveRate"]), float(point["recall"]))
                for point in logged["confidenceMetrics"]
            )
            area = sum((x2 - x1) * (y1 + y2) / 2 for (x1, y1), (x2, y2) in itertools.pairwise(points))
            curves.append((area, f"{name}, area {area:.3f}", points))
        with contextlib.suppress(*_MALFORMED):
            classes = [str(spec["displayName"]) for spec in logged["confusionMatrix"]["annotationSpecs"]]
            rows = [[cell + 0 for cell in row["row"]] for row in logged["confusionMatrix"]["rows"]]
            if classes and {len(rows), *map(len, rows)} == {len(classes)}:
                matrices.append(Matrix(f"Confusion matrix of {name}", classes, rows))
    lines = {label: points for _, label, points in sorted(curves, key=lambda curve: -curve[0])}
    rest = matrices[_MATRICES_IN_VIEW:]
    cut = f", of which the first {_MOST_MATRICES} are shown" if len(rest) > _MOST_MATRICES else ""
    return [
        Curves("ROC curves", lines, "False positive rate", "True positive rate"),
        *matrices[:_MATRICES_IN_VIEW],
        Group(f"{len(rest):,} more confusion matrices{cut}", "", rest[:_MOST_MATRICES]),
    ]


def _logged(records: Sequence[Record]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for record in records:
        found = {
            n: s.metadata for n, s in record.artifacts.items() if s.schema.endswith("ClassificationMetrics")
        }
        for artifact, metadata in found.items():
            name = record.label + (f" {artifact}" if len(found) > 1 else "")
            yield name, metadata
            with contextlib.suppress(*_MALFORMED):
                for part in metadata["evaluationSlices"]:
                    yield f"{name}, {part['slice']}", part["sliceClassificationMetrics"]
