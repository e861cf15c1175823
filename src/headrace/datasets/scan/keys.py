"""Leaves a record of each row in a file: a 128-bit hash of its values, and where it is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from xxhash import xxh3_128_digest

from headrace import storage
from headrace.datasets.contents.metadata import named_path
from headrace.datasets.names import partition_of
from headrace.datasets.rows.batches import Batch, IrregularError, read_batches
from headrace.datasets.rows.columns import require_columns
from headrace.datasets.rows.formats import MEDIA, TABLES, extension_of, is_metadata
from headrace.datasets.rows.text import DamagedError, UnreadableError
from headrace.datasets.rows.values import form_of, media_value, spelled_column
from headrace.datasets.scan.hashing import sha256_of
from headrace.datasets.scan.one_file import Scan
from headrace.datasets.scan.plan import Job, Plan
from headrace.prefetch import one_ahead
from headrace.progress import progress

RECORD = np.dtype(
    [("high", "<u8"), ("low", "<u8"), ("check", "<u2"), ("split", "<u2"), ("job", "<u4"), ("row", "<u8")]
)
DUPLICATES, LEAKAGE = 0, 1
# The columns that stand for a media file itself.
_MEDIA_COLUMNS = ("image", "audio", "video")
_STRINGS = ("string", "json string")
_CONTAINERS = ("json array", "json object")
_WORTH_A_THREAD_BYTES = 1 << 21
# UTF-8 never holds this byte, so it cannot be confused with a value's own.
_BETWEEN = b"\xff"


def write_keys(plan: Plan, scans: Mapping[int, Scan], target: Path) -> dict[int, Scan]:
    """Writes the records of these jobs' rows, and returns their scans with what that showed."""
    reader, updated = ValueReader(plan, scans), {}
    readable = [index for index, scan in scans.items() if plan.jobs[index].splits and not scan.problem]
    with target.open("wb") as out, progress("Reading columns", len(readable), "files") as advance:
        for index in readable:
            start = out.tell()
            try:
                try:
                    forms = _write(reader, index, out, exact=False)
                except IrregularError:
                    out.truncate(out.seek(start))
                    forms = _write(reader, index, out, exact=True)
                if plan.jobs[index].format in TABLES:
                    updated[index] = scans[index]._replace(forms=forms)
            except UnreadableError as error:
                out.truncate(out.seek(start))
                if isinstance(error, DamagedError):
                    updated[index] = scans[index]._replace(problem=str(error), damaged=True)
                else:
                    updated[index] = scans[index]._replace(unread=str(error))
            advance(1)
    return updated


def _write(reader: "ValueReader", index: int, out: IO[bytes], *, exact: bool) -> dict[str, str]:
    large = reader.plan.jobs[index].entry.size > _WORTH_A_THREAD_BYTES
    with (one_ahead if large else nullcontext)(reader.batches(index, exact=exact)) as batches:
        return _write_batches(reader, index, batches, out)


def _write_batches(
    reader: "ValueReader", index: int, batches: Iterator[Batch], out: IO[bytes]
) -> dict[str, str]:
    """Returns the form of the first value of each column that is checked for leaks."""
    plan, done, forms = reader.plan, 0, dict[str, str]()
    options, numbers = plan.survey.options, list(plan.layout.splits)
    for batch in batches:
        columns = dict(zip(reader.columns, batch, strict=True))
        for check, names in ((DUPLICATES, options.key_columns), (LEAKAGE, options.leakage_columns)):
            if not names:
                continue
            # Types may differ between splits but not within one, so only key checks keep strings as text.
            values = [
                reader.spelled(index, name, columns[name], as_saved=check == DUPLICATES) for name in names
            ]
            keys = values[0] if len(names) == 1 else map(_BETWEEN.join, zip(*values, strict=True))
            high, low = np.frombuffer(b"".join(map(xxh3_128_digest, keys)), "<u8").reshape(-1, 2).T
            records = np.empty(len(high), RECORD)
            records["high"], records["low"], records["check"], records["job"] = high, low, check, index
            records["row"] = np.arange(done + 1, done + 1 + len(records))
            if check == LEAKAGE:
                # Rows that hold nothing in these columns share nothing.
                nothing = np.frombuffer(xxh3_128_digest(_BETWEEN * (len(names) - 1)), "<u8")
                if (empty := (high == nothing[0]) & (low == nothing[1])).any():
                    records = records[~empty]
                for name, column in zip(names, values, strict=True):
                    if name not in forms and (first := next(filter(None, column), None)):
                        forms[name] = form_of(first)
            for split in plan.jobs[index].splits:
                records["split"] = numbers.index(split)
                out.write(records.data)
        done += len(batch[0])
    return forms


