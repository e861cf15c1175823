"""Uses local folders in place of a task's volumes."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.errors import InputError, NotFoundError
from headrace.ir.plan import GENERATED_GROUP, Container, Dag, Step

_MOUNTING = [sys.executable, "-I", "-S", str(Path(__file__).with_name("mounting.py"))]


def read_volumes(flags: Sequence[str]) -> dict[str, str]:
    """Returns the folder for each claim, given as `CLAIM=DIR`."""
    volumes = {}
    for flag in flags:
        claim, _, folder = flag.partition("=")
        if not claim or not folder or claim in volumes:
            raise InputError(f"--volume takes CLAIM=DIR, once for each claim, not {flag}")
        volumes[claim] = os.path.abspath(os.path.expanduser(folder))
        if not os.path.isdir(volumes[claim]):
            raise NotFoundError(f"--volume {claim}: {folder} is not a folder")
    return volumes


def with_known_parameters(
    step: Step, given: Mapping[str, Any], place: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Container, Mapping[str, Any]]]:
    """Yields each task's place and container, with the parameters of the innermost pipeline around it.

    One of those may name a claim. A parameter that depends on what the run does is None.
    """
    known = {name: slot.default for name, slot in step.inputs.items()} | dict(given)
    for task in step.body.tasks if isinstance(step.body, Dag) else ():
        inside = (*place, task.name)
        if isinstance(task.step.body, Container):
            yield inside, task.step.body, known
        elif GENERATED_GROUP.fullmatch(task.name):
            yield from with_known_parameters(task.step, known, inside)
        else:
            passed = {name: wire.constant for name, wire in task.wires.items()} | {
                name: known.get(wire.key.removeprefix("pipelinechannel--"))
                for name, wire in task.wires.items()
                if wire.origin == "input" and wire.selector is None
            }
            yield from with_known_parameters(task.step, passed, inside)


def claimed(
    container: Container, volumes: Mapping[str, str], parameters: Mapping[str, Any]
) -> dict[str, str]:
    """Returns the folder for each path at which the task mounts a claim."""
    mounts = {}
    for mount in container.kubernetes.get("pvcMount", ()):
        given = mount.get("pvcNameParameter", {})
        parameter = given.get("componentInputParameter") or mount.get("componentInputParameter", "")
        claim = (
            given.get("runtimeValue", {}).get("constant")
            or mount.get("constant")
            or parameters.get(parameter.removeprefix("pipelinechannel--"))
        )
        if not claim:
            raise InputError(
                "a claim must be named by a constant or by a pipeline parameter that is known before the run"
            )
        if claim not in volumes:
            raise InputError(
                f"it mounts the claim {claim}: pass --volume {claim}=DIR to use a local folder in its place"
            )
        mounts[mount["mountPath"]] = os.path.join(volumes[claim], mount.get("subPath", "").lstrip("/"))
    return mounts


def empty_folders(container: Container, scratch: Path) -> dict[str, str]:
    """Returns a new folder for each empty-dir volume, unless a writable one is there, as /dev/shm is."""
    points = [mount["mountPath"] for mount in container.kubernetes.get("emptyDirMounts", ())]
    # A pod's own /tmp would hide this run's files.
    return {
        point: str(scratch / f"volume-{number}")
        for number, point in enumerate(points)
        if not (os.path.isdir(point) and os.access(point, os.W_OK))
    }


def mounted(command: list[str], mounts: Mapping[str, str], scratch: Path) -> list[str]:
    (scratch / "root").mkdir()
    return [*_MOUNTING, str(scratch / "root"), json.dumps(mounts), *command]


@functools.cache
def can_mount() -> bool:
    """Says whether folders can be mounted here. They cannot on macOS, or in most containers."""
    with storage.scratch() as scratch:
        trial = mounted(["true"], {"/headrace-trial": str(scratch)}, scratch)
        return sys.platform == "linux" and subprocess.run(trial, capture_output=True).returncode == 0


def translated(value: Any, mounts: Mapping[str, str]) -> Any:
    """Points the paths in a value at the folders, where those cannot be mounted."""
    if isinstance(value, list):
        return [translated(item, mounts) for item in value]
    if isinstance(value, dict):
        return {key: translated(item, mounts) for key, item in value.items()}
    for point in sorted(mounts, key=len, reverse=True) if isinstance(value, str) else ():
        if value.startswith("/") and Path(value).is_relative_to(point):
            return str(mounts[point] / Path(value).relative_to(point))
    return value
