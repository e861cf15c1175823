"""What a fetch returns, whatever the format, and its summary as JSON values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from headrace.errors import InputError
from headrace.phrases import first_few

if TYPE_CHECKING:
    import onnx

SUMMARY_VERSION = 1
STANDARD_DOMAIN = "ai.onnx"
# A pipeline carries numbers as doubles, which are exact up to here.
MAX_EXACT = 2**53
ONNX = "onnx"


@dataclass(frozen=True, slots=True)
class Value:
    """An input or output of the model.

    Attributes:
        name: Its name in the graph.
        dtype: The element type, such as `float32`; for other values, such as `sequence(float32)`.
        shape: A number, a symbol, or None for each dimension. None where the rank is not stated.
    """

    name: str
    dtype: str
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True, slots=True)
class Tensor:
    """A tensor that the model stores.

    Attributes:
        name: Its name in the model; for a Constant node's tensor, that of the node's output.
        dtype: The element type, such as `float32`, or `unknown(CODE)`.
        shape: Its dimensions, outermost first as in NumPy.
        elements: The product of its dimensions.
        bytes: Its size as raw data. For strings and unknown types, `stored_bytes`.
        path: Where it is in the model, such as `graph.node[3].attribute[0].t`. Outside ONNX, its name.
        encoding: The field that holds its data (`raw_data`, `float_data`, ...), `external`, or `none`.
        file: The external file or the shard that holds its data; None for the model's own file.
        offset: Where its data starts in that file; None where it is not one run of bytes.
        stored_bytes: The length of its data in that file; None where that cannot be known.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    elements: int
    bytes: int | None
    path: str
    encoding: str
    file: str | None
    offset: int | None
    stored_bytes: int | None


@dataclass(frozen=True, slots=True)
class ModelFile:
    """A file that holds tensors of the model.

    Attributes:
        path: Its path from the model's folder.
        size: The bytes that it has; None if it is missing.
        needs: The bytes that it must have for all its tensors; None where that is not known.
        status: `ok`, `missing` or `truncated`. A Git LFS pointer counts as truncated.
    """

    path: str
    size: int | None
    needs: int | None
    status: Literal["ok", "missing", "truncated"]


@dataclass(frozen=True)
class ModelHeader:
    """The structure of a model. What `signature_only` leaves unread is None.

    Attributes:
        source: Where the model is, without a password or query.
        data: An ONNX file without its large payloads; for other formats, their own header or index.
        inferred: Whether `signature_only` inferred `inputs` and `outputs` from the graph's last bytes.
        inputs: What a caller must feed: the graph's inputs that have no initializer.
        outputs: The graph's outputs.
        opsets: The version of each domain; the standard one is `ai.onnx`.
        operators_by_domain: How many nodes have each type, in subgraphs and function bodies too.
        tensors: Every stored tensor, in the order of the file.
        warnings: What is odd about a model that could still be read, starting with its `damage`.
        file_bytes: The size of the model's own file.
        requests: Requests made, redirects and retries included.
        rounds: The round trips that were waited for. Requests that were sent together count as one.
        bytes_read: Bytes received.
        ranged: False where the server ignored `Range`, so that the whole file was streamed.
        format: `onnx`, `safetensors`, `gguf` or `pytorch`. Only ONNX has inputs, outputs and operators.
        complete: Whether every tensor's data is where the model says.
        files: The files that hold its tensors, the model's own included.
        damage: The warnings that make an audit refuse the model.
        weight_bytes: The bytes that the tensors' data takes in the files, with shared data counted once.
        pickle_globals: Every class and function that a checkpoint's pickle names.
        version: The commit, generation or ETag that was read; None where the store names none.
        optional_inputs: The graph's inputs that have an initializer, which a caller may override.
        item_shapes: The shape of the tensors inside each input or output that is a sequence, map or optional.
        parameter_count: The elements in all tensors, with packed weights counted in full and tied ones once.
    """

    source: str
    data: bytes = field(repr=False)
    inferred: bool
    ir_version: int | None
    producer_name: str
    producer_version: str
    domain: str
    model_version: int
    doc_string: str = field(repr=False)
    metadata: Mapping[str, str] = field(repr=False)
    opsets: Mapping[str, int]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    operators_by_domain: Mapping[str, Mapping[str, int]] | None = field(repr=False)
    tensors: tuple[Tensor, ...] | None = field(repr=False)
    warnings: tuple[str, ...]
    file_bytes: int
    requests: int
    rounds: int
    bytes_read: int
    ranged: bool
    format: str = ONNX
    complete: bool | None = None
    files: tuple[ModelFile, ...] | None = field(default=None, repr=False)
    damage: tuple[str, ...] = ()
    weight_bytes: int | None = None
    pickle_globals: tuple[str, ...] = ()
    version: str | None = field(default=None, compare=False)
    optional_inputs: tuple[Value, ...] = field(default=(), repr=False)
    item_shapes: Mapping[str, tuple[int | str | None, ...]] = field(default_factory=dict, repr=False)
    parameter_count: int | None = None

    def __post_init__(self) -> None:
        if self.parameter_count is None and self.tensors is not None:
            object.__setattr__(self, "parameter_count", sum(tensor.elements for tensor in self.tensors))

    @property
    def opset(self) -> int | None:
        """The version of the standard operators; None for a model that imports only other domains."""
        return self.opsets.get(STANDARD_DOMAIN)

    @property
    def total_bytes(self) -> int | None:
        """The size of the model's own file and of all the data that it needs in other files."""
        if self.format == ONNX:
            ranges = {(one.file, one.offset, one.stored_bytes) for one in self.tensors or () if one.file}
            size = total_bytes([self.file_bytes, *(length for _, _, length in ranges)])
        else:
            size = sum(max(file.size or 0, file.needs or 0) for file in self.files or ())
        return size if size is not None and size <= MAX_EXACT else None

    @property
    def operators(self) -> dict[str, int] | None:
        """How many nodes have each type, whatever its domain, most used first."""
        if self.operators_by_domain is None:
            return None
        counts = sum(map(Counter, self.operators_by_domain.values()), Counter[str]())
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    @property
    def symbolic_dimensions(self) -> list[str]:
        """The symbols in the shapes of inputs and outputs, in order of appearance."""
        shapes = [value.shape or () for value in (*self.inputs, *self.outputs)]
        return list(dict.fromkeys(size for shape in shapes for size in shape if isinstance(size, str)))

    @property
    def external_files(self) -> list[str] | None:
        """The files that tensors refer to, as the model spells them."""
        if self.tensors is None:
            return None
        return sorted({tensor.file for tensor in self.tensors if tensor.file is not None})

    def to_proto(self) -> "onnx.ModelProto":
        """Returns `data` parsed by onnx, for its checker and its shape inference."""
        if self.format != ONNX:
            raise InputError(f"{self.source} is a {self.format} model, and only ONNX has a ModelProto")
        import onnx

        return onnx.load_model_from_string(self.data)

    def summary(self) -> dict[str, Any]:
        """Returns everything but `data` as plain JSON values."""
        return {
            "format_version": SUMMARY_VERSION,
            "error": None,
            **{name: _plain(getattr(self, name)) for name in _SUMMARISED},
            "dtypes": None if self.tensors is None else totals_by_dtype(self.tensors),
            "tensors": _plain(self.tensors),
        }


