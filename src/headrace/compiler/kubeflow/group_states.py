"""Keeps Kubeflow's cache from hiding that a group of tasks has finished.

Only the launcher marks a group as complete, and a cache hit starts no launcher. So if a group's last task is
a hit, the group stays "running": `dsl.OneOf` then finds no branch and fails, and an exit handler is given the
wrong state. A group is complete only once each group inside it is, so in all of them the last tasks must
really run.
"""

from collections.abc import Iterator
from typing import Any

from headrace.phrases import first_few
from headrace.progress import note


def run_last_tasks(spec: dict[str, Any]) -> None:
    """Turns caching off for the last tasks of each group whose state is asked for."""
    components = spec.get("components", {})
    groups = [
        task for one in (spec["root"], *components.values()) for task in _asked_about(one.get("dag", {}))
    ]
    changed, seen = [], set()
    while groups:
        reference = groups.pop().get("componentRef", {}).get("name")
        tasks = {} if reference in seen else components.get(reference, {}).get("dag", {}).get("tasks", {})
        seen.add(reference)
        earlier = {name for task in tasks.values() for name in task.get("dependentTasks", ())}
        for name in tasks:
            if "dag" in components.get(tasks[name].get("componentRef", {}).get("name"), {}):
                groups.append(tasks[name])
            elif name not in earlier and tasks[name].get("cachingOptions", {}).pop("enableCache", False):
                changed.append(name)
    if changed:
        note(
            f"Caching is off for {first_few(sorted(changed))}: after a cache hit there, Kubeflow would not "
            "see that the dsl.OneOf branch or the dsl.ExitHandler block had finished."
        )


def _asked_about(dag: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the tasks that a `dsl.OneOf` chooses among, and those whose final status is an input."""
    outputs, tasks = dag.get("outputs", {}), dag.get("tasks", {})
    choices = [
        *(
            one.get("valueFromOneof", {}).get("parameterSelectors", ())
            for one in outputs.get("parameters", {}).values()
        ),
        *(one.get("artifactSelectors", ()) for one in outputs.get("artifacts", {}).values()),
    ]
    names = [selector.get("producerSubtask") for choice in choices if len(choice) > 1 for selector in choice]
    for task in tasks.values():
        given = task.get("inputs", {}).get("parameters", {}).values()
        names += [one["taskFinalStatus"].get("producerTask") for one in given if "taskFinalStatus" in one]
    yield from (tasks[name] for name in names if name in tasks)
