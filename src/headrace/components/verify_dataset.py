"""The verify-dataset component."""

from typing import Literal, NamedTuple

from headrace import HTML, Artifact, Metrics, Output, Source, component
from headrace.authoring import reusable

__all__ = ["Verified", "verify_dataset"]


class Verified(NamedTuple):
    passed: bool
    message: str
    digest: str
    num_bytes: int


@reusable()
@component(cache=False, retries=0, cpu="2", memory="2G")
def verify_dataset(
    dataset: Source,
    findings: Output[Artifact],
    report: Output[HTML],
    metrics: Output[Metrics],
    manifest: Source | None = None,
    mode: Literal["all_checks", "basic_checks", "no_checks"] = "all_checks",
    config: str = "",
    enforce: bool = True,
    include: list[str] | None = None,
    exclude: list[str] | None = None,
    count_rows: bool = True,
    format: Literal["auto", "csv", "tsv", "json", "text", "parquet", "arrow"] = "auto",
    algorithm: Literal["auto", "blake2b", "blake2s", "sha3_256", "sha3_512"] = "auto",
    store_checksums: bool = False,
    key_columns: list[str] | None = None,
    leakage_columns: list[str] | None = None,
    workers: int = 0,
    allow_damaged: bool = False,
    check_contents: bool = False,
    splits: list[str] | None = None,
    duplicate_files: bool = False,
    follow_links: str = "",
    since: Source | None = None,
) -> Verified:
    """Checks a dataset against its manifest, and reports every problem with its cause.

    It reads Headrace manifests, checksum lists, Hugging Face cards and hashes, BagIt, Croissant, Frictionless
    and TFDS. With no manifest it can still check contents, duplicate files and leaks between splits.
    Each file is hashed and its rows are counted in one pass. A run that compared nothing does not pass.

    Args:
        dataset: A folder, a prefix or a single file.
        findings: Every finding, the splits, the offending rows and each file's result, as JSON.
        report: The verdict and the findings, as a page.
        metrics: The numbers of files, bytes, rows, errors and warnings.
        manifest: The manifest. By default it is looked for at the top of the dataset.
        mode: What to compare. basic_checks leaves out digests, and no_checks skips everything.
        config: The Hugging Face config to check, where there are several.
        enforce: Fail when the dataset does not pass. Turn it off in a pipeline, and let gate fail instead.
        include: Check only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        count_rows: Count the rows of each split. On by default.
        format: The format of the data files. By default their extensions decide.
        algorithm: The algorithm of a checksum list. By default the length of its digests decides.
        store_checksums: Compare the checksums that GCS or S3 holds, instead of downloading.
        key_columns: Fail if two rows of one split have the same values in all of these columns.
        leakage_columns: Fail if rows of different splits have the same values in all of these columns.
        workers: How many files to read at once. 0 means one for each core up to 8, or 16 from a store.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        check_contents: Look for damage with each format's own checksums and end markers. Needs no manifest.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        duplicate_files: Fail on identical files in two splits, and warn of copies in one. Needs no manifest.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier findings file. Files that still have the same size and version are not hashed.

    Returns:
        passed: Whether no error was found.
        message: A short text that names the first errors.
        digest: A hash of the content, wherever it is stored. It is empty unless every byte was hashed.
        num_bytes: The stored size of the content.

    Example:
        headrace verify-dataset data/ --manifest SHA256SUMS --findings f.json
    """
    from headrace.datasets import Options, verify

    from ._reports.verify_dataset import conclude

    verification = verify(
        dataset, manifest, workers=workers or None, since=since, **vars(Options.among(locals()))
    )
    return Verified(*conclude(verification, findings, report, metrics, enforce=enforce))
