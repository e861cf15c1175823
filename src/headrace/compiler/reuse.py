"""Marks the tasks that `headrace run --resume` may reuse although the engines do not cache them."""

from collections.abc import Iterable
from typing import Any

from headrace.interface.signature import Interface, Port
from headrace.ir.reuse_rule import ReuseRule


def mark_reusable(task: Any, interface: Interface, locations: Iterable[Port]) -> None:
    """Call it once the component's own settings are applied: turning caching off later removes the mark."""
    settings = interface.settings
    reads = tuple(port.uri_name if port.role == "source" else port.name for port in locations)
    if settings.reusable_unless is None and (
        settings.cache is False or (task._task_spec.enable_caching and not reads)
    ):
        return
    flag = ReuseRule(reads, settings.reusable_unless or ()).flag()
    task.container_spec.args.append(flag)
    set_caching_options = task.set_caching_options

    def set_and_unmark(enable_caching: bool, *more: Any, **options: Any) -> Any:
        kept = [word for word in task.container_spec.args if word != flag]
        task.container_spec.args = [*kept, flag] if enable_caching else kept
        return set_caching_options(enable_caching, *more, **options)

    # The YAML does not show who turned caching off, so a user's own call has to remove the mark here.
    task.set_caching_options = set_and_unmark
