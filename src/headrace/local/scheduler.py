"""Walks a plan: dependencies, conditions and loops."""

import asyncio
import json
import re
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from headrace.errors import HeadraceError, InputError, StoreError
from headrace.ir import placeholders
from headrace.ir.parameters import located
from headrace.ir.plan import GENERATED_GROUP, Container, Dag, Importer, Loop, Plan, Step, Stored, Task, Wire
from headrace.local.launcher import input_message
from headrace.local.records import Record, Request, Round, Run, State, TaskRunner
from headrace.local.status import Status
from headrace.local.task_warnings import warnings_in
from headrace.progress import warn

Values = dict[str, Any]
# Every round waits in memory, and has a line on the run's page.
MAX_ROUNDS = 100_000


@dataclass(frozen=True)
class Outcome:
    """`failed` names the tasks that failed. A task that did not run because of them passes the names on.

    `acted` names a task, if there was any, that may have changed something outside the run.
    """

    outputs: Values = field(default_factory=dict)
    failed: tuple[str, ...] = ()
    acted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    """A task's path in the plan, its round in each loop around it, and what its `Request` follows."""

    path: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    follows: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        *groups, last = self.path or ("",)
        named = [group for group in groups if not GENERATED_GROUP.fullmatch(group)]
        return "/".join([*named, last]) + "".join(f"[{one.index}]" for one in self.rounds)


def schedule(plan: Plan, run: Run, status: Status, jobs: int, run_task: TaskRunner) -> None:
    """Fills in `run`. The work has a thread and an event loop of its own, since a notebook's loop is busy."""
    if not isinstance(plan.root.body, Dag):
        raise InputError("the pipeline's root is not a graph of tasks")
    (run.folder / "workspace").mkdir(parents=True, exist_ok=True)
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        work = loop.create_task(_Scheduler(run, status, jobs, run_task).start(plan.root.body))

        def interrupt(number: int, _: object) -> None:
            run.signal = run.signal or number
            loop.call_soon_threadsafe(work.cancel)

        def to_the_end() -> None:
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(work)
            loop.run_until_complete(loop.shutdown_default_executor())

        with _handling(interrupt):
            done = thread.submit(to_the_end)
            # The system may hand a signal to another thread, which would not wake this one.
            while not wait([done], timeout=0.2).done:
                continue
            done.result()
    if not any((run.folder / "workspace").iterdir()):
        (run.folder / "workspace").rmdir()


@contextmanager
def _handling(interrupt: Callable[[int, object], None]) -> Iterator[None]:
    with ExitStack() as restore:
        on_main = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if on_main else ():
            # Under nohup, a hang-up stays ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                restore.callback(signal.signal, number, signal.signal(number, interrupt) or signal.SIG_DFL)
        yield


def with_defaults(step: Step, values: Values) -> Values:
    return {name: slot.default for name, slot in step.inputs.items() if slot.default is not None} | values


