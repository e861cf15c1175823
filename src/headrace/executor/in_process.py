"""Runs a component in this process, standing in for the engine."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from headrace.errors import InputError, NotFoundError
from headrace.executor.messages import make_artifact
from headrace.executor.task import Executor
from headrace.interface.annotations import is_artifact
from headrace.interface.artifacts import UNWANTED, path_of
from headrace.interface.json_values import Mismatch, sorted_keys, to_json
from headrace.interface.signature import Interface, Port, interface_of
from headrace.interface.text_values import from_text
from headrace.phrases import suggestion


class Result(NamedTuple):
    """What a component produced.

    Attributes:
        outputs: The returned values by name, as the next task would receive them.
        artifacts: The output artifacts by name, each with its `path` and `metadata`.
    """

    outputs: dict[str, Any]
    artifacts: dict[str, Any]


def run_here(
    target: Any,
    inputs: Mapping[str, Any],
    paths: Mapping[str, Path],
    folder: Path,
    unwanted: Collection[str] = (),
) -> Result:
    """Runs `target` through the executor. `paths` places each artifact; `folder` takes the other files.

    The function may leave the artifacts that are `unwanted` empty.
    """
    interface = interface_of(target)
    offered = {
        name: {"artifacts": [{"uri": str(path), "metadata": {UNWANTED: 1} if name in unwanted else {}}]}
        for name, path in paths.items()
    }
    files = {
        name: folder / f"{name}.value" for name, port in interface.outputs.items() if port.role == "parameter"
    }
    executor_input = {
        "inputs": _inputs(interface, inputs, folder),
        "outputs": {
            "parameters": {name: {"outputFile": str(file)} for name, file in files.items()},
            "artifacts": offered,
            "outputFile": str(folder / "executor_output.json"),
        },
    }
    output_file = Executor(executor_input, target).execute()
    document = json.loads(Path(output_file).read_text()) if output_file else {}
    outputs = {}
    for name, file in files.items():
        port, value = interface.outputs[name], document.get("parameterValues", {}).get(name)
        if value is None and file.exists():
            value = from_text(file.read_text(encoding="utf-8"), port.value.kind, name)
        outputs[name] = None if value is None else port.value.read(sorted_keys(value), name)
    artifacts = {
        name: make_artifact(messages["artifacts"][0], interface.outputs[name].cls)
        for name, messages in document.get("artifacts", {}).items()
    }
    for port in interface.returned:
        if port.codec and not port.codec.filled_in and port.name in artifacts:
            outputs[port.name] = port.codec.load(path_of(artifacts[port.name]), port.name)
    return Result(outputs, artifacts)


def _inputs(interface: Interface, inputs: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    values, artifacts = {}, {}
    for name, value in inputs.items():
        if name not in interface.inputs:
            raise InputError(f"{interface.name} has no input {name}{suggestion(name, interface.inputs)}")
        port = interface.inputs[name]
        if value is None:
            continue
        given = value if isinstance(value, list | tuple) else [value]
        if port.codec:
            given = [_as_file(port, one, folder / f"{name}.{index}") for index, one in enumerate(given)]
        if port.role in ("artifact", "artifacts") or any(map(is_artifact, given)):
            artifacts[name] = {"artifacts": [_artifact(port, one) for one in given]}
            continue
        try:
            values[port.uri_name if port.role == "source" else name] = to_json(value, name)
        except Mismatch as error:
            raise InputError(str(error)) from None
    return {"parameterValues": values, "artifacts": artifacts}


def _as_file(port: Port, given: Any, path: Path) -> Any:
    """Typed data goes through its file here too, as it does between two tasks."""
    if not port.codec or is_artifact(given) or isinstance(given, str | os.PathLike):
        return given
    try:
        port.codec.save(given, str(path), port.name)
    except Mismatch as error:
        raise InputError(str(error)) from None
    return path


def _artifact(port: Port, given: Any) -> dict[str, Any]:
    if is_artifact(given):
        return {
            "name": given.name,
            "uri": given.uri,
            "customPath": path_of(given),
            "metadata": given.metadata,
        }
    if not os.path.exists(given):
        raise NotFoundError(f"{port.name}: {given} does not exist")
    return {"uri": os.path.abspath(given)}
