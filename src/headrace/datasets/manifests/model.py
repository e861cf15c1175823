"""What any manifest says about a dataset."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from headrace.datasets.findings import Finding, ManifestError
from headrace.datasets.rows.columns import Columns
from headrace.datasets.rows.dialect import Dialect

HEX_LENGTHS = {
    "md5": 32,
    "sha1": 40,
    "sha224": 56,
    "sha256": 64,
    "sha384": 96,
    "sha512": 128,
    "blake2b": 128,
    "blake2s": 64,
    "sha3_256": 64,
    "sha3_512": 128,
    "crc32c": 8,
}

_HEX = re.compile(r"[0-9a-fA-F]+")


class Expected(NamedTuple):
    """What a manifest says of one file. None means that it does not say.

    `line` is where it says so, or 0. `by_suffix` marks a key that is a URL or its author's own path,
    so that only its end can be expected to match.
    """

    digests: dict[str, str]
    size: int | None = None
    rows: int | None = None
    splits: tuple[str, ...] | None = None
    format: str = ""
    line: int = 0
    by_suffix: bool = False


@dataclass(frozen=True)
class Manifest:
    """What a manifest of any format says.

    Attributes:
        kind: What it is, in words. Empty where a dataset has no manifest.
        name: What it is called in messages.
        files: What it says of each file.
        text: The document, where its entries do not know their lines. It is dropped after matching.
        alias: Its name for a dataset that is a single file, which may have been renamed.
        splits: Each split's rows; None where it names no splits.
        patterns: The globs that make up each split, where it gives them.
        data_dir: The folder that holds the data, with a closing slash; empty for the whole dataset.
        dialect: How its data files are to be read.
        exhaustive: Whether it means to list every file, rather than only the data.
        strict: Whether it is a bag, where an unlisted file is an error in `data_dir` and a warning elsewhere.
        advisory_sizes: Whether a size is only a hint, which a matching digest overrules.
        payload: A bag's total of bytes and files.
        sources: The files of the dataset that describe it, and so are not its data.
        seals: Those of them that only hold checksums, and so are not part of its content either.
        elsewhere: The files of other configs.
        covered: Globs of files that it expects, but gives no digest or size for.
        findings: What is wrong with the manifest itself.
        not_checked: What it holds that cannot be checked.
        features: The columns that every table of every split must have.
        columns: The columns of single files.
        split_columns: The columns that each split had as a whole.
        dialects: How single files are to be read, in place of `dialect`.
        versions: The store's version of each file when it was recorded, for `since`.
    """

    kind: str = ""
    name: str = ""
    files: Mapping[str, Expected] = field(default_factory=dict)
    text: str = ""
    alias: str = ""
    splits: Mapping[str, int | None] | None = None
    patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    data_dir: str = ""
    dialect: Dialect = field(default_factory=Dialect)
    exhaustive: bool = False
    strict: bool = False
    advisory_sizes: bool = False
    payload: Sequence[int] | None = None
    sources: Sequence[str] = ()
    seals: Sequence[str] = ()
    elsewhere: Sequence[str] = ()
    covered: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    not_checked: Sequence[str] = ()
    features: Columns | None = None
    columns: Mapping[str, Columns] = field(default_factory=dict)
    split_columns: Mapping[str, Columns] = field(default_factory=dict)
    dialects: Mapping[str, Dialect] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def records_splits(self) -> bool:
        """Whether it says of each file which split it is in."""
        return any(expected.splits for expected in self.files.values())

    def dialect_of(self, path: str) -> Dialect:
        return self.dialects.get(path, self.dialect)


class Draft:
    """Collects a manifest's files and flaws while it is read."""

    def __init__(self, start: Manifest) -> None:
        self.start, self.name, self.files = start, start.name, dict(start.files)
        self.findings, self.not_checked = list(start.findings), list(start.not_checked)

    def finish(self) -> Manifest:
        return replace(self.start, files=self.files, findings=self.findings, not_checked=self.not_checked)

    def warn(self, cause: str, path: str | None = None) -> None:
        """Records a flaw of the manifest that does not stop it being used."""
        self.findings.append(Finding("manifest_problem", "warning", path or self.name, cause=cause))

    def fail(self, cause: str, path: str | None = None) -> None:
        """Records a flaw of the manifest that fails the verification, while the rest is still checked."""
        self.findings.append(Finding("manifest_problem", "error", path or self.name, cause=cause))

    def line_of(self, key: str) -> int:
        """Returns the line where a key last appears in the document, or 0."""
        at = max(self.start.text.rfind(json.dumps(key, ensure_ascii=escaped)) for escaped in (True, False))
        return self.start.text.count("\n", 0, at) + 1 if at >= 0 else 0

    def add(self, path: str, new: Expected, source: str = "") -> None:
        """Adds a file, or further digests of one."""
        old = self.files.setdefault(path, new)
        if old is new:
            return
        shared = old.digests.keys() & new.digests.keys()
        if any(old.digests[name] != new.digests[name] for name in shared) or old[1:4] != new[1:4]:
            line = new.line or self.line_of(path)
            raise malformed(source or self.name, line, f"{path} is listed twice, with different values")
        self.files[path] = old._replace(digests=old.digests | new.digests)


def malformed(name: str, line: int, problem: str) -> ManifestError:
    """Returns the error for a bad manifest, with its line where that is known."""
    return ManifestError(f"{name}, line {line}: {problem}" if line else f"{name}: {problem}")


def is_digest(value: object, algorithm: str) -> bool:
    """Says whether this is hex of the right length."""
    return isinstance(value, str) and len(value) == HEX_LENGTHS[algorithm] and bool(_HEX.fullmatch(value))
