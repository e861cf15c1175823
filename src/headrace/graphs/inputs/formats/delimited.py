"""Delimited text as people save it. Arrow splits regular blocks; any other goes line by line."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from headrace.errors import InputError
from headrace.graphs.inputs.contents import Batch, Table
from headrace.graphs.inputs.files import File
from headrace.graphs.inputs.formats.quoted_cells import one_line_rows, with_guarded_spaces
from headrace.graphs.inputs.formats.text_lines import (
    SPACES,
    UNIT_SEPARATOR,
    blocks,
    cells_of,
    guess_delimiter,
    raw_cells_of,
    single_spaced,
)
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.inputs.tables.values import is_date, looks_numeric
from headrace.graphs.inputs.tables.vectors import looks_like_a_list
from headrace.graphs.model import Array
from headrace.graphs.remarks import quoted
from headrace.phrases import counted

_SAMPLE_LINES = 100
_TITLE_LINES = 6
_EMPTY_ROW = r"[ \t,;]*"
# A spreadsheet's errors start with # too.
_COMMENT = r"[ \t]*(?:%|#(?!N/A|NAME\?|[A-Z/0]+!|##+[\t,;]\d))"


def read_edges(file: File, options: EdgeOptions) -> Table:
    return DelimitedText(file, options.mark, options.remap_ids).table(options.is_header, options.header)


def read_features(file: File, options: FeatureOptions) -> Table:
    edge_list = options.edge_list or EdgeOptions()
    return DelimitedText(file, edge_list.mark, options.remap_ids).table(options.is_header, edge_list.header)


class DelimitedText:
    """An open text file. Where ids are text (`text_ids`), a row could be mistaken for a comment.

    `rest` is what is left of the file from `first_line` on, if its start has been read.
    """

    def __init__(
        self,
        file: File,
        delimiter: str,
        text_ids: bool = False,
        first_line: int = 1,
        rest: Iterator[bytes] | None = None,
    ) -> None:
        self._file = file
        self._delimiter = delimiter
        self._text_ids = text_ids
        self._line = first_line
        self._blocks = one_line_rows(blocks(file) if rest is None else rest, file, first_line)
        self._names: list[str] | None = None
        # Of the first row: its line, its columns, and those up to its last value.
        self._first = self._width = self._filled = 0

    def table(self, is_known: Callable[[Sequence[str]], bool], header: bool | None) -> Table:
        """`is_known` recognises a row of column names. With `header` None, the rows decide on a header."""
        block, comments = self._skip_comments()
        # The first row may come at the very end of a block.
        block += next(self._blocks, b"")
        lines = _sample(block, self._line)
        self._delimiter = self._delimiter or guess_delimiter([text for _, text in lines])
        if len(mark := self._delimiter) > 1:
            self._delimiter = UNIT_SEPARATOR
            self._blocks = (
                own.replace(mark.encode(), UNIT_SEPARATOR.encode()) for own in chain([block], self._blocks)
            )
            block = next(self._blocks)
            lines = _sample(block, self._line)
        rows = [self._cells(text, number) for number, text in lines]
        if rows:
            self._first, self._width = self._line, len(rows[0])
            self._filled = max((place + 1 for place, cell in enumerate(rows[0]) if cell), default=0)
        if header is None and rows and not is_known(rows[0]):
            for (number, _), row in zip(lines[:_TITLE_LINES], rows, strict=False):
                if is_known(row):
                    raise InputError(
                        f"{self._file.name}, line {number} looks like the header, but line {self._line} is "
                        "above it: remove any title lines, or start them with #"
                    )
        if rows and (_is_header(rows, is_known) if header is None else header):
            self._names = rows.pop(0)
            self._file.remarks.note(f"{self._file.name}: line {self._line} is taken as the header.")
            block, self._line = block.partition(b"\n")[2], self._line + 1
        elif rows and comments:
            names = cells_of(comments[-1].lstrip("#% \t").replace('"', ""), self._delimiter)
            if header is None and len(names) == self._width and is_known(names):
                self._names = names
                comments.pop()
        for comment in comments if self._text_ids else ():
            if self._could_be_row(comment):
                self._file.remarks.warn(
                    f"{self._file.name}: {quoted(comment)} is taken as a comment; if it is a row, quote it."
                )
        self._blocks = chain([block], self._blocks)
        sample = [(row + [""] * self._width)[: self._width] for row in rows]
        return Table(
            self._file.name,
            self._names,
            [pa.string()] * self._width,
            self._batches,
            sample,
            comments=comments,
        )

    def _skip_comments(self) -> tuple[bytes, list[str]]:
        """Returns the block that starts with the first row, and the last comments before it."""
        comments: list[str] = []
        for block in self._blocks:
            start = 0
            for line in io.BytesIO(block):
                text = line.decode(errors="replace").rstrip("\n")
                if stated := re.fullmatch(r'"?sep=([\t;,|])"?', text):
                    self._delimiter = self._delimiter or stated[1]
                elif _is_comment(text):
                    comments = [*comments[-_SAMPLE_LINES:], text]
                elif not re.fullmatch(_EMPTY_ROW, text):
                    return block[start:], comments
                start, self._line = start + len(line), self._line + 1
        return b"", comments

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        rows = size = 0
        for block in self._blocks:
            if not block:
                continue
            size += len(block)
            block = with_guarded_spaces(block) if self._text_ids else block
            block = single_spaced(block) if self._delimiter == SPACES else block
            starts, lengths = _line_spans(block)
            firsts = np.frombuffer(block, np.uint8)[starts]
            if np.isin(firsts, np.frombuffer(b"#% \t,;", np.uint8), kind="table").any():
                block = self._without_comments(block)
                starts, lengths = _line_spans(block)
            numbers = self._line + np.flatnonzero(lengths)
            self._line += len(lengths)
            if len(numbers):
                rows += len(numbers)
                columns = self._by_arrow(block, positions, len(numbers)) or self._by_line(
                    block, positions, numbers
                )
                yield Batch(
                    columns, partial(self._where, numbers), rows * self._file.size // size, is_text=True
                )

    def _where(self, numbers: Array, row: int) -> str:
        return f"{self._file.name}, line {numbers[row]}"

    def _without_comments(self, block: bytes) -> bytes:
        """Empties comments and rows with no values. Every line keeps its number."""

        def emptied(match: re.Match[bytes]) -> bytes:
            text = match[0][1:].decode(errors="replace")
            if self._text_ids and _is_comment(text) and self._could_be_row(text):
                number = self._line + block.count(b"\n", 0, match.start())
                raise InputError(
                    f"{self._file.name}, line {number}: {quoted(text)} could be a comment or a row. "
                    "Put the id in double quotes, or a space after the comment mark"
                )
            return b"\n"

        return re.sub(rb"\n(?:%b[^\n]*|[ \t,;]+(?=\n))" % _COMMENT.encode(), emptied, b"\n" + block)[1:]

    def _could_be_row(self, comment: str) -> bool:
        cells = cells_of(comment.replace('"', ""), self._delimiter)
        return len(cells) == self._width and bool(re.match(r"[#%]\w", cells[0]))

    def _by_arrow(self, block: bytes, positions: Sequence[int], rows: int) -> list[pa.Array] | None:
        if b'"' in block and not re.fullmatch(self._well_quoted, block):
            return None
        names = [str(position) for position in range(self._width)]
        wanted = [names[position] for position in positions]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        return (
            [column.chunk(0) for column in table.columns] if len(table.column(0).chunk(0)) == rows else None
        )

    @property
    def _well_quoted(self) -> bytes:
        """Text whose quotes each enclose a whole cell on one line. Arrow passes over any others."""
        edge = b"[^\n%b]" % re.escape(self._delimiter).encode()
        return rb'(?:[^"]++|(?<!%b)"(?:[^"\n]++|"")*+"(?!%b))*+' % (edge, edge)

    def _by_line(self, block: bytes, positions: Sequence[int], numbers: Array) -> list[pa.Array]:
        columns: list[list[bytes]] = [[] for _ in positions]
        lines = filter(None, block.decode(errors="surrogateescape").split("\n"))
        for number, line in zip(numbers.tolist(), lines, strict=True):
            cells = self._cells(line, number, raw_cells_of)
            # Delimiters at the end of a line may come and go.
            if any(map(str.strip, cells[self._width :])) or len(cells) < max(
                self._filled, max(positions) + 1
            ):
                raise InputError(
                    f"{self._file.name}, line {number}: {quoted(line)} has "
                    f"{counted(len(cells), 'column')}, but line {self._first} has {self._width}. "
                    "Correct the row, or start it with # if it is not data"
                )
            for column, position in zip(columns, positions, strict=True):
                column.append(cells[position].encode(errors="surrogateescape"))
        return [pa.array(column, pa.binary()).view(pa.string()) for column in columns]

    def _cells(self, line: str, number: int, split: Callable[[str, str], list[str]] = cells_of) -> list[str]:
        try:
            return split(line, self._delimiter)
        except csv.Error:
            raise InputError(
                f"{self._file.name}, line {number}: a quote in {quoted(line)} does not enclose a whole cell"
            ) from None


def _is_comment(line: str) -> bool:
    return bool(re.match(_COMMENT, line))


def _line_spans(block: bytes) -> tuple[Array, Array]:
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    return starts, ends - starts


def _sample(block: bytes, first_line: int) -> list[tuple[int, str]]:
    """The first rows, with their line numbers."""
    rows = []
    for number, line in enumerate(io.BytesIO(block), first_line):
        text = line.decode(errors="replace").rstrip("\n")
        if not _is_comment(text) and not re.fullmatch(_EMPTY_ROW, text):
            rows.append((number, text))
        if len(rows) == _SAMPLE_LINES:
            break
    return rows


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or is_date(cell) or looks_like_a_list(cell)


def _is_header(rows: Sequence[Sequence[str]], is_known: Callable[[Sequence[str]], bool]) -> bool:
    first, rest = rows[0], [row for row in rows[1:] if len(row) >= len(rows[0])]
    if is_known(first):
        return True
    counting = [str(number) for number in range(len(first))]
    # pandas names unnamed columns 0, 1, 2 and leaves its index unnamed.
    if len(first) > 1 and list(first) == ["", *counting[:-1]]:
        return True
    if rest and list(first) == counting and all("." in cell for cell in rest[0]):
        return True
    numeric = [
        place
        for place, name in enumerate(first)
        if name and rest and all(_is_value(row[place]) for row in rest) and any(row[place] for row in rest)
    ]
    return bool(numeric) and not any(_is_value(first[place]) for place in numeric)
