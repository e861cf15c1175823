"""Finds, before a run, what Kubeflow's backend would refuse or would silently change.

The plan is walked as the driver walks it, with what is known of each value in place of the value.
docs/deploying.md lists the rules, and the commit of Kubeflow at which each was seen.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from headrace.ir.command import CODE_INPUT
from headrace.ir.placeholders import strings_in
from headrace.ir.plan import Container, Dag, Importer, Plan, Problem, Slot, Step, Task, Wire
from headrace.ir.rules.exit_hooks import exit_hook_problems
from headrace.ir.rules.loops import shared_item_names
from headrace.ir.rules.text import changed_variables, expanded, unescaped_backslashes, unfilled_settings

_WORDS = {
    "STRING": "text",
    "NUMBER_INTEGER": "a number",
    "NUMBER_DOUBLE": "a number",
    "BOOLEAN": "a boolean",
    "LIST": "a list",
    "STRUCT": "a dict",
}
_KINDS = {
    str: "STRING",
    int: "NUMBER_DOUBLE",
    float: "NUMBER_DOUBLE",
    bool: "BOOLEAN",
    list: "LIST",
    dict: "STRUCT",
}
_INPUT_IN_TEXT = re.compile(r"\{\{\$\.inputs\.parameters\['([^']+)'\]\}\}")
_RUN_FIELD = re.compile(r"\{\{\$\.pipeline_\w+\}\}")
# kfp puts a number in quotes when it does not know the type of the item that it is compared with.
_ITEM_AGAINST_NUMBER = re.compile(
    r"pipelinechannel--([\w-]*loop-item[\w-]*)'\] [<>]=? '(-?[0-9]+(?:\.[0-9]+)?)'"
)
_OWN_INPUT = "Pass the value as an input of its own"
# A group's state is kept among its outputs, under the key that a wire to its final status has.
_STATE = ""


@dataclass(frozen=True)
class _Value:
    """What is known of a value before the run.

    Attributes:
        kind: The type that the driver holds it in; "" if that is not known.
        known: The values that it is known to take.
        unset: Whether it is an optional input that was left out. `name` is that input.
        is_item: Whether it is the item of a loop.
        collected: Whether it holds an output of each round of a loop.
        chosen: Whether it is the result of a `dsl.OneOf`.
        imported: Whether it is an artifact that stays the same when the bytes at its URI change.
        flaw: What goes wrong if a task asks for it.
    """

    kind: str = ""
    known: tuple[Any, ...] = ()
    unset: Literal["no", "maybe", "yes"] = "no"
    name: str = ""
    is_item: bool = False
    collected: bool = False
    chosen: bool = False
    imported: bool = False
    flaw: Problem | None = None


def kubeflow_problems(plan: Plan, parameters: Mapping[str, Any] | None = None) -> list[Problem]:
    """Returns each problem once. `parameters` are those of a run, or None while they are not known."""
    inputs = {}
    for name, slot in plan.root.inputs.items():
        if parameters is None:
            may_be_unset = slot.optional and slot.default is None
            inputs[name] = _Value(slot.kind, unset="maybe" if may_be_unset else "no", name=name)
        elif name in parameters:
            inputs[name] = _Value(slot.kind, () if slot.is_artifact else (parameters[name],))
    walk = _Walk()
    walk.step(plan.root, inputs, "", reached=True)
    return [*shared_item_names(plan.root), *(Problem(*found) for found in walk.found.items())]


class _Walk:
    def __init__(self) -> None:
        self.found: dict[str, bool] = {}
        self._seen: dict[tuple[int, str, bool], dict[str, _Value]] = {}

    def step(self, step: Step, given: dict[str, _Value], path: str, *, reached: bool) -> dict[str, _Value]:
        """Returns the step's outputs. It is `reached` unless a condition or an empty loop may skip it."""
        if not isinstance(step.body, Dag):
            imported = isinstance(step.body, Importer) and not step.body.reimport
            return {name: _Value(slot.kind, imported=imported) for name, slot in step.outputs.items()}
        if (key := (id(step), repr(given), reached)) not in self._seen:
            inputs = {name: _left_out(name, slot) for name, slot in step.inputs.items()} | given
            outputs: dict[str, dict[str, _Value]] = {}
            for task in step.body.tasks:
                self._note(path + task.name, exit_hook_problems(task, step.body))
                outputs[task.name] = self._task(task, inputs, outputs, path + task.name, reached)
            self._seen[key] = {
                name: _dag_output(wires, step.body, outputs) for name, wires in step.body.outputs.items()
            } | {_STATE: _state_of(step.body, outputs)}
        return self._seen[key]

    def _note(self, path: str, problems: Iterator[Problem]) -> None:
        for problem in problems:
            line = f"{path}: {problem.message}"
            self.found[line] = problem.certain or self.found.get(line, False)

    def _task(
        self,
        task: Task,
        inputs: dict[str, _Value],
        outputs: dict[str, dict[str, _Value]],
        path: str,
        reached: bool,
    ) -> dict[str, _Value]:
        given = {name: _follow(wire, inputs, outputs) for name, wire in task.wires.items()}
        if task.loop:
            items = _follow(task.loop.items, given, {})
            listed = tuple(item for whole in items.known if isinstance(whole, list) for item in whole)
            given[task.loop.item] = _Value(known=listed, is_item=True)
        self._note(path, _problems_of(task, given, reached))
        self._note(path, _missing_inputs(task, inputs))

        held = {
            name: _as_declared(value, slot)
            for name, slot in task.step.inputs.items()
            if (value := given.get(name)) is not None
        }
        inside = reached and not task.condition and (not task.loop or bool(listed))
        produced = self.step(task.step, held, path + "/", reached=inside)
        if not task.loop:
            return produced
        is_empty = [] in items.known
        state = produced.get(_STATE, _Value())
        return {
            name: _collected(value, task.step.outputs.get(name, Slot("LIST")), is_empty and reached)
            for name, value in produced.items()
        } | {_STATE: _left_running(f"{task.name} has no items", "Give it an item") if is_empty else state}


