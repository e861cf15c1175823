"""Audits every model in a folder or prefix into one Parquet table, a few hundred rows at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from headrace import storage
from headrace.models.audit import MODELS_AT_ONCE, STATUSES, Row, audit, verdict
from headrace.models.files import side_by_side
from headrace.models.header import ModelHeader
from headrace.models.policy import Policy
from headrace.models.search import find_models
from headrace.phrases import first_few
from headrace.progress import printable, progress

INVENTORY_VERSION = 1
_BATCH = 256
# The rows of each status that are kept for a report.
_SHOWN = 200

_TEXTS = ("model", "path", "status", "reason", "format", "version", "producer")
_NUMBERS = ("parameter_count", "bytes", "weight_bytes", "tensors", "ir_version", "opset", "operator_types")
_LISTS = ("inputs", "outputs", "dtypes", "pickle_globals")


@dataclass(frozen=True)
class Inventory:
    """What an inventory found.

    Attributes:
        passed: Whether there were models, and all of them passed.
        message: The verdict in one line, with the first reasons or warnings.
        models: How many there are.
        statuses: How many passed, were refused and were unreadable.
        formats: How many have each format, of those that could be read.
    """

    passed: bool
    message: str
    models: int
    statuses: Mapping[str, int]
    formats: Mapping[str, int]


def inventory_models(
    location: str | os.PathLike[str],
    table: str | os.PathLike[str],
    policy: Policy | None = None,
    *,
    include: Sequence[str] = (),
    token: str = "",
) -> Inventory:
    """Judges each model below a location, and writes one row for each, in the order of their paths.

    Args:
        location: A folder, a prefix or a hub repository. A file counts as a folder of one model.
        table: The path or URL of the Parquet file to write. It replaces any that is there.
        policy: The limits. Without them, a model only has to be complete and undamaged.
        include: Keep only the models that match one of these globs, such as `*.onnx` or `prod/*`.
        token: A bearer token for http(s) and `hf://`.

    Raises:
        InputError: The location does not exist.
        StoreError: It cannot be listed, or the table cannot be written.
    """
    globs = [include] if isinstance(include, str) else include
    return take_inventory(os.fspath(location), os.fspath(table), policy or Policy(), globs, token)[0]


def take_inventory(
    location: str, destination: str, policy: Policy, include: Sequence[str], token: str
) -> tuple[Inventory, list[Row]]:
    """Does the work of `inventory_models`, and also returns the first rows of each status for a report."""
    import pyarrow as pa
    from pyarrow import parquet as pq

    storage.check_destination(destination, overwrite=True)
    models = find_models(location, include, token, pickles=not policy.allow_pickle)
    schema = pa.schema(
        [
            *((name, pa.string()) for name in _TEXTS),
            ("complete", pa.bool_()),
            *((name, pa.int64()) for name in _NUMBERS),
            *((name, pa.list_(pa.string())) for name in _LISTS),
        ],
        {"format_version": str(INVENTORY_VERSION)},
    )
    statuses, formats = Counter[str](), Counter[str]()
    shown: dict[str, list[Row]] = {status: [] for status in STATUSES}
    warned: list[Row] = []
    with storage.scratch() as folder:
        with pq.ParquetWriter(folder / "table", schema) as writer:
            for rows in _rows(models, policy, token):
                writer.write_table(pa.Table.from_pylist(rows, schema))
                statuses.update(row["status"] for row in rows)
                formats.update(row["format"] for row in rows if row["format"])
                warned = [*warned, *(row for row in rows if row["status"] == "passed" and row["reason"])][:4]
                for row in rows:
                    if len(shown[row["status"]]) < _SHOWN:
                        shown[row["status"]].append(row)
        storage.publish_file(folder / "table", destination, overwrite=True, move=True)
    failures = len(models) - statuses["passed"]
    message = verdict(len(models), failures, shown["unreadable"] + shown["refused"] + warned)
    if not models:
        matching = f" that matches {first_few(include)}" if include else ""
        message = f"{storage.display(location)} holds no model{matching}, so nothing was audited"
    counts = {status: statuses[status] for status in shown}
    rows = [row for some in shown.values() for row in some]
    return Inventory(bool(models) and not failures, message, len(models), counts, dict(formats)), rows


def _rows(models: list[tuple[str, str]], policy: Policy, token: str) -> Iterator[list[Row]]:
    with progress("Reading the models", len(models), "models") as advance:

        def one(model: tuple[str, str]) -> Row:
            row, header = audit(model[1], policy, token)
            advance(1)
            return row | {"path": printable(model[0])} | (_details(header) if header else {})

        for start in range(0, len(models), _BATCH):
            batch = models[start : start + _BATCH]
            # Threads only hide the wait for a server.
            yield (
                list(map(one, batch))
                if storage.local_path(batch[0][1])
                else side_by_side(one, batch, MODELS_AT_ONCE)
            )


def _details(header: ModelHeader) -> dict[str, Any]:
    tensors = header.tensors or ()
    names = {
        "inputs": [value.name for value in header.inputs],
        "outputs": [value.name for value in header.outputs],
        "dtypes": sorted({tensor.dtype for tensor in tensors}),
        "pickle_globals": header.pickle_globals,
    }
    numbers = {"weight_bytes": header.weight_bytes, "tensors": len(tensors), "ir_version": header.ir_version}
    return numbers | {column: [printable(name) for name in some] for column, some in names.items()}
