"""The steps of a verification that the engine fans out: plan, one task a shard, merge."""

from typing import Literal

from headrace import HTML, Artifact, Input, Metrics, Output, Source, component
from headrace.authoring import reusable
from headrace.phrases import counted, human_bytes
from headrace.progress import note

from .verify_dataset import Verified

__all__ = ["merge_shards", "plan_shards", "verify_shard"]

# Vertex AI allows a task this many artifacts. merge-shards has the plan and three outputs beside the shards'.
_VERTEX_ARTIFACTS = 100
_MOST_SHARDS = _VERTEX_ARTIFACTS - 4


@reusable()
@component(cache=False, retries=2, cpu="1", memory="2G")
def plan_shards(
    dataset: Source,
    plan: Output[Artifact],
    manifest: Source | None = None,
    shards: int = 8,
    mode: Literal["all_checks", "basic_checks", "no_checks"] = "all_checks",
    config: str = "",
    include: list[str] | None = None,
    exclude: list[str] | None = None,
    count_rows: bool = True,
    format: Literal["auto", "csv", "tsv", "json", "text", "parquet", "arrow"] = "auto",
    algorithm: Literal["auto", "blake2b", "blake2s", "sha3_256", "sha3_512"] = "auto",
    store_checksums: bool = False,
    key_columns: list[str] | None = None,
    leakage_columns: list[str] | None = None,
    allow_damaged: bool = False,
    check_contents: bool = False,
    splits: list[str] | None = None,
    duplicate_files: bool = False,
    follow_links: str = "",
    since: Source | None = None,
) -> list[int]:
    """Lists a dataset once and divides its files among shards of about the same size.

    The plan pins each file's version, so a file that is replaced later fails its shard.

    Args:
        dataset: A folder, a prefix or a single file.
        plan: The listing, the manifest and the options, for verify-shard and merge-shards.
        manifest: The manifest. By default it is looked for at the top of the dataset.
        shards: How many tasks to use, from 1 to 100. At most 96 are made, and at most one for each file.
        mode: What to compare. basic_checks leaves out digests, and no_checks skips everything.
        config: The Hugging Face config to check, where there are several.
        include: Check only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        count_rows: Count the rows of each split. On by default.
        format: The format of the data files. By default their extensions decide.
        algorithm: The algorithm of a checksum list. By default the length of its digests decides.
        store_checksums: Compare the checksums that GCS or S3 holds, instead of downloading.
        key_columns: Fail if two rows of one split have the same values in all of these columns.
        leakage_columns: Fail if rows of different splits have the same values in all of these columns.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        check_contents: Look for damage with each format's own checksums and end markers. Needs no manifest.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        duplicate_files: Fail on identical files in two splits, and warn of copies in one. Needs no manifest.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier findings file. Files that still have the same size and version are not hashed.

    Returns:
        Output: The shards' numbers, for ParallelFor.
    """
    from pathlib import Path

    from headrace.datasets import Options
    from headrace.datasets.shards import write_plan

    if _MOST_SHARDS < shards <= _VERTEX_ARTIFACTS:
        shards = _MOST_SHARDS
    planned = write_plan(dataset, manifest, Options.among(locals()), shards, Path(plan.path), since)
    note(f"Shards planned: {planned}")
    return list(range(planned))


@reusable()
@component(cache=False, retries=2, cpu="2", memory="2G")
def verify_shard(
    dataset: Source,
    plan: Input[Artifact],
    shard: int,
    partial: Output[Artifact],
    workers: int = 0,
) -> None:
    """Hashes and counts the files of one shard. merge-shards gives the verdict.

    Args:
        dataset: The dataset that was planned.
        plan: The plan from plan-shards.
        shard: One of the numbers that plan-shards returned.
        partial: The results for this shard's files, for merge-shards.
        workers: How many files to read at once. 0 means one for each core up to 8, or 16 from a store.
    """
    from pathlib import Path

    from headrace.datasets.shards import scan_shard

    files = scan_shard(dataset, Path(plan.path), shard, Path(partial.path), workers or None)
    note(f"Shard {shard}: {counted(len(files), 'file')}, {human_bytes(sum(file.size for file in files))}")


@reusable()
@component(cache=False, retries=0, cpu="1", memory="2G")
def merge_shards(
    plan: Input[Artifact],
    partials: Input[list[Artifact]],
    findings: Output[Artifact],
    report: Output[HTML],
    metrics: Output[Metrics],
    enforce: bool = True,
    location: str = "",
) -> Verified:
    """Combines the results of all shards into the same findings and digest that verify-dataset gives.

    Args:
        plan: The plan from plan-shards.
        partials: The result of every shard, each exactly once.
        findings: Every finding, the splits, the offending rows and each file's result, as JSON.
        report: The verdict and the findings, as a page.
        metrics: The numbers of files, bytes, rows, errors and warnings.
        enforce: Fail when the dataset does not pass. Turn it off in a pipeline, and let gate fail instead.
        location: The dataset. If you give it, the findings also hold the values of offending rows.

    Returns:
        passed: Whether no error was found.
        message: A short text that names the first errors.
        digest: A hash of the content, wherever it is stored. It is empty unless every byte was hashed.
        num_bytes: The stored size of the content.
    """
    from pathlib import Path

    from headrace.datasets.shards import merge

    from ._reports.verify_dataset import conclude

    verification = merge(Path(plan.path), [Path(partial.path) for partial in partials], location or None)
    return Verified(*conclude(verification, findings, report, metrics, enforce=enforce))
