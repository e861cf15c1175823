"""The public reader."""

import copy
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal, Self

from numpy.typing import NDArray

from headrace import storage
from headrace.cxg.names import listing
from headrace.cxg.read.selection import Selection, positions
from headrace.cxg.read.stored import Stored, open_copy, open_stored
from headrace.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array


class Cxg:
    """An open CXG, from `open_cxg`. Any number of threads may read from one.

    Attributes:
        shape: The number of cells and of genes.
        version: `0.0`, `0.1`, `0.2.0` or `0.3.0`.
        layout: How the matrix is stored: `fast`, `compact` or `dense`.
        title: The stored title, or else the folder's name.
        about: A URL, or None.
        embeddings: The embeddings' names.
        colors: `{column: {label: "#rrggbb"}}`.
        corpora: The properties copied from `uns`, such as `schema_version`.
        spatial: Image sizes and scale factors by library. A pickled value is never loaded: it is empty here.
    """

    def __init__(self, stored: Stored, resources: ExitStack) -> None:
        self._stored = stored
        self._resources = resources
        self.shape: tuple[int, int] = stored.shape
        self.version: str = str(stored.version)
        self.layout: Literal["fast", "compact", "dense"] = stored.matrix.layout
        self.title: str = stored.properties.get("title") or storage.name_of(stored.name).removesuffix(".cxg")
        self.about: str | None = stored.properties.get("about")
        self.embeddings: tuple[str, ...] = tuple(stored.embeddings)
        self.colors: dict[str, dict[str, str]] = copy.deepcopy(stored.colors)
        self.corpora: dict[str, Any] = copy.deepcopy(stored.corpora)
        self.spatial: dict[str, Any] = copy.deepcopy(stored.spatial)

    def schema(self) -> dict[str, Any]:
        """Returns the document that Explorer serves as `schema`."""
        return self._stored.schema(self.shape)

    def obs(
        self, columns: Iterable[str] | None = None, *, labels: "pd.DataFrame | None" = None
    ) -> "pd.DataFrame":
        """Reads those cell annotations, or all of them, indexed by cell name.

        `labels` holds further columns, indexed by cell name in any order, which `columns` may name too.
        A cell that it lacks gets a missing value.

        Raises:
            InputError: A column is unknown, or `labels` cannot be matched with the cells.
        """
        names = _listed(columns)
        if labels is None:
            return self._stored.obs.to_pandas(names)
        if clashes := [name for name in labels.columns if name in self._stored.obs.columns]:
            raise InputError(f"`labels` repeats the column {listing(clashes)} of the CXG: rename it")
        if not labels.index.is_unique:
            raise InputError(f"`labels` repeats {listing(labels.index[labels.index.duplicated()])}")
        own = self._stored.obs.to_pandas(names and [name for name in names if name not in labels.columns])
        if not own.index.is_unique:
            raise InputError(f"{self._stored.name} repeats cell names, so `labels` cannot be matched")
        if len(labels) and not labels.index.isin(own.index).any():
            raise InputError(f"`labels` must be indexed by cell names, such as {own.index[0]!r}")
        joined = own.join(labels)
        return joined if names is None else joined[names]

    def var(self, columns: Iterable[str] | None = None) -> "pd.DataFrame":
        """Reads those gene annotations, or all of them, indexed by gene name."""
        return self._stored.var.to_pandas(_listed(columns))

    def embedding(self, name: str) -> NDArray[Any]:
        """Reads one of `embeddings`, with a row for each cell."""
        return self._stored.embedding(name)

    def matrix(self, *, cells: Selection = None, genes: Selection = None) -> NDArray[Any]:
        """Reads values as an ndarray of cells by genes.

        Each selection is a boolean mask, a list of names (kept in the order given) or None for all. A gene
        is found by its name in the index, by `feature_name` or by `feature_id`.

        Raises:
            InputError: A name is unknown or ambiguous, or a mask has the wrong length.
        """
        rows, columns = positions(self._stored.obs, cells), positions(self._stored.var, genes)
        return self._stored.matrix.dense(rows, columns)

    def sparse_matrix(self, *, cells: Selection = None, genes: Selection = None) -> "csr_array":
        """Reads the same values as `matrix`, as a SciPy `csr_array`."""
        rows, columns = positions(self._stored.obs, cells), positions(self._stored.var, genes)
        return self._stored.matrix.sparse(rows, columns)

    def close(self) -> None:
        """Closes the arrays, and removes a download."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Cxg {self.title!r}: {self.shape[0]:,} cells by {self.shape[1]:,} genes, {self.layout}>"


def open_cxg(uri: str | os.PathLike[str], *, config: Mapping[str, object] | None = None) -> Cxg:
    """Opens a CXG of any version and layout.

    A local folder or an `s3://` URI is read in place. Any other location is downloaded first.

    Args:
        uri: The CXG's folder.
        config: TileDB settings, such as `{"vfs.s3.region": "us-west-2"}`.

    Raises:
        InputError: It is not a CXG, has an unknown version, or is incomplete.
        StoreError: The store failed or denied access.
    """
    location = os.fspath(uri)
    resources = ExitStack()
    if location.startswith("s3://"):
        opening = open_stored(location, storage.display(location).rstrip("/"), config)
    else:
        opening = open_copy(location, config)
    return Cxg(resources.enter_context(opening), resources)


def is_cxg(uri: str | os.PathLike[str], *, config: Mapping[str, object] | None = None) -> bool:
    """Says whether `open_cxg` accepts this location. A store that fails still raises `StoreError`."""
    try:
        open_cxg(uri, config=config).close()
    except InputError:
        return False
    return True


def _listed(columns: Iterable[str] | None) -> list[str] | None:
    if columns is None:
        return None
    return [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
