"""Chooses the model in a folder, and tells the other models there from its shards."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from headrace import storage
from headrace.errors import ChangedError, HeadraceError, InputError
from headrace.models.discover import format_rank, is_index, is_other_model, ranked
from headrace.models.files import open_file
from headrace.models.formats.shard_index import read_index
from headrace.phrases import first_few
from headrace.storage.junk import is_junk


@dataclass(frozen=True)
class Folder:
    """The models in a folder, by their paths.

    Attributes:
        main: The location of the chosen model, and then of the others of its format and depth. A client
            may need these together, as with an encoder and a decoder.
        others: The models that are left.
        damage: Why it is not clear which weights a client would load.
        notes: What else is odd about the folder.
    """

    main: Mapping[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()
    damage: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def look_into(folder: str, token: str) -> Folder:
    """Lists a folder and ranks its models.

    Raises:
        InputError: It holds no model.
    """
    files = {
        one.path: one.location for one in storage.list_folder(folder, token=token) if not is_junk(one.path)
    }
    # Without a readable name, take a model of another format, so that the error names it. Or else take the
    # only file, because a pipeline's artifact may have no extension.
    models = ranked(files) or sorted(filter(is_other_model, files)) or list(files) * (len(files) == 1)
    if not models:
        raise InputError(
            f"{storage.display(folder)} is a folder with no ONNX, safetensors, GGUF or PyTorch file"
            + (f": it holds {first_few(sorted(files))}" if files else "")
        )
    kind = _kind(models[0])
    main = [path for path in models if _kind(path) == kind]
    dropped: set[str] = set()
    damage, notes = [], []
    # A model that is alone needs no second request for its index.
    for index in filter(is_index, main if len(main) > 1 else ()):
        shards = shards_of(index, files[index], token)
        dropped |= shards
        if (
            (single := re.sub(r"\.index\.json$", "", index)) == index
            or single not in main
            or single in shards
        ):
            continue
        dropped.add(index)
        if shards & files.keys():
            damage.append(
                f"The folder holds both {single} and the shards of {index}, and libraries disagree on "
                "which to load: delete the older of the two"
            )
        else:
            notes.append(f"{index} was ignored, because {single} is there and none of its shards is")
    kept = {path: files[path] for path in main if path not in dropped} or {main[0]: files[main[0]]}
    others = tuple(path for path in models if _kind(path) != kind and path not in dropped)
    return Folder(kept, others, tuple(damage), tuple(notes))


@contextmanager
def failing_later() -> Iterator[None]:
    """Ignores a file that cannot be read, because its audit will report that.

    A file that changed is an error now, since its audit could succeed and hide that this step failed.
    """
    try:
        yield
    except ChangedError:
        raise
    except HeadraceError:
        pass


def shards_of(path: str, location: str, token: str) -> set[str]:
    """Returns the paths that an index names. One that cannot be read names none, and fails later."""
    with failing_later(), storage.pinned(), open_file(location, token) as file:
        names = set(read_index(file)[1].values())
        return {posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names}
    return set()


def _kind(path: str) -> tuple[int, int]:
    return format_rank(path), path.count("/")
