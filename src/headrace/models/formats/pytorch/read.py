"""Reads a checkpoint that `torch.save` or TorchScript wrote: a zip archive, or the older form."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from headrace.models.files import FIRST_BYTES, DamagedError, Front, OpenFile
from headrace.models.formats import Options
from headrace.models.formats.pytorch.pickles import Built, describe
from headrace.models.formats.pytorch.tensors import Storage, View, views
from headrace.models.formats.weights import Part, lone_header
from headrace.models.header import ModelHeader, Tensor, listed

# A tensor takes about 100 bytes of the pickle, and as many of the archive's directory.
MAX_PICKLE_BYTES = 128 * 2**20

_OPTIMISER = re.compile(r"(^|\.)state\.\d+\.(exp_avg|exp_avg_sq|momentum_buffer|square_avg|step)$")
_OTHER_ARCHIVES = {
    "model.weights.h5": "a Keras model: export it to ONNX or safetensors",
    "archive_format": "a torch.export program (.pt2): save its state dict, or export it to ONNX",
    ".npy": "a NumPy .npz archive, not a model",
    "": "a zip archive, but not a PyTorch checkpoint: unpack it first",
}


def read(file: OpenFile, options: Options) -> ModelHeader:
    return lone_header(file, read_part(file))


def read_part(file: OpenFile) -> Part:
    return _read_archive(file) if file.reader.head.startswith(b"PK") else _read_pickles(file)


def _read_archive(file: OpenFile) -> Part:
    names: set[str] = set()
    try:
        with zipfile.ZipFile(_Blocks(file)) as archive:
            members = _members(archive)
            data = _contents(archive, members["data.pkl"])
            # TorchScript also loads this pickle, which holds a traced model's tensors.
            constants = _contents(archive, members["constants.pkl"]) if "constants.pkl" in members else b"N."
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError, RuntimeError) as error:
        raise DamagedError(f"is a zip archive that is truncated or damaged ({error})") from None
    found = [
        *views(describe(io.BytesIO(data), names), "data/"),
        *views(describe(io.BytesIO(constants), names), "constants/", "constants"),
    ]
    return _part(data, found, names, file.size, {name: one.file_size for name, one in members.items()}, {})


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Returns the files in the first member's folder. torch looks only there, and ignores case."""
    everything = archive.infolist()
    folder = everything[0].filename.lower().partition("/")[0] + "/" if everything else ""
    inside = [one for one in everything if one.filename.lower().startswith(folder)]
    members = {one.filename.lower().removeprefix(folder): one for one in inside}
    if "data.pkl" not in members:
        endings = (end for end in _OTHER_ARCHIVES if any(one.filename.endswith(end) for one in everything))
        raise DamagedError(f"is {_OTHER_ARCHIVES[next(endings, '')]}")
    if not members.keys() & {"version", ".data/version"}:
        raise ValueError("it lacks the version record, which torch needs")
    if len(members) < len(inside):
        raise ValueError("it holds two files of one name")
    if any(one.header_offset + one.compress_size > archive.start_dir for one in inside):
        raise ValueError("a file runs past its end")
    if min(one.header_offset for one in everything):
        raise ValueError("bytes are missing from its middle, or were added")
    return members


def _contents(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if max(member.file_size, member.compress_size) > MAX_PICKLE_BYTES:
        raise DamagedError(f"has a pickle of over {MAX_PICKLE_BYTES // 2**20} MiB, which is the limit")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in a way that torch does not read")
    if not member.CRC:
        # torch can be told to write no checksums, and zipfile then has none to check.
        del member.CRC
    with archive.open(member) as contents:
        return contents.read(member.file_size)


def _read_pickles(file: OpenFile) -> Part:
    """Reads five pickles: a magic number, a version, the machine, the object, and its storages' order."""
    names: set[str] = set()
    front = Front(file, MAX_PICKLE_BYTES)
    *_, root, order = [describe(front, names) for _ in range(5)]
    found = list(views(root))
    storages = {view.storage.key: view.storage.size for _, view in found if view.storage}
    keys: list[Any] = order.items if isinstance(order, Built) else [None]
    if not all(isinstance(key, str) and key in storages for key in keys):
        raise DamagedError("is damaged: its list of storages does not match its tensors")
    end, starts = front.position, {}
    for key in keys:
        # Each storage starts with its number of elements.
        starts[key] = end + 8
        end += 8 + storages[key]
    sizes = {key: storages[key] for key in starts}
    return _part(bytes(front.data[: front.position]), found, names, end, sizes, starts)


def _part(
    data: bytes,
    found: list[tuple[str, View]],
    names: set[str],
    needs: int,
    sizes: Mapping[str, int],
    starts: Mapping[str, int],
) -> Part:
    """`sizes` has the bytes that the file holds of each storage, and `starts` their offsets if known."""
    sharing: defaultdict[Storage | None, set[View]] = defaultdict(set)
    tensors, absent, misfits = [], [], []
    for name, view in found:
        storage, size = view.storage, view.elements * view.width
        start = starts.get(storage.key) if storage else None
        offset = None if start is None or view.end - view.start != size else start + view.start
        encoding, stored = ("raw_data", max(view.end - view.start, 0)) if storage else ("none", 0)
        tensors.append(
            Tensor(name, view.dtype, view.shape, view.elements, size, name, encoding, None, offset, stored)
        )
        sharing[storage].add(view)
        if not storage or sizes.get(storage.key, -1) < storage.size:
            absent.append(name)
        elif view.end > storage.size:
            misfits.append(name)
    parameters = sum(view.elements for _, view in found if not view.storage)
    for storage, some in sharing.items():
        if storage:
            # Tied weights are the same view, and overlapping ones cannot hold more than their storage.
            most = max(storage.size * view.per_byte // view.width for view in some)
            parameters += min(sum(view.elements for view in some), most)
    optimiser = [one for one in tensors if _OPTIMISER.search(one.name)]
    notes = [f"{sum(one.elements for one in optimiser):,} of the parameters are an optimiser's state"]
    return Part(
        "pytorch",
        data,
        tensors,
        needs,
        parameters,
        sum(storage.size for storage in sharing if storage),
        pickle_globals=sorted(names),
        gaps=listed("The checkpoint lacks the data of a tensor", absent),
        damage=listed("A tensor reaches past the end of its storage", misfits),
        notes=notes if optimiser else [],
    )


class _Blocks(io.RawIOBase):
    """A file object for zipfile. It reads in large blocks, so that one request brings the directory."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._position = 0
        self._start, self._block = 0, file.reader.head

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if (position := offset + (0, self._position, self._file.size)[whence]) < 0:
            raise OSError("it points before its start")
        self._position = position
        return position

    def read(self, size: int | None = -1, /) -> bytes:
        start, total = self._position, self._file.size
        end = total if size is None or size < 0 else min(start + size, total)
        if end - start > MAX_PICKLE_BYTES:
            raise DamagedError(f"has a directory of over {MAX_PICKLE_BYTES // 2**20} MiB, which is the limit")
        if end <= max(start, len(self._file.reader.head)):
            data = self._file.reader.head[start:end]
        else:
            if not self._start <= start <= end <= self._start + len(self._block):
                self._start = min(start, max(total - FIRST_BYTES, 0))
                self._block = self._file.read(self._start, max(end - self._start, FIRST_BYTES))
            data = self._block[start - self._start : end - self._start]
        self._position += len(data)
        return data
