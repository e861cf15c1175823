"""Opens an HDF5 file or a zarr store, plain, gzipped or zipped, as a tree of groups and arrays."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.errors import HeadraceError, InputError
from headrace.formats.compression import COMPRESSED, decompressed
from headrace.formats.detect import HEAD_BYTES, Kind, detect
from headrace.storage.junk import is_junk

__all__ = ["is_zarr_folder", "open_root", "reading"]

_ZARR_MARKERS = ("zarr.json", ".zgroup")


def is_zarr_folder(path: Path) -> bool:
    """Says whether a folder is the top of a zarr group."""
    return any((path / marker).exists() for marker in _ZARR_MARKERS)


def open_root(path: Path, name: str, stack: ExitStack) -> Any:
    """Returns the top group, which stays open as long as `stack`. Messages call the file `name`."""
    if path.is_dir():
        if not is_zarr_folder(path):
            raise InputError(f"{name} is a folder, but not a zarr store: name the .h5ad file or .zarr folder")
        return _open_zarr(path, name, stack)
    with path.open("rb") as stream:
        kind = detect(stream.read(HEAD_BYTES))
        if kind in COMPRESSED:
            # HDF5 is read by seeking, which a compressed stream cannot do.
            stream.seek(0)
            path = stack.enter_context(storage.scratch()) / "plain"
            with path.open("w+b") as plain:
                shutil.copyfileobj(decompressed(stream, name), plain)
                plain.seek(0)
                kind = detect(plain.read(HEAD_BYTES))
    if kind is Kind.ZIP:
        return _open_zarr(path, name, stack)
    import h5py

    if not h5py.is_hdf5(path):
        raise InputError(f"{name} is not an h5ad file" + (f": it is {kind.value}" if kind else ""))
    with suppress(ImportError):
        # Importing it registers Zstd, Blosc and others with HDF5.
        __import__("hdf5plugin")
    with reading(name):
        root = stack.enter_context(h5py.File(path, "r"))
        # HDF5 opens such files by itself, and looks for them in several places, so none can be vouched for.
        if storage.holds_verified() and (element := _stored_elsewhere(root)):
            raise InputError(
                f"{name} keeps {element} in another file, which was not verified with it: "
                "save a copy that holds all of its data"
            )
        return root


def _stored_elsewhere(root: Any) -> str | None:
    """Returns the path of the first external link, virtual dataset or dataset with external storage."""
    import h5py

    def look(path: str, link: Any) -> str | None:
        if isinstance(link, h5py.HardLink) and isinstance(node := root[path], h5py.Dataset):
            sources = node.virtual_sources() if node.is_virtual else ()
            return path if node.external or any(own.file_name != "." for own in sources) else None
        return path if isinstance(link, h5py.ExternalLink) else None

    found: str | None = root.visititems_links(look)
    return found


def _open_zarr(path: Path, name: str, stack: ExitStack) -> Any:
    import zarr

    with reading(name):
        store, top = path, ""
        if not path.is_dir():
            # zarr opens the archive on first use, and cannot close one that failed to open.
            try:
                with zipfile.ZipFile(path) as archive:
                    top = _top_group(archive.namelist(), name)
            except zipfile.BadZipFile as error:
                raise InputError(f"{name} is a truncated or damaged zip archive: {error}") from None
            store = stack.enter_context(zarr.storage.ZipStore(path, mode="r"))
        # Consolidated metadata goes stale when an element is added later.
        return zarr.open_group(store, path=top, mode="r", use_consolidated=False)


def _top_group(members: list[str], name: str) -> str:
    """A zip that was made from the store's folder has everything under that folder's name."""
    parts = (member.rpartition("/") for member in members if not is_junk(member))
    groups = {folder for folder, _, file in parts if file in _ZARR_MARKERS}
    if not groups:
        raise InputError(f"{name} is a zip archive with no zarr store in it: unpack it")
    top = min(groups, key=len)
    if top and not all(f"{group}/".startswith(f"{top}/") for group in groups):
        raise InputError(f"{name} is a zip archive of several zarr stores: unpack it, and name one")
    return top


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns any failure in the block into an `InputError` that names `what`."""
    try:
        yield
    except (HeadraceError, MemoryError):
        raise
    except Exception as error:  # HDF5, zarr and each codec have classes of their own.
        advice = ". Its compression needs `pip install hdf5plugin`" if "plugin" in str(error) else ""
        raise InputError(f"{what} cannot be read: {error}{advice}") from error
