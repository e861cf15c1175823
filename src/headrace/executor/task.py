"""One task from start to end: bind, call, check, write."""

import contextlib
import inspect
import json
import os
import sys
from collections.abc import Awaitable, Iterator, Mapping
from importlib.machinery import PathFinder
from typing import Any

from headrace.errors import InputError
from headrace.executor.failure import Terminated, cause_of, masked_streams, terminable
from headrace.executor.inputs import bind_inputs
from headrace.executor.messages import ERROR_FILE, field, section
from headrace.executor.outputs import Outputs
from headrace.interface.signature import Interface, interface_of
from headrace.progress import showing_log

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


class Executor:
    """Runs a function as one task. It stands in for `kfp.dsl.executor.Executor`.

    Args:
        executor_input: The engine's ExecutorInput, parsed from JSON.
        function_to_execute: One of our components, a stock one, or a bare annotated function.
    """

    def __init__(self, executor_input: Mapping[str, Any], function_to_execute: Any) -> None:
        self._input = executor_input
        self._target = function_to_execute
        self._output_file = output_file_of(executor_input)

    def execute(self) -> str | None:
        """Calls the function and writes the output file, whole or not at all.

        Returns:
            The output file's path, or None on a worker that is not the chief.

        Raises:
            InputError: An input does not fit its annotation. The function has not started.
            OutputError: An output does not fit, or was not written.
            BaseException: Whatever the function raised. Every failure leaves `executor_error.json`.
        """
        with recording_failure(self._output_file), terminable(), masked_streams(), showing_log():
            interface = interface_of(self._target)
            arguments = bind_inputs(interface, self._input)
            outputs = Outputs(interface, self._input)
            if artifact_types := sys.modules.get("kfp.dsl.types.artifact_types"):
                # What `dsl.get_uri` reads.
                vars(artifact_types)["CONTAINER_TASK_ROOT"] = os.path.dirname(self._output_file)
            try:
                with _pinning(interface):
                    result = _call(interface.function, _held(interface, arguments) | outputs.arguments)
            except Exception:
                # The partial report often explains the failure. An error in saving it must not hide that.
                with contextlib.suppress(Exception):
                    if _is_chief():
                        outputs.save_filled_in()
                raise
            if not _is_chief():
                return None
            _write_whole(self._output_file, outputs.document(result))
        return self._output_file


def output_file_of(executor_input: Any) -> str:
    path = isinstance(executor_input, Mapping) and field(section(executor_input, "outputs"), "outputFile")
    if not path or not isinstance(path, str):
        raise InputError("the executor input is malformed: it has no outputs.outputFile")
    return path


@contextlib.contextmanager
def recording_failure(output_file: str) -> Iterator[None]:
    """Leaves the cause of a failure beside the output file, and nothing of an earlier attempt."""
    error_file = os.path.join(os.path.dirname(output_file), ERROR_FILE)
    chief = _is_chief()
    for stale in (output_file, error_file) if chief else ():
        with contextlib.suppress(FileNotFoundError):
            os.remove(stale)
    try:
        yield
    except BaseException as error:
        if chief:
            # The failure itself matters more than a failure to record it.
            with contextlib.suppress(OSError):
                _write_whole(error_file, {"errorMessage": cause_of(error)})
        raise


def _pinning(interface: Interface) -> contextlib.AbstractContextManager[None]:
    """Importing storage would double the start of a task that reads nothing, and a bundle may lack it."""
    is_ours = interface.function.__module__.startswith("headrace.")
    reads = is_ours or any(port.role != "parameter" for port in interface.inputs.values())
    if "headrace.storage" in sys.modules or (reads and PathFinder.find_spec("storage", [_PACKAGE])):
        from headrace.storage import pinned

        return pinned()
    return contextlib.nullcontext()


def _held(interface: Interface, arguments: dict[str, Any]) -> dict[str, Any]:
    """Removes the version that `locate-file` may have added to a Source, and has storage enforce it."""

    def held(value: Any) -> Any:
        if isinstance(value, list):
            return [held(item) for item in value]
        if not isinstance(value, str) or "#pinned=" not in value:
            return value
        from headrace.storage import hold_pin

        return hold_pin(value)

    sources = {name for name, port in interface.inputs.items() if port.role == "source"}
    return {name: held(value) if name in sources else value for name, value in arguments.items()}


def _call(function: Any, arguments: dict[str, Any]) -> Any:
    try:
        result = function(**arguments)
    except SystemExit as leaving:
        # `sys.exit(0)` must not skip the checks on the outputs.
        if leaving.code or isinstance(leaving, Terminated):
            raise
        return None
    return _wait_for(result) if inspect.isawaitable(result) else result


def _wait_for(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def wait() -> Any:
        return await awaitable

    return asyncio.run(wait())


def _is_chief() -> bool:
    """Of the workers of one distributed task, only one may write its files."""
    if not (cluster := os.environ.get("CLUSTER_SPEC")):
        return True
    try:
        return json.loads(cluster)["task"]["type"] in ("chief", "master", "workerpool0")
    except (ValueError, KeyError, TypeError):
        raise InputError("CLUSTER_SPEC is set, but is not JSON with a task.type") from None


def _write_whole(path: str, document: Mapping[str, Any]) -> None:
    text = json.dumps(document, allow_nan=False)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    partial = f"{path}.partial"
    try:
        with open(partial, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
