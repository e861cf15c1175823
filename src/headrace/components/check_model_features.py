"""The step of refresh-graph that compares a model with the node features."""

from typing import NamedTuple

from headrace import Secret, Source, component
from headrace.errors import CheckFailedError

__all__ = ["check_model_features"]


class Compared(NamedTuple):
    checked: bool
    message: str


@component(cache=False, retries=0, cpu="1", memory="4G")
def check_model_features(
    node_features: Source | None = None,
    model: Source | None = None,
    feature: str = "",
    model_input: str = "",
    remap_ids: bool = False,
    id_column: str = "",
    embedding: str = "",
    token: Secret | None = None,
    edges: Source | None = None,
    redis_url: str = "",
    node_types: list[str] | None = None,
    namespace: str = "",
    password: Secret | None = None,
) -> Compared:
    """Fails if a model cannot take the node features that the graph will have after a load or an update.

    Args:
        node_features: The node features that load-graph-to-redis is given.
        model: The ONNX model that will read them. If unset, nothing is checked.
        feature: The feature to compare, where there are several and none has an input's name.
        model_input: The input to compare, where several hold floats and none has a feature's name.
            Write INPUT=FEATURE to name its feature too.
        remap_ids: The value that load-graph-to-redis is given.
        id_column: The value that load-graph-to-redis is given.
        embedding: The value that load-graph-to-redis is given.
        token: A bearer token for a model at http(s) or hf://.
        edges: The edges. If they are a schema document, its node features are compared.
        redis_url: For an update, the server of the live graph. Its features are compared, with any new ones.
        node_types: The value that update-graph is given.
        namespace: The value that update-graph is given.
        password: The value that update-graph is given.

    Returns:
        checked: Whether a model was given.
        message: What was compared.

    Example:
        headrace run refresh-graph --param model=sage.onnx --param node_features=features.npz
    """
    if model is None:
        print(message := "No model is given, so the node features are not compared with one.")
        return Compared(False, message)

    from headrace.graphs.feature_types import types_after_load, types_after_update
    from headrace.models import Value, fetch_header
    from headrace.models.features import check_features
    from headrace.progress import printable

    header = fetch_header(model, token=token.reveal() if token else "")
    if header.format != "onnx":
        raise CheckFailedError(
            f"{header.source} is {header.format}, which states no inputs: give an ONNX model"
        )
    files = edges or "", node_features or ""
    if redis_url:
        features = types_after_update(
            *files,
            id_column=id_column,
            embedding=embedding,
            node_types=node_types,
            redis_url=redis_url,
            namespace=namespace,
            password=password.reveal() if password else "",
        )
    else:
        features = types_after_load(*files, id_column=id_column, embedding=embedding, remap_ids=remap_ids)
    if not features:
        raise CheckFailedError("a model is given, but there are no node features for it to read")
    rows = [Value(name, kind.dtype, kind.shape) for name, kind in features.items()]
    print(message := printable(check_features(header.inputs, rows, model_input, feature)))
    return Compared(True, message)
