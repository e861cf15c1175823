"""The record-manifest component."""

from typing import Annotated, Literal, NamedTuple

from headrace import HTML, Artifact, Metrics, Output, Source, component
from headrace.authoring import reusable
from headrace.interface.annotations import File
from headrace.phrases import counted, human_bytes

from ._outputs import write_report

__all__ = ["Recorded", "record_manifest"]


class Recorded(NamedTuple):
    digest: str
    files: int


@reusable()
@component(cache=False, retries=2, cpu="2", memory="2G")
def record_manifest(
    dataset: Source,
    manifest: Annotated[Output[Artifact], File(kept=True)],
    checksums: Annotated[Output[Artifact], File("SHA256SUMS")],
    report: Output[HTML],
    metrics: Output[Metrics],
    include: list[str] | None = None,
    exclude: list[str] | None = None,
    count_rows: bool = True,
    format: Literal["auto", "csv", "tsv", "json", "text", "parquet", "arrow"] = "auto",
    workers: int = 0,
    splits: list[str] | None = None,
    follow_links: str = "",
    since: Source | None = None,
) -> Recorded:
    """Records every file's size, digests and rows, and each split's columns, for verify-dataset.

    If you save the manifest as manifest.json at the top of the dataset, verify-dataset finds it by itself.

    Args:
        dataset: A folder, a prefix or a single file.
        manifest: The manifest, as JSON.
        checksums: The same files as a list for sha256sum -c.
        report: What was recorded, as a page.
        metrics: The numbers of files, bytes and rows.
        include: Record only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        count_rows: Record splits and their rows. On by default.
        format: The format of the data files. By default their extensions decide.
        workers: How many files to read at once. 0 means one for each core up to 8, or 16 from a store.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier manifest. Files that still have the same size and version are not read again.

    Returns:
        digest: Identifies the recorded files. verify-dataset gives the same for the same content.
        files: How many files were recorded.

    Example:
        headrace record-manifest data/ --manifest data/manifest.json
    """
    from headrace import datasets, storage
    from headrace.reports import Facts, Notes, Page, Table

    from ._reports.verify_dataset import columns_table, findings_lines, findings_table

    recording = datasets.record_manifest(
        dataset,
        manifest.path,
        checksums=checksums.path,
        include=include or (),
        exclude=exclude or (),
        count_rows=count_rows,
        format=format,
        workers=workers or None,
        splits=splits or (),
        follow_links=follow_links,
        since=since,
        # An earlier attempt of this task may have written them.
        overwrite=True,
    )
    content = Page(
        "record-manifest",
        "warning" if recording.warnings else "ok",
        f"Recorded {counted(recording.files, 'file')}, {human_bytes(recording.num_bytes)}.",
        [
            Facts(
                "Dataset",
                {
                    "Location": storage.display(dataset),
                    "Digest": recording.digest,
                    "Trusted from the earlier manifest": counted(recording.trusted, "file")
                    if since
                    else None,
                },
            ),
            Table("Splits", ("Split", "Rows"), list(recording.splits.items())),
            columns_table(recording.columns),
            findings_table("Warnings", recording.warnings),
            Notes("Manifests and system files that were left out", recording.left_out),
        ],
        findings_lines(recording.warnings),
    )
    rows = sum(filter(None, recording.splits.values()))
    write_report(
        content, report, metrics, {"files": recording.files, "num_bytes": recording.num_bytes, "rows": rows}
    )
    return Recorded(recording.digest, recording.files)
