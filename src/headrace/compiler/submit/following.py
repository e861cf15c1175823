"""Follows a submitted run to its end: `submit --wait`."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace.errors import CheckFailedError, DeniedError, StoreError
from headrace.phrases import first_few
from headrace.progress import note, warn

POLL_SECONDS = 5.0
# A port-forward or a gateway drops out now and then. Following ends once this many polls in a row fail.
_MAX_FAILED_POLLS = 12
_ENDS = ("succeeded", "failed", "canceled", "cancelled", "skipped")
# Kubeflow lists every node of the Argo workflow, and these only wrap the pipeline's own tasks.
_WRAPPER = re.compile(r"root|executor(\(\d+\))?|iteration-(item|iterations.*)|.*-driver(\(\d+\))?|.*\.onExit")


class TaskState(NamedTuple):
    id: str
    name: str
    state: str


class RunState(NamedTuple):
    """States are the platform's own words, in lower case."""

    state: str
    tasks: tuple[TaskState, ...]
    error: str


def follow(look: Callable[[], RunState]) -> None:
    """Notes each change of a task's state until the run ends, and raises unless it succeeded."""
    shown: dict[str, str] = {}
    # The rounds of a loop have one name, so they are numbered as they appear.
    namesakes: dict[str, dict[str, int]] = defaultdict(dict)
    while True:
        run = _with_retries(look)
        for task in run.tasks:
            if shown.get(task.id) != task.state:
                shown[task.id] = task.state
                number = namesakes[task.name].setdefault(task.id, len(namesakes[task.name]) + 1)
                note(f"{task.name}{f' #{number}' if number > 1 else ''}: {task.state}")
        if run.state in _ENDS:
            break
        time.sleep(POLL_SECONDS)
    if run.state != "succeeded":
        failed = sorted({task.name for task in run.tasks if task.state == "failed"})
        causes = [f"the run ended as {run.state}", failed and f"Failed: {first_few(failed)}", run.error]
        raise CheckFailedError(". ".join(cause for cause in causes if cause))
    note("The run succeeded.")


def _with_retries(look: Callable[[], RunState]) -> RunState:
    failures = 0
    while True:
        try:
            return look()
        except StoreError as error:
            failures += 1
            if failures == _MAX_FAILED_POLLS or isinstance(error, DeniedError):
                raise type(error)(f"the run was not stopped, but its state cannot be read: {error}") from None
            if failures == 1:
                warn(f"The run's state will be asked for again: {error}")
        time.sleep(POLL_SECONDS)


def kubeflow_state(run: Any) -> RunState:
    """Reads a run of Kubeflow's v2beta1 API. A driver is shown only if it failed, before its task."""
    details = (run.run_details and run.run_details.task_details) or ()
    tasks = [TaskState(task.task_id, task.display_name or "", _word(task.state)) for task in details]
    own = [
        task
        for task in tasks
        if task.name
        and (not _WRAPPER.fullmatch(task.name) or (task.name.endswith("-driver") and task.state == "failed"))
    ]
    return RunState(_word(run.state), tuple(own), (run.error and run.error.message) or "")


def vertex_state(job: Any) -> RunState:
    """Reads a PipelineJob of Vertex AI."""
    tasks = (
        TaskState(str(task.task_id), task.task_name, _word(task.state.name))
        for task in job.job_detail.task_details
    )
    return RunState(_word(job.state.name), tuple(tasks), job.error.message)


def _word(state: str | None) -> str:
    word = (state or "").removeprefix("PIPELINE_STATE_").lower().replace("_", " ")
    return "pending" if not word or word.endswith("unspecified") else word
