"""Recognises a model's inputs and outputs at the end of its graph, without walking up to them.

Protobuf's serialisers write a graph's fields in the order of their numbers, so inputs and outputs follow the
weights. Protobuf does not promise that: the answer is inferred, and None is returned if in doubt.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import Any

from google.protobuf.message import DecodeError

from headrace.models.formats.onnx.schema import messages, packed_size
from headrace.models.formats.onnx.sources import Serial
from headrace.models.formats.onnx.walker import Walked, walk
from headrace.models.formats.onnx.wire import LENGTH, varint
from headrace.storage import RangedReader

_TAILS = (512 * 1024, 4 * 2**20)
_AFTER_GRAPH = 256 * 1024
# A run that starts nearer than this to the edge of what was read may have lost its first inputs.
_MARGIN = 32 * 1024
# With no more inputs than this, any weights among them would have been seen by name.
_FEW_INPUTS = 8
_NAME = re.compile(rb"\x42(?=[\x01-\x7f])")
_INPUT = re.compile(rb"\x5a(?=[\x80-\xff]{0,2}[\x01-\x7f]\x0a)")


class AroundGraph(Serial):
    """Fetches the graph's end together with what follows it."""

    def __init__(self, reader: RangedReader) -> None:
        super().__init__(reader, _AFTER_GRAPH)
        self.graphs: list[tuple[int, int]] = []
        self.tail = b""

    def jump_graph(self, start: int, end: int) -> None:
        self.graphs.append((start, end))
        if len(self.graphs) == 1:
            first = max(start, end - _TAILS[0])
            self.tail = self.read(first, end - first + _AFTER_GRAPH)[: end - first]


def infer_signature(reader: RangedReader) -> tuple[Walked | None, int]:
    """Returns the model with only inputs and outputs in its graph, or None; and the rounds spent."""
    source = AroundGraph(reader)
    walked = walk(source, reader.size, jump_graph=source.jump_graph)
    # Up to IR version 3 every initializer is listed among the inputs too, and only a walk tells them apart.
    if len(source.graphs) > 1 or walked.model.ir_version < 4:
        return None, source.rounds
    (start, end), tail, rounds = source.graphs[0], source.tail, source.rounds
    for length in _TAILS:
        first = max(start, end - length)
        if first < end - len(tail):
            tail = reader.read(first, end - len(tail) - first) + tail
            rounds += 1
        found = _longest_run(tail)
        if found and (first == start or _starts_cleanly(tail, found[0])):
            if _lists_initializers(found[1], end - start, reader.head, tail[: found[0]]):
                break
            walked.model.graph.input.extend(found[1].input)
            walked.model.graph.output.extend(found[1].output)
            return walked, rounds
    return None, rounds


def _longest_run(tail: bytes) -> tuple[int, Any] | None:
    """Finds the first offset from which graph fields 11 to 16, in order, run exactly to the end."""
    passed: set[int] = set()
    for match in _INPUT.finditer(tail):
        at, number = match.start(), 11
        try:
            if not _is_value(tail, at):
                continue
            while at < len(tail) and at not in passed:
                passed.add(at)
                key, body = varint(tail, at)
                if key & 7 != LENGTH or not number <= key >> 3 <= 16:
                    break
                length, body = varint(tail, body)
                at, number = body + length, key >> 3
            if at == len(tail):
                graph = messages().GraphProto.FromString(tail[match.start() :])
                return (match.start(), graph) if graph.output else None
        except (IndexError, ValueError, DecodeError):
            continue
    return None


def _is_value(tail: bytes, at: int) -> bool:
    length, body = varint(tail, at + 1)
    info = messages().ValueInfoProto.FromString(tail[body : body + length])
    return bool(info.name and info.type.WhichOneof("value"))


def _starts_cleanly(tail: bytes, at: int) -> bool:
    """Says that no input was cut off by the start of `tail`. One that long would be text, not binary data."""
    return at >= _MARGIN and re.search(rb"[\x00-\x08]", tail[at - _MARGIN : at]) is not None


def _lists_initializers(graph: Any, graph_bytes: int, *seen: bytes) -> bool:
    """Says whether some inputs look like weights: by a tensor's name in the bytes seen, or by their bulk."""
    names = {name for data in seen for name in _tensor_names(data)}
    if graph.sparse_initializer or any(info.name in names for info in graph.input):
        return True
    types = [info.type.tensor_type for info in graph.input]
    sizes = [packed_size(one.elem_type, prod(size.dim_value for size in one.shape.dim[:8])) for one in types]
    return len(sizes) > _FEW_INPUTS and 2 * sum(size or 0 for size in sizes) > graph_bytes


def _tensor_names(data: bytes) -> Iterator[str]:
    """A name comes right after the dtype where the data is raw, and otherwise right before the next field."""
    for match in _NAME.finditer(data):
        start, end = match.start(), match.end() + 1 + data[match.end()]
        if data[start - 2 : start - 1] == b"\x10" or data[end : end + 1] in (b"\x2a", b"\x5a", b""):
            yield data[start + 2 : end].decode(errors="replace")
