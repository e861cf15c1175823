"""`--ship-code`: puts the code of each user's component into a compiled pipeline."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from headrace import storage
from headrace.code import Finder
from headrace.compiler.bundle import command, requirements
from headrace.compiler.bundle.contents import Bundle, bundle_of
from headrace.errors import InputError
from headrace.executor import loading
from headrace.interface.signature import Interface, interface_of
from headrace.ir.command import CODE_INPUT, is_shipped
from headrace.phrases import human_bytes
from headrace.progress import note, warn

_ROOTS = "give one as @dsl.pipeline(pipeline_root=...), or to submit as --pipeline-root."
# Argo's default limit on a workflow, which holds a task's command in its definition and in four of its nodes.
_MAX_WORKFLOW_BYTES = 2**20
_COPIES_FOR_EACH_RUN = 4
_ROUNDS_IF_UNKNOWN = 10
_ARTIFACT = {"schemaTitle": "system.Artifact", "schemaVersion": "0.0.1"}


class Shipper:
    """A bundle that is too large for the YAML goes below `pipeline_root`, or else the pipeline's own root.

    `given` names the parameters that are known not to keep their defaults.
    """

    def __init__(self, pipeline_root: str | None = None, given: Collection[str] = ()) -> None:
        self._root, self._given = pipeline_root, given
        self._bundles: dict[str, Bundle] = {}
        self._uploads: dict[str, bytes] = {}

    @cached_property
    def _finder(self) -> Finder:
        """Made late, since loading the pipeline puts its project on the import path."""
        return Finder()

    def ship(self, spec: dict[str, Any], containers: Mapping[str, dict[str, Any]], *, on_argo: bool) -> None:
        """Changes `spec`, and those `containers` in it that run a user's component."""
        users = {label: one for label, one in containers.items() if lacks_its_code(one)}
        if not any(_runs_users_code(container) for container in containers.values()):
            note("There is no code to ship. Headrace's own components run in its image.")
        root = self._root or spec.get("defaultPipelineRoot")
        interfaces = {
            _reference(one): interface_of(loading.from_module(_reference(one))) for one in users.values()
        }
        bundles = {label: self._bundle(container, interfaces) for label, container in users.items()}
        inline = {label: bundle for label, bundle in bundles.items() if command.fits_inline(bundle)}
        # A run may pass a longer list than the default. Assuming so costs little if there is a bucket.
        # Without one it would give needless warnings, so the defaults are counted then.
        lengths = {} if root else _default_lengths(spec, self._given)
        if on_argo and (problem := _overfills_argo(spec, inline, lengths)):
            if root:
                inline = {label: one for label, one in inline.items() if _runs_after_failure(spec, label)}
            else:
                warn(f"{problem} Unless your cluster allows more, send the code through a bucket: {_ROOTS}")
        for label, container in users.items():
            bundle = bundles[label]
            container["command"] = command.command_for(bundle, inline=label in inline)
            container["args"] += command.arguments_for(bundle)
            if label not in inline:
                self._send_by_bucket(spec, label, bundle, root)
                container["args"].append(f"--bundle_file={{{{$.inputs.artifacts['{CODE_INPUT}'].path}}}}")

    def upload(self) -> None:
        """Stores the large bundles. It is a step of its own, so that a refused or dry run stores nothing."""
        for location, content in self._uploads.items():
            with storage.scratch() as folder:
                (folder / "bundle").write_bytes(content)
                storage.publish_file(folder / "bundle", location, overwrite=True)
            note(f"Stored {storage.display(location)}")

    def _bundle(self, container: Mapping[str, Any], interfaces: Mapping[str, Interface]) -> Bundle:
        reference = _reference(container)
        if reference not in self._bundles:
            interface = interfaces[reference]
            recorded = [word for word in container["args"] if word.startswith(command.DIGEST_FLAG)]
            if recorded != [command.digest_flag(interface, self._finder)]:
                raise InputError(
                    f"{reference} has changed since this YAML was compiled: compile it from its source"
                )
            bundle = self._bundles[reference] = bundle_of(interface, self._finder, interfaces.values())
            if _has_headrace(container.get("image", "")):
                bundle = replace(bundle, uncovered=requirements.beyond_headrace(bundle.uncovered))
            command.announce(interface.task_name, bundle)
        return self._bundles[reference]

    def _send_by_bucket(self, spec: dict[str, Any], label: str, bundle: Bundle, root: str | None) -> None:
        """An importer makes it an input artifact, which the engine fetches with its own credentials."""
        name = label.removeprefix("exec-")
        if not root:
            raise InputError(f"{command.too_large(name, bundle)} Larger code goes to a bucket: {_ROOTS}")
        if _runs_after_failure(spec, label):
            raise InputError(
                f"{command.too_large(name, bundle)} A task that runs after a failure cannot take its "
                "code from a bucket: give it a module that imports less."
            )
        digest = command.digest_of(bundle).partition(":")[2]
        location, importer = storage.join(root, f"headrace-code/{digest}"), f"code-{digest[:12]}"
        self._uploads[location] = bundle.packed
        for tasks, task, _ in list(_tasks_of(spec, label, spec["root"])):
            inputs = spec["components"][task["componentRef"]["name"]].setdefault("inputDefinitions", {})
            inputs.setdefault("artifacts", {})[CODE_INPUT] = {"artifactType": dict(_ARTIFACT)}
            task["dependentTasks"] = [*dict.fromkeys([*task.get("dependentTasks", ()), importer])]
            task.setdefault("inputs", {}).setdefault("artifacts", {})[CODE_INPUT] = {
                "taskOutputArtifact": {"producerTask": importer, "outputArtifactKey": "artifact"}
            }
            _add_importer(spec, tasks, importer, location)


