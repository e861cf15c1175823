"""Picks the way to walk an open ONNX file, and assembles its header."""

from contextlib import closing
from functools import partial
from typing import Any

from headrace import storage
from headrace.models.files import DamagedError, OpenFile, started
from headrace.models.formats import Options
from headrace.models.formats.lookalikes import refuse_other_formats, refuse_unsigned_formats
from headrace.models.formats.onnx import describe, weights
from headrace.models.formats.onnx.header.inputs import weights_as_inputs
from headrace.models.formats.onnx.header.needed import external_shapes, restore_needed
from headrace.models.formats.onnx.header.placeholders import mark_absent_data
from headrace.models.formats.onnx.header.serialise import serialised
from headrace.models.formats.onnx.prefetch.parallel import Parallel
from headrace.models.formats.onnx.schema import text
from headrace.models.formats.onnx.signature import infer_signature
from headrace.models.formats.onnx.sources import Serial, Streamed
from headrace.models.formats.onnx.walker import Walked, walk
from headrace.models.formats.onnx.wire import MAX_FILE_BYTES
from headrace.models.header import ModelFile, ModelHeader, listed
from headrace.progress import progress

_EXTERNAL_SHAPE = "onnxruntime may refuse the model, because a tensor that decides a shape is external data"


def read(file: OpenFile, options: Options) -> ModelHeader:
    reader = file.reader
    refuse_other_formats(reader.head, storage.display(file.location))
    try:
        if reader.size is not None and reader.size > MAX_FILE_BYTES:
            raise DamagedError(
                f"has {reader.size:,} bytes, and an ONNX file stops at 2 GiB: if it is a model's external "
                "data, give the .onnx file beside it"
            )
        signature = None
        if options.signature_only and reader.ranged and reader.size != len(reader.head):
            signature, rounds = infer_signature(reader)
            file.rounds += rounds
        walked = signature or _walk_all(file)
    except DamagedError:
        refuse_unsigned_formats(reader.head)
        raise
    model = walked.model
    interface = describe.interface(model.graph)
    contents = _signature_alone(walked) if signature else _contents(walked, file, options)
    return ModelHeader(
        source=storage.display(file.location),
        inferred=signature is not None,
        ir_version=model.ir_version,
        producer_name=text(model.producer_name),
        producer_version=text(model.producer_version),
        domain=text(model.domain),
        model_version=model.model_version,
        doc_string=text(model.doc_string),
        metadata={text(entry.key): text(entry.value) for entry in model.metadata_props},
        opsets=describe.opsets(model),
        file_bytes=walked.size,
        requests=file.requests,
        rounds=file.rounds,
        bytes_read=file.bytes_read,
        ranged=reader.ranged,
        version=file.version,
        **interface,
        **contents,
    )


def _signature_alone(walked: Walked) -> dict[str, Any]:
    mark_absent_data(walked)
    return {
        "data": walked.model.SerializeToString(),
        "operators_by_domain": None,
        "tensors": None,
        "warnings": (),
    }


def _contents(walked: Walked, file: OpenFile, options: Options) -> dict[str, Any]:
    """Returns the fields of a header that take the whole graph."""
    tensors = describe.tensors(walked)
    gaps, misfits = weights.weightless(walked, tensors), describe.misfits(walked, tensors)
    restored = restore_needed(walked, tensors, file, options.weights_as_inputs)

    def look_and_check() -> tuple[list[ModelFile], list[str]]:
        found = weights.external_files(file, tensors)
        # Nothing more is read, so the final check of the files' versions can be made now.
        storage.check_inputs()
        return found

    # For a remote model, the rest of the work is done while waiting for the server.
    external_files = partial(weights.external_files, file, tensors) if file.local else started(look_and_check)
    operators = describe.operators(walked)
    parameters, weight_bytes = weights.totals(walked, tensors, operators)
    data = serialised(walked) if mark_absent_data(walked, restored) or restored else walked.data
    files, faults = external_files()
    gaps += listed("The model is incomplete", faults)
    damage = misfits + gaps
    return {
        "data": weights_as_inputs(data) if options.weights_as_inputs else data,
        "operators_by_domain": operators,
        "tensors": tensors,
        "warnings": damage + listed(_EXTERNAL_SHAPE, external_shapes(walked, tensors, restored)),
        "damage": damage,
        "complete": not gaps,
        "files": (ModelFile(file.name, walked.size, walked.size, "ok"), *files),
        "parameter_count": parameters,
        "weight_bytes": weight_bytes,
    }


def _walk_all(file: OpenFile) -> Walked:
    reader, size = file.reader, file.reader.size
    source: Serial | Parallel
    if file.local or (reader.ranged and size == len(reader.head)):
        walked = walk(source := Serial(reader), size)
    elif size is None or not reader.ranged:
        with (
            progress("Streaming the model", size) as advance,
            closing(Streamed(reader.stream(len(reader.head)), reader.head, advance)) as streamed,
        ):
            return walk(streamed, size)
    else:
        with (
            progress("Reading the model's structure") as advance,
            closing(Parallel(reader, size, advance)) as source,
        ):
            walked = walk(source, size)
    file.rounds += source.rounds
    return walked
