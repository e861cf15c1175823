"""Archives, compressed files and arrays, each read by its format's library."""

import io
import math
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, BinaryIO, cast

from headrace.datasets.rows.files import drain, unpacking
from headrace.datasets.rows.text import DamagedError, UnreadableError
from headrace.formats.compression import decompressed

# NumPy itself refuses a header of more than 10,000 bytes.
_NPY_HEADER_BYTES = 1 << 14


def check_compressed(file: IO[bytes]) -> None:
    with unpacking():
        drain(decompressed(cast(BinaryIO, file), "it"))


def zip_members(file: IO[bytes], wanted: Callable[[str, int], bool]) -> Iterator[tuple[str, bytes | None]]:
    """Checks each member's CRC. Yields its path, and its content if `wanted` takes that path and size."""
    with unpacking(), zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise UnreadableError(f"{member.filename} in it is encrypted")
            with archive.open(member) as content:
                yield member.filename, content.read() if wanted(member.filename, member.file_size) else None
                drain(content)


def tar_members(file: IO[bytes], wanted: Callable[[str, int], bool]) -> Iterator[tuple[str, bytes | None]]:
    from headrace.datasets.rows.webdataset import members

    with unpacking():
        yield from members(decompressed(cast(BinaryIO, file), "it"), wanted)


def check_npy(file: IO[bytes]) -> None:
    import numpy

    npy = numpy.lib.format
    # Python 2 wrote a length as `3L`, about which NumPy would print a warning.
    head = io.BytesIO(re.sub(rb"(?<=\d)L(?=[,)])", b" ", file.read(_NPY_HEADER_BYTES)))
    try:
        version = npy.read_magic(head)
        shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(
            head
        )
    except Exception as error:  # NumPy parses the header as Python, and passes on whatever that raises.
        raise DamagedError(f"it is a NumPy array whose header is damaged: {error}") from error
    if dtype.hasobject:
        raise UnreadableError("it holds pickled objects, which are never loaded")
    needed = head.tell() + math.prod(shape) * dtype.itemsize
    if (size := file.seek(0, os.SEEK_END)) < needed:
        raise DamagedError(f"it is a NumPy array that is truncated: it has {size:,} of {needed:,} bytes")


def check_hdf5(file: IO[bytes]) -> None:
    """HDF5 records where it ends, and the library compares that on opening."""
    import h5py

    try:
        h5py.File(file, "r").close()
    except OSError as error:
        raise DamagedError(f"it is an HDF5 file that is truncated or damaged: {error}") from error
