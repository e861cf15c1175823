"""Marks the tensors whose data a header lacks, in ways that `onnx.checker` accepts."""

from collections.abc import Container
from typing import Any

from headrace.models.formats.onnx.describe import EXTERNAL
from headrace.models.formats.onnx.walker import (
    PAYLOAD_FIELDS,
    SMALL_PAYLOAD_BYTES,
    Path,
    Payload,
    Walked,
    follow,
)

# onnx does not look for a file if the location starts with #.
_OMITTED = "#omitted"
_STRING = 8
# The metadata key of a header whose weights became inputs, which would otherwise pass for a model.
LIFTED = "headrace.weights_as_inputs"


def mark_absent_data(walked: Walked, restored: Container[Path] = ()) -> bool:
    """Changes the walked model so that every tensor without its data says so. Returns whether any is."""
    changed = False
    for (path, payload), tensor in zip(walked.payloads.items(), walked.tensors.values(), strict=True):
        if path in restored:
            continue
        if tensor.data_location == EXTERNAL:
            changed = True
            for entry in tensor.external_data[:]:
                if entry.key == "location" and isinstance(name := entry.value, str) and name[:1] != "#":
                    entry.value = "#" + name
        if not payload or sum([part.size for part in payload.values()]) <= SMALL_PAYLOAD_BYTES:
            continue
        changed = True
        if path[-1] == "indices" and (*path[:-1], "values") in walked.payloads:
            _empty_sparse(follow(walked.model, path[:-1]))
        else:
            _omit(tensor, payload)
    return changed


def is_absent(tensor: Any) -> bool:
    """Says whether a tensor bears one of these marks."""
    return any(one.key == "location" and one.value[:1] == "#" for one in tensor.external_data)


def _omit(tensor: Any, payload: Payload) -> None:
    for name in PAYLOAD_FIELDS:
        tensor.ClearField(name)
    if tensor.data_location == EXTERNAL:
        return
    tensor.ClearField("external_data")
    tensor.external_data.add(key="location", value=_OMITTED)
    if tensor.data_type != _STRING:
        tensor.data_location = EXTERNAL
    elif "string_data" in payload:
        # The checker refuses external strings, and counts those that are there.
        tensor.string_data.extend([b""] * payload["string_data"].pieces)


def _empty_sparse(sparse: Any) -> None:
    """The checker reads every index of a sparse tensor, so one without them must have no entries."""
    for tensor in (sparse.values, sparse.indices):
        _omit(tensor, {})
        tensor.dims[:1] = [0]
    sparse.indices.ClearField("data_location")
