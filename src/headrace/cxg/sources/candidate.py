"""A file or folder whose kind is not yet known, and the errors for one that cannot be exported."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from headrace.errors import InputError
from headrace.formats.compression import decompressed
from headrace.formats.containers import is_zarr_folder, open_root
from headrace.formats.detect import HEAD_BYTES
from headrace.formats.h5ad import AnnDataFile

_ACCEPTED = "You can export AnnData, MuData, a Cell Ranger output folder, a 10x .h5 or mtx matrix, or a CXG"
_FROM_R = "Save it as h5ad in R, for example with anndataR or zellkonverter"
# By the first bytes of a file, once it is decompressed.
_FILES = {
    rb"(RD[XAB][23]\n)?[XAB]\n\x00": f"an R data file, such as a Seurat object. {_FROM_R}",
    rb"(?s).{257}ustar": "a tar archive. Unpack it, and pass the folder",
    rb"BAM\x01": "a BAM file of reads. Pass the Cell Ranger folder that contains it",
    rb"[^\x00-\x08\n]*[,\t;][^\x00-\x08]*\Z": "a text table. Read it with scanpy.read_csv, and save an h5ad",
}
# By an element of an HDF5 file or a zarr store.
_CONTAINERS = {
    "row_attrs": "a loom file. Read it with anndata.io.read_loom, and save an h5ad",
    "assays": f"an h5Seurat file. {_FROM_R}",
    "umi": "Cell Ranger's molecule_info.h5. Pass filtered_feature_bc_matrix.h5, or the folder",
    "barcode_idx": "Cell Ranger's molecule_info.h5. Pass filtered_feature_bc_matrix.h5, or the folder",
    "tables": "a SpatialData store. Pass one of the AnnData folders under its tables/",
}
# By a name in a folder.
_FOLDERS = {
    "ms": "a TileDB-SOMA experiment. Save an h5ad with tiledbsoma.io.to_h5ad",
    "raw_feature_bc_matrix*": "a Cell Ranger folder with no filtered matrix. Pass the raw matrix itself",
}


@dataclass
class Candidate:
    """A local path, which messages call `name`."""

    path: Path
    name: str
    resources: ExitStack

    @cached_property
    def head(self) -> bytes:
        """The first bytes of a file, decompressed. A folder has none."""
        if self.path.is_dir():
            return b""
        with self.path.open("rb") as stream:
            return decompressed(stream, self.name).read(HEAD_BYTES)

    @cached_property
    def file(self) -> AnnDataFile:
        """The candidate as an HDF5 file or a zarr store. Raises `InputError` if it is neither."""
        for signature, what in _FILES.items():
            if re.match(signature, self.head) and not self.head.lstrip().startswith(b"<"):
                raise InputError(f"{self.name} is not an h5ad file: it is {what}")
        if self.path.suffix == ".cloupe":
            raise InputError(
                f"{self.name} is a Loupe Browser file. Pass the Cell Ranger folder that contains it"
            )
        if self.path.is_dir() and not is_zarr_folder(self.path):
            for pattern, what in _FOLDERS.items():
                if any(self.path.glob(pattern)):
                    raise InputError(f"{self.name} is {what}")
            raise InputError(f"{self.name} is a folder, but not a zarr store or a matrix. {_ACCEPTED}")
        return AnnDataFile(open_root(self.path, self.name, self.resources), self.name)

    def refusal(self) -> InputError:
        """Returns the error for an HDF5 file or a zarr store of no kind that can be exported."""
        for element, what in _CONTAINERS.items():
            if self.file.has(element):
                return InputError(f"{self.name} is {what}")
        return InputError(f"{self.name} is not AnnData: it has no obs and var. {_ACCEPTED}")
