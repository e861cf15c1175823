"""Verifies a dataset in one call: plans the work, scans the files and compares the results."""

import os
from collections.abc import Sequence

from headrace import storage
from headrace.datasets.compare.verdict import judge
from headrace.datasets.findings import Mode, Verification
from headrace.datasets.options import Algorithm, Format, Options
from headrace.datasets.scan.files import scan_files
from headrace.datasets.scan.plan import make_plan, survey


@storage.pinned()
def verify(
    dataset: str | os.PathLike[str],
    manifest: str | os.PathLike[str] | None = None,
    *,
    mode: Mode = "all_checks",
    config: str = "",
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    count_rows: bool = True,
    format: Format = "auto",
    algorithm: Algorithm = "auto",
    store_checksums: bool = False,
    key_columns: Sequence[str] = (),
    leakage_columns: Sequence[str] = (),
    workers: int | None = None,
    enforce: bool = False,
    allow_damaged: bool = False,
    check_contents: bool = False,
    splits: Sequence[str] = (),
    duplicate_files: bool = False,
    follow_links: str | os.PathLike[str] = "",
    since: str | os.PathLike[str] | Verification | None = None,
) -> Verification:
    """Checks a dataset against its manifest, and returns every problem with its cause.

    Args:
        dataset: A folder, a prefix or a single file.
        manifest: The manifest. By default it is looked for at the top of the dataset.
        mode: `all_checks`; `basic_checks`, which compares no digests; or `no_checks`.
        config: The Hugging Face config to check.
        include: Check only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        count_rows: Count the rows of each split.
        format: The format of the data files. By default their extensions decide.
        algorithm: The algorithm of a checksum list. By default the length of its digests decides.
        store_checksums: Compare the checksums that GCS or S3 holds, instead of downloading.
        key_columns: Fail if two rows of one split have the same values in all of these columns.
        leakage_columns: Fail if rows of different splits have the same values in all of these columns.
        workers: Files to read at once. The default suits the location.
        enforce: Raise instead of returning a verification that did not pass.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        check_contents: Look for damage with each format's own checksums and end markers. Needs no manifest.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        duplicate_files: Fail on identical files in two splits, and warn of copies in one. Needs no manifest.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier result, or its findings file. Unchanged files are not hashed again.

    Raises:
        VerificationError: With `enforce`, the subclass that fits the first error.
        ManifestError: The manifest is malformed or ambiguous.
        InputError: An option is wrong, or the dataset or the given manifest does not exist.
        StoreError: A store failed, or a file changed while it was being read.
    """
    follow_links = os.fspath(follow_links or "")
    options = Options.among(locals())
    earlier = os.fspath(since) if isinstance(since, os.PathLike) else since
    plan = make_plan(
        survey(os.fspath(dataset), None if manifest is None else os.fspath(manifest), options, earlier)
    )
    with storage.scratch() as folder:
        scans = scan_files(plan, range(len(plan.jobs)), folder / "keys", workers)
        verification = judge(plan, scans, [(folder / "keys", 0)])
    if enforce:
        verification.raise_for_errors()
    return verification