def _left_out(name: str, slot: Slot) -> _Value:
    if slot.default is None:
        return _Value(slot.kind, unset="yes", name=name)
    return _Value(slot.kind, (slot.default,))


def _follow(wire: Wire, inputs: Mapping[str, _Value], outputs: Mapping[str, Mapping[str, _Value]]) -> _Value:
    if wire.origin == "constant":
        return _Value(known=(wire.constant,))
    value = (inputs if wire.origin == "input" else outputs[wire.task]).get(wire.key, _Value())
    if wire.selector is None:
        return value
    members = (
        item[wire.selector] for item in value.known if isinstance(item, dict) and wire.selector in item
    )
    return _Value(known=tuple(members))


def _as_declared(value: _Value, slot: Slot) -> _Value:
    """Past the driver a value has its declared type: whatever is declared as text has become text."""
    return _Value(slot.kind, value.known, is_item=value.is_item, imported=value.imported)


def _dag_output(wires: tuple[Wire, ...], dag: Dag, outputs: Mapping[str, Mapping[str, _Value]]) -> _Value:
    value = _follow(wires[0], {}, outputs)
    if len(wires) == 1 and any(task.name == wires[0].task and task.condition for task in dag.tasks):
        message = (
            "comes from inside a dsl.If, and Kubeflow fails if the condition was false even once. "
            "Let the task always run, or filter the list before the loop"
        )
        return replace(value, flaw=Problem(message, False))
    if len(wires) > 1:
        # dsl.OneOf takes the branch whose state is complete.
        states = (outputs[wire.task].get(_STATE, _Value()) for wire in wires)
        flaw = value.flaw or next((one.flaw for one in states if one.flaw), None)
        return replace(value, chosen=True, flaw=flaw)
    return value


