"""`headrace run`: starts a run, and prints how it ended."""

import json
import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import yaml

from headrace.cli.results import print_json
from headrace.cli.sources import Compiled, compiled, given_parameters
from headrace.errors import InputError
from headrace.executor.failure import OUR_BUG, USER_CODE_FAILED, Terminated, abridged
from headrace.ir import parameters
from headrace.ir.documents import LOADER
from headrace.ir.parse import read_plan
from headrace.ir.plan import Plan
from headrace.ir.rules.kubeflow import kubeflow_problems
from headrace.local.files import texts_in, with_text
from headrace.local.launcher import log_tail
from headrace.local.page import write_page
from headrace.local.pod.volumes import read_volumes
from headrace.local.records import Options, Run, TaskFailedError
from headrace.local.resume.earlier import EarlierRun, note_as_last, opened_run
from headrace.local.run import run_plan
from headrace.local.run_folder import INDEX, PIPELINE_FILE, RUN_FOLDER, RUNS, OutputFolder, new_folder
from headrace.local.support import check_runnable
from headrace.phrases import first_few
from headrace.progress import note, printable, warn
from headrace.secrets import hide_login, redact

_LOG_LINES = 25


def run(
    pipeline: str,
    param: Sequence[str],
    params: str | None,
    out: str | None,
    jobs: int | None,
    allow_host_commands: bool,
    overwrite: bool,
    as_json: bool,
    resume: str | None,
    rerun: tuple[str, ...],
    isolate: bool,
    volume: Sequence[str],
) -> None:
    if rerun and not resume:
        raise InputError("--rerun needs --resume. Without --resume, every task runs anyway.")
    source = compiled(pipeline)
    plan = read_plan(source.text, source.name)
    values = parameters.bind(plan.root.inputs, given_parameters(param, params))
    options = Options(source.name, source.python_path, jobs, rerun, isolate, read_volumes(volume))
    check_runnable(plan, values, options, allow_host_commands=allow_host_commands)
    for problem in kubeflow_problems(plan, values):
        warn(problem.message)
    if as_json and "artifacts" in plan.root.outputs and not plan.root.outputs["artifacts"].is_artifact:
        raise InputError("--json uses the key `artifacts` for paths: give that output another name")
    default = f"{RUNS}/{re.sub(r'[^a-z0-9]+', '-', plan.name.lower())}-{time.strftime('%Y%m%d-%H%M%S')}"
    with opened_run(resume, plan.name) if resume else nullcontext() as earlier:
        output = OutputFolder(out or new_folder(default), RUN_FOLDER, overwrite)
        with ExitStack() as afterwards, output.filling(lambda: new_folder(default)) as folder:
            # It is noted now in case the run is killed, and again afterwards in case it has moved.
            note_as_last(plan.name, output.destination)
            afterwards.callback(lambda: note_as_last(plan.name, output.destination))
            if earlier:
                note(f"Resuming from {earlier.shown}")
            result = run_in(folder, source, plan, values, options, earlier)
            output.complete = not (result.failures or result.signal)

    try:
        _print_outputs(plan, result, output, as_json)
    except BrokenPipeError:
        # The run's own failure matters more than a reader that left.
        if output.complete:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    note(f"The run's page is {output.final(folder / INDEX)}")
    raise_failure(result, output, _next_steps(result, output))


def _print_outputs(plan: Plan, result: Run, output: OutputFolder, as_json: bool) -> None:
    outputs = output.with_final_paths(
        {name: value for name, value in sorted(result.outputs.items()) if not isinstance(value, tuple)}
    )
    artifacts: dict[str, str | list[str]] = {}
    for name, value in sorted(result.outputs.items()):
        if isinstance(value, tuple):
            places = [output.final(stored.uri) for stored in value]
            artifacts[name] = places if plan.root.outputs[name].kind == "ARTIFACTS" else places[0]
    if as_json:
        print_json(outputs, artifacts)
    elif output.complete:
        for name, value in (outputs | artifacts).items():
            line = f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
            cut = "" if redact(line) == line else "  (without its query or password; --json gives it whole)"
            print(printable(line) + cut, flush=True)


def _next_steps(result: Run, output: OutputFolder) -> list[str]:
    """The command as it was typed, resuming this run, and the one that debugs its first failure."""
    words, typed = [], iter(sys.argv[1:])
    for word in typed:
        if word in ("--resume", "--rerun"):
            next(typed, None)
        elif not word.startswith(("--resume=", "--rerun=")):
            words.append(redact(word))
    if "--overwrite" not in words and any(word.partition("=")[0] == "--out" for word in words):
        words.append("--overwrite")
    steps = [f"To resume: headrace {shlex.join([*words, '--resume', output.destination])}"]
    started = [record.name for record in result.failures if record.attempts]
    return steps + [
        f"To debug: headrace debug {shlex.join([output.destination, name])}" for name in started[:1]
    ]


def _without_passwords(text: str) -> str:
    """Returns a pipeline's YAML as it may be stored, and hides the passwords of its defaults from now on."""
    documents = list(yaml.load_all(text, LOADER))
    for value in texts_in(documents):
        hide_login(value)
    cleaned = with_text(documents, redact)
    # YAML may fold or quote a password, and comments repeat defaults, so searching the text is not enough.
    return redact(text) if cleaned == documents else yaml.safe_dump_all(cleaned)


def run_in(
    folder: Path,
    source: Compiled,
    plan: Plan,
    values: Mapping[str, Any],
    options: Options,
    earlier: EarlierRun | None = None,
) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PIPELINE_FILE).write_text(_without_passwords(source.text), encoding="utf-8")
    result = run_plan(plan, values, folder, options, earlier)
    write_page(plan, result)
    first = next(iter(result.failures), None)
    if first and first.log and first.error and first.error.exit_code in (USER_CODE_FAILED, OUR_BUG):
        note(
            "\n".join(
                [f"The log of {first.name} ends:", *(f"  {line}" for line in log_tail(first.log, _LOG_LINES))]
            )
        )
    return result


def raise_failure(result: Run, output: OutputFolder, advice: Sequence[str] = ()) -> None:
    """Ends the command with the first failure's cause and exit code, if there was one."""
    if not (result.signal or result.failures):
        return
    if others := result.failures[1:]:
        note(f"Also failed: {first_few([record.name for record in others])}")
    first = next(iter(result.failures), None)
    if first and first.log and first.attempts:
        note(f"The log of {first.name} is {output.final(first.log)}")
    for line in advice:
        note(line)
    if result.signal:
        raise KeyboardInterrupt if result.signal == signal.SIGINT else Terminated(result.signal)
    assert first
    assert first.error
    code, cause = first.error.exit_code, f"{first.name} failed: {first.error}"
    raise TaskFailedError(abridged(cause) if code == USER_CODE_FAILED else cause, code)
