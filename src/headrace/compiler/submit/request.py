"""Checks a run before it is submitted: its flags, its parameters and the platform's own rules."""

import os
import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from google.protobuf import json_format

from headrace.compiler.bundle.shipping import warn_of_plain_images
from headrace.compiler.targets import Target, check_rules, our_containers, refuse_passwords
from headrace.compiler.task_access import mount_paths
from headrace.compiler.tasks import UNSET_IMAGE
from headrace.errors import InputError
from headrace.ir import parameters
from headrace.ir.parse import parse_documents, root_inputs
from headrace.ir.placeholders import strings_in
from headrace.phrases import first_few, flag_of
from headrace.progress import warn

_NEEDED = {"kubeflow": ("endpoint",), "vertex": ("project", "region", "pipeline_root")}
_FOREIGN = {"kubeflow": ("project", "region", "network", "label"), "vertex": ("namespace", "experiment")}


@dataclass(frozen=True)
class Where:
    """The flags of `headrace submit` that say where and as whom a pipeline runs."""

    target: Target
    endpoint: str | None = None
    project: str | None = None
    region: str | None = None
    pipeline_root: str | None = None
    namespace: str | None = None
    experiment: str | None = None
    service_account: str | None = None
    ca_cert: str | None = None
    network: str | None = None
    label: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """A run that is ready to send. `network` is a full resource name, or empty."""

    where: Where
    run_name: str
    parameters: Mapping[str, Any]
    pipeline: str
    network: str
    labels: Mapping[str, str]


def prepare(text: str, name: str, where: Where, given: Mapping[str, Any], run_name: str | None) -> Request:
    """Checks everything that can be checked without a server. Neither SDK checks a parameter's type."""
    _check_flags(where)
    spec, platform = parse_documents(text, name)
    declared = root_inputs(spec)
    if artifacts := [
        key for key, slot in declared.items() if slot.is_artifact and (key in given or not slot.optional)
    ]:
        raise InputError(
            f"a submitted run takes only parameters, and {artifacts[0]} is an artifact: use dsl.importer"
        )
    values = parameters.bind(declared, given)
    for key, value in values.items():
        refuse_passwords(value, key)
    containers = dict(our_containers(json_format.MessageToDict(spec))).values()
    if any(container.get("image") == UNSET_IMAGE for container in containers):
        raise InputError(
            f"{name} names no image that a cluster can pull: pass --image or set HEADRACE_IMAGE. "
            "Components of your own can do without one: pass --ship-code."
        )
    warn_of_plain_images(containers)
    check_rules(text, name, where.target, values)
    defaults = {key: slot.default for key, slot in declared.items()}
    _warn_of_local_paths(defaults | values, mount_paths(json_format.MessageToDict(platform)))
    return Request(where, run_name or spec.pipeline_info.name, values, text, _network(where), _labels(where))


def _check_flags(where: Where) -> None:
    if missing := [flag_of(field) for field in _NEEDED[where.target] if not getattr(where, field)]:
        raise InputError(f"--target {where.target} needs {', '.join(missing)}")
    if unused := [flag_of(field) for field in _FOREIGN[where.target] if getattr(where, field)]:
        raise InputError(f"--target {where.target} does not take {', '.join(unused)}")
    if where.target == "kubeflow" and not str(where.endpoint).startswith(("http://", "https://")):
        raise InputError("--endpoint must start with http:// or https://")
    if where.target == "vertex" and not str(where.pipeline_root).startswith("gs://"):
        raise InputError("--pipeline-root must be a gs:// URI on Vertex AI")
    if where.ca_cert:
        if os.path.exists(where.ca_cert) and not os.path.isfile(where.ca_cert):
            raise InputError(f"--ca-cert {where.ca_cert} is a folder, a pipe or a device: name a PEM file")
        try:
            ssl.create_default_context(cafile=where.ca_cert)
        except OSError as error:
            cause = (
                "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise InputError(f"--ca-cert {where.ca_cert}: {cause}") from None


def _network(where: Where) -> str:
    """Vertex AI takes only a full name, with the project's number. Looking that up would need another API."""
    name = where.network or ""
    full = name if "/" in name else f"projects/{where.project}/global/networks/{name}"
    if name and not re.fullmatch(r"projects/[^/]+/global/networks/[a-z]([a-z0-9-]*[a-z0-9])?", full):
        raise InputError("--network takes a network's name, or projects/NUMBER/global/networks/NAME")
    if name and not full.split("/")[1].isdecimal():
        warn(
            f"Vertex AI asks for the project's number in a network's name. If it refuses {full}, "
            "pass --network projects/NUMBER/global/networks/NAME."
        )
    return name and full


def _labels(where: Where) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in where.label:
        match = re.fullmatch(r"([^\W\d_][\w-]{0,62})=([\w-]{0,63})", pair)
        if not match or pair != pair.lower():
            raise InputError(
                f"--label {pair}: expected KEY=VALUE, each of at most 63 lower-case letters, digits, "
                "underscores and dashes, where the key starts with a letter"
            )
        if match[1] in labels:
            raise InputError(f"--label {match[1]} is given twice")
        labels[match[1]] = match[2]
    return labels


def _warn_of_local_paths(values: Mapping[str, Any], mounts: Sequence[str]) -> None:
    for name, value in values.items():
        paths = [
            text
            for text in strings_in(value)
            if os.path.exists(os.path.expanduser(path := text.removeprefix("file://")))
            and not any(PurePosixPath(path).is_relative_to(mount) for mount in mounts)
        ]
        if paths:
            warn(
                f"{name} names {first_few(paths)}, a path on this machine, which the tasks cannot see. "
                "If they are to read it, copy it to a bucket and pass that URI."
            )
