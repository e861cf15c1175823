"""Reads single elements of an AnnData file: h5ad of any version, or zarr.

    with open_anndata("cells.h5ad") as file:
        names = file.index("obs")
        graph = file.matrix("obsp/connectivities").read()
        points = file.matrix("obsm/X_pca").read()

Elements go by today's paths, wherever an old file keeps them. Only what is asked for is read, and neither
anndata nor pandas is imported: they take longer to load than most of these reads take.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from headrace import storage
from headrace.errors import InputError
from headrace.formats.containers import open_root, reading
from headrace.formats.declared_sizes import MAX_EMBEDDING_WIDTH, ORDINARY_ITEMS, checked_length, read_whole

__all__ = ["AnnDataFile", "Column", "Matrix", "open_anndata"]

# Where anndata before 0.7 kept things.
_OLD_PATHS = {
    "raw/X": "raw.X",
    "raw/var": "raw.var",
    "obsp/connectivities": "uns/neighbors/connectivities",
    "obsp/distances": "uns/neighbors/distances",
}
_LABELS = "__categories"
# From 0.14, anndata can number children. Their names are in this attribute, or else in this array.
_NUMBERED = {
    ("dataframe", "0.3.0"): ("df:columns", "columns", "column"),
    ("dict", "0.2.0"): ("dict:keys", "keys", "item"),
}


@dataclass(frozen=True)
class Column:
    """An annotation. Text is an object array of `str`; with `categories`, `values` are codes, -1 missing."""

    values: NDArray[Any]
    categories: NDArray[Any] | None = None
    missing: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Matrix:
    """A numeric 2-D element that is still on disk. Its lines are columns if it is `csc`, and else rows.

    Line `i` holds the stored values `offsets[i]` to `offsets[i + 1]`.
    """

    name: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    format: Literal["dense", "csr", "csc"]
    offsets: NDArray[np.int64]
    _values: Any
    _indices: Any = None

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        """The type in the file. It differs from `dtype` for float16, which is read as float32."""
        return np.dtype(str(self._values.dtype.name))

    @property
    def chunk_rows(self) -> int:
        """The rows of a dense matrix that are compressed together."""
        return int((getattr(self._values, "chunks", None) or (1,))[0])

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        """Returns those lines as an ndarray, or as a SciPy `csr_array` or `csc_array` just as stored."""
        stop = len(self.offsets) - 1 if stop is None else stop
        with reading(self.name):
            if self.format == "dense":
                return np.asarray(self._values[start:stop], self.dtype)
            first, last = int(self.offsets[start]), int(self.offsets[stop])
            values = np.asarray(self._values[first:last], self.dtype)
            indices = self._indices[first:last]
        from scipy import sparse

        width = self.shape[self.format == "csr"]
        # SciPy trusts indices, and writes outside its memory on a bad one.
        if len(indices) and not (indices.min() >= 0 and indices.max() < width):
            raise InputError(f"{self.name} is damaged: it has an index outside its shape {self.shape}")
        narrow = np.int32 if max(width, last - first) < 2**31 else np.int64
        offsets = (self.offsets[start : stop + 1] - first).astype(narrow)
        lines = sparse.csr_array(
            (values, indices.astype(narrow, copy=False), offsets), shape=(stop - start, width)
        )
        return lines if self.format == "csr" else lines.T


class _Numbered(dict[str, Any]):
    """Gives access by name to a group that numbers its children and stores their names separately."""

    def __init__(self, group: Any, attribute: str, array: str, prefix: str) -> None:
        names = list(
            group.attrs[attribute]
            if attribute in group.attrs
            else _decoded(read_whole(group[array], ORDINARY_ITEMS))
        )
        self.attrs = dict(group.attrs)
        if prefix == "column":
            place = int(group.attrs["df:index"])
            names[place] = names[place] or "_" * max(map(len, names)) + "_index"
            self.attrs |= {"_index": names[place], "column-order": names[:place] + names[place + 1 :]}
        super().__init__((name, group[f"{prefix}_{number}"]) for number, name in enumerate(names))


class AnnDataFile:
    """An open file. Every method raises `InputError`, naming the element, for one that it cannot read."""

    def __init__(self, root: Any, name: str) -> None:
        self._root = root
        self._found: dict[str, Any] = {"": root}
        self.name = name

    def inside(self, path: str) -> "AnnDataFile":
        """Returns the AnnData that is stored as a group of this file, as each modality of MuData is."""
        return AnnDataFile(self._node(path), self.name)

    def has(self, path: str) -> bool:
        """Says whether there is such an element."""
        return self._find(path) is not None

    def keys(self, path: str) -> list[str]:
        """Lists a mapping such as `obsm`, `obsp`, `layers` or `uns/spatial`; an absent one is empty."""
        node = self._find(path)
        with self._reading(path):
            names = set() if node is None else set(node.dtype.names or () if _is_array(node) else node.keys())
            if path in ("obsm", "layers") and node is not None and not _is_array(node):
                names = {key for name in names for key in _unnested(node, name)}
        old = (new.partition("/") for new in _OLD_PATHS)
        return sorted(names | {key for group, _, key in old if group == path and self.has(f"{path}/{key}")})

    def is_frame(self, path: str) -> bool:
        """Says whether an element, such as one under `obsm`, is a data frame."""
        return "column-order" in getattr(self._find(path), "attrs", ())

    def shape(self, path: str) -> tuple[int, ...]:
        """Returns the shape of an array without reading it."""
        with self._reading(path):
            return tuple(self._node(path).shape)

    def value(self, path: str) -> Any:
        """Returns a small element, such as `uns/title`: a scalar, a list, or None for null or absent."""
        node = self._find(path)
        with self._reading(path):
            if node is None or _attribute(node, "encoding-type") == "null":
                return None
            return _labels(self._column(node, None)).tolist()

    def index_name(self, frame: str) -> str:
        """Returns the name under which `obs`, `var` or `raw/var` stores its index."""
        node = self._node(frame)
        with self._reading(frame):
            return str(node.dtype.names[0] if _is_array(node) else _text(node.attrs["_index"]))

    def length(self, frame: str) -> int:
        """Returns a frame's number of rows without reading it."""
        node, name = self._node(frame), self.index_name(frame)
        with self._reading(f"{frame}/{name}"):
            index = node if _is_array(node) else node[name]
            if not _is_array(index):
                index = index["codes" if "codes" in index else "values"]
            return checked_length(index)

    def index(self, frame: str) -> NDArray[np.object_]:
        """Returns a frame's row names as an object array of `str`. A missing name is empty."""
        labels = _labels(self.column(frame, self.index_name(frame)))
        return np.array(["" if label is None else str(label) for label in labels.tolist()], object)

    def columns(self, frame: str) -> list[str]:
        """Lists a frame's columns in order, without its index."""
        node = self._node(frame)
        with self._reading(frame):
            if _is_array(node):
                return list(node.dtype.names[1:])
            if "column-order" not in node.attrs:
                # SeuratDisk leaves it out of raw/var.
                return [name for name in node if name not in (self.index_name(frame), _LABELS)]
            return [_text(name) for name in np.atleast_1d(node.attrs["column-order"]).tolist()]

    def column(self, frame: str, name: str) -> Column:
        """Reads one column of a frame."""
        node = self._node(frame)
        self.length(frame)
        with self._reading(f"{frame}/{name}"):
            if not _is_array(node):
                column, labels = self._column(node[name], node), self._find(f"{frame}/{_LABELS}/{name}")
                if labels is None or column.categories is not None or column.values.dtype.kind not in "iuf":
                    return column
                # SeuratDisk does not point at a factor's labels. R's NA is NaN, or the least int32.
                codes = np.where(column.values >= 0, column.values, -1).astype(np.int64)
                return _categorical(codes, np.atleast_1d(_decoded(self._whole(labels))))
            values = _decoded(node[name])
            # Before 0.7 a column's labels were in uns, under one key for both frames.
            labels = self._find(f"uns/{name}_categories")
            if labels is not None and values.dtype.kind in "iu":
                categories = np.atleast_1d(_decoded(self._whole(labels)))
                if ((values >= -1) & (values < len(categories))).all():
                    return Column(values, categories)
            return Column(values)

    def matrix(self, path: str) -> Matrix:
        """Opens `X`, `raw/X`, `layers/NAME`, `obsm/NAME` or `obsp/NAME`."""
        node, name = self._node(path), f"{path} of {self.name}"
        with self._reading(path):
            if self.is_frame(path):
                columns = [_labels(self.column(path, column)) for column in self.columns(path)]
                node = np.column_stack(columns)
            if _is_array(node):
                if len(node.shape) != 2:
                    raise InputError(f"{name} is not a matrix: its shape is {node.shape}")
                self._check_shape(node.shape, path.startswith("obsm/"))
                offsets = np.arange(node.shape[0] + 1, dtype=np.int64) * node.shape[1]
                return Matrix(name, node.shape, _numeric(node, name), "dense", offsets, node)
            encoding = _attribute(node, "h5sparse_format") or _attribute(node, "encoding-type")
            if encoding not in ("csr", "csc", "csr_matrix", "csc_matrix"):
                raise InputError(f"{name} is not a matrix: it is stored as {encoding or 'a group'}")
            rows, width = map(int, node.attrs["shape" if "shape" in node.attrs else "h5sparse_shape"])
        return self.compressed(path, (rows, width), "csr" if encoding.startswith("csr") else "csc")

    def compressed(self, path: str, shape: tuple[int, int], form: Literal["csr", "csc"]) -> Matrix:
        """Opens a group of `data`, `indices` and `indptr` as a matrix of that shape."""
        node, name, (rows, width) = self._node(path), f"{path} of {self.name}", shape
        with self._reading(path):
            values, indices = node["data"], node["indices"]
            offsets = _offsets(self._whole(node["indptr"]), values.shape[0])
            if (
                len(offsets) != (rows if form == "csr" else width) + 1
                or offsets[0] != 0
                or offsets[-1] > values.shape[0]
                or (np.diff(offsets) < 0).any()
                or np.diff(offsets).max(initial=0) > max(rows, width, ORDINARY_ITEMS)
                or indices.shape != values.shape
            ):
                raise InputError(f"{name} is damaged: its shape, indptr, indices and data do not agree")
            return Matrix(name, (rows, width), _numeric(values, name), form, offsets, values, indices)

    def _most(self, declared: int) -> int:
        """Returns how many values an element may have along an axis: one for each cell or gene, or a few."""
        if declared <= ORDINARY_ITEMS:
            return ORDINARY_ITEMS
        lengths = [self.length(frame) + 1 for frame in ("obs", "var", "raw/var") if self.has(frame)]
        return max([ORDINARY_ITEMS, *lengths])

    def _whole(self, node: Any) -> Any:
        return read_whole(node, self._most(math.prod(node.shape or ())))

    def _check_shape(self, shape: tuple[int, ...], embedding: bool) -> None:
        if embedding and shape[1] > MAX_EMBEDDING_WIDTH:
            raise ValueError(f"it has {shape[1]:,} columns, and the limit is {MAX_EMBEDDING_WIDTH:,}")
        if max(shape) > self._most(max(shape)):
            raise ValueError(f"its shape, {shape}, is larger than the file's cells and genes")

    def _column(self, node: Any, frame: Any) -> Column:
        if _is_array(node):
            pointer = node.attrs.get("categories")
            if pointer is None:
                return Column(_decoded(self._whole(node)))
            # 0.7 points at the labels: by reference in HDF5, and by relative path in zarr.
            return _categorical(self._whole(node), _decoded(self._whole(frame[pointer])))
        encoding = _attribute(node, "encoding-type")
        if encoding == "categorical":
            return _categorical(self._whole(node["codes"]), _labels(self._column(node["categories"], None)))
        if encoding in ("nullable-integer", "nullable-boolean", "nullable-string-array"):
            missing = np.asarray(self._whole(node["mask"]), bool)
            return Column(_decoded(self._whole(node["values"])), missing=missing if missing.any() else None)
        raise ValueError(f"it is stored as {encoding or 'a group'}, which is not a column")

    def _find(self, path: str) -> Any:
        with self._reading(path):
            group, _, key = path.partition("/")
            if group == "obsm" and key and _is_array(table := self._find(group)):
                return table[key] if key in table.dtype.names else None
            if path not in self._found:
                node = _descend(self._root, path)
                old = node is None and path in _OLD_PATHS
                node = _descend(self._root, _OLD_PATHS[path]) if old else node
                if hasattr(node, "store") and _is_array(node) and node.dtype.names:
                    # zarr cannot read one field of the record arrays that anndata wrote before 0.7.
                    node = read_whole(node, checked_length(node))
                self._found[path] = node
            return self._found[path]

    def _node(self, path: str) -> Any:
        node = self._find(path)
        if node is None:
            group = path.rpartition("/")[0]
            others = f" ({group} holds: {', '.join(self.keys(group)) or 'nothing'})" if group else ""
            raise InputError(f"{self.name} has no {path}{others}")
        return node

    def _reading(self, path: str) -> Any:
        return reading(f"{path} of {self.name}")


