"""Tells which node features a graph would have after a load or an update, for checks that come before it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from headrace.graphs.inputs.features import read_features
from headrace.graphs.inputs.memory import Budget, memory_errors
from headrace.graphs.inputs.read_graph import Input, items_of, schema_at
from headrace.graphs.inputs.schema.typed_graph import read_node_features
from headrace.graphs.inputs.tables.feature_columns import FeatureOptions
from headrace.graphs.model import FeatureType, types_of
from headrace.graphs.redis.check import no_graph
from headrace.graphs.redis.client import Client
from headrace.graphs.redis.endpoint import Endpoint
from headrace.graphs.redis.layout.keys import Keys
from headrace.graphs.redis.layout.receipt import types_in
from headrace.graphs.redis.swap import read_state
from headrace.graphs.remarks import Remarks
from headrace.graphs.update.update_graph import read_update


@memory_errors()
def types_after_load(
    edges: str, node_features: str, *, id_column: str, embedding: str, remap_ids: bool
) -> dict[str, FeatureType]:
    if node_features:
        options = FeatureOptions("node", id_column, embedding, remap_ids)
        return types_of(read_features(node_features, options, Budget(), Remarks()).arrays)
    if not edges or (document := schema_at(edges)) is None:
        return {}
    features = read_node_features(document, edges, Budget(), Remarks())
    return _by_name({kind: types_of(arrays) for kind, arrays in features.items()})


@memory_errors()
def types_after_update(
    edges: str,
    node_features: str,
    *,
    id_column: str,
    embedding: str,
    node_types: Sequence[str] | None,
    redis_url: str,
    namespace: str,
    password: str,
) -> dict[str, FeatureType]:
    """A live feature keeps its type, since an update's rows are converted to it."""
    keys = Keys(namespace)
    with Client(Endpoint(redis_url, password)) as client:
        state = read_state(client, keys)
        # An update first finishes one that stopped halfway.
        if (live := state.pending or state.manifest) is None:
            raise no_graph(client, keys)
    options = FeatureOptions("node", id_column, embedding)
    given = Input(edges, node_features, feature_options=options, node_types=items_of(node_types))
    new = {own.name: types_of(own.features) for own in read_update(given, live, Remarks()).nodes}
    return _by_name({name: {**new.get(name, {}), **own.features} for name, own in types_in(live)[0].items()})


def _by_name(of_types: Mapping[str, Mapping[str, FeatureType]]) -> dict[str, FeatureType]:
    """A name that several node types have gets its type before it, as in `user.x`."""
    uses = Counter(name for features in of_types.values() for name in features)
    return {
        f"{kind}.{name}" if uses[name] > 1 else name: feature
        for kind, features in of_types.items()
        for name, feature in features.items()
    }
