"""Runs one task: a request goes in, and its outputs come out. Retrying is a runner around another."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.errors import CheckFailedError, HeadraceError, InputError
from headrace.executor.failure import USER_CODE_FAILED
from headrace.executor.local_hooks import USE_LOG
from headrace.interface.artifacts import is_written
from headrace.ir.plan import Plan
from headrace.local.files import with_text
from headrace.local.launcher import Launch
from headrace.local.pod import volumes
from headrace.local.pod.inputs import SharedInputs, TaskInputs
from headrace.local.pod.process import Command
from headrace.local.records import (
    LOG,
    READS,
    USES,
    Options,
    Record,
    Request,
    TaskFailedError,
    TaskRunner,
)
from headrace.phrases import first_few
from headrace.progress import warn
from headrace.secrets import Secret, hide

# Runs a task's command with its output in a log, and returns the exit code.
Start = Callable[[Command, Path], Awaitable[int]]


def task_environment(python_path: tuple[str, ...]) -> dict[str, str]:
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = dict.fromkeys(map(os.path.abspath, [*python_path, *inherited]))
    return {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONPATH": os.pathsep.join(folders)}


def in_a_process(
    start: Start,
    shared: SharedInputs,
    options: Options,
    environment: Mapping[str, str],
    plan: Plan,
    parameters: Mapping[str, Any],
) -> TaskRunner:
    """`parameters` are the pipeline's own, which may name a claim."""
    known = {place: around for place, _, around in volumes.with_known_parameters(plan.root, parameters)}

    async def attempt(request: Request, scratch: Path) -> dict[str, Any]:
        record, container = request.record, request.container
        inputs = TaskInputs(shared, scratch)
        values = await inputs.provide(request.values, request.sources)
        mounts = volumes.claimed(container, options.volumes, known[record.place])
        mounts |= volumes.empty_folders(container, scratch)
        for folder in mounts.values():
            os.makedirs(folder, exist_ok=True)
        # Where nothing can be mounted, the paths that the task is given are pointed at the folders.
        stand_ins = mounts if mounts and not volumes.can_mount() else {}
        if options.isolate:
            values |= {name: with_text(values[name], _absolute) for name in request.locations & values.keys()}
            (scratch / "work").mkdir()

        launch = Launch(request.task.step, container, volumes.translated(values, stand_ins), request.folder)
        words, own = launch.prepare(request.fields)
        env = {**environment, "KFP_RETRY_INDEX": str(record.attempts), **volumes.translated(own, stand_ins)}
        if request.watched:
            env |= {storage.READ_LOG: str(request.folder / READS), USE_LOG: str(request.folder / USES)}
        command = Command(
            volumes.mounted(words, mounts, scratch) if mounts and not stand_ins else words,
            env,
            scratch / "work" if options.isolate else None,
            await _hide_secrets(request, env),
        )
        record.attempts, record.acted = record.attempts + 1, request.may_act_outside
        try:
            outputs = launch.collect(await start(command, request.folder / LOG))
        except HeadraceError as error:
            record.artifacts = {name: s for name, s in launch.offered.items() if is_written(s.uri)}
            if options.isolate and str(error).startswith("FileNotFoundError"):
                error.args = (f"{error}. With --isolate, only a Source or a Path can be a relative path",)
            raise
        finally:
            launch.redact_log()
        await inputs.check()
        if options.isolate and (left := sorted(os.listdir(scratch / "work"))):
            warn(f"{record.name} left {first_few(left)} in its working folder, which --isolate discards")
        handed_on = inputs.without_copies(outputs, request.folder)
        return dict(volumes.translated(handed_on, {folder: point for point, folder in stand_ins.items()}))

    async def run(request: Request) -> dict[str, Any]:
        with storage.scratch() as scratch:
            return await attempt(request, scratch)

    return run


def _absolute(location: str) -> str:
    return os.path.abspath(location) if os.path.exists(location) else location


async def _hide_secrets(request: Request, env: Mapping[str, str]) -> bool:
    """Learns the task's secrets, which its executor cannot mask in what a child process prints."""
    variables = request.container.secret_variables
    references = [reference for _, reference in request.secrets]
    for variable in (*variables, *(text[4:] for text in references if text.startswith("env:"))):
        hide(env.get(variable, ""))
    for reference in references:
        # A secret that cannot be read is the task's to report.
        with contextlib.suppress(HeadraceError):
            await asyncio.to_thread(Secret(reference).reveal)
    return bool(variables or references)


def with_timeout(inner: TaskRunner) -> TaskRunner:
    async def run(request: Request) -> dict[str, Any]:
        seconds = int(request.container.kubernetes.get("activeDeadlineSeconds", 0))
        try:
            async with asyncio.timeout(seconds or None):
                return await inner(request)
        except TimeoutError:
            raise TaskFailedError(f"it ran past its timeout of {seconds} s", USER_CODE_FAILED) from None

    return run


def with_retries(inner: TaskRunner, announce: Callable[[Record, Exception], None]) -> TaskRunner:
    async def run(request: Request) -> dict[str, Any]:
        policy = request.task.retry
        for attempt in range(policy.count):
            try:
                return await inner(request)
            except HeadraceError as error:
                # A failed check or a bad input would only fail again.
                if error.exit_code in (CheckFailedError.exit_code, InputError.exit_code):
                    raise
                announce(request.record, error)
            await asyncio.sleep(min(policy.seconds * policy.factor**attempt, policy.longest))
        return await inner(request)

    return run
