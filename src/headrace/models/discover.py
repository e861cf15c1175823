"""Finds the models among the files of a folder, by their names."""

import posixpath
import re
from collections.abc import Iterable

from headrace.models.formats import FORMATS, INDEX, NUMBERED, named_as
from headrace.storage.junk import is_junk

# What trainers save beside a model.
_TRAINING_STATE = re.compile(r"(^|/)(optimizer|scheduler|scaler|training_args|rng_state(_\d+)?)\.(pth?|bin)$")
_HIDDEN_FOLDER = re.compile(r"(^|/)\.(git|cache|no_exist)/")
# Models that cannot be read. An inventory names them, since it cannot vouch for them.
_OTHER_MODELS = re.compile(
    r"\.(tflite|h5|keras|mlmodel|joblib|pkl|pickle|nemo|ort|engine|plan|pte|pt2|ggml|msgpack|pb|mar)$"
    r"|model[^/]*\.(tar\.gz|tgz|zip)$|\.(onnx|safetensors|gguf|pth?|ckpt)\.(gz|bz2|xz|zst|zip)$"
)
# What TensorFlow saves beside a model, and the sample values that come with ONNX models.
_OTHER_PROTOBUF = re.compile(r"(^|/)(fingerprint|keras_metadata|(in|out)put_\d+)\.pb$")
_USUAL = re.compile(r"(pytorch_|diffusion_pytorch_)?model\.[a-z]+(\.index\.json)?")


def is_model(path: str) -> bool:
    """Says whether a name is that of a model, an index or a shard that can be read."""
    return bool(named_as(path)) and not _is_ignored(path)


def is_other_model(path: str) -> bool:
    """Says whether a name is that of a model in a format that is not read."""
    return bool(_OTHER_MODELS.search(path.lower())) and not (
        _is_ignored(path) or _OTHER_PROTOBUF.search(path)
    )


def is_doubtful(path: str) -> bool:
    """Says whether a name is so general that the file must be opened to find out if it is a model."""
    return path.lower().endswith((".bin", ".tar")) and not (is_model(path) or _is_ignored(path))


def is_training_state(path: str) -> bool:
    """Says whether a name is that of a pickle that trainers save beside a model."""
    return bool(_TRAINING_STATE.search(path)) and not (is_junk(path) or _HIDDEN_FOLDER.search(path))


def unsharded(path: str) -> str:
    """Returns the name that a model would have if it were one file."""
    return re.sub(r"\.index\.json$", "", NUMBERED.sub("", path))


def is_index(path: str) -> bool:
    return named_as(path) is INDEX


def one_for_each_model(paths: Iterable[str]) -> list[str]:
    """Sorts the paths, and keeps only the first of each set of numbered shards."""
    first: dict[str, str] = {}
    for path in sorted(paths):
        first.setdefault(NUMBERED.sub(r"-of-\2", path), path)
    return list(first.values())


def ranked(paths: Iterable[str]) -> list[str]:
    """Sorts the models by format, then prefers the top folder, a usual name, an index and a short name."""
    models = set(one_for_each_model(filter(is_model, paths)))
    indexed = {(posixpath.dirname(path), format_rank(path)) for path in models if is_index(path)}
    return sorted(
        (
            path
            for path in models
            if not (NUMBERED.search(path) and (posixpath.dirname(path), format_rank(path)) in indexed)
        ),
        key=lambda path: (
            *(format_rank(path), path.count("/"), not _USUAL.fullmatch(posixpath.basename(path))),
            # transformers loads model.safetensors before an index of that name.
            *(not (is_index(path) or f"{path}.index.json" in models), len(path), path),
        ),
    )


def format_rank(path: str) -> int:
    """Returns the place in the table of formats that a name suggests. An index has that of its shards."""
    shard = re.sub(r"\.index(\.[\w-]+)?\.json$", "", path.lower()) if is_index(path) else path
    found = named_as(shard)
    return FORMATS.index(found) if found in FORMATS else len(FORMATS) - 1


def _is_ignored(path: str) -> bool:
    return is_junk(path) or bool(_TRAINING_STATE.search(path) or _HIDDEN_FOLDER.search(path))
