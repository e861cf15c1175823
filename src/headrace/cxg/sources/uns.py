"""Takes what Explorer uses out of AnnData's `uns`. An odd entry is reported, and never stops an export."""

import math
from collections.abc import Mapping
from typing import Any

from headrace.cxg.changes import Change
from headrace.cxg.color_names import hex_color
from headrace.cxg.columns import label_text
from headrace.cxg.names import listing
from headrace.cxg.sources.source import Properties
from headrace.errors import InputError
from headrace.formats.h5ad import AnnDataFile, Column

_CORPORA_TEXTS = ("schema_version", "title", "default_embedding", "X_approximate_distribution")
SCALE_FACTORS = ("spot_diameter_fullres", "tissue_hires_scalef")


def read_properties(file: AnnDataFile, obs: Mapping[str, Column], changes: list[Change]) -> Properties:
    """Reads the entries that a CXG has a place for, and lists the rest in `changes`."""
    texts: dict[str, Any] = {}
    colors: dict[str, dict[str, str]] = {}
    spatial: dict[str, Any] = {}
    unused = []
    # A slash in a column's name nests its colours in groups.
    color_keys = {f"{name}_colors": name for name in obs}
    for key in dict.fromkeys([*color_keys, *file.keys("uns")]):
        try:
            if key in color_keys and not file.has(f"uns/{key}"):
                continue
            if key in color_keys:
                colors[color_keys[key]] = _colors(file.value(f"uns/{key}"), obs[color_keys[key]])
            elif key in (*_CORPORA_TEXTS, "about"):
                texts[key] = _one_text(file.value(f"uns/{key}"))
            elif key == "batch_condition":
                texts[key] = [_one_text(name) for name in _as_list(file.value(f"uns/{key}"))]
            elif key == "spatial":
                spatial = _spatial(file, changes)
            elif key.removesuffix("_categories") not in obs or not key.endswith("_categories"):
                unused.append(key)
        except (InputError, ValueError) as error:
            changes.append(Change("dropped", f"uns/{key}", str(error)))
    if unused:
        changes.append(Change("omitted", "uns", f"a CXG cannot store {listing(unused)}"))
    about = texts.pop("about", None)
    return Properties(texts.get("title"), about, colors, texts, spatial)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _one_text(value: Any) -> str:
    # Before 0.7, anndata stored a scalar as an array of one.
    values = _as_list(value)
    if len(values) != 1 or not isinstance(values[0], str):
        raise ValueError("it is not a string")
    return values[0]


def one_size(value: Any, name: str) -> float:
    """Raises `ValueError` for anything but one positive number."""
    values = _as_list(value)
    if len(values) != 1 or not isinstance(values[0], int | float) or not 0 < values[0] < math.inf:
        raise ValueError(f"it has no positive {name}")
    return float(values[0])


def _colors(value: Any, column: Column) -> dict[str, str]:
    if column.categories is not None:
        labels = [label_text(label) for label in column.categories]
    elif column.values.dtype.kind == "b":
        labels = ["False", "True"]
    else:
        raise ValueError("its column is not categorical")
    given = _as_list(value)
    if len(given) == 1 and column.categories is None and len(set(column.values.tolist())) == 1:
        labels = [str(column.values[0])]
    # Scanpy may store more colours than there are labels, and uses the first ones.
    if len(given) < len(labels):
        raise ValueError(f"it has {len(given)} colours for {len(labels)} labels")
    return {label: hex_color(color) for label, color in zip(labels, given, strict=False)}


def _spatial(file: AnnDataFile, changes: list[Change]) -> dict[str, Any]:
    libraries = [key for key in file.keys("uns/spatial") if key != "is_single"]
    if len(libraries) != 1:
        raise ValueError(
            f"it has {len(libraries)} libraries, and Explorer scales every cell to the image of one"
        )
    root = f"uns/spatial/{libraries[0]}"
    read = _stored_image if file.has(f"{root}/image_properties") else _image
    image = read(file, root, changes)
    factors = {name: one_size(file.value(f"{root}/scalefactors/{name}"), name) for name in SCALE_FACTORS}
    return {libraries[0]: {"image_properties": image, "scalefactors": factors}}


def _stored_image(file: AnnDataFile, root: str, _: list[Change]) -> dict[str, Any]:
    """An extract of a CXG has no pixels, but describes the image as the CXG did."""
    image = {
        key: file.value(f"{root}/image_properties/{key}")
        for key in ("resolution", "width", "height", "crop_coords")
    }
    _one_text(image["resolution"])
    one_size(image["width"], "width")
    one_size(image["height"], "height")
    if len(_as_list(image["crop_coords"])) != 4:
        raise ValueError("its crop_coords are not four numbers")
    return image


def _image(file: AnnDataFile, root: str, changes: list[Change]) -> dict[str, Any]:
    resolution = next((name for name in ("fullres", "hires") if file.has(f"{root}/images/{name}")), None)
    if resolution is None:
        raise ValueError("it has no fullres or hires image")
    height, width, *_ = file.shape(f"{root}/images/{resolution}")
    return describe_image(resolution, height, width, changes)


def describe_image(resolution: str, height: int, width: int, changes: list[Change]) -> dict[str, Any]:
    """Explorer draws in a square, so it takes the largest one from the middle of a tissue image."""
    changes.append(Change("omitted", "uns/spatial", "a CXG holds the image's size, but not its pixels"))
    side = min(height, width)
    left, top = (width - side) // 2, (height - side) // 2
    crop = [left, top, left + side, top + side]
    return {"resolution": resolution, "width": side, "height": side, "crop_coords": crop}
