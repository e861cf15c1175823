"""Parses a schema document. Every value keeps its line, so that all mistakes can be listed together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import yaml

from headrace.errors import InputError
from headrace.formats.text import decode
from headrace.graphs.model import BATCH_ATTRIBUTES, NANOSECONDS, EdgeType, is_type_name
from headrace.graphs.remarks import bracketed
from headrace.phrases import counted, suggestion

_MAX_DEPTH = 20
_MISTAKES_SHOWN = 50

_TABLE_KEYS = ("file", "header", "delimiter", "features", "categories", "fill")
_NODE_KEYS = (*_TABLE_KEYS, "id", "missing")
_EDGE_KEYS = (
    *_TABLE_KEYS,
    "type",
    "src",
    "dst",
    "time",
    "weight",
    "reverse",
    "undirected",
    "where",
    "missing",
)
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Word(NamedTuple):
    """A value as it is written, so that `1984` and `no` stay text."""

    text: str
    line: int
    is_quoted: bool = False


class Mistakes:
    """What is wrong with one document."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.found: set[tuple[int, str]] = set()

    def add(self, line: int, text: str) -> None:
        self.found.add((line, text))

    def refuse(self) -> None:
        """Raises if there is any."""
        lines = [f"line {line}: {text}" for line, text in sorted(self.found)]
        if len(lines) == 1:
            raise InputError(f"{self.name}, {lines[0]}")
        if lines:
            shown = "\n".join(f"  {line}" for line in lines[:_MISTAKES_SHOWN])
            raise InputError(f"{self.name} has {counted(len(lines), 'mistake')}:\n{shown}")


@dataclass(frozen=True)
class TableSpec:
    """One entry's file, and what its columns mean.

    Attributes:
        roles: The column that the entry names for `id`, `src`, `dst`, `time` or `weight`.
        features: For each, one column, or a list of columns and patterns.
        where: Only rows with one of these values in this column count.
        drops_endless: Whether a row without a source or a target is skipped.
    """

    file: Word
    header: bool | None
    delimiter: str
    roles: Mapping[str, Word]
    features: Mapping[str, Word | list[Word]]
    categories: Sequence[Word]
    fill: float | None
    where: Sequence[tuple[Word, Sequence[Word]]] = ()
    drops_endless: bool = False


@dataclass(frozen=True)
class NodeSpec:
    name: str
    table: TableSpec | None = None
    missing: str = "refuse"


@dataclass(frozen=True)
class EdgeSpec:
    type: EdgeType
    table: TableSpec
    reverse: str
    undirected: bool


@dataclass
class Schema:
    nodes: list[NodeSpec] = field(default_factory=list)
    edges: list[EdgeSpec] = field(default_factory=list)
    time_unit: str = ""


def parse_schema(data: bytes, mistakes: Mistakes) -> Schema:
    """Returns the entries that could be understood. Raises only for a document that is not YAML."""
    try:
        text, depth = decode(data), 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise InputError(
                    f"{mistakes.name} is nested more than {_MAX_DEPTH} deep, the most for a schema"
                )
        root = yaml.compose(text, yaml.SafeLoader)
    except UnicodeError:
        raise InputError(f"{mistakes.name} is not UTF-8: save it as UTF-8") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{mistakes.name}{place}: this is not valid YAML: {problem}") from None
    if root is None:
        raise InputError(f"{mistakes.name} is empty: a schema document has `nodes` and `edges`")
    return _Parser(mistakes).schema(root)


