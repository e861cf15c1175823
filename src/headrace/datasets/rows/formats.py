"""Which format a data file has, by its name."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from headrace.datasets.names import base_name, is_paper

# Data that `datasets` loads and that is not counted here. It still decides what a split is made of.
OTHER = "other"
# The formats whose rows have named columns.
TABLES = frozenset({"csv", "tsv", "json", "parquet", "arrow"})
# The formats that are text.
TEXTS = frozenset({"csv", "tsv", "json", "text"})
# The formats of which a file is one example, such as a picture or a recording.
MEDIA = frozenset({"image", OTHER})

_IMAGES = """
apng blp bmp bufr bw cur dcx dds dib emf eps fit fits flc fli ftc ftu gbr gif grib icb icns ico iim im j2c
j2k jfif jp2 jpc jpe jpeg jpf jpg jpx msp pbm pcd pcx pgm png pnm ppm ps psd pxr ras rgb rgba sgi tga tif
tiff vda vst wmf webp xbm xpm
"""
_OTHERS = """
aiff array_record avi conll conllu fasta fastq flac h5 hdf5 mkv mov mp3 mp4 nii ogg opus wav webm xml
"""
_COUNTED = {
    **{name: name for name in ("csv", "tsv", "arrow", "zip", "tar", "tfrecord")},
    "tgz": "tar",
    "tfrecords": "tfrecord",
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "geoparquet", "gpq"), "parquet"),
    "txt": "text",
}
_BY_EXTENSION = {
    **_COUNTED,
    **{extension.upper(): format for extension, format in _COUNTED.items()},
    **dict.fromkeys((_IMAGES + " " + _IMAGES.upper()).split(), "image"),
    **dict.fromkeys((_OTHERS + " " + _OTHERS.upper()).split(), OTHER),
}
_COMPRESSIONS = frozenset({"gz", "gzip", "bz2", "xz", "zst", "zstd"})
# TFDS puts a shard's number after these.
_NUMBERED = ("tfrecord", "parquet-", "array_record-")
_PACKED = tuple(f".{extension}" for extension in (*_COMPRESSIONS, "tgz"))
# Unread tables: other formats, known ones in mixed case or another compression, and Hadoop's parts.
_UNREAD_TABLE = re.compile(
    r"(?i)\.(xls[xmb]?|ods|feather|ipc|pq|parq|orc|avro|dta|sav|sas7bdat|rds|pkl|pickle|sqlite3?|duckdb"
    r"|jl|jsonlines|tab|psv|(csv|tsv|jsonl|ndjson|parquet|arrow)(\.(lz4|lzma|snappy|br|7z|z))?)(\.(gz|bz2|xz|zst))?\Z"
    r"|(^|/)part-([mr]-)?\d+(\.(gz|bz2|xz|zst))?\Z"
)
# Labels beside images, scripts, settings and the notes of tools.
_NOT_EXAMPLES = "txt json xml cls md rst html py sh ipynb yaml yml toml cfg log crc dvc cache lock"
_LABEL_EXTENSIONS = ("txt", "json", "xml")
_TIES = {extension: rank for rank, extension in enumerate(("csv", "json", "jsonl", "arrow", "parquet"), 1)}
# More images than this are the data, however large a table beside them is.
_FEW_FIGURES = 10
_IMAGE_METADATA = frozenset({"metadata.csv", "metadata.jsonl", "metadata.parquet"})
_NOT_DATA = frozenset(
    {
        "README.md",
        "config.json",
        "dataset_info.json",
        "dataset_infos.json",
        "dataset_dict.json",
        "dummy_data.zip",
    }
)
# Where Spark, Hadoop and table formats keep their logs and unfinished output.
_BOOKKEEPING = re.compile(r"(^|/)_(temporary|delta_log|spark_metadata|change_data|symlink_format_manifest)/")
_SIDE_FILE = re.compile(
    r"(?i)(.*[-_.])?(stat(istic)?s|meta(data)?|info|schema|summary|config|params|settings|manifest|index|state"
    r"|datapackage|croissant|features|labels?|labelmap|classes|classnames|annotations?|vocab(ulary)?|tokenizer"
    r"|notes|changelog|requirements|(check|md5|sha\d*)sums?|sample_submission)\.(json|txt|csv|tsv)"
)


def format_of(path: str) -> str:
    """Returns the format that a name stands for; empty if it is not that of data."""
    stem, _, last = path.rpartition(".")
    if last in _COMPRESSIONS or last.startswith(_NUMBERED):
        return _BY_EXTENSION.get(extension_of(path), "")
    return _BY_EXTENSION.get(last, "") if stem else ""


def is_packed(path: str) -> bool:
    """Says whether a file is named as a compressed one."""
    return path.endswith(_PACKED)


def is_unread_table(path: str) -> bool:
    """Says whether a file is named as a table, but not as one whose rows are read here."""
    return not format_of(path) and _UNREAD_TABLE.search(path) is not None


def may_be_data(path: str) -> bool:
    """Says whether a file that holds no counted rows may be data all the same."""
    if (
        is_skipped(path)
        or is_paper(path)
        or (base_name(path).startswith("_") and format_of(path) not in MEDIA)
    ):
        return False
    return extension_of(path).lower() not in _NOT_EXAMPLES.split()


def is_skipped(path: str, pattern: str = "") -> bool:
    """Says whether a file is never data, as a hidden one is. A `pattern` can ask for such files by name."""
    if (name := base_name(path)) in _NOT_DATA and name != base_name(pattern):
        return True
    if "_" in path and _BOOKKEEPING.search(path) and not _BOOKKEEPING.search(pattern):
        return True
    return _hidden_parts(path) > _hidden_parts(pattern)


def skipped_among(paths: Collection[str]) -> set[str]:
    """Returns the paths for which `is_skipped` is true. Searching the joined names first saves time."""
    together = "/".join(["", *paths])
    signs = [sign for sign in ("/.", "/_", *_NOT_DATA) if sign in together]
    return {path for sign in signs for path in paths if sign in "/" + path and is_skipped(path)}


def is_side_file(path: str) -> bool:
    """Says whether a file is named as one that describes the data, such as `stats.json` or a licence."""
    name = base_name(path)
    return name in _IMAGE_METADATA or _SIDE_FILE.fullmatch(name) is not None or is_paper(name)


def is_metadata(path: str) -> bool:
    """Says whether this is the table that lists a folder's images or recordings."""
    return base_name(path) in _IMAGE_METADATA


