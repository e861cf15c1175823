"""Fetches the few large tensors that a header cannot do without."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError

from headrace.models.files import OpenFile, side_by_side
from headrace.models.formats.onnx.schema import messages
from headrace.models.formats.onnx.walker import SMALL_PAYLOAD_BYTES, Path, Walked, follow
from headrace.models.header import Tensor

# The limits for one tensor that holds a shape, and for all fetched tensors together.
MAX_SHAPE_BYTES, MAX_TOTAL_BYTES = 2**20, 128 * 2**20

# By operator: the inputs whose values decide the shape of its output.
_SHAPING = {
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Split", "SplitToSequence", "TopK", "OneHot"), (1,)),
    **dict.fromkeys(("Squeeze", "Unsqueeze", "CenterCropPad", "AffineGrid"), (1,)),
    **{f"Reduce{kind}": (1,) for kind in ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2")},
    **{f"Reduce{kind}": (1,) for kind in ("LogSum", "LogSumExp", "SumSquare")},
    **dict.fromkeys(("ConstantOfShape", "HannWindow", "HammingWindow", "BlackmanWindow"), (0,)),
    "Slice": (1, 2, 3, 4),
    "Pad": (1, 3),
    "Resize": (3,),
    "Range": (0, 1, 2),
    "Col2Im": (1, 2),
    "MaxUnpool": (2,),
    "DFT": (1, 2),
    "STFT": (1, 3),
    "MelWeightMatrix": (0, 1),
}
# Shape inference evaluates these operators, so their inputs can decide a shape indirectly.
_COMPUTED = frozenset(
    (
        "Gather",
        "Slice",
        "Concat",
        "Cast",
        "Squeeze",
        "Unsqueeze",
        "Identity",
        "Reshape",
        "Add",
        "Sub",
        "Mul",
        "Div",
    )
)


def restore_needed(
    walked: Walked, tensors: tuple[Tensor, ...], file: OpenFile, attributes: bool
) -> set[Path]:
    """Puts back the integers that shape inference reads, and returns the paths of what was put back.

    With `attributes`, also the tensors in attributes other than a Constant's, which cannot become inputs.
    """
    absent = {
        path: one
        for path, one in zip(walked.payloads, tensors, strict=True)
        if (attributes or one.dtype in ("int64", "int32"))
        and (one.file is not None or (one.stored_bytes or 0) > SMALL_PAYLOAD_BYTES)
        and one.offset is not None
        and one.stored_bytes
    }
    shapes = [path for path, one in absent.items() if _may_be_shape(one)]
    names = _shaping_names(walked) if shapes else set()
    wanted = [path for path in shapes if absent[path].name in names]
    wanted += [path for path in absent if attributes and _is_attribute(walked.model, path)]
    by_file: defaultdict[str | None, list[Path]] = defaultdict(list)
    left = MAX_TOTAL_BYTES
    for path in dict.fromkeys(wanted):
        if (size := absent[path].stored_bytes or 0) <= left:
            by_file[absent[path].file].append(path)
            left -= size

    def fetch(name: str | None, source: OpenFile) -> list[tuple[Path, bytes]]:
        def one(path: Path) -> tuple[Path, bytes]:
            return path, source.reader.read(absent[path].offset or 0, absent[path].stored_bytes or 0)

        source.rounds += bool(by_file[name])
        return side_by_side(one, by_file[name])

    found = fetch(None, file)
    if external := [name for name in by_file if name is not None and not name.startswith("#")]:
        found += [pair for some in file.beside(external, fetch, 1) if isinstance(some, list) for pair in some]
    return {path for path, data in found if _put_back(walked.tensors[path], absent[path], data)}


def external_shapes(walked: Walked, tensors: tuple[Tensor, ...], restored: set[Path]) -> list[str]:
    """Names the tensors that shape inference finds in the header, and cannot read in the model itself."""
    found = zip(walked.payloads, tensors, strict=True) if restored else ()
    return [
        one.name
        for path, one in found
        if one.file and path in restored and not _is_attribute(walked.model, path)
    ]


def _may_be_shape(one: Tensor) -> bool:
    return one.dtype in ("int64", "int32") and len(one.shape) <= 1 and (one.bytes or 0) <= MAX_SHAPE_BYTES


def _is_attribute(model: Any, path: Path) -> bool:
    """Says whether a tensor belongs to a node or function, and is not a value of the graph."""
    place = max((at for at, step in enumerate(path) if step in ("attribute", "attribute_proto")), default=0)
    if not place or path[place + 2] in ("g", "graphs"):
        return False
    return path[place] == "attribute_proto" or bool(follow(model, path[:place]).op_type != "Constant")


def _shaping_names(walked: Walked) -> set[str]:
    functions = {(function.domain, function.name) for function in walked.model.functions}
    waiting: list[str] = []
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for node in _nodes(walked):
        operator = node.op_type
        if functions and (node.domain, operator) in functions:
            waiting += node.input
        waiting += [node.input[at] for at in _SHAPING.get(operator, ()) if at < len(node.input)]
        if operator in _COMPUTED and node.output:
            sources[node.output[0]] += node.input
    names = set()
    while waiting:
        names.add(name := waiting.pop())
        waiting += sources.pop(name, ())
    return names


def _nodes(walked: Walked) -> Iterator[Any]:
    for path in walked.graphs:
        yield from follow(walked.model, path).node


def _put_back(proto: Any, described: Tensor, data: bytes) -> bool:
    if len(data) != described.stored_bytes:
        return False
    field = "raw_data" if described.file is not None else described.encoding
    # As bytes, any packed field has the same encoding but for its key.
    encoded = messages().TensorProto(raw_data=data).SerializeToString()
    key = proto.DESCRIPTOR.fields_by_name[field].number << 3 | 2
    try:
        filled = messages().TensorProto.FromString(bytes([key]) + encoded[1:])
    except DecodeError:
        return False
    proto.ClearField(field)
    proto.MergeFrom(filled)
    if described.file is not None:
        proto.ClearField("external_data")
        proto.ClearField("data_location")
    return True
