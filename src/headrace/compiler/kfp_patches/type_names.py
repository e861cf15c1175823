"""Names parameter types for kfp, and keeps the types of a loop's item and of its members.

kfp declares an item as text unless it can read a type from a name such as `List[int]`, and Kubeflow's driver
then turns the item into text. Such names are not enough: they cannot give a dataclass's fields different
types, and kfp does not find a value of such a type inside an f-string. So a name carries its parts beside
it, and importing this module makes kfp's loops ask for them. Other components' items keep kfp's types.
"""

import sys
from typing import Any

from kfp.dsl import for_loop
from kfp.dsl.types import type_utils

from headrace.compiler.kfp_patches.run_values import is_users_code
from headrace.interface.scalars import ValueType

_NAMES = {
    "STRING": "String",
    "NUMBER_INTEGER": "Integer",
    "NUMBER_DOUBLE": "Float",
    "BOOLEAN": "Boolean",
    "LIST": "List",
    "STRUCT": "Dict",
}
_KFP_ATTRIBUTES = {"name", "full_name", "value", "pattern", "pipeline", "task", "task_name"}


class TypeName(str):
    """kfp's name for a type, such as `List`, which remembers the whole type."""

    value_type: ValueType

    def __deepcopy__(self, _: Any) -> "TypeName":
        return self


def type_name(value_type: ValueType) -> TypeName:
    name = TypeName(_NAMES[value_type.kind])
    name.value_type = value_type
    return name


def _retype(channel: Any, whole: Any, key: str | None) -> None:
    """Gives an item or a member its type. One that may be None, or of several types, stays text."""
    if isinstance(whole.channel_type, TypeName):
        part = whole.channel_type.value_type.part(key)
        if part and part.kind and not part.nullable:
            channel.channel_type = type_name(part)


class _Item(for_loop.LoopParameterArgument):  # type: ignore[misc]
    """With kfp alone, `item.name` is kfp's own name for the item, and every round gets that text."""

    def __getattribute__(self, name: str) -> Any:
        if name in _KFP_ATTRIBUTES and is_users_code(sys._getframe(1)):
            return self.__getattr__(name)
        return super().__getattribute__(name)


_make_item = for_loop.LoopParameterArgument.from_pipeline_channel
_make_member = for_loop.LoopArgumentVariable.__init__
_verify = type_utils.verify_type_compatibility


def _typed_item(channel: Any) -> Any:
    item = _make_item(channel)
    item.__class__ = _Item
    _retype(item, channel, None)
    return item


def _typed_member(self: Any, loop_argument: Any, subvar_name: str) -> None:
    _make_member(self, loop_argument, subvar_name)
    _retype(self, loop_argument, subvar_name)


def _verify_unless_item(given_value: Any, expected_spec: Any, *arguments: Any, **options: Any) -> Any:
    """kfp refuses an int item for a float input, which engines take. `ir.rules.kubeflow` judges items."""
    is_item = isinstance(given_value, for_loop.LoopParameterArgument | for_loop.LoopArgumentVariable)
    if (
        is_item
        and isinstance(given_value.channel_type, TypeName)
        and type_utils.is_parameter_type(expected_spec.type)
    ):
        return True
    return _verify(given_value, expected_spec, *arguments, **options)


for_loop.LoopParameterArgument.from_pipeline_channel = staticmethod(_typed_item)
for_loop.LoopArgumentVariable.__init__ = _typed_member
type_utils.verify_type_compatibility = _verify_unless_item
