"""The formats that a model may have. Files are found by their names, and read by their first bytes."""

import importlib
import re
from dataclasses import dataclass
from typing import Any

from headrace.formats.text import decode


@dataclass(frozen=True)
class Options:
    """What a caller asks of a reader. Only ONNX has a use for either."""

    signature_only: bool = False
    weights_as_inputs: bool = False


@dataclass(frozen=True)
class Format:
    """A row of the table.

    Attributes:
        name: As the summary spells it.
        module: Has `read(file, options)`, which returns a `ModelHeader` or raises `DamagedError`. A format
            that can be one shard of several also has `read_part(file)`.
        start: A pattern for the first bytes.
        names: A pattern for the names of its files, in lower case.
    """

    name: str
    module: str
    start: bytes
    names: str

    def load(self) -> Any:
        return importlib.import_module(self.module, __name__)


# Of several models in a folder, the one whose format stands first here is chosen.
FORMATS = (
    Format("safetensors", ".safetensors", rb"(?s)....\x00{4}\s*\{\s*[\"}]", r"\.safetensors"),
    # ONNX has no signature, and takes what no other format claims.
    ONNX := Format("onnx", ".onnx.read", rb"(?!)", r"\.onnx"),
    Format("gguf", ".gguf", rb"GGUF", r"\.gguf"),
    Format(
        "pytorch",
        ".pytorch.read",
        rb"(?s)PK\x03\x04|\x80[\x02-\x05](\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19",
        r"\.(pt|pth|ckpt|pth\.tar|jit)|(pytorch|adapter)_model[^/]*\.bin|(^|/)model[-\dof]*\.bin",
    ),
)
# An index has the format of its shards.
INDEX = Format("shard index", ".shard_index", rb"(?!)", r"\.(safetensors|bin)\.index(\.[\w-]+)?\.json")

# Matches a shard's number and the count of shards. Short numbers count only after "model", because the folds
# of a cross-validation are numbered that way too. An ONNX file is always a model of its own.
NUMBERED = re.compile(r"-(\d{5}(?=-of-\d{5})|(?<=model-)\d{1,4})-of-(\d{1,6})(?=\.(?!(?i:onnx)$)[^/]*$)")

_INDEX_START = re.compile(r'\s*\{\s*"metadata"\s*:|\s*\{.*"weight_map"\s*:', re.DOTALL)


def recognise(head: bytes) -> Format:
    """Returns the format of a file that starts with `head`."""
    for one in FORMATS:
        if re.match(one.start, head):
            return one
    return INDEX if _INDEX_START.match(decode(head[:4096], "replace")) else ONNX


def named_as(path: str) -> Format | None:
    """Returns the format that a file's name suggests."""
    return next((one for one in (INDEX, *FORMATS) if re.search(f"(?:{one.names})$", path.lower())), None)
