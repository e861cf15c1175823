"""The public extractor."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np

from headrace import storage
from headrace.cxg.changes import Change
from headrace.cxg.conditions import Where, matching
from headrace.cxg.extract.part import Part
from headrace.cxg.read.saved import read_saved
from headrace.cxg.read.selection import positions
from headrace.cxg.read.stored import open_copy
from headrace.errors import InputError

Format = Literal["h5ad", "parquet", "fbs"]
# Each module has `write(part, path, changes)`, and heavy libraries of its own.
_WRITERS = {name: f"headrace.cxg.extract.{name}" for name in get_args(Format)}


@dataclass(frozen=True)
class Extract:
    """What an extraction wrote.

    Attributes:
        n_obs: The number of cells selected.
        n_var: The number of genes selected.
        source_shape: The numbers of cells and genes in the whole CXG.
        num_bytes: The size of the file.
        schema: Explorer's schema document, with the selection's shape.
        changes: What had to be renamed or left out to fit the format.
    """

    n_obs: int
    n_var: int
    source_shape: tuple[int, int]
    num_bytes: int
    schema: dict[str, Any]
    changes: tuple[Change, ...]


@storage.pinned()
def extract_cxg(
    cxg: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    format: Format = "h5ad",
    genes: Iterable[str] | None = None,
    where: Where | None = None,
    overwrite: bool = False,
) -> Extract:
    """Writes all of a CXG, or some of its genes and cells, as one file.

    Args:
        cxg: The CXG, as a path or URI. A remote one is downloaded first.
        destination: The file to make, as a path or URI.
        format: `h5ad`; `parquet`, with a row for each cell; or `fbs`, the cells' annotations as the
            FlatBuffers matrix of cellxgene.
        genes: Gene names or ids, in the order wanted. None is every gene.
        where: Conditions such as `["tissue=lung", "age>=18"]`, or `{obs column: value or values}`.
        overwrite: Replace a file that is at `destination`.

    Raises:
        InputError: The CXG is incomplete, a gene, column or label is unknown, or `destination` exists.
        StoreError: A disk or store failed.
    """
    if format not in _WRITERS:
        raise InputError(f"`format` must be one of {', '.join(_WRITERS)}, not {format!r}")
    target = os.fspath(destination)
    storage.check_destination(target, overwrite=overwrite)
    with open_copy(os.fspath(cxg)) as stored, storage.scratch() as scratch:
        obs = stored.obs
        rows = matching(where or {}, obs.columns, obs.column, obs.length, stored.name)
        asked = None if genes is None else [genes] if isinstance(genes, str) else list(genes)
        columns = positions(stored.var, asked)
        # A gene that is named twice is written once.
        firsts = np.sort(np.unique(columns, return_index=True)[1])
        names = asked and [
            asked[n] if isinstance(asked[n], str) else stored.var.index[columns[n]] for n in firsts
        ]
        part = Part(stored, rows, columns[firsts], names)
        file = scratch / "extract"
        saved = read_saved(stored.arrays, obs)
        detail = "an extract does not include the labels and gene sets that this person saved in Explorer"
        changes = [Change("omitted", user, detail) for user in saved.users]
        import_module(_WRITERS[format]).write(part, file, changes)
        schema = stored.schema(part.shape, part.chosen_rows)
        result = Extract(*part.shape, stored.shape, file.stat().st_size, schema, tuple(changes))
        storage.publish_file(file, target, overwrite=overwrite, move=True)
    return result
