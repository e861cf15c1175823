"""Turns a parsed model into plain values."""

import functools
from collections import Counter
from operator import attrgetter
from typing import Any

from headrace.models.files import DamagedError
from headrace.models.formats.onnx.merged import standard_types
from headrace.models.formats.onnx.schema import dtype_name, packed_size, text
from headrace.models.formats.onnx.walker import SMALL_PAYLOAD_BYTES, Path, Payload, Walked, follow
from headrace.models.header import MAX_EXACT, STANDARD_DOMAIN, Tensor, Value, listed

EXTERNAL = 1
_MANY_NODES = 1000
_FIXED_WIDTH = frozenset({"raw_data", "float_data", "double_data", "external", "none"})
# The field of each dtype whose values, unless they are raw, do not belong in `int32_data`.
_OWN_FIELDS = {
    **dict.fromkeys(("float32", "complex64"), "float_data"),
    **dict.fromkeys(("float64", "complex128"), "double_data"),
    **dict.fromkeys(("uint32", "uint64"), "uint64_data"),
    "int64": "int64_data",
    "string": "string_data",
}


def opsets(model: Any) -> dict[str, int]:
    """Returns each domain's version. If a domain is listed twice, ONNX says that the higher applies."""
    # Opsets came with IR version 3; before it there was only the first.
    versions = {} if model.opset_import else {STANDARD_DOMAIN: 1}
    for entry in sorted(model.opset_import, key=attrgetter("version")):
        if not 0 <= entry.version <= MAX_EXACT:
            raise DamagedError(f"is damaged: it imports the opset {entry.version}")
        versions[text(entry.domain) or STANDARD_DOMAIN] = entry.version
    return dict(sorted(versions.items()))


def interface(graph: Any) -> dict[str, Any]:
    """Returns the fields of a header that describe a graph's inputs and outputs."""
    stored = {tensor.name for tensor in graph.initializer}
    stored.update(sparse.values.name for sparse in graph.sparse_initializer)
    held = {text(info.name): _item_shape(info.type) for info in (*graph.input, *graph.output)}
    return {
        "inputs": tuple(_value(info) for info in graph.input if info.name not in stored),
        "optional_inputs": tuple(_value(info) for info in graph.input if info.name in stored),
        "outputs": tuple(map(_value, graph.output)),
        "item_shapes": {name: shape for name, shape in held.items() if shape is not None},
    }


def _value(info: Any) -> Value:
    return Value(text(info.name), _type_name(info.type), _shape(info.type))


def _shape(described: Any) -> tuple[int | str | None, ...] | None:
    kind = described.WhichOneof("value")
    if kind in ("tensor_type", "sparse_tensor_type") and getattr(described, kind).HasField("shape"):
        return tuple(_dimension(dimension) for dimension in getattr(described, kind).shape.dim)
    return None


def _item_shape(described: Any) -> tuple[int | str | None, ...] | None:
    """Returns the shape of the tensors inside a sequence, an optional value or a map."""
    shape = None
    while (kind := described.WhichOneof("value")) in ("sequence_type", "optional_type", "map_type"):
        described = (
            described.map_type.value_type if kind == "map_type" else getattr(described, kind).elem_type
        )
        shape = _shape(described)
    return shape


def _dimension(dimension: Any) -> int | str | None:
    # Some exporters write -1 for a dimension that is free.
    if dimension.HasField("dim_value") and dimension.dim_value >= 0:
        return int(dimension.dim_value)
    return text(dimension.dim_param) or None


def _type_name(described: Any) -> str:
    match described.WhichOneof("value"):
        case "tensor_type":
            return dtype_name(described.tensor_type.elem_type)
        case "sparse_tensor_type":
            return f"sparse({dtype_name(described.sparse_tensor_type.elem_type)})"
        case "sequence_type":
            return f"sequence({_type_name(described.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type_name(described.optional_type.elem_type)})"
        case "map_type":
            return (
                f"map({dtype_name(described.map_type.key_type)}, {_type_name(described.map_type.value_type)})"
            )
        case "opaque_type":
            return f"opaque({text(described.opaque_type.domain)}, {text(described.opaque_type.name)})"
    return "unknown"


def operators(walked: Walked) -> dict[str, dict[str, int]]:
    """Counts the nodes of every graph and function by domain and type."""
    counts: Counter[tuple[str | bytes, str | bytes]] = Counter()
    for path in walked.graphs:
        nodes = follow(walked.model, path).node
        if (
            path == ("graph",)
            and len(nodes) > _MANY_NODES
            and (types := standard_types(walked.data, len(nodes)))
        ):
            counts.update({("", operator): count for operator, count in types.items()})
        else:
            counts.update(map(attrgetter("domain", "op_type"), nodes))
    by_domain: dict[str, Counter[str]] = {}
    for (domain, operator), count in counts.items():
        by_domain.setdefault(text(domain) or STANDARD_DOMAIN, Counter())[text(operator)] += count
    return {domain: dict(found.most_common()) for domain, found in sorted(by_domain.items())}


