"""The step of publish-cells that refuses an empty destination."""

from headrace import component
from headrace.authoring import reusable
from headrace.errors import InputError

__all__ = ["require_destination"]


@reusable()
@component(cache=False, retries=0, cpu="0.25", memory="256M")
def require_destination(destination: str) -> None:
    """Fails if the destination is empty, which export-cxg would take as a wish to publish nothing.

    Args:
        destination: Where the pipeline is to publish.
    """
    if not destination.strip():
        raise InputError("`destination` is empty: give the path or URI where the CXG is to be published")
