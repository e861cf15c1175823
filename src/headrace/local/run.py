"""Puts a run together: its record, the task runners, the scheduler and the page."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from headrace.ir.plan import Plan
from headrace.local.files import texts_in
from headrace.local.pod.inputs import SharedInputs
from headrace.local.pod.process import Processes
from headrace.local.records import Options, Run, TaskRunner
from headrace.local.resume.code_parts import installed_distributions
from headrace.local.resume.earlier import EarlierRun
from headrace.local.resume.reuse import Reuse
from headrace.local.run_record import Ports, RunRecord, write_record
from headrace.local.scheduler import schedule, with_defaults
from headrace.local.status import Status
from headrace.local.task_runner import in_a_process, task_environment, with_retries, with_timeout
from headrace.progress import warn
from headrace.secrets import hide_login


def run_plan(
    plan: Plan,
    values: Mapping[str, Any],
    folder: Path,
    options: Options,
    earlier: EarlierRun | None = None,
    wrap: Callable[[TaskRunner], TaskRunner] | None = None,
) -> Run:
    """Runs to the end, or until a signal. A failure is in the result; tasks that do not need it go on.

    `wrap` takes the place of recording and reuse, for a run that is not to be resumed.
    """
    run = Run(plan.name, folder, with_defaults(plan.root, dict(values)))
    for text in texts_in(run.inputs):
        hide_login(text)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as downloads, closing(Processes()) as processes, Status(run) as status:
        shared, environment = SharedInputs(folder, downloads), task_environment(options.python_path)
        run_task = in_a_process(processes.run, shared, options, environment, plan, run.inputs)
        run_task = with_retries(with_timeout(run_task), status.retrying)
        if wrap:
            run_task = wrap(run_task)
        else:
            write_record(record := _record(run, options), folder)
            run_task = Reuse(run_task, record, options, earlier)
        schedule(plan, run, status, options.jobs or os.cpu_count() or 1, run_task)
    for name in options.rerun if not (run.failures or run.signal) else ():
        if not any(record.is_named_by(name) for record in run.records):
            warn(f"--rerun {name} had no effect, because the run has no such task or round")
    if earlier and _leaves_results_standing(run, options):
        record.continues = str(earlier.folder)
        with suppress(OSError):
            write_record(record, folder)
    return run


def _leaves_results_standing(run: Run, options: Options) -> bool:
    """Says whether the resumed run's results are still good for the tasks that this run did not reach.

    They are not if such a task may have been due to run again, through --rerun or after one that ran.
    """
    acted = any(record.acted and record.state == "succeeded" for record in run.records)
    return bool(run.failures or run.signal) and not options.rerun and not acted


def _record(run: Run, options: Options) -> RunRecord:
    return RunRecord(
        pipeline=run.name,
        source=options.source,
        folder=str(run.folder),
        working_folder=os.getcwd(),
        parameters=Ports.of(run.inputs).parameters,
        isolate=options.isolate,
        volumes=dict(options.volumes),
        distributions=installed_distributions(),
    )
