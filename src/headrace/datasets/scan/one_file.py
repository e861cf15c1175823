"""Reads one file: hashes it, counts its rows and looks for damage, in one pass where it can."""

from collections.abc import Mapping
from typing import BinaryIO, NamedTuple, cast

from headrace import storage
from headrace.datasets.contents.ends import POINTER_BYTES, damage_by_size, damage_in, is_data_name
from headrace.datasets.rows.columns import Columns, Summary
from headrace.datasets.rows.dialect import Dialect
from headrace.datasets.rows.formats import TEXTS, is_metadata, is_packed, is_skipped
from headrace.datasets.rows.text import NOT_WEBDATASET, CutShortError, DamagedError, UnreadableError
from headrace.datasets.scan.causes import diagnose, size_cause
from headrace.datasets.scan.earlier import UNPACKED
from headrace.datasets.scan.hashing import HashingReader
from headrace.datasets.scan.plan import Job, Survey, store_digests
from headrace.errors import ChangedError
from headrace.formats.detect import HEAD_BYTES
from headrace.progress import Advance


class Scan(NamedTuple):
    """What reading one file showed.

    Attributes:
        digests: Those of its stored bytes.
        rows: None where they were not counted.
        problem: Why it cannot be read.
        cause: Why it differs from the manifest.
        damaged: Whether `problem` is certain damage, rather than a malformed row.
        columns: Their names and types.
        proven: Whether its format has a way to show that it is whole. None unless that was asked.
        unread: Why the columns that are to be compared could not be read.
        absent: The files that it names, as a table of metadata, and that are not there.
        forms: The `form_of` the first value of each column that is checked for leaks.
    """

    digests: Mapping[str, str]
    rows: int | None = None
    problem: str = ""
    cause: str = ""
    damaged: bool = False
    columns: Columns | None = None
    proven: bool | None = None
    unread: str = ""
    absent: tuple[str, ...] = ()
    forms: Mapping[str, str] | None = None


def scan_file(survey: Survey, job: Job, advance: Advance) -> Scan:
    options, expected = survey.options, job.expected
    if options.mode == "no_checks":
        return Scan({})
    from_store = options.store_checksums and not job.algorithms
    if from_store:
        damage = damage_by_size(job.entry.path, job.entry.size, job.format) if _is_in_use(job) else ""
        digests = store_digests(job.entry, expected) if expected else {}
        scan = Scan(digests, 1 if job.format == "image" else None, damage, damaged=bool(damage))
        advance(job.entry.size)
    elif job.known:
        scan = _recalled(survey, job, advance)
    else:
        scan = _read(survey, job, advance)
    if expected and expected.digests.get("sha1", "") == scan.digests.get("git-sha1"):
        scan = scan._replace(digests={**scan.digests, "sha1": expected.digests["sha1"]})
    if expected and difference(job, scan.digests, survey.manifest.advisory_sizes):
        parsed = job.format if scan.rows is not None and not scan.problem else ""
        return scan._replace(
            cause=size_cause(job.entry, expected) if from_store else diagnose(job.entry, expected, parsed)
        )
    return scan


def difference(
    job: Job, digests: Mapping[str, str], advisory_sizes: bool
) -> tuple[int | str, int | str] | None:
    """Returns the expected and the actual value where a file is not what the manifest says."""
    expected = job.expected
    if expected is None:
        return None
    for name, digest in expected.digests.items():
        if digests.get(name, digest) != digest:
            return f"{name}:{digest}", f"{name}:{digests[name]}"
    if expected.size is None or expected.size == job.entry.size or (advisory_sizes and expected.digests):
        return None
    return expected.size, job.entry.size


def read_as(survey: Survey, job: Job) -> str:
    """Returns the format and dialect that a file is read with. A count is reused only if these match."""
    if job.format:
        return job.format + survey.manifest.dialect_of(job.entry.path).signature
    return UNPACKED if unpacks(survey, job) else ""


def unpacks(survey: Survey, job: Job) -> bool:
    """Says whether a compressed file that has no rows is decompressed anyway, to find truncation."""
    return not job.format and is_packed(job.entry.path) and survey.options.count_rows and _is_in_use(job)


def _recalled(survey: Survey, job: Job, advance: Advance) -> Scan:
    """Reuses the earlier digests. The file is parsed again if this run checks more than the earlier did."""
    assert job.known
    digests, rows, reading = job.known
    digests = {name: digests[name] for name in job.algorithms}
    contents = survey.options.check_contents
    if (
        reading is None
        or reading.format != read_as(survey, job)
        or (contents and (reading.proven is None or is_metadata(job.entry.path)))
        or _checks_quotes(survey, job)
    ):
        return _read(survey, job._replace(algorithms=()), advance)._replace(digests=digests)
    advance(job.entry.size)
    return Scan(digests, rows, columns=reading.columns, proven=reading.proven if contents else None)


