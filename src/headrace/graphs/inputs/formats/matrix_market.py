"""Matrix Market files in coordinate form."""

import io
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Edges, Features
from headrace.graphs.inputs.files import BANNER, File, no_features
from headrace.graphs.inputs.formats.delimited import DelimitedText
from headrace.graphs.inputs.formats.sparse import matrix_size
from headrace.graphs.inputs.formats.text_lines import SPACES, blocks
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.inputs.tables.values import integer_ids, numbers, suits_float32
from headrace.graphs.remarks import quoted

_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def read_edges(file: File, options: EdgeOptions) -> Edges:
    banner, number, line, rest = _head(file)
    if banner[:2] != ["matrix", "coordinate"] or len(banner) != 4 or banner[3] not in _SYMMETRIES:
        raise InputError(f"{file.name}, line 1: expected `%%MatrixMarket matrix coordinate FIELD SYMMETRY`")
    symmetry = banner[3]
    if len(words := line.split()) != 3 or not all(word.isdigit() and len(word) < 19 for word in words):
        raise InputError(
            f"{file.name}, line {number}: expected rows, columns and entries, not {quoted(line.strip())}"
        )
    *shape, count = map(int, words)
    size, mirrored = matrix_size(tuple(shape), file.name), symmetry != "general" and not options.undirected
    file.budget.expect_edges(count * (1 + (mirrored or options.undirected)), file.name)
    table = DelimitedText(file, SPACES, first_line=number + 1, rest=rest).table(is_known=bool, header=False)
    parts = [np.empty((2, 0), np.uint32)]
    # A mirror image shares its entry's value, so that has to be a real number that mirroring leaves alone.
    has_values = table.width == 3 and symmetry in _SYMMETRIES[:2]
    if table.width > 2 and not has_values:
        file.remarks.warn(
            f"{file.name}: the values of a {banner[2]} {symmetry} matrix are not stored. "
            "Give them as `edge_features`."
        )
    weights = []
    for batch in table.batches([0, 1, 2] if has_values else [0, 1]):
        if has_values:
            weights.append(numbers(batch.columns[2], batch.where, "the value", decimal_comma=False))
        ends = np.stack(
            [
                integer_ids(column, batch.where, "the index", advice="correct it")
                for column in batch.columns[:2]
            ]
        )
        if len(outside := np.flatnonzero(((ends < 1) | (ends > size)).any(axis=0))):
            raise InputError(f"{batch.where(int(outside[0]))}: Matrix Market indices run from 1 to {size:,}")
        parts.append(ends - np.uint32(1))
    sources, targets = np.concatenate(parts, axis=1)
    if len(sources) != count:
        raise InputError(
            f"{file.name} has {len(sources):,} entries, but its line {number} promises {count:,}"
        )
    file.remarks.note(f"{file.name}: entry (i, j) is an edge from i - 1 to j - 1.")
    values = np.concatenate(weights) if any((part != 1).any() for part in weights) else None
    if values is not None and suits_float32(values):
        values = values.astype(np.float32)
    if not mirrored:
        return Edges(sources, targets, count, num_nodes=size, values=values, keeps_values=True)
    file.remarks.note(f"{file.name} is {symmetry}: the mirror images of its entries follow them.")
    off_diagonal = np.flatnonzero(sources != targets)
    return Edges(
        np.concatenate([sources, targets[off_diagonal]]),
        np.concatenate([targets, sources[off_diagonal]]),
        count,
        np.concatenate([np.arange(count), off_diagonal]).astype(np.uint32),
        size,
        values=values,
        keeps_values=True,
    )


def _head(file: File) -> tuple[list[str], int, bytes, Iterator[bytes]]:
    """Returns the banner's words, the number and the text of the line of sizes, and the blocks after it."""
    banner: list[str] = []
    number, rest = 0, blocks(file)
    for block in rest:
        lines = io.BytesIO(block)
        for line in lines:
            number, text = number + 1, line.decode(errors="replace")
            if text.strip() and not text.lstrip().startswith("%"):
                return banner, number, line, chain([lines.read()], rest)
            if not banner and (start := re.match(BANNER, text)):
                banner = text[start.end() :].lower().split()
    return banner, number + 1, b"", rest


def read_features(file: File, options: FeatureOptions) -> Features:
    raise no_features(file, options.kind)
