"""`headrace compile` and `headrace submit`."""

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any

import yaml

from headrace import components, storage
from headrace.cli.sources import built_in, compiled, given_parameters
from headrace.compiler import pages
from headrace.compiler.bundle.shipping import Shipper
from headrace.compiler.submit import platforms
from headrace.compiler.submit.following import follow
from headrace.compiler.submit.request import Where, prepare
from headrace.compiler.targets import Target, check_rules, compile_text, for_target
from headrace.compiler.tasks import UNSET_IMAGE
from headrace.errors import InputError, NotFoundError
from headrace.interface.signature import interface_of
from headrace.ir.parse import parse_documents
from headrace.progress import note, printable
from headrace.secrets import Secret, redact


def compile_files(
    pipeline: str | None, target: Target | None, out: str, overwrite: bool, ship_code: bool, **settings: Any
) -> None:
    """`settings` are the flags that `compile` and `submit` share, which `for_target` takes."""
    shipper = Shipper() if ship_code else None
    if shipper and not pipeline:
        raise InputError("--ship-code needs a pipeline, such as flow.py:train")
    if pipeline:
        source = compiled(pipeline)
        text = for_target(source.text, source.name, target, shipper=shipper, **settings)
        if target:
            check_rules(text, source.name, target)
        name = re.sub(r"[^\w-]+", "-", parse_documents(text, source.name)[0].pipeline_info.name)
        files = {f"{name or 'pipeline'}.yaml": text}
    else:
        files = _built_in_files(target, settings)
    places = {storage.join(out, name): text.encode() for name, text in files.items()}
    changed = {place: data for place, data in places.items() if not _holds(place, data)}
    for place in changed:
        storage.check_destination(place, overwrite=overwrite)
    if shipper:
        shipper.upload()
    with storage.scratch() as folder:
        for place, data in changed.items():
            (folder / "file").write_bytes(data)
            storage.publish_file(folder / "file", place, overwrite=overwrite)
    print(printable("\n".join(places)), flush=True)
    if any(f"image: {UNSET_IMAGE}\n" in text for text in files.values()):
        note(f"The image is {UNSET_IMAGE}, which no cluster can pull: pass --image or set HEADRACE_IMAGE.")


def _holds(place: str, data: bytes) -> bool:
    try:
        with storage.open_stream(place) as stream:
            return stream.read(len(data) + 1) == data
    except NotFoundError:
        return False


def _built_in_files(target: Target | None, settings: dict[str, Any]) -> dict[str, str]:
    pipelines = {
        name: for_target(compile_text(pipeline), name, target, **settings)
        for name, pipeline in built_in().items()
    }
    files = {f"pipelines/{name}.yaml": text for name, text in pipelines.items()}
    files["pipelines/README.md"] = pages.pipelines_page(pipelines)
    for one in (getattr(components, name) for name in components.__all__):
        folder = f"components/{one.name}"
        files[f"{folder}/component.yaml"] = for_target(
            compile_text(one), one.name, target, image=settings["image"]
        )
        files[f"{folder}/README.md"] = pages.component_page(interface_of(one))
    return files


def submit_run(
    pipeline: str,
    param: Sequence[str],
    params: str | None,
    token: str | None,
    run_name: str | None,
    dry_run: bool,
    wait: bool,
    ship_code: bool,
    **flags: Any,
) -> None:
    where = Where(**{f.name: flags.pop(f.name) for f in dataclasses.fields(Where)})
    source = compiled(pipeline)
    reference = Secret(token) if token else None
    given = given_parameters(param, params)
    shipper = Shipper(where.pipeline_root, given) if ship_code else None
    text = for_target(source.text, source.name, where.target, shipper=shipper, **flags)
    request = prepare(text, source.name, where, given, run_name)
    if not dry_run:
        if shipper:
            shipper.upload()
        started = platforms.submit(request, reference)
        print(started.link, flush=True)
        if wait:
            note("Following the run. Stopping this command does not stop the run.")
            follow(started.look)
        return
    shown = {key: value for key, value in dataclasses.asdict(where).items() if value}
    shown |= {"run_name": request.run_name, "parameters": request.parameters}
    shown |= zip(("pipeline_spec", "platform_spec"), yaml.safe_load_all(text), strict=False)
    print(redact(json.dumps(shown, indent=2)))
