"""Writes the dense arrays and the metadata of a CXG."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import tiledb

from headrace.cxg.convert.columns import Annotations
from headrace.cxg.lines import Bands, Lines
from headrace.cxg.read.saved import GENE_SETS_FILE, UserWork
from headrace.cxg.write.ordered import write_tiled

_FRAME_TILE = 100_000


def filters(*first: Any) -> Any:
    """Returns those filters and then Zstd 1. Higher levels take many times as long to save a few percent."""
    return tiledb.FilterList([*first, tiledb.ZstdFilter(level=1)], chunksize=1 << 20)


def dimension(name: str, length: int, tile: int, pipeline: Any = None) -> Any:
    """Returns a dimension of the type that all data arrays use."""
    return tiledb.Dim(name, domain=(0, length - 1), tile=min(tile, length), dtype=np.uint32, filters=pipeline)


def write_frame(path: Path, annotations: Annotations) -> None:
    """Writes `obs` or `var`."""
    columns = annotations.columns
    attributes = [
        tiledb.Attr(name, dtype=str if values.dtype.kind == "O" else values.dtype, filters=filters())
        for name, values in columns.items()
    ]
    domain = tiledb.Domain(dimension("__dim_0", len(next(iter(columns.values()))), _FRAME_TILE))
    tiledb.Array.create(str(path), tiledb.ArraySchema(domain, attributes))
    with tiledb.open(str(path), "w") as array:
        array[:] = dict(columns)
        _set_metadata(array, annotations.metadata)


def write_dense(
    path: Path, rows: Lines, dtype: np.dtype[Any], axes: tuple[str, str], largest_tile: tuple[int, int]
) -> Bands:
    """Writes a 2-D array from lines that read as ndarrays, and returns the bands in which it did so."""
    height = rows.tile_height(largest_tile[0])
    # Tiles of even width leave fewer columns over than there are tiles.
    width = rows.width // -(-rows.width // largest_tile[1])
    domain = tiledb.Domain(dimension(axes[0], len(rows), height), dimension(axes[1], rows.width, width))
    attribute = tiledb.Attr("", dtype=dtype, filters=filters())
    tiledb.Array.create(str(path), tiledb.ArraySchema(domain, [attribute]))
    bands = list(rows.bands(step=height))
    write_tiled(str(path), ((start, rows.read(start, stop)) for start, stop in bands))
    return bands


def write_metadata(path: Path, metadata: Mapping[str, Any]) -> None:
    """Writes a one-cell array that exists to carry metadata."""
    domain = tiledb.Domain(tiledb.Dim("__dim_0", domain=(0, 0), tile=1, dtype=np.uint64))
    tiledb.Array.create(str(path), tiledb.ArraySchema(domain, [tiledb.Attr("", dtype=np.float64)]))
    with tiledb.open(str(path), "w") as array:
        array[:] = np.zeros(1)
        _set_metadata(array, metadata)


def write_saved(folder: Path, work: UserWork) -> None:
    """Writes one person's labels and gene sets as Explorer does, so that it can go on editing them."""
    make_group(folder)
    for name, column in work.labels.items():
        path, length = str(folder / quote(name, safe="")), len(column.values)
        cells = tiledb.Dim("obs_idx", domain=(0, length - 1), tile=min(length, 1024), dtype=np.int64)
        schema = tiledb.ArraySchema(tiledb.Domain(cells), [tiledb.Attr("value", dtype=np.int32)])
        tiledb.Array.create(path, schema)
        with tiledb.open(path, "w") as array:
            array[:] = column.values.astype(np.int32)
            labels = np.asarray(column.categories).tolist()
            _set_metadata(array, {"value_kind": "categorical", "column_name": name, "categories": labels})
    if work.gene_sets:
        (folder / GENE_SETS_FILE).write_bytes(work.gene_sets.encode())


def make_group(path: Path) -> None:
    """Makes a folder a group, by its marker file alone."""
    tiledb.Group.create(str(path))
    # TileDB takes either of these empty folders for a marker too, and a copy would make them first.
    (path / "__group").rmdir()
    (path / "__meta").rmdir()


def as_stored(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Returns metadata as strings, with JSON for anything that is not one."""
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in metadata.items()}


def _set_metadata(array: Any, metadata: Mapping[str, Any]) -> None:
    for key, text in as_stored(metadata).items():
        array.meta[key] = text
