"""Runs a component for its command, and puts the artifacts where they were asked for."""

import contextlib
import functools
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

from headrace import storage
from headrace.authoring import Component
from headrace.cli.results import print_json
from headrace.errors import CheckFailedError, HeadraceError, InputError
from headrace.executor.in_process import run_here
from headrace.interface.artifacts import HTML, is_written
from headrace.interface.signature import Interface, Port, interface_of
from headrace.interface.text_values import from_text
from headrace.phrases import flag_of
from headrace.progress import printable, warn
from headrace.signals import finishing


def run_component(component: Component[..., Any], flags: Mapping[str, Any]) -> None:
    """A library names an option as Python does. Here its errors, warnings and report name the flag."""
    options = {port.name for port in interface_of(component).inputs.values() if not port.required}

    def flag(found: re.Match[str]) -> str:
        return flag_of(f"no_{found[1]}" if found[2] else found[1]) if found[1] in options else found[0]

    spelt = functools.partial(re.compile(r"`(\w+)`( false\b)?").sub, flag)

    def respell(record: logging.LogRecord) -> bool:
        record.msg = spelt(record.msg)
        return not getattr(record, "reported", False)

    log = logging.getLogger("headrace")
    log.addFilter(respell)
    try:
        _run(component, flags, spelt)
    except HeadraceError as error:
        shown = HeadraceError(spelt(str(error)))
        shown.exit_code = error.exit_code
        raise shown from error
    finally:
        log.removeFilter(respell)


# A change that cannot be cut short, such as a graph's swap, is also followed by its artifacts and report.
@finishing()
def _run(component: Component[..., Any], flags: Mapping[str, Any], spelt: Callable[[str], str]) -> None:
    interface = interface_of(component)
    inputs = {name: _value(port, flags[name]) for name, port in interface.inputs.items()}
    artifacts = {name: port for name, port in interface.outputs.items() if port.role == "artifact"}
    for name, port in artifacts.items():
        if port.file.ending and (place := flags[f"keep_{name}"]):
            ending = interface.inputs[port.file.ending]
            inputs[ending.name] = _from_ending(place, ending, inputs[ending.name])
    places = _places(interface, artifacts, inputs, flags)
    kinds = {name: port.file.folder() for name, port in artifacts.items() if port.file.folder}
    overwrite = bool(flags.get("overwrite"))
    for copy in filter(None, (port.file.copy_at for port in artifacts.values())):
        if inputs[copy] and _real(inputs[copy]) in map(_real, places.values()):
            raise InputError(f"{flag_of(copy)} is for a second copy, so it cannot be where an artifact goes")
    sources = [inputs[name] for name, port in interface.inputs.items() if port.role == "source"]
    # A component that can publish by itself is given the destination, which saves copying its output.
    direct = {n: p.file.copy_at for n, p in artifacts.items() if n in places and p.file.copy_at}
    direct = {name: copy for name, copy in direct.items() if not inputs[copy]}
    _check_places(places, kinds, sources, overwrite, direct)
    published = {name: places.pop(name) for name in direct}
    inputs |= {copy: published[name] for name, copy in direct.items()}

    outputs: dict[str, Any] = {}
    failure = None
    # The report waits until the artifacts are placed, so that a closed pipe loses nothing.
    report, log = io.StringIO(), sys.stderr if flags["as_json"] else sys.stdout
    with storage.scratch() as folder:
        paths = {name: folder / "artifacts" / name for name in artifacts}
        try:
            with contextlib.redirect_stdout(report):
                outputs = run_here(component, inputs, paths, folder, artifacts.keys() - places.keys()).outputs
        except CheckFailedError as error:
            # The findings of a failed check are what it was run for.
            failure = error
        places = {name: place for name, place in places.items() if is_written(str(paths[name]))}
        try:
            _publish(paths, places, kinds, overwrite)
        except HeadraceError:
            # The work itself was done, and may have changed a server.
            log.write(spelt(report.getvalue()))
            raise

    places = places if failure else published | places
    written = "".join(f"Wrote {storage.display(place)}\n" for place in places.values())
    # A verdict keeps its exit code when nobody reads the report to its end.
    with contextlib.suppress(BrokenPipeError) if failure else contextlib.nullcontext():
        log.write(spelt(report.getvalue()) + ("\n" + printable(written) if written else ""))
        if flags["as_json"]:
            print_json({"passed": False, "message": str(failure)} if failure else outputs, places)
    if failure:
        raise failure


