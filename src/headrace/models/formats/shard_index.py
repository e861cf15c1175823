"""Reads the index of a sharded safetensors or PyTorch model, and checks its shards against it."""

import json
from collections import Counter
from typing import Any

from headrace.formats.text import decode
from headrace.models.files import DamagedError, OpenFile
from headrace.models.formats import NUMBERED, Options
from headrace.models.formats.weights import assemble, read_shards, require_whole
from headrace.models.header import ModelHeader, listed

# The largest published ones have about 60 MB.
MAX_INDEX_BYTES = 256 * 2**20


def read(file: OpenFile, options: Options) -> ModelHeader:
    data, places, metadata = read_index(file)
    paths = sorted(set(places.values()))
    shards = read_shards(file, paths)
    parts = require_whole(file, shards)
    stored = {(one.name, path) for path, part in zip(paths, parts, strict=True) for one in part.tensors}
    absent, unlisted = sorted(places.items() - stored), sorted(stored - places.items())
    gaps = [
        *listed("The index names a tensor that its shard lacks", [f"{n} in {path}" for n, path in absent]),
        *listed(
            "A shard holds a tensor that the index does not put there", [f"{n} in {p}" for n, p in unlisted]
        ),
    ]
    numbered = Counter((NUMBERED.sub("", path), int(n[2])) for path in paths if (n := NUMBERED.search(path)))
    gaps += [
        f"The index names only {found:,} of the {count:,} shards of {name}"
        for (name, count), found in numbered.items()
        if found < count
    ]
    # Writers disagree on whether the total includes the shards' headers and tied weights.
    total, least = metadata.get("total_size"), sum(part.weight_bytes for part in parts)
    most = max(
        sum(part.needs for part in parts), sum(one.bytes or 0 for part in parts for one in part.tensors)
    )
    notes = []
    if isinstance(total, int) and not least <= total <= most:
        notes.append(f"The index gives a total_size of {total:,} bytes, and the shards hold {least:,}")
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in metadata.items()}
    return assemble(file, shards, data, gaps, texts, notes)


def read_index(file: OpenFile) -> tuple[bytes, dict[str, str], dict[str, Any]]:
    """Returns the index's bytes, the file of each tensor, and the metadata."""
    if file.size > MAX_INDEX_BYTES:
        raise DamagedError(f"is an index of over {MAX_INDEX_BYTES // 2**20} MiB, which is the limit")
    data = file.read(0, file.size)
    try:
        index = json.loads(decode(data))
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"is truncated or damaged: it is not valid JSON ({error})") from None
    match index:
        case {"weight_map": dict(places)} if places and all(type(path) is str for path in places.values()):
            metadata = index.get("metadata")
            return data, places, metadata if isinstance(metadata, dict) else {}
    raise DamagedError("is JSON text, but has no weight_map from tensors to files, as an index of shards has")
