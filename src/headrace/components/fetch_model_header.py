"""The fetch-model-header component."""

from typing import Annotated, NamedTuple

from headrace import HTML, Artifact, Metrics, Model, Output, Secret, Source, component
from headrace.authoring import reusable
from headrace.components._outputs import write_json, write_report
from headrace.errors import InputError
from headrace.interface.annotations import File

__all__ = ["fetch_model_header"]

# A pipeline's outputs cannot be null.
_UNKNOWN = -1


class Fetched(NamedTuple):
    parameter_count: int
    opset: int
    bytes_read: int
    passed: bool
    message: str
    complete: bool


@reusable()
@component(cache=False, retries=2, cpu="1", memory="2G")
def fetch_model_header(
    model: Source,
    header: Annotated[Output[Model], File("header.onnx")],
    summary: Output[Artifact],
    report: Output[HTML],
    metrics: Output[Metrics],
    signature_only: bool = False,
    token: Secret | None = None,
    enforce: bool = True,
    weights_as_inputs: bool = False,
) -> Fetched:
    """Reads the structure of an ONNX, safetensors, GGUF or PyTorch model without downloading its weights.

    Args:
        model: A file, an index of shards, a folder or a prefix: a path, an http(s), gs, s3 or minio URL, or
            hf://OWNER/REPO[@REVISION][/PATH].
        header: An ONNX file without its large tensor data, or another format's own header or index. Empty
            if the model could not be read.
        summary: Inputs, outputs, opsets, operators, files and every tensor, as JSON.
        report: The summary as a page.
        metrics: The parameter count, the opset, the sizes and the number of requests.
        signature_only: Infer an ONNX model's inputs and outputs in about two requests, and read no more.
        token: A bearer token for http(s) and hf://.
        enforce: Fail on a model that cannot be read. When off, `passed` says so instead.
        weights_as_inputs: Turn an ONNX header's weights into inputs, so that onnxruntime opens it.

    Returns:
        parameter_count: The number of weights, with tied ones counted once; -1 where they were not counted.
        opset: The version of the standard operators; -1 where it is not known or the model has none.
        bytes_read: The bytes received; -1 if the model could not be read.
        passed: Whether the model could be read.
        message: One line on the model, or why it could not be read.
        complete: Whether every shard and external file is present and long enough. False if not checked.

    Example:
        headrace fetch-model-header hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx --summary summary.json
    """
    from pathlib import Path

    from headrace.components._reports.fetch_model_header import failure_report, header_report
    from headrace.models import fetch_header
    from headrace.models.header import MissingShardsError, failed_summary
    from headrace.progress import printable, warn
    from headrace.storage import display

    bearer = token.reveal() if token else ""
    try:
        found = fetch_header(
            model, signature_only=signature_only, token=bearer, weights_as_inputs=weights_as_inputs
        )
    except InputError as error:
        if enforce:
            raise
        why = printable(str(error))
        Path(header.path).write_bytes(b"")
        files = error.files if isinstance(error, MissingShardsError) else ()
        write_json(summary, failed_summary(display(model), why, files))
        write_report(failure_report(display(model), why), report, metrics, {})
        return Fetched(_UNKNOWN, _UNKNOWN, _UNKNOWN, False, why, False)
    if weights_as_inputs and found.format != "onnx":
        warn(f"`weights_as_inputs` applies only to ONNX, and this model is {found.format}")
    Path(header.path).write_bytes(found.data)
    write_json(summary, found.summary())
    numbers = {
        name: number
        for name in ("parameter_count", "opset", "bytes_read", "file_bytes", "requests", "weight_bytes")
        if (number := getattr(found, name)) is not None
    }
    content = header_report(found)
    write_report(content, report, metrics, numbers)
    count, opset = numbers.get("parameter_count", _UNKNOWN), numbers.get("opset", _UNKNOWN)
    return Fetched(count, opset, found.bytes_read, True, content.verdict, bool(found.complete))
