"""Walks a model exactly, drops its large tensor payloads, and notes where every payload lies.

Only the messages on the way down to a tensor are entered. Protobuf itself parses what is kept, so field
order, merged messages and unknown fields mean what they mean to `onnx.load`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from google.protobuf.message import DecodeError

from headrace.models.files import DamagedError
from headrace.models.formats.onnx.merged import holds_no_data
from headrace.models.formats.onnx.schema import messages
from headrace.models.formats.onnx.wire import FIXED32, FIXED64, LENGTH, VARINT, Cursor, Source

# Shape inference reads small tensors (shapes, axes, pads), so payloads up to this size are kept.
SMALL_PAYLOAD_BYTES = 1024
# Protobuf's own limit, about 32 subgraphs inside each other.
MAX_DEPTH = 100
# Nodes, attributes, graphs and tensors together. Large language models have under 100,000.
MAX_MESSAGES = 2_000_000
# Tensor values that are stored one to a field, as strings are. They cannot be skipped in one jump.
MAX_SINGLE_VALUES = 10_000_000

# Field names and list indexes, from the model down to a message: ("graph", "initializer", 3).
Path = tuple[str | int, ...]


def _key(number: int, wire: int = LENGTH) -> int:
    return number << 3 | wire


# For each kind of message, by key: the field's name, the kind that it holds, and whether it repeats.
_WAYS_DOWN: dict[str, dict[int, tuple[str, str, bool]]] = {
    "model": {
        _key(7): ("graph", "graph", False),
        _key(20): ("training_info", "training", True),
        _key(25): ("functions", "function", True),
    },
    "training": {_key(1): ("initialization", "graph", False), _key(2): ("algorithm", "graph", False)},
    "function": {_key(7): ("node", "node", True), _key(11): ("attribute_proto", "attribute", True)},
    "graph": {
        _key(1): ("node", "node", True),
        _key(5): ("initializer", "tensor", True),
        _key(15): ("sparse_initializer", "sparse", True),
    },
    "node": {_key(5): ("attribute", "attribute", True)},
    "attribute": {
        _key(5): ("t", "tensor", False),
        _key(6): ("g", "graph", False),
        _key(10): ("tensors", "tensor", True),
        _key(11): ("graphs", "graph", True),
        _key(22): ("sparse_tensor", "sparse", False),
        _key(23): ("sparse_tensors", "sparse", True),
    },
    "sparse": {_key(1): ("values", "tensor", False), _key(2): ("indices", "tensor", False)},
}


def _key_starts(kind: str) -> bytes:
    """Returns a pattern for the first byte of any way down from `kind`, however long its key is written."""
    return b"[%b]" % re.escape(bytes(byte for key in _WAYS_DOWN[kind] for byte in (key, key | 0x80)))


# A message without such bytes holds no tensor and need not be entered. Most nodes are passed this way.
_SIGNS = {
    "attribute": re.compile(_key_starts("attribute")),
    "node": re.compile(_key_starts("node") + b".*?" + _key_starts("attribute"), re.DOTALL),
}

# By key, packed and not: the field's name, and the width of a value where that is fixed.
_PAYLOADS = {
    _key(number, wire): (name, width)
    for number, name, width, single in [
        (4, "float_data", 4, FIXED32),
        (5, "int32_data", 1, VARINT),
        (6, "string_data", 1, LENGTH),
        (7, "int64_data", 1, VARINT),
        (9, "raw_data", 1, LENGTH),
        (10, "double_data", 8, FIXED64),
        (11, "uint64_data", 1, VARINT),
    ]
    for wire in (LENGTH, single)
}
PAYLOAD_FIELDS = sorted({name for name, _ in _PAYLOADS.values()})

# An attribute's floats, ints and strings, one field a value: a tree ensemble has millions.
_LIST_ITEMS = frozenset({_key(7, FIXED32), _key(8, VARINT), _key(9)})
_LONG_ATTRIBUTE_BYTES = 512
# A longer run of nodes or of external tensors is left to protobuf.
_SHORT_RUN = 8


@dataclass(slots=True)
class Part:
    """The data in one payload field of one tensor: where it starts, its bytes, and in how many pieces."""

    offset: int
    size: int = 0
    pieces: int = 0


# By field name. A valid tensor has one part at most.
Payload = dict[str, Part]


@dataclass(frozen=True)
class Walked:
    """The result of a walk.

    Attributes:
        model: The parsed model, without its large payloads.
        data: The same, as bytes.
        size: The length of the whole file.
        payloads: Where each tensor's data is in the file.
        graphs: The path of every graph and function.
        spans: The ranges of `data` that hold the fields of the main graph and of its initializers.
    """

    model: Any
    data: bytes
    size: int
    payloads: dict[Path, Payload]
    graphs: list[Path]
    spans: dict[Path, list[tuple[int, int]]]

    @cached_property
    def tensors(self) -> dict[Path, Any]:
        stored = self.model.graph.initializer
        return {
            path: stored[path[2]] if path[1] == "initializer" else follow(self.model, path)
            for path in self.payloads
        }


def walk(source: Source, size: int | None, jump_graph: Callable[[int, int], None] | None = None) -> Walked:
    """Reads a whole model, but for its large payloads.

    With `jump_graph`, the main graph is left empty, and that is called with its range instead.

    Raises:
        DamagedError: It does not parse, or is past a limit.
    """
    cursor = Cursor(source, size)
    walker = _Walker(cursor, jump_graph)
    walker.enter("model", (), 0, cursor.end)
    data = cursor.finish()
    return Walked(_parse(data), data, cursor.end, walker.payloads, list(walker.graphs), walker.spans)


def _parse(data: bytes) -> Any:
    """Parses a model, and refuses protobuf that lacks what every ONNX model has."""
    try:
        model = messages().ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(f"is damaged, or not an ONNX model: {error}") from None
    if not model.HasField("graph"):
        raise DamagedError("has no graph: it is truncated, or not an ONNX model")
    if model.ir_version < 1:
        raise DamagedError("has no ir_version: it is damaged, or not an ONNX model")
    # The opsets follow the graph, so this is how a file that was cut right after its graph looks.
    if model.ir_version >= 3 and not model.opset_import:
        raise DamagedError("has no opset_import: it is truncated after its graph, or not a valid model")
    return model


def follow(message: Any, path: Path) -> Any:
    """Returns the message at the end of a path."""
    for step in path:
        message = message[step] if isinstance(step, int) else getattr(message, step)
    return message


class _Walker:
    def __init__(self, cursor: Cursor, jump_graph: Callable[[int, int], None] | None) -> None:
        self.payloads: dict[Path, Payload] = {}
        # A graph that is written twice is merged, so its lists go on counting.
        self.graphs: dict[Path, dict[str, int]] = {}
        self.spans: dict[Path, list[tuple[int, int]]] = {("graph",): [], ("graph", "initializer"): []}
        self._cursor = cursor
        self._jump_graph = jump_graph
        self._messages = self._pieces = 0

    def enter(self, kind: str, path: Path, at: int, end: int, depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise DamagedError(f"nests messages over {MAX_DEPTH} deep, which protobuf does not read")
        cursor, ways = self._cursor, _WAYS_DOWN[kind]
        counts = self.graphs.setdefault(path, {}) if kind in ("graph", "function") else {}
        long = kind == "attribute" and end - at > _LONG_ATTRIBUTE_BYTES
        one_by_one = at
        for key, start, body, stop in cursor.fields(at, end, {*ways, *_LIST_ITEMS} if long else ways):
            if key not in ways:
                if long and self._only_lists(start, end):
                    return
                long = False
                continue
            name, inner, repeats = ways[key]
            if kind == "graph" and inner != "sparse" and start >= one_by_one:
                run, count = cursor.run(start, end)
                one_by_one = start + len(run)
                if count > _SHORT_RUN and holds_no_data(run):
                    self._count(count)
                    first = counts.get(name, -1) + 1
                    counts[name] = first + count - 1
                    if inner == "tensor":
                        self.payloads.update(
                            {(*path, name, index): {} for index in range(first, first + count)}
                        )
                        self._note_span((*path, name), start - cursor.dropped, one_by_one - cursor.dropped)
                    cursor.pass_over(one_by_one)
                    continue
            self._count(1)
            index = counts[name] = counts.get(name, -1) + 1
            if inner in _SIGNS and cursor.lacks(_SIGNS[inner], body, stop):
                continue
            below: Path = (*path, name, index) if repeats else (*path, name)
            dropped = cursor.dropped
            if inner == "tensor":
                self._tensor(below, body, stop)
            elif self._jump_graph and below == ("graph",):
                cursor.drop(body, stop)
                self._jump_graph(body, stop)
            else:
                self.enter(inner, below, body, stop, depth + 1)
            if cursor.dropped != dropped:
                cursor.shorten(start, body, cursor.dropped - dropped, dropped)
            if depth < 2:
                self._note_span((*path, name), start - dropped, stop - cursor.dropped)

    def _note_span(self, field: Path, start: int, end: int) -> None:
        if field in self.spans:
            self.spans[field].append((start, end))

    def _count(self, messages: int) -> None:
        self._messages += messages
        if self._messages > MAX_MESSAGES:
            raise DamagedError(f"has over {MAX_MESSAGES:,} nodes, attributes and tensors, which is the limit")

    def _only_lists(self, start: int, end: int) -> bool:
        """Says whether the rest of an attribute holds no tensor or graph. Protobuf is far quicker at this."""
        try:
            rest = messages().AttributeProto.FromString(self._cursor.peek(start, end))
        except DecodeError:
            return False
        names = {name for name, _, _ in _WAYS_DOWN["attribute"].values()}
        return not any(described.name in names for described, _ in rest.ListFields())

    def _tensor(self, path: Path, at: int, end: int) -> None:
        parts = self.payloads.setdefault(path, {})
        for key, start, body, stop in self._cursor.fields(at, end, _PAYLOADS):
            name, width = _PAYLOADS[key]
            if (stop - body) % width:
                raise DamagedError(f"is damaged: the {name} at byte {start:,} ends inside a value")
            self._pieces += 1
            if self._pieces > MAX_SINGLE_VALUES:
                raise DamagedError(
                    f"has over {MAX_SINGLE_VALUES:,} unpacked tensor values, which is the limit"
                )
            # A second raw_data replaces the first; the other fields add up.
            if name == "raw_data" or name not in parts:
                parts[name] = Part(body)
            part = parts[name]
            part.size += stop - body
            part.pieces += 1
            if part.size > SMALL_PAYLOAD_BYTES:
                self._cursor.drop(start, stop)
