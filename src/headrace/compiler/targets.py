"""Compiles a pipeline to YAML, and fits that YAML to Kubeflow or to Vertex AI."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import yaml
from google.protobuf import json_format
from kfp import compiler
from kfp.dsl import base_component

from headrace import storage
from headrace.compiler.bundle.command import PYTHON_IMAGE
from headrace.compiler.bundle.shipping import Shipper, lacks_its_code
from headrace.compiler.kfp_patches.loop_items import naming_items_apart, routing_loop_items
from headrace.compiler.kfp_patches.retries import restore_longest_backoff, without_retry_deadline
from headrace.compiler.kfp_patches.run_values import watching_branches
from headrace.compiler.kubeflow.cache_keys import key_by_environment
from headrace.compiler.kubeflow.group_states import run_last_tasks
from headrace.compiler.kubeflow.inner_loops import keep_whole_lists, pick_members_first
from headrace.compiler.task_access import drop_needless_fields, give_access
from headrace.compiler.tasks import UNSET_IMAGE, default_image, kfp_component
from headrace.errors import InputError
from headrace.interface.json_values import sorted_keys
from headrace.interface.signature import declared_interface
from headrace.ir.command import is_ours, is_shipped
from headrace.ir.parameters import bind
from headrace.ir.parse import parse_documents, read_plan, root_inputs
from headrace.ir.placeholders import strings_in
from headrace.ir.rules.kubeflow import kubeflow_problems
from headrace.ir.rules.vertex import vertex_problems
from headrace.progress import warn
from headrace.secrets import holds_password, redact

Target = Literal["kubeflow", "vertex"]

_RULES = {"kubeflow": kubeflow_problems, "vertex": vertex_problems}
# kfp sorts the YAML, but its opening comment shows a dict in protobuf's order, which differs in each process.
_DEFAULT_IN_HEADING = re.compile(r"^(#    \w+: (?:dict|list) \[Default: )(.*\{.*)\]$", re.MULTILINE)


@contextmanager
def defining_pipelines() -> Iterator[None]:
    """Goes around the import of a user's module, since `@dsl.pipeline` runs its function at once."""
    with watching_branches(), without_retry_deadline(), routing_loop_items(), naming_items_apart():
        yield


def compile_text(source: Any) -> str:
    """Returns the YAML that kfp's compiler writes for a pipeline, or for one component alone."""
    if interface := declared_interface(source):
        source = kfp_component(interface)
    if not isinstance(source, base_component.BaseComponent):
        name = getattr(source, "__name__", source)
        raise InputError(f"{name} is not a pipeline or a component: decorate it with @dsl.pipeline")
    with storage.scratch() as folder:
        compiler.Compiler().compile(source, str(folder / "pipeline.yaml"))
        text = (folder / "pipeline.yaml").read_text(encoding="utf-8")
    return _DEFAULT_IN_HEADING.sub(
        lambda found: f"{found[1]}{sorted_keys(ast.literal_eval(found[2]))}]", text
    )


def for_target(
    text: str,
    name: str,
    target: Target | None,
    *,
    image: str | None = None,
    env: Sequence[str] = (),
    secrets: Sequence[str] = (),
    secret_files: Sequence[str] = (),
    volumes: Sequence[str] = (),
    shipper: Shipper | None = None,
) -> str:
    """Sets the image of our tasks that name none, gives them what they need, and refuses passwords."""
    parsed = parse_documents(text, name)
    spec, platform = map(json_format.MessageToDict, parsed)
    refuse_passwords([*_values_in(spec)], name)
    defaults = {key: slot for key, slot in root_inputs(parsed[0]).items() if slot.secret and slot.default}
    bind(defaults, {key: slot.default for key, slot in defaults.items()})
    ours = dict(our_containers(spec))
    for container in ours.values():
        carries_code = is_shipped(container["command"]) or (shipper and lacks_its_code(container))
        plain = PYTHON_IMAGE if carries_code else None
        if container.get("image") in (UNSET_IMAGE, default_image(), plain):
            container["image"] = image or default_image(plain)
    if image and ours and all(container.get("image") != image for container in ours.values()):
        warn(
            f"--image changes nothing, because each of Headrace's tasks in {name} already names an image. "
            "To change the image of compiled YAML, compile it again from its source."
        )
    if shipper:
        shipper.ship(spec, ours, on_argo=target != "vertex")
    if target != "kubeflow":
        if secrets:
            raise InputError(
                "--secret attaches Kubernetes secrets: pass --target kubeflow, or use gcp-secret:"
            )
        if secret_files or volumes:
            raise InputError("--secret-file and --volume mount Kubernetes volumes: pass --target kubeflow")
    refuse_passwords(list(env), "--env")
    drop_needless_fields(platform)
    give_access(ours, platform, env=env, secrets=secrets, secret_files=secret_files, volumes=volumes)
    if target == "kubeflow":
        pick_members_first(spec)
        keep_whole_lists(spec)
        run_last_tasks(spec)
        key_by_environment(spec, platform)
    if target == "vertex":
        restore_longest_backoff(spec)
    if platform and target == "vertex":
        raise InputError(
            f"{name} has settings for {', '.join(platform['platforms'])}, which Vertex AI cannot load: "
            "remove the kfp.kubernetes calls and the pipeline_config, or compile for kubeflow"
        )
    # kfp's own loader reads the name and description from this comment.
    heading = re.match(r"(#.*\n)*", text)
    return (heading[0] if heading else "") + yaml.safe_dump_all([spec, platform] if platform else [spec])


def check_rules(text: str, name: str, target: Target, parameters: Mapping[str, Any] | None = None) -> None:
    """Refuses what is sure to go wrong on the platform, and warns of what may."""
    try:
        plan = read_plan(text, name)
    except InputError as error:
        warn(f"The pipeline was not checked against the platform's rules. {error}")
        return
    problems = _RULES[target](plan, parameters)
    if certain := [problem.message for problem in problems if problem.certain]:
        raise InputError("\n".join(certain))
    for problem in problems:
        warn(problem.message)


def our_containers(spec: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for label, executor in sorted(spec.get("deploymentSpec", {}).get("executors", {}).items()):
        if is_ours(executor.get("container", {}).get("command", ())):
            yield label, executor["container"]


def refuse_passwords(value: Any, where: str) -> None:
    """Engines store and log every parameter."""
    if text := next(filter(holds_password, strings_in(value)), None):
        raise InputError(
            f"{where}: {redact(text)[:200]} holds a password, and the engine logs every parameter. "
            "Leave it out of the URL and pass a reference such as env:NAME as `password`."
        )


def _values_in(part: Any) -> Iterator[Any]:
    """Yields all of a spec but its descriptions and its commands, which are prose and source code."""
    if not isinstance(part, dict):
        yield part
        return
    for key, item in part.items():
        if key in ("constant", "defaultValue", "metadata"):
            yield item
        # An input may have one of these names, and is then a dict.
        elif key not in ("description", "command") or isinstance(item, dict):
            yield from _values_in(item)
