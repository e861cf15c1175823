"""Works out why a file differs from the manifest."""

import codecs
from collections.abc import Iterator

from headrace import storage
from headrace.datasets.manifests.model import Expected
from headrace.datasets.rows.text import UnreadableError
from headrace.formats.detect import HEAD_BYTES, Kind, detect, lfs_target
from headrace.storage import Entry
from headrace.storage.checksums import hasher

_BLOCK_BYTES = 1 << 20

_ENDINGS = {"LF": b"\n", "CRLF": b"\r\n", "CR": b"\r"}
_BOM_ADDED = "a byte-order mark was added"
_APPENDED = "bytes were appended to the right content"
_GZIP_ENCODED = (
    "it is stored with Content-Encoding: gzip, and Headrace reads the compressed bytes: upload it without "
    "that encoding, or record the manifest from the bucket"
)


def diagnose(entry: Entry, expected: Expected, parsed: str) -> str:
    """Reads a file that does not match again, to show how it was changed.

    `parsed` is the format in which all its rows could be read, if there is one.
    """
    with storage.open_stream(entry) as stream:
        head = stream.read(HEAD_BYTES)
        kind = detect(head)
        if target := lfs_target(head):
            right = " to the right content" if target[0] == expected.digests.get("sha256") else ""
            return f"it is a Git LFS pointer{right}: run git lfs pull"
        if kind is Kind.GZIP and "gzip" in (entry.encoding or storage.stat(entry.location).encoding):
            return _GZIP_ENCODED
        longer = expected.size is not None and entry.size > expected.size
        is_text = kind in (None, Kind.HTML) and b"\0" not in head
        if expected.digests and (is_text or longer):
            blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
            if cause := _matching_repair(head, blocks, expected, entry.size):
                return cause
    if kind is Kind.HTML and not entry.path.lower().endswith((".html", ".htm")):
        return "it is an HTML page, such as a server's error or sign-in page"
    if expected.size and 0 < entry.size < expected.size and _ends_properly(entry, parsed, kind):
        return f"it is readable, and has {entry.size:,} bytes instead of {expected.size:,}"
    return size_cause(entry, expected)


def _ends_properly(entry: Entry, parsed: str, kind: Kind | None) -> bool:
    from headrace.datasets.contents.proofs import prove

    with storage.open_seekable(entry) as file:
        if parsed in ("csv", "tsv", "text") and not kind:
            file.seek(-min(entry.size, 2), 2)
            return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
        try:
            return parsed not in ("", "image") or prove(file, entry.path, "")
        except UnreadableError:
            return False


def size_cause(entry: Entry, expected: Expected) -> str:
    """Says what the size alone shows."""
    if "gzip" in entry.encoding:
        return _GZIP_ENCODED
    if entry.size == 0:
        return "truncated: it is empty"
    if expected.size is None:
        return ""
    if entry.size == expected.size:
        return "the size is the same, and the content differs"
    if entry.size < expected.size:
        return f"truncated or replaced: it has {entry.size:,} of {expected.size:,} bytes"
    return f"it has {entry.size:,} bytes instead of {expected.size:,}"


def _matching_repair(head: bytes, rest: Iterator[bytes], expected: Expected, size: int) -> str:
    """Undoes each of the usual accidents, and returns the one after which the digest matches."""
    algorithm, digest = next(iter(expected.digests.items()))
    if b"\r" in head and b"\n" not in head:
        changes = [("LF", "CR"), ("CRLF", "CR")]
    else:
        changes = [("CRLF", "LF"), ("LF", "CRLF"), ("CR", "CRLF" if b"\r\n" in head else "LF")]
    endings = {
        f"line endings changed from {was} to {now}: it matches with {was}": (_ENDINGS[was], _ENDINGS[now])
        for was, now in changes
        if size != expected.size or "CRLF" not in (was, now)
    }
    causes = list(endings)
    causes += [_BOM_ADDED] * (head.startswith(codecs.BOM_UTF8) and size != expected.size)
    causes += [_APPENDED] * (expected.size is not None and size > expected.size)
    hashers = {cause: hasher(algorithm, expected.size or 0) for cause in causes}
    offset, held, block = 0, b"", head
    while hashers and (block or held):
        if _APPENDED in hashers:
            hashers[_APPENDED].update(block[: max((expected.size or 0) - offset, 0)])
        if _BOM_ADDED in hashers:
            hashers[_BOM_ADDED].update(block if offset else block[3:])
        # A CR at the end may be half of a CRLF.
        text, held = (held + block[:-1], b"\r") if block.endswith(b"\r") else (held + block, b"")
        text = text.replace(b"\r\n", b"\n")
        for cause, (old, new) in endings.items():
            hashers[cause].update(text.replace(b"\r" if new == b"\r" else b"\n", old))
        offset, block = offset + len(block), next(rest, b"")
    return next((cause for cause, result in hashers.items() if result.digest().hex() == digest), "")
