"""The clear-graph component."""

from typing import NamedTuple

from headrace import Secret, component

__all__ = ["clear_graph"]


class Cleared(NamedTuple):
    buckets: int


@component(cache=False, retries=2, cpu="0.25", memory="512M")
def clear_graph(redis_url: str, namespace: str = "", password: Secret | None = None) -> Cleared:
    """Removes a loaded graph from Redis. Keys that Headrace did not write are left alone.

    Args:
        redis_url: The server or any node of the cluster.
        namespace: The graph's namespace.
        password: The password of the Redis user.

    Returns:
        buckets: How many buckets were removed; 0 if there was no graph.

    Example:
        headrace clear-graph redis://127.0.0.1:7000 --namespace staging
    """
    from headrace import graphs

    buckets = graphs.clear_graph(
        redis_url, namespace=namespace, password=password.reveal() if password else ""
    )
    where = f"the namespace {namespace}" if namespace else "the default namespace"
    print(
        f"Removed the graph in {where}: {buckets:,} buckets." if buckets else f"There is no graph in {where}."
    )
    return Cleared(buckets)
