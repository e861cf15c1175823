"""Finds the nodes of an update in the live graph, and numbers those that are new."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headrace.errors import InputError
from headrace.graphs.buffers import to_arrow
from headrace.graphs.inputs.contents import DEFAULT_NAME
from headrace.graphs.inputs.disk_rows import features_at
from headrace.graphs.inputs.numbering import SPARSE_ABOVE
from headrace.graphs.inputs.tables.values import bare_numbers
from headrace.graphs.model import (
    MAX_NODES,
    NO_CATEGORY,
    Array,
    FeatureRows,
    FeatureType,
    Labels,
    NodeRows,
    types_of,
)
from headrace.graphs.reader.snapshot import Snapshot
from headrace.graphs.redis.layout.fields import NodeFields
from headrace.graphs.redis.layout.receipt import NodeType
from headrace.graphs.remarks import Remarks, capitalised, quoted
from headrace.graphs.update.features import conformed
from headrace.phrases import counted, first_few

# The number of a node that `missing: drop` leaves out.
DROPPED = -1
# How many new ids are looked up in other spellings.
_MOST_SPELT = 5000


@dataclass(frozen=True)
class MatchedNodes:
    """What an update does to one node type, in the live graph's numbers.

    Attributes:
        numbers: The number of each node that the update names; None if ids are not remapped.
        added_ids: The original ids of the new nodes, if the graph has any.
        rows: For each feature, the nodes and their rows.
    """

    after: NodeType
    numbers: Array | None
    added_ids: pa.Array | None
    rows: Mapping[str, tuple[Array, FeatureRows]]


def matched_nodes(
    live: Snapshot, given: NodeRows, ends: list[Array], num_nodes: int | None, remarks: Remarks
) -> MatchedNodes:
    """`ends` holds the sources and targets of the update's edges that are of this node type."""
    kind = live.node_type(given.name)
    if given.ids is None:
        numbers, added_ids, owners = None, None, given.owners.astype(np.int64)
        count = _count_by_number(kind, given, ends, num_nodes)
    else:
        if num_nodes is not None:
            raise InputError(
                "the graph has original ids, which say how many nodes it has: leave out `num_nodes`"
            )
        numbers, added_ids = _numbered(live, kind, given, remarks)
        owners, count = numbers[given.owners], kind.count + len(added_ids)
    if count > MAX_NODES:
        raise InputError(f"the update would make {count:,} nodes, and the most is {MAX_NODES:,}")
    whose = f" of {kind.name!r}" if kind.name else ""
    types, rows = dict(kind.features), {}
    for name in dict.fromkeys([*kind.features, *given.features]):
        what, is_new = f"the node feature {name!r}{whose}", name not in kind.features
        if is_new:
            _doubt_new_feature(name, given, kind, remarks)
            values, types[name] = given.features[name], types_of(given.features, given.labels)[name]
        elif name in given.features:
            labels = given.labels.get(name, Labels())
            values, types[name] = conformed(given.features[name], labels, types[name], what, remarks)
        else:
            values = np.empty((0, *types[name].shape), types[name].dtype)
        own, first = owners[: len(values)], 0 if is_new else kind.count
        rows[name] = own, values
        if lacking := count - first - int(np.count_nonzero(own >= first)):
            if given.missing != "zeros":
                named = _id_of(live, kind, _first_without(own, first), added_ids)
                raise InputError(_no_row(what, is_new, lacking, named, bool(given.missing)))
            _tell_of_zeros(capitalised(what), types[name], lacking, remarks)
            blank = np.setdiff1d(np.arange(first, count), own)
            places = np.concatenate([np.arange(len(own)), np.full(lacking, NO_CATEGORY)])
            labelled = {name: Labels(categories=types[name].categories)}
            rows[name] = np.concatenate([own, blank]), features_at({name: values}, labelled, places)[name]
    return MatchedNodes(NodeType(count, types), numbers, added_ids, rows)


def _numbered(live: Snapshot, kind: NodeFields, given: NodeRows, remarks: Remarks) -> tuple[Array, pa.Array]:
    """Returns the number of each given node, and the ids of the new ones."""
    assert given.ids is not None
    numbers = live.find(kind, given.ids.cast(pa.large_binary()).to_pylist())
    is_new = numbers < 0
    if kind.count and is_new.all() and len(numbers) and (example := live.original_ids(kind, [0])[0]):
        remarks.warn(
            f"No {kind.name or 'node'} of the update is in the live graph, so all are added. Its ids look "
            f"like {quoted(given.ids[0])}, and the live graph's like {quoted(example)}."
        )
    if given.missing == "drop":
        has_row = np.zeros(len(numbers), bool)
        has_row[given.owners] = True
        is_new &= has_row
    added = np.flatnonzero(is_new)
    numbers[added] = kind.count + np.arange(len(added))
    _doubt_spelling(live, kind, added_ids := given.ids.take(to_arrow(added)), remarks)
    return numbers, added_ids


