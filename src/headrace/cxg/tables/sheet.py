"""Splits a CSV file, as a spreadsheet, R or pandas saves one, into rows of text."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice

from headrace import storage
from headrace.errors import InputError
from headrace.formats.compression import decompressed
from headrace.formats.detect import HEAD_BYTES, Kind, detect
from headrace.formats.text import decode

# A table is held in memory, at about ten times its size.
MAX_BYTES = 2_000_000_000
# Where two split the rows equally well, the earlier wins: the others also occur inside values.
_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Sheet:
    """Every row of a file, blank ones too, so that `rows[0]` is row 1 in a spreadsheet."""

    name: str
    delimiter: str
    rows: list[tuple[str, ...]]
    has_line_breaks: bool

    def too_wide(self, row: int, header_row: int) -> InputError:
        """Returns the error for a row with more values than the header. Rows count from 1."""
        return InputError(
            f"row {row:,} of {self.name} has more values than the header in row {header_row}. "
            f"If a value contains {self.delimiter!r}, put it in quotation marks"
        )


def read_bytes(location: str) -> bytes:
    """Reads a whole table, compressed or not."""
    name = storage.display(location)
    with storage.open_stream(location) as stream:
        plain, pieces, size = decompressed(stream, name), [], 0
        while piece := plain.read(1 << 24):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_BYTES:
                raise InputError(f"{name} is over {MAX_BYTES / 1e9:.0f} GB: keep only the columns to publish")
    return b"".join(pieces)


def read_sheet(data: bytes, name: str) -> Sheet:
    """Raises `InputError` for anything but delimited text."""
    if kind := detect(data[:HEAD_BYTES]):
        advice = ". Save an Excel workbook as CSV UTF-8" if kind is Kind.ZIP else ""
        raise InputError(f"{name} is not a CSV file: it is {kind.value}{advice}")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text ({error.reason}): save it as CSV UTF-8") from None
    head = text[: 1 << 20]
    delimiter = max(_DELIMITERS, key=lambda sign: _evenness(head, sign))
    if not _evenness(head, delimiter):
        delimiter = " "
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        # The garbage collector soon ignores a tuple of texts, but would go through each list many times.
        rows = list(map(tuple, reader))
    except csv.Error as error:
        raise InputError(
            f"{name} cannot be read at line {reader.line_num:,} ({error}): look for a stray quotation mark"
        ) from None
    return Sheet(name, delimiter, rows, has_line_breaks=reader.line_num > len(rows))


def check_quotes(sheet: Sheet, place: int, known: Container[str]) -> None:
    """Refuses a quoted value that runs over other rows. Such rows have a `known` name in column `place`."""
    for number, row in enumerate(sheet.rows if sheet.has_line_breaks else (), 1):
        for first, text in enumerate(row):
            lines = [line.split(sheet.delimiter) for line in text.splitlines()]
            for fields in [[""] * first + lines[0], *lines[1:]] if len(lines) > 1 else ():
                found = [n for n, field in enumerate(fields) if field.strip() in known]
                # A line with several known names is a note that lists them, not a row.
                if len(fields) > 1 and found == [place]:
                    raise InputError(
                        f"a value in row {number:,} of {sheet.name} runs on over the rows below it: "
                        "look for a stray quotation mark"
                    )


def tidy(text: str) -> str:
    """Normalises Unicode and spaces, so that two texts that look the same become one label."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")).strip()


def is_comment(row: Sequence[str]) -> bool:
    """cellxgene starts the files that it saves with lines of this kind."""
    return bool(row) and row[0].startswith("#")


def _evenness(text: str, delimiter: str) -> int:
    """Counts the first rows that split into the commonest number of values, if that is several."""
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), _SAMPLE_ROWS)
    try:
        widths = Counter(len(row) for row in rows if len(row) > 1 and not is_comment(row))
    except csv.Error:
        return 0
    return max(widths.values(), default=0)
