"""Chooses the embeddings that Explorer can draw, and gives a place to cells without coordinates."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace.cxg.changes import Change
from headrace.cxg.lines import even_lines
from headrace.cxg.names import free_name
from headrace.cxg.sources.source import Embedding, Source
from headrace.errors import InputError
from headrace.phrases import counted

# How far outside the other points, as a share of their extent, cells without coordinates are drawn.
_MARGIN = 0.05


def choose_embeddings(source: Source, changes: list[Change]) -> dict[str, Embedding]:
    """Returns the embeddings under their names in the CXG, the one to show first at the front.

    Raises:
        InputError: There is none that Explorer could draw.
    """
    chosen: dict[str, Embedding] = {}
    # If both X_umap and umap exist, X_umap keeps the name. With a tissue image, `spatial` keeps it instead.
    pixels = "spatial" if source.properties.spatial else None
    for key in sorted(source.embeddings, key=lambda key: (key != pixels, not key.startswith("X_"), key)):
        embedding = _drawable(source.embeddings[key], len(source.obs.index), changes)
        if embedding is None:
            if source.embeddings[key].named:
                raise InputError(f"Explorer cannot draw {changes[-1].element}: {changes[-1].detail}")
            continue
        plain = key.removeprefix("X_")
        # It is a folder's name, also on file systems that ignore case.
        name = re.sub(r"^[._]+", "", re.sub(r"[/\\\x00-\x1f]", "_", plain)) or "embedding"
        name += free_name(name.lower(), {other.lower() for other in chosen})[len(name.lower()) :]
        if name != plain:
            detail = f"to {name!r}: the name of an embedding must be a valid and unique folder name"
            changes.append(Change("renamed", embedding.element, detail))
        chosen[name] = embedding
    if not chosen:
        causes = "".join(
            f" {change.element}: {change.detail}."
            for change in changes
            if change.element.startswith(("obsm/", "emb/"))
        )
        raise InputError(
            f"{source.name} has no embedding that Explorer could draw.{causes} Add one with two or more "
            "columns to obsm, for example X_umap from scanpy.tl.umap. Or make one from two columns with "
            "`embeddings`, as in umap=UMAP_1+UMAP_2. If those columns are in a table, pass it as `obs`"
        )
    if source.properties.spatial and "spatial" in chosen:
        _check_on_image(chosen["spatial"], source.properties.spatial, changes)
    default = default_embedding(source.properties.corpora, chosen)
    preferred = [name for name in (default, "umap", "tsne") if name in chosen]
    return {name: chosen[name] for name in (*preferred, *chosen)}


def default_embedding(corpora: Mapping[str, Any], embeddings: Mapping[str, Embedding]) -> str:
    """Returns the name in the CXG of the source's default embedding, or an empty text."""
    wanted = str(corpora.get("default_embedding", ""))
    for key in (wanted, f"X_{wanted}", wanted.removeprefix("X_")):
        for name, embedding in embeddings.items():
            if embedding.element.partition("/")[2] == key:
                return name
    return ""


def _check_on_image(embedding: Embedding, spatial: Mapping[str, Any], changes: list[Change]) -> None:
    """Explorer scales this embedding to the first library's image, and shows only what falls on it."""
    try:
        library = next(iter(spatial.values()))
        image = library["image_properties"]
        scale = 1 if image["resolution"] == "fullres" else library["scalefactors"]["tissue_hires_scalef"]
        points = embedding.read(0, embedding.shape[0])[:, :2] * float(scale) - image["crop_coords"][:2]
        outside = int(((points < 0) | (points > [image["width"], image["height"]])).any(axis=1).sum())
    except (KeyError, TypeError, ValueError):
        changes.append(Change("warning", "uns/spatial", "it lacks a size or scale that Explorer needs"))
        return
    if outside:
        detail = (
            f"{outside:,} of {counted(len(points), 'cell')} fall outside the square of the image that "
            "Explorer shows. The coordinates must be x and y in pixels of the full-resolution image"
        )
        changes.append(Change("warning", embedding.element, detail))


def _drawable(embedding: Embedding, n_obs: int, changes: list[Change]) -> Embedding | None:
    element, (rows, width) = embedding.element, embedding.shape
    if rows != n_obs or width < 2:
        changes.append(
            Change("dropped", element, f"its shape is {embedding.shape}, not ({n_obs}, 2 or more)")
        )
        return None
    dtype = np.dtype(np.float32 if embedding.dtype in (np.float16, np.float32) else np.float64)
    points = np.empty((rows, 2), dtype)
    for start, stop in even_lines(embedding.shape, embedding.read).bands():
        band = (
            embedding.read_plane if embedding.dtype.kind == "f" and embedding.read_plane else embedding.read
        )(start, stop)
        if band.dtype.kind in "iu" and max(int(band.max()), -int(band.min())) > 2**53:
            changes.append(Change("dropped", element, "its integers are too large to be stored exactly"))
            return None
        points[start:stop] = band[:, :2]
    placed = np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])
    points = points[placed]
    if not len(points) or (points == points[0]).all():
        cause = "all its points are in one place" if len(points) else "none of its points is finite"
        changes.append(Change("dropped", element, cause))
        return None
    if dtype != embedding.dtype:
        changes.append(Change("cast", element, f"{embedding.dtype} to {dtype}, every value exactly"))
    elif placed.all():
        return embedding
    corner = points.min(axis=0) - _MARGIN * np.ptp(points, axis=0).max()
    if not placed.all():
        detail = (
            f"{counted(rows - len(points), 'cell')} with NaN or infinite coordinates put at "
            f"({corner[0]:.4g}, {corner[1]:.4g}), away from the rest. Otherwise Explorer would draw no cells"
        )
        changes.append(Change("filled", element, detail))

    def read(start: int, stop: int) -> NDArray[Any]:
        band = embedding.read(start, stop).astype(dtype)
        band[~placed[start:stop], :2] = corner
        return band

    return replace(embedding, dtype=dtype, read=read, as_stored=False)