def _count_by_number(kind: NodeFields, given: NodeRows, ends: list[Array], num_nodes: int | None) -> int:
    count = max(kind.count, given.count, num_nodes or 0)
    if num_nodes is not None and num_nodes < count:
        raise InputError(f"num_nodes is {num_nodes:,}, but with this update the graph has {count:,} nodes")
    if given.features and not given.by_id and len(given.owners) != count:
        raise InputError(
            f"`node_features` has no ids and {counted(len(given.owners), 'row')}, but the graph has "
            f"{count:,} nodes. For the rows of some nodes, add a column `id`, or name one with `id_column`"
        )
    if num_nodes is None and count - kind.count > SPARSE_ABOVE:
        named = np.unique(np.concatenate([given.owners, *ends]))
        if 10 * np.count_nonzero(named >= kind.count) < count - kind.count:
            raise InputError(
                f"the id {count - 1:,} would add {count - kind.count:,} nodes to the graph's {kind.count:,}, "
                "and few of them are used. If that is intended, pass `num_nodes`"
            )
    return count


def _doubt_new_feature(name: str, given: NodeRows, kind: NodeFields, remarks: Remarks) -> None:
    """A table's feature is named for its only column, or else `x`, so it may miss the one that was meant."""
    for whole, feature in kind.features.items():
        if name in feature.columns and not given.missing:
            is_plain = len(feature.columns) > 1 and not any("=" in column for column in feature.columns)
            advice = "`edges` a schema document, as in the load"
            if is_plain and whole == DEFAULT_NAME:
                advice = first_few(feature.columns, show=quoted)
            raise InputError(
                f"{name!r} is a column of the node feature {whole!r}, and an update takes whole rows: "
                f"give {advice}"
            )
        takes_it_in = whole in given.labels.get(name, Labels()).columns and whole not in given.features
        if takes_it_in or name.casefold() == whole.casefold():
            remarks.warn(f"The node feature {name!r} is added beside {whole!r}, which stays as it is.")


def _doubt_spelling(live: Snapshot, kind: NodeFields, added: pa.Array, remarks: Remarks) -> None:
    """Looks up other spellings of new ids, since reading all live ids would cost as much as a load."""
    own = added.take(to_arrow(np.arange(0, len(added), len(added) // _MOST_SPELT + 1))).cast(
        pa.large_string()
    )
    bare = bare_numbers(pc.utf8_trim_whitespace(own))
    spellings = [bare, pc.utf8_lower(bare), pc.utf8_upper(bare), pc.utf8_title(bare)]
    spellings += [pc.utf8_normalize(bare, form) for form in ("NFC", "NFD")]
    spellings += [pc.replace_substring_regex(bare, r"^-?\d+$", r"\0.0")]
    meant = {
        other: text
        for others in spellings
        for other, text in zip(others.to_pylist(), own.to_pylist(), strict=True)
        if other != text
    }
    if meant and len(found := np.flatnonzero(live.find(kind, [other.encode() for other in meant]) >= 0)):
        other = list(meant)[found[0]]
        remarks.warn(
            f"Ids are compared as text, so {quoted(meant[other])} becomes a new {kind.name or 'node'} "
            f"beside the live {quoted(other)}."
        )


def _tell_of_zeros(subject: str, feature: FeatureType, count: int, remarks: Remarks) -> None:
    text = f"{subject} is {-1 if feature.categories else 0} for {counted(count, 'node')} without a row"
    if feature.shape or feature.categories or np.dtype(feature.dtype).kind not in "biu":
        remarks.note(f"{text}.")
    else:
        remarks.warn(f"{text}, which looks like a real label.")


def _first_without(owners: Array, first: int) -> int:
    later = np.sort(owners[owners >= first])
    return first + int(np.count_nonzero(later == first + np.arange(len(later))))


def _id_of(live: Snapshot, kind: NodeFields, node: int, added_ids: pa.Array | None) -> str:
    if added_ids is None:
        return str(node)
    return quoted(added_ids[node - kind.count] if node >= kind.count else live.original_ids(kind, [node])[0])


def _no_row(what: str, is_new: bool, count: int, example: str, from_schema: bool) -> str:
    advice = "or give the node type `missing: zeros`" if from_schema else "in `node_features`"
    if is_new:
        return (
            f"{what} is not in the live graph, so every node needs a row of it, and it has none for "
            f"{counted(count, 'node')}, such as {example}. To change a live feature, use its name; to add "
            f"this one, give the other rows {advice}"
        )
    return f"{what} has no row for {counted(count, 'new node')}, such as {example}. Give the rows {advice}"
