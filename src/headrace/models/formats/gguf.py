"""Reads a GGUF file, and the other parts of a split one: keys, then a table of tensors, then their data."""

import json
import struct
from collections import Counter
from typing import Any

from headrace.models.files import DamagedError, Front, OpenFile
from headrace.models.formats import NUMBERED, Options
from headrace.models.formats.weights import (
    MAX_RANK,
    Part,
    assemble,
    element_count,
    own_shard,
    read_shards,
    require_whole,
)
from headrace.models.header import ModelHeader, Tensor, listed

# A tokenizer of 260,000 words takes about 15 MiB.
MAX_HEADER_BYTES = 128 * 2**20
# This applies separately to keys, to tensors and to arrays.
MAX_ENTRIES = 1_000_000
MAX_DEPTH = 8
# A longer array is given as its length and type.
_SHOWN_ITEMS = 16
# The limits of llama.cpp. Some other readers allow more.
_LLAMA_NAME_BYTES, _LLAMA_RANK = 63, 4

_STRING, _ARRAY = 8, 9
# By a value's type: its name and its code in `struct`.
_VALUES = {
    0: ("uint8", "B"),
    1: ("int8", "b"),
    2: ("uint16", "H"),
    3: ("int16", "h"),
    4: ("uint32", "I"),
    5: ("int32", "i"),
    6: ("float32", "f"),
    7: ("bool", "?"),
    _STRING: ("string", ""),
    _ARRAY: ("array", ""),
    10: ("uint64", "Q"),
    11: ("int64", "q"),
    12: ("float64", "d"),
}
# By a tensor's type: its name, and the elements and the bytes in one block.
_DTYPES = {
    0: ("float32", 1, 4),
    1: ("float16", 1, 2),
    28: ("float64", 1, 8),
    30: ("bfloat16", 1, 2),
    24: ("int8", 1, 1),
    25: ("int16", 1, 2),
    26: ("int32", 1, 4),
    27: ("int64", 1, 8),
    2: ("Q4_0", 32, 18),
    3: ("Q4_1", 32, 20),
    6: ("Q5_0", 32, 22),
    7: ("Q5_1", 32, 24),
    8: ("Q8_0", 32, 34),
    9: ("Q8_1", 32, 40),
    41: ("Q1_0", 128, 18),
    10: ("Q2_K", 256, 84),
    11: ("Q3_K", 256, 110),
    12: ("Q4_K", 256, 144),
    13: ("Q5_K", 256, 176),
    14: ("Q6_K", 256, 210),
    15: ("Q8_K", 256, 292),
    34: ("TQ1_0", 256, 54),
    35: ("TQ2_0", 256, 66),
    16: ("IQ2_XXS", 256, 66),
    17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98),
    19: ("IQ1_S", 256, 50),
    20: ("IQ4_NL", 32, 18),
    21: ("IQ3_S", 256, 110),
    22: ("IQ2_S", 256, 82),
    23: ("IQ4_XS", 256, 136),
    29: ("IQ1_M", 256, 56),
    39: ("MXFP4", 32, 17),
    40: ("NVFP4", 64, 36),
}
_NOT_A_PART = "It is named as one part of several, but has no split.count. If it is a whole model, rename it"


def read(file: OpenFile, options: Options) -> ModelHeader:
    own = read_part(file)
    count = _number(own, "split.count", 1)
    numbered = NUMBERED.search(file.name)
    if count <= 1:
        # Its siblings are taken to be the same model, and would go unread.
        gaps = [_NOT_A_PART] if numbered and int(numbered[2]) > 1 else []
        return assemble(file, [own_shard(file, own)], own.data, gaps)
    if not numbered:
        raise DamagedError(
            f"is one of {count:,} parts, and the others cannot be found: name the parts "
            f"NAME-00001-of-{count:05}.gguf and so on"
        )
    paths = [NUMBERED.sub(f"-{number + 1:05}-of-{count:05}", file.name) for number in range(count)]
    others = iter(read_shards(file, [path for path in paths if path != file.name]))
    shards = [own_shard(file, own) if path == file.name else next(others) for path in paths]
    parts = require_whole(file, shards)
    strays = [
        path
        for number, (path, part) in enumerate(zip(paths, parts, strict=True))
        if (_number(part, "split.no", -1), _number(part, "split.count", 1)) != (number, count)
    ]
    gaps = list(listed("A part's name disagrees with its split.no or split.count", strays))
    found = sum(len(part.tensors) for part in parts)
    if (stated := _number(parts[0], "split.tensors.count", found)) != found:
        gaps.append(f"The parts hold {found:,} tensors, and split.tensors.count is {stated:,}")
    return assemble(file, shards, parts[0].data, gaps)


