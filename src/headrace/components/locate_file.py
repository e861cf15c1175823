"""The locate-file component."""

from collections.abc import Iterator

from headrace import Artifact, Input, Source, component
from headrace.authoring import reusable
from headrace.errors import InputError

__all__ = ["locate_file"]


@reusable()
@component(cache=False, retries=0, cpu="0.5", memory="1G")
def locate_file(
    dataset: Source,
    path: str,
    findings: Input[Artifact],
    optional: bool = False,
    pin: bool = False,
    read_as: list[str] | None = None,
) -> str:
    """Returns the location of a verified file or folder inside a dataset.

    It refuses a path that leaves the dataset, a verification that did not pass, any file that was not
    compared by digest, and any file that has changed since.

    Args:
        dataset: The dataset that was verified.
        path: A file or a folder inside it, or . for all of it. A single file is returned itself.
        findings: The findings of verify-dataset or merge-shards.
        optional: Return empty text for an empty path.
        pin: Add the present version to the location, so that a Headrace component that takes it as a Source
            fails if the file changes before or while it reads. Other readers cannot open such a location.
        read_as: What later steps read the file as: graph, cells or both. The files that it then leads to, a
            schema's tables or a 10x matrix's barcodes and features, are checked and pinned with it.

    Returns:
        Output: The location, to pass to a later step.
    """
    from headrace.datasets.findings_file import read_findings
    from headrace.datasets.locate import locate

    if optional and not path:
        return ""

    def named_by(location: str) -> Iterator[str]:
        for kind in read_as or ():
            if kind == "graph":
                from headrace.graphs.named_files import files_named_by
            elif kind == "cells":
                from headrace.cxg.named_files import files_named_by
            else:
                raise InputError(f"`read_as` takes graph and cells, not {kind!r}")
            yield from files_named_by(location)

    return locate(dataset, path, read_findings(findings.path), by_name=optional, pin=pin, named_by=named_by)
