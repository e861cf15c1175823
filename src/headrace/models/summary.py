"""The part of a model's summary that a comparison needs, from the model or from a saved summary."""

from contextlib import suppress
from dataclasses import dataclass, field

from headrace import storage
from headrace.errors import InputError
from headrace.formats.stored import read_stored
from headrace.formats.text import decode
from headrace.models.fetch import read_model
from headrace.models.files import open_file
from headrace.models.folders import Folder
from headrace.models.formats import Options
from headrace.models.header import ONNX, SUMMARY_VERSION, Value

# The summary of a model with half a million tensors takes about 200 MB.
MAX_SUMMARY_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Stored:
    """A tensor of the summary."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    bytes: int | None


@dataclass(frozen=True)
class Summary:
    """The keys of a summary that are compared. Those with a default may be absent from older summaries."""

    source: str
    error: str | None
    inferred: bool | None
    inputs: tuple[Value, ...] | None
    outputs: tuple[Value, ...] | None
    ir_version: int | None
    opsets: dict[str, int] | None
    operators_by_domain: dict[str, dict[str, int]] | None
    tensors: tuple[Stored, ...] | None = field(repr=False)
    parameter_count: int | None
    file_bytes: int | None
    external_files: list[str] | None
    format: str | None = ONNX
    version: str | None = None
    complete: bool | None = None
    total_bytes: int | None = None
    warnings: tuple[str, ...] | None = None
    metadata: dict[str, str] | None = None
    optional_inputs: tuple[Value, ...] | None = None
    item_shapes: dict[str, tuple[int | str | None, ...]] | None = None

    @property
    def size(self) -> int | None:
        return self.total_bytes or (self.file_bytes if self.external_files == [] else None)


def load_summary(location: str, token: str) -> tuple[Summary, Folder]:
    """Reads a model's header, or a summary that `fetch-model-header` saved."""
    import msgspec

    try:
        header, folder = read_model(location, token, Options())
        return msgspec.convert(header.summary(), Summary), folder
    except InputError:
        if not (data := _saved_summary(location, token)):
            raise
    where = storage.display(location)
    try:
        summary = read_stored(data, Summary, "a model's summary", SUMMARY_VERSION)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if summary.error or summary.inputs is None or summary.outputs is None:
        raise InputError(f"{where} is the summary of a model that could not be read: {summary.error}")
    if summary.format != ONNX and summary.tensors is None:
        raise InputError(f"{where} is a summary that lists no tensors: save it again with fetch-model-header")
    return summary, Folder()


def _saved_summary(location: str, token: str) -> bytes:
    with suppress(InputError), open_file(location, token) as file:
        if (
            decode(file.reader.head[:1024], "replace").lstrip().startswith("{")
            and file.size <= MAX_SUMMARY_BYTES
        ):
            data = file.read(0, file.size)
            return data if '"format_version"' in decode(data, "replace") else b""
    return b""