class ValueReader:
    """Reads the columns that are compared: a file's own, its folders' partition keys, and its media."""

    def __init__(self, plan: Plan, scans: Mapping[int, Scan]) -> None:
        self.plan, self.scans = plan, scans
        self.columns = list(
            dict.fromkeys([*plan.survey.options.key_columns, *plan.survey.options.leakage_columns])
        )
        self._hashes = {
            plan.jobs[index].entry.path: scan.digests.get("sha256") for index, scan in scans.items()
        }

    def batches(self, index: int, *, exact: bool) -> Iterator[Batch]:
        job, present = self.plan.jobs[index], self.scans[index].columns or {}
        path = job.entry.path
        constants: dict[str, Any] = {
            key: value for key, value in partition_of(path).items() if key not in present
        }
        if self.plan.layout.splits[job.splits[0]][path] in MEDIA:
            folder, _, name = path.rpartition("/")
            constants |= dict.fromkeys(_MEDIA_COLUMNS, _file(path))
            constants |= {"file_name": name, "label": folder.rpartition("/")[2]}
            require_columns(self.columns, list(constants))
            yield [[constants[name]] for name in self.columns]
            return
        if not job.format:
            raise UnreadableError("its format, or the way that its card says to read it, is not supported")
        lists_media = is_metadata(path) and "file_name" in present
        media = {name for name in _MEDIA_COLUMNS if lists_media and name not in present}
        own = ["file_name" if name in media else name for name in self.columns if name not in constants]
        self._refuse_columnwise(index, own)
        done = 0
        for batch in self._own_columns(job, list(dict.fromkeys(own)), self.scans[index].rows or 0, exact):
            size = len(next(iter(batch.values())))
            done += size
            yield [
                [constants[name]] * size
                if name in constants
                else [_file(named_path(path, one)) for one in _as_list(batch["file_name"])]
                if name in media
                else batch[name]
                for name in self.columns
            ]
        if not exact and self.scans[index].rows not in (None, done):
            raise IrregularError

    def spelled(self, index: int, name: str, column: Any, *, as_saved: bool) -> list[bytes]:
        """Spells one column of a batch. With `as_saved`, a column that was saved as strings stays text."""
        table, type = self.plan.jobs[index].entry.path, (self.scans[index].columns or {}).get(name)
        return spelled_column(
            column,
            lambda path: self._media(path) or self._media(named_path(table, path)),
            as_text=as_saved and type in _STRINGS and self.plan.jobs[index].format in TABLES,
        )

    def _refuse_columnwise(self, index: int, names: Sequence[str]) -> None:
        """A JSON object that holds whole columns would be compared as one row, which never leaks."""
        job, scan = self.plan.jobs[index], self.scans[index]
        if scan.rows != 1 or extension_of(job.entry.path).lower() != "json":
            return
        nested = [name for name, type in (scan.columns or {}).items() if type in _CONTAINERS]
        alone = len(self.plan.layout.splits[job.splits[0]]) == 1
        if (held := [name for name in names if name in nested]) and (
            alone or len(nested) == len(scan.columns or ())
        ):
            raise UnreadableError(
                f"it is one JSON object, and {held[0]} seems to hold a whole column (save one record a line "
                "as .jsonl, in pandas with orient='records' and lines=True)"
            )

    def _own_columns(
        self, job: Job, names: Sequence[str], rows: int, exact: bool
    ) -> Iterator[dict[str, Any]]:
        if not names:
            yield from ({"": range(start, min(start + 65_536, rows))} for start in range(0, rows, 65_536))
            return
        dialect = self.plan.survey.manifest.dialect_of(job.entry.path)
        with storage.open_seekable(job.entry) as file:
            for batch in read_batches(file, job.format, dialect, names, exact=exact):
                yield dict(zip(names, batch, strict=True))

    def _media(self, path: str) -> str | None:
        entry = self.plan.survey.listing.files.get(path)
        if entry and not self._hashes.get(path):
            self._hashes[path] = sha256_of(entry)
        return media_value(str(self._hashes[path])) if entry else None


def _file(path: str) -> dict[str, str | None]:
    return {"bytes": None, "path": path}


def _as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else list(column.to_pylist())
