"""Tar archives. In a WebDataset, adjacent members that share a name up to its first dot are one sample."""

import tarfile
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import IO, Any, Self

from headrace.datasets.rows.columns import ANY, MAX_COLUMNS, Summary, require_columns
from headrace.datasets.rows.formats import TABLES, format_of
from headrace.datasets.rows.text import NOT_WEBDATASET, DamagedError, UnreadableError

KEY = "__key__"
# As in `datasets`, an archive is a WebDataset if this many samples at its start have the same fields.
_TELLING_SAMPLES = 5
_BUFFER_BYTES = 1 << 15
_LARGEST_RECORD = 1 << 20
_SAMPLES_REMEMBERED = 1_000_000


def summarise(stream: IO[bytes]) -> Summary:
    """Counts the samples. An archive of anything else has no rows, and is only read to its end."""
    rows, regular, packs_tables, flaw = 0, True, False, ""
    fields: dict[str, None] = {}
    seen: set[int] = set()
    for rows, (key, parts) in enumerate(groupby(_fields(stream, ()), key=itemgetter(0)), 1):
        names = [name for _, name, _ in parts]
        sample = dict.fromkeys(names)
        if rows <= _TELLING_SAMPLES:
            packs_tables |= any(format_of(f"x.{field}") in TABLES and field != "json" for field in sample)
            regular = regular and (rows == 1 or sample.keys() == fields.keys())
        if len(sample) < len(names):
            flaw = flaw or f"the sample {key} has two members of the same name"
        elif hash(key) in seen and not sample.keys() >= fields.keys():
            flaw = flaw or f"the members of the sample {key} are not next to each other"
        if len(seen) < _SAMPLES_REMEMBERED:
            seen.add(hash(key))
        if len(fields) <= MAX_COLUMNS:
            fields |= sample
    if flaw and not packs_tables:
        raise UnreadableError(f"{NOT_WEBDATASET}: {flaw}")
    return (
        Summary(rows, dict.fromkeys(fields, ANY) or None) if regular and not packs_tables else Summary(None)
    )


def read_batches(stream: IO[bytes], columns: Sequence[str]) -> Iterator[list[Any]]:
    """Yields the bytes of each sample's named fields."""
    for number, sample in enumerate(_samples(stream, columns)):
        if not number:
            require_columns(columns, list(sample))
        yield [[sample.get(name)] for name in columns]


def _samples(stream: IO[bytes], wanted: Sequence[str]) -> Iterator[dict[str, Any]]:
    for key, fields in groupby(_fields(stream, wanted), key=itemgetter(0)):
        yield {KEY: key} | {name: content for _, name, content in fields}


def _fields(stream: IO[bytes], wanted: Sequence[str]) -> Iterator[tuple[str, str, bytes | None]]:
    for path, content in members(stream, lambda path, _: _parted(path)[1] in wanted):
        key, field = _parted(path)
        if field:
            yield key, field, content


def _parted(path: str) -> tuple[str, str]:
    """Returns a member's sample and field. It has no field if it is part of no sample."""
    folder, slash, name = path.rpartition("/")
    stem, _, field = name.partition(".")
    return folder + slash + stem, field.lower() if stem and not path.startswith("__") else ""


def members(stream: IO[bytes], wanted: Callable[[str, int], bool]) -> Iterator[tuple[str, bytes | None]]:
    """Yields each file's path, and its content if `wanted` takes that path and size."""
    opened = False
    try:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header, bufsize=_BUFFER_BYTES) as archive:
            opened = True
            while member := archive.next():
                # tarfile would keep every member.
                archive.members.clear()  # type: ignore[attr-defined]
                if member.isfile():
                    content = archive.extractfile(member) if wanted(member.name, member.size) else None
                    yield member.name, content.read() if content else None
            _check_terminator(archive)
    except (tarfile.TarError, ValueError, RecursionError) as error:
        if not opened:
            raise UnreadableError(f"it is not a tar archive: {error}") from error
        raise DamagedError(f"it is a tar archive that is truncated or damaged: {error}") from error


def _check_terminator(archive: tarfile.TarFile) -> None:
    """Any zeroed block reads as the end, so nothing may follow but the padding to a whole record."""
    zeros = tarfile.BLOCKSIZE
    while block := archive.fileobj.read(_BUFFER_BYTES):
        if block.strip(b"\0"):
            raise tarfile.ReadError(
                f"more data follows the zeros at byte {archive.offset:,}, which readers take for its end "
                "(a block was zeroed, or two archives were joined)"
            )
        zeros += len(block)
    if zeros < 2 * tarfile.BLOCKSIZE:
        raise tarfile.ReadError("its terminator is incomplete")
    # Writers that do not use the usual size of record use a power of two.
    size = archive.offset + zeros
    if zeros > 2 * tarfile.BLOCKSIZE + max(tarfile.RECORDSIZE, min(size & -size, _LARGEST_RECORD)):
        raise tarfile.ReadError(f"it ends in {zeros:,} zero bytes, as an unfinished download does")


class _Header(tarfile.TarInfo):
    """tarfile stops silently at a missing or corrupt header. Only zeros may end an archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(
                f"{error} at byte {archive.offset:,}, in place of its terminator"
            ) from error
