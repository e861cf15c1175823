from typing import NamedTuple

from kfp import dsl

from headrace.components import gate
from headrace.components.verify_shards import merge_shards, plan_shards, verify_shard


class Merged(NamedTuple):
    passed: bool
    message: str
    digest: str
    num_bytes: int
    findings: dsl.Artifact
    report: dsl.HTML


@dsl.pipeline(name="verify-sharded")
def verify_sharded(
    dataset: str,
    manifest: str = "",
    shards: int = 8,
    mode: str = "all_checks",
    config: str = "",
    allow_damaged: bool = False,
    include: list[str] = [],  # noqa: B006 (kfp only writes these into the YAML)
    exclude: list[str] = [],  # noqa: B006
    key_columns: list[str] = [],  # noqa: B006
    leakage_columns: list[str] = [],  # noqa: B006
    check_contents: bool = False,
    splits: list[str] = [],  # noqa: B006
    duplicate_files: bool = False,
    follow_links: str = "",
    since: str = "",
    format: str = "auto",
) -> Merged:
    """Verifies a dataset in several tasks, with the findings and the digest that one task would give.

    Args:
        dataset: The folder, prefix or file to verify.
        manifest: The manifest, if it is not at the top of the dataset.
        shards: How many tasks share the work, up to 100. At most 96 are started, because Vertex AI cannot
            merge the results of more.
        mode: How much to check: all_checks, basic_checks or no_checks.
        config: The Hugging Face config to check, where there are several.
        allow_damaged: Report damaged data files and gaps in numbered shards as warnings, not errors.
        include: Check only the files that match one of these globs.
        exclude: Leave out the files that match one of these globs.
        key_columns: Fail if two rows of one split have the same values in all of these columns.
        leakage_columns: Fail if rows of different splits have the same values in all of these columns.
        check_contents: Look for damage with each format's own checksums and end markers. Needs no manifest.
        splits: Assign files to splits by NAME=GLOB, such as test=holdout*. By default their names decide.
        duplicate_files: Fail on identical files in two splits, and warn of copies in one. Needs no manifest.
        follow_links: A folder outside the dataset that its symbolic links may lead into, such as a cache.
        since: An earlier findings file. Files that still have the same size and version are not hashed.
        format: The format of the data files. By default their extensions decide.
    """
    planned = plan_shards(
        dataset=dataset,
        manifest=manifest,
        shards=shards,
        mode=mode,
        config=config,
        allow_damaged=allow_damaged,
        include=include,
        exclude=exclude,
        key_columns=key_columns,
        leakage_columns=leakage_columns,
        check_contents=check_contents,
        splits=splits,
        duplicate_files=duplicate_files,
        follow_links=follow_links,
        since=since,
        format=format,
    ).outputs
    with dsl.ParallelFor(planned["Output"]) as shard:
        scanned = verify_shard(dataset=dataset, plan=planned["plan"], shard=shard)
    merged = merge_shards(
        plan=planned["plan"], partials=dsl.Collected(scanned.output), enforce=False, location=dataset
    ).outputs
    gate(passed=merged["passed"], message=merged["message"])
    return Merged(*(merged[name] for name in Merged._fields))
