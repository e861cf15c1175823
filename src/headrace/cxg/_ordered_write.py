"""Writes a sparse array as one fragment, from entries that are already in its global order.

This is the only module that uses TileDB-Py's private query class. The public call sorts what it is given
and makes a fragment each time, so it is several times slower; it takes over if the private one is gone.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import tiledb
from numpy.typing import NDArray

Entries = Mapping[str, NDArray[Any]]

# The entries are in order and in range by construction, and TileDB's checks of that take a third of the time.
UNCHECKED = {"sm.check_global_order": "false", "sm.check_coord_oob": "false"}
# By default, consolidation takes up to 10 GB.
_CONSOLIDATION = {"sm.mem.total_budget": str(256 << 20)}


def write_ordered(uri: str, blocks: Iterable[Entries]) -> None:
    """Writes blocks, each with an array for every dimension and attribute, into an empty sparse array."""
    with tiledb.open(uri, "w", ctx=tiledb.Ctx(UNCHECKED)) as array:
        query = _private_query(array)
        written = 0
        for block in blocks:
            if len(block[""]):
                _write(array, query, block)
                written += 1
        if query is not None and written:
            query.finalize()
    if query is None and written > 1:
        merge_fragments(uri)


def merge_fragments(uri: str) -> None:
    """Leaves an array with one fragment: Explorer opens every fragment on every request."""
    context = tiledb.Ctx(_CONSOLIDATION)
    tiledb.consolidate(uri, config=context.config(), ctx=context)
    tiledb.vacuum(uri, ctx=context)


def _private_query(array: Any) -> Any:
    try:
        core = tiledb.libtiledb
        query = core.Query(array.ctx, array.array, core.QueryType.WRITE)
        query.layout = core.LayoutType.GLOBAL_ORDER
        # The signatures have changed between releases, so try them before any data is at stake.
        query.set_data_buffer("", np.zeros(1, np.float32), 1)
    except (AttributeError, TypeError):
        return None
    return query if hasattr(query, "_submit") and hasattr(query, "finalize") else None


def _write(array: Any, query: Any, block: Entries) -> None:
    if query is None:
        dimensions = [dimension.name for dimension in array.schema.domain]
        attributes = {name: values for name, values in block.items() if name not in dimensions}
        array[tuple(block[name] for name in dimensions)] = attributes
        return
    for name, values in block.items():
        query.set_data_buffer(name, values, len(values))
    query._submit()
