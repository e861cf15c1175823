"""Puts a task's variables, and the names of its secrets and config maps, into Kubeflow's cache key.

The key holds none of them, so a task would be given the result of another that differs only there. It does
hold every input, also one that the component does not declare, and any container can be given such an input.
"""

import copy
import hashlib
import json
from collections.abc import Mapping
from typing import Any

_INPUT = "headrace_environment"
_SEEN_BY_TASKS = ("secretAsEnv", "secretAsVolume", "configMapAsEnv", "configMapAsVolume", "fieldPathAsEnv")
_NAMES = ("secretNameParameter", "configMapNameParameter")


def key_by_environment(spec: dict[str, Any], platform: Mapping[str, Any]) -> None:
    """Gives each cached task that has such settings their digest as an input."""
    components, executors = spec.get("components", {}), spec.get("deploymentSpec", {}).get("executors", {})
    deployment = platform.get("platforms", {}).get("kubernetes", {}).get("deploymentSpec", {})
    for group in (spec["root"], *components.values()):
        for task in group.get("dag", {}).get("tasks", {}).values():
            label = components.get(task.get("componentRef", {}).get("name"), {}).get("executorLabel")
            variables = executors.get(label, {}).get("container", {}).get("env", ())
            settings = deployment.get("executors", {}).get(label, {})
            sources = [entry for kind in _SEEN_BY_TASKS for entry in settings.get(kind, ())]
            if not (variables or sources) or not task.get("cachingOptions", {}).get("enableCache"):
                continue
            values = {variable["name"]: variable.get("value", "") for variable in variables}
            digest = hashlib.sha256(json.dumps([values, sources], sort_keys=True).encode()).hexdigest()
            inputs = task.setdefault("inputs", {}).setdefault("parameters", {})
            inputs[_INPUT] = {"runtimeValue": {"constant": digest[:32]}}
            # A name may be a parameter or a task's output, which is not known yet, so it becomes an input.
            names = (entry[key] for entry in sources for key in _NAMES if key in entry)
            for index, name in enumerate(name for name in names if "runtimeValue" not in name):
                inputs[f"{_INPUT}_{index}"] = copy.deepcopy(name)
