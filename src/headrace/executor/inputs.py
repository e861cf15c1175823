"""Turns an ExecutorInput into a function's arguments."""

from collections.abc import Mapping
from typing import Any

from headrace.errors import InputError
from headrace.executor.messages import field, listed, make_artifact, section, snake_case
from headrace.interface.artifacts import path_of
from headrace.interface.json_values import Mismatch, expected, one_level, sorted_keys, whole_numbers
from headrace.interface.signature import Interface, Port
from headrace.secrets import Secret, hide_login


def bind_inputs(interface: Interface, executor_input: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the input arguments, or raises one `InputError` that names every wrong one."""
    values = {
        # The deprecated form wraps each value: {"intValue": "3"}.
        name: int(value) if kind == "intValue" else value
        for name, wrapped in section(executor_input, "inputs", "parameters").items()
        for kind, value in wrapped.items()
    } | dict(section(executor_input, "inputs", "parameterValues"))
    for value in values.values():
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                hide_login(text)
    artifacts = section(executor_input, "inputs", "artifacts")
    arguments, problems = {}, []
    for name, port in interface.inputs.items():
        try:
            arguments[name] = _argument(interface, port, values, listed(artifacts, name))
        except Mismatch as problem:
            problems.append(str(problem))
    if problems:
        raise InputError("; ".join(problems))
    return arguments


def _argument(
    interface: Interface, port: Port, values: Mapping[str, Any], messages: list[Mapping[str, Any]] | None
) -> Any:
    value = sorted_keys(values.get(port.name))
    if messages and port.role not in ("source", "artifact", "artifacts"):
        raise Mismatch(f"{port.name}: expected a value, got an artifact")
    artifacts = [make_artifact(message, port.cls) for message in messages or ()]
    if port.role == "embedded":
        return _embedded(interface, port)
    if port.role == "config":
        return _config(port, value or {})
    if port.codec and messages:
        data = [port.codec.load(path_of(artifact), port.name) for artifact in artifacts]
        if port.takes_many or len(data) == 1:
            return port.value.read(data if port.takes_many else data[0], port.name)
    if port.role == "artifacts":
        # An empty list may be left out altogether.
        given = port.value.read(artifacts, port.name) if port.codec else artifacts
        return given if messages is not None or port.required else port.default
    if len(artifacts) > 1 and not port.takes_many:
        raise Mismatch(f"{port.name}: expected one artifact, got {len(artifacts)}")

    if port.role == "source":
        uri = values.get(port.uri_name)
        if artifacts and uri and uri != one_level(port.default):
            raise Mismatch(f"{port.name}: given both as {port.uri_name} and as an artifact")
        if port.takes_many and (messages is not None or (port.required and not uri)):
            return port.value.read([path_of(artifact) for artifact in artifacts], port.name)
        if artifacts:
            return path_of(artifacts[0])
        if uri not in (None, ""):
            return port.value.read(uri, port.name)
    elif port.role == "artifact":
        if artifacts:
            return path_of(artifacts[0]) if port.as_path else artifacts[0]
    elif value is not None and not (value == "" and port.cls is Secret):
        return _status(interface, port, value) if port.role == "status" else port.value.read(value, port.name)

    if port.required:
        raise Mismatch(f"{port.name}: required, but not given")
    if interface.strict and port.role == "parameter" and port.default is not None:
        # As if the engine had filled it in, which a cluster does.
        return port.value.read(sorted_keys(port.value.write(port.default, port.name)), port.name)
    return sorted_keys(port.default)


def _status(interface: Interface, port: Port, value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise expected("a final status", value, port.name)
    state, error = value.get("state"), section(value, "error")
    if state == "FAILED" and interface.strict and not error.get("message"):
        # Kubeflow gives no cause. A local run gives this code, and names the tasks inside the block.
        error = {"code": error.get("code") or 9, "message": f"failed: {field(value, 'pipelineTaskName')}"}
    return port.cls(
        # Kubeflow's words for it. A stock component may already test for them, so it keeps them.
        state="SUCCEEDED" if state in ("COMPLETE", "CACHED") and interface.strict else state,
        pipeline_job_resource_name=field(value, "pipelineJobResourceName"),
        pipeline_task_name=field(value, "pipelineTaskName"),
        error_code=whole_numbers(error.get("code")),
        error_message=error.get("message"),
    )


def _config(port: Port, value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise expected("a task config", value, port.name)
    given = {snake_case(key): item for key, item in value.items()}
    return port.cls(**{name: whole_numbers(given.get(name)) for name in port.cls.__dataclass_fields__})


def _embedded(interface: Interface, port: Port) -> Any:
    module = interface.function.__globals__
    path = module.get("__KFP_EMBEDDED_ASSET_FILE") or module.get("__KFP_EMBEDDED_ASSET_DIR")
    if not path:
        raise Mismatch(f"{port.name}: the component's source holds no embedded asset")
    return make_artifact({"uri": path}, port.cls)