def choose_data(formats: dict[str, str], size_of: Callable[[str], int]) -> tuple[str, dict[str, str]]:
    """Returns the family of a split's data, and those of its files that hold its rows, with their formats."""
    side = _side_files(formats)
    voters = {path: format for path, format in formats.items() if path not in side} if side else formats
    winner = _winner(voters or formats, size_of)
    if winner == "image" and (tables := [path for path in side if is_metadata(path)]):
        return winner, {path: formats[path] for path in sorted(tables)}
    data = {path: format for path, format in formats.items() if family(format) in (winner, "zip")}
    if winner in MEDIA:
        return winner, data
    # `labels.csv` may well be data among CSV files, but `stats.json` is no shard of JSON Lines.
    if voters and winner in ("json", "text"):
        data = {path: format for path, format in data.items() if path not in side}
    # `datasets` drops `b.CSV`, so it is only counted where `datasets` would find nothing at all.
    upper = {path for path in data if not path[-1].islower() and extension_of(path).isupper()}
    return winner, data if len(upper) in (0, len(data)) else {
        path: data[path] for path in data if path not in upper
    }


def _side_files(formats: dict[str, str]) -> set[str]:
    # Numbered files are data whatever they are called. Leaving them out also saves time on a long listing.
    named = (
        path
        for path, format in formats.items()
        if format not in MEDIA and not path.rpartition(".")[0][-1:].isdigit()
    )
    return {*filter(is_side_file, named), *_labels(formats)}


def _labels(formats: dict[str, str]) -> list[str]:
    """Returns the files that are named after a picture or a recording, as YOLO's and VOC's labels are."""
    kinds = set(formats.values())
    if len(kinds) < 2 or not kinds & MEDIA:
        return []
    names = {path: base_name(path).rpartition(".") for path in formats}
    labels = {path: stem for path, (stem, _, extension) in names.items() if extension in _LABEL_EXTENSIONS}
    media = {names[path][0] for path, format in formats.items() if format in MEDIA and path not in labels}
    return [path for path, stem in labels.items() if stem in media]


def _winner(formats: dict[str, str], size_of: Callable[[str], int]) -> str:
    """Returns the family of the commonest extension, unless tables of another are over twice its size."""
    if len(families := set(map(family, set(formats.values())))) < 2:
        return next(iter(families), "")
    votes = Counter((extension_of(path).lower(), format) for path, format in formats.items())
    sizes = Counter[str]()
    for path, format in formats.items():
        sizes[family(format)] += size_of(path)
    # A lone JSON document or text file beside other data describes it, however the count turns out.
    telling = [vote for vote in votes if vote[0] not in ("json", "txt") or votes[vote] > 1] or list(votes)
    _, commonest = max(telling, key=lambda vote: (votes[vote], _TIES.get(vote[0], 0), vote))
    winner = family(commonest)
    if winner in MEDIA and sum(format == commonest for format in formats.values()) > _FEW_FIGURES:
        return winner
    heaviest = max(sorted(families & {*TABLES, "tar", "tfrecord"}), key=sizes.__getitem__, default=winner)
    lone_document = heaviest == "json" and not any(family(format) == "json" for _, format in telling)
    return heaviest if sizes[heaviest] > 2 * sizes[winner] and not lone_document else winner


def family(format: str) -> str:
    """One reader takes both CSV and TSV."""
    return "csv" if format == "tsv" else format


def extension_of(path: str) -> str:
    """Returns the extension below any of compression, and without a shard's number."""
    stem, _, extension = path.rpartition(".")
    if extension in _COMPRESSIONS:
        stem, _, extension = stem.rpartition(".")
    if extension.startswith(_NUMBERED):
        extension = extension.partition("-")[0]
    return extension if stem else ""


def _hidden_parts(path: str) -> int:
    if not (path.startswith((".", "__")) or "/." in path or "/__" in path):
        return 0
    *folders, name = path.split("/")
    return sum(folder.startswith((".", "__")) for folder in folders) + name.startswith(".")