def _publish(
    paths: Mapping[str, Path],
    places: Mapping[str, str],
    kinds: Mapping[str, storage.FolderKind],
    overwrite: bool,
) -> None:
    """Tries every artifact, so that each is either published or kept."""
    failures = []
    for name, place in places.items():
        try:
            if name in kinds:
                storage.publish_folder(paths[name], place, kinds[name], overwrite=overwrite, move=True)
            else:
                storage.publish_file(paths[name], place, overwrite=overwrite, move=True)
        except HeadraceError as error:
            failures.append(error)
    for failure in failures[1:]:
        warn(str(failure))
    if failures:
        raise failures[0]


def _value(port: Port, given: Any) -> Any:
    texts = given if isinstance(given, tuple) else (given,)
    if not texts or not isinstance(texts[0], str):
        return next(iter(texts), None)
    values = [from_text(text, port.value.kind, port.name, port.value.item or "STRING") for text in texts]
    if port.value.kind == "LIST":
        return [item for value in values for item in value]
    if len(values) > 1:
        raise InputError(f"{flag_of(port.name)} is given {len(values)} times, and takes one value")
    return values[0]


def _from_ending(place: str, port: Port, given: str | None) -> str | None:
    """A file must not hold another format than its ending says."""
    ending = place.rpartition(".")[2].lower()
    if ending not in port.value.choices:
        return given
    if given not in (None, ending):
        raise InputError(f"{flag_of(port.name)} is {given}, but {storage.display(place)} ends in .{ending}")
    return ending


def _places(
    interface: Interface, artifacts: Mapping[str, Port], given: Mapping[str, Any], flags: Mapping[str, Any]
) -> dict[str, str]:
    inputs = {name: p.default if given[name] is None else given[name] for name, p in interface.inputs.items()}
    stem = Path(storage.name_of(str(next(iter(inputs.values()))))).stem or "dataset"
    places = {}
    for name, port in artifacts.items():
        file = port.file
        usual = f"{name}.html" if port.cls.schema_title == HTML.schema_title else f"{name}.json"
        file_name = (file.name.format(stem=stem) or usual) + (
            f".{inputs[file.ending]}" if file.ending else ""
        )
        if flags[f"keep_{name}"] is not None:
            places[name] = flags[f"keep_{name}"]
        elif flags["out"] is not None:
            places[name] = storage.join(flags["out"] or ".", file_name)
        elif (file.kept(inputs) if callable(file.kept) else file.kept) and not inputs.get(file.copy_at):
            places[name] = file_name
    return places


def _real(location: str) -> str:
    remote = "://" in location and not location.startswith("file:")
    return location if remote else os.path.realpath(storage.local_path(location) or location)


def _check_places(
    places: Mapping[str, str],
    kinds: Mapping[str, storage.FolderKind],
    sources: list[str | None],
    overwrite: bool,
    checked_later: Container[str],
) -> None:
    taken = {_real(source): "an input" for source in sources if source}
    for name, place in places.items():
        if not place:
            raise InputError(f"{flag_of(name)} needs a path")
        # A folder of ours may be upgraded in place. Any other input would be replaced by another thing.
        if _real(place) in taken and not (name in kinds and taken[_real(place)] == "an input"):
            raise InputError(f"{storage.display(place)} is {taken[_real(place)]}, so {name} cannot go there")
        taken[_real(place)] = f"where {name} goes"
        if name not in checked_later:
            storage.check_destination(place, overwrite=overwrite, kind=kinds.get(name))
