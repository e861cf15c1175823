"""Finds nested loops whose items have one name, which no engine can tell apart."""

from collections.abc import Iterator

from headrace.ir.plan import GENERATED_GROUP, Dag, Problem, Step


def shared_item_names(step: Step, path: str = "", outer: tuple[str, ...] = ()) -> Iterator[Problem]:
    """`outer` holds the items of the loops around `step`. A nested pipeline has names of its own."""
    for task in step.body.tasks if isinstance(step.body, Dag) else ():
        if task.loop and task.loop.item in outer:
            yield Problem(
                f"{path}{task.name}: kfp gives one name to the items of two nested loops over the same list, "
                "so the inner item would replace the outer one. Give the `headrace` command the pipeline's "
                "source, as FILE.py:FUNCTION, or loop over a copy of the list that a task returns.",
                True,
            )
        inside = (*outer, task.loop.item) if task.loop else outer
        is_group = GENERATED_GROUP.fullmatch(task.name)
        yield from shared_item_names(task.step, f"{path}{task.name}/", inside if is_group else ())
