"""Accounts for an ONNX model's weights: how many there are, and whether their files are whole."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from headrace import storage
from headrace.formats.detect import HEAD_BYTES
from headrace.models.files import DamagedError, OpenFile, is_inside, measured
from headrace.models.formats.onnx.header.placeholders import LIFTED, is_absent
from headrace.models.formats.onnx.walker import Walked, follow
from headrace.models.header import MAX_EXACT, ModelFile, Tensor, listed, total_bytes

MAX_EXTERNAL_FILES = 100_000

# By operator of com.microsoft: its input of packed weights, and those of their scales and zero points.
_PACKED = {"MatMulNBits": (1, (2, 3, 4)), "MatMulBnb4": (1, (2,)), "GatherBlockQuantized": (0, (2, 3))}


def external_files(file: OpenFile, tensors: tuple[Tensor, ...]) -> tuple[list[ModelFile], list[str]]:
    """Looks at each external file once. Returns their states, and what is wrong with them."""
    ends: dict[str, list[int | None]] = {}
    for one in tensors:
        if one.file is not None:
            ends.setdefault(one.file, []).append(one.stored_bytes and (one.offset or 0) + one.stored_bytes)
    needs: dict[str, int | None] = {}
    for name, some in ends.items():
        if not name.startswith("#"):
            path = posixpath.normpath(name) if is_inside(name) else name
            known = needs.get(path, 0)
            needs[path] = None if known is None or None in some else max(known, *(end or 0 for end in some))
    if len(needs) > MAX_EXTERNAL_FILES:
        raise DamagedError(f"names over {MAX_EXTERNAL_FILES:,} external files, which is the limit")
    if not needs:
        return [], []

    def look(path: str, other: OpenFile) -> tuple[ModelFile, str] | str:
        if _links_out(file, other):
            return "is a link to a file outside the model's folder, which onnxruntime refuses"
        return measured(path, other, needs[path])

    found = file.beside(list(needs), look, HEAD_BYTES)
    states = [
        (ModelFile(path, None, needs[path], "missing"), f"{path or repr(path)} {one}")
        if isinstance(one, str)
        else one
        for path, one in zip(needs, found, strict=True)
    ]
    return [state for state, _ in states], [fault for _, fault in states if fault]


def _links_out(model: OpenFile, data: OpenFile) -> bool:
    """The hub's cache links both the model and its data into one other folder, and that is allowed."""
    own, other = storage.local_path(model.location), storage.local_path(data.location)
    if own is None or other is None:
        return False
    return {own.parent.resolve(), own.resolve().parent}.isdisjoint(other.resolve().parents)


def weightless(walked: Walked, tensors: tuple[Tensor, ...]) -> tuple[str, ...]:
    """Returns a warning if the file is itself a header. Call it before `mark_absent_data`."""
    if any(entry.key == LIFTED for entry in walked.model.metadata_props):
        return ("This is a header, not a model: its weights were turned into inputs",)
    marked = [
        one.name or one.path
        for one, proto in zip(tensors, walked.tensors.values(), strict=True)
        if (one.file[:1] == "#" if one.file is not None else one.dtype == "string" and is_absent(proto))
    ]
    return listed("This is a header, not a model, as it lacks the data of its weights", marked)


def totals(
    walked: Walked, tensors: tuple[Tensor, ...], operators: Mapping[str, Mapping[str, int]]
) -> tuple[int, int | None]:
    """Returns the parameters and their bytes. Tensors that name one range of an external file count once."""
    distinct = {
        (one.file, one.offset, one.stored_bytes) if one.file and one.file != "#omitted" else one.path: one
        for one in tensors
    }.values()
    parameters = sum([one.elements for one in distinct])
    if _PACKED.keys() & operators.get("com.microsoft", {}).keys():
        by_name = {one.name: one for one in distinct}
        counts = dict(_true_counts(walked, by_name))
        parameters += sum(count - by_name[name].elements for name, count in counts.items())
    size = total_bytes([one.stored_bytes for one in distinct])
    return min(parameters, MAX_EXACT), size if size is None or size <= MAX_EXACT else None


def _true_counts(walked: Walked, stored: Mapping[str, Tensor]) -> Iterator[tuple[str, int]]:
    for node in (node for path in walked.graphs for node in follow(walked.model, path).node):
        if node.op_type not in _PACKED or node.domain != "com.microsoft":
            continue
        (packed, companions), names = _PACKED[node.op_type], dict(enumerate(node.input))
        if weights := stored.get(names.get(packed, "")):
            yield weights.name, _unpacked(weights, node)
            yield from ((names[at], 0) for at in companions if names.get(at) and names[at] in stored)


def _unpacked(weights: Tensor, node: Any) -> int:
    stated = {attribute.name: int(attribute.i) for attribute in node.attribute}
    if stated.get("K", 0) > 0 and stated.get("N", 0) > 0:
        return stated["K"] * stated["N"]
    return (
        weights.elements * 8 // max(stated.get("bits", 4), 1)
        if weights.dtype == "uint8"
        else weights.elements
    )