def run_fields(name: str, folder: Path) -> dict[str, str]:
    """Returns the values of the placeholders that all of a run's tasks share."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        ".pipeline_job_create_time_utc": now,
        ".pipeline_job_schedule_time_utc": now,
        ".pipeline_job_name": name,
        ".pipeline_job_resource_name": name,
        ".pipeline_job_uuid": str(uuid.uuid4()),
        ".pipeline_root": str(folder),
        ".workspace_path": str(folder / "workspace"),
    }


class _Scheduler:
    def __init__(self, run: Run, status: Status, jobs: int, run_task: TaskRunner) -> None:
        self._run, self._status, self._run_task = run, status, run_task
        self._slots = asyncio.Semaphore(jobs)
        self._started = time.monotonic()
        self._rounds = 0
        self._fields = run_fields(run.name, run.folder)

    async def start(self, root: Dag) -> None:
        try:
            self._run.outputs = (await self._dag(root, self._run.inputs, Place())).outputs
        finally:
            self._run.seconds = time.monotonic() - self._started

    async def _dag(self, dag: Dag, inputs: Values, place: Place) -> Outcome:
        running: dict[str, asyncio.Task[Outcome]] = {}
        async with asyncio.TaskGroup() as group:
            for task in dag.tasks:
                inner = replace(place, path=(*place.path, task.name))
                running[task.name] = group.create_task(self._task(task, inputs, running, inner))
        outcomes = {name: done.result() for name, done in running.items()}
        outputs = {}
        for name, wires in dag.outputs.items():
            produced = [outcomes[w.task].outputs[w.key] for w in wires if w.key in outcomes[w.task].outputs]
            if produced:
                outputs[name] = produced[0]
        return Outcome(outputs, _failed(list(outcomes.values())), _acted(outcomes.values()))

    async def _task(
        self, task: Task, inputs: Values, running: Mapping[str, asyncio.Task[Outcome]], place: Place
    ) -> Outcome:
        earlier = {name: await asyncio.shield(running[name]) for name in task.after}
        if (failed := _failed(list(earlier.values()))) and not task.always:
            return Outcome(failed=failed)
        wired = {wire.task for wire in task.wires.values() if wire.origin == "output"}
        awaited = _acted(outcome for name, outcome in earlier.items() if name not in wired)
        place = replace(place, follows=place.follows + awaited)
        try:
            values = self._arguments(task, inputs, earlier, place)
            if task.condition and not task.condition.holds(values):
                self._finish(self._begin(task, place), "skipped")
                return Outcome(acted=awaited)
            if task.loop:
                return await self._loop(task, task.loop, values, place)
            return await self._step(task, values, place)
        except HeadraceError as error:
            return self._finish(self._begin(task, place), "failed", error)

    def _arguments(self, task: Task, inputs: Values, earlier: Mapping[str, Outcome], place: Place) -> Values:
        values: Values = {}
        for name, wire in task.wires.items():
            if wire.origin == "status":
                values[name] = _final_status(self._run.name, wire.task, earlier[wire.task])
            elif wire.origin != "constant":
                value = (inputs if wire.origin == "input" else earlier[wire.task].outputs).get(wire.key)
                values[name] = (
                    value if wire.selector is None or value is None else _select(value, wire.selector)
                )
        values = {name: value for name, value in values.items() if value is not None}
        constants = {name: wire for name, wire in task.wires.items() if wire.origin == "constant"}
        filled = {name: self._read(wire, values, place) for name, wire in constants.items()}
        return values | {name: value for name, value in filled.items() if value is not None}

    def _read(self, wire: Wire, values: Values, place: Place) -> Any:
        if wire.origin == "input":
            return values.get(wire.key)
        return placeholders.fill(wire.constant, {"inputs": input_message({}, values)}, self._fields_of(place))

    def _fields_of(self, place: Place) -> dict[str, str]:
        task_id = uuid.uuid5(uuid.UUID(self._fields[".pipeline_job_uuid"]), repr(place))
        return {**self._fields, ".pipeline_task_name": place.path[-1], ".pipeline_task_uuid": str(task_id)}

    async def _loop(self, task: Task, loop: Loop, values: Values, place: Place) -> Outcome:
        items = _parsed(self._read(loop.items, values, place))
        if not isinstance(items, list | tuple):
            raise InputError(f"a loop needs a list of items, got {json.dumps(items)[:80]}")
        if self._rounds + len(items) > MAX_ROUNDS:
            raise InputError(
                f"a loop of {len(items):,} items takes the run past the limit of {MAX_ROUNDS:,} items in all "
                "its loops: give each item more of the work"
            )
        self._rounds += len(items)
        if not items and task.step.outputs:
            warn(f"{place.name} has no items. On Kubeflow, dsl.Collected fails after an empty loop.")
        width = asyncio.Semaphore(loop.parallelism or len(items))

        async def one(index: int, item: Any) -> Outcome:
            async with width:
                given = values | {loop.item: (item,) if isinstance(item, Stored) else item}
                return await self._step(
                    task, given, replace(place, rounds=(*place.rounds, Round(place.path, index, item)))
                )

        async with asyncio.TaskGroup() as group:
            rounds = [group.create_task(one(index, item)) for index, item in enumerate(items)]
        outcomes = [done.result() for done in rounds]
        if failed := _failed(outcomes):
            return Outcome(failed=failed, acted=_acted(outcomes))
        outputs: Values = {}
        for name, slot in task.step.outputs.items():
            collected = [outcome.outputs[name] for outcome in outcomes if name in outcome.outputs]
            outputs[name] = tuple(a for part in collected for a in part) if slot.is_artifact else collected
        return Outcome(outputs, acted=_acted(outcomes) or place.follows)

    async def _step(self, task: Task, values: Values, place: Place) -> Outcome:
        body, values = task.step.body, with_defaults(task.step, values)
        if isinstance(body, Dag):
            return await self._dag(body, values, place)
        async with self._slots:
            record = self._begin(task, place)
            record.inputs = {name: values[name] for name in task.step.inputs if name in values}
            try:
                _check_given(task.step, values)
                if isinstance(body, Importer):
                    outputs = self._import(task.step, body, values, place)
                else:
                    outputs = await self._container(task, body, values, place, record)
            except HeadraceError as error:
                return self._finish(record, "failed", error)
            except OSError as error:
                return self._finish(record, "failed", StoreError(f"its folder cannot be written: {error}"))
            except asyncio.CancelledError:
                self._finish(record, "interrupted")
                raise
        record.artifacts = {name: value[0] for name, value in outputs.items() if isinstance(value, tuple)}
        record.outputs, record.warnings = outputs, warnings_in(record.log)
        outcome = self._finish(record, "reused" if record.reused else "succeeded")
        return replace(outcome, outputs=outputs, acted=outcome.acted or place.follows)

    def _import(self, step: Step, importer: Importer, values: Values, place: Place) -> Values:
        uri = located(str(self._read(importer.uri, values, place)), "the imported artifact")
        metadata = self._read(Wire("constant", constant=importer.metadata), values, place)
        return {name: (Stored(uri, slot.schema, metadata),) for name, slot in step.outputs.items()}

    async def _container(
        self, task: Task, container: Container, values: Values, place: Place, record: Record
    ) -> Values:
        record.folder = self._run.folder / "tasks" / re.sub(r"[/\[]", ".", place.name).replace("]", "")
        while record.folder.exists():
            record.folder = record.folder.with_name(record.folder.name + "_")
        record.folder.mkdir(parents=True)
        fields = self._fields_of(place)
        return await self._run_task(
            Request(task, container, values, fields, record.folder, record, place.follows)
        )

    def _begin(self, task: Task, place: Place) -> Record:
        record = Record(place.name, place.path, time.monotonic() - self._started)
        record.rounds, record.title = place.rounds, task.display_name
        self._run.records.append(record)
        self._status.began(record)
        return record

    def _finish(self, record: Record, state: State, error: HeadraceError | None = None) -> Outcome:
        record.state, record.error = state, error
        record.seconds = time.monotonic() - self._started - record.started
        if error:
            self._run.failures.append(record)
        self._status.ended(record)
        return Outcome(failed=(record.name,) if error else (), acted=(record.name,) if record.acted else ())


def _acted(outcomes: Iterable[Outcome]) -> tuple[str, ...]:
    return next((outcome.acted for outcome in outcomes if outcome.acted), ())


def _failed(outcomes: list[Outcome]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for outcome in outcomes for name in outcome.failed))


def _check_given(step: Step, values: Values) -> None:
    for name, slot in step.inputs.items():
        if name not in values and not slot.optional and slot.kind != "TASK_CONFIG":
            raise InputError(
                f"its input {name} has no value: what it is wired to was not set or not produced"
            )


def _parsed(value: Any) -> Any:
    """A loop and a selector also take their list or object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _select(value: Any, member: str) -> Any:
    value = _parsed(value)
    if not isinstance(value, dict) or member not in value:
        raise InputError(f"the item {json.dumps(value)[:80]} has no member {member!r}")
    return value[member]


def _final_status(run: str, task: str, outcome: Outcome) -> Values:
    status: Values = {
        "state": "SUCCEEDED",
        "pipelineJobResourceName": run,
        "pipelineTaskName": task,
        "error": {},
    }
    if outcome.failed:
        # 9 is google.rpc's FAILED_PRECONDITION, which Vertex AI reports for a failed group.
        status.update(
            state="FAILED", error={"code": 9, "message": f"failed: {', '.join(outcome.failed)[:2000]}"}
        )
    return status
