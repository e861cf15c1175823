"""Runs a component or a pipeline in a test, through the executor that runs it on a cluster.

For example:

    result = headrace.testing.run(sample_rows, table="a.csv")
    assert result.outputs["rows"] == 10

    result = headrace.testing.run_pipeline(train, replace={fit: fake_fit}, table="a.csv")
"""

import atexit
import dataclasses
import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace import storage
from headrace.errors import InputError
from headrace.executor.in_process import Result, run_here
from headrace.interface.annotations import is_artifact
from headrace.interface.artifacts import Artifact, path_of
from headrace.interface.json_values import Mismatch, expected, to_json
from headrace.interface.signature import interface_of
from headrace.progress import warn

if TYPE_CHECKING:
    from headrace.ir.plan import Slot
    from headrace.local.records import Run

__all__ = ["PipelineResult", "Result", "run", "run_pipeline"]

# A test reads the artifacts after `run` returns, so their folders last as long as the process.
_folders = ExitStack()
atexit.register(_folders.close)


def run(component: Any, /, **inputs: Any) -> Result:
    """Runs one of our components, a stock one or a bare annotated function in this process.

    Args:
        component: What to run.
        **inputs: Its inputs. An artifact is a path, or an artifact of an earlier result. `out=FOLDER`
            keeps the output artifacts there, unless the component has an input of that name.

    Raises:
        InputError: An input does not fit its annotation.
        OutputError: An output does not fit, or was not written.
        Exception: Whatever the function raised.
    """
    interface = interface_of(component)
    folder = _folders.enter_context(storage.scratch())
    kept = None if "out" in interface.inputs else inputs.pop("out", None)
    for name, port in interface.inputs.items():
        has_default = not port.required and port.default is not None
        if has_default and port.value.nullable and name in inputs and inputs[name] is None:
            warn(f"{name}: an engine cannot tell None from unset, so the default {port.default!r} is used")
    out = Path(kept).absolute() if kept else folder / "artifacts"
    paths = {name: out / name for name, port in interface.outputs.items() if port.role == "artifact"}
    earlier = {name: times for name, path in paths.items() if (times := _change_times(path))}
    result = run_here(component, inputs, paths, folder)
    for name, times in earlier.items():
        if _change_times(paths[name]) == times:
            warn(f"{name}: {paths[name]} was there before, and this run did not write it")
    return result


def _change_times(output: Path) -> dict[Path, tuple[int, int]]:
    files = {path: path.stat() for path in (output, *output.rglob("*")) if path.is_file()}
    return {path: (status.st_mtime_ns, status.st_ctime_ns) for path, status in files.items()}


class PipelineResult(NamedTuple):
    """What a pipeline produced.

    Attributes:
        outputs: The values that it returned, by name. A single one is called `Output`.
        artifacts: The artifacts that it returned, each with its `path` and `metadata`, or a list of them.
        tasks: What each task that ran produced, by the name that `headrace run` prints, such as `fit[2]`.
        page: The run's `index.html`.
    """

    outputs: dict[str, Any]
    artifacts: dict[str, Any]
    tasks: dict[str, Result]
    page: Path


def run_pipeline(
    pipeline: Any, /, replace: Mapping[Any, Any] | None = None, **parameters: Any
) -> PipelineResult:
    """Compiles a pipeline and runs it as `headrace run` does, from a test or a notebook.

    Args:
        pipeline: A `@dsl.pipeline`.
        replace: A function for each component that is not to run. It is called in this process with those
            of the component's arguments that it names, and its outputs are checked as the component's are.
        **parameters: The pipeline's inputs. An artifact is a path, or an artifact of an earlier result.
            `out=FOLDER` keeps the run in that new folder, unless the pipeline has an input of that name.

    Raises:
        InputError: A parameter does not fit, or a replaced component is not in the pipeline.
        HeadraceError: A task failed. It has that task's `exit_code`, and the end of its log as a note.
    """
    from headrace.compiler.targets import compile_text
    from headrace.ir.parse import read_plan
    from headrace.ir.rules.kubeflow import kubeflow_problems
    from headrace.local.page import write_page
    from headrace.local.records import Options
    from headrace.local.replacing import replacing
    from headrace.local.run import run_plan
    from headrace.local.run_folder import INDEX, RUN_FOLDER, OutputFolder
    from headrace.local.support import check_runnable

    plan = read_plan(compile_text(pipeline), "the pipeline")
    kept = None if "out" in plan.root.inputs else parameters.pop("out", None)
    values = _bound(plan.root.inputs, parameters)
    options = Options(python_path=tuple(map(os.path.abspath, sys.path)))
    wrap, real = replacing(plan, replace or {})
    check_runnable(real, values, options, allow_host_commands=False)
    for problem in kubeflow_problems(plan, values):
        warn(problem.message)
    out = Path(kept) if kept else _folders.enter_context(storage.scratch()) / "run"
    with OutputFolder(str(out), RUN_FOLDER, overwrite=False).filling(str) as folder:
        done = run_plan(plan, values, folder, options, wrap=wrap)
        write_page(plan, done)
    _raise_failure(done)
    ran = (record for record in done.records if record.state == "succeeded")
    lists = {name for name, slot in plan.root.outputs.items() if slot.kind == "ARTIFACTS"}
    outputs, artifacts = _result(done.outputs, lists)
    return PipelineResult(
        outputs, artifacts, {r.name: _result(r.outputs, set()) for r in ran}, folder / INDEX
    )


def _bound(slots: Mapping[str, "Slot"], parameters: Mapping[str, Any]) -> dict[str, Any]:
    from headrace.ir.parameters import bind

    given = {}
    for name, value in parameters.items():
        value = [*map(_plain, value)] if isinstance(value, list | tuple) else _plain(value)
        try:
            value = to_json(value, name)
        except Mismatch as error:
            raise InputError(str(error)) from None
        if name in slots and slots[name].kind == "STRING" and isinstance(value, bool | int | float):
            # Kubeflow refuses such a run, and 1.10 would become other text.
            raise InputError(str(expected("str", value, name)))
        given[name] = json.dumps(value) if isinstance(value, bool | int | float) else value
    values = bind(slots, given)
    for name, value in values.items():
        if isinstance(value, tuple):
            originals = parameters[name] if slots[name].kind == "ARTIFACTS" else [parameters[name]]
            values[name] = tuple(
                dataclasses.replace(stored, metadata=getattr(original, "metadata", {}))
                for stored, original in zip(value, originals, strict=True)
            )
    return values


def _plain(value: Any) -> Any:
    return path_of(value) if is_artifact(value) else value


def _result(values: Mapping[str, Any], lists: set[str]) -> Result:
    result = Result({name: value for name, value in values.items() if not isinstance(value, tuple)}, {})
    for name in values.keys() - result.outputs.keys():
        artifacts = [Artifact(name, stored.uri, dict(stored.metadata)) for stored in values[name]]
        result.artifacts[name] = artifacts if name in lists else artifacts[0]
    return result


def _raise_failure(done: "Run") -> None:
    from headrace.local.launcher import log_tail
    from headrace.local.records import TaskFailedError

    if done.signal:
        raise KeyboardInterrupt if done.signal == signal.SIGINT else SystemExit(128 + done.signal)
    for first in done.failures[:1]:
        assert first.error
        error = TaskFailedError(f"{first.name} failed: {first.error}", first.error.exit_code)
        if first.log and (lines := log_tail(first.log, 25)):
            error.add_note("\n".join(["Its log ends:", *lines]))
        raise error from first.error.__cause__
