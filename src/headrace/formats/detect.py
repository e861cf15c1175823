"""Recognises a file by its first bytes, since an artifact's file has no extension."""

import re
from enum import Enum

__all__ = ["HEAD_BYTES", "Kind", "detect", "lfs_target"]

HEAD_BYTES = 1024


class Kind(Enum):
    """What a file is. The value completes the sentence "it is ..."."""

    EMPTY = "an empty file"
    GZIP = "gzip-compressed"
    BZIP2 = "bzip2-compressed"
    XZ = "xz-compressed"
    ZSTD = "zstd-compressed"
    ZIP = "a zip archive"
    HDF5 = "an HDF5 file"
    PARQUET = "a Parquet file"
    ARROW = "an Arrow file"
    NPY = "a NumPy array"
    MATRIX_MARKET = "a Matrix Market file"
    LFS_POINTER = "a Git LFS pointer"
    HTML = "an HTML page"


_SIGNATURES = (
    (rb"\x1f\x8b\x08", Kind.GZIP),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", Kind.BZIP2),
    (rb"\xfd7zXZ\x00", Kind.XZ),
    # pzstd starts with a skippable frame.
    (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", Kind.ZSTD),
    (rb"PK(\x03\x04|\x05\x06)", Kind.ZIP),
    (rb"\x89HDF\r\n\x1a\n", Kind.HDF5),
    (rb"PAR1[\x00-\x08\x15-\x1f]", Kind.PARQUET),
    (rb"ARROW1\x00\x00|\xff\xff\xff\xff", Kind.ARROW),
    (rb"\x93NUMPY", Kind.NPY),
    (rb"(?i)(\xef\xbb\xbf)?%%MatrixMarket", Kind.MATRIX_MARKET),
    (rb"version https://git-lfs", Kind.LFS_POINTER),
    (rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html)", Kind.HTML),
)


def detect(head: bytes) -> Kind | None:
    """Names the format that starts with `head`; None for one with no signature, such as text."""
    if not head:
        return Kind.EMPTY
    return next((kind for signature, kind in _SIGNATURES if re.match(signature, head)), None)


def lfs_target(head: bytes) -> tuple[str, int] | None:
    """Returns the SHA-256 and size of the file that a Git LFS pointer stands for."""
    match = re.search(rb"oid sha256:([0-9a-f]{64})\s+size (\d+)", head)
    return (match[1].decode(), int(match[2])) if match and detect(head) is Kind.LFS_POINTER else None