def _state_of(dag: Dag, outputs: Mapping[str, Mapping[str, _Value]]) -> _Value:
    """Kubeflow updates a group's state only when a task in it ends, which a skipped task never does."""
    conditions = {task.name: task.condition.text for task in dag.tasks if task.condition}
    # kfp writes a dsl.Else as the negation of each branch before it.
    has_else = any(text.split(" && ")[-1].startswith("!(") for text in conditions.values())
    if conditions and not has_else:
        return _left_running(f"{next(iter(conditions))} is skipped", "Add a dsl.Else with a task in it")
    states = (outputs[task.name].get(_STATE, _Value()) for task in dag.tasks)
    return next((state for state in states if state.flaw), _Value())


def _left_running(cause: str, advice: str) -> _Value:
    message = (
        f"comes from a block that Kubeflow may report as still running if {cause}. An exit task is then "
        f"told RUNNING, and dsl.OneOf fails. {advice}"
    )
    return _Value(flaw=Problem(message, False))


def _collected(value: _Value, slot: Slot, is_empty: bool) -> _Value:
    flaw = value.flaw
    if is_empty:
        flaw = Problem("is collected from a loop over an empty list, which Kubeflow cannot do", True)
    elif value.chosen:
        flaw = Problem(
            "is collected from a dsl.OneOf, and Kubeflow's driver fails once two rounds take different "
            "branches. Pass the value to a task in the loop, and collect that task's output",
            True,
        )
    elif value.collected and not slot.is_artifact:
        flaw = Problem(
            "is collected from nested loops, so Kubeflow gives one flat list, not a list of lists", False
        )
    return _Value("ARTIFACTS" if slot.is_artifact else "LIST", collected=True, flaw=flaw)


def _problems_of(task: Task, given: Mapping[str, _Value], reached: bool) -> Iterator[Problem]:
    yield from unfilled_settings(task)
    yield from unescaped_backslashes(task)
    if isinstance(task.step.body, Container):
        yield from changed_variables(task.step.body)
    if task.loop and task.step.inputs.get(task.loop.item, Slot("")).is_artifact:
        yield Problem("Kubeflow cannot loop over artifacts. Give the whole list to one task.", True)
    if task.condition and (ordered := _ITEM_AGAINST_NUMBER.search(task.condition.text)):
        yield Problem(
            f"Kubeflow compares {ordered[1]} with {ordered[2]} as text, in which 10 comes before 9. "
            "For numbers, loop over a list[int], a list[float] or a list of dataclasses.",
            False,
        )
    if isinstance(task.step.body, Importer) and not _can_import(task, task.step.body):
        yield Problem(
            "Kubeflow's importer cannot take its URI from a task or an f-string. Pass it a constant or a "
            "whole parameter, or pass the URI to a `Source` input instead.",
            True,
        )
    for name, value in given.items():
        slot, shown = task.step.inputs.get(name, Slot("")), name.removeprefix("pipelinechannel--")
        if value.flaw:
            yield Problem(f"{shown} {value.flaw.message}.", value.flaw.certain)
        # Shipped code is stored under its digest, so the bytes at its URI never change.
        may_change = value.imported and name != CODE_INPUT
        if may_change and task.cached and getattr(task.step.body, "runs", "") == "ours":
            yield Problem(
                f"{shown} is imported, so Kubeflow would reuse this task's result after its bytes change. "
                "Give the importer reimport=True, or turn the task's caching off.",
                False,
            )
        if value.unset != "no":
            yield from _unset(task, slot, value, reached)
        elif slot.kind in _WORDS and slot.kind != "STRING":
            yield from _mismatch(shown, slot, value)
        if (wire := task.wires.get(name)) and wire.origin == "constant":
            yield from _in_text(task, shown, wire.constant, given, reached)
        if isinstance(task.step.body, Container):
            yield from expanded(shown, value.known, task.step.body)