@contextmanager
def open_anndata(location: str, *, name: str = "") -> Iterator[AnnDataFile]:
    """Opens an h5ad file (gzipped or not), a zarr folder or a zipped one. Messages call it `name`."""
    name = name or storage.display(location)
    with ExitStack() as stack:
        file = AnnDataFile(open_root(stack.enter_context(storage.local_copy(location)), name, stack), name)
        if not (file.has("obs") and file.has("var")):
            raise InputError(
                f"{name} is not AnnData: it has no obs and var. "
                "Read a 10x, loom, Seurat or MuData file with its own library, and save one AnnData from it"
            )
        yield file


def _is_array(node: Any) -> bool:
    return hasattr(node, "dtype")


def _descend(group: Any, path: str) -> Any:
    """Returns the element at a path in which any slash may be part of a name, or None."""
    parts = path.split("/")
    for cut in range(1, len(parts) + 1):
        key, rest = "/".join(parts[:cut]), "/".join(parts[cut:])
        node = group.get(key) if key else None
        if node is not None and not _is_array(node):
            encoding = (_attribute(node, "encoding-type"), _attribute(node, "encoding-version"))
            if encoding in _NUMBERED:
                node = _Numbered(node, *_NUMBERED[encoding])
            elif encoding[0] in ("dict", "dataframe") and encoding[1] not in ("0.1.0", "0.2.0"):
                raise ValueError(f"its encoding, {' '.join(encoding)}, is too new: upgrade Headrace")
            node = _descend(node, rest) if rest else node
        elif rest:
            node = None
        if node is not None:
            return node
    return None


