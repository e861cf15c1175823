"""Turns an interface into a kfp component, and a call inside a pipeline into a task."""

import os
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from kfp import dsl
from kfp.dsl import container_component_class, pipeline_channel, pipeline_context, structures
from kfp.dsl.pipeline_task import PipelineTask
from kfp.local import config as local_config

from headrace.compiler.bundle.command import start_of
from headrace.compiler.kfp_patches.retries import NO_DEADLINE
from headrace.compiler.kfp_patches.run_values import embedded, holds_run_value
from headrace.compiler.kfp_patches.type_names import type_name
from headrace.compiler.reuse import mark_reusable
from headrace.errors import DefinitionError
from headrace.interface.docstrings import describe, documentation_of
from headrace.interface.json_values import Mismatch, to_json
from headrace.interface.signature import Interface, Port
from headrace.ir.command import STOCK_MODULE
from headrace.ir.input_rules import InputRules
from headrace.phrases import suggestion
from headrace.secrets import Secret

# No image is published. This name can resolve only to one built on the same machine.
UNSET_IMAGE = f"localhost/headrace:{version('headrace')}"


def task_calls(interface: Interface) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Yields the methods that apply a component's settings to a task, each with its arguments."""
    settings = interface.settings
    if settings.cache is not None or any(map(_names_a_file, interface.inputs.values())):
        yield "set_caching_options", (bool(settings.cache),)
    if settings.retries:
        yield "set_retry", (settings.retries, "5s", 2, NO_DEADLINE)


def _names_a_file(port: Port) -> bool:
    """An engine's cache key holds a URI or a path, and not the bytes that are there."""
    return port.role == "source" or (
        port.role == "parameter" and bool(re.search(r"\bPath\b", port.value.name))
    )


def _is_imported_once(value: Any) -> bool:
    """Unless told to `reimport`, an importer gives one URI the same artifact, whatever its bytes now are."""
    task = value.task if isinstance(value, pipeline_channel.PipelineArtifactChannel) else None
    importer = getattr(task, "importer_spec", None)
    return importer is not None and not importer.reimport


def resources_of(interface: Interface) -> dict[str, str]:
    """Kubernetes schedules by the requests; Vertex AI sizes a machine by the limits."""
    amounts = {"cpu": interface.settings.cpu, "memory": interface.settings.memory}
    return {
        f"{name}_{kind}": amount
        for name, amount in amounts.items()
        if amount
        for kind in ("request", "limit")
    }


def default_image(otherwise: str | None = None) -> str:
    return os.environ.get("HEADRACE_IMAGE") or otherwise or UNSET_IMAGE


def kfp_component(interface: Interface) -> Any:
    documentation = documentation_of(interface.function)
    inputs: dict[str, Any] = {}
    for port in interface.inputs.values():
        inputs |= _input_specs(port, documentation.arguments.get(port.name, ""))
    outputs = {
        port.name: structures.OutputSpec(
            _type_name(port),
            description=(documentation.returns if port.returned else documentation.arguments).get(port.name)
            or None,
        )
        for port in interface.outputs.values()
    }
    start = start_of(interface, pipeline_context.Pipeline.get_default_pipeline())
    arguments = [
        *("--executor_input", dsl.PIPELINE_TASK_EXECUTOR_INPUT_PLACEHOLDER),
        *("--component", start.reference),
        *start.arguments,
        _input_rules(interface).flag(),
        # kfp.local runs only commands that hold this text. Our executor skips the flag.
        f"--protocol={STOCK_MODULE}",
    ]
    container = structures.ContainerSpecImplementation(
        interface.settings.image or default_image(start.image), [*start.command], arguments
    )
    # Not through the task's setters, each of which inspects the whole stack.
    container.resources = (
        structures.ResourceSpec(**resources) if (resources := resources_of(interface)) else None
    )
    spec = structures.ComponentSpec(
        name=interface.task_name,
        description=documentation.summary or None,
        inputs=inputs or None,
        outputs=outputs or None,
        implementation=structures.Implementation(container),
    )
    return container_component_class.ContainerComponent(spec, interface.function)