def _tasks_of(
    spec: Mapping[str, Any],
    label: str,
    group: Mapping[str, Any],
    runs: int = 1,
    lengths: Mapping[str, int] | None = None,
) -> Iterator[tuple[dict[str, Any], dict[str, Any], int]]:
    """Yields each task that uses a container: the tasks beside it, itself, and about how often it runs.

    `lengths` are those of the group's inputs that are known lists.
    """
    tasks = group.get("dag", {}).get("tasks", {})
    for task in tasks.values():
        component, rounds = spec["components"][task["componentRef"]["name"]], 1
        known = {
            name: lengths[given["componentInputParameter"]]
            for name, given in task.get("inputs", {}).get("parameters", {}).items()
            if lengths and given.get("componentInputParameter") in lengths
        }
        if loop := task.get("parameterIterator") or task.get("artifactIterator"):
            rounds = known.get(loop["items"].get("inputParameter"), _ROUNDS_IF_UNKNOWN)
            rounds = len(json.loads(loop["items"]["raw"])) if "raw" in loop["items"] else rounds
        if component.get("executorLabel") == label:
            yield tasks, task, runs * rounds
        yield from _tasks_of(spec, label, component, runs * rounds, known)


def _default_lengths(spec: Mapping[str, Any], given: Collection[str]) -> dict[str, int]:
    return {
        name: len(slot["defaultValue"])
        for name, slot in spec["root"].get("inputDefinitions", {}).get("parameters", {}).items()
        if name not in given and isinstance(slot.get("defaultValue"), list)
    }


def _runs_after_failure(spec: Mapping[str, Any], label: str) -> bool:
    return any(
        "strategy" in task.get("triggerPolicy", {}) for _, task, _ in _tasks_of(spec, label, spec["root"])
    )


def _overfills_argo(
    spec: Mapping[str, Any], bundles: Mapping[str, Bundle], lengths: Mapping[str, int]
) -> str:
    runs = {
        label: sum(count for *_, count in _tasks_of(spec, label, spec["root"], 1, lengths))
        for label in bundles
    }
    packed = sum(
        len(bundle.packed) * (1 + _COPIES_FOR_EACH_RUN * runs[label]) for label, bundle in bundles.items()
    )
    if (size := packed * 4 // 3) <= _MAX_WORKFLOW_BYTES:
        return ""
    return (
        f"Kubeflow keeps copies of a task's command in its workflow, which Argo limits to 1 MiB by default. "
        f"With about {sum(runs.values())} tasks, counting each loop iteration, the shipped code would take "
        f"{human_bytes(size)}."
    )


def _add_importer(spec: dict[str, Any], tasks: dict[str, Any], name: str, location: str) -> None:
    tasks[name] = {
        "taskInfo": {"name": name},
        "componentRef": {"name": f"comp-{name}"},
        "inputs": {"parameters": {"uri": {"runtimeValue": {"constant": location}}}},
    }
    spec["components"][f"comp-{name}"] = {
        "executorLabel": f"exec-{name}",
        "inputDefinitions": {"parameters": {"uri": {"parameterType": "STRING"}}},
        "outputDefinitions": {"artifacts": {"artifact": {"artifactType": dict(_ARTIFACT)}}},
    }
    spec["deploymentSpec"]["executors"][f"exec-{name}"] = {
        "importer": {"artifactUri": {"constant": location}, "typeSchema": dict(_ARTIFACT)}
    }


def _reference(container: Mapping[str, Any]) -> str:
    arguments = container.get("args", [])
    return str(arguments[arguments.index("--component") + 1]) if "--component" in arguments[:-1] else ""


def _runs_users_code(container: Mapping[str, Any]) -> bool:
    return not (_reference(container) or "headrace.").startswith("headrace.")


def lacks_its_code(container: Mapping[str, Any]) -> bool:
    return _runs_users_code(container) and not is_shipped(container["command"])


def _has_headrace(image: str) -> bool:
    """Only its name tells Headrace's own image from any other."""
    return bool(re.fullmatch(r"(.*/)?headrace([:@][^/]*)?", image))


def warn_of_plain_images(containers: Iterable[Mapping[str, Any]]) -> None:
    plain = {
        (_reference(container), container["image"])
        for container in containers
        if lacks_its_code(container) and _has_headrace(container.get("image", ""))
    }
    for reference, image in sorted(plain):
        warn(
            f"{reference} runs in {image}. If that is the plain Headrace image, it does not hold your code: "
            "pass --ship-code, or name an image that does."
        )