_SUMMARISED = (
    *("source", "inferred", "warnings", "ir_version", "opset", "opsets", "producer_name", "producer_version"),
    *("domain", "model_version", "doc_string", "metadata", "inputs", "outputs", "symbolic_dimensions"),
    *("parameter_count", "file_bytes", "external_files", "requests", "rounds", "bytes_read", "ranged"),
    *("format", "version", "complete", "files", "damage", "weight_bytes", "total_bytes", "pickle_globals"),
    *("operators", "operators_by_domain", "optional_inputs", "item_shapes"),
)


class MissingShardsError(InputError):
    """Part of a model's header lies in files that cannot be read."""

    def __init__(self, message: str, files: Sequence[ModelFile]) -> None:
        super().__init__(message)
        self.files = tuple(files)


def failed_summary(source: str, error: str, files: tuple[ModelFile, ...] = ()) -> dict[str, Any]:
    """Returns the summary of a model that could not be read: the same keys, with at most its files known."""
    unknown = dict.fromkeys((*_SUMMARISED, "dtypes", "tensors"))
    known = {"complete": False, "files": _plain(files)} if files else {}
    return {"format_version": SUMMARY_VERSION, "error": error, **unknown, "source": source, **known}


def _plain(value: object) -> object:
    if isinstance(value, Value | Tensor | ModelFile):
        return {name: _plain(getattr(value, name)) for name in value.__slots__}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value


def totals_by_dtype(tensors: tuple[Tensor, ...]) -> dict[str, dict[str, int | None]]:
    """Returns the number of tensors, their elements and their bytes, for each element type."""
    groups: dict[str, list[Tensor]] = {}
    for tensor in tensors:
        groups.setdefault(tensor.dtype, []).append(tensor)
    return {
        dtype: {
            "tensors": len(group),
            "elements": sum(tensor.elements for tensor in group),
            "bytes": total_bytes([tensor.bytes for tensor in group]),
        }
        for dtype, group in sorted(groups.items())
    }


def total_bytes(sizes: Sequence[int | None]) -> int | None:
    """Adds up sizes; None if one is not known."""
    return None if None in sizes else sum(size or 0 for size in sizes)


def operator_name(domain: str, operator: str) -> str:
    """Spells an operator as people do: `MatMul`, `com.microsoft.Attention`."""
    return operator if domain == STANDARD_DOMAIN else f"{domain}.{operator}"


def shape_text(shape: Sequence[int | str | None]) -> str:
    """Spells a shape as `[batch, ?, 3]`."""
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def listed(what: str, cases: Sequence[str]) -> tuple[str, ...]:
    """Returns one sentence that names the first case and counts the rest, or none if there are no cases."""
    return (f"{what}: {first_few(cases, 1)}",) if cases else ()
