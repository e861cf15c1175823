"""What a file's name says about its place in a dataset."""

import re
from collections.abc import Collection
from itertools import repeat
from urllib.parse import unquote

from headrace.storage.junk import JUNK_SIGNS, is_junk

_SCRATCH = re.compile(r"(^|/)\.headrace-")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TOOLING = (".git/", ".cache/huggingface/")
_PAPERS = re.compile(
    r"(?i)(^|/)((readme|licen[cs]e|copying|notice|citation)(\.(md|txt|rst|html|pdf|cff|bib))?"
    r"|licen[cs]e-[\w.-]+(?<!\.csv)(?<!\.tsv)(?<!\.json)(?<!\.jsonl)(?<!\.parquet)|\.git(attributes|ignore))\Z"
)


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_scratch(path: str) -> bool:
    """Says whether this is Headrace's own unfinished output, which is never part of a dataset."""
    return ".headrace-" in path and _SCRATCH.search(path) is not None


def is_tooling(path: str) -> bool:
    """Says whether this is in the folder of the tool that downloaded the dataset."""
    return path.startswith(_TOOLING)


def has_tooling(paths: Collection[str]) -> bool:
    return any(map(str.startswith, paths, repeat(_TOOLING)))


def clutter(paths: Collection[str]) -> set[str]:
    """Returns the system files, such as `.DS_Store`, and the files in a download tool's folder."""
    # One search of the joined names is much quicker than testing each path.
    together = "/".join(paths).lower()
    signs = [sign for sign in (*JUNK_SIGNS, *_TOOLING) if sign in together]
    suspects = (path for sign in signs for path in paths if sign in path.lower())
    return {path for path in suspects if is_junk(path) or is_tooling(path)}


def is_paper(path: str) -> bool:
    """Says whether this is a README, a licence or the like, which manifests often leave out."""
    return _PAPERS.search(path) is not None


def all_plain(paths: Collection[str]) -> bool:
    """Says, quickly, that `inside` would return every one of these paths unchanged."""
    together = "/".join(["", *paths, ""])
    return not any(sign in together for sign in ("//", "/./", "/../", ":"))


def inside(path: str) -> str | None:
    """Returns a relative path without `./` or doubled slashes; None if it could leave the dataset."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    absolute = path.startswith("/") or re.match(r"[A-Za-z]:[\\/]|[A-Za-z][\w+.-]*://", path)
    return None if absolute or ".." in parts else "/".join(parts)


def partition_of(path: str) -> dict[str, str]:
    """Returns the columns that Hive's folders, such as `day=2026-01-31/`, give to every row of a file."""
    if "=" not in path:
        return {}
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {
        unquote(key): "" if value == _HIVE_NULL else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }
