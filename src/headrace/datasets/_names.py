"""What a file's name says about its place in a dataset."""

import re

CHECKSUM_LIST = re.compile(
    r"(?i)((md5|sha(1|224|256|384|512)?|b2|check)sums?(\.txt)?|checksums?\.(md5|sha(1|256|512)))"
)
SIDECAR = re.compile(r"(?i)(.+)\.(md5|sha(1|224|256|384|512))(sums?)?")

_SCRATCH = re.compile(r"(^|/)\.headrace-")
_TOOLING = (".git/", ".cache/huggingface/")
_LITTER = re.compile(
    r"(^|/)(\.DS_Store|\._[^/]*|(?i:thumbs\.db|ehthumbs\.db|desktop\.ini)|\.directory|Icon\r"
    r"|(__MACOSX|\.Trashes|\.Spotlight-V100|\.fseventsd|\.ipynb_checkpoints|\$RECYCLE\.BIN)/.*)\Z"
)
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


def is_litter(path: str) -> bool:
    """Says whether an operating system or a notebook left this behind."""
    return _LITTER.search(path) is not None


def is_paper(path: str) -> bool:
    """Says whether this is a README, a licence or the like, which manifests often leave out."""
    return _PAPERS.search(path) is not None


def inside(path: str) -> str | None:
    """Returns a relative path without `./` or doubled slashes; None if it could leave the dataset."""
    if path[:1] not in "./" and "/." not in path and "//" not in path and ":" not in path and path[-1] != "/":
        return path
    parts = [part for part in path.split("/") if part not in ("", ".")]
    absolute = path.startswith("/") or re.match(r"[A-Za-z]:[\\/]|[A-Za-z][\w+.-]*://", path)
    return None if absolute or ".." in parts else "/".join(parts)