def make_task(interface: Interface, arguments: Mapping[str, Any]) -> PipelineTask:
    in_pipeline = pipeline_context.Pipeline.get_default_pipeline() is not None
    if not in_pipeline and local_config.LocalExecutionConfig.instance is None:
        raise DefinitionError(
            f"{interface.name} is a component, so calling it makes a task of a @dsl.pipeline. To run it "
            f"here, use headrace.testing.run({interface.name}, ...) or {interface.name}.python_func."
        )
    try:
        routed = _route(interface, arguments)
    except Mismatch as error:
        raise DefinitionError(f"{interface.name}(): {error}") from None
    task: PipelineTask = kfp_component(interface)(**routed)
    for method, values in task_calls(interface) if in_pipeline else ():
        getattr(task, method)(*values)
    if in_pipeline and interface.settings.cache is None and any(map(_is_imported_once, routed.values())):
        task.set_caching_options(False)
    if in_pipeline:
        mark_reusable(task, interface, filter(_names_a_file, interface.inputs.values()))
        task._inputs = _GivenInputs(task._inputs)
    return task


class _GivenInputs(dict[str, Any]):
    """kfp's `ignore_upstream_failure` looks up every declared input, including those that were left out."""

    def __missing__(self, name: str) -> None:
        return None


def _input_rules(interface: Interface) -> InputRules:
    ports = interface.inputs.values()
    return InputRules(
        choices={port.name: port.value.choices for port in ports if port.value.choices},
        secrets=tuple(port.name for port in ports if port.cls is Secret),
    )


def _type_name(port: Port) -> str:
    if port.role == "parameter":
        return type_name(port.value)
    if port.role in ("status", "config"):
        return str(port.cls.__name__)
    return f"{port.cls.schema_title}@{port.cls.schema_version}"


def _input_specs(port: Port, description: str) -> dict[str, Any]:
    if port.role == "source":
        unset: Any = [] if port.takes_many else ""
        uri = unset if port.required or port.default is None else to_json(port.default, port.name)
        either = f"Give either {port.uri_name} or the artifact {port.name}."
        return {
            port.uri_name: structures.InputSpec(
                type_name(port.value), uri, True, description=f"{description} {either}".strip()
            ),
            port.name: structures.InputSpec(
                _type_name(port), optional=True, is_artifact_list=port.takes_many, description=either
            ),
        }
    has_default = port.role == "parameter" and not port.required and port.default is not None
    spec = structures.InputSpec(
        _type_name(port),
        default=port.value.write(port.default, port.name) if has_default else None,
        optional=not port.required or port.role in ("status", "config"),
        is_artifact_list=port.role == "artifacts",
        description=describe(port, description) or None,
    )
    return {port.name: spec}


def _route(interface: Interface, arguments: Mapping[str, Any]) -> dict[str, Any]:
    routed = {}
    for name, value in arguments.items():
        if name not in interface.inputs:
            raise Mismatch(f"it has no input {name}{suggestion(name, interface.inputs)}")
        port = interface.inputs[name]
        if isinstance(value, dsl.PipelineTask):
            raise Mismatch(f"{name}: expected a value, got a task. Pass task.output or task.outputs[NAME].")
        if value is None:
            if port.default is not None and not port.required:
                raise Mismatch(f"{name}: an engine cannot tell None from unset, which means {port.default!r}")
            continue
        items = value if isinstance(value, list) else [value]
        if port.role in ("parameter", "source") and not any(map(_is_artifact, items)):
            routed[port.uri_name if port.role == "source" else name] = _checked(port, value)
        else:
            routed[name] = value
    missing = [
        name
        for name, port in interface.inputs.items()
        if port.required
        and port.role not in ("status", "config")
        and name not in routed
        and not (port.role == "source" and _is_set(routed.get(port.uri_name, "")))
    ]
    if missing:
        raise Mismatch(f"{', '.join(missing)}: required, but not given")
    return routed


def _is_artifact(value: Any) -> bool:
    # A loop's item claims to have every attribute, so its class is asked.
    return isinstance(value, pipeline_channel.PipelineArtifactChannel) or hasattr(type(value), "schema_title")


def _is_set(value: Any) -> bool:
    # `==` on a channel builds a condition, not an answer.
    return not isinstance(value, str) or bool(value)


def _checked(port: Port, value: Any) -> Any:
    """A constant is checked now; what holds a value of the run is checked when the task starts."""
    if isinstance(value, pipeline_channel.PipelineChannel) or (port.cls is Secret and not _is_set(value)):
        return value
    if holds_run_value(value):
        return embedded(value, port.value, port.name)
    constant = to_json(value, port.name)
    port.value.read(constant, port.name)
    # kfp compares Python types, and refuses 1 for a float or 1.0 for an int.
    exact = {"NUMBER_DOUBLE": float, "NUMBER_INTEGER": int}.get(port.value.kind)
    return exact(constant) if exact else constant
