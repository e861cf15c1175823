"""Refuses, before anything runs, what this machine cannot do or has not been allowed to do."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from headrace.errors import InputError
from headrace.ir import placeholders
from headrace.ir.plan import GENERATED_GROUP, Container, Dag, Plan, Step
from headrace.ir.rules.loops import shared_item_names
from headrace.local.packages import missing
from headrace.local.pod import volumes
from headrace.local.records import Options
from headrace.local.scheduler import Place
from headrace.phrases import first_few, suggestion
from headrace.progress import warn

# These say only where and how a pod is scheduled.
_NO_LOCAL_MEANING = {
    "imagePullPolicy",
    "imagePullSecret",
    "nodeAffinity",
    "nodeSelector",
    "podAffinity",
    "podMetadata",
    "securityContext",
    "tolerations",
}
_EMULATED = {"activeDeadlineSeconds", "emptyDirMounts", "pvcMount", "secretAsEnv"}


def check_runnable(
    plan: Plan, values: Mapping[str, Any], options: Options, *, allow_host_commands: bool
) -> None:
    _check_rerun(plan, options.rerun)
    if problem := next(shared_item_names(plan.root), None):
        raise InputError(problem.message)
    uses = list(volumes.with_known_parameters(plan.root, values))
    for label, container in plan.containers.items():
        name = label.removeprefix("exec-")
        try:
            _check_supported(container)
            mounts = [
                point
                for _, used, known in uses
                if used is container
                for point in volumes.claimed(container, options.volumes, known)
            ]
        except InputError as error:
            raise InputError(f"task {name}: {error}") from None
        if (points := [*mounts, *volumes.empty_folders(container, Path())]) and not volumes.can_mount():
            warn(
                f"this machine cannot mount a folder at {points[0]}, so {name} finds that volume only "
                "through the paths in its parameters and variables"
            )
        if container.runs == "host" and not allow_host_commands:
            raise InputError(
                f"{name} runs `{container.command[0]}`, which is not a Python component. It would run on "
                "this machine, outside its image: pass --allow-host-commands to allow that."
            )
        if container.runs == "ours" and (absent := missing(container.packages)):
            warn(f"{name} names packages that are not here, and a local run installs nothing: {absent}")
        for variable in container.secret_variables:
            if variable not in os.environ:
                raise InputError(f"{name} takes {variable} from a Kubernetes secret: set that variable here")


def _check_rerun(plan: Plan, names: Sequence[str]) -> None:
    known = set(_task_names(plan.root, ()))
    for name in names:
        if (bare := re.sub(r"(\[\d+\])+$", "", name)) not in known:
            hint = suggestion(bare, known) or f". It has {first_few(sorted(known), 12)}"
            raise InputError(f"--rerun: the pipeline has no task {bare}{hint}")


def _task_names(step: Step, path: tuple[str, ...]) -> Iterator[str]:
    for task in step.body.tasks if isinstance(step.body, Dag) else ():
        if not GENERATED_GROUP.fullmatch(task.name):
            yield Place((*path, task.name)).name
        yield from _task_names(task.step, (*path, task.name))


def _check_supported(container: Container) -> None:
    if container.has_hooks:
        raise InputError("a container's lifecycle hooks are not supported")
    if unsupported := sorted(container.kubernetes.keys() - _NO_LOCAL_MEANING - _EMULATED):
        raise InputError(f"the Kubernetes setting {', '.join(unsupported)} is not supported")
    if not container.command:
        raise InputError(
            f"it has no command, and the entry point of the image {container.image} is not supported"
        )
    placeholders.check([container.command, container.env])
