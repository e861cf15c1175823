"""Puts together the header of a model that is weights alone, from one file or from its shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from headrace import storage
from headrace.models.files import DamagedError, OpenFile, measured
from headrace.models.formats import NUMBERED, recognise
from headrace.models.formats.lookalikes import refuse_other_formats
from headrace.models.formats.packing import unpacked_gain
from headrace.models.header import MAX_EXACT, MissingShardsError, ModelFile, ModelHeader, Tensor, listed
from headrace.phrases import first_few

MAX_SHARDS = 10_000
MAX_RANK = 64


@dataclass
class Part:
    """What the header of one file says. Its tensors name no file yet.

    Attributes:
        data: The header's own bytes.
        needs: The length that the file must have.
        parameters: The elements of its tensors, with tied ones counted once.
        gaps: The reasons why the model is incomplete.
    """

    format: str
    data: bytes
    tensors: list[Tensor]
    needs: int
    parameters: int
    weight_bytes: int
    metadata: dict[str, str] = field(default_factory=dict)
    pickle_globals: Sequence[str] = ()
    gaps: Sequence[str] = ()
    damage: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass
class Shard:
    """One file of a model: its state, what is wrong with it, and its header if that could be read."""

    file: ModelFile
    fault: str
    part: Part | None


def element_count(name: str, shape: Sequence[int]) -> int:
    """Multiplies a tensor's dimensions, and refuses those that no tensor has."""
    count = 1
    if len(shape) > MAX_RANK:
        raise DamagedError(f"is damaged: the tensor {name!r} has over {MAX_RANK} dimensions")
    for size in shape:
        count *= size
    if count > MAX_EXACT or not all(0 <= size <= MAX_EXACT for size in shape):
        raise DamagedError(f"is damaged: the tensor {name!r} has an impossible shape")
    return count


def own_shard(file: OpenFile, part: Part) -> Shard:
    """Describes the file that was given."""
    return Shard(*measured(file.name, file, part.needs), part)


def lone_header(file: OpenFile, part: Part) -> ModelHeader:
    """Returns the header of a file that is read by itself."""
    gaps = []
    if (numbered := NUMBERED.search(file.name)) and int(numbered[2]) > 1:
        gaps.append(
            f"This is only one of {int(numbered[2]):,} shards. A sharded model is read through its "
            "index, such as model.safetensors.index.json"
        )
    return assemble(file, [own_shard(file, part)], part.data, gaps)


def read_shards(file: OpenFile, paths: Sequence[str]) -> list[Shard]:
    """Reads the headers of files beside `file`, all at once."""
    if len(paths) > MAX_SHARDS:
        raise DamagedError(f"has over {MAX_SHARDS:,} shards, which is the limit")
    return [
        Shard(ModelFile(path, None, None, "missing"), f"{path} {found}", None)
        if isinstance(found, str)
        else found
        for path, found in zip(paths, file.beside(paths, _read_shard), strict=True)
    ]


def _read_shard(path: str, file: OpenFile) -> Shard:
    try:
        read_part = getattr(recognise(file.reader.head).load(), "read_part", None)
        if read_part is None:
            refuse_other_formats(file.reader.head, storage.display(file.location))
            raise DamagedError("does not start as a safetensors, GGUF or PyTorch file does")
        part = read_part(file)
    except DamagedError as error:
        return Shard(ModelFile(path, file.size, None, "truncated"), f"{path} {error}", None)
    return Shard(*measured(path, file, part.needs), part)


def require_whole(file: OpenFile, shards: Sequence[Shard]) -> list[Part]:
    """Returns every shard's header, or raises if one cannot be read, since any count would then be wrong."""
    if faults := [shard.fault for shard in shards if shard.part is None]:
        raise MissingShardsError(
            f"{storage.display(file.location)} is incomplete: {len(faults):,} of its {len(shards):,} shards "
            f"cannot be read: {first_few(faults, 3)}",
            [shard.file for shard in shards],
        )
    return [shard.part for shard in shards if shard.part]


def assemble(
    file: OpenFile,
    shards: Sequence[Shard],
    data: bytes,
    gaps: Sequence[str] = (),
    metadata: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> ModelHeader:
    """Joins the shards of a model. `gaps` are the ways in which they disagree with their index."""
    parts = require_whole(file, shards)
    if len(formats := sorted({part.format for part in parts})) > 1:
        raise DamagedError(f"is damaged: its shards mix the formats {' and '.join(formats)}")
    tensors = tuple(
        tensor if shard.file.path == file.name else _in_file(tensor, shard.file.path)
        for shard, part in zip(shards, parts, strict=True)
        for tensor in part.tensors
    )
    gain, doubts = unpacked_gain(tensors, file)
    parameters = sum(part.parameters for part in parts) + gain
    weight_bytes = sum(part.weight_bytes for part in parts)
    if max(parameters, weight_bytes) > MAX_EXACT:
        raise DamagedError("is damaged: its tensors claim over 2^53 elements or bytes")
    gaps = [
        *listed("The model is incomplete", [shard.fault for shard in shards if shard.fault]),
        *gaps,
        *(gap for part in parts for gap in part.gaps),
    ]
    repeated = Counter(tensor.name for tensor in tensors) if len(parts) > 1 else Counter()
    damage = (
        *gaps,
        *listed("A tensor is in several shards", [name for name, count in repeated.items() if count > 1]),
        *(fault for part in parts for fault in part.damage),
    )
    notes = [*notes, *doubts, *(note for part in parts for note in part.notes)]
    return ModelHeader(
        source=storage.display(file.location),
        data=data,
        inferred=False,
        ir_version=None,
        producer_name="",
        producer_version="",
        domain="",
        model_version=0,
        doc_string="",
        metadata={**parts[0].metadata, **(metadata or {})},
        opsets={},
        inputs=(),
        outputs=(),
        operators_by_domain={},
        tensors=tensors,
        warnings=tuple(dict.fromkeys([*damage, *notes])),
        file_bytes=file.size,
        requests=file.requests,
        rounds=file.rounds,
        bytes_read=file.bytes_read,
        ranged=file.reader.ranged,
        format=formats[0],
        complete=not gaps,
        files=tuple(shard.file for shard in shards),
        damage=tuple(dict.fromkeys(damage)),
        parameter_count=parameters,
        weight_bytes=weight_bytes,
        pickle_globals=tuple(sorted({name for part in parts for name in part.pickle_globals})),
        version=file.version,
    )


def _in_file(one: Tensor, path: str) -> Tensor:
    # Several times quicker than `dataclasses.replace`, and an index may list half a million.
    described = one.name, one.dtype, one.shape, one.elements, one.bytes, one.path, one.encoding
    return Tensor(*described, path, one.offset, one.stored_bytes)
