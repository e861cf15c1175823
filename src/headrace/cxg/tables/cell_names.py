"""Finds the column of a table that names the cells, and matches its rows with them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from headrace.cxg.columns import Rows
from headrace.cxg.names import listing
from headrace.errors import InputError

# This heading settles which column names the cells. It is what a CXG calls them.
_KEY = "name_0"
_CELL_HEADINGS = re.compile(r"(cell[ _.]?(id|name|barcode)?|barcode|obs_name)s?", re.IGNORECASE)
# These headings are used for cell names too. If the names are numbers, they could also mean row numbers.
_ROW_HEADINGS = re.compile(r"|id|_?index|(row[ _.]?)?names?", re.IGNORECASE)
_BARCODE = re.compile("[ACGT]{12,}")
_SAMPLE = 1000


class CellNames:
    """Matches the rows of the table called `table` with cells."""

    def __init__(self, cells: NDArray[np.object_], table: str) -> None:
        self.table, self.cells = table, cells.tolist()
        self.known = dict(zip(self.cells, range(len(cells)), strict=True))

    def fullest(self, columns: Mapping[int, list[str]]) -> int:
        """Returns the column that holds the most cell names."""
        known = self.known.keys()
        holding = [n for n, texts in columns.items() if not known.isdisjoint(map(str.strip, texts))]
        if not holding:
            raise InputError(
                f"no column of {self.table} holds cell names, such as {listing(self.cells[:2])}. "
                f"{self._likely_cause(columns)}"
            )
        if len(holding) == 1:
            return holding[0]
        return max(holding, key=lambda n: len(known & map(str.strip, columns[n])))

    def _likely_cause(self, columns: Mapping[int, list[str]]) -> str:
        by_barcode = {found[0]: cell for cell in self.cells if (found := _BARCODE.search(cell))}
        for text in (text for texts in columns.values() for text in texts[:_SAMPLE]):
            if (found := _BARCODE.search(text)) and found[0] in by_barcode:
                return f"It has {text!r} for {by_barcode[found[0]]!r}: give both the same prefix and suffix"
        first = [text for text in next(iter(columns.values()), []) if text][:3]
        return f"Its first column starts with {listing(first)}"

    def key(self, fullest: int, columns: Mapping[int, list[str]], headings: Mapping[int, str]) -> int:
        """Returns the column of cell names. If several differing columns could be it, the headings decide."""
        rivals = [n for n in columns if n == fullest or self._is_rival(columns[n], columns[fullest])]
        exact = [n for n in rivals if headings.get(n) == _KEY]
        patterns = [_CELL_HEADINGS] if self.cells[0].isdecimal() else [_CELL_HEADINGS, _ROW_HEADINGS]
        usual = [n for n in rivals if any(pattern.fullmatch(headings.get(n, "")) for pattern in patterns)]
        if len(rivals) == 1 or exact:
            return (exact or rivals)[0]
        vague = any(_ROW_HEADINGS.fullmatch(headings.get(n, "")) for n in rivals if n not in usual)
        if len(usual) == 1 and not vague:
            return usual[0]
        named = " and ".join(repr(headings[n]) if headings.get(n) else f"column {n + 1}" for n in rivals)
        raise InputError(
            f"{named} of {self.table} each hold cell names, and they differ. "
            f"Give the heading {_KEY} to the one that says which cell a row is about"
        )

    def _is_rival(self, texts: list[str], fullest: list[str]) -> bool:
        step = len(texts) // _SAMPLE + 1
        pairs = zip(map(str.strip, texts[::step]), map(str.strip, fullest[::step]), strict=True)
        others = [text for text, cell in pairs if cell in self.known]
        if sum(text in self.known for text in others) <= len(others) / 2:
            return False
        named = [
            (text, cell) for text, cell in zip(texts, fullest, strict=True) if text.strip() in self.known
        ]
        # A column of counts or of nearest neighbours repeats itself.
        unique = len({text for text, _ in named}) > 0.95 * len(named)
        return unique and any(text.strip() != cell.strip() for text, cell in named)

    def match(self, keys: list[str], same: Callable[[int, int], bool]) -> tuple[Rows, list[str]]:
        """Returns each cell's row or -1, and the keys that match no cell. Repeats must be the `same`."""
        cells = np.fromiter(map(self.known.get, keys, repeat(-1)), np.int64, len(keys))
        named = np.flatnonzero(cells >= 0)
        rows = np.full(len(self.cells), -1, np.int64)
        rows[cells[named]] = named
        again = named[rows[cells[named]] != named].tolist()
        if clashes := {keys[row]: None for row in again if not same(row, int(rows[cells[row]]))}:
            raise InputError(f"{self.table} has differing rows for one cell: {listing(clashes)}")
        uses = Counter(self.cells if len(self.known) < len(self.cells) else ())
        if repeated := [cell for cell, times in uses.items() if times > 1 and rows[self.known[cell]] >= 0]:
            raise InputError(
                f"{self.table} cannot be matched, because several cells share a name: {listing(repeated)}"
            )
        return rows, list(dict.fromkeys(keys[row] for row in np.flatnonzero(cells < 0).tolist()))
