"""The report of compare-models."""

from collections import defaultdict
from itertools import zip_longest

from headrace.models import Change, Comparison
from headrace.reports import Facts, Notes, Page, Table


def _in_turns(changes: list[Change]) -> list[Change]:
    """Takes each kind in turn, so that the first rows show what was added as well as what was removed."""
    kinds = defaultdict(list)
    for change in changes:
        kinds[change.kind].append(change)
    return [change for turn in zip_longest(*kinds.values()) for change in turn if change]


def comparison_report(found: Comparison) -> Page:
    """Puts the breaking changes first."""
    tables = [
        Table(
            title,
            ("Change", "Name", "Old", "New"),
            [
                (one.kind.replace("_", " "), one.name, one.old, one.new)
                for one in _in_turns([one for one in found.changes if one.breaking == breaking])
            ],
        )
        for title, breaking in (("Breaking changes", True), ("Other changes", False))
    ]
    models = {
        "Old": found.old,
        "Old version": found.old_version,
        "New": found.new,
        "New version": found.new_version,
    }
    return Page(
        "compare-models",
        "failed" if not found.compatible else "warning" if found.warnings else "ok",
        found.message,
        [*tables, Notes("Warnings", found.warnings), Facts("Models", models)],
        found.warnings,
    )
