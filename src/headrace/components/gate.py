"""The gate component."""

from headrace import component
from headrace.authoring import reusable
from headrace.errors import CheckFailedError

__all__ = ["gate"]


@reusable()
@component(cache=False, cpu="0.25", memory="256M")
def gate(passed: bool, message: str = "") -> None:
    """Stops a pipeline when an earlier check did not pass.

    Kubeflow keeps no artifacts of a failed step. Run the check with `enforce` off, so that its report
    is kept, and let this step do the failing.

    Args:
        passed: The check's verdict.
        message: What the check found, printed as the cause.

    Example:
        headrace gate false --message "train.csv is truncated"
    """
    if not passed:
        raise CheckFailedError(message or "an earlier check did not pass")
    print(f"The gate is open: {message or 'the check passed'}")