def _missing_inputs(task: Task, inputs: Mapping[str, _Value]) -> Iterator[Problem]:
    for wire in task.wires.values():
        if wire.origin == "input" and wire.key not in inputs:
            yield Problem(
                f"it asks for {wire.key.removeprefix('pipelinechannel--')}, which its group is not given. "
                "kfp's own compiler writes this for some loops inside a dsl.If or a dsl.ExitHandler. "
                "Give Headrace the pipeline's source, as FILE.py:FUNCTION, in place of the YAML.",
                True,
            )


def _can_import(task: Task, importer: Importer) -> bool:
    if importer.uri.origin == "constant":
        return "{{channel:" not in str(importer.uri.constant)
    return importer.uri.key not in task.wires or task.wires[importer.uri.key].origin != "output"


def _mismatch(name: str, slot: Slot, value: _Value) -> Iterator[Problem]:
    """Text takes any value, and the two kinds of number take each other. All else must be the same."""
    kinds = [value.kind] if value.kind else [_KINDS.get(type(known), "") for known in value.known]
    if wrong := [_WORDS[kind] for kind in kinds if kind in _WORDS and _WORDS[kind] != _WORDS[slot.kind]]:
        message = f"Kubeflow's driver refuses {wrong[0]} for {name}, which takes {_WORDS[slot.kind]}."
        if value.is_item and value.kind == "STRING":
            message += (
                " A loop's item is text unless its list is declared with one item type, as in list[int]."
            )
        yield Problem(message, True)


def _unset(task: Task, slot: Slot, value: _Value, reached: bool) -> Iterator[Problem]:
    """Only a parameter that goes straight to an optional input of a container may be unset."""
    if slot.optional and not slot.is_artifact and not isinstance(task.step.body, Dag):
        return
    state = "is unset" if value.unset == "yes" else "may be unset"
    advice = "Pass one, or leave that input out" if slot.is_artifact else "Give it a value or a default"
    yield Problem(
        f"{value.name} {state}, and Kubeflow's driver cannot pass it on to here without a value. {advice}.",
        value.unset == "yes" and reached,
    )


def _in_text(
    task: Task, name: str, constant: Any, given: Mapping[str, _Value], reached: bool
) -> Iterator[Problem]:
    """The launcher writes values into a task's JSON as they are, without escaping them."""
    for text in strings_in(constant):
        if "{{channel:" in text:
            yield Problem(
                f"kfp cannot put a typed list or dict inside {name}, so Kubeflow gets only its placeholder. "
                f"{_OWN_INPUT}.",
                True,
            )
        if (field := _RUN_FIELD.search(text)) and (field[0] != constant or "root" in field[0]):
            yield Problem(
                f"Kubeflow does not fill in {field[0]} in {name}. It fills in the job's and the task's "
                "placeholders only where one is the whole input.",
                True,
            )
        for key in _INPUT_IN_TEXT.findall(text):
            value, inner = given.get(key, _Value()), key.removeprefix("pipelinechannel--")
            damage = (
                f"Kubeflow writes {inner} into {name} without escaping quotes, backslashes or line breaks"
            )
            if isinstance(task.step.body, Dag):
                yield Problem(
                    f"Kubeflow does not fill {inner} into {name} of a nested pipeline. {_OWN_INPUT}.", True
                )
            elif not isinstance(task.step.body, Container) or task.step.body.runs == "host":
                continue
            elif any(map(_needs_escaping, value.known)):
                yield Problem(f"{damage}. {_OWN_INPUT}.", reached)
            elif value.kind in ("LIST", "STRUCT") and not value.known:
                yield Problem(f"{damage}, so it must hold no text. {_OWN_INPUT}.", False)


def _needs_escaping(value: Any) -> bool:
    return bool(re.search(r'["\\\x00-\x1f]', value if isinstance(value, str) else json.dumps(value)))
