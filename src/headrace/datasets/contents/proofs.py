"""The formats that `check_contents` can check. To add one, write a function and a row of the table."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from headrace.datasets.contents import containers, media
from headrace.datasets.rows import columnar
from headrace.datasets.rows.files import BY_CONTENT
from headrace.datasets.rows.formats import is_skipped
from headrace.datasets.rows.text import DamagedError, UnreadableError
from headrace.formats.detect import HEAD_BYTES, Kind, detect

# A member of an archive is checked in memory.
MAX_MEMBER_BYTES = 64 << 20


class Proof(NamedTuple):
    """A format's signature, the extensions that must have it, and a check that raises `DamagedError`."""

    start: Kind | bytes
    extensions: str
    check: Callable[[IO[bytes]], None]


_PROOFS = (
    Proof(Kind.GZIP, "gz gzip tgz", containers.check_compressed),
    Proof(Kind.BZIP2, "bz2", containers.check_compressed),
    Proof(Kind.XZ, "xz", containers.check_compressed),
    Proof(Kind.ZSTD, "zst zstd", containers.check_compressed),
    Proof(Kind.ZIP, "zip npz", lambda file: _check_members(containers.zip_members(file, _is_checked_inside))),
    Proof(Kind.PARQUET, "parquet", columnar.check_parquet),
    Proof(Kind.ARROW, "", columnar.check_arrow),
    Proof(Kind.NPY, "npy", containers.check_npy),
    Proof(Kind.HDF5, "h5ad", containers.check_hdf5),
    Proof(rb"\x89PNG\r\n\x1a\n", "png apng", media.check_png),
    Proof(rb"\xff\xd8\xff", "jpg jpeg jpe jfif", media.check_jpeg),
    Proof(rb"GIF8[79]a", "gif", media.check_gif),
    Proof(rb"BM....\0\0\0\0", "bmp", media.check_bmp),
    Proof(rb"II[*+]\0|MM\0[*+]", "tif tiff", media.check_tiff),
    Proof(rb"RIFF....(WAVE|WEBP|AVI )", "webp", media.check_riff),
    Proof(rb"\0...ftyp", "mp4", media.check_mp4),
    Proof(rb"OggS\0", "ogg opus", media.check_ogg),
)
_PROMISED = {extension for proof in _PROOFS for extension in proof.extensions.split()}
# These extensions are also used for other formats, so such a file is checked only if its start is recognised.
_USUAL = {"wav", "avi", "mov", "m4a", "heic", "avif", "h5", "hdf5", "arrow", "feather"}
# Archives inside archives are not opened.
_IN_ARCHIVES = (_PROMISED | _USUAL) - {"gz", "gzip", "tgz", "bz2", "xz", "zst", "zstd", "zip", "npz"}


def prove(file: IO[bytes], path: str, format: str) -> bool:
    """Checks a seekable file by its content, and says whether there is a check for its format.

    `format` is the format in which its rows were just read, if any. That has already checked its compression.
    """
    head, extension = file.read(HEAD_BYTES), path.rpartition(".")[2].lower()
    kind, parsed = detect(head), format not in ("", "image")
    file.seek(0)
    if format == "tar" and kind not in BY_CONTENT:
        _check_members(containers.tar_members(file, _is_checked_inside))
        return True
    # Any binary file may start with the four bytes that an Arrow stream does.
    if kind is Kind.ARROW and not (parsed or head.startswith(b"ARROW1") or extension == "arrow"):
        kind = None
    for proof in _PROOFS:
        if proof.start is kind or (isinstance(proof.start, bytes) and re.match(proof.start, head, re.DOTALL)):
            if not (parsed and proof.check is containers.check_compressed):
                proof.check(file)
            return True
    if extension in _PROMISED and not parsed:
        raise DamagedError(f"it does not start as a .{extension} file does")
    return parsed


def _is_checked_inside(path: str, size: int) -> bool:
    named = path.rpartition(".")[2].lower() in _IN_ARCHIVES and "." in path
    return named and size <= MAX_MEMBER_BYTES and not is_skipped(path.removeprefix("./"))


def _check_members(members: Iterator[tuple[str, bytes | None]]) -> None:
    """An archive's own checksums say nothing of a file that was already damaged when it was packed."""
    for path, content in members:
        try:
            if content is not None:
                prove(io.BytesIO(content), path, "")
        except DamagedError as error:
            raise DamagedError(f"its member {path} is damaged: {error}") from error
        except UnreadableError:
            # Such as an array of pickled objects. The archive's checksum is all that there is for it.
            continue