class _Parser:
    def __init__(self, mistakes: Mistakes) -> None:
        self._mistakes = mistakes
        self._relations: set[EdgeType] = set()

    def schema(self, root: yaml.Node) -> Schema:
        top = self._fields(root, "the schema", ("nodes", "edges", "time_unit"))
        schema = Schema(time_unit=self._choice(top, "time_unit", list(NANOSECONDS)))
        for name, entry in self._entries(top.get("nodes"), "`nodes`"):
            schema.nodes.append(self._node(self._name(name), entry))
        declared = [node.name for node in schema.nodes]
        edges = top.get("edges")
        if edges is not None and not isinstance(edges, yaml.SequenceNode):
            self._wrong(edges, "`edges` must be a list, with a dash before each relation")
        elif edges is not None:
            schema.edges += filter(None, (self._edge(entry, declared) for entry in edges.value))
        if not declared:
            names = dict.fromkeys(name for edge in schema.edges for name in edge.type[::2])
            schema.nodes += map(NodeSpec, names)
        if not (schema.nodes or self._mistakes.found):
            self._wrong(root, "the schema has no `nodes` and no `edges`")
        return schema

    def _node(self, name: str, entry: yaml.Node) -> NodeSpec:
        fields = self._fields(entry, f"the node type {name!r}", _NODE_KEYS)
        missing = self._choice(fields, "missing", ["refuse", "zeros", "drop"]) or "refuse"
        return NodeSpec(name, self._table(entry, fields) if fields.keys() - {"missing"} else None, missing)

    def _edge(self, entry: yaml.Node, declared: Sequence[str]) -> EdgeSpec | None:
        fields = self._fields(entry, "a relation", _EDGE_KEYS)
        table, undirected = self._table(entry, fields), self._truth(fields, "undirected")
        if self._choice(fields, "missing", ["refuse", "drop"]) == "drop" and table:
            table = replace(table, drops_endless=True)
        given = fields.get("type")
        if not isinstance(given, yaml.SequenceNode) or len(words := self._words(given, "`type`")) != 3:
            self._wrong(given or entry, "a relation needs `type: [source type, name, target type]`")
            return None
        source, name, target = map(self._name, words)
        for word in words[::2]:
            if declared and word.text not in declared:
                hint = suggestion(word.text, declared, repr) or f". Add `{word.text}: {{}}` if it has no file"
                self._mistakes.add(word.line, f"{word.text!r} is not one of the types under `nodes`{hint}")
        reverse = self._name(back) if (back := self._word(fields.get("reverse"), "`reverse`")) else ""
        if source == target and reverse == name:
            reverse, undirected = "", True
        if undirected and (source != target or reverse):
            self._wrong(entry, "`undirected` is for a relation within one type, in place of `reverse`")
        for key in [(source, name, target)] + ([(target, reverse, source)] if reverse else []):
            if key in self._relations:
                self._wrong(given, f"the relation {bracketed(key)} is there a second time")
            self._relations.add(key)
        return EdgeSpec((source, name, target), table, reverse, bool(undirected)) if table else None

    def _table(self, entry: yaml.Node, fields: Mapping[str, yaml.Node]) -> TableSpec | None:
        words = {
            key: word
            for key in ("file", "delimiter", "fill", "id", "src", "dst", "time", "weight")
            if (word := self._word(fields.get(key), f"`{key}`"))
        }
        reserved = BATCH_ATTRIBUTES | {
            made for key, made in (("time", "time"), ("weight", "edge_weight")) if key in words
        }
        features: dict[str, Word | list[Word]] = {}
        for name, given in self._entries(fields.get("features"), "`features`"):
            if name.text in reserved or name.text.startswith("_"):
                self._mistakes.add(
                    name.line, f"a feature cannot be named {name.text!r}, which PyG's batches use"
                )
            if columns := self._words(given, f"the feature {name.text!r}"):
                features[name.text] = columns if isinstance(given, yaml.SequenceNode) else columns[0]
        where = [
            (column, self._words(value, "a value of `where`"))
            for column, value in self._entries(fields.get("where"), "`where`")
        ]
        categories = self._words(fields["categories"], "`categories`") if "categories" in fields else []
        header, fill = self._truth(fields, "header"), self._number(words.pop("fill", None))
        if "file" not in fields:
            self._wrong(entry, "`file` is missing")
        if "file" not in words:
            return None
        file, delimiter = words.pop("file"), words.pop("delimiter", Word("", 0)).text
        return TableSpec(file, header, delimiter, words, features, categories, fill, where)

    def _fields(self, node: yaml.Node, what: str, known: Sequence[str]) -> dict[str, yaml.Node]:
        fields = {}
        for key, value in self._entries(node, what):
            if key.text in known:
                fields[key.text] = value
            else:
                hint = suggestion(key.text, known, repr) or f". It takes {', '.join(known)}"
                self._mistakes.add(key.line, f"{what} has no setting {key.text!r}{hint}")
        return fields

    def _entries(self, node: yaml.Node | None, what: str) -> list[tuple[Word, yaml.Node]]:
        if node is None or node.tag.endswith(":null"):
            return []
        if not isinstance(node, yaml.MappingNode):
            self._wrong(node, f"{what} must be written as `name: value` pairs")
            return []
        entries: dict[str, tuple[Word, yaml.Node]] = {}
        for key, value in node.value:
            if word := self._word(key, "a name"):
                if word.text in entries:
                    self._wrong(key, f"{word.text!r} is there a second time")
                entries[word.text] = word, value
        return list(entries.values())

    def _words(self, node: yaml.Node, what: str) -> list[Word]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not items:
            self._wrong(node, f"{what} is an empty list")
        return [word for item in items if (word := self._word(item, what))]

    def _word(self, node: yaml.Node | None, what: str) -> Word | None:
        if isinstance(node, yaml.ScalarNode) and node.value:
            return Word(node.value, node.start_mark.line + 1, bool(node.style))
        if node is not None:
            self._wrong(node, f"{what} needs a single value")
        return None

    def _name(self, word: Word) -> str:
        if not is_type_name(word.text):
            allowed = "up to 100 letters, digits, spaces, dots, dashes and single underscores"
            self._mistakes.add(word.line, f"{word.text!r} cannot be a name: use {allowed}")
        return word.text

    def _choice(self, fields: Mapping[str, yaml.Node], key: str, choices: Sequence[str]) -> str:
        word = self._word(fields.get(key), f"`{key}`")
        if word and word.text.lower() not in choices:
            self._mistakes.add(word.line, f"`{key}` must be one of {', '.join(choices)}, not {word.text!r}")
            return ""
        return word.text.lower() if word else ""

    def _truth(self, fields: Mapping[str, yaml.Node], key: str) -> bool | None:
        return _TRUTHS.get(self._choice(fields, key, list(_TRUTHS)))

    def _number(self, word: Word | None) -> float | None:
        try:
            return None if word is None else float(word.text.lower().replace(".nan", "nan"))
        except ValueError:
            assert word is not None
            self._mistakes.add(word.line, f"`fill` must be a number or nan, not {word.text!r}")
            return None

    def _wrong(self, node: yaml.Node, text: str) -> None:
        self._mistakes.add(node.start_mark.line + 1, text)
