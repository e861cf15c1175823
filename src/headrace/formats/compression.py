"""Reads a stream the same way whether or not it is compressed."""

import io
import lzma
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

from headrace.errors import InputError
from headrace.formats.detect import HEAD_BYTES, Kind, detect

__all__ = ["COMPRESSED", "decompressed"]

COMPRESSED = frozenset({Kind.GZIP, Kind.BZIP2, Kind.XZ, Kind.ZSTD})

_BLOCK_BYTES = 1 << 16


def decompressed(stream: BinaryIO, name: str, head: bytes | None = None) -> io.BufferedReader:
    """Returns the plain bytes of `stream`, which is read once, forwards, and left open.

    Compression is recognised by content. Reading raises `InputError`, naming `name`, on damage.
    `head` is the first `HEAD_BYTES` of the stream, where the caller has already read them.
    """
    head = stream.read(HEAD_BYTES) if head is None else head
    rejoined: io.BufferedReader = io.BufferedReader(_Rejoined(head, stream))
    kind = detect(head)
    if kind not in COMPRESSED:
        return rejoined
    return io.BufferedReader(_Checked(_decoder(kind, rejoined), f"{name} is {kind.value}"))


def _decoder(kind: Kind, stream: io.BufferedReader) -> Any:
    if kind is Kind.GZIP:
        import gzip

        return gzip.GzipFile(fileobj=stream)
    if kind is Kind.BZIP2:
        import bz2

        return _Streams(stream, bz2.BZ2Decompressor)
    if kind is Kind.XZ:
        return _Streams(stream, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
    import pyarrow

    return pyarrow.CompressedInputStream(stream, "zstd")


class _Streams:
    """Decodes bzip2 or xz streams that follow each other, as pbzip2 and `cat` write them.

    `BZ2File` and `LZMAFile` take a later stream that is damaged near its start for trailing garbage, and end
    there without an error. Here, as in `GzipFile`, only zeros may lie between streams or after the last.
    """

    def __init__(self, stream: io.BufferedReader, new_decoder: Callable[[], Any]) -> None:
        self._stream, self._new_decoder, self._decoder = stream, new_decoder, new_decoder()

    def readinto(self, buffer: Any) -> int:
        plain = b""
        while not plain:
            data = b""
            if self._decoder.eof:
                data = self._decoder.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._stream.read(_BLOCK_BYTES)):
                        return 0
                self._decoder = self._new_decoder()
            elif self._decoder.needs_input and not (data := self._stream.read(_BLOCK_BYTES)):
                raise EOFError("it ends before its end-of-stream marker")
            plain = self._decoder.decompress(data, len(buffer))
        buffer[: len(plain)] = plain
        return len(plain)


class _Rejoined(io.RawIOBase):
    """The bytes taken for detection, then the rest."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._rest: Callable[[Any], int] = rest.readinto  # type: ignore[attr-defined]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest(buffer)


class _Checked(io.RawIOBase):
    """Turns each decoder's own errors into one."""

    def __init__(self, decoder: Any, what: str) -> None:
        self._decoder = decoder
        self._what = what

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._decoder.readinto(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self._what} but is truncated or damaged: {error}") from error
