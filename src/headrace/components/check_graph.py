"""The check-graph component."""

from typing import NamedTuple

from headrace import HTML, Metrics, Output, Secret, Source, component
from headrace.components._outputs import write_report
from headrace.errors import CheckFailedError

__all__ = ["check_graph"]


class Checked(NamedTuple):
    passed: bool
    message: str
    generation: str


@component(cache=False, retries=0, cpu="1", memory="2G")
def check_graph(
    redis_url: str,
    report: Output[HTML],
    metrics: Output[Metrics],
    receipt: Source | None = None,
    namespace: str = "",
    password: Secret | None = None,
    quick: bool = False,
    enforce: bool = True,
) -> Checked:
    """Checks that Redis holds exactly the graph that a load wrote.

    Args:
        redis_url: The server or any node of the cluster.
        report: Each difference, and what the graph should be.
        metrics: The number of differences.
        receipt: The receipt of load-graph-to-redis. By default the copy on the server is used.
        namespace: The graph's namespace. By default it is taken from the receipt.
        password: The password of the Redis user.
        quick: Compare generations and counts only, without reading every value.
        enforce: Fail on a difference. When this is off, a difference only makes `passed` false.

    Returns:
        passed: Whether there is no difference.
        message: The verdict, with the first differences.
        generation: The generation that was checked against.

    Example:
        headrace check-graph redis://127.0.0.1:7000 --receipt receipt.json
    """
    from headrace import graphs
    from headrace.components._reports.load_graph import graph_facts, size_of
    from headrace.reports import Page, Table

    secret = password.reveal() if password else ""
    result = graphs.check_graph(redis_url, receipt=receipt, namespace=namespace, password=secret, quick=quick)
    if result.passed:
        compared = "every bucket's generation and count" if quick else "every value"
        message = f"The graph of {size_of(result.receipt)} matches its receipt in {compared}."
    else:
        more = f"; and {len(result.problems) - 3:,} more" if len(result.problems) > 3 else ""
        message = f"The graph differs from its receipt: {'; '.join(result.problems[:3])}{more}."
    differences = Table("Differences", ["Difference"], [[problem] for problem in result.problems])
    sections = [differences, *graph_facts(result.receipt)]
    content = Page("check-graph", "ok" if result.passed else "failed", message, sections)
    write_report(content, report, metrics, {"differences": len(result.problems)})
    if enforce and not result.passed:
        raise CheckFailedError(
            f"{message} If it was updated or reloaded since, use the newer receipt. Otherwise load it again"
        )
    return Checked(result.passed, message, result.receipt.generation)
