"""The damage that shows without parsing a file. It is looked for in every run."""

import re

from headrace.datasets.rows.formats import TEXTS, extension_of, format_of
from headrace.formats.detect import Kind, detect

TAIL_BYTES = 8
# The specification keeps a Git LFS pointer below this size.
POINTER_BYTES = 1024
# What a crash or an unfinished download leaves unwritten is at least one sector of a disk.
HOLE_BYTES = 512

# Binary data that forms no split.
_OTHER_BINARY = frozenset(
    {"npy", "npz", "h5ad", "gz", "bz2", "xz", "zst", "dcm", "feather", "safetensors", "onnx"}
)
_MAY_BE_EMPTY = ("json", "text", "tfrecord")
# These formats end with the same bytes that they start with.
_MAGIC = {Kind.PARQUET: b"PAR1", Kind.ARROW: b"ARROW1"}
# What a download saves in place of a file. `hash_worker.py` knows how each of these starts.
_STAND_INS = (
    (
        rb"(\xef\xbb\xbf)?(<\?xml[^>]*>\s*)?<Error>\s*<Code>(?P<text>\w+)</Code>.*",
        "it is a store's error message ({}): download it again",
    ),
    (
        rb"(?P<text>40[0-4]: [A-Za-z ]+|(Entry|Repository|Revision) not found|Invalid username or password\."
        rb"|Access to dataset \S+ is restricted)(\. [^\n]*)?\s*",
        "it is a server's error message ({}): download it again",
    ),
    (
        rb'\{"error": ?"(?P<text>(Entry|Repository|Revision) not found|Invalid username or password\.)"\}\s*',
        "it is a server's error message ({}): download it again",
    ),
    (rb"(?P<text>(/|(\.\./)*\.git/)annex/objects/)\S+\s*", "it is a git-annex pointer: run git annex get"),
)


def is_data_name(path: str) -> bool:
    return bool(format_of(path)) or path.rpartition(".")[2].lower() in _OTHER_BINARY


def damage_by_size(path: str, size: int, format: str) -> str:
    """Only some formats have an empty file among their valid ones."""
    if size or not (format or is_data_name(path)):
        return ""
    packed = not path.endswith(extension_of(path)) and not path[-1].isdigit()
    return "" if (format or format_of(path)) in _MAY_BE_EMPTY and not packed else "it is an empty file"


def damage_in(path: str, format: str, head: bytes, tail: bytes | None, hole: int | None) -> str:
    """Returns what is certainly wrong, or nothing.

    `tail` is None where the file was not read to its end. `hole` is where a run of zero bytes starts.
    """
    kind = detect(head)
    if kind is Kind.LFS_POINTER:
        return "it is a Git LFS pointer: run git lfs pull"
    # Downloaders reserve a file's whole length first. No text ends like this, not even UTF-32.
    if not kind and tail == bytes(TAIL_BYTES) and format in TEXTS:
        return "it ends in zero bytes, as an unfinished download does"
    if not kind and hole is not None and format in TEXTS:
        return f"it has a run of zero bytes at byte {hole:,}, as a crash or an unfinished download leaves"
    if not (format or is_data_name(path)):
        return ""
    if not kind:
        found = ((re.fullmatch(pattern, head, re.DOTALL), cause) for pattern, cause in _STAND_INS)
        return next(
            (cause.format(match["text"].decode(errors="replace")) for match, cause in found if match), ""
        )
    # `<html` may well start a text corpus, or XHTML.
    if kind is Kind.HTML and (format or format_of(path)) != "text" and extension_of(path) != "xml":
        return "it is an HTML page, such as a server's error or sign-in page"
    magic = _MAGIC.get(kind)
    if magic and tail is not None and head.startswith(magic) and not tail.endswith(magic):
        return f"it is {kind.value} that is truncated: it has no footer"
    return ""