def read_part(file: OpenFile) -> Part:
    fields = _Fields(Front(file, MAX_HEADER_BYTES))
    tensor_count, key_count = fields.count(24), fields.count(13)
    keys = [(fields.text(), fields.value(fields.number("I"))) for _ in range(key_count)]
    table = [fields.tensor() for _ in range(tensor_count)]
    end = fields.front.position
    alignment = dict(keys).get("general.alignment", 32)
    if type(alignment) is not int or alignment <= 0 or alignment & (alignment - 1):
        raise DamagedError(f"is damaged: its general.alignment is {alignment!r}, not a power of two")
    start = end + -end % alignment
    tensors = [_tensor(*entry, start) for entry in table]
    needs, misplaced = end, []
    for tensor in sorted(tensors, key=lambda one: (one.offset, one.bytes or 0)):
        if (offset := tensor.offset or 0) < needs or offset % alignment:
            misplaced.append(tensor.name)
        needs = max(needs, offset + (tensor.bytes or 0))
    names = Counter(name for name, _ in keys), Counter(tensor.name for tensor in tensors)
    unknown = [f"{tensor.name} is {tensor.dtype}" for tensor in tensors if tensor.bytes is None]
    long = [tensor.name for tensor in tensors if len(tensor.name.encode()) > _LLAMA_NAME_BYTES]
    deep = [tensor.name for tensor in tensors if len(tensor.shape) > _LLAMA_RANK]
    return Part(
        "gguf",
        bytes(fields.front.data[:end]),
        tensors,
        needs,
        sum(tensor.elements for tensor in tensors),
        sum(tensor.bytes or 0 for tensor in tensors),
        {
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in keys
        },
        gaps=listed("The file's length cannot be checked, as a tensor's type is unknown", unknown),
        damage=[
            *listed("Tensor data overlaps or is not aligned", misplaced),
            *listed("A name is used twice", [name for some in names for name in some if some[name] > 1]),
        ],
        notes=[
            *listed(f"llama.cpp refuses a tensor's name of over {_LLAMA_NAME_BYTES} bytes", long),
            *listed(f"llama.cpp refuses a tensor of over {_LLAMA_RANK} dimensions", deep),
        ],
    )


def _number(part: Part, key: str, default: int) -> int:
    text = part.metadata.get(key)
    if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 7):
        raise DamagedError(f"is damaged: its {key} is {text[:40]!r}")
    return default if text is None else int(text)


def _tensor(name: str, shape: tuple[int, ...], code: int, offset: int, start: int) -> Tensor:
    elements = element_count(name, shape)
    dtype, block, block_bytes = _DTYPES.get(code) or (f"unknown({code})", 1, 0)
    if (shape[-1] if shape else 1) % block:
        raise DamagedError(f"is damaged: the rows of {name!r} are not whole blocks of {dtype}")
    size = elements // block * block_bytes if block_bytes else None
    return Tensor(name, dtype, shape, elements, size, name, "raw_data", None, start + offset, size)


class _Fields:
    """Reads a header's values one after the other, in the byte order that its version shows."""

    def __init__(self, front: Front) -> None:
        self.front = front
        version = front.read(8)[4:]
        self._order = ">" if version[:3] == bytes(3) else "<"
        self._arrays = 0
        if (number := struct.unpack(self._order + "I", version)[0]) not in (2, 3):
            raise DamagedError(f"is GGUF of version {number:,}, and only versions 2 and 3 are read")

    def number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self.front.read(struct.calcsize(code)))[0]

    def count(self, least_bytes: int) -> int:
        """Reads how many keys or tensors follow, each of at least so many bytes."""
        if (count := int(self.number("Q"))) > MAX_ENTRIES:
            raise DamagedError(f"claims {count:,} keys or tensors, and the limit is {MAX_ENTRIES:,}")
        self.front.reach(self.front.position + count * least_bytes)
        return count

    def text(self) -> str:
        return self.front.read(self.number("Q")).decode(errors="backslashreplace")

    def tensor(self) -> tuple[str, tuple[int, ...], int, int]:
        name, rank = self.text(), self.number("I")
        if rank > MAX_RANK:
            raise DamagedError(f"is damaged: the tensor {name[:200]!r} has {rank:,} dimensions")
        innermost_first = [self.number("Q") for _ in range(rank)]
        return name, tuple(reversed(innermost_first)), self.number("I"), self.number("Q")

    def value(self, kind: int, depth: int = 0) -> Any:
        code = self._code(kind)
        if kind != _ARRAY:
            return self.number(code) if code else self.text()
        self._arrays += 1
        if depth >= MAX_DEPTH or self._arrays > MAX_ENTRIES:
            raise DamagedError(f"has over {MAX_ENTRIES:,} arrays or nests them over {MAX_DEPTH} deep")
        kind, count = self.number("I"), self.number("Q")
        code = self._code(kind)
        least = count * struct.calcsize(code or "Q")
        self.front.reach(self.front.position + least)
        if count <= _SHOWN_ITEMS or kind == _ARRAY:
            items = [self.value(kind, depth + 1) for _ in range(count)]
        elif code:
            self.front.position += least
        else:
            self._skip_texts(count)
        return items if count <= _SHOWN_ITEMS else f"[{count:,} values of type {_VALUES[kind][0]}]"

    def _code(self, kind: int) -> str:
        if kind not in _VALUES:
            raise DamagedError(
                f"is damaged: a value before byte {self.front.position:,} has the type {kind:,}"
            )
        return _VALUES[kind][1]

    def _skip_texts(self, count: int) -> None:
        """Skips strings. A tokenizer has hundreds of thousands of them, so this loop is most of the work."""
        length_at, data, at = (
            struct.Struct(self._order + "Q").unpack_from,
            self.front.data,
            self.front.position,
        )
        for left in range(count, 0, -1):
            if at + 8 > len(data):
                self.front.reach(at + 8 * left)
            at += 8 + length_at(data, at)[0]
        self.front.reach(at)
        self.front.position = at
