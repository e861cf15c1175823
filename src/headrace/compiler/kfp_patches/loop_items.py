"""Brings a loop's item to each task that uses it, in the cases that kfp's compiler gets wrong.

kfp does not recognise an item inside an f-string, does not pass on a list whose item goes unused, and hands
a group one member where the group needs the whole item. It then fails an assertion, or writes YAML that asks
for an input which does not exist. It also gives one name to the items of nested loops over the same list.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kfp.compiler import compiler_utils, pipeline_spec_builder
from kfp.dsl import for_loop, pipeline_channel, pipeline_context, tasks_group

from headrace.errors import DefinitionError

_ITEMS = (for_loop.LoopParameterArgument, for_loop.LoopArtifactArgument)
_TYPE_NAMES = {
    (int,): "Integer",
    (float,): "Float",
    (float, int): "Float",
    (bool,): "Boolean",
    (str,): "String",
}


@contextmanager
def routing_loop_items() -> Iterator[None]:
    """While a pipeline is defined, corrects the inputs that kfp gives to each group of tasks."""
    stock = compiler_utils.get_inputs_for_all_groups

    def corrected(**given: Any) -> Any:
        paths, loops = given["task_name_to_parent_groups"], given["name_to_for_loop_group"]
        conditions, with_items = given["condition_channels"], defaultdict(list)
        # An exit task is in no group.
        tasks = [task for task in given["pipeline"].tasks.values() if task.name in paths]
        for task in tasks:
            items = [loops[name].loop_argument for name in paths[task.name] if name in loops]
            if not all(isinstance(item.name, str) for item in items):
                raise DefinitionError("kfp cannot loop over written-out dicts with the key `name`: rename it")
            _recognise_in_text(task, items)
            with_items[task.name] = [*conditions[task.name], *items]
        _type_compared_members(given["pipeline"].groups[0])
        inputs = stock(**given | {"condition_channels": with_items})
        for task in tasks:
            for mend in (_route, _hand_down):
                mend(paths[task.name], loops, [*task.channel_inputs, *with_items[task.name]], inputs)
        return inputs

    compiler_utils.get_inputs_for_all_groups = corrected
    try:
        yield
    finally:
        compiler_utils.get_inputs_for_all_groups = stock


@contextmanager
def naming_items_apart() -> Iterator[None]:
    """While a pipeline is defined, renames an item that has the name of an outer loop's item."""
    enter, update = tasks_group.ParallelFor.__enter__, pipeline_spec_builder._update_task_spec_for_loop_group
    suffix = for_loop.LOOP_ITEM_NAME_BASE

    def entered(loop: Any) -> Any:
        item = enter(loop)
        around = pipeline_context.Pipeline.get_default_pipeline().groups[:-1]
        taken = {one.loop_argument.full_name for one in around if isinstance(one, tasks_group.ParallelFor)}
        if item.full_name in taken:
            loop.item_suffix = f"{loop.name}-{suffix}"
            item.name = item.name.removesuffix(suffix) + loop.item_suffix
        return item

    def updated(group: Any, pipeline_task_spec: Any) -> None:
        # kfp asserts that an item's name is that of its list with this suffix.
        for_loop.LOOP_ITEM_NAME_BASE = getattr(group, "item_suffix", suffix)
        try:
            update(group, pipeline_task_spec)
        finally:
            for_loop.LOOP_ITEM_NAME_BASE = suffix

    tasks_group.ParallelFor.__enter__ = entered
    pipeline_spec_builder._update_task_spec_for_loop_group = updated
    try:
        yield
    finally:
        tasks_group.ParallelFor.__enter__ = enter
        pipeline_spec_builder._update_task_spec_for_loop_group = update


def _recognise_in_text(task: Any, items: list[Any]) -> None:
    """Gives the task each item or member that its f-strings name, as an input of its own."""
    named = {
        one.full_name: one
        for item in items
        if isinstance(item, for_loop.LoopParameterArgument)
        for one in (item, *item._referenced_subvars.values())
    }
    for key, value in list(task.inputs.items()):
        if not isinstance(value, str | list | dict):
            continue
        for found in pipeline_channel.extract_pipeline_channels_from_any(value):
            if found.full_name in named:
                name = compiler_utils.additional_input_name_for_pipeline_channel(found)
                task.inputs[name] = named[found.full_name]
                task.inputs[key] = compiler_utils.recursive_replace_placeholders(
                    task.inputs[key], found.pattern, f"{{{{$.inputs.parameters['{name}']}}}}"
                )
    task.channel_inputs[:] = [
        one if _item_of(one) is not None else named.get(one.full_name, one) for one in task.channel_inputs
    ]


def _item_of(channel: Any) -> Any:
    """Returns the item that a channel is, or is a member of."""
    if isinstance(channel, for_loop.LoopArgumentVariable):
        return channel.loop_argument
    return channel if isinstance(channel, _ITEMS) else None


def _route(path: list[str], loops: dict[str, Any], channels: list[Any], inputs: dict[str, set[Any]]) -> None:
    """Along one task's `path` of groups, an item goes to those inside its loop and to no others."""
    needed = {item.full_name for one in channels if (item := _item_of(one)) is not None}
    in_scope: dict[str, Any] = {}
    for group in path:
        inputs[group] = {
            (channel, producer)
            for channel, producer in inputs[group]
            if (item := _item_of(channel)) is None or item.full_name in in_scope
        } | {(item, None) for name, item in in_scope.items() if name in needed}
        if group in loops:
            in_scope[loops[group].loop_argument.full_name] = loops[group].loop_argument


def _hand_down(
    path: list[str], loops: dict[str, Any], channels: list[Any], inputs: dict[str, set[Any]]
) -> None:
    """kfp stops passing a value inward at a loop if its name is any part of the item's name, as `m` is."""
    for index, (outer, inner) in enumerate(itertools.pairwise(path)):
        lists = (
            loops[name].loop_argument.items_or_pipeline_channel for name in path[index + 1 :] if name in loops
        )
        wanted = {one.full_name for one in (*channels, *lists) if not isinstance(one, list)}
        inputs[inner] |= {
            (one, None) for one, _ in inputs[outer] if _item_of(one) is None and one.full_name in wanted
        }


def _type_compared_members(root: Any) -> None:
    """kfp gives every member of a written-out dict the type of the first, so it may compare 10 as text."""
    compared = defaultdict(list)
    for group in compiler_utils.get_all_groups(root):
        for operation in getattr(group, "conditions", ()):
            sides = (operation.left_operand, operation.right_operand)
            for member, other in (sides, sides[::-1]):
                if isinstance(member, for_loop.LoopArgumentVariable) and member.is_with_items_loop_argument:
                    compared[id(member)].append((member, other))
    for pairs in compared.values():
        member = pairs[0][0]
        rows = (row for row in member.loop_argument.items_or_pipeline_channel if isinstance(row, dict))
        values = [*(row.get(member.subvar_name) for row in rows), *(other for _, other in pairs)]
        types = tuple(sorted({type(value) for value in values}, key=str))
        member.channel_type = _TYPE_NAMES.get(types, member.channel_type)
