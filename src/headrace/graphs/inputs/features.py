"""Reads node and edge features: arrays with a row for each node or input edge."""

from dataclasses import replace
from math import prod

import numpy as np

from headrace import storage
from headrace.errors import InputError
from headrace.formats.detect import Kind
from headrace.graphs.inputs.contents import Features, Table
from headrace.graphs.inputs.disk_rows import changed
from headrace.graphs.inputs.files import opened, shards
from headrace.graphs.inputs.folders import different_tables
from headrace.graphs.inputs.formats import format_of
from headrace.graphs.inputs.memory import Budget
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.inputs.tables.feature_tables import FeatureTables
from headrace.graphs.model import Array, FeatureRows, Labels, blocks_of
from headrace.graphs.remarks import Remarks, capitalised
from headrace.phrases import first_few


def read_features(location: str, options: FeatureOptions, budget: Budget, remarks: Remarks) -> Features:
    """Returns the features as they will be stored: C order, little-endian, all of one length."""
    name, kind = storage.display(location), options.kind
    tables = FeatureTables(name, options, budget, remarks)
    features = None
    with shards(location, remarks) as files:
        for shard in files:
            with opened(shard, budget, remarks) as file:
                if options.embedding and file.kind is not Kind.HDF5:
                    raise InputError(f"`embedding` chooses one in an h5ad file, and {shard.name} is not one")
                content = format_of(file).read_features(file, options)
                if isinstance(content, Table):
                    tables.add(content.with_partitions(shard.partitions))
                elif len(files) > 1:
                    raise InputError(f"{shard.name} is not a table, so it cannot be a shard: name one file")
                else:
                    features = content
        if different_tables([shard.relative for shard in files]) and options.kind == "node":
            remarks.warn(
                f"{name}: its files are read as shards of one table, though their names differ. "
                "If they hold different types of node, list them in a schema document."
            )
    features = features or tables.features()
    if not features.arrays:
        raise InputError(f"{name} holds no numeric features")
    arrays = {
        key: checked(array, f"the {kind} feature {key!r} of {name}", remarks)
        for key, array in features.arrays.items()
    }
    lengths = {repr(key): len(array) for key, array in arrays.items()}
    if features.ids is not None:
        lengths["the id column"] = len(features.ids)
    if len(set(lengths.values())) > 1:
        found = first_few([f"{key} has {length:,} rows" for key, length in lengths.items()])
        raise InputError(f"the {kind} features of {name} differ in length: {found}")
    dated = {key: own.dtype for key, own in features.arrays.items() if own.dtype.kind in "Mm"}
    units = {key: Labels(unit=np.datetime_data(dtype)[0]) for key, dtype in dated.items()}
    return replace(features, arrays=arrays, labels={**features.labels, **units})


def checked(rows: FeatureRows, what: str, remarks: Remarks) -> FeatureRows:
    """Returns a feature as it will be stored."""
    dtype, subject = rows.dtype, capitalised(what)
    # Extended precision has a different layout on each kind of machine.
    if dtype.kind not in "biufcMm" or dtype.char in "gG":
        raise InputError(f"{what} holds {dtype} values, not booleans, integers or floats of up to 64 bits")
    if not rows.shape or not prod(rows.shape[1:]):
        raise InputError(f"{what} has the shape {rows.shape}, so it has no rows with values")
    if dtype.kind in "Mm":
        remarks.note(f"{subject} is stored as int64, in the unit {np.datetime_data(dtype)[0]!r}.")
        if not all(map(_is_finite, blocks_of(rows))):
            remarks.warn(f"{subject} has missing times, which become the lowest int64.")
        dtype = np.dtype(np.int64)
    elif dtype.kind in "fc" and not all(map(_is_finite, blocks_of(rows))):
        remarks.warn(f"{subject} has values that are NaN or infinite.")
    return changed(rows, lambda block: np.ascontiguousarray(block, dtype.newbyteorder("<")))


def _is_finite(values: Array) -> bool:
    return bool(np.isfinite(values).all())