def tensors(walked: Walked) -> tuple[Tensor, ...]:
    """Describes every tensor, in the order of `walked.payloads`.

    Raises:
        DamagedError: Dimensions or an external range are impossible.
    """
    protos = walked.tensors
    found = tuple(
        [_tensor(walked.model, path, protos[path], parts) for path, parts in walked.payloads.items()]
    )
    if sum([tensor.elements for tensor in found]) > MAX_EXACT:
        raise DamagedError("is damaged: its tensors claim over 2^53 elements")
    return found


def misfits(walked: Walked, found: tuple[Tensor, ...]) -> tuple[str, ...]:
    """Names the tensors whose data is too much or too little, as far as their descriptions show it."""
    cases = []
    for tensor, (path, payload) in zip(found, walked.payloads.items(), strict=True):
        name, encoding, stored = tensor.name or tensor.path, tensor.encoding, tensor.stored_bytes
        if stored and encoding in payload and _in_wrong_field(tensor):
            cases.append(f"{name} is {tensor.dtype} and has its values in {encoding}")
        elif encoding in _FIXED_WIDTH:
            if stored not in (None, tensor.bytes):
                cases.append(f"{name} needs {tensor.bytes:,} bytes and has {stored:,}")
        elif encoding in payload and not tensor.dtype.startswith("unknown"):
            # Each value takes 1 to 10 bytes. Types of under a byte share a value.
            part, kept = payload[encoding], len(getattr(walked.tensors[path], encoding))
            least, most = (kept, kept) if part.size <= SMALL_PAYLOAD_BYTES else (part.size // 10, part.size)
            if encoding == "string_data":
                least = most = part.pieces
            elif tensor.bytes is not None and tensor.bytes < tensor.elements:
                least, most = 0, most * tensor.elements // tensor.bytes + 1
            if not least <= tensor.elements <= most:
                cases.append(f"{name} does not have its {tensor.elements:,} values")
    return listed("Tensor data does not fit its dtype and shape", cases)


def _in_wrong_field(tensor: Tensor) -> bool:
    if tensor.encoding == "raw_data":
        return tensor.dtype == "string"
    own = _OWN_FIELDS.get(tensor.dtype, "int32_data")
    return tensor.encoding != own and not tensor.dtype.startswith("unknown")


def _tensor(model: Any, path: Path, proto: Any, payload: Payload) -> Tensor:
    if len(path) == 3 and path[1] == "initializer":
        where, name = f"graph.initializer[{path[2]}]", text(proto.name)
    else:
        where = "".join([f"[{step}]" if isinstance(step, int) else f".{step}" for step in path])[1:]
        name = _name(model, path, proto)
    shape = tuple(proto.dims[:])
    if shape and min(shape) < 0:
        raise DamagedError(f"is damaged: the tensor at {where} has the dimension {min(shape)}")
    dtype, elements, packed = _measures(proto.data_type, shape)
    file: str | None = None
    if proto.data_location == EXTERNAL:
        entries = {entry.key: entry.value for entry in proto.external_data[:]}
        encoding, file = "external", text(entries.get("location", ""))
        offset: int | None = _number(entries.get("offset"), "offset", where)
        # The runtimes treat a length of 0 as if none were given.
        stored = _number(entries.get("length"), "length", where) or packed
    else:
        parts = {name: part for name, part in payload.items() if part.size} or payload
        encoding = "+".join(parts) or "none"
        stored = sum([part.size for part in parts.values()])
        starts = [part.offset for part in parts.values() for _ in range(min(part.pieces, 2))]
        offset = starts[0] if len(starts) == 1 else None
    size = stored if packed is None else packed
    return Tensor(name, dtype, shape, elements, size, where, encoding, file, offset, stored)


@functools.lru_cache(maxsize=256)
def _measures(code: int, shape: tuple[int, ...]) -> tuple[str, int, int | None]:
    elements = 1
    for size in shape:
        elements *= size
        # Capped, so that a long list of huge dimensions cannot make this slow.
        if elements > MAX_EXACT:
            elements = MAX_EXACT + 1
    return dtype_name(code), elements, packed_size(code, elements)


def _number(given: Any, key: str, where: str) -> int:
    if not given or not (digits := given.strip()):
        return 0
    if digits.isdigit() and digits.isascii() and len(digits) <= 19:
        return int(digits)
    raise DamagedError(f"is damaged: the external tensor at {where} has the {key} {text(digits)[:40]!r}")


def _name(model: Any, path: Path, proto: Any) -> str:
    """Returns the name by which the graph knows a tensor."""
    if path[-1] in ("values", "indices"):
        name = _name(model, path[:-1], follow(model, path[:-1]).values)
        return name if path[-1] == "values" else f"{name} (indices)"
    if path[-3:-2] == ("attribute",) and isinstance(path[-1], str):
        node = follow(model, path[:-3])
        if node.output and (node.op_type == "Constant" or not proto.name):
            suffix = "" if node.op_type == "Constant" else f" ({text(follow(node, path[-3:-1]).name)})"
            return text(node.output[0]) + suffix
    return text(proto.name)
