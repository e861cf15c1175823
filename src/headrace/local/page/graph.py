"""The graph on a run's page."""

from collections import Counter, defaultdict
from pathlib import Path

from headrace.ir.plan import Dag, Plan
from headrace.local.page.cells import links, status_of
from headrace.local.records import Record, Run
from headrace.local.scheduler import Place
from headrace.reports import Node


def nodes_of(plan: Plan, run: Run) -> list[Node]:
    """One node for each task of the plan, however many rounds it ran."""
    by_place = defaultdict(list)
    for record in run.records:
        by_place[record.place].append(record)
    nodes: list[Node] = []

    def add(dag: Dag, path: tuple[str, ...], before: set[int], skipped: bool) -> set[int]:
        members: dict[str, set[int]] = {}
        for task in dag.tasks:
            place = (*path, task.name)
            after = before.union(*(members[name] for name in task.after))
            if isinstance(task.step.body, Dag):
                off = skipped or any(record.state == "skipped" for record in by_place[place])
                members[task.name] = add(task.step.body, place, after, off)
            else:
                members[task.name] = {len(nodes)}
                nodes.append(
                    _node(
                        task.display_name or Place(place).name,
                        by_place[place],
                        sorted(after),
                        skipped,
                        run.folder,
                    )
                )
        return before.union(*members.values())

    assert isinstance(plan.root.body, Dag)
    add(plan.root.body, (), set(), False)
    return nodes


def _node(name: str, records: list[Record], after: list[int], skipped: bool, folder: Path) -> Node:
    if not records:
        return Node(name, "skipped", "skipped" if skipped else "not run", after)
    states = Counter(record.state for record in records)
    worst = min(
        records, key=lambda r: (r.state != "failed", r.state != "interrupted", not r.warnings, r.reused)
    )
    seconds = max(r.started + r.seconds for r in records) - min(r.started for r in records)
    count = f"{states[worst.state]}/{len(records)} " if len(records) > 1 else ""
    status = status_of(worst)
    opens = [link.path for link in links(worst, folder) if link.path.endswith((".html", "/log.txt"))]
    return Node(name, status, f"{count}{worst.state}, {seconds:.1f} s", after, next(iter(opens), ""))
