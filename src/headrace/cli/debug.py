"""`headrace debug`: runs one task of an earlier run in the foreground."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.cli.sources import compiled
from headrace.errors import HeadraceError, InputError, NotFoundError
from headrace.executor.local_hooks import POST_MORTEM
from headrace.ir.parse import read_plan
from headrace.ir.plan import Container, Dag, Plan, Task
from headrace.local.files import moved
from headrace.local.pod.inputs import SharedInputs
from headrace.local.pod.process import in_foreground
from headrace.local.records import Options, Record, Request, TaskFailedError
from headrace.local.resume.earlier import EarlierRun, EarlierTask, opened_run
from headrace.local.run_folder import PIPELINE_FILE
from headrace.local.scheduler import run_fields, with_defaults
from headrace.local.task_runner import in_a_process, task_environment
from headrace.phrases import first_few, suggestion
from headrace.progress import note, printable


def debug(run: str, task: str, allow_host_commands: bool) -> None:
    with ExitStack() as stack:
        earlier = stack.enter_context(opened_run(run))
        old = _recorded(earlier, task)
        # Its parameters and its PIPELINE may be relative paths.
        if os.path.isdir(earlier.record.working_folder):
            os.chdir(earlier.record.working_folder)
        source = earlier.record.source
        is_python = ":" in source and "://" not in source and not source.endswith((".yaml", ".yml"))
        today = compiled(source if is_python else str(earlier.folder / PIPELINE_FILE))
        plan = read_plan(today.text, today.name)
        found, container = _task_at(plan, old)
        if container.runs == "host" and not allow_host_commands:
            raise InputError(
                f"{task} runs `{container.command[0]}` on this machine: pass --allow-host-commands"
            )

        scratch = stack.enter_context(storage.scratch())
        (scratch / "task").mkdir()
        values = _inputs(earlier, old, scratch)
        fields = run_fields(earlier.record.pipeline, scratch) | {".pipeline_task_name": found.name}
        record = Record(old.record.name, tuple(old.record.place), 0)
        fields[".pipeline_task_uuid"] = fields[".pipeline_job_uuid"]
        # What the pipeline does not pass takes the default that it has now.
        given = {name: value for name, value in values.items() if name in found.wires}
        added = {name: wire.constant for name, wire in found.wires.items() if wire.origin == "constant"}
        given = {
            n: value for n, value in added.items() if value is not None and "{{$" not in str(value)
        } | given
        request = Request(
            found, container, with_defaults(found.step, given), fields, scratch / "task", record
        )
        options = Options(isolate=earlier.record.isolate, volumes=earlier.record.volumes)
        environment = task_environment(today.python_path) | {POST_MORTEM: "1" if sys.stdin.isatty() else ""}
        shared = SharedInputs(earlier.folder, stack, copy_all=True)
        run_task = in_a_process(in_foreground, shared, options, environment, plan, earlier.record.parameters)

        async def once() -> dict[str, Any]:
            return await run_task(request)

        try:
            outputs = asyncio.run(once())
        except HeadraceError as error:
            if not sys.stdin.isatty():
                note("pdb was not opened, because standard input is not a terminal.")
            raise TaskFailedError(f"{record.name} failed: {error}", error.exit_code) from None
    for name, value in sorted(outputs.items()):
        shown = dict(value[0].metadata) or "written" if isinstance(value, tuple) else value
        print(printable(f"{name}: {shown if isinstance(shown, str) else json.dumps(shown)}"))


def _recorded(earlier: EarlierRun, name: str) -> EarlierTask:
    known = {task.folder.name: task for task in earlier.tasks.values()} | earlier.tasks
    if name not in known:
        rounds = [other for other in earlier.tasks if other.startswith(f"{name}[")]
        listed = f". Name one of {first_few(rounds or list(earlier.tasks), 12)}" if earlier.tasks else ""
        hint = listed if rounds else suggestion(name, earlier.tasks) or listed
        raise NotFoundError(f"no task called {name} was started in {earlier.shown}{hint}")
    if withheld := known[name].record.inputs.withheld:
        raise InputError(
            f"the input {withheld[0]} of {name} held a password or a signed URL, which a run does not keep: "
            f"use `headrace run --resume` with `--rerun {name}`"
        )
    return known[name]


def _task_at(plan: Plan, old: EarlierTask) -> tuple[Task, Container]:
    body, task = plan.root.body, None
    for name in old.record.place:
        task = (
            next((task for task in body.tasks if task.name == name), None) if isinstance(body, Dag) else None
        )
        if task is None:
            break
        body = task.step.body
    if task is None or not isinstance(body, Container):
        raise NotFoundError(f"the pipeline no longer has the task {old.record.name}")
    return task, body


def _inputs(earlier: EarlierRun, old: EarlierTask, scratch: Path) -> dict[str, Any]:
    """Whatever the task could write to is a copy. Its artifacts are copied when it starts."""
    if (earlier.folder / "workspace").is_dir():
        shutil.copytree(earlier.folder / "workspace", scratch / "workspace", symlinks=True)
    else:
        (scratch / "workspace").mkdir()
    was_at = earlier.record.folder
    moves = {was_at: str(scratch), f"{was_at}/tasks": str(earlier.folder / "tasks")}
    return dict(moved(old.record.inputs.values(), moves))
