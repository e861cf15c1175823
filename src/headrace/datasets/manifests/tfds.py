"""TensorFlow Datasets: a prepared folder's `dataset_info.json`, and the `checksums.tsv` of its downloads."""

import re
from dataclasses import replace

from headrace.datasets.manifests.document import Document
from headrace.datasets.manifests.model import Draft, Expected, Manifest, malformed
from headrace.datasets.manifests.place import Place
from headrace.datasets.names import base_name

KIND = "TFDS metadata"
DOWNLOADS_KIND = "TFDS checksums"

_INFO, _DOWNLOADS = "dataset_info.json", "checksums.tsv"
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_COUNTED = ("tfrecord", "parquet")
_DOWNLOAD = re.compile(r"(\S*[/:]\S*)\t(\d{1,19})\t([0-9a-f]{64})(?:\t(.*))?")


def find(place: Place) -> list[list[str]]:
    """Hugging Face uses the same name, with other keys."""
    return (
        [[_INFO]]
        if _INFO in place.names and b"{" in place.peek(_INFO) and _has_shards(place.document(_INFO))
        else []
    )


def recognises(_: Place, document: Document) -> bool:
    return document.is_json and _has_shards(document)


def _has_shards(document: Document) -> bool:
    return re.search(r'"(shardLengths|numShards)"\s*:', document.text) is not None


def read(place: Place, names: list[str]) -> Manifest:
    document = place.document(*names)
    draft = Draft(Manifest(KIND, document.name, text=document.text))
    format = document.typed(document.root.get("fileFormat"), str, "fileFormat") or "tfrecord"
    totals: dict[str, int | None] = {}
    for item in document.typed(document.root.get("splits"), list, "splits"):
        split = document.typed(item, dict, "splits")
        name = document.typed(split.get("name"), str, "splits", "name")
        lengths = [
            document.count(rows, name, "shardLengths")
            for rows in document.typed(split.get("shardLengths"), list, name, "shardLengths")
        ]
        if not name or not lengths:
            raise document.error("each of `splits` needs a `name` and `shardLengths`", "splits", name)
        totals[name] = sum(rows or 0 for rows in lengths)
        template = document.typed(split.get("filepathTemplate"), str, name, "filepathTemplate") or _TEMPLATE
        for number, rows in enumerate(lengths):
            index, count = f"{number:05}", f"{len(lengths):05}"
            parts = {"DATASET": str(document.root.get("name")), "SPLIT": name, "FILEFORMAT": format}
            parts |= {"SHARD_INDEX": index, "NUM_SHARDS": count, "SHARD_X_OF_Y": f"{index}-of-{count}"}
            path = template
            for key, value in parts.items():
                path = path.replace(f"{{{key}}}", value)
            draft.add(path, Expected({}, None, rows, (name,), format if format in _COUNTED else ""))
    draft.not_checked.append("The features of the records.")
    # These files describe the features. The metadata never lists them, so they are not unexpected.
    described = ["features.json", "*.labels.txt", "*.image.json", "dataset_statistics*.json", "metadata.json"]
    return replace(draft.finish(), splits=totals or None, covered=described)


def find_downloads(place: Place) -> list[list[str]]:
    return (
        [[_DOWNLOADS]]
        if _DOWNLOADS in place.names and recognises_downloads(place, place.document(_DOWNLOADS))
        else []
    )


def recognises_downloads(_: Place, document: Document) -> bool:
    return _DOWNLOAD.match(document.text.lstrip()[:4096]) is not None


def read_downloads(place: Place, names: list[str]) -> Manifest:
    document = place.document(*names)
    draft = Draft(Manifest(DOWNLOADS_KIND, document.name))
    present = set(map(base_name, place.listing.files))
    for number, line in enumerate(document.lines(), 1):
        if match := _DOWNLOAD.fullmatch(line.strip()):
            url, size, digest, name = match.groups()
            key = name if name in present and base_name(url) != name else url
            draft.add(key, Expected({"sha256": digest}, int(size), line=number, by_suffix=True))
        elif line.strip() and not line.startswith("#"):
            raise malformed(
                document.name, number, f"expected a URL, a size and a sha256, found {line[:80]!r}"
            )
    return draft.finish()
