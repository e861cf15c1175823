"""Reads a safetensors file: a length, that much JSON, and data that the JSON's offsets cover exactly."""

import json
from collections import Counter
from typing import Any

from headrace.models.files import DamagedError, OpenFile, truncated
from headrace.models.formats import Options
from headrace.models.formats.weights import Part, element_count, lone_header
from headrace.models.header import ModelHeader, Tensor, listed

# The format's own limit.
MAX_HEADER_BYTES = 100_000_000

# The name that the summary uses in every format, and the bits in one element.
_DTYPES = {
    "BOOL": ("bool", 8),
    **{f"U{bits}": (f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"I{bits}": (f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 16),
    "C64": ("complex64", 64),
    "F4": ("float4e2m1", 4),
    "F6_E2M3": ("float6e2m3", 6),
    "F6_E3M2": ("float6e3m2", 6),
    "F8_E4M3": ("float8e4m3fn", 8),
    "F8_E4M3FNUZ": ("float8e4m3fnuz", 8),
    "F8_E5M2": ("float8e5m2", 8),
    "F8_E5M2FNUZ": ("float8e5m2fnuz", 8),
    "F8_E8M0": ("float8e8m0", 8),
}


def read(file: OpenFile, options: Options) -> ModelHeader:
    return lone_header(file, read_part(file))


def read_part(file: OpenFile) -> Part:
    start = 8 + int.from_bytes(file.reader.head[:8], "little")
    if start - 8 > MAX_HEADER_BYTES:
        raise DamagedError(
            f"has a header of {start - 8:,} bytes, and safetensors allows {MAX_HEADER_BYTES:,}"
        )
    if start > file.size:
        raise truncated(file.size, f"its header of {start:,} bytes")
    data = file.read(0, start)
    try:
        table = json.loads(data[8:].decode(), object_pairs_hook=_without_repeats)
        # Python accepts an escaped lone surrogate and safetensors does not. Encoding one raises.
        if b"\\u" in data:
            json.dumps(table, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"is damaged: its header is not valid JSON ({error})") from None
    metadata = table.pop("__metadata__", None)
    metadata = {} if metadata is None else metadata
    if not isinstance(metadata, dict) or not all(isinstance(text, str) for text in metadata.values()):
        raise DamagedError("is damaged: its __metadata__ does not map text to text")
    tensors = [_tensor(name, entry, start) for name, entry in table.items()]
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.stored_bytes))
    end, misplaced = start, []
    for tensor in tensors:
        if tensor.offset != end:
            misplaced.append(tensor.name)
        end = max(end, (tensor.offset or 0) + (tensor.stored_bytes or 0))
    sizes = [(one, _bits(one.dtype)) for one in tensors]
    misfits = [one.name for one, bits in sizes if bits and one.elements * bits != 8 * (one.stored_bytes or 0)]
    damage = [
        *listed("Tensor data overlaps or leaves a hole", misplaced),
        *listed("Tensor data does not fit its dtype and shape", misfits),
        *listed("A dtype is not one that safetensors has", [one.dtype for one, bits in sizes if not bits]),
    ]
    if file.size > end:
        damage.append(
            f"{file.name} has {file.size - end:,} bytes after its last tensor, which safetensors refuses"
        )
    parameters = sum(tensor.elements for tensor in tensors)
    return Part("safetensors", data, tensors, end, parameters, end - start, metadata, damage=damage)


_bits = dict(_DTYPES.values()).get


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError(f"it repeats the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r}")
    return table


def _tensor(name: str, entry: Any, start: int) -> Tensor:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [begin, end]} if (
            all(type(number) is int for number in (begin, end, *shape)) and 0 <= begin <= end < 2**64
        ):
            dtype, bits = _DTYPES.get(code) or (f"unknown({code})", 0)
            elements = element_count(name, shape)
            size = (elements * bits + 7) // 8 if bits else end - begin
            return Tensor(
                name, dtype, tuple(shape), elements, size, name, "raw_data", None, start + begin, end - begin
            )
    raise DamagedError(f"is damaged: the tensor {name!r} lacks a valid dtype, shape or data_offsets")