def _unnested(group: Any, key: str) -> list[str]:
    """A slash in an element's name puts it inside bare groups. Returns the whole names under `key`."""
    node = group[key]
    if _is_array(node) or len(node.attrs):
        return [key]
    return [name for child in node for name in _unnested(group, f"{key}/{child}")]


def _attribute(node: Any, key: str) -> str:
    return _text(node.attrs.get(key, ""))


def _text(value: Any) -> str:
    # R writes a scalar as an array of one value.
    if isinstance(value, np.ndarray) and value.shape == (1,):
        value = value[0]
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _decoded(stored: Any) -> NDArray[Any]:
    values = np.asarray(stored)
    if values.dtype.kind not in "OSUT":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    return np.array([_text(value) for value in values.ravel().tolist()], object).reshape(values.shape)


def _categorical(codes: NDArray[Any], categories: NDArray[Any]) -> Column:
    if codes.dtype.kind not in "iu" or ((codes < -1) | (codes >= len(categories))).any():
        raise ValueError(f"it has codes outside its {len(categories)} categories")
    return Column(codes, categories)


def _labels(column: Column) -> NDArray[Any]:
    """Returns each row's own value, with None for a missing one."""
    if column.categories is not None:
        return np.asarray(np.array([*column.categories.tolist(), None], object)[column.values])
    if column.missing is not None:
        return np.where(column.missing, np.array(None), column.values.astype(object))
    return column.values


def _numeric(node: Any, name: str) -> np.dtype[Any]:
    dtype = np.dtype(node.dtype)
    if dtype.kind not in "biuf":
        raise InputError(f"{name} does not hold real numbers: its type is {dtype}")
    # SciPy has no float16.
    return np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


def _offsets(indptr: NDArray[Any], stored: int) -> NDArray[np.int64]:
    offsets = indptr.astype(np.int64)
    if indptr.dtype.itemsize == 4 and stored >= 2**31:
        # A 32-bit indptr has wrapped round. No line is that long, so the steps are still right.
        unwrapped = np.concatenate([offsets[:1], np.cumsum(np.diff(offsets) % 2**32)])
        if unwrapped[-1] == stored:
            return unwrapped
    return offsets
