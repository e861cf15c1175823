"""What Explorer's web client needs of a CXG, beyond what its server needs. Each new CXG is checked."""

import re
from collections.abc import Iterator

import numpy as np

from headrace.cxg.convert.colors import client_labels
from headrace.cxg.names import FEATURE_ID, FEATURE_NAME
from headrace.cxg.read.stored import Stored


def broken_rules(stored: Stored) -> Iterator[str]:
    """Yields a sentence for each thing in a CXG on which the client would fail."""
    for rule in (_genes, _labels, _colors, _embeddings):
        yield from rule(stored)


def _genes(stored: Stored) -> Iterator[str]:
    var = stored.var
    for name in var.columns:
        if name in (var.index_name, FEATURE_NAME, FEATURE_ID):
            values = var.stored(name)
            if values.dtype.kind != "O":
                yield f"var/{name} is not text"
            elif name in (var.index_name, FEATURE_NAME) and len(set(values.tolist())) < len(values):
                yield f"var/{name} repeats a name"
        elif var.hint(name).get("categories") and var.stored(name).dtype.kind != "O":
            yield f"var/{name} holds codes, which are decoded only for obs"
        elif name == "feature_is_filtered" and var.hint(name).get("type") != "boolean":
            yield f"var/{name} is not boolean"


def _labels(stored: Stored) -> Iterator[str]:
    obs = stored.obs
    for name in obs.columns:
        kind, labels = obs.hint(name).get("type"), obs.hint(name).get("categories")
        if labels and (None in labels or len(set(labels)) < len(labels)):
            yield f"obs/{name} has a null or repeated label"
        elif kind == "categorical" and not labels and obs.stored(name).dtype.kind == "f":
            yield f"obs/{name} has floats as labels, which are rounded on their way to the client"
        elif kind == "boolean" and obs.stored(name).all():
            yield f"obs/{name} is a boolean that is always true"


def _colors(stored: Stored) -> Iterator[str]:
    for name, colors in stored.colors.items():
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", str(color)) for color in colors.values()):
            yield f"a colour of obs/{name} is not #rrggbb"
        if name in stored.obs.columns:
            labels = client_labels(name, stored.obs.stored(name), stored.obs.hint(name))
            if bare := [label for label in labels if label not in colors]:
                yield f"obs/{name} has colours, but none for {bare[0]!r}"


def _embeddings(stored: Stored) -> Iterator[str]:
    if not stored.embeddings:
        yield "there is no embedding"
    for name, shape in stored.embeddings.items():
        points = stored.embedding(name, width=2)
        if shape[1] < 2 or not np.isfinite(points).all() or (points == points[0]).all():
            yield f"emb/{name} cannot be scaled to the screen"
