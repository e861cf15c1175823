"""Finds the columns that a schema names: by name, by number, as a range of numbers, or by a pattern."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from headrace.graphs.inputs.contents import Table
from headrace.graphs.inputs.schema.document import Mistakes, TableSpec, Word
from headrace.graphs.inputs.tables.edge_columns import named_ends
from headrace.graphs.inputs.tables.feature_columns import is_row_number, named_id
from headrace.phrases import first_few, suggestion

_NUMBERS = r"(\d{1,9})(?:-(\d{1,9}))?"


@dataclass(frozen=True)
class Columns:
    """The positions for each part of a `TableSpec`. A feature with a list of columns is a matrix."""

    roles: Mapping[str, int]
    features: Mapping[str, int | list[int]]
    categories: Sequence[int]
    where: Sequence[tuple[int, Sequence[Word]]]

    @property
    def of_features(self) -> list[int]:
        lists = [own if isinstance(own, list) else [own] for own in self.features.values()]
        return list(dict.fromkeys(position for own in lists for position in own))


def names_in(spec: TableSpec) -> list[str]:
    """The names that a header would have."""
    return [word.text for word in _words(spec) if not re.fullmatch(_NUMBERS, word.text)]


def columns_of(table: Table, spec: TableSpec, required: Sequence[str], mistakes: Mistakes) -> Columns:
    """A feature's pattern leaves out the columns that the entry names elsewhere, such as the id and the
    label, and the row numbers that pandas saves.
    """

    def find(word: Word, *, several: bool, but: Container[int] = ()) -> list[int]:
        found = _exactly(table, word.text) or [
            position
            for position, name in enumerate(table.names or ())
            if several
            and name
            and not is_row_number(name)
            and position not in but
            and fnmatchcase(name, word.text)
        ]
        if not found:
            mistakes.add(word.line, _no_column(table, word.text))
        elif len(found) > 1 and (not several or word.text in (table.names or ())):
            mistakes.add(word.line, f"{word.text!r} stands for {len(found)} columns of {table.name}, not one")
        return found or [0]

    roles = {role: find(word, several=False)[0] for role, word in spec.roles.items()}
    usual = _usual_roles(table)
    for role in required:
        if role not in roles and role not in usual:
            mistakes.add(
                spec.file.line, f"the setting `{role}` is missing; {table.name} has {_listed(table)}"
            )
        roles.setdefault(role, usual.get(role, 0))
    single = {word: found[0] for word in _words(spec) if len(found := _exactly(table, word.text)) == 1}
    taken = {*single.values(), *roles.values()}
    if "src" in roles and roles["src"] == roles["dst"] and not mistakes.found:
        mistakes.add(spec.file.line, f"`src` and `dst` are both {table.label(roles['src'])}")
    features: dict[str, int | list[int]] = {}
    for name, given in spec.features.items():
        words = given if isinstance(given, list) else [given]
        found = list(dict.fromkeys(at for word in words for at in find(word, several=True, but=taken)))
        features[name] = found[0] if isinstance(given, Word) and given in single else found
    categories = [at for word in spec.categories for at in find(word, several=True, but=roles.values())]
    where = [(find(word, several=False)[0], value) for word, value in spec.where]
    return Columns(roles, features, categories, where)


def _words(spec: TableSpec) -> list[Word]:
    of_features = [
        word for own in spec.features.values() for word in (own if isinstance(own, list) else [own])
    ]
    return [*spec.roles.values(), *of_features, *(word for word, _ in spec.where)]


def _exactly(table: Table, text: str) -> list[int]:
    if found := [position for position in range(table.width) if table.name_of(position) == text]:
        return found
    if numbers := re.fullmatch(_NUMBERS, text):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        return list(range(first - 1, last)) if 1 <= first <= last <= table.width else []
    return []


def _usual_roles(table: Table) -> dict[str, int]:
    ends = named_ends(table.names) or ((0, 1) if table.width == 2 and not table.names else ())
    return dict(zip(("src", "dst"), ends, strict=False)) | dict(
        zip(["id"], named_id(table.names), strict=False)
    )


def _no_column(table: Table, text: str) -> str:
    hint = suggestion(text, table.names or (), repr) or f"; it has {_listed(table)}"
    return f"{table.name} has no column {text!r}{hint}"


def _listed(table: Table) -> str:
    if not table.names:
        return f"no header, so its columns are 1 to {table.width:,}"
    return first_few([repr(name) for name in table.names], 12)
