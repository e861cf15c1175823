"""Guards against using a value of the run, such as `task.output`, as if it were known while compiling."""

import linecache
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from kfp.dsl import pipeline_channel
from kfp.dsl.pipeline_channel import ConditionOperation, PipelineChannel
from kfp.dsl.types import type_utils

from headrace.errors import DefinitionError
from headrace.interface.json_values import Mismatch, key_of, key_text, one_level, to_json
from headrace.interface.scalars import ValueType
from headrace.progress import warn

# These libraries test such values themselves, only to see whether one was given.
_LIBRARIES = ("kfp.", "google_cloud_pipeline_components.", "headrace.compiler.")
_STANDARD = (sysconfig.get_path("stdlib"), "<")
_RUN_VALUE = "a pipeline parameter or a task's output"
_PASS_IT_WHOLE = "Pass it as an input of its own, or let a component build the whole value and return it."


@contextmanager
def watching_branches() -> Iterator[None]:
    """Refuses Python's `if`, `and`, `or` and `not` on a comparison, and warns of them on a bare value."""
    warned: set[str] = set()

    def comparison(_: ConditionOperation) -> bool:
        if line := _users_line(sys._getframe(1)):
            raise DefinitionError(
                f"{line} tests a comparison in Python before the run, where it would always count as true. "
                "Write `with dsl.If(a > b):` for `if`, one dsl.If inside another for `and`, dsl.Elif for "
                "`or`, and the opposite comparison for `not`."
            )
        return True

    def bare(channel: PipelineChannel) -> bool:
        if (line := _users_line(sys._getframe(1))) and line not in warned:
            warned.add(line)
            warn(
                f"{line} tests {channel.full_name} in Python before the run, where it always counts as true. "
                'To branch on its value, write `with dsl.If(value == True):` or `with dsl.If(value != ""):`.'
            )
        return True

    outermost = "__bool__" not in vars(ConditionOperation)
    if outermost:
        ConditionOperation.__bool__, PipelineChannel.__bool__ = comparison, bare
    try:
        yield
    finally:
        if outermost:
            del ConditionOperation.__bool__, PipelineChannel.__bool__


def is_users_code(frame: FrameType) -> bool:
    """Says whether a frame belongs to a pipeline's author, and not to kfp or to what it calls."""
    module = frame.f_globals.get("__name__", "")
    if module.partition(".")[0] in sys.stdlib_module_names:
        # A user's file may well be called code.py or select.py.
        return not frame.f_code.co_filename.startswith(_STANDARD)
    return not f"{module}.".startswith(_LIBRARIES)


def _users_line(frame: FrameType) -> str:
    """Returns the line that a frame is at, or nothing if it belongs to a library."""
    if not is_users_code(frame):
        return ""
    file = frame.f_code.co_filename
    return f"`{linecache.getline(file, frame.f_lineno).strip()}` ({file}, line {frame.f_lineno})"


def holds_run_value(value: Any) -> bool:
    if isinstance(value, PipelineChannel):
        return True
    value = one_level(value)
    if isinstance(value, str):
        return "{{" in value and "}}" in value
    items = (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(holds_run_value, items))


def embedded(value: Any, expected: ValueType | None, where: str) -> Any:
    """Returns plain lists and dicts around values of the run, which engines write into them as text.

    Raises `Mismatch` where text cannot be right. `expected` is None for a part whose type is not known.
    """
    if not holds_run_value(value):
        constant = to_json(value, where)
        if expected:
            expected.read(constant, where)
        return constant
    if not isinstance(value, PipelineChannel):
        value = one_level(value)
    if isinstance(value, list):
        return [embedded(item, _part(expected, i), f"{where}[{i}]") for i, item in enumerate(value)]
    if isinstance(value, Mapping):
        if pipeline_channel.extract_pipeline_channels_from_any(list(value)):
            raise Mismatch(f"{where}: {_RUN_VALUE} cannot be a key. {_PASS_IT_WHOLE}")
        return {
            key_text(key, where): embedded(item, _part(expected, key), key_of(where, key))
            for key, item in value.items()
        }
    if isinstance(value, PipelineChannel) and not isinstance(
        value, pipeline_channel.PipelineParameterChannel
    ):
        raise Mismatch(f"{where}: an artifact or dsl.Collected cannot be part of a value. {_PASS_IT_WHOLE}")
    if expected and expected.kind not in ("STRING", ""):
        raise Mismatch(
            f"{where}: {_RUN_VALUE} arrives here as text, not as {expected.name}. {_PASS_IT_WHOLE}"
        )
    is_text = isinstance(value, str) or type_utils.get_parameter_type(value.channel_type) == type_utils.STRING
    if not is_text and not (expected and expected.kind):
        warn(f'{where}: {value.full_name} arrives here as text, such as "3" or "false". {_PASS_IT_WHOLE}')
    return value


def _part(whole: ValueType | None, key: Any) -> ValueType | None:
    return whole.part(key) if whole else None
