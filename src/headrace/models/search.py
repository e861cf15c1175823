"""Finds every model below a location. A shard or an external file is not a model of its own."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from headrace import storage
from headrace.formats.detect import HEAD_BYTES
from headrace.models import discover
from headrace.models.audit import MODELS_AT_ONCE
from headrace.models.fetch import fetch_header
from headrace.models.files import open_file, side_by_side
from headrace.models.folders import failing_later, shards_of
from headrace.models.formats import INDEX, ONNX, named_as, recognise
from headrace.models.formats.lookalikes import PICKLE
from headrace.phrases import first_few
from headrace.progress import warn

# Names that models have, and that ONNX exporters also give to external data.
_MAYBE_DATA = re.compile(r"\.(bin|pb)$")


def find_models(location: str, include: Sequence[str], token: str, *, pickles: bool) -> list[tuple[str, str]]:
    """Returns each model's path and location.

    With `pickles`, a trainer's own files are returned too, if they refer to code that tensors do not need.
    """
    if not storage.is_folder(location, token=token):
        return [(storage.name_of(location), location)]
    found = _candidates(location, token, pickles)

    def each(work: Callable[[str], set[str]], paths: Iterable[str]) -> list[set[str]]:
        return side_by_side(work, list(paths), MODELS_AT_ONCE)

    def data_of(model: str) -> set[str]:
        with failing_later():
            files = fetch_header(found[model], token=token).files or ()
            return {posixpath.join(posixpath.dirname(model), one.path) for one in files[1:]}
        return set()

    def needs_no_row(path: str) -> set[str]:
        # A file that cannot be read is kept, and its row says why.
        with failing_later():
            if discover.is_doubtful(path) and not _starts_as_model(found[path], token):
                return {path}
            if discover.is_training_state(path) and _only_tensors(found[path], token):
                return {path}
        return set()

    paths, indexes = _included(found, include), list(filter(discover.is_index, found))
    for index, shards in zip(
        indexes, each(lambda one: shards_of(one, found[one], token), indexes), strict=True
    ):
        if claimed := {path for path in paths & shards if not discover.is_index(path)}:
            paths = (paths - claimed) | {index}
    unsure = (path for path in paths if discover.is_doubtful(path) or discover.is_training_state(path))
    paths = paths.difference(*each(needs_no_row, unsure))
    folders = {posixpath.dirname(path) for path in paths if _MAYBE_DATA.search(path)}
    graphs = (path for path in found if posixpath.dirname(path) in folders and named_as(path) is ONNX)
    paths = paths.difference(*each(data_of, graphs))
    return [(path, found[path]) for path in discover.one_for_each_model(paths)]


def _candidates(location: str, token: str, pickles: bool) -> dict[str, str]:
    kinds = [discover.is_model, discover.is_other_model, discover.is_doubtful]
    kinds += [discover.is_training_state] * pickles
    found, links = {}, []
    for entry in storage.list_folder(location, token=token):
        if any(is_kind(entry.path) for is_kind in kinds):
            found[entry.path] = entry.location
        elif entry.size < 0 and Path(entry.location).is_dir():
            links.append(entry.path)
    if links:
        warn(f"links to folders were not followed: {first_few(sorted(links))}")
    return found


def _included(found: Mapping[str, str], include: Sequence[str]) -> set[str]:
    paths = set() if include else set(found)
    for given in include:
        glob = given.removeprefix("./").rstrip("/")
        matches = {
            path
            for path in found
            for form in (glob, f"{glob}/*", glob.removeprefix("**/"))
            if fnmatchcase(path, form) or fnmatchcase(posixpath.basename(path), form)
        }
        if not matches:
            warn(f"no model matches {given!r} of `include`")
        paths |= matches
    return paths


def _starts_as_model(location: str, token: str) -> bool:
    with open_file(location, token, HEAD_BYTES) as file:
        head = file.reader.head
    return recognise(head) not in (ONNX, INDEX) or bool(re.match(PICKLE, head))


def _only_tensors(location: str, token: str) -> bool:
    from headrace.models.formats.pytorch.tensors import beyond_tensors

    return not beyond_tensors(fetch_header(location, token=token).pickle_globals)
