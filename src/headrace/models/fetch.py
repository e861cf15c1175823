"""Opens a model, or chooses one in a folder, and hands it to the reader of its format."""

import os
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import partial

from headrace import storage
from headrace.errors import HeadraceError, InputError, NotFoundError
from headrace.models.files import DamagedError, OpenFile, open_file, started
from headrace.models.folders import Folder, look_into
from headrace.models.formats import INDEX, ONNX, Options, named_as, recognise
from headrace.models.formats.lookalikes import ForeignError
from headrace.models.header import ModelHeader
from headrace.phrases import first_few

_LIKELIEST = ("model.safetensors", "model.safetensors.index.json")


def fetch_header(
    uri: str | os.PathLike[str],
    *,
    signature_only: bool = False,
    token: str = "",
    weights_as_inputs: bool = False,
) -> ModelHeader:
    """Reads the structure of an ONNX, safetensors, GGUF or PyTorch model without downloading its weights.

    Args:
        uri: A model's file, an index of shards, or a folder or prefix that holds a model: a path, an http(s),
            gs, s3 or minio URL, or `hf://owner/repo[@revision][/path]`.
        signature_only: For ONNX, infer inputs and outputs from the graph's end, in about two requests, and
            leave operators and tensors unread. Where that is in doubt or saves nothing, all is read as usual.
        token: A bearer token for http(s) and `hf://`, which otherwise uses `HF_TOKEN`.
        weights_as_inputs: For ONNX, turn the tensors that `data` lacks into inputs of its graph, so that
            plain `onnx.load` and onnxruntime open it.

    Raises:
        InputError: The model is missing, of another format or past a limit, or its header is damaged.
        StoreError: The store failed or denied access, or a file was replaced midway.
    """
    if signature_only and weights_as_inputs:
        raise InputError("`weights_as_inputs` needs the whole graph: leave `signature_only` off")
    header, folder = read_model(os.fspath(uri), token, Options(signature_only, weights_as_inputs))
    return replace(header, warnings=(*header.warnings, *not_read(folder, 1)))


def read_model(location: str, token: str, options: Options) -> tuple[ModelHeader, Folder]:
    """Returns the header of a file, or of the model that is chosen in a folder, and that folder's models."""
    with storage.pinned(), ExitStack() as stack:
        folder = Folder()
        try:
            file = stack.enter_context(_open(location, token, options))
        except InputError:
            # Checking for a folder only after the open fails saves a request whenever the model is a file.
            if not _is_folder(location, token):
                raise
            folder, file = _open_chosen(location, token, options, stack)
        header = _read(file, options)
    if folder.damage or folder.notes:
        warnings = (*folder.damage, *header.warnings, *folder.notes)
        header = replace(header, damage=(*folder.damage, *header.damage), warnings=warnings)
    return header, folder


def not_read(folder: Folder, count: int) -> list[str]:
    """Returns the warning for a folder of which only the first `count` models were read, if it has more."""
    paths = [*folder.main, *folder.others]
    read = f"{first_few(paths[:count])} {'was' if count == 1 else 'were'} read"
    rest = first_few(paths[count:], 20)
    return [f"The folder holds several models. {read}, and not {rest}"] if rest else []


def _is_folder(location: str, token: str) -> bool:
    try:
        return storage.is_folder(location, token=token)
    except NotFoundError:
        return False


def _open_chosen(location: str, token: str, options: Options, stack: ExitStack) -> tuple[Folder, OpenFile]:
    """Lists a folder and opens its model. On the hub, the likeliest names are opened during the listing."""

    def try_name(name: str) -> OpenFile | None:
        with suppress(HeadraceError):
            return stack.enter_context(_open(storage.join(location, name), token, options))
        return None

    waits = {name: started(partial(try_name, name)) for name in _LIKELIEST if location.startswith("hf://")}
    try:
        folder = look_into(location, token)
    finally:
        early = {name: wait() for name, wait in waits.items()}
    path, chosen = next(iter(folder.main.items()))
    file = early.get(path) or stack.enter_context(_open(chosen, token, options))
    file.rounds += 1
    file.other_requests += 1 + len(early.keys() - {path})
    return folder, file


def _open(location: str, token: str, options: Options) -> AbstractContextManager[OpenFile]:
    # Only ONNX may have to be read from end to end. The other formats keep their header at the start.
    streaming = not options.signature_only and named_as(storage.name_of(location)) in (ONNX, None)
    return open_file(location, token, streaming=streaming)


def _read(file: OpenFile, options: Options) -> ModelHeader:
    found, named = recognise(file.reader.head), named_as(file.name)
    try:
        header: ModelHeader = found.load().read(file, options)
    except DamagedError as error:
        why = str(error)
        if found is ONNX and named and named is not ONNX and not isinstance(error, ForeignError):
            why = f"is damaged or misnamed: it does not start as a {named.name} file does"
        raise InputError(f"{storage.display(file.location)} {why}") from None
    # Files of any format are called .bin.
    if named and named not in (found, INDEX) and not file.name.endswith(".bin"):
        misnamed = f"{file.name} has the name of the {named.name} format, but it is {header.format}"
        return replace(header, warnings=(*header.warnings, misnamed))
    return header
