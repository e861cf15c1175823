"""Lets what is inside a loop use the loop's whole list, or loop over a member of its item, on Kubeflow.

For a member such as `trial.sizes`, the driver picks the member once for the loop, and then tries to pick
it again from the result for each round, which fails. So the loop is put inside a plain group, which picks the
members and hands them on.
"""

import copy
from typing import Any

_ITERATION = ("parameterIterator", "iteratorPolicy")


def pick_members_first(spec: dict[str, Any]) -> None:
    """Wraps each loop of `spec` that is given a member of an item."""
    components = spec.get("components", {})
    for component in list(components.values()):
        for name, task in component.get("dag", {}).get("tasks", {}).items():
            given = task.get("inputs", {}).get("parameters", {}).values()
            reference = task.get("componentRef", {}).get("name")
            picks = any("parameterExpressionSelector" in one for one in given)
            if picks and "parameterIterator" in task and reference in components:
                components[f"{reference}-members"] = _group_around(name, task, components[reference])
                task["componentRef"] = {"name": f"{reference}-members"}


def keep_whole_lists(spec: dict[str, Any]) -> None:
    """The driver takes the list out of each round's inputs. Where a round uses it, the loop gets a copy."""
    components = spec.get("components", {})
    for component in (spec["root"], *components.values()):
        for task in component.get("dag", {}).get("tasks", {}).values():
            items = task.get("parameterIterator", {}).get("items", {})
            body = components.get(task.get("componentRef", {}).get("name"), {})
            used = {
                one.get("componentInputParameter")
                for inner in body.get("dag", {}).get("tasks", {}).values()
                for one in inner.get("inputs", {}).get("parameters", {}).values()
            }
            given = task.get("inputs", {}).get("parameters", {})
            if (name := items.get("inputParameter")) in used and name in given:
                items["inputParameter"] = f"{name}-rounds"
                given[f"{name}-rounds"] = copy.deepcopy(given[name])
                declared = body.setdefault("inputDefinitions", {}).setdefault("parameters", {})
                declared[f"{name}-rounds"] = {"parameterType": "LIST"}


def _group_around(name: str, task: dict[str, Any], body: dict[str, Any]) -> dict[str, Any]:
    """Moves the iteration from `task` into a new group with the same inputs and outputs."""
    given, declared = task["inputs"], body.get("inputDefinitions", {})
    outputs = body.get("outputDefinitions", {})
    handed_on = {
        "parameters": {key: {"componentInputParameter": key} for key in given["parameters"]},
        "artifacts": {key: {"componentInputArtifact": key} for key in given.get("artifacts", ())},
    }
    loop = {
        "taskInfo": dict(task.get("taskInfo", {})),
        "componentRef": task["componentRef"],
        "inputs": _filled(handed_on),
        **{field: task.pop(field) for field in _ITERATION if field in task},
    }
    passed_on = {
        "parameters": {
            key: {"valueFromParameter": {"producerSubtask": name, "outputParameterKey": key}}
            for key in outputs.get("parameters", ())
        },
        "artifacts": {
            key: {"artifactSelectors": [{"producerSubtask": name, "outputArtifactKey": key}]}
            for key in outputs.get("artifacts", ())
        },
    }
    inputs = {
        kind: {key: slot for key, slot in slots.items() if key in given.get(kind, ())}
        for kind, slots in declared.items()
    }
    # Copies, or the YAML would hold aliases.
    definitions = copy.deepcopy({"inputDefinitions": inputs, "outputDefinitions": outputs})
    return definitions | {"dag": {"tasks": {name: loop}, "outputs": _filled(passed_on)}}


def _filled(sections: dict[str, Any]) -> dict[str, Any]:
    return {kind: section for kind, section in sections.items() if section}
