"""Parses a compiled pipeline, strictly, into a plan."""

import functools
import graphlib
import json
import re
from dataclasses import replace
from typing import Any

import yaml
from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2 as pb

from headrace.errors import InputError
from headrace.interface.json_values import sorted_keys, whole_numbers
from headrace.ir import documents, placeholders
from headrace.ir.command import is_ours, read_container
from headrace.ir.conditions import Condition
from headrace.ir.input_rules import InputRules, read_input_rules
from headrace.ir.plan import Container, Dag, Importer, Loop, Plan, Retry, Slot, Step, Task, Wire

MAX_NESTING = 50


def parse_documents(text: str, name: str) -> tuple[Any, Any]:
    """Returns the PipelineSpec and the PlatformSpec, parsed strictly."""
    documents.check_yaml(text, name)
    try:
        found = [
            document for document in yaml.load_all(text, Loader=documents.LOADER) if document is not None
        ]
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name} is not a compiled pipeline: {error}") from None
    if len(found) not in (1, 2) or not isinstance(found[0], dict) or "root" not in found[0]:
        raise InputError(f"{name} is not a pipeline compiled by kfp 2: it has no `root`")
    try:
        platform = json_format.ParseDict(found[1] if found[1:] else {}, pb.PlatformSpec())
        return json_format.ParseDict(found[0], pb.PipelineSpec()), platform
    except (json_format.ParseError, TypeError) as error:
        raise InputError(f"{name} is not a valid pipeline: {str(error).splitlines()[0]}") from None


def read_plan(text: str, name: str) -> Plan:
    spec, platform = parse_documents(text, name)
    try:
        reader = _Reader(spec, platform)
        root = replace(reader.step(spec.root, ()), inputs=root_inputs(spec))
        return Plan(spec.pipeline_info.name, root, reader.containers)
    except (InputError, json_format.ParseError) as error:
        raise InputError(f"{name}: {error}") from None


def root_inputs(spec: Any) -> dict[str, Slot]:
    """Returns the pipeline's inputs, with what our components further down will ask of their values."""

    executors = json_format.MessageToDict(spec.deployment_spec).get("executors", {})

    @functools.cache
    def uses(reference: str, name: str, depth: int) -> frozenset[tuple[str, str, bool]]:
        """Each component and input that the value reaches, and whether it is sure to get there."""
        component = spec.components.get(reference) if depth else spec.root
        if component is None or name not in component.input_definitions.parameters or depth > MAX_NESTING:
            return frozenset()
        if not component.HasField("dag"):
            return frozenset({(reference, name, True)} if depth else ())
        return frozenset(
            (leaf, port, sure and not (task.trigger_policy.condition or task.WhichOneof("iterator")))
            for task in component.dag.tasks.values()
            for key, given in task.inputs.parameters.items()
            if given.component_input_parameter == name and not given.parameter_expression_selector
            for leaf, port, sure in uses(task.component_ref.name, key, depth + 1)
        )

    @functools.cache
    def rules(reference: str) -> InputRules:
        component = spec.components[reference]
        container = executors.get(component.executor_label, {}).get("container", {})
        if not is_ours(container.get("command", ())):
            return InputRules()
        descriptions = {name: p.description for name, p in component.input_definitions.parameters.items()}
        return read_input_rules(container.get("args", ()), descriptions)

    inputs = _slots(spec.root.input_definitions)
    for name, slot in inputs.items():
        found = sorted(uses("", name, 0))
        choices = (rules(leaf).choices.get(port) for leaf, port, sure in found if sure)
        secret = any(port in rules(leaf).secrets for leaf, port, _ in found)
        inputs[name] = replace(slot, secret=secret, choices=slot.choices or next(filter(None, choices), ()))
    return inputs


def _slots(definitions: Any) -> dict[str, Slot]:
    found = {}
    for name, parameter in definitions.parameters.items():
        if not parameter.parameter_type:
            raise InputError(f"{name} has a type of schema 2.0, which is not supported: compile with kfp 2")
        default = _plain(parameter.default_value) if _has(parameter, "default_value") else None
        found[name] = Slot(
            pb.ParameterType.ParameterTypeEnum.Name(parameter.parameter_type),
            optional=getattr(parameter, "is_optional", False) or default is not None,
            default=default,
            choices=tuple(map(_plain, getattr(parameter, "literals", ()))),
        )
    for name, artifact in definitions.artifacts.items():
        kind = "ARTIFACTS" if artifact.is_artifact_list else "ARTIFACT"
        found[name] = Slot(kind, artifact.artifact_type.schema_title, getattr(artifact, "is_optional", False))
    return dict(sorted(found.items()))


def _has(message: Any, name: str) -> bool:
    return name in message.DESCRIPTOR.fields_by_name and bool(message.HasField(name))


def _plain(message: Any) -> Any:
    return sorted_keys(whole_numbers(json_format.MessageToDict(message)))


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,199}", name):
        raise InputError(f"the name {name!r} is not supported: it has to serve as a file's name")
    return name


