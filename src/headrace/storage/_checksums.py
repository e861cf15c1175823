"""The checksums that stores keep."""

import base64
import hashlib
import zlib
from collections.abc import Callable, Mapping
from typing import Protocol

# Cheapest first: one is enough to notice an accident.
_BYTES = {"crc32c": 4, "crc32": 4, "sha256": 32, "sha1": 20, "md5": 16}
ALGORITHMS = tuple(_BYTES)


class Hasher(Protocol):
    def update(self, data: bytes, /) -> None: ...
    def digest(self) -> bytes: ...


class _Crc:
    def __init__(self, extend: Callable[[int, bytes], int]) -> None:
        self._extend = extend
        self._value = 0

    def update(self, data: bytes, /) -> None:
        self._value = self._extend(self._value, data)

    def digest(self) -> bytes:
        return self._value.to_bytes(4, "big")


def hasher(algorithm: str) -> Hasher:
    if algorithm == "crc32c":
        import google_crc32c

        return _Crc(google_crc32c.extend)
    if algorithm == "crc32":
        return _Crc(lambda value, data: zlib.crc32(data, value))
    return hashlib.new(algorithm, usedforsecurity=False)


def from_base64(encoded: Mapping[str, str | None]) -> dict[str, str]:
    """Returns as hex those checksums that are known and well formed."""
    digests = {}
    for algorithm, text in encoded.items():
        try:
            digest = base64.b64decode(text or "", validate=True)
        except ValueError:
            continue
        if len(digest) == _BYTES.get(algorithm):
            digests[algorithm] = digest.hex()
    return digests


def google_digests(headers: Mapping[str, str]) -> dict[str, str]:
    """Returns the checksums in a reply of Google Cloud Storage, if they describe the bytes that it sends."""
    stored = headers.get("x-goog-stored-content-encoding", "identity")
    if "x-goog-hash" not in headers or stored != headers.get("content-encoding", "identity"):
        return {}
    pairs = (part.strip().partition("=") for part in headers["x-goog-hash"].split(","))
    return from_base64({algorithm: text for algorithm, _, text in pairs})
