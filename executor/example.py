"""The component that the example pairs in this folder run."""

from pathlib import Path
from typing import NamedTuple

from kfp.dsl import PipelineTaskFinalStatus, TaskConfig

from headrace import Dataset, Input, Output, Source, component


class Merged(NamedTuple):
    rows: int
    note: str


@component
def merge(
    first: Source,
    others: Input[list[Dataset]],
    sizes: list[int],
    status: PipelineTaskFinalStatus,
    config: TaskConfig,
    merged: Output[Dataset],
    limit: int | None = None,
) -> Merged:
    paths = [first, *(other.path for other in others)]
    Path(merged.path).write_text("\n".join(paths))
    merged.metadata["parts"] = len(paths)
    return Merged(sum(sizes[:limit]), f"{sizes} after {status.state} on {config.node_selector}")
