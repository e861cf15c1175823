"""Finds what goes wrong on Kubeflow with exit handlers and with `ignore_upstream_failure()`.

Kubeflow's compiler takes such a task out of the graph, and makes it the exit hook of each task directly
before it. Argo gives a task one exit hook, and runs that only if the task itself has run.
"""

from collections.abc import Iterator

from headrace.ir.plan import Dag, Importer, Problem, Task
from headrace.phrases import first_few

_USE_A_BLOCK = "Make it the exit task of a dsl.ExitHandler around the tasks that it should wait for."


def exit_hook_problems(task: Task, dag: Dag) -> Iterator[Problem]:
    """Yields the problems of `task`, which is one of the tasks of `dag`."""
    if not task.always:
        return
    tasks = {other.name: other for other in dag.tasks}
    if later := [other.name for other in dag.tasks if task.name in other.after and not other.always]:
        yield Problem(
            f"Kubeflow lets no task follow one that ignores upstream failures, as {first_few(later)} does. "
            "Move it and the task before it into a nested pipeline, and follow that.",
            True,
        )
    if taken := [name for name, wire in task.wires.items() if wire.origin == "output"]:
        yield Problem(
            f"Kubeflow does not give {first_few(taken)} its default after an upstream failure. Text arrives "
            "empty, and any other value keeps this task from starting. Use .after() in place of that input.",
            False,
        )
    if not task.after:
        yield Problem(
            "Kubeflow never runs a task that ignores upstream failures unless it follows a task of its own "
            "block. Remove ignore_upstream_failure(), or move the task out of its dsl.If or loop.",
            True,
        )
    elif len(task.after) > 1:
        yield Problem(
            f"Kubeflow runs this task once after each of {first_few(task.after)}, and not once after them "
            f"all, because it ignores upstream failures. {_USE_A_BLOCK}",
            True,
        )
    else:
        yield from _as_hook_of(tasks[task.after[0]], task, tasks)


def _as_hook_of(owner: Task, task: Task, tasks: dict[str, Task]) -> Iterator[Problem]:
    rivals = [name for name, other in tasks.items() if other.always and owner.name in other.after]
    if owner.loop or owner.always or isinstance(owner.step.body, Importer):
        yield Problem(
            "Kubeflow never runs a task that ignores upstream failures if it follows a loop, an importer or "
            f"another such task, as this follows {owner.name}. {_USE_A_BLOCK}",
            True,
        )
    elif task.name != max(rivals):
        yield Problem(
            f"Kubeflow never runs this task. Of the tasks that ignore the failure of {owner.name}, it runs "
            f"only {max(rivals)}. Do their work in one task.",
            True,
        )
    # An importer only records a URI, so it is not expected to fail.
    elif earlier := [name for name in owner.after if not isinstance(tasks[name].step.body, Importer)]:
        yield Problem(
            f"Kubeflow does not run this task if {first_few(earlier)} fails, because {owner.name} then never "
            f"starts. {_USE_A_BLOCK}",
            False,
        )
