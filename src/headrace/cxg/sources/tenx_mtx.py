"""Reads Cell Ranger's Matrix Market folder as a source: matrix.mtx, features.tsv and barcodes.tsv."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from headrace import storage
from headrace.cxg.changes import Change
from headrace.cxg.lines import Lines
from headrace.cxg.names import listing
from headrace.cxg.options import Options
from headrace.cxg.sources.candidate import Candidate
from headrace.cxg.sources.source import Source
from headrace.cxg.sources.tenx import tenx_source
from headrace.cxg.tables.sheet import read_bytes
from headrace.errors import InputError
from headrace.formats.compression import decompressed
from headrace.formats.detect import Kind, detect
from headrace.formats.text import decode
from headrace.progress import progress
from headrace.storage.junk import is_junk

BARCODES, FEATURES = ("barcodes",), ("features", "genes")
# GEO puts the sample's name before each of the three files.
_MATRIX = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?")
_BANNER = re.compile(rb"%%matrixmarket\s+matrix\s+coordinate\s+(integer|real|double)\s+general\s*")
# Entries that are parsed and sorted at once.
_RUN = 1 << 20


def recognises(candidate: Candidate) -> bool:
    return bool(_matrices(candidate.path)) or detect(candidate.head) is Kind.MATRIX_MARKET


def _matrices(folder: Path) -> list[Path]:
    # Before version 3, Cell Ranger put each genome's matrix in a folder of its own.
    inner = (path for genes in folder.glob("*/genes.tsv*") for path in genes.parent.glob("matrix.mtx*"))
    paths = list(folder.glob("*.mtx*")) or inner
    found = (path for path in paths if _MATRIX.fullmatch(path.name) and not is_junk(path.name))
    # A folder may hold a matrix beside its own unpacked copy.
    return list({str(path).removesuffix(".gz"): path for path in sorted(found)}.values())


def read_cells(candidate: Candidate, options: Options, changes: list[Change]) -> Source:
    """Takes the folder, or the matrix file with the other two beside it."""
    name = candidate.name
    options.refuse("layer", f"{name} is a 10x matrix, which has no layers")
    found = _matrices(candidate.path) or [candidate.path]
    if len(found) > 1:
        inner = [path.relative_to(candidate.path).as_posix() for path in found]
        raise InputError(f"{name} holds several matrices, {listing(inner)}: pass one of them")
    barcodes = [row[0] for row in _companion(found[0], BARCODES, name)]
    rows = _companion(found[0], FEATURES, name)
    features = {"id": [row[0] for row in rows], "name": [row[:2][-1] for row in rows]}
    if all(len(row) > 2 for row in rows):
        features["feature_type"] = [row[2] for row in rows]
    folder = candidate.resources.enter_context(storage.scratch())
    with found[0].open("rb") as stream:
        entries = _Entries(decompressed(stream, name), folder, name, (len(rows), len(barcodes)))
    lines = Lines(entries.offsets, len(rows), entries.read)
    return tenx_source(name, lines, entries.dtype, barcodes, features, options.modality, changes)


def companion_of(matrix: Path, stems: tuple[str, ...]) -> Path:
    """Returns the table beside a matrix, or its usual path if there is none."""
    prefix = found[1] if (found := _MATRIX.fullmatch(matrix.name)) else ""
    paths = [matrix.with_name(f"{prefix}{stem}.tsv{end}") for stem in stems for end in (".gz", "")]
    return next(filter(Path.is_file, paths), paths[1])


def _companion(matrix: Path, stems: tuple[str, ...], name: str) -> list[list[str]]:
    if not (path := companion_of(matrix, stems)).is_file():
        raise InputError(
            f"{name} is a Matrix Market matrix with no {path.name} beside it. "
            "Pass the folder that contains the matrix, the features and the barcodes"
        )
    lines = decode(read_bytes(str(path)), errors="backslashreplace").splitlines()
    return [line.split("\t") for line in lines if line.strip()]


class _Entries:
    """The entries of a Matrix Market file in any order, kept on disk as runs that are sorted by cell."""

    def __init__(self, stream: io.BufferedReader, folder: Path, name: str, shape: tuple[int, int]) -> None:
        self._name, self._width = name, shape[0]
        self.dtype, declared = self._header(stream, shape)
        self._runs: list[tuple[int, int, Path]] = []
        counts = np.zeros(shape[1], np.int64)
        with progress("Reading the matrix", declared, "values") as advance:
            for run in self._parsed(stream, shape):
                path = folder / f"{len(self._runs)}"
                for field in ("cell", "gene", "value"):
                    np.save(path.with_suffix(f".{field}.npy"), run[field])
                self._runs.append((int(run["cell"][0]), int(run["cell"][-1]), path))
                counts += np.bincount(run["cell"], minlength=shape[1])
                advance(len(run))
        self.offsets: NDArray[np.int64] = np.append(0, np.cumsum(counts))
        if self.offsets[-1] != declared:
            raise InputError(
                f"{name} is truncated or damaged: it declares {declared:,} values, "
                f"and has {self.offsets[-1]:,}"
            )

    def _header(self, stream: io.BufferedReader, shape: tuple[int, int]) -> tuple[np.dtype[Any], int]:
        banner = _BANNER.search(stream.readline(1024).lower())
        if not banner:
            raise InputError(f"{self._name} is not a general coordinate matrix of numbers, as 10x writes")
        sizes = next((line.split() for line in stream if line.strip() and not line.startswith(b"%")), [])
        if len(sizes) != 3 or not all(size.isdigit() for size in sizes):
            raise InputError(f"{self._name} is damaged: it has no line of rows, columns and entries")
        rows, columns, declared = map(int, sizes)
        if (rows, columns) != shape:
            turned = ". It must have a row for each feature" if (columns, rows) == shape else ""
            raise InputError(
                f"the matrix of {self._name} is {rows:,} by {columns:,}, but {shape[0]:,} features and "
                f"{shape[1]:,} barcodes are listed{turned}"
            )
        return np.dtype(np.int64 if banner[1] == b"integer" else np.float64), declared

    def _parsed(self, stream: io.BufferedReader, shape: tuple[int, int]) -> Iterator[NDArray[Any]]:
        fields = np.dtype([("gene", np.int32), ("cell", np.int32), ("value", self.dtype)])
        while lines := list(islice(stream, _RUN)):
            if not any(map(bytes.strip, lines)):
                continue
            try:
                # Older NumPy cuts 1.5 down to 1 in a matrix that claims to hold integers, and only warns.
                with warnings.catch_warnings(action="error", category=DeprecationWarning):
                    run = np.loadtxt(lines, fields, comments=None, ndmin=1)
            except ValueError as error:
                raise InputError(f"{self._name} is truncated or damaged: {error}") from None
            for field, length in zip(("gene", "cell"), shape, strict=True):
                run[field] -= 1
                if run[field].min() < 0 or run[field].max() >= length:
                    raise InputError(f"{self._name} is damaged: it has an entry outside its shape {shape}")
            yield run[np.argsort(run["cell"], kind="stable")]

    def read(self, start: int, stop: int) -> Any:
        """Returns those cells as a `csr_array`, with any repeated entries still apart."""
        parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, self.dtype))]
        for first, last, path in self._runs:
            if first < stop and last >= start:
                cell, gene, value = (
                    np.load(path.with_suffix(f".{field}.npy"), mmap_mode="r")
                    for field in ("cell", "gene", "value")
                )
                span = slice(*np.searchsorted(cell, np.array([start, stop], np.int32)))
                parts.append((np.array(cell[span]), np.array(gene[span]), np.array(value[span])))
        cells, genes, values = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.argsort(cells, kind="stable")
        offsets = (self.offsets[start : stop + 1] - self.offsets[start]).astype(np.int32)
        return sparse.csr_array((values[order], genes[order], offsets), shape=(stop - start, self._width))
