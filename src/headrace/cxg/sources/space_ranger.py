"""Adds what Space Ranger writes beside its matrix: the places of the spots, and the size of the image."""

import json
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_points
from headrace.cxg.sources.source import Source, in_memory
from headrace.cxg.sources.uns import SCALE_FACTORS, describe_image, one_size
from headrace.cxg.tables.cells import read_cell_table
from headrace.errors import InputError

_POSITIONS = ("tissue_positions.parquet", "tissue_positions.csv", "tissue_positions_list.csv")
# Before version 2, the file had no header.
_HEADER = b"barcode,in_tissue,array_row,array_col,pxl_row_in_fullres,pxl_col_in_fullres\n"
_X_AND_Y = ("pxl_col_in_fullres", "pxl_row_in_fullres")
_PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"


def with_spots(source: Source, folder: Path, changes: list[Change]) -> Source:
    """Returns `source` with the embedding `spatial`, from the folder of that name."""
    path = next((folder / name for name in _POSITIONS if (folder / name).is_file()), None)
    if path is None:
        changes.append(Change("dropped", "spatial", "the folder has no tissue_positions file"))
        return source
    with path.open("rb") as file:
        # People rename either file for programs that expect the other, so look for the header.
        header = b"" if path.suffix == ".parquet" or b"pxl_row" in file.read(256) else _HEADER
    columns = dict(read_cell_table(str(path), source.obs.index, [], header=header).columns)
    axes = [columns.pop(name) for name in _X_AND_Y if name in columns and columns[name].categories is None]
    if len(axes) < 2:
        raise InputError(f"{source.name} is damaged: {path.name} needs numbers in {' and '.join(_X_AND_Y)}")
    return replace(
        source,
        obs=replace(source.obs, columns={**columns, **source.obs.columns}),
        embeddings={**source.embeddings, "spatial": in_memory("obsm/spatial", as_points(axes))},
        properties=replace(source.properties, spatial=_library(folder, changes)),
    )


def _library(folder: Path, changes: list[Change]) -> dict[str, Any]:
    """Without an image the spots are still an embedding, so a fault here is only reported."""
    try:
        with (folder / "tissue_hires_image.png").open("rb") as file:
            signature, width, height = struct.unpack(">16sII", file.read(24))
        if signature != _PNG:
            raise ValueError("the image is not a PNG file")
        given = json.loads((folder / "scalefactors_json.json").read_bytes())
        factors = {name: one_size(given[name], name) for name in SCALE_FACTORS}
    except (OSError, ValueError, KeyError, TypeError, struct.error):
        detail = "tissue_hires_image.png or scalefactors_json.json is absent or damaged"
        changes.append(Change("dropped", "spatial", detail))
        return {}
    image = describe_image("hires", height, width, changes)
    return {"library": {"image_properties": image, "scalefactors": factors}}
