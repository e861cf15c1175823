"""Updates a live graph: reads the change, matches it with the graph, stages its edits and applies them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from headrace import storage
from headrace.errors import ChangedError, InputError, StoreError
from headrace.graphs.id_map import IdMap, write_id_map
from headrace.graphs.inputs.changes import Live, read_change
from headrace.graphs.inputs.memory import memory_errors
from headrace.graphs.inputs.read_graph import Input, items_of
from headrace.graphs.inputs.tables.edge_columns import EdgeOptions
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.model import TypedGraph
from headrace.graphs.reader.fetching import StaleError
from headrace.graphs.reader.snapshot import Snapshot
from headrace.graphs.redis.capacity import await_replicas, check_room
from headrace.graphs.redis.check import no_graph, structural_problems
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.endpoint import Endpoint
from headrace.graphs.redis.layout.keys import Keys
from headrace.graphs.redis.layout.receipt import Receipt, types_in
from headrace.graphs.redis.patch import Patch, apply_patch
from headrace.graphs.redis.store import confirm_live
from headrace.graphs.redis.swap import Swap, claimed, read_state
from headrace.graphs.remarks import Remarks
from headrace.graphs.update.plan import Plan, change_digest, named_ids

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class UpdateResult:
    """What an update did, or after a dry run would do.

    Attributes:
        receipt: The graph after the update.
        changed_rows: How many feature rows of nodes that were already there got another value.
        skipped: Whether nothing was sent, because this update repeats the last one or changes nothing.
        notes: How the input was read.
        warnings: Anything that you may not have intended.
    """

    receipt: Receipt
    added_nodes: int = 0
    added_edges: int = 0
    changed_rows: int = 0
    added_features: Sequence[str] = ()
    skipped: bool = False
    notes: Sequence[str] = field(default_factory=list)
    warnings: Sequence[str] = field(default_factory=list)


@storage.pinned()
def update_graph(
    redis_url: str,
    *,
    edges: Location | None = None,
    node_features: Location | None = None,
    edge_features: Location | None = None,
    num_nodes: int | None = None,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    delimiter: str = "",
    id_column: str = "",
    embedding: str = "",
    node_types: Sequence[str] | None = None,
    namespace: str = "",
    password: str = "",
    dry_run: bool = False,
    id_map: Location | None = None,
) -> UpdateResult:
    """Adds edges and nodes to the live graph, and replaces or adds feature rows, all in one step for readers.

    The options are those of `headrace update-graph`, except that `password` is the value itself. The file
    `id_map`, if one is given, is written just before the graph changes.

    Raises:
        InputError: An option or a file is wrong or does not fit the live graph, which is then unchanged.
        NotFoundError: There is no graph in that namespace.
        BusyError: Another process is changing this graph.
        StoreError: A server failed, denied access or has no room.
    """
    given = Input(
        os.fspath(edges or ""),
        os.fspath(node_features or ""),
        os.fspath(edge_features or ""),
        num_nodes=num_nodes,
        options=EdgeOptions(items_of(columns), header, delimiter),
        feature_options=FeatureOptions("node", id_column, embedding),
        node_types=items_of(node_types),
    )
    keys, remarks = Keys(namespace), Remarks()
    with memory_errors(), Client(Endpoint(redis_url, password)) as client:
        if read_state(client, keys).manifest is None:
            raise no_graph(client, keys)
        try:
            if dry_run:
                result = _update(client, keys, None, given, id_map, remarks)
            else:
                with claimed(client, keys, "update", 0) as swap:
                    if pending := swap.before.pending:
                        apply_patch(client, keys, swap, pending)
                        remarks.warn("An earlier update had stopped halfway, and was finished first.")
                    result = _update(client, keys, swap, given, id_map, remarks)
        except StaleError as stale:
            raise ChangedError(f"{stale} changed while the update read it: run this again") from None
    return replace(result, notes=remarks.notes, warnings=remarks.warnings)


def _update(
    client: Client, keys: Keys, swap: Swap | None, given: Input, id_map: Location | None, remarks: Remarks
) -> UpdateResult:
    """Without `swap` it is a dry run."""
    before = _updatable(client, keys)
    live, change = Snapshot(client, keys, before), read_update(given, before, remarks)
    digest = change_digest(change, given.num_nodes)
    if digest == before.last_update:
        remarks.note("This update is the same as the last one that was applied, so it is skipped.")
        _write(named_ids(live, change) if id_map else {}, id_map)
        return UpdateResult(before, skipped=True)
    plan, patch = Plan(live, change, digest, given.num_nodes, remarks), Patch(keys, before)
    buckets = keys.buckets(before.num_buckets)
    check_room(client, buckets, plan.estimated_bytes(), remarks)
    patch.stage(swap, plan.edits())
    after = patch.counted(plan.receipt)
    storage.check_inputs()
    _write(plan.ids, id_map)
    if not patch.fields and after.num_nodes == before.num_nodes:
        remarks.note("This update changes nothing, so nothing is sent.")
        return UpdateResult(before, skipped=True)
    if swap:
        patch.seal(swap, after.generation)
        await_replicas(client, buckets, remarks)
        apply_patch(client, keys, swap, after)
        confirm_live(client, keys, after, remarks)
    else:
        after = replace(after, dry_run=True, bucket_fields=(), bucket_checksums=(), bucket_sums=())
    old, new = types_in(before)[0], types_in(after)[0]
    features = [
        f"{name} of {kind}" if kind else name
        for kind in new
        for name in new[kind].features
        if name not in old[kind].features
    ]
    added = after.num_nodes - before.num_nodes, after.num_edges - before.num_edges
    return UpdateResult(after, *added, plan.changed_rows, features)


def _updatable(client: Client, keys: Keys) -> Receipt:
    state = read_state(client, keys)
    if state.manifest is None:
        raise no_graph(client, keys)
    if not state.manifest.bucket_sums:
        raise InputError(
            "release 0.1.0 loaded this graph, and stored neither its original ids nor the checksums that an "
            "update keeps current. Load it once with this release, and updates work from then on"
        )
    if problems := structural_problems(client, keys, state.manifest):
        advice = "run the update without `dry_run`" if state.pending else "load it again"
        raise StoreError(f"the graph cannot be updated, since {problems[0].partition(';')[0]}: {advice}")
    return state.manifest


def read_update(given: Input, before: Receipt, remarks: Remarks) -> TypedGraph:
    types, relations = types_in(before)
    live = Live(
        {name: kind.features for name, kind in types.items()},
        {key: relation.features for key, relation in relations.items() if not relation.reverse_of},
        before.end_columns,
        bool(before.id_slots),
        before.time_unit,
    )
    try:
        return read_change(given, live, remarks)
    except InputError as error:
        if "`remap_ids`" not in str(error):
            raise
        raise InputError(
            f"{error}. The graph was loaded without `remap_ids`, which an update cannot change"
        ) from None


def _write(ids: IdMap, location: Location | None) -> None:
    if location:
        write_id_map(ids, location)
