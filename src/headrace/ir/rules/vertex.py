"""Finds, before a run, what Vertex AI would refuse or get wrong, such as a task with too many artifacts."""

from collections.abc import Mapping
from typing import Any

from headrace.ir.plan import Dag, Plan, Problem, Step, Wire
from headrace.ir.rules.loops import shared_item_names
from headrace.ir.rules.text import unfilled_settings

# For one task, its inputs and its outputs together.
MAX_ARTIFACTS = 100


def vertex_problems(plan: Plan, parameters: Mapping[str, Any] | None = None) -> list[Problem]:
    """`parameters` are those of a run, or None while they are not known. An unknown length counts as one."""
    found = list(shared_item_names(plan.root))
    defaults = {name: slot.default for name, slot in plan.root.inputs.items()}
    given = {} if parameters is None else defaults | dict(parameters)
    _lengths(plan.root, {name: _length(value) for name, value in given.items()}, "", found)
    return found


def _length(value: Any) -> int:
    return len(value) if isinstance(value, list) else 1


def _lengths(step: Step, inputs: Mapping[str, int], path: str, found: list[Problem]) -> dict[str, int]:
    """Returns how many values or artifacts each output holds, given the same for each input."""
    if not isinstance(step.body, Dag):
        count = sum(inputs.get(name, 0) for name, slot in step.inputs.items() if slot.is_artifact)
        count += sum(slot.is_artifact for slot in step.outputs.values())
        if count > MAX_ARTIFACTS:
            message = (
                f"{path.rstrip('/')} would have {count} input and output artifacts, and Vertex AI allows "
                f"{MAX_ARTIFACTS}. Shorten the list that the loop before it runs over."
            )
            found.append(Problem(message, True))
        return {}
    outputs: dict[str, dict[str, int]] = {}

    def length(wire: Wire, scope: Mapping[str, int]) -> int:
        if wire.origin == "constant":
            return _length(wire.constant)
        return 1 if wire.selector else outputs.get(wire.task, scope).get(wire.key, 1)

    for task in step.body.tasks:
        found += [
            Problem(f"{path}{task.name}: {one.message}", one.certain) for one in unfilled_settings(task)
        ]
        given = {name: length(wire, inputs) for name, wire in task.wires.items()}
        rounds = length(task.loop.items, given) if task.loop else 1
        inner = _lengths(task.step, given, f"{path}{task.name}/", found)
        outputs[task.name] = {name: rounds * inner.get(name, 1) for name in task.step.outputs}
    return {name: length(wires[0], {}) for name, wires in step.body.outputs.items()}
