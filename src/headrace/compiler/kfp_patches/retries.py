"""Keeps a retry policy from bringing a deadline with it.

kfp writes one hour as a policy's longest backoff. Argo counts that from the start of the first attempt: it
does not retry a task that fails later, and it kills a retry that is still running then. Leaving the field
out means no time at all, so it has to be long.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kfp.dsl.structures import RetryPolicy

NO_DEADLINE = f"{365 * 24 * 3600}s"
_KFP_DEFAULT = "3600s"


@contextmanager
def without_retry_deadline() -> Iterator[None]:
    """While a pipeline is defined, lets `set_retry` have a deadline only where one is given."""
    to_proto = RetryPolicy.to_proto

    def lasting(policy: RetryPolicy) -> Any:
        longest = policy.backoff_max_duration or NO_DEADLINE
        return to_proto(dataclasses.replace(policy, backoff_max_duration=longest))

    RetryPolicy.to_proto = lasting
    try:
        yield
    finally:
        RetryPolicy.to_proto = to_proto


def restore_longest_backoff(spec: dict[str, Any]) -> None:
    """On Vertex AI the field is only the longest wait between attempts, so kfp's hour does no harm."""
    for component in (spec["root"], *spec.get("components", {}).values()):
        for task in component.get("dag", {}).get("tasks", {}).values():
            if task.get("retryPolicy", {}).get("backoffMaxDuration") == NO_DEADLINE:
                task["retryPolicy"]["backoffMaxDuration"] = _KFP_DEFAULT