class _Reader:
    def __init__(self, spec: Any, platform: Any) -> None:
        self._components = spec.components
        deployment = json_format.MessageToDict(spec.deployment_spec)
        self._executors = json_format.ParseDict(deployment, pb.PipelineDeploymentConfig()).executors
        if others := sorted(set(platform.platforms) - {"kubernetes"}):
            raise InputError(f"settings for the platform {others[0]} are not supported")
        self._kubernetes = _plain(platform.platforms["kubernetes"].deployment_spec).get("executors", {})
        self._steps: dict[str, Step] = {}
        self.containers: dict[str, Container] = {}

    def step(self, component: Any, inside: tuple[str, ...]) -> Step:
        outputs = {_file_name(name): slot for name, slot in _slots(component.output_definitions).items()}
        body = self._dag(component.dag, inside) if component.HasField("dag") else self._leaf(component)
        return Step(_slots(component.input_definitions), outputs, body)

    def _leaf(self, component: Any) -> Container | Importer:
        label = component.executor_label
        kind = self._executors[label].WhichOneof("spec")
        if kind == "container":
            self.containers[label] = read_container(
                self._executors[label].container, self._kubernetes.get(label, {})
            )
            return self.containers[label]
        if kind != "importer":
            raise InputError(f"a {kind} executor is not supported" if kind else f"{label!r} is not defined")
        importer = self._executors[label].importer
        metadata = _plain(importer.metadata)
        placeholders.check(metadata)
        return Importer(_runtime_value(importer.artifact_uri), metadata, importer.reimport)

    def _dag(self, dag: Any, inside: tuple[str, ...]) -> Dag:
        tasks = {}
        for name in sorted(dag.tasks):
            try:
                tasks[name] = self._task(_file_name(name), dag.tasks[name], inside)
            except InputError as error:
                raise InputError(f"task {name}: {error}") from None
        outputs = {}
        for name, output in dag.outputs.parameters.items():
            one_of = output.value_from_oneof.parameter_selectors or [output.value_from_parameter]
            outputs[name] = tuple(Wire("output", s.output_parameter_key, s.producer_subtask) for s in one_of)
        for name, output in dag.outputs.artifacts.items():
            one_of = output.artifact_selectors
            outputs[name] = tuple(Wire("output", s.output_artifact_key, s.producer_subtask) for s in one_of)

        named = {wire.task for wires in outputs.values() for wire in wires}
        if unknown := sorted(named.union(*(task.after for task in tasks.values())) - tasks.keys()):
            raise InputError(f"the task {unknown[0]} is depended on but not defined")
        try:
            order = list(
                graphlib.TopologicalSorter({n: task.after for n, task in tasks.items()}).static_order()
            )
        except graphlib.CycleError as error:
            raise InputError(f"tasks wait for each other: {' -> '.join(error.args[1])}") from None
        return Dag(tuple(tasks[name] for name in order), outputs)

    def _task(self, name: str, task: Any, inside: tuple[str, ...]) -> Task:
        reference = task.component_ref.name
        if reference not in self._components:
            raise InputError(f"the component {reference!r} is not defined")
        if reference in inside or len(inside) > MAX_NESTING:
            raise InputError(f"{reference} contains itself, or is nested more than {MAX_NESTING} levels deep")
        if reference not in self._steps:
            self._steps[reference] = self.step(self._components[reference], (*inside, reference))

        wires = {key: _parameter(given) for key, given in task.inputs.parameters.items()}
        for key, given in task.inputs.artifacts.items():
            produced = given.task_output_artifact
            wires[key] = (
                Wire("output", produced.output_artifact_key, produced.producer_task)
                if given.HasField("task_output_artifact")
                else Wire("input", given.component_input_artifact)
            )
        trigger, policy = task.trigger_policy, task.retry_policy
        return Task(
            name,
            self._steps[reference],
            wires,
            after=tuple(
                sorted({*task.dependent_tasks, *(wire.task for wire in wires.values() if wire.task)})
            ),
            always=trigger.strategy == trigger.ALL_UPSTREAM_TASKS_COMPLETED,
            condition=Condition(trigger.condition) if trigger.condition else None,
            loop=_loop(task),
            cached=task.caching_options.enable_cache,
            display_name="" if task.task_info.name == name else task.task_info.name,
            retry=Retry(
                policy.max_retry_count,
                policy.backoff_duration.ToMilliseconds() / 1000,
                policy.backoff_factor or Retry.factor,
                policy.backoff_max_duration.ToSeconds() or Retry.longest,
            ),
        )


def _parameter(given: Any) -> Wire:
    selector = None
    if expression := given.parameter_expression_selector:
        if not (match := re.fullmatch(r'parseJson\(string_value\)\["([^"]*)"\]', expression)):
            raise InputError(f"the selector {expression} is not supported")
        selector = match[1]
    match given.WhichOneof("kind"):
        case "task_output_parameter":
            produced = given.task_output_parameter
            return Wire("output", produced.output_parameter_key, produced.producer_task, selector=selector)
        case "task_final_status":
            return Wire("status", task=given.task_final_status.producer_task)
        case "component_input_parameter":
            return Wire("input", given.component_input_parameter, selector=selector)
    return _runtime_value(given.runtime_value)


def _runtime_value(given: Any) -> Wire:
    if given.HasField("runtime_parameter"):
        return Wire("input", given.runtime_parameter)
    if not given.HasField("constant"):
        raise InputError("a constant of schema 2.0 is not supported: compile with kfp 2")
    constant = _plain(given.constant)
    placeholders.check(constant)
    return Wire("constant", constant=constant)


def _loop(task: Any) -> Loop | None:
    if not (kind := task.WhichOneof("iterator")):
        return None
    iterator = getattr(task, kind)
    if kind == "artifact_iterator":
        items = Wire("input", iterator.items.input_artifact)
    elif iterator.items.HasField("raw"):
        try:
            items = Wire("constant", constant=whole_numbers(json.loads(iterator.items.raw)))
        except ValueError:
            raise InputError("a loop's items are not JSON") from None
        placeholders.check(items.constant)
    else:
        items = Wire("input", iterator.items.input_parameter)
    return Loop(items, iterator.item_input, task.iterator_policy.parallelism_limit)