def _read(survey: Survey, job: Job, advance: Advance) -> Scan:
    entry, dialect, options = job.entry, survey.manifest.dialect_of(job.entry.path), survey.options
    digests: dict[str, str] = {}
    summary, proven, absent = Summary(1 if job.format == "image" else None), None, tuple[str, ...]()
    failure: UnreadableError | None = None
    try:
        unpack = unpacks(survey, job) and not options.check_contents
        counted, damage = _one_pass(job, dialect, digests, advance, unpack=unpack)
        if damage:
            # The count is kept, for `allow_damaged` to compare.
            summary = counted or summary
            raise DamagedError(damage)
        summary = counted or _by_seeking(job, dialect)
        if options.check_contents and _is_in_use(job):
            from headrace.datasets.contents.metadata import absent_files
            from headrace.datasets.contents.proofs import prove

            with storage.open_seekable(entry) as file:
                proven = bool(entry.size) and prove(file, entry.path, job.format)
            proven = proven or summary.rows == 0
            absent = absent_files(entry, job.format, dialect, summary.columns, survey.listing)
    except UnreadableError as error:
        failure = error
    if job.format in TEXTS and (options.check_contents or _checks_quotes(survey, job)):
        failure = _closer_look(job, dialect, summary.rows, failure, contents=options.check_contents)
    elif options.check_contents and failure and NOT_WEBDATASET in str(failure):
        failure = _damaged_member(job) or failure
    if failure is None:
        return Scan(digests, summary.rows, columns=summary.columns, proven=proven, absent=absent)
    damaged = isinstance(failure, DamagedError) or (
        options.check_contents and isinstance(failure, CutShortError)
    )
    return Scan(digests, summary.rows, str(failure), damaged=damaged, columns=summary.columns)


def _checks_quotes(survey: Survey, job: Job) -> bool:
    """A stray quote in a TSV file joins rows, which would hide them from the checks of columns."""
    return survey.options.reads_columns and job.format == "tsv"


def _damaged_member(job: Job) -> UnreadableError | None:
    """Checks the members of an archive whose samples are malformed, which must not hide a damaged one."""
    from headrace.datasets.contents.proofs import prove

    try:
        with storage.open_seekable(job.entry) as file:
            prove(file, job.entry.path, job.format)
    except UnreadableError as error:
        return error
    return None


def _closer_look(
    job: Job, dialect: Dialect, rows: int | None, failure: UnreadableError | None, *, contents: bool
) -> UnreadableError | None:
    """Returns a text file's most serious problem. A malformed row must not hide that it is truncated."""
    from headrace.datasets.contents import text

    if isinstance(failure, DamagedError):
        return failure
    try:
        with storage.open_seekable(job.entry) as file:
            if job.format == "tsv" and (failure is None or isinstance(failure, CutShortError)):
                text.check_quotes(file, dialect, rows)
            if contents and not isinstance(failure, CutShortError):
                text.check_end(file, job.format, dialect, malformed=failure is not None)
    except CutShortError as error:
        return CutShortError(f"{error}, and before that {failure}") if failure else error
    except UnreadableError as error:
        return error
    return failure


def _one_pass(
    job: Job, dialect: Dialect, digests: dict[str, str], advance: Advance, *, unpack: bool
) -> tuple[Summary | None, str]:
    """Returns the rows, or None where they need seeking, and any damage at the file's ends.

    It fills in `digests`, even of a file that it refuses.
    """
    entry, counting = job.entry, job.format not in ("", "image")
    summary: Summary | None = Summary(1 if job.format == "image" else None)
    failure, head, tail, hole = None, b"", None, None
    if job.algorithms or unpack or (counting and job.format not in ("parquet", "zip")):
        with storage.open_stream(entry) as stream:
            reader = HashingReader(stream, entry.size, job.algorithms, advance, job.format in TEXTS)
            if counting or unpack:
                from headrace.datasets.contents.containers import check_compressed
                from headrace.datasets.rows import columnar, files

                try:
                    if unpack:
                        check_compressed(cast(BinaryIO, reader))
                    else:
                        summary = files.count_forwards(cast(BinaryIO, reader), job.format, dialect)
                except columnar.NeedsSeekingError:
                    summary = None
                except UnreadableError as error:
                    failure = error
            digests |= reader.finish()
        if reader.size != entry.size:
            raise ChangedError(f"{storage.display(entry.location)} changed while it was being checked")
        head, tail, hole = reader.head, reader.tail, reader.hole
    else:
        advance(entry.size)
        if counting:
            summary = None
        elif job.format or entry.size < POINTER_BYTES or is_data_name(entry.path):
            with storage.open_seekable(entry) as file:
                head = file.read(HEAD_BYTES)
    if _is_in_use(job) and (
        damage := damage_by_size(entry.path, entry.size, job.format)
        or damage_in(entry.path, job.format, head, tail, hole)
    ):
        return summary, damage
    if failure:
        raise failure
    return summary, ""


def _by_seeking(job: Job, dialect: Dialect) -> Summary:
    from headrace.datasets.rows.files import count_seeking

    with storage.open_seekable(job.entry) as file:
        return count_seeking(file, job.format, dialect)


def _is_in_use(job: Job) -> bool:
    """Says whether damage to this file matters. It does not for system, hidden or leftover Spark files."""
    return bool(job.splits) or (job.content and not is_skipped(job.entry.path))
