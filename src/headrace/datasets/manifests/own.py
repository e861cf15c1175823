"""Headrace's own manifest."""

import json
import re
from dataclasses import replace
from typing import TypedDict, get_args

from headrace.datasets.manifests.document import Document
from headrace.datasets.manifests.model import Draft, Expected, Manifest, is_digest
from headrace.datasets.manifests.place import MAX_PEEKS, Place
from headrace.datasets.options import Format
from headrace.errors import InputError
from headrace.formats.stored import read_stored

KIND = "Headrace manifest"
FORMAT_VERSION = 1
# GCS stores crc32c and S3 mostly md5, so both are recorded beside SHA-256, for `store_checksums`.
ALGORITHMS = ("sha256", "crc32c", "md5")

_NAME = re.compile(r"(?i).*manifest.*\.json")
_FORMATS = frozenset({"", "image", "zip", "tar", "tfrecord", *get_args(Format)}) - {"auto"}


# A manifest that was written by hand may give a number as `12.0` or `"12"`.
_Count = int | float | str | None


class StoredFile(TypedDict, total=False):
    path: str
    size: _Count
    sha256: str | None
    crc32c: str | None
    md5: str | None
    split: str | list[str] | None
    format: str | None
    rows: _Count
    # Only where they are not those of its split.
    columns: dict[str, str] | None
    version: str | None


class StoredManifest(TypedDict, total=False):
    """`digest` is written too, for other readers."""

    splits: dict[str, _Count] | None
    columns: dict[str, dict[str, str]] | None
    files: list[StoredFile] | None


def find(place: Place) -> list[list[str]]:
    named = sorted(filter(_NAME.fullmatch, place.names), key=lambda name: name != "manifest.json")
    return [[name] for name in named[:MAX_PEEKS] if starts_as_ours(place.peek(name))]


def recognises(_: Place, document: Document) -> bool:
    return document.is_json and "format_version" in document.root


def starts_as_ours(head: bytes) -> bool:
    """Tells ours from the many other files named `manifest.json` by its start, whatever the order of keys."""
    keys = set(re.findall(rb'"(\w+)"\s*:', head.replace(b"\0", b"")))
    return b"passed" not in keys and (
        is_as_written(head)
        or keys >= {b"format_version", b"files"}
        or keys >= {b"files", b"sha256", b"crc32c"}
    )


def is_as_written(head: bytes) -> bool:
    """Says whether a file of any name starts exactly as `record_manifest` starts one."""
    return re.match(rb'\{\n "format_version": \d+,\n "digest": "sha256:', head) is not None


def read(place: Place, names: list[str]) -> Manifest:
    import msgspec

    document = place.document(*names)
    root = document.root
    if "findings" in root:
        raise document.error("these are the findings of a verification, not a manifest", "findings")
    if not (version := document.count(root.get("format_version"), "format_version")):
        raise document.error("`format_version` must be 1 or more", "format_version")
    # The entries are validated one by one, so that an error has a line and each can be freed at once.
    head = json.dumps(root | {"format_version": version, "files": None}).encode()
    try:
        top = read_stored(head, StoredManifest, "a Headrace manifest", FORMAT_VERSION)
    except InputError as error:
        raise document.error(str(error), "format_version" if version > FORMAT_VERSION else "splits") from None
    splits, usual = top.get("splits") or {}, top.get("columns") or {}
    columns, versions = {}, {}
    rows = {name: document.count(count, "splits", name) for name, count in splits.items()}
    draft = Draft(Manifest(KIND, document.name, text=document.text, splits=rows or None, exhaustive=True))
    items = document.typed(root.get("files"), list, "files")
    items.reverse()
    while items:
        item = items.pop()
        path = item.get("path") if isinstance(item, dict) else None
        if not path or not isinstance(path, str):
            near = list(item.values())[:1] if isinstance(item, dict) else [item]
            raise document.error(f"each of `files` needs a `path`, found {item!r:.80}", "files", *near)
        try:
            file = msgspec.convert(item, StoredFile)
        except msgspec.ValidationError as error:
            raise document.error(f"the entry of {path} is not valid: {error}", "files", path) from None
        expected = _expected(document, path, file, place.options.store_checksums or place.reusing)
        draft.add(path, expected)
        if types := file.get("columns", usual.get(expected.splits[0]) if expected.splits else None):
            columns[path] = types
        if place.reusing and (stamp := file.get("version")):
            versions[path] = stamp
    return replace(draft.finish(), columns=columns, split_columns=usual, versions=versions)


def _expected(document: Document, path: str, item: StoredFile, every_digest: bool) -> Expected:
    """Keeps only SHA-256, unless `store_checksums` or a new recording needs `every_digest`."""
    digests = {}
    for name in ALGORITHMS:
        if (digest := item.get(name)) is not None:
            if not is_digest(digest, name):
                raise document.error(f"the {name} of {path} is not a digest: {digest!r:.80}", path, name)
            if every_digest or "sha256" not in digests:
                digests[name] = str(digest).lower()
    split, format = item.get("split"), item.get("format") or ""
    splits = tuple([split] if isinstance(split, str) else split) if split else None
    if format not in _FORMATS:
        raise document.error(f"the format of {path} is not known: {format!r:.80}", path, "format")
    size = document.count(item.get("size"), path, "size")
    rows = document.count(item.get("rows"), path, "rows")
    return Expected(digests, size, rows, splits, format)
