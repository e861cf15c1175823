"""Chooses the rows of a relation: those that `where` selects, and under `missing: drop` have both ends."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.graphs.inputs.contents import Batch, Table
from headrace.graphs.inputs.schema.columns import Columns
from headrace.graphs.inputs.schema.document import Word
from headrace.graphs.inputs.schema.features import texts_of
from headrace.graphs.inputs.tables.values import MISSING_MARKS
from headrace.graphs.model import Array
from headrace.graphs.remarks import Remarks, quoted
from headrace.phrases import first_few

# With a leading zero it is a code, such as a postcode.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_VALUES_SHOWN = 5


class Selection:
    """Filters the batches of one table.

    Attributes:
        endless: How many rows were left out for lacking a source or a target.
    """

    def __init__(self, table: Table, columns: Columns, drops_endless: bool, remarks: Remarks) -> None:
        self._table, self._where, self._remarks = table, columns.where, remarks
        self._ends = [columns.roles[role] for role in ("src", "dst")] if drops_endless else []
        self._seen: Mapping[int, dict[str, None]] = {at: {} for at, _ in columns.where}
        self._unmatched = dict.fromkeys((at, word) for at, wanted in columns.where for word in wanted)
        self.endless = 0

    def of(self, batch: Batch, positions: Sequence[int]) -> Batch:
        if not (self._where or self._ends):
            return batch

        def texts(at: int) -> pa.Array:
            return texts_of(batch.columns[positions.index(at)], batch, "a value")

        chosen = np.ones(len(batch.columns[0]), bool)
        for at, wanted in self._where:
            chosen &= self._matches(at, texts(at), wanted)
        for column in map(texts, self._ends):
            absent = chosen & np.asarray(pc.is_in(column, pa.array([None, *MISSING_MARKS], column.type)))
            self.endless += int(absent.sum())
            chosen &= ~absent
        rows = np.flatnonzero(chosen)
        kept = [column.take(rows) for column in batch.columns]
        return replace(batch, columns=kept, where=lambda row: batch.where(int(rows[row])))

    def why_empty(self) -> str:
        """Ends the sentence "... has no rows"."""
        held = [
            f"{self._table.label(at)} has values such as {first_few([*seen], _VALUES_SHOWN, show=quoted)}"
            for at, seen in self._seen.items()
            if seen
        ]
        return f" that `where` selects: {'; '.join(held)}" if held else ""

    def warn_of_unmatched(self) -> None:
        """A value that no row has is most likely a typing mistake, though a day's file may just lack it."""
        for at in self._seen:
            if texts := [word.text for own, word in self._unmatched if own == at]:
                self._remarks.warn(
                    f"{self._table.name}: `where` asks for {first_few(texts, show=quoted)}, which no row has "
                    f"in {self._table.label(at)}. Correct the value, or remove it from the schema."
                )

    def _matches(self, at: int, column: pa.Array, wanted: Sequence[Word]) -> Array:
        found, seen = pc.unique(column).drop_null().to_pylist(), self._seen[at]
        seen.update(dict.fromkeys(found[: _VALUES_SHOWN - len(seen)]))
        texts, values = {word.text for word in wanted}, {_value(w.text) for w in wanted if not w.is_quoted}
        same = [text for text in found if text in texts or _value(text) in values]
        for word in wanted:
            if word.text in same or (not word.is_quoted and _value(word.text) in map(_value, same)):
                self._unmatched.pop((at, word), None)
        bare = {_bare(text) for text in texts if isinstance(_value(text), str)}
        if close := sorted({text for text in found if _bare(text) in bare} - set(same)):
            self._remarks.warn(
                f"{self._table.name}: `where` leaves out the rows in which {self._table.label(at)} is "
                f"{quoted(close[0])}. To take them too, give it a list of values."
            )
        return np.asarray(pc.is_in(column, pa.array(same, column.type)))


def _value(text: str) -> str | Decimal:
    """`5` and `5.0` are one value, and so are `true` and `TRUE`."""
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    return text.lower() if text.lower() in ("true", "false") else text


def _bare(text: str) -> str:
    """Drops what typing changes without meaning to: case, Unicode form, outer spaces and a full stop."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")
